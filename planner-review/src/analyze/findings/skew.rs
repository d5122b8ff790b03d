//! Finds the nodes at which one instance gets far more work than the others.

use planner_core::plan::JoinMode;

use super::{ALARM_BYTES, Weighed, problem};
use crate::analyze::hindsight::{Hindsight, row_size};
use crate::analyze::structure::sides;
use crate::analyze::{phrases, snippets};
use crate::model::{Distribution, Finding, FindingCode, Measured, RecordedNode, RecordedOp, Review};

/// The busiest instance is skewed if it has this many times the mean of the others.
const SKEWED: f64 = 4.0;
/// Time counts as skewed only if the slowest instance is this many seconds behind.
const FEWEST_SECONDS: f64 = 10.0;

pub(super) fn find(review: &Review, hindsight: &Hindsight) -> Vec<Weighed> {
    let nodes = (0..review.nodes.len()).filter(|&at| !review.plan.nodes[at].is_exchange());
    let findings = nodes.filter_map(|at| {
        let skew = in_rows(review, at).or_else(|| in_time(review, hindsight, at))?;
        Some(Weighed { finding: finding(review, at, &skew), weight: skew.bytes })
    });
    findings.collect()
}

/// A figure of the busiest instance, and the others' mean, which is far below it.
struct Uneven {
    most: f64,
    others: f64,
}

impl Uneven {
    fn new(most: f64, mean: f64, instances: u32) -> Option<Self> {
        let other_instances = instances.checked_sub(1).filter(|&count| count > 0)?;
        let others = (mean * f64::from(instances) - most).max(0.0) / f64::from(other_instances);
        (most >= SKEWED * others && most > 0.0).then_some(Self { most, others })
    }

    fn of_rows(actual: Measured) -> Option<Self> {
        Self::new(actual.busiest_rows?, actual.rows? / f64::from(actual.instances?), actual.instances?)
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
    let inherits = node
        .inputs()
        .any(|input| !nodes[input].is_exchange() && Uneven::of_rows(nodes[input].actual).is_some());
    let may_start_here = node.as_scan().is_some() || (node.as_join().is_some() && !inherits);
    let hashed_inputs = node.inputs().filter(|&input| hash_keys(&nodes[input]).is_some());
    hashed_inputs.chain(may_start_here.then_some(at)).find_map(|source| {
        let Uneven { most, others } = Uneven::of_rows(nodes[source].actual)?;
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
    let (mean, longest) = node.actual.seconds?;
    let Uneven { most, others } = Uneven::new(longest, mean, node.actual.instances?)?;
    (most - others >= FEWEST_SECONDS).then_some(Skew {
        source: node.first_input?,
        figures: format!("took {most:.0} s, and the others {others:.0} s each"),
        bytes: hindsight[at].size.map_or(0.0, |size| size.bytes),
    })
}

fn hash_keys(node: &RecordedNode) -> Option<&[String]> {
    if let RecordedOp::Exchange(Some(Distribution::Hash(keys))) = &node.op { Some(keys) } else { None }
}

fn finding(review: &Review, at: usize, Skew { source, figures, .. }: &Skew) -> Finding {
    let (plan, mut paste) = (&review.plan, Vec::new());
    let (cause, advice) = match (hash_keys(&plan.nodes[*source]), plan.nodes[at].as_scan()) {
        (Some(keys), _) => {
            let keys = Vec::from_iter(keys.iter().map(String::as_str));
            let named = if keys.is_empty() { "its keys".to_owned() } else { keys.join(", ") };
            paste.extend(broadcast_instead(review, at, *source));
            let advice = if paste.is_empty() {
                "find those values, then filter them out or handle them in a UNION ALL branch."
            } else {
                "broadcast the build side, so that no probe row moves; or handle those values apart."
            };
            paste.extend(snippets::frequent_keys(plan, *source, &keys));
            (format!("a few values of {named}, often NULL, hash to one instance."), advice)
        }
        (None, Some(scan)) => (
            format!("the rows that it keeps lie in few of the files of {}.", scan.table),
            "rewrite the table into files of even size, in a format that can be split.",
        ),
        (None, None) => (
            "a few keys have far more matches than the rest.".to_owned(),
            "filter those keys out, or aggregate the inputs before the join.",
        ),
    };
    let instances = plan.nodes[*source].actual.instances.unwrap_or_default();
    let message =
        format!("one of the {instances} instances of {} {figures} (measured).", phrases::node(plan, at));
    Finding { cause: Some(cause), paste, ..problem(FindingCode::Skew, at, message, advice) }
}

/// The hint that leaves a skewed probe input where it is, if all copies of the build input are the smaller.
fn broadcast_instead(review: &Review, at: usize, source: usize) -> Option<String> {
    let node = &review.plan.nodes[at];
    let (kind, size) = (node.as_join()?.kind?, review.nodes[at].replay?.hindsight.size);
    let [probe, build] = sides(&review.plan, at);
    let fits = size.build.bytes? * f64::from(size.hosts) <= size.probe.bytes?;
    let helps = fits && !kind.keeps_right() && node.first_input == Some(source);
    let sides = [probe?, build?];
    helps.then(|| snippets::hinted(&review.plan, at, sides, kind, JoinMode::Broadcast))
}
