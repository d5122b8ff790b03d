//! A hash join that should have had the other mode.

use planner_core::plan::{JoinMode, Reason};

use super::Case;
use crate::analyze::findings::{ALARM_BYTES, Weighed, problem};
use crate::analyze::{phrases, snippets};
use crate::model::{Evidence, Finding, FindingCode, Outcome, Replay};

/// A mode is wrong if it costs this many times the other.
const WRONG_MODE: f64 = 1.25;

pub(super) fn find(case: &Case) -> Option<Weighed> {
    let replay =
        case.replay.filter(|replay| case.join.is_hash && replay.hindsight.reason != Reason::JoinKind)?;
    let (message, weight) = too_large(case, &replay).or_else(|| too_dear(case, &replay))?;
    let (mode, advice) = if case.is_broadcast() {
        (JoinMode::Partitioned, "partition the join, so that each host holds only its share.")
    } else {
        (JoinMode::Broadcast, "broadcast the build side, so that the probe side stays where it is.")
    };
    let paste = vec![snippets::hinted(case.plan, case.at, [case.probe, case.build], case.kind(), mode)];
    let finding = Finding { paste, ..problem(FindingCode::WrongMode, case.at, message, advice) };
    Some(Weighed { finding, weight })
}

/// The message and the bytes at stake, if a broadcast did not fit in memory or is over a limit.
fn too_large(case: &Case, replay: &Replay) -> Option<(String, f64)> {
    let (build, hosts) = (case.hindsight[case.build].size?, replay.hindsight.size.hosts);
    if !case.is_broadcast() || build.bytes < ALARM_BYTES || hosts <= 1 {
        return None;
    }
    let trouble = memory_trouble(case).or(match replay.hindsight.reason {
        Reason::MemLimit if is_news(replay) => Some("is over MEM_LIMIT"),
        Reason::BroadcastBytesLimit if is_news(replay) => Some("is over BROADCAST_BYTES_LIMIT"),
        _ => None,
    })?;
    let peak = case.plan.nodes[case.at].actual.peak_bytes;
    let peak = peak.map(|peak| format!(", with a peak of {} (measured)", phrases::bytes(peak)));
    let message = format!("{}, and {trouble}{}.", case.build_phrase(build), peak.unwrap_or_default());
    Some((message, 2.0 * build.bytes * f64::from(hosts)))
}

/// The message and the bytes at stake, if the other mode costs clearly less.
fn too_dear(case: &Case, replay: &Replay) -> Option<(String, f64)> {
    let decision = replay.hindsight;
    let (broadcast, partitioned) = (decision.costs.broadcast?, decision.costs.partitioned?);
    let (paid, needed) =
        if case.is_broadcast() { (broadcast, partitioned) } else { (partitioned, broadcast) };
    // A cluster larger than the assumed one only makes a broadcast worse.
    let is_safe = replay.knows_hosts || case.is_broadcast();
    let is_wrong =
        Some(decision.mode) != case.join.mode && paid >= WRONG_MODE * needed && paid - needed >= ALARM_BYTES;
    let sizes @ [_, build] = case.sizes().filter(|_| is_news(replay) && is_safe && is_wrong)?;
    let is_guess = !replay.knows_hosts || sizes.iter().any(|size| size.evidence.is_guess());
    let mut message = case.build_phrase(build);
    if !case.is_broadcast() {
        message += &format!(", and for that shuffles {}", case.probe_phrase(sizes));
    }
    message += &format!(
        ". On {}{} it sends and builds {}; {} it would be {} ({}).",
        if replay.knows_hosts { "" } else { "as few as " },
        phrases::hosts(decision.size.hosts),
        phrases::bytes(paid),
        decision.mode.name(),
        phrases::bytes(needed),
        if is_guess { "guessed" } else { "derived" },
    );
    Some((message, paid - needed))
}

/// Impala's own figures tell nothing new, unless its choice does not follow from them.
fn is_news(replay: &Replay) -> bool {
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
