//! A join on keys that should have had the other mode.

use planner_core::plan::Reason;

use super::Case;
use crate::analyze::findings::{ALARM_BYTES, Weighed, problem};
use crate::analyze::{phrases, snippets};
use crate::model::{Evidence, Finding, FindingCode, Outcome, Replay, Severity};

/// An engine that goes by a threshold is told of a needless shuffle from this size on, if only in a note.
const NOTE_BYTES: f64 = (4 << 20) as f64;

pub(super) fn find(case: &Case) -> Option<Weighed> {
    let replay =
        case.replay.filter(|replay| case.join.has_keys() && replay.hindsight.reason != Reason::JoinKind)?;
    let too_large = too_large(case, &replay);
    let is_urgent = too_large.is_some();
    let (message, weight) = too_large.or_else(|| too_costly(case, &replay))?;
    let advice = case.plan.advice();
    let remedy = if case.is_broadcast() { advice.partition } else { advice.broadcast };
    let paste = snippets::hinted(case.plan, case.at, [case.probe, case.build], case.kind(), remedy);
    // The size of files says little of a side that is filtered.
    let is_doubtful = !case.is_broadcast()
        && replay.evidence[0] >= Evidence::BlindEstimate
        && case.plan.nodes[case.plan.subtree(case.probe)].iter().any(|node| node.has_predicates);
    let severity = if weight < ALARM_BYTES || is_doubtful { Severity::Note } else { Severity::Problem };
    let finding =
        Finding { paste, severity, ..problem(FindingCode::WrongMode, case.at, message, remedy.advice) };
    Some(Weighed { finding, weight, is_urgent })
}

/// The message and the bytes at stake, if a broadcast did not fit in memory or is over a query option's limit.
fn too_large(case: &Case, replay: &Replay) -> Option<(String, f64)> {
    let (build, hosts) = (case.hindsight[case.build].size?, replay.hindsight.size.hosts);
    if !case.is_broadcast() || build.bytes < ALARM_BYTES || hosts <= 1 {
        return None;
    }
    let binds = case.review.is_replayed() && adds_to_estimates(replay);
    let trouble = memory_trouble(case).or(match replay.hindsight.reason {
        Reason::MemLimit if binds => Some("is over MEM_LIMIT"),
        Reason::BroadcastBytesLimit if binds => Some("is over BROADCAST_BYTES_LIMIT"),
        _ => None,
    })?;
    let peak = case.plan.nodes[case.at].actual.peak_bytes;
    let peak = peak.map(|peak| format!(", with a peak of {} (measured)", phrases::bytes(peak)));
    let message = format!("{}, and {trouble}{}.", case.build_phrase(build), peak.unwrap_or_default());
    Some((message, 2.0 * build.bytes * f64::from(hosts)))
}

/// The message and the bytes at stake, if the other mode costs clearly less.
fn too_costly(case: &Case, replay: &Replay) -> Option<(String, f64)> {
    let (decision, is_replayed) = (replay.hindsight, case.review.is_replayed());
    let (broadcast, partitioned) = (decision.costs.broadcast?, decision.costs.partitioned?);
    let (paid, needed) =
        if case.is_broadcast() { (broadcast, partitioned) } else { (partitioned, broadcast) };
    let sizes @ [_, build] = case.sizes()?;
    let is_safe = if case.is_broadcast() {
        // A cluster larger than the assumed one only makes a broadcast worse.
        is_replayed || build.bytes > case.review.options.broadcast_bytes_limit as f64
    } else {
        (replay.knows_hosts || !is_replayed) && !case.is_lower_bound(case.build)
    };
    let is_wrong = Some(decision.mode) != case.join.planned_mode()
        && paid >= case.plan.advice().wrong_mode_factor * needed
        && paid - needed >= if is_replayed { ALARM_BYTES } else { NOTE_BYTES };
    if !is_safe || !is_wrong || (is_replayed && !adds_to_estimates(replay)) {
        return None;
    }
    let is_guess = !replay.knows_hosts || sizes.iter().any(|size| size.evidence.is_guess());
    let mut message = case.build_phrase(build);
    if case.join.switched_to_broadcast {
        message += &format!(", but only after it has shuffled {}", case.probe_phrase(sizes));
    } else if !case.is_broadcast() {
        message += &format!(", and for that shuffles {}", case.probe_phrase(sizes));
    }
    message += &format!(
        ". On {}{} it sends and builds {}; {} it would be {} ({}).",
        if !replay.knows_hosts && case.is_broadcast() { "as few as " } else { "" },
        phrases::hosts(case.plan, decision.size.hosts),
        phrases::bytes(paid),
        if case.join.switched_to_broadcast { "broadcast from the start" } else { decision.mode.name() },
        phrases::bytes(needed),
        if is_guess { "guessed" } else { "derived" },
    );
    Some((message, paid - needed))
}

/// The engine's own estimates tell nothing new, unless its choice does not follow from them.
fn adds_to_estimates(replay: &Replay) -> bool {
    let is_estimate = |evidence: &Evidence| matches!(evidence, Evidence::Estimate | Evidence::BlindEstimate);
    !replay.evidence.iter().all(is_estimate) || replay.agrees == Some(false)
}

/// How the join ran short of memory, if it did.
fn memory_trouble(case: &Case) -> Option<&'static str> {
    let actual = case.plan.nodes[case.at].actual;
    let is_largest = actual.peak_bytes.is_some()
        && case.plan.nodes.iter().all(|node| node.actual.peak_bytes <= actual.peak_bytes);
    match &case.plan.outcome {
        Some(Outcome::Failed(status)) if is_largest && status.to_lowercase().contains("memory") => {
            Some("held the most memory when the query ran out of it")
        }
        _ => actual.spilled.then_some("spilled to disk"),
    }
}
