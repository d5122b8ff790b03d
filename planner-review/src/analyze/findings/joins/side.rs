//! A join that builds on its larger input.

use planner_core::plan::{JoinKind, JoinMode, JoinSize};
use planner_dist::price_join;

use super::Case;
use crate::analyze::findings::{ALARM_BYTES, Weighed, problem};
use crate::analyze::snippets;
use crate::model::{Finding, FindingCode, JoinAlgorithm};

/// A build side is wrong if it is this many times the probe side.
const WRONG_SIDE: f64 = 2.0;

pub(super) fn find(case: &Case) -> Option<Weighed> {
    let has_build = case.join.algorithm != JoinAlgorithm::Merge && !case.join.switched_to_broadcast;
    let sizes @ [probe, build] = case.sizes().filter(|_| has_build && !case.is_lower_bound(case.probe))?;
    // With the sides swapped, the runtime filters that thinned the probe input would be gone.
    let estimated = case.replay.and_then(|replay| replay.decision.size.probe.bytes);
    let unfiltered =
        estimated.filter(|_| case.hindsight[case.probe].is_thinned).unwrap_or(0.0).max(probe.bytes);
    if build.bytes < WRONG_SIDE * unfiltered || build.bytes - unfiltered < ALARM_BYTES {
        return None;
    }
    let link = if case.is_broadcast() { "to" } else { "and probes with" };
    let message = format!("{}, {link} the smaller {}.", case.build_phrase(build), case.probe_phrase(sizes));
    let swapped_kind = case.kind().inverted().filter(|kind| case.join.has_keys() || !kind.keeps_right());
    let words = case.plan.advice();
    let (advice, paste) = match swapped_kind {
        Some(kind) if !case.review.engine.abilities.joins.contains(&kind) || case.join.kind.is_none() => {
            return None;
        }
        Some(kind) => {
            let remedy =
                if swapped_mode(case, kind) == JoinMode::Broadcast { words.broadcast } else { words.swap };
            (words.swap.advice, snippets::hinted(case.plan, case.at, [case.build, case.probe], kind, remedy))
        }
        None if case.join.has_keys() => (super::NOT_IN, Vec::new()),
        None => (
            "without an equality, this kind of join cannot swap its sides. Select fewer columns of that side.",
            Vec::new(),
        ),
    };
    let copies = case.replay.filter(|_| case.is_broadcast()).map_or(1, |replay| replay.hindsight.size.hosts);
    let finding = Finding { paste, ..problem(FindingCode::WrongSide, case.at, message, advice) };
    Some(Weighed::new(finding, (build.bytes - probe.bytes) * f64::from(copies)))
}

/// The mode to ask for once the sides are swapped.
fn swapped_mode(case: &Case, kind: JoinKind) -> JoinMode {
    let Some(replay) = case.replay.filter(|_| case.join.has_keys()) else {
        return if kind.keeps_right() { JoinMode::Partitioned } else { JoinMode::Broadcast };
    };
    let old = replay.hindsight.size;
    let hosts = case.plan.nodes[case.build].actual.hosts.or(case.review.nodes[case.build].hosts);
    if hosts.is_none() && old.probe.bytes.is_some_and(|bytes| bytes >= ALARM_BYTES) {
        // On a cluster of unknown size, this is the mode that cannot go far wrong.
        return JoinMode::Partitioned;
    }
    let mut size = JoinSize::new(old.build, old.probe, hosts.unwrap_or(old.hosts));
    size.kind = kind;
    price_join(&size, &case.review.options).mode
}
