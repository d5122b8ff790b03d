//! Decides a join's mode: legality first, then hints, a user's cost model, the search's choice or Impala's costs.

use planner_core::plan::{Decision, Join, JoinInput, JoinMode, JoinSize, NodeId, Reason};

use super::Distributed;
use crate::cost::{CostModel, forced_mode, price_join};
use crate::error::PlanError;
use crate::matching::{Matching, groups_by_keys, must_merge};
use crate::sized::SizedPlan;

impl Distributed<'_> {
    pub(super) fn decide(
        &self,
        id: NodeId,
        join: &Join,
        cost_model: Option<&dyn CostModel>,
    ) -> Result<Decision, PlanError> {
        let (engine, has_keys) = (self.sized.engine(), !join.keys.is_empty());
        let allows = |mode| join.kind.allows(mode, has_keys);
        let runs_on_one_host = !allows(JoinMode::Broadcast) && !allows(JoinMode::Partitioned);
        if runs_on_one_host && !engine.abilities.gathers_joins_without_keys {
            let aliases = self.sized.plan.aliases(id).into_iter().map(str::to_owned).collect();
            return Err(PlanError::NoJoinKey { kind: join.kind, aliases });
        }
        let size = self.join_size(id, join);
        let mut decision = price_join(&size, self.sized.options());
        let by_user = || Some((cost_model?.choose(&size)?, Reason::CostModel));
        let chosen = (runs_on_one_host.then_some((JoinMode::Broadcast, Reason::JoinKind)))
            .or(forced_mode(join.kind, has_keys, join.hint))
            .or_else(by_user)
            .or(join.mode.map(|mode| (mode, Reason::Search)));
        (decision.mode, decision.reason) = chosen.unwrap_or((decision.mode, decision.reason));
        if self.sized.alignments.contains_key(id) {
            decision.size = size;
        }
        if decision.mode == JoinMode::Broadcast && allows(JoinMode::Partitioned) {
            let build = &self.sized.estimates[self.sized.plan[id].inputs[1]];
            if engine.refuses_broadcast(join, build).is_some() {
                (decision.mode, decision.reason) = (JoinMode::Partitioned, Reason::EngineLimit);
            } else if decision.reason == Reason::UnknownStats && !engine.broadcasts_unweighed(build) {
                decision.mode = JoinMode::Partitioned;
            }
        }
        Ok(decision)
    }

    /// Whether a partitioned join is to sort and merge.
    pub(super) fn merges(&self, id: NodeId, join: &Join, reader: Option<NodeId>) -> bool {
        let SizedPlan { plan, estimates, settings, .. } = &self.sized;
        let sides = [0, 1].map(|side| &estimates[plan[id].inputs[side]]);
        let Some(matching) = Matching::of(settings, join, sides, settings.hosts) else {
            return must_merge(settings, sides[1]);
        };
        let regrouping = reader.filter(|&reader| groups_by_keys(&plan[reader], join)).and_then(|reader| {
            Some(matching.weights.regrouping(estimates[id].rows?, estimates[reader].rows? / matching.hosts))
        });
        matching.merging_if_better(regrouping.unwrap_or(0.0)).is_some()
    }

    fn join_size(&self, id: NodeId, join: &Join) -> JoinSize {
        let (inputs, reusable) =
            (&self.sized.plan[id].inputs, self.placements.reusable(&self.sized, id, join));
        let input = |side: usize| {
            JoinInput::from_bytes(self.sized.estimates[inputs[side]].bytes())
                .compatible(reusable[side].is_some())
        };
        let parallelism = self.sized.parallelism[inputs[0]];
        let hosts = if self.placements[inputs[0]].is_single() { 1 } else { parallelism.hosts };
        let mut size = JoinSize::new(input(0), input(1), hosts);
        (size.instances_per_host, size.kind, size.hint) =
            (parallelism.instances / parallelism.hosts, join.kind, join.hint);
        size
    }
}
