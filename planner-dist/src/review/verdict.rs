//! The conclusion of a review, and what limits it.

use planner_core::internal::recorded::{
    Evidence, Finding, FindingCode, Outcome, RecordedPlan, Replay, Review, Severity,
};
use planner_core::plan::{JoinKind, JoinMode, Reason};

use super::findings::{ALARM_BYTES, phrases};
use super::hindsight::ASSUMED_ROW_BYTES;
use super::structure::sides;

/// A broadcast of this many bytes is worth a word even where it is the cheaper mode.
const LARGE_BROADCAST: f64 = (1u64 << 30) as f64;

/// Few clusters have this many hosts.
const LARGE_CLUSTER: u64 = 200;

/// The joins of a distributed plan, by position.
fn replays(review: &Review) -> impl Iterator<Item = (usize, Replay)> + '_ {
    review.nodes.iter().enumerate().filter_map(|(at, node)| Some((at, node.replay?)))
}

fn has_sizes(replay: &Replay) -> bool {
    let size = replay.hindsight.size;
    size.build.bytes.is_some_and(|build| size.probe.bytes.is_some() || build < ALARM_BYTES)
}

pub(super) fn verdict(review: &Review) -> String {
    let plan = &review.plan;
    let conclusion =
        match (review.findings.first().filter(|it| it.severity == Severity::Problem), &plan.outcome) {
            (Some(worst), _) => {
                let node = place(worst, plan);
                match worst.code {
                    FindingCode::WrongMode => format!("{node} has the wrong mode."),
                    FindingCode::WrongSide => format!("{node} builds on the wrong side."),
                    FindingCode::ExplodingJoin if plan.has_actual_rows() => {
                        format!("{node} multiplies its rows.")
                    }
                    FindingCode::ExplodingJoin => format!("{node} may multiply its rows."),
                    FindingCode::Skew => format!("{node} is skewed."),
                    FindingCode::Misestimate => format!("the estimates go wrong at {node}."),
                    FindingCode::MissingStats => {
                        let scan = worst.node.and_then(|at| plan.nodes[at].as_scan());
                        format!(
                            "compute statistics for {}.",
                            scan.map_or("the tables below", |scan| &scan.table)
                        )
                    }
                }
            }
            (None, Some(Outcome::Failed(_))) => "no join is at fault, as far as the query got.".to_owned(),
            (None, _) if review.better_plan.is_some() => "no single join is at fault.".to_owned(),
            (None, _) => all_is_well(review),
        };
    let failure = match &plan.outcome {
        Some(Outcome::Failed(status)) => {
            format!(" The query ended with: {}", status.chars().take(200).collect::<String>())
        }
        _ => String::new(),
    };
    let cut = if plan.is_cut_off { " The plan is cut off, and is reviewed as far as it goes." } else { "" };
    let better = if review.better_plan.is_some() { " The catalog allows a better plan." } else { "" };
    format!("{conclusion}{better}{cut}{failure}")
}

fn place(finding: &Finding, plan: &RecordedPlan) -> String {
    finding.node.map(|at| phrases::node(plan, at)).unwrap_or_default()
}

fn all_is_well(review: &Review) -> String {
    let plan = &review.plan;
    let joins = plan.nodes.iter().filter(|node| node.as_join().is_some()).count();
    let judged = replays(review).filter(|(_, replay)| has_sizes(replay));
    let (judged, distributed) = (judged.count(), replays(review).count());
    let misestimate = review.findings.iter().find(|finding| finding.code == FindingCode::Misestimate);
    let limits = replays(review).filter_map(|(at, replay)| Some((most_hosts(review, at, &replay)?, at)));
    if let Some((hosts, at)) = limits.min().filter(|_| judged == distributed) {
        let (hosts, join) = (phrases::count(hosts as usize, "host"), phrases::node(plan, at));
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
fn most_hosts(review: &Review, at: usize, replay: &Replay) -> Option<u64> {
    let decision = replay.hindsight;
    let is_open = !replay.knows_hosts
        && replay.evidence.contains(&Evidence::FileSize)
        && is_free_broadcast(review, at, replay);
    let hosts = decision.costs.most_broadcast_hosts.filter(|&hosts| hosts < LARGE_CLUSTER)?;
    (is_open && decision.size.build.bytes? >= ALARM_BYTES).then_some(hosts)
}

/// Whether a join is a broadcast that could be partitioned.
fn is_free_broadcast(review: &Review, at: usize, replay: &Replay) -> bool {
    let is_broadcast =
        review.plan.nodes[at].as_join().is_some_and(|join| join.mode == Some(JoinMode::Broadcast));
    is_broadcast && replay.hindsight.reason != Reason::JoinKind
}

fn largest_build(review: &Review) -> Option<String> {
    let per_host = replays(review).filter_map(|(at, replay)| {
        let size = replay.hindsight.size;
        let is_split = review.plan.nodes[at].as_join()?.mode == Some(JoinMode::Partitioned);
        let evidence = replay.evidence[1];
        match is_split && replay.knows_hosts {
            true => Some((at, size.build.bytes? / f64::from(size.hosts), " per host", evidence)),
            false => Some((at, size.build.bytes?, if is_split { " in all" } else { " per host" }, evidence)),
        }
    });
    let (at, bytes, unit, evidence) = per_host.max_by(|a, b| a.1.total_cmp(&b.1))?;
    let (join, bytes, mark) =
        (phrases::node(&review.plan, at), phrases::bytes(bytes), phrases::mark(evidence));
    Some(format!(" The largest build side is {bytes}{unit}, at {join} ({mark})."))
}

pub(super) fn caveats(review: &Review) -> Vec<String> {
    let plan = &review.plan;
    let joins_where = |test: &dyn Fn(&Replay) -> bool| {
        let ids = replays(review)
            .filter(|(_, replay)| test(replay))
            .map(|(at, _)| format!("{:02}", plan.nodes[at].id));
        let ids = Vec::from_iter(ids);
        (!ids.is_empty())
            .then(|| format!("join{} {}", if ids.len() > 1 { "s" } else { "" }, phrases::list(ids)))
    };
    let rests_on = |evidence| joins_where(&|replay| replay.evidence.contains(&evidence));
    let other_costs = match plan.version {
        Some(version @ (major, minor)) if version < (4, 0) => {
            format!(", or Impala {major}.{minor} priced it otherwise than 4.0")
        }
        _ => String::new(),
    };
    let general = [
        plan.lacks_counters.then(|| "The profile is cut off or abridged: without each instance's counters, skew may go unseen.".to_owned()),
        plan.outcome.as_ref().filter(|&outcome| *outcome != Outcome::Finished && plan.has_actual_rows()).map(|_| {
            "The query did not finish, so actual rows count only where they are past the estimate.".to_owned()
        }),
        hungriest(review),
        rests_on(Evidence::FileSize).map(|joins| format!(
            "For lack of row counts, file sizes stand in at {joins}. They are compressed, and include the rows and columns that the query drops."
        )),
        rests_on(Evidence::AssumedRowSize).map(|_| format!(
            "The text has no row sizes, so {ASSUMED_ROW_BYTES} bytes a row are assumed. A whole profile has them."
        )),
        joins_where(&|replay| !has_sizes(replay)).filter(|_| !plan.is_cut_off).map(|joins| format!(
            "A size is missing at {joins}. A profile has it, as has an EXPLAIN after SET EXPLAIN_LEVEL=2 if the tables have statistics."
        )),
        joins_where(&|replay| replay.agrees == Some(false)).map(|joins| format!(
            "The mode of {joins} does not follow from the estimates: a hint or an option was probably at work{other_costs}."
        )),
        joins_where(&|replay| !replay.knows_hosts && replay.hindsight.size.build.bytes >= Some(ALARM_BYTES))
            .map(|_| "The text does not show the hosts. Give --hosts N, or SET EXPLAIN_LEVEL=2 before the EXPLAIN.".to_owned()),
    ];
    let close_calls = replays(review).filter_map(|(at, replay)| close_call(review, at, &replay));
    close_calls.chain(general.into_iter().flatten()).collect()
}

/// The node that held most memory in a query that failed for a reason that no finding gives.
fn hungriest(review: &Review) -> Option<String> {
    let is_unexplained = review.findings.iter().all(|finding| finding.severity == Severity::Note);
    let peaks =
        review.plan.nodes.iter().enumerate().filter_map(|(at, node)| Some((at, node.actual.peak_bytes?)));
    let (at, peak) = peaks.max_by(|a, b| a.1.total_cmp(&b.1))?;
    (is_unexplained && matches!(review.plan.outcome, Some(Outcome::Failed(_)))).then(|| {
        format!(
            "The most memory went to {}: {} on one instance (measured).",
            phrases::node(&review.plan, at),
            phrases::bytes(peak)
        )
    })
}

/// A join that no finding blames, but that spilled, or whose broadcast may be too much for this cluster.
fn close_call(review: &Review, at: usize, replay: &Replay) -> Option<String> {
    let (node, decision) = (&review.plan.nodes[at], replay.hindsight);
    let join = node
        .as_join()
        .filter(|_| review.findings.iter().all(|it| it.node != Some(at) || it.severity == Severity::Note))?;
    if node.actual.spilled {
        return Some(format!(
            "Join {:02} spilled to disk (measured): raise MEM_LIMIT, or select fewer columns of its build side.",
            node.id
        ));
    }
    let build = decision.size.build.bytes.filter(|_| is_free_broadcast(review, at, replay))?;
    let on_more = most_hosts(review, at, replay)
        .map(|hosts| format!("On more than {}, or if", phrases::count(hosts as usize, "host")));
    let condition = on_more.or_else(|| (build >= LARGE_BROADCAST).then(|| "If".to_owned()))?;
    let [probe, build_side] = sides(&review.plan, at);
    let kind = join.kind.unwrap_or(JoinKind::Inner);
    Some(format!(
        "Join {:02} broadcasts {} per host ({}). {condition} memory is short, write: {}",
        node.id,
        phrases::bytes(build),
        phrases::mark(replay.evidence[1]),
        phrases::hinted(&review.plan, at, [probe?, build_side?], kind, JoinMode::Partitioned),
    ))
}
