//! Decides each recorded join again with the planner's cost model.

use itertools::{Itertools, iproduct};
use planner_core::QueryOptions;
use planner_core::internal::recorded::{
    Distribution, Evidence, Figure, Layout, NodeReview, RecordedJoin, RecordedOp, Replay, Review,
};
use planner_core::plan::{Decision, JoinInput, JoinKind, JoinMode, JoinSize, Parallelism, Reason};

use super::compatibility::{Compatible, compatibility};
use super::hindsight::Hindsight;
use super::structure::sides;
use super::width::{Widths, spread};
use crate::price_join;

pub(super) fn replay(review: &mut Review, widths: &Widths, hindsight: &Hindsight) {
    for at in 0..review.nodes.len() {
        review.nodes[at].replay = replay_join(review, at, widths, hindsight);
    }
    add_up(review);
}

/// The decision on each hash join's estimates, by the join's position, on a cluster of `hosts` (if `None`,
/// the recorded one) with these options. The inputs keep their recorded sizes and partitions.
pub fn replay_on(review: &Review, hosts: Option<u32>, options: &QueryOptions) -> Vec<(usize, Decision)> {
    let decide = |at: usize| {
        review.plan.nodes[at].as_join().filter(|join| join.is_hash)?;
        let replay = review.nodes[at].replay?;
        let mut size = replay.decision.size;
        if hosts.is_some() || options.mt_dop != review.options.mt_dop {
            let pair = spread(replay.scan_ranges, hosts.unwrap_or(size.hosts), options.mt_dop);
            size = on(size, pair, replay.is_single);
        }
        Some((at, price_join(&size, options)))
    };
    (0..review.nodes.len()).filter_map(decide).collect()
}

fn on(mut size: JoinSize, pair: Parallelism, is_single: bool) -> JoinSize {
    size.hosts = if is_single { 1 } else { pair.hosts };
    size.instances_per_host = (pair.instances / pair.hosts.max(1)).max(1);
    size
}

/// A node's bytes as an exchange would send them.
fn bytes(node: &NodeReview) -> Option<Figure> {
    let overhead = 4.0 * f64::from(node.tuples?);
    Some(node.rows?.with(node.row_size?, |rows, size| (rows * (size + overhead)).round()))
}

fn price(join: &RecordedJoin, size: &JoinSize, options: &QueryOptions) -> Decision {
    let decision = price_join(size, options);
    if join.is_hash {
        decision
    } else {
        Decision::new(JoinMode::Broadcast, Reason::JoinKind, *size, decision.costs)
    }
}

fn replay_join(review: &Review, at: usize, widths: &Widths, hindsight: &Hindsight) -> Option<Replay> {
    let join = review.plan.nodes[at].as_join()?;
    let recorded = join.mode?;
    let sides = sides(&review.plan, at);
    let width = widths.nodes[sides[0].unwrap_or(at)];
    let is_single = sides[0].is_some_and(|probe| review.nodes[probe].layout == Some(Layout::Single));
    let compatible = compatibility(review, at);
    // A scalar subquery is rewritten to a cross join, whose hint still binds once an equality is found for it.
    let is_scalar = sides[1].is_some_and(|build| review.plan.nodes[build].op == RecordedOp::CardinalityCheck);
    let hint = Some(recorded).filter(|&mode| is_scalar && mode == JoinMode::Broadcast);
    let decide = |bytes: [Option<f64>; 2], least: Compatible, pair: Parallelism| {
        let [probe, build] =
            [0, 1].map(|side| JoinInput::from_bytes(bytes[side]).compatible(compatible[side] >= least));
        let mut size = JoinSize::new(probe, build, 1);
        (size.kind, size.hint) = (join.kind.unwrap_or(JoinKind::Inner), hint);
        price(join, &on(size, pair, is_single), &review.options)
    };

    // Each cost rises with each size, so the corners of the ranges give every mode that the inside does.
    let [probe, build] = sides.map(|side| bytes(&review.nodes[side?]));
    let printed = [probe.map(|it| it.value), build.map(|it| it.value)];
    let corners = [
        printed,
        [probe.map(|it| it.high), build.map(|it| it.low)],
        [probe.map(|it| it.low), build.map(|it| it.high)],
    ];
    let agreeing = |pair: Parallelism| {
        let readings = iproduct!(corners, [Compatible::Probably, Compatible::Yes]);
        readings.map(|(bytes, least)| decide(bytes, least, pair)).find(|decision| decision.mode == recorded)
    };
    let by_width = [width.likeliest, width.narrowest, width.widest].map(agreeing);
    let mut decision = decide(printed, Compatible::Probably, width.likeliest);
    let knows_hosts = width.is_known || is_single;
    let impala_had_no_estimate = sides.iter().flatten().any(|&side| is_unavailable(review, side));
    let agrees = match decision.reason {
        Reason::JoinKind | Reason::Hint => Some(decision.mode == recorded),
        Reason::UnknownStats => impala_had_no_estimate.then_some(decision.mode == recorded),
        _ if knows_hosts => Some(by_width.iter().any(Option::is_some)),
        _ => by_width.iter().map(Option::is_some).all_equal_value().ok(),
    };
    if let (Some(true), Some(found)) = (agrees, by_width.into_iter().flatten().next()) {
        (decision.mode, decision.reason) = (found.mode, found.reason);
    }

    let sizes = sides.map(|side| hindsight[side?].size);
    let ran_on = sides[0]
        .map(|probe| review.plan.nodes[probe].actual)
        .and_then(|actual| Some(Parallelism { hosts: actual.hosts?, instances: actual.instances? }));
    let after_the_fact = sizes.map(|size| size.map(|size| size.bytes));
    Some(Replay {
        decision,
        agrees,
        knows_hosts,
        scan_ranges: width.scan_ranges,
        is_single,
        hindsight: decide(after_the_fact, Compatible::Probably, ran_on.unwrap_or(width.likeliest)),
        evidence: sizes.map(|size| size.map_or(Evidence::Estimate, |size| size.evidence)),
    })
}

fn is_unavailable(review: &Review, at: usize) -> bool {
    let nodes = &review.plan.nodes;
    let source = nodes[at].first_input.filter(|_| nodes[at].is_exchange());
    nodes[at].rows_unavailable || source.is_some_and(|source| nodes[source].rows_unavailable)
}

/// The bytes of each exchange and hash table, and their sums, by the estimates.
fn add_up(review: &mut Review) {
    let start = (!review.plan.is_cut_off).then_some(0.0);
    let (mut network, mut built) = (start, start);
    for at in 0..review.nodes.len() {
        let reader =
            if review.plan.nodes[at].is_exchange() { review.nodes[at].parent.unwrap_or(at) } else { at };
        let is_single = review.nodes[reader].layout == Some(Layout::Single);
        let hosts = if is_single { Some(1.0) } else { review.nodes[reader].hosts.map(f64::from) };
        let bytes_of = |at: usize| bytes(&review.nodes[at]).map(|bytes| bytes.value);
        match &review.plan.nodes[at].op {
            RecordedOp::Exchange(distribution) => {
                let copies = if *distribution == Some(Distribution::Broadcast) { hosts } else { Some(1.0) };
                let sent = bytes_of(at).zip(copies).map(|(bytes, copies)| bytes * copies);
                network = network.zip(sent).map(|(sum, sent)| sum + sent);
                review.nodes[at].network_bytes = sent;
            }
            RecordedOp::Join(join) => {
                let build = sides(&review.plan, at)[1].and_then(bytes_of);
                let over_hosts =
                    |share: fn(f64, f64) -> f64| build.zip(hosts).map(|(build, hosts)| share(build, hosts));
                let (per_host, in_all) = match join.mode {
                    Some(JoinMode::Partitioned) => {
                        (over_hosts(|build, hosts| (build / hosts).round()), build)
                    }
                    _ => (build, over_hosts(|build, hosts| build * hosts)),
                };
                built = built.zip(in_all).map(|(sum, bytes)| sum + bytes);
                review.nodes[at].build_bytes_per_host = per_host;
            }
            _ => {}
        }
    }
    (review.totals.network_bytes, review.totals.build_bytes) = (network, built);
}
