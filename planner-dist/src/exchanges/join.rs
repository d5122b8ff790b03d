//! Decides a join's mode: legality first, then hints, a user's cost model, the search's choice or Impala's costs.

use planner_core::plan::{Decision, Join, JoinInput, JoinMode, JoinSize, NodeId, Reason};

use super::Distributed;
use crate::cost::{CostModel, forced_mode, merges, price_join};
use crate::error::PlanError;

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

    /// Whether a partitioned join is to sort and merge. Its build side counts as large as it may plausibly be.
    pub(super) fn merges(&self, id: NodeId) -> bool {
        let build = &self.sized.estimates[self.sized.plan[id].inputs[1]];
        let rows = build.range.map(|range| range.high).or(build.rows);
        rows.is_some_and(|rows| merges(self.sized.settings, rows, build.row_size))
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
