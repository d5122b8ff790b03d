//! An aggregate is split around an exchange, unless each of its groups is on one instance already.

use itertools::Itertools;
use planner_core::distribution::Guarantee;
use planner_core::expr::Expr;
use planner_core::plan::{Aggregate, NodeId, Stage};
use planner_core::{Column, Origin};

use super::{Placements, Route, Routed, around, gather, hash};
use crate::sized::SizedPlan;

impl Placements {
    pub(super) fn route_aggregate(&self, sized: &SizedPlan<'_>, id: NodeId, aggregate: &Aggregate) -> Routed {
        let node = &sized.plan[id];
        let input = node.inputs[0];
        let has_keys = !aggregate.aggregation.keys.is_empty();
        let shuffles_once = has_keys && !sized.options().shuffle_distinct_exprs;
        let is_second_phase = aggregate.stage == Stage::Group && !aggregate.is_first();
        if self[input].is_single() || aggregate.stage == Stage::Transpose || is_second_phase && shuffles_once
        {
            return self.stay(node);
        }
        let classes = aggregate.classes();
        let keys: Vec<Expr> = match sized.partition_by.get(id) {
            Some(keys) => keys.clone(),
            None if shuffles_once && aggregate.stage == Stage::Deduplicate => {
                aggregate.aggregation.keys.iter().map(|key| key.column.into()).collect()
            }
            None => classes.iter().flat_map(|class| &class.keys).unique().map(|&key| key.into()).collect(),
        };
        let is_plain = !Aggregate::stages(&aggregate.aggregation).contains(&Stage::Transpose);
        if is_plain && !is_second_phase && self.is_grouped(sized, input, aggregate, &keys) {
            return self.stay(node);
        }
        let (route, distribution) =
            around(if keys.is_empty() { gather() } else { hash(keys) }, Route::TwoPhase);
        // Impala hashes several classes through a CASE, which no later operator recognises.
        (route, if is_plain { distribution } else { distribution.with_guarantee(Guarantee::Lost) })
    }

    /// Whether the input is partitioned by what `keys` are defined as.
    fn is_grouped(&self, sized: &SizedPlan<'_>, input: NodeId, aggregate: &Aggregate, keys: &[Expr]) -> bool {
        let aggregation = &aggregate.aggregation;
        let is_slot = |column: &Column| !matches!(sized.plan.columns.origin(*column), Origin::View(_));
        let source = |key: &Expr| {
            let mut definitions = aggregation.all_keys();
            let source =
                definitions.find(|definition| key.as_column() == Some(definition.column))?.value.as_column();
            source.filter(is_slot).map(Expr::from)
        };
        let sources: Vec<Expr> = keys.iter().filter_map(source).collect();
        let or_fewer = sized.engine().abilities.groups_on_partial_keys;
        (or_fewer || sources.len() == keys.len()) && self[input].groups(&sources, &self.equalities, or_fewer)
    }
}
