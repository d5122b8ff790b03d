//! Decides each join's mode, and moves no input that is already where the join needs it.

use planner_core::Search;
use planner_core::engine::Scheduling;
use planner_core::expr::Expr;
use planner_core::plan::{
    Decision, Exchange, Join, JoinInput, JoinKey, JoinKind, JoinMode, JoinSize, NodeId, Operator, Reason,
};

use super::spread::{Spread, Use};
use crate::PlanError;
use crate::cost::{forced_mode, price_join};
use crate::draft::Draft;
use crate::search::spreads_evenly;

const SIDES: [fn(&JoinKey) -> &Expr; 2] = [|key| &key.probe, |key| &key.build];

/// For each input that can stay where it is, the position of the join key behind each value that it is hashed on.
type Reusable = [Option<Vec<usize>>; 2];

impl Draft<'_> {
    pub(super) fn place_join(&mut self, id: NodeId) -> Result<NodeId, PlanError> {
        let Operator::Join(join) = &self.plan[id].op else { return Ok(id) };
        let join = join.clone();
        if join.keys.is_empty() && join.kind.keeps_right() {
            let aliases = self.plan.aliases(id).into_iter().map(str::to_owned).collect();
            return Err(PlanError::NoJoinKey { kind: join.kind, aliases });
        }
        let reusable = [0, 1].map(|side| {
            let input = self.plan[id].inputs[side];
            self.placements.reusable_keys(input, &join.keys, SIDES[side], self.serves_wider_keys(input))
        });
        let decision = self.decide(id, &join, &reusable);
        if let Operator::Join(join) = &mut self.plan[id].op {
            join.mode = Some(decision.mode);
        }
        self.decisions.insert(id, decision);
        let spread = if decision.mode == JoinMode::Broadcast {
            self.broadcast(id)
        } else {
            let [probe, build] = reusable;
            self.partition(
                id,
                &join,
                [
                    probe.filter(|_| decision.size.probe.compatible),
                    build.filter(|_| decision.size.build.compatible),
                ],
            )
        };
        if self.settings.engine().parallelism == Scheduling::WholeCluster {
            self.parallelism.insert(id, self.parallelism[self.plan[id].inputs[0]]);
        }
        Ok(self.settle(id, spread))
    }

    /// Spark can join on a part of the keys, which the global search uses if that part has enough values.
    fn serves_wider_keys(&self, input: NodeId) -> bool {
        let Spread::Hash(hashed, _) = &self.placements[input] else { return false };
        self.settings.engine().abilities.joins_on_partial_keys
            && self.settings.search == Search::Global
            && self
                .estimates
                .stats()
                .combined_ndv(hashed)
                .is_some_and(|distinct| spreads_evenly(distinct, self.settings))
    }

    fn decide(&self, id: NodeId, join: &Join, reusable: &Reusable) -> Decision {
        let inputs = &self.plan[id].inputs;
        let [probe, build] = [0, 1].map(|i| {
            JoinInput::from_bytes(self.estimates[inputs[i]].bytes()).compatible(reusable[i].is_some())
        });
        let parallelism = self.parallelism[inputs[0]];
        let hosts = if self.placements[inputs[0]] == Spread::Single { 1 } else { parallelism.hosts };
        let mut size = JoinSize::new(probe, build, hosts);
        (size.instances_per_host, size.kind, size.hint) =
            (parallelism.instances / parallelism.hosts, join.kind, join.hint);
        let mut decision = price_join(&size, self.options());
        let chosen = if join.keys.is_empty() {
            Some((JoinMode::Broadcast, Reason::JoinKind))
        } else {
            let by_user = || Some((self.cost_model?.choose(&size)?, Reason::CostModel));
            forced_mode(join.kind, join.hint)
                .or_else(by_user)
                .or(join.mode.map(|mode| (mode, Reason::Search)))
        };
        (decision.mode, decision.reason) = chosen.unwrap_or((decision.mode, decision.reason));
        decision
    }

    fn broadcast(&mut self, id: NodeId) -> Spread {
        let spread = self.placements[self.plan[id].inputs[0]].clone();
        let exchange =
            if spread == Spread::Single { Exchange::Gather(Vec::new()) } else { Exchange::Broadcast };
        self.plan[id].inputs[1] = self.exchange(self.plan[id].inputs[1], exchange);
        spread
    }

    /// The four shapes of a partitioned join: both inputs stay, the probe side does, the build side does, or neither.
    fn partition(&mut self, id: NodeId, join: &Join, reusable: Reusable) -> Spread {
        let keys = |side: usize, positions: &[usize]| {
            positions.iter().map(|&i| SIDES[side](&join.keys[i]).clone()).collect()
        };
        let kept = match &reusable {
            [Some(probe), Some(build)] if self.are_lined_up(id, join, probe, build) => 0,
            [Some(positions), _] => {
                self.repartition(id, 1, keys(1, positions));
                0
            }
            [None, Some(positions)] => {
                self.repartition(id, 0, keys(0, positions));
                1
            }
            [None, None] => {
                let all: Vec<usize> = (0..join.keys.len()).collect();
                (0..2).for_each(|side| self.repartition(id, side, keys(side, &all)));
                if join.kind == JoinKind::FullOuter {
                    return Spread::Random;
                }
                usize::from(join.kind.keeps_right())
            }
        };
        let spread = self.placements[self.plan[id].inputs[kept]].clone();
        match join.kind {
            kind if [kind.pads_left(), kind.pads_right()][kept] => spread.good_for(Use::NonNullKeys),
            kind if kind.needs_match() => spread.good_for(Use::Any),
            _ => spread,
        }
    }

    /// Whether both inputs hash the same keys in the same order.
    fn are_lined_up(&self, id: NodeId, join: &Join, probe: &[usize], build: &[usize]) -> bool {
        // Impala can match the two lists only through equalities that work both ways, or if they are the keys as listed.
        let is_mutual = |&position: &usize| {
            let key = &join.keys[position];
            join.kind.needs_match()
                && !key.null_safe
                && key.probe.as_column().and(key.build.as_column()).is_some()
        };
        let is_as_listed = |side: usize| {
            let hashed = &self.placements[self.plan[id].inputs[side]];
            matches!(hashed, Spread::Hash(hashed, _) if hashed.iter().eq(join.keys.iter().map(SIDES[side])))
        };
        probe == build && (probe.iter().all(is_mutual) || is_as_listed(0) && is_as_listed(1))
    }
}
