//! Finds how far up a plan each column is needed, so that a view returns no more than that.

use planner_core::Column;
use planner_core::expr::Expr;
use planner_core::plan::{NodeId, Operator, Plan};
use planner_core::query::Output;
use rustc_hash::FxHashMap;

use super::aggregates::Groupings;

pub(super) struct Liveness {
    /// The position, in post-order, of the last node that reads each column.
    last_read: FxHashMap<Column, usize>,
}

impl Liveness {
    /// Without `output`, the result is every column that the last node returns.
    pub fn new(plan: &Plan, order: &[NodeId], groupings: &Groupings, output: Option<&[Output]>) -> Self {
        let result = match (output, order.last()) {
            (None, Some(&root)) => returned(plan, root, groupings),
            _ => output.into_iter().flatten().map(|output| output.column).collect(),
        };
        let mut liveness =
            Self { last_read: result.into_iter().map(|column| (column, usize::MAX)).collect() };
        for (position, &id) in order.iter().enumerate().rev() {
            let node = &plan[id];
            liveness.read(position, node.filter.iter().map(|predicate| &predicate.expr));
            for computed in node.computed.iter().rev() {
                if liveness.is_needed(computed.column, position) {
                    liveness.read(position, [&computed.value]);
                }
            }
            match &node.op {
                // The text has no exchanges, and one `GROUP BY` for a whole chain.
                Operator::Exchange(_) | Operator::Aggregate(_) => {}
                // As if its input read them: they must not come out of a clause that may be an aggregation.
                Operator::Custom(..) => liveness.read(position.saturating_sub(1), &node.op.operands()),
                other => liveness.read(position, &other.operands()),
            }
            if let Some(grouping) = groupings.get(&id) {
                liveness.read(position, grouping.operands());
            }
        }
        liveness
    }

    /// Whether the node at `position`, or one above it, reads a column.
    pub fn is_needed(&self, column: Column, position: usize) -> bool {
        self.last_read.get(&column).is_some_and(|&last| last >= position)
    }

    fn read<'a>(&mut self, position: usize, exprs: impl IntoIterator<Item = &'a Expr>) {
        for expr in exprs {
            expr.for_each_column(&mut |column| {
                self.last_read.entry(column).or_insert(position);
            });
        }
    }
}

/// The columns of a node's rows, without those that only rename another.
fn returned(plan: &Plan, root: NodeId, groupings: &Groupings) -> Vec<Column> {
    let (mut columns, mut pending) = (Vec::new(), vec![root]);
    while let Some(id) = pending.pop() {
        let node = &plan[id];
        columns.extend(node.computed.iter().filter(|c| c.value.as_column().is_none()).map(|c| c.column));
        match (&node.op, groupings.get(&id)) {
            (_, Some(grouping)) => columns.extend(grouping.outputs()),
            (Operator::Scan(_) | Operator::Union(_) | Operator::Empty(_), _) => {
                columns.extend(node.op.defines())
            }
            (Operator::Join(join), _) if !join.kind.outputs_right() => pending.extend(node.inputs.first()),
            (Operator::Join(join), _) if !join.kind.outputs_left() => pending.extend(node.inputs.last()),
            (other, _) => {
                columns.extend(other.defines());
                pending.extend(&node.inputs);
            }
        }
    }
    columns
}
