//! A join that builds on its larger input.

use planner_core::plan::{JoinKind, JoinMode, JoinSize};
use planner_dist::price_join;

use super::Case;
use crate::analyze::findings::{ALARM_BYTES, Weighed, problem};
use crate::analyze::snippets;
use crate::model::{Finding, FindingCode};

/// A build side is wrong if it is this many times the probe side.
const WRONG_SIDE: f64 = 2.0;

pub(super) fn find(case: &Case) -> Option<Weighed> {
    let sizes @ [probe, build] = case.sizes()?;
    // With the sides swapped, the runtime filters that thinned the probe input would be gone.
    let estimated = case.replay.and_then(|replay| replay.decision.size.probe.bytes);
    let unfiltered =
        estimated.filter(|_| case.hindsight[case.probe].is_thinned).unwrap_or(0.0).max(probe.bytes);
    if build.bytes < WRONG_SIDE * unfiltered || build.bytes - unfiltered < ALARM_BYTES {
        return None;
    }
    let link = if case.is_broadcast() { "to" } else { "and probes with" };
    let message = format!("{}, {link} the smaller {}.", case.build_phrase(build), case.probe_phrase(sizes));
    let swapped_kind = case.kind().inverted().filter(|kind| case.join.is_hash || !kind.keeps_right());
    let advice = match swapped_kind {
        Some(_) => "put the larger side first, so that the smaller one builds.",
        None if case.join.is_hash => {
            "NOT IN always broadcasts its subquery. If the keys are never NULL, write NOT EXISTS."
        }
        None => "without an equality, this kind of join cannot swap its sides. Add one, or shrink that side.",
    };
    let hint = swapped_kind.map(|kind| {
        snippets::hinted(case.plan, case.at, [case.build, case.probe], kind, swapped_mode(case, kind))
    });
    let copies = case.replay.filter(|_| case.is_broadcast()).map_or(1, |replay| replay.hindsight.size.hosts);
    Some(Weighed {
        finding: Finding {
            paste: Vec::from_iter(hint),
            ..problem(FindingCode::WrongSide, case.at, message, advice)
        },
        weight: (build.bytes - probe.bytes) * f64::from(copies),
    })
}

/// The mode to ask for once the sides are swapped.
fn swapped_mode(case: &Case, kind: JoinKind) -> JoinMode {
    let Some(replay) = case.replay.filter(|_| case.join.is_hash) else {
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
