//! Splits an aggregate around an exchange.

use std::mem::take;

use planner_core::EstimatorKind;
use planner_core::distribution::Distribution;
use planner_core::plan::{Aggregate, Exchange, Node, NodeId, Operator, Part, Stage};
use planner_stats::PreAggregation;

use super::Distributed;

impl Distributed<'_> {
    /// Returns the merge node, which takes over everything that applies to finished groups.
    pub(super) fn split(&mut self, id: NodeId, exchange: Exchange) -> NodeId {
        let rules = &self.sized.engine().rules;
        let partial = &mut self.sized.plan[id];
        let Operator::Aggregate(aggregate) = partial.op.clone() else { return id };
        let part =
            |part| Operator::Aggregate(Aggregate::new(aggregate.aggregation.clone(), aggregate.stage, part));
        partial.op = part(Part::Partial);
        let (had_predicates, limit) = (!partial.filter.is_empty(), partial.limit);
        // Any 10 groups of each instance are enough for `SELECT DISTINCT … LIMIT 10`.
        let stops_early = aggregate.aggregation.calls.is_empty() && !had_predicates && partial.offset == 0;
        partial.limit = limit.filter(|_| stops_early && rules.limits_pre_aggregations);
        let finish =
            (take(&mut partial.computed), take(&mut partial.filter), take(&mut partial.offset), limit);
        // Around the second phase of a DISTINCT aggregate Impala 4.0 estimates nothing again: the lower node keeps
        // the effect of HAVING and LIMIT, and the merge never gets it.
        let keeps_quirks =
            self.sized.settings.estimator_kind() == EstimatorKind::Impala && !rules.estimates_each_phase;
        let is_stale = !aggregate.is_first() && keeps_quirks;
        if !is_stale && (aggregate.stage == Stage::Group || !keeps_quirks) {
            let hashed_by = match &self.placements[self.sized.plan[id].inputs[0]] {
                Distribution::Hash(hashing) => hashing.keys(),
                _ => &[],
            };
            self.sized.refresh_partial(id, PreAggregation { had_predicates, hashed_by });
        }
        self.leave_with_input(id);
        let exchange = self.exchange(id, exchange);
        let merge = self.sized.add(Node::new(part(Part::Merge), [exchange]));
        let node = &mut self.sized.plan[merge];
        (node.computed, node.filter, node.offset, node.limit) = finish;
        if !is_stale && (!node.filter.is_empty() || node.limit.is_some()) {
            self.sized.refresh(merge);
        }
        merge
    }
}
