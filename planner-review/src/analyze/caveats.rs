//! What limits a verdict: figures that the text lacks, and calls that may go the other way.

use planner_core::plan::JoinKind;

use super::findings::ALARM_BYTES;
use super::structure::sides;
use super::verdict::{has_sizes, is_free_broadcast, most_hosts, replays};
use super::{phrases, snippets};
use crate::model::{Evidence, FindingCode, Outcome, Replay, Review, Severity};

/// A broadcast of this many bytes is worth a word even where it is the cheaper mode.
const LARGE_BROADCAST: f64 = (1u64 << 30) as f64;

/// The caveats about the plan as a whole, in the order in which they are printed.
const CHECKS: [fn(&Review) -> Option<String>; 8] =
    [unfinished, hungriest, file_sizes, no_row_sizes, no_sizes, no_run, unexplained_modes, no_hosts];

pub(super) fn caveats(review: &Review) -> Vec<String> {
    let close_calls = replays(review).filter_map(|(at, replay)| close_call(review, at, &replay));
    close_calls
        .chain(review.plan.caveats.clone())
        .chain(CHECKS.iter().filter_map(|check| check(review)))
        .collect()
}

/// Such as `joins 02 and 05`; `None` if no join passes the test.
fn joins_where(review: &Review, test: impl Fn(&Replay) -> bool) -> Option<String> {
    let joins = replays(review).filter(|(_, replay)| test(replay));
    match &Vec::from_iter(joins.map(|(at, _)| format!("{:02}", review.plan.nodes[at].id)))[..] {
        [] => None,
        [id] => Some(format!("join {id}")),
        ids => Some(format!("joins {}", phrases::list(ids))),
    }
}

fn unfinished(review: &Review) -> Option<String> {
    let is_unfinished = *review.plan.outcome.as_ref()? != Outcome::Finished;
    let caveat = "The query did not finish, so actual rows count only where they are past the estimate.";
    (is_unfinished && review.plan.has_actual_rows()).then(|| caveat.to_owned())
}

fn file_sizes(review: &Review) -> Option<String> {
    let joins = joins_where(review, |replay| replay.evidence.contains(&Evidence::FileSize))?;
    Some(format!(
        "For lack of row counts, file sizes stand in at {joins}. They are compressed, and include the rows \
         and columns that the query drops."
    ))
}

fn no_row_sizes(review: &Review) -> Option<String> {
    // Among measured sizes, an assumed one is worth a word only where a finding rests on it.
    let matters = |at| review.is_replayed() || review.findings.iter().any(|finding| finding.node == Some(at));
    let is_assumed = replays(review)
        .any(|(at, replay)| replay.evidence.contains(&Evidence::AssumedRowSize) && matters(at));
    is_assumed.then(|| review.plan.advice().assumed_row_sizes.to_owned())
}

fn no_sizes(review: &Review) -> Option<String> {
    let is_told = !review.plan.is_cut_off || !review.is_replayed();
    let joins = joins_where(review, |replay| !has_sizes(replay))
        .filter(|_| is_told && review.plan.execution.is_none())?;
    Some(format!("A size is missing at {joins}. {}", review.plan.advice().where_sizes_are))
}

/// Where an engine's estimates say little and its text has no times, a review without findings is no clean bill.
fn no_run(review: &Review) -> Option<String> {
    let is_paste = !review.is_replayed() && review.plan.execution.is_none() && no_sizes(review).is_none();
    let caveat =
        "A pasted plan shows no times, skew or spills, and not what each join returned. The event log does.";
    (is_paste && replays(review).next().is_some()).then(|| caveat.to_owned())
}

fn unexplained_modes(review: &Review) -> Option<String> {
    let joins = joins_where(review, |replay| replay.agrees == Some(false))?;
    Some(format!(
        "The mode of {joins} does not follow from the estimates: a hint or an option was probably at work."
    ))
}

fn no_hosts(review: &Review) -> Option<String> {
    let matters =
        |replay: Replay| review.is_replayed() && replay.hindsight.size.build.bytes >= Some(ALARM_BYTES);
    let advice = review.plan.advice();
    let is_internal = |at: usize| review.plan.nodes[at].as_join().is_some_and(|join| join.is_internal);
    let caveat = || format!("The text does not show the {}s. {}", advice.host, advice.where_hosts_are);
    let is_assumed =
        |at| review.findings.iter().any(|it| it.node == Some(at) && it.code == FindingCode::WrongMode);
    replays(review)
        .any(|(at, replay)| !replay.knows_hosts && !is_internal(at) && (matters(replay) || is_assumed(at)))
        .then(caveat)
}

/// The node that held most memory in a query that failed for a reason that no finding gives.
fn hungriest(review: &Review) -> Option<String> {
    let is_unexplained = review.findings.iter().all(|finding| finding.severity == Severity::Note);
    let peaks =
        review.plan.nodes.iter().enumerate().filter_map(|(at, node)| Some((at, node.actual.peak_bytes?)));
    let (at, peak) = peaks.max_by(|a, b| a.1.total_cmp(&b.1))?;
    (is_unexplained && matches!(review.plan.outcome, Some(Outcome::Failed(_)))).then(|| {
        format!(
            "The most memory went to {}: {} on one {} (measured).",
            phrases::node(&review.plan, at),
            phrases::bytes(peak),
            review.plan.advice().instance
        )
    })
}

/// A join that no finding blames, but that spilled, or whose broadcast may be too much for this cluster.
fn close_call(review: &Review, at: usize, replay: &Replay) -> Option<String> {
    let (node, decision) = (&review.plan.nodes[at], replay.hindsight);
    let join = node
        .as_join()
        .filter(|join| !join.is_internal)
        .filter(|_| review.findings.iter().all(|it| it.node != Some(at) || it.severity == Severity::Note))?;
    if node.actual.spilled {
        return Some(format!(
            "Join {:02} spilled to disk (measured): {}",
            node.id,
            review.plan.advice().spill.advice
        ));
    }
    let build = decision.size.build.bytes.filter(|_| is_free_broadcast(review, at, replay))?;
    let on_more = most_hosts(review, at, replay)
        .map(|hosts| format!("On more than {}, or if", phrases::hosts(&review.plan, hosts)));
    let condition = on_more.or_else(|| (build >= LARGE_BROADCAST).then(|| "If".to_owned()))?;
    let [probe, build_side] = sides(&review.plan, at);
    let kind = join.kind.unwrap_or(JoinKind::Inner);
    Some(format!(
        "Join {:02} broadcasts {} per {} ({}). {condition} memory is short, write: {}",
        node.id,
        phrases::bytes(build),
        review.plan.advice().host,
        phrases::mark(replay.evidence[1]),
        snippets::hinted(&review.plan, at, [probe?, build_side?], kind, review.plan.advice().partition)
            .first()?,
    ))
}
