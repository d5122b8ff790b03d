//! Finds the joins of one `SELECT` in a plan of its whole statement.

use std::collections::BTreeMap;
use std::ops::Range;

use itertools::Itertools;
use planner_core::expr::Expr;
use planner_core::plan::{DistributedPlan, Node, NodeId, Operator, Plan};
use planner_core::{Column, Origin};
use planner_sql::edit::Binding;
use rustc_hash::FxHashMap;
use slotmap::SecondaryMap;

/// A plan, with what it takes to find a block in it and to look up from there.
pub(super) struct PlanIndex {
    pub planned: DistributedPlan,
    parents: SecondaryMap<NodeId, NodeId>,
    /// Each node without inputs, by the index of a column that was bound with it.
    leaves: BTreeMap<usize, NodeId>,
    /// The least and the greatest such index below each node.
    spans: SecondaryMap<NodeId, [usize; 2]>,
    /// Each node's position in post-order, and for each column that of the last node to read it.
    positions: SecondaryMap<NodeId, usize>,
    last_reads: FxHashMap<Column, usize>,
    /// For each scan, how many read the same columns of its table under the same filter.
    equal_scans: SecondaryMap<NodeId, usize>,
}

/// The joins of a block, and what they read.
pub(super) struct JoinTree {
    /// Each after the joins below it.
    pub joins: Vec<NodeId>,
    /// The top node of each `FROM` item in written order, and then of each subquery.
    pub inputs: Vec<NodeId>,
}

impl PlanIndex {
    pub fn new(planned: DistributedPlan) -> Self {
        let plan = &planned.plan;
        // A scan may return no column, so its table's columns are looked up.
        let mut first_columns = FxHashMap::default();
        for column in plan.columns.iter() {
            if let Origin::Stored(source, 0) = plan.columns.origin(column) {
                first_columns.insert(std::sync::Arc::as_ptr(source), column.index());
            }
        }
        let (mut parents, mut leaves) = (SecondaryMap::new(), BTreeMap::new());
        let (mut spans, mut positions) = (SecondaryMap::<NodeId, [usize; 2]>::new(), SecondaryMap::new());
        let mut last_reads = FxHashMap::default();
        for (position, id) in plan.post_order(plan.root).into_iter().enumerate() {
            let node = &plan[id];
            let own = match &node.op {
                Operator::Scan(scan) => first_columns.get(&std::sync::Arc::as_ptr(&scan.source)).copied(),
                _ => defined_by(node).first().map(|column| column.index()).filter(|_| node.inputs.is_empty()),
            };
            leaves.extend(own.map(|index| (index, id)));
            let below = node.inputs.iter().filter_map(|&input| spans.get(input).copied());
            let span =
                below.chain(own.map(|index| [index; 2])).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
            spans.extend(span.map(|span| (id, span)));
            parents.extend(node.inputs.iter().map(|&input| (input, id)));
            positions.insert(id, position);
            last_reads.extend(read_by(node).into_iter().map(|column| (column, position)));
        }
        last_reads.extend(plan.output.iter().map(|output| (output.column, usize::MAX)));
        let scans = positions.keys().filter_map(|id| Some((scanned(plan, id)?, id))).into_group_map();
        let equal_scans = scans.values().flat_map(|ids| ids.iter().map(|&id| (id, ids.len()))).collect();
        Self { planned, parents, leaves, spans, positions, last_reads, equal_scans }
    }

    /// The scans that deliver the same rows as a node, counting itself.
    pub fn equal_scans(&self, id: NodeId) -> usize {
        self.equal_scans.get(id).copied().unwrap_or(1)
    }

    pub fn plan(&self) -> &Plan {
        &self.planned.plan
    }

    /// A node and those above it, without exchanges.
    pub fn upwards(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(Some(id), |&id| self.parents.get(id).copied())
            .filter(|&id| !matches!(self.plan()[id].op, Operator::Exchange(_)))
    }

    /// The inputs of a node, past its exchanges.
    pub fn inputs(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        let plan = self.plan();
        plan[id].inputs.iter().map(move |&(mut input)| {
            while let (Operator::Exchange(_), &[sender]) = (&plan[input].op, &plan[input].inputs[..]) {
                input = sender;
            }
            input
        })
    }

    pub fn is_read_above(&self, column: Column, id: NodeId) -> bool {
        self.last_reads.get(&column).is_some_and(|&last| last > self.positions[id])
    }

    pub fn lies_in(&self, id: NodeId, columns: &Range<usize>) -> bool {
        self.spans.get(id).is_some_and(|span| span.iter().all(|index| columns.contains(index)))
    }

    /// Whether the plan reads a table of which these are columns.
    pub fn scans_any(&self, columns: &Range<usize>) -> bool {
        self.leaves.range(columns.clone()).any(|(_, &id)| self.plan()[id].op.as_scan().is_some())
    }

    /// Whether a limit above a node keeps whichever rows come first.
    pub fn feeds_unordered_limit(&self, id: NodeId) -> bool {
        let is_one_row =
            |node: &Node| matches!(&node.op, Operator::Aggregate(it) if it.aggregation.keys.is_empty());
        let mut above = self.upwards(id).map(|id| &self.plan()[id]).take_while(|node| !is_one_row(node));
        above.any(|node| (node.limit.is_some() || node.offset > 0) && !matches!(node.op, Operator::Sort(_)))
    }

    /// The joins of a block; `None` if it has none, or if the rewrites have dropped or mixed its inputs.
    pub fn join_tree(&self, binding: &Binding) -> Option<JoinTree> {
        let items = &binding.item_columns;
        let (first, last) = (items.first()?, items.last()?);
        let is_join = |id: NodeId| self.plan()[id].op.as_join().is_some();
        let (_, &start) = self.leaves.range(first.clone()).next()?;
        let own = self.upwards(start).take_while(|&id| self.lies_in(id, &binding.columns));
        let joins_all = |id: NodeId| is_join(id) && self.spans[id][1] >= last.start.max(first.end);
        let top = own.skip_while(|&id| !joins_all(id)).take_while(|&id| is_join(id)).last()?;

        let (mut joins, mut inputs, mut pending) = (Vec::new(), Vec::new(), vec![top]);
        while let Some(id) = pending.pop() {
            let is_subquery = self.spans.get(id)?[0] >= last.end;
            if is_subquery || items.iter().any(|columns| self.lies_in(id, columns)) {
                inputs.push(id);
            } else {
                joins.push(is_join(id).then_some(id)?);
                pending.extend(self.inputs(id));
            }
        }
        joins.reverse();
        inputs.sort_by_key(|&input| self.spans[input]);
        let has_each_item = inputs.len() >= items.len()
            && inputs.iter().zip(items).all(|(&input, columns)| self.lies_in(input, columns))
            && inputs[items.len()..].iter().all(|&input| self.spans[input][0] >= last.end);
        (has_each_item && inputs.len() <= u64::BITS as usize).then_some(JoinTree { joins, inputs })
    }
}

/// A scan's table, and its columns and filter as they would be written.
fn scanned(plan: &Plan, id: NodeId) -> Option<(&str, Vec<String>)> {
    let scan = plan[id].op.as_scan()?;
    let filter = plan[id].filter.iter().map(|it| it.expr.clone()).chain(scan.partition_filter.clone());
    let qualifier = format!("{}.", scan.source.alias);
    let written = |expr: Expr| plan.columns.show_qualified(&expr).to_string().replace(&qualifier, "");
    Some((
        &scan.source.table.name,
        scan.columns.iter().map(|&it| it.into()).chain(filter).map(written).collect(),
    ))
}

/// The columns that a node makes.
pub(super) fn defined_by(node: &Node) -> Vec<Column> {
    let mut columns = match &node.op {
        Operator::Scan(scan) => scan.columns.clone(),
        Operator::Aggregate(aggregate) if aggregate.is_last() => aggregate.aggregation.outputs().collect(),
        Operator::Analytic(calls) => calls.iter().map(|call| call.column).collect(),
        Operator::Union(union) => union.columns.clone(),
        Operator::Empty(columns) | Operator::Custom(_, columns) => columns.clone(),
        _ => Vec::new(),
    };
    columns.extend(node.computed.iter().map(|computed| computed.column));
    columns
}

fn read_by(node: &Node) -> Vec<Column> {
    let mut exprs: Vec<_> = match &node.op {
        Operator::Join(join) => {
            join.keys.iter().flat_map(|key| [&key.probe, &key.build]).chain(&join.residual).collect()
        }
        Operator::Aggregate(aggregate) => aggregate.aggregation.operands().collect(),
        Operator::Sort(sort) => sort.keys.iter().map(|key| &key.expr).collect(),
        Operator::Analytic(calls) => calls.iter().flat_map(|call| call.value.exprs()).collect(),
        Operator::Union(union) => union.operands.iter().flatten().collect(),
        _ => Vec::new(),
    };
    exprs.extend(node.computed.iter().map(|computed| &computed.value));
    exprs.extend(node.filter.iter().map(|predicate| &predicate.expr));
    exprs.into_iter().flat_map(|expr| expr.columns()).collect()
}
