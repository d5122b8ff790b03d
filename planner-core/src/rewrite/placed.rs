//! Rebuilds a query's tree once every predicate has found its place.

use rustc_hash::{FxHashMap, FxHashSet};
use slotmap::SecondaryMap;

use super::constants::propagate_constants;
use super::transfer::same_values;
use super::types::EngineTypes;
use crate::columns::Column;
use crate::expr::{Effect, Expr, Predicate};
use crate::logical::{Logical, QueryTree, Rel, RelId};
use crate::plan::{Warning, WarningCode};

/// The changes to make to the tree, which stays as written while predicates move.
#[derive(Default)]
pub(super) struct Placed {
    filters: SecondaryMap<RelId, Vec<Predicate>>,
    operators: SecondaryMap<RelId, Logical>,
}

impl Placed {
    pub(super) fn above(&mut self, id: RelId) -> &mut Vec<Predicate> {
        if !self.filters.contains_key(id) {
            self.filters.insert(id, Vec::new());
        }
        &mut self.filters[id]
    }

    pub(super) fn replace(&mut self, id: RelId, op: Logical) {
        self.operators.insert(id, op);
    }

    pub(super) fn apply(mut self, query: &mut QueryTree, types: &EngineTypes) {
        let order = query.post_order();
        let ordered_results = sorts_that_count(query, &order);
        let guesses_types = query.columns.provenance().guesses_types;
        let mut new_ids = SecondaryMap::<RelId, RelId>::with_capacity(order.len());
        for id in order {
            let mut predicates = distinct(self.filters.remove(id).unwrap_or_default());
            let rel = &mut query.rels[id];
            rel.inputs.iter_mut().for_each(|input| *input = new_ids[*input]);
            if let Some(op) = self.operators.remove(id) {
                rel.op = op;
            }
            if matches!(rel.op, Logical::Scan { .. })
                && !guesses_types
                && !propagate_constants(&mut predicates)
            {
                rel.op = Logical::Empty(rel.op.defines());
            }
            drop_empty_operands(query, id, types);
            let rel = &mut query.rels[id];
            let mut top = id;
            match rel.op {
                Logical::Empty(_) => (rel.inputs, predicates) = Default::default(),
                Logical::Filter(_) => top = rel.inputs[0],
                Logical::Sort(_) if !ordered_results.contains(&id) => {
                    top = rel.inputs[0];
                    let message = "an ORDER BY without LIMIT or OFFSET has no effect in a view or a subquery";
                    query.warnings.push(Warning::new(WarningCode::Ignored, message));
                }
                _ => {}
            }
            if !predicates.is_empty() {
                top = query.rels.insert(Rel { op: Logical::Filter(predicates), inputs: vec![top] });
            }
            new_ids.insert(id, top);
        }
        query.root = new_ids[query.root];
        query.warnings.dedup();
    }
}

/// The operators whose order of rows matters: the result's, and those under a limit.
fn sorts_that_count(query: &QueryTree, order: &[RelId]) -> FxHashSet<RelId> {
    let past_filters = |id| {
        std::iter::successors(Some(id), |&id| {
            matches!(query[id].op, Logical::Filter(_)).then(|| query[id].inputs[0])
        })
    };
    let result =
        if let Logical::Project(_) = query[query.root].op { query[query.root].inputs[0] } else { query.root };
    let limited = order
        .iter()
        .filter(|&&id| matches!(query[id].op, Logical::Limit { .. }))
        .map(|&id| query[id].inputs[0]);
    limited.chain([result]).flat_map(past_filters).collect()
}

/// An operand without rows stays if the union would have other types without it.
fn drop_empty_operands(query: &mut QueryTree, id: RelId, types: &EngineTypes) {
    let Rel { op: Logical::Union { operands, .. }, inputs } = &query[id] else { return };
    let below_views = |id| {
        std::iter::successors(Some(id), |&id| {
            matches!(query[id].op, Logical::Project(_)).then(|| query[id].inputs[0])
        })
    };
    let mut has_rows: Vec<bool> = inputs
        .iter()
        .map(|&input| !below_views(input).any(|id| matches!(query[id].op, Logical::Empty(_))))
        .collect();
    if let Some(kept) = has_rows.iter().position(|&has_rows| has_rows) {
        for (has_rows, operand) in has_rows.iter_mut().zip(operands) {
            *has_rows = *has_rows || !types.are_within(operand, &operands[kept]);
        }
    }
    let Rel { op, inputs } = &mut query.rels[id];
    if let Logical::Union { columns, operands, .. } = op {
        let kept = inputs.drain(..).zip(operands.drain(..)).zip(has_rows).filter(|(_, has_rows)| *has_rows);
        (*inputs, *operands) = kept.map(|(operand, _)| operand).unzip();
        if inputs.is_empty() {
            *op = Logical::Empty(std::mem::take(columns));
        }
    }
}

/// Drops repeated predicates, and equalities that the earlier ones imply.
pub(super) fn distinct(mut predicates: Vec<Predicate>) -> Vec<Predicate> {
    if predicates.len() < 2 {
        return predicates;
    }
    // Of two equal predicates the first stays, with what a hint or a BETWEEN says about the other.
    let annotated: FxHashSet<Expr> = predicates
        .iter()
        .map(|predicate| &predicate.expr)
        .filter(|expr| expr.annotation().is_some())
        .cloned()
        .collect();
    for Predicate { expr, .. } in
        predicates.iter_mut().filter(|predicate| predicate.expr.annotation().is_none())
    {
        *expr = annotated.get(expr).unwrap_or(expr).clone();
    }
    let (mut seen, mut leaders) = (FxHashSet::default(), FxHashMap::<Column, Column>::default());
    predicates.retain(|Predicate { expr, .. }| match expr.as_column_equality() {
        Some((a, b)) if same_values(a.data_type(), b.data_type()) => {
            let leader = |column| {
                std::iter::successors(Some(column), |c| leaders.get(c).copied()).last().unwrap_or(column)
            };
            let (a, b) = (leader(a), leader(b));
            a != b && leaders.insert(a.max(b), a.min(b)).is_none()
        }
        _ => expr.effect() >= Effect::Unknown || seen.insert(expr.clone()),
    });
    predicates
}
