//! Splits an aggregate around an exchange, unless each of its groups is on one instance already.

use std::mem::take;

use itertools::Itertools;
use planner_core::expr::Expr;
use planner_core::plan::{Aggregate, Exchange, HashKey, Node, NodeId, Operator, Part, Stage};
use planner_core::{Column, Origin};

use super::spread::{Spread, Use};
use crate::draft::Draft;

impl Draft<'_> {
    pub(super) fn place_aggregate(&mut self, id: NodeId, aggregate: &Aggregate) -> NodeId {
        let input = self.plan[id].inputs[0];
        let has_keys = !aggregate.aggregation.keys.is_empty();
        let shuffles_once = has_keys && !self.options().shuffle_distinct_exprs;
        let is_second_phase = aggregate.stage == Stage::Group && !aggregate.is_first();
        if self.placements[input] == Spread::Single
            || aggregate.stage == Stage::Transpose
            || is_second_phase && shuffles_once
        {
            return self.stay(id);
        }
        let classes = aggregate.classes();
        let keys: Vec<Expr> = match self.partition_by.remove(id) {
            Some(keys) => keys,
            None if shuffles_once && aggregate.stage == Stage::Deduplicate => {
                aggregate.aggregation.keys.iter().map(|key| key.column.into()).collect()
            }
            None => classes.iter().flat_map(|class| &class.keys).unique().map(|&key| key.into()).collect(),
        };
        let is_plain = !Aggregate::stages(&aggregate.aggregation).contains(&Stage::Transpose);
        if is_plain && !is_second_phase && self.is_grouped(input, aggregate, &keys) {
            return self.stay(id);
        }
        let merge = self.split(id, aggregate, keys);
        // Impala hashes several classes through a CASE, which no later operator recognises.
        if is_plain { merge } else { self.settle(merge, self.placements[merge].clone().good_for(Use::None)) }
    }

    /// Whether the input is partitioned by what `keys` are defined as.
    fn is_grouped(&self, input: NodeId, aggregate: &Aggregate, keys: &[Expr]) -> bool {
        let aggregation = &aggregate.aggregation;
        let is_slot = |column: &Column| !matches!(self.plan.columns.origin(*column), Origin::View(_));
        let source = |key: &Expr| {
            let mut definitions = aggregation.all_keys();
            let source =
                definitions.find(|definition| key.as_column() == Some(definition.column))?.value.as_column();
            source.filter(is_slot).map(Expr::from)
        };
        let sources: Vec<Expr> = keys.iter().filter_map(source).collect();
        let takes_subset = self.settings.engine().abilities.groups_on_partial_keys;
        (takes_subset || sources.len() == keys.len()) && self.placements.groups(input, &sources, takes_subset)
    }

    /// Returns the merge node, which takes over everything that applies to finished groups.
    fn split(&mut self, id: NodeId, aggregate: &Aggregate, keys: Vec<Expr>) -> NodeId {
        let part =
            |part| Operator::Aggregate(Aggregate::new(aggregate.aggregation.clone(), aggregate.stage, part));
        let partial = &mut self.plan[id];
        partial.op = part(Part::Partial);
        let finish = (
            take(&mut partial.computed),
            take(&mut partial.filter),
            take(&mut partial.offset),
            take(&mut partial.limit),
        );
        // Around the second phase of a DISTINCT aggregate Impala estimates nothing again: the lower node keeps
        // the effect of HAVING and LIMIT, and the merge never gets it.
        let is_stale = !aggregate.is_first() && self.keeps_impala_quirks();
        if !is_stale && (aggregate.stage == Stage::Group || !self.keeps_impala_quirks()) {
            self.refresh(id);
        }
        self.stay(id);
        let exchange = if keys.is_empty() {
            Exchange::Gather(Vec::new())
        } else {
            Exchange::Hash(keys.into_iter().map(HashKey::new).collect())
        };
        let exchange = self.exchange(id, exchange);
        let merge = self.add(Node::new(part(Part::Merge), [exchange]));
        let node = &mut self.plan[merge];
        (node.computed, node.filter, node.offset, node.limit) = finish;
        if !is_stale && (!node.filter.is_empty() || node.limit.is_some()) {
            self.refresh(merge);
        }
        self.stay(merge)
    }
}
