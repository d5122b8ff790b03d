//! Decides each recorded join again with the planner's cost model.

use itertools::{Itertools, iproduct};
use planner_core::QueryOptions;
use planner_core::distribution::Distribution;
use planner_core::plan::{Decision, JoinInput, JoinKind, JoinMode, JoinSize, Parallelism, Reason};

use super::compatibility::{Compatible, compatibility};
use super::hindsight::Hindsight;
use super::parallelism::{Spread, Spreads, of_ranges};
use super::pricing::price;
use super::structure::sides;
use super::totals::estimated_bytes;
use crate::advice::Pricing;
use crate::model::{Evidence, Figure, RecordedJoin, RecordedOp, Replay, Review};

pub(super) fn replay(review: &mut Review, spreads: &Spreads, hindsight: &Hindsight) {
    for at in 0..review.nodes.len() {
        review.nodes[at].replay = Join::new(review, at, spreads).map(|join| join.replay(hindsight));
    }
}

/// The decision on a hash join's estimates, on a cluster of `hosts` (if `None`, the recorded one) with these
/// options. Its inputs keep their recorded sizes and partitions.
pub(crate) fn replay_on(
    review: &Review,
    at: usize,
    hosts: Option<u32>,
    options: &QueryOptions,
) -> Option<Decision> {
    review.plan.nodes[at].as_join().filter(|join| join.has_keys())?;
    let replay = review.nodes[at].replay?;
    let mut size = replay.decision.size;
    if hosts.is_some() || options.mt_dop != review.options.mt_dop {
        let parallelism = of_ranges(replay.scan_ranges, hosts.unwrap_or(size.hosts), options.mt_dop);
        size = running_on(size, parallelism, replay.is_single);
    }
    Some(price(&size, options, review.pricing))
}

fn running_on(mut size: JoinSize, parallelism: Parallelism, is_single: bool) -> JoinSize {
    size.hosts = if is_single { 1 } else { parallelism.hosts };
    size.instances_per_host = (parallelism.instances / parallelism.hosts.max(1)).max(1);
    size
}

/// A join of a distributed plan. Arrays hold the probe input and then the build input.
struct Join<'a> {
    review: &'a Review,
    join: &'a RecordedJoin,
    recorded: JoinMode,
    sides: [Option<usize>; 2],
    estimates: [Option<Figure>; 2],
    compatible: [Compatible; 2],
    /// That of the probe input.
    spread: Spread,
    /// Whether the probe input's fragment is unpartitioned.
    is_single: bool,
}

impl<'a> Join<'a> {
    fn new(review: &'a Review, at: usize, spreads: &Spreads) -> Option<Self> {
        let join = review.plan.nodes[at].as_join()?;
        let sides @ [probe, _] = sides(&review.plan, at);
        Some(Self {
            review,
            join,
            recorded: join.mode?,
            sides,
            estimates: sides.map(|side| estimated_bytes(&review.nodes[side?])),
            compatible: compatibility(review, at),
            spread: spreads.nodes[probe.unwrap_or(at)],
            is_single: probe.is_some_and(|probe| review.nodes[probe].layout == Some(Distribution::Single)),
        })
    }

    fn replay(&self, hindsight: &Hindsight) -> Replay {
        let sizes = self.sides.map(|side| hindsight[side?].size);
        let bytes = sizes.map(|size| Some(size?.bytes));
        // Whatever the version counted, hash tables take memory and a scale factor changes no byte.
        let true_costs = Pricing { shares_builds: self.review.pricing.shares_builds, ..Pricing::USUAL };
        let in_hindsight = self.decide(
            bytes,
            Compatible::Probably,
            self.ran_on().unwrap_or(self.spread.likeliest),
            true_costs,
        );
        let (decision, agrees) =
            if self.review.is_replayed() { self.on_estimates() } else { (in_hindsight, None) };
        Replay {
            decision,
            agrees,
            knows_hosts: self.knows_hosts(),
            scan_ranges: self.spread.scan_ranges,
            is_single: self.is_single,
            hindsight: in_hindsight,
            evidence: sizes.map(|size| size.map_or(Evidence::Estimate, |size| size.evidence)),
        }
    }

    /// The decision on the engine's estimates, and whether any reading of the text yields the recorded mode.
    fn on_estimates(&self) -> (Decision, Option<bool>) {
        let Spread { likeliest, narrowest, widest, .. } = self.spread;
        let readings = [likeliest, narrowest, widest].map(|parallelism| self.agreeing(parallelism));
        let mut decision = self.decide(self.printed(), Compatible::Probably, likeliest, self.review.pricing);
        let had_no_estimate = self.sides.iter().flatten().any(|&side| is_unavailable(self.review, side));
        let agrees = match decision.reason {
            Reason::JoinKind | Reason::Hint => Some(decision.mode == self.recorded),
            Reason::UnknownStats => had_no_estimate.then_some(decision.mode == self.recorded),
            _ if self.knows_hosts() => Some(readings.iter().any(Option::is_some)),
            _ => readings.iter().map(Option::is_some).all_equal_value().ok(),
        };
        if let (Some(true), Some(found)) = (agrees, readings.into_iter().flatten().next()) {
            (decision.mode, decision.reason) = (found.mode, found.reason);
        }
        (decision, agrees)
    }

    /// A decision for the recorded mode, on sizes within the rounding of the printed ones.
    fn agreeing(&self, parallelism: Parallelism) -> Option<Decision> {
        // Each cost rises with each size, so the corners of the ranges give every mode that the inside does.
        let [probe, build] = self.estimates;
        let corners = [
            self.printed(),
            [probe.map(|bytes| bytes.high), build.map(|bytes| bytes.low)],
            [probe.map(|bytes| bytes.low), build.map(|bytes| bytes.high)],
        ];
        iproduct!(corners, [Compatible::Probably, Compatible::Yes])
            .map(|(bytes, least)| self.decide(bytes, least, parallelism, self.review.pricing))
            .find(|decision| decision.mode == self.recorded)
    }

    /// An input counts as compatible if the text makes that at least as sure as `least`.
    fn decide(
        &self,
        bytes: [Option<f64>; 2],
        least: Compatible,
        parallelism: Parallelism,
        pricing: Pricing,
    ) -> Decision {
        let [probe, build] =
            [0, 1].map(|side| JoinInput::from_bytes(bytes[side]).compatible(self.compatible[side] >= least));
        let mut size = running_on(JoinSize::new(probe, build, 1), parallelism, self.is_single);
        (size.kind, size.hint) = (self.join.kind.unwrap_or(JoinKind::Inner), self.hint());
        let decision = price(&size, &self.review.options, pricing);
        if self.join.has_keys() {
            decision
        } else {
            Decision::new(JoinMode::Broadcast, Reason::JoinKind, size, decision.costs)
        }
    }

    /// A scalar subquery is rewritten to a cross join, whose hint still binds once an equality is found for it.
    fn hint(&self) -> Option<JoinMode> {
        let is_scalar = self.review.plan.nodes[self.sides[1]?].op == RecordedOp::CardinalityCheck;
        Some(self.recorded).filter(|&mode| is_scalar && mode == JoinMode::Broadcast)
    }

    fn printed(&self) -> [Option<f64>; 2] {
        self.estimates.map(|bytes| Some(bytes?.value))
    }

    fn knows_hosts(&self) -> bool {
        self.spread.is_known || self.is_single
    }

    fn ran_on(&self) -> Option<Parallelism> {
        let actual = self.review.plan.nodes[self.sides[0]?].actual;
        Some(Parallelism { hosts: actual.hosts?, instances: actual.instances? })
    }
}

/// Whether the text says that the engine had no estimate for a node, or for the sender of an exchange.
fn is_unavailable(review: &Review, at: usize) -> bool {
    let nodes = &review.plan.nodes;
    let source = nodes[at].first_input.filter(|_| nodes[at].is_exchange());
    nodes[at].rows_unavailable || source.is_some_and(|source| nodes[source].rows_unavailable)
}
