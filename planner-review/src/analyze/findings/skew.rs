//! Finds the nodes at which one instance gets far more work than the others.

use planner_core::plan::{JoinKind, JoinMode};

use super::{ALARM_BYTES, Weighed, problem};
use crate::analyze::hindsight::{Hindsight, row_size};
use crate::analyze::structure::sides;
use crate::analyze::{phrases, snippets};
use crate::model::{Finding, FindingCode, RecordedNode, RecordedOp, Review, Routing, Severity};

/// Time counts as skewed only if the slowest instance is this many seconds behind.
const MIN_SECONDS: f64 = 10.0;
/// The parts into which to split the busiest instance's input.
const SPLITS: f64 = 8.0;
const MAX_PART_BYTES: f64 = (64 << 20) as f64;

const EVEN_FILES: &str = "rewrite the table into files of even size, in a format that can be split.";
const OWN_BRANCH: &str = "find those values, and handle them in a UNION ALL branch of their own.";

pub(super) fn find(review: &Review, hindsight: &Hindsight) -> Vec<Weighed> {
    let nodes = (0..review.nodes.len()).filter(|&at| !review.plan.nodes[at].is_exchange());
    let findings =
        nodes.filter_map(|at| match in_rows(review, at).or_else(|| in_time(review, hindsight, at)) {
            Some(skew) => Some(Weighed::new(finding(review, at, &skew), skew.bytes)),
            None => already_split(review, at),
        });
    findings.collect()
}

/// A figure of the busiest instance, and the others' mean.
#[derive(Clone, Copy)]
struct Spread {
    most: f64,
    others: f64,
}

impl Spread {
    fn new(most: f64, mean: f64, instances: u32) -> Option<Self> {
        let other_instances = instances.checked_sub(1).filter(|&count| count > 0)?;
        Some(Self {
            most,
            others: (mean * f64::from(instances) - most).max(0.0) / f64::from(other_instances),
        })
    }

    fn of_rows(node: &RecordedNode) -> Option<Self> {
        Self::new(node.actual.busiest_rows?, node.actual.mean_rows?, node.actual.instances?)
    }

    fn of_time(node: &RecordedNode) -> Option<Self> {
        let (mean, longest) = node.actual.seconds?;
        Self::new(longest, mean, node.actual.instances?)
    }

    fn is_skewed(self, review: &Review) -> bool {
        self.most >= review.plan.advice().skew_factor * self.others && self.most > 0.0
    }
}

struct Skew {
    /// Where it starts: at the node itself, or at one of its inputs.
    source: usize,
    /// What the busiest instance did, in words.
    figures: String,
    bytes: f64,
}

fn in_rows(review: &Review, at: usize) -> Option<Skew> {
    let (nodes, node) = (&review.plan.nodes, &review.plan.nodes[at]);
    let skewed = |at: usize| Spread::of_rows(&nodes[at]).filter(|rows| rows.is_skewed(review));
    let inherits = node.inputs().any(|input| !nodes[input].is_exchange() && skewed(input).is_some());
    let may_start_here = node.as_scan().is_some() || (node.as_join().is_some() && !inherits);
    let hashed_inputs = node.inputs().filter(|&input| hash_keys(&nodes[input]).is_some());
    hashed_inputs.chain(may_start_here.then_some(at)).find_map(|source| {
        let Spread { most, others } = skewed(source)?;
        let bytes = (most - others) * row_size(review, source);
        let verb = if source == at { "returned" } else { "received" };
        let figures =
            format!("{verb} {} rows, and the others {} each", phrases::rows(most), phrases::rows(others));
        (bytes >= ALARM_BYTES).then_some(Skew { source, figures, bytes })
    })
}

/// A summary has no rows for each instance, but a join that is slow on one of them tells the same.
fn in_time(review: &Review, hindsight: &Hindsight, at: usize) -> Option<Skew> {
    let node = &review.plan.nodes[at];
    if node.as_join().is_none() || node.actual.busiest_rows.is_some() {
        return None;
    }
    let Spread { most, others } = Spread::of_time(node).filter(|time| time.is_skewed(review))?;
    (most - others >= MIN_SECONDS).then_some(Skew {
        source: node.first_input?,
        figures: format!("took {most:.0} s, and the others {others:.0} s each"),
        bytes: hindsight[at].size.map_or(0.0, |size| size.bytes),
    })
}

fn already_split(review: &Review, at: usize) -> Option<Weighed> {
    review.plan.nodes[at].as_join().filter(|join| join.splits_skew)?;
    let message =
        format!("{} had skewed partitions, which were split.", phrases::named_node(&review.plan, at));
    let finding =
        problem(FindingCode::Skew, at, message, "nothing, unless a few of its tasks are still slow.");
    Some(Weighed::new(Finding { severity: Severity::Note, ..finding }, 0.0))
}

fn hash_keys(node: &RecordedNode) -> Option<&[String]> {
    if let RecordedOp::Exchange(Some(Routing::Hash(keys))) = &node.op { Some(keys) } else { None }
}

fn finding(review: &Review, at: usize, Skew { source, figures, .. }: &Skew) -> Finding {
    let (plan, node) = (&review.plan, &review.plan.nodes[at]);
    let probe = node.first_input.map(|probe| &plan.nodes[probe]);
    let (cause, advice, paste) = match (hash_keys(&plan.nodes[*source]), node.as_scan()) {
        (Some(keys), _) => frequent_values(review, at, *source, keys),
        (None, Some(scan)) => (
            format!("the rows that it keeps lie in few of the files of {}.", scan.table),
            EVEN_FILES,
            Vec::new(),
        ),
        // Only a probe input that is known to be even shows that the join itself makes the difference.
        (None, None) if probe.and_then(Spread::of_rows).is_some_and(|rows| !rows.is_skewed(review)) => {
            ("a few keys have far more matches than the rest.".to_owned(), OWN_BRANCH, Vec::new())
        }
        (None, None) => {
            let input = node.first_input.map(|probe| phrases::side(plan, probe)).unwrap_or_default();
            let cause = format!("its input is uneven: the rows of {input} probably lie in few scan ranges.");
            let mut paste = Vec::new();
            if let ([Some(probe), Some(build)], Some(kind)) =
                (sides(plan, at), node.as_join().and_then(|join| join.kind))
                && kind.allows(
                    JoinMode::Partitioned,
                    node.as_join().is_some_and(|join| join.has_keys() && !join.is_internal),
                )
            {
                paste = snippets::hinted(plan, at, [probe, build], kind, plan.advice().partition);
            }
            (
                cause,
                "rewrite the table into files of even size, or partition the join, which spreads its rows.",
                paste,
            )
        }
    };
    let instances =
        phrases::count(plan.nodes[*source].actual.instances.unwrap_or_default(), plan.advice().instance);
    let message =
        format!("one of the {instances} of {} {figures} (measured).", phrases::named_node(plan, at));
    let seconds = Spread::of_time(node).map(|time| (time.most - time.others).max(0.0));
    let severity = if node.as_scan().is_some() { plan.advice().scan_skew } else { Severity::Problem };
    Finding {
        severity,
        cause: Some(cause),
        paste,
        seconds,
        ..problem(FindingCode::Skew, at, message, advice)
    }
}

/// The cause, the advice and the lines to paste, where a hash exchange sends one instance far more.
fn frequent_values(
    review: &Review,
    at: usize,
    source: usize,
    keys: &[String],
) -> (String, &'static str, Vec<String>) {
    let (plan, keys) = (&review.plan, Vec::from_iter(keys.iter().map(String::as_str)));
    let named = if keys.is_empty() { "its keys".to_owned() } else { keys.join(", ") };
    let cause = format!("a few values of {named}, often NULL, hash to one {}.", plan.advice().instance);
    let query = snippets::frequent_keys(plan, source, &keys);
    if let Some(hint) = broadcast_instead(review, at, source) {
        let advice = "broadcast the build side, so that no probe row moves; or handle those values apart.";
        return (cause, advice, hint.into_iter().chain(query).collect());
    }
    // Each part of a split side meets all of the other side, whose unmatched rows must then not be returned.
    let kind = plan.nodes[at].as_join().and_then(|join| join.kind);
    let is_probe = plan.nodes[at].first_input == Some(source);
    let can_split = kind.is_some_and(|kind| {
        if is_probe { !kind.keeps_right() } else { matches!(kind, JoinKind::Inner | JoinKind::RightOuter) }
    });
    let actual = plan.nodes[source].actual;
    let busiest = || Some(actual.compressed_bytes? * actual.busiest_rows? / actual.rows?.max(1.0));
    match plan.advice().split_skew.filter(|_| can_split).zip(busiest()) {
        Some((remedy, bytes)) => {
            let (bytes, needed) =
                (phrases::megabytes((bytes / SPLITS).min(MAX_PART_BYTES)), (2.0 * SPLITS).to_string());
            let senders =
                plan.nodes[source].first_input.and_then(|sender| plan.nodes[sender].actual.instances);
            let more = senders.filter(|&senders| f64::from(senders) < SPLITS).map(|_| ("senders", &*needed));
            (
                cause,
                remedy.advice,
                remedy.lines(&Vec::from_iter(more.into_iter().chain([("bytes", &*bytes)]))),
            )
        }
        None => (cause, OWN_BRANCH, Vec::from_iter(query)),
    }
}

/// The hint that leaves a skewed probe input where it is, if all copies of the build input are the smaller.
fn broadcast_instead(review: &Review, at: usize, source: usize) -> Option<Vec<String>> {
    let node = &review.plan.nodes[at];
    let (kind, size) =
        (node.as_join().filter(|join| !join.is_internal)?.kind?, review.nodes[at].replay?.hindsight.size);
    let [probe, build] = sides(&review.plan, at);
    let limit = review.options.broadcast_bytes_limit as f64;
    let fits = size.build.bytes.is_some_and(|build| {
        Some(build * f64::from(size.hosts)) <= size.probe.bytes && (limit == 0.0 || build <= limit)
    });
    let helps = fits && kind.allows(JoinMode::Broadcast, true) && node.first_input == Some(source);
    let sides = [probe?, build?];
    helps.then(|| snippets::hinted(&review.plan, at, sides, kind, review.plan.advice().broadcast))
}
