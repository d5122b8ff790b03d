//! The conclusion of a review, in a sentence or two.

use planner_core::plan::{JoinMode, Reason};

use super::findings::ALARM_BYTES;
use super::{phrases, time};
use crate::model::{Evidence, Finding, FindingCode, JoinAlgorithm, Outcome, RecordedPlan, Replay, Review};

/// Few clusters have this many hosts.
const LARGE_CLUSTER: u64 = 200;
/// The characters of a failed query's status that are quoted.
const MAX_STATUS: usize = 200;

/// A fault with a smaller share of the run does not lead the verdict, if something else took longer.
const MINOR_SHARE: f64 = 0.2;

/// The joins of a distributed plan, by position.
pub(super) fn replays(review: &Review) -> impl Iterator<Item = (usize, Replay)> + '_ {
    review.nodes.iter().enumerate().filter_map(|(at, node)| Some((at, node.replay?)))
}

/// Whether a join can be judged: both sizes are known, or the build side is too small to matter.
pub(super) fn has_sizes(replay: &Replay) -> bool {
    let size = replay.hindsight.size;
    size.build.bytes.is_some_and(|build| size.probe.bytes.is_some() || build < ALARM_BYTES)
}

pub(super) fn verdict(review: &Review) -> String {
    let plan = &review.plan;
    let conclusion = match (review.worst_problem(), &plan.outcome) {
        (Some(worst), _) => blame_with_time(worst, plan),
        (None, Some(Outcome::Failed(_))) => {
            "no join is at fault, as far as the query got.".to_owned() + &where_time_went(plan)
        }
        (None, Some(Outcome::Unfinished)) if plan.execution.is_some() => {
            "no join is at fault, as far as the log goes.".to_owned() + &where_time_went(plan)
        }
        (None, _) if review.better_plan.is_some() => {
            "no single join is at fault.".to_owned() + &where_time_went(plan)
        }
        (None, _) => all_is_well(review) + &where_time_went(plan),
    };
    let failure = match &plan.outcome {
        Some(Outcome::Failed(status)) => {
            format!(" The query ended with: {}", status.chars().take(MAX_STATUS).collect::<String>())
        }
        Some(Outcome::Unfinished) if plan.execution.is_some() => {
            " The log ends before the query does.".to_owned()
        }
        _ => String::new(),
    };
    let cut = if plan.is_cut_off { " The plan is cut off, and is reviewed as far as it goes." } else { "" };
    let better = if review.better_plan.is_some() { " The catalog allows a better plan." } else { "" };
    format!("{conclusion}{better}{cut}{}{failure}", execution(plan).unwrap_or_default())
}

/// Which query of a log it is, and its share of the log's time.
fn execution(plan: &RecordedPlan) -> Option<String> {
    let execution = plan.execution.as_ref()?;
    let share = plan
        .share_of_log()
        .map(|share| format!(", {} of the log's time in queries", phrases::percent(share)));
    let description =
        Some(format!(" ({})", execution.description)).filter(|_| !execution.description.is_empty());
    Some(format!(
        " This is execution {}{}{}.",
        execution.id,
        description.unwrap_or_default(),
        share.unwrap_or_default()
    ))
}

/// Such as `most of the time went to scan 00 (shop.sales): 20.3 s of the run's 25.6 s (79%).`
fn longest_part(plan: &RecordedPlan) -> Option<String> {
    let longest = time::longest(plan)?;
    let part = if longest.seconds > time::total(plan)? / 2.0 { "most" } else { "the largest part" };
    let (place, share) = (time::place_phrase(plan, longest), time::share_phrase(plan, longest.seconds));
    Some(format!("{part} of the time went to {place}: {share}."))
}

fn where_time_went(plan: &RecordedPlan) -> String {
    longest_part(plan).map(|sentence| format!(" {}", capitalized(&sentence))).unwrap_or_default()
}

fn capitalized(sentence: &str) -> String {
    let mut chars = sentence.chars();
    chars.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(chars).collect()
}

/// The worst problem with its share of the run. If that is small, where the time went comes first.
fn blame_with_time(worst: &Finding, plan: &RecordedPlan) -> String {
    let blame = blame(worst, plan);
    let has_failed = matches!(plan.outcome, Some(Outcome::Failed(_)));
    let (Some(longest), Some(seconds), Some(share)) = (time::longest(plan), worst.seconds, worst.share)
    else {
        return if has_failed { blame } else { blame + &where_time_went(plan) };
    };
    let (own, is_outdone) = (
        time::share_phrase(plan, seconds),
        longest.seconds > seconds && worst.node.is_none_or(|at| !longest.nodes.contains(&at)),
    );
    match longest_part(plan).filter(|_| is_outdone) {
        Some(longest) if share < MINOR_SHARE && !has_failed => {
            format!("{longest} {} But that accounts for only {own}.", capitalized(&blame))
        }
        Some(_) => format!("{blame} That accounts for {own}.{}", where_time_went(plan)),
        None => format!("{blame} That accounts for {own}."),
    }
}

fn blame(worst: &Finding, plan: &RecordedPlan) -> String {
    let node = place(worst, plan);
    match worst.code {
        FindingCode::WrongMode => format!("{node} has the wrong mode."),
        FindingCode::WrongSide => format!("{node} builds on the wrong side."),
        FindingCode::ExplodingJoin if plan.has_actual_rows() => format!("{node} multiplies its rows."),
        FindingCode::ExplodingJoin => format!("{node} may multiply its rows."),
        FindingCode::Skew => format!("{node} is skewed."),
        FindingCode::LargeBuild => format!("{node} has too large a build side."),
        FindingCode::NestedLoop => format!("{node} is a nested loop."),
        FindingCode::JoinOrder => format!("{node} should come after a selective join."),
        FindingCode::Spill => format!("{node} spills to disk."),
        FindingCode::LateFilter => format!("a runtime filter arrives late at {node}."),
        FindingCode::UselessFilter => format!("{node} waits for a runtime filter that drops nothing."),
        FindingCode::Misestimate => format!("the estimates go wrong at {node}."),
        FindingCode::MissingStats => {
            let scan = worst.node.and_then(|at| plan.nodes[at].as_scan());
            format!("compute statistics for {}.", scan.map_or("the tables below", |scan| &scan.table))
        }
    }
}

fn place(finding: &Finding, plan: &RecordedPlan) -> String {
    finding.node.map(|at| phrases::named_node(plan, at)).unwrap_or_default()
}

fn all_is_well(review: &Review) -> String {
    let plan = &review.plan;
    let joins = plan.nodes.iter().filter(|node| node.as_join().is_some()).count();
    let judged = replays(review).filter(|(_, replay)| has_sizes(replay));
    let distributed = replays(review).count();
    // In a log, a join without sizes did not run.
    let judged = if plan.execution.is_some() { distributed } else { judged.count() };
    let misestimate = review.findings.iter().find(|finding| finding.code == FindingCode::Misestimate);
    let limits = replays(review).filter_map(|(at, replay)| Some((most_hosts(review, at, &replay)?, at)));
    if let Some((hosts, at)) = limits.min().filter(|_| judged == distributed) {
        let (hosts, join) = (phrases::hosts(plan, hosts), phrases::node(plan, at));
        return format!(
            "nothing to change on up to {hosts} (guessed). On more, {join} should be partitioned."
        );
    }
    match misestimate {
        _ if joins == 0 && plan.is_cut_off => "cannot tell, as no join is shown.".to_owned(),
        _ if joins == 0 => "nothing to change: the plan has no joins.".to_owned(),
        _ if distributed == 0 && !plan.is_cut_off => {
            "nothing to change: this is a single-node plan.".to_owned()
        }
        _ if judged == 0 => "cannot tell, as the text gives no sizes for the joins' inputs.".to_owned(),
        _ if judged < distributed => {
            format!("nothing to change in {judged} of {distributed} joins; the others lack sizes.")
        }
        Some(worst) => format!(
            "the joins hold up on actual rows, but some estimates are far off, most of all at {}.",
            place(worst, plan)
        ),
        None if review.findings.is_empty() => {
            format!("nothing to change.{}", largest_build(review).unwrap_or_default())
        }
        None => format!("nothing to change in the joins.{}", largest_build(review).unwrap_or_default()),
    }
}

/// The most hosts on which a sizeable broadcast pays, where neither the text nor Impala's estimates settle that.
pub(super) fn most_hosts(review: &Review, at: usize, replay: &Replay) -> Option<u64> {
    let decision = replay.hindsight;
    let is_open = !replay.knows_hosts
        && replay.evidence.contains(&Evidence::FileSize)
        && is_free_broadcast(review, at, replay);
    let hosts = decision.costs.most_broadcast_hosts.filter(|&hosts| hosts < LARGE_CLUSTER)?;
    (is_open && decision.size.build.bytes? >= ALARM_BYTES).then_some(hosts)
}

/// Whether a join is a broadcast that could be partitioned.
pub(super) fn is_free_broadcast(review: &Review, at: usize, replay: &Replay) -> bool {
    let is_broadcast = review.plan.nodes[at]
        .as_join()
        .is_some_and(|join| join.mode == Some(JoinMode::Broadcast) && !join.is_internal);
    is_broadcast && replay.hindsight.reason != Reason::JoinKind
}

fn largest_build(review: &Review) -> Option<String> {
    let builds = replays(review).filter_map(|(at, replay)| {
        let (bytes, hosts) = (replay.hindsight.size.build.bytes?, replay.hindsight.size.hosts);
        let per_host = format!("per {}", review.plan.advice().host);
        let join = review.plan.nodes[at].as_join().filter(|join| join.algorithm != JoinAlgorithm::Merge)?;
        let (bytes, unit) = match join.mode {
            Some(JoinMode::Partitioned) if replay.knows_hosts => (bytes / f64::from(hosts), per_host),
            Some(JoinMode::Partitioned) => (bytes, "in all".to_owned()),
            _ => (bytes, per_host),
        };
        let (join, mark) = (phrases::node(&review.plan, at), phrases::mark(replay.evidence[1]));
        Some((
            bytes,
            format!(" The largest build side is {} {unit}, at {join} ({mark}).", phrases::bytes(bytes)),
        ))
    });
    builds.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, sentence)| sentence)
}
