//! Unions, and the rows of a `SELECT` without `FROM`.

use std::cmp::Reverse;

use itertools::Itertools;
use planner_core::expr::Expr;
use planner_core::internal::logical::{Logical, RelId};
use planner_core::internal::tuples::tuples_of;
use planner_core::plan::{Node, NodeId, Operator, Plan, Union};
use planner_core::query::Aggregation;
use planner_core::{Column, Columns, Named, Origin};

use super::Lowering;

impl Lowering<'_, '_> {
    pub(super) fn constant_row(&mut self, items: &[Named<Expr>]) -> NodeId {
        let mut union = Union::new(items.iter().map(|item| item.column).collect(), Vec::new());
        union.constants.push(items.iter().map(|item| item.value.clone()).collect());
        self.sized.add(Node::new(Operator::Union(union), []))
    }

    pub(super) fn union(
        &mut self,
        inputs: &[RelId],
        columns: &[Column],
        operands: &[Vec<Column>],
        distinct: bool,
    ) -> NodeId {
        let (mut union, mut nodes) = (Union::new(columns.to_vec(), Vec::new()), Vec::new());
        for (&input, operand) in inputs.iter().zip(operands) {
            match self.constants(input, operand) {
                Some(row) => union.constants.push(row),
                None => {
                    nodes.push(self.lower(input));
                    union
                        .operands
                        .push(operand.iter().map(|&column| self.regions.column(column).into()).collect());
                }
            }
        }
        let id = self.sized.add(Node::new(Operator::Union(union), nodes));
        put_pass_through_first(&mut self.sized.plan, id);
        if !distinct {
            return id;
        }
        let keys = columns.iter().map(|&column| Named { column, value: column.into() }).collect();
        self.aggregate(id, Aggregation::new(keys, Vec::new()))
    }

    fn constants(&self, operand: RelId, columns: &[Column]) -> Option<Vec<Expr>> {
        let rel = &self.query[operand];
        let (Logical::Project(items), Logical::SingleRow) = (&rel.op, &self.query[*rel.inputs.first()?].op)
        else {
            return None;
        };
        columns
            .iter()
            .map(|&column| Some(items.iter().find(|item| item.column == column)?.value.clone()))
            .collect()
    }
}

/// Impala lists first the operands whose rows a union can pass on without copying them.
pub(crate) fn put_pass_through_first(plan: &mut Plan, id: NodeId) {
    let Operator::Union(union) = &plan[id].op else { return };
    let layout = memory_layout(union.columns.iter().copied(), &plan.columns);
    let operands = plan[id].inputs.iter().copied().zip(union.operands.iter().cloned());
    let (inputs, operands) = operands
        .sorted_by_cached_key(|(input, operand)| {
            !passes_through(plan, *input, operand, &union.columns, &layout)
        })
        .unzip();
    plan[id].inputs = inputs;
    if let Operator::Union(union) = &mut plan[id].op {
        union.operands = operands;
    }
}

fn passes_through(
    plan: &Plan,
    input: NodeId,
    operand: &[Expr],
    columns: &[Column],
    layout: &[(Column, bool)],
) -> bool {
    let tuples = tuples_of(plan, input);
    let [slots] = &tuples[..] else { return false };
    let is_stored =
        |slot: &Expr| slot.as_column().is_some_and(|column| plan.columns.stored(column).is_some());
    // A scan lays its slots out as the select list names them.
    let in_order = if slots.iter().all(is_stored) && operand.iter().all(|e| slots.contains(e)) {
        operand
    } else {
        slots
    };
    let own = memory_layout(in_order.iter().filter_map(Expr::as_column), &plan.columns);
    let is_same_slot = |(&(own, own_nullable), &(column, nullable)): (&(Column, bool), &(Column, bool))| {
        let source = columns.binary_search(&column).ok().and_then(|position| operand.get(position));
        source == Some(&own.into()) && own.data_type() == column.data_type() && own_nullable == nullable
    };
    slots.len() == layout.len() && own.len() == layout.len() && own.iter().zip(layout).all(is_same_slot)
}

/// The slots by descending size, each with whether it can be NULL.
fn memory_layout(slots: impl Iterator<Item = Column>, columns: &Columns) -> Vec<(Column, bool)> {
    let slots = slots.sorted_by_key(|column| Reverse(column.data_type().slot_size()));
    slots.map(|column| (column, !is_count(column, columns))).collect()
}

#[recursive::recursive]
fn is_count(column: Column, columns: &Columns) -> bool {
    match columns.origin(column) {
        Origin::Aggregate(call) => &*call.name == "count",
        Origin::View(Expr::Column(source)) => is_count(*source, columns),
        Origin::Union(sources) => sources.iter().all(|&source| is_count(source, columns)),
        _ => false,
    }
}
