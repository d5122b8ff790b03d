//! Where a run's time went.

use itertools::Itertools;

use super::phrases;
use super::structure::upward;
use crate::model::{RecordedOp, RecordedPlan, Review, Timing};

/// A shorter run is not worth taking apart.
const MIN_SECONDS: f64 = 1.0;

/// The length of the run; or where the text lacks that, the sum of its parts.
pub(super) fn total(plan: &RecordedPlan) -> Option<f64> {
    plan.seconds
        .or_else(|| plan.timings.iter().map(|timing| timing.seconds).reduce(|a, b| a + b))
        .filter(|&it| it > 0.0)
}

/// The time in which any of these nodes ran; `None` if none of them was timed.
pub(super) fn of_nodes(plan: &RecordedPlan, nodes: &[usize]) -> Option<f64> {
    let timings = plan.timings.iter().filter(|timing| timing.nodes.iter().any(|node| nodes.contains(node)));
    Some(timings.map(|timing| timing.seconds).reduce(|a, b| a + b)?.min(total(plan)?))
}

/// A node, and the exchanges that feed it.
pub(super) fn with_exchanges(plan: &RecordedPlan, at: usize) -> Vec<usize> {
    let descent = |input: usize| std::iter::successors(Some(input), |&at| plan.nodes[at].first_input);
    let exchanges = plan.nodes[at]
        .inputs()
        .flat_map(|input| descent(input).take_while(|&at| plan.nodes[at].is_exchange()));
    exchanges.chain([at]).collect()
}

/// A node, and those that have to handle all of its rows.
pub(super) fn with_readers(review: &Review, at: usize) -> Vec<usize> {
    let shrinks =
        |&at: &usize| matches!(review.plan.nodes[at].op, RecordedOp::Aggregate { .. } | RecordedOp::TopN);
    upward(review, at).take_while_inclusive(|at| !shrinks(at)).collect()
}

/// The longest part of a run that is long enough to matter.
pub(crate) fn longest(plan: &RecordedPlan) -> Option<&Timing> {
    total(plan).filter(|&total| total >= MIN_SECONDS)?;
    plan.timings.iter().max_by(|a, b| a.seconds.total_cmp(&b.seconds)).filter(|timing| timing.seconds > 0.0)
}

/// Such as `20.3 s of the run's 25.6 s (79%)`.
pub(super) fn share_phrase(plan: &RecordedPlan, seconds: f64) -> String {
    let total = total(plan).unwrap_or(seconds);
    let whole = if plan.seconds.is_some() { "the run's" } else { "the operators'" };
    let seconds = seconds.min(total);
    format!(
        "{} of {whole} {} ({})",
        phrases::seconds(seconds),
        phrases::seconds(total),
        phrases::percent(seconds / total)
    )
}

/// Such as `scan 00 (shop.sales)` or `stage 3 (scan 01 (shop.sales) and join 04)`.
pub(super) fn place_phrase(plan: &RecordedPlan, timing: &Timing) -> String {
    let named = |&at: &usize| match plan.nodes[at].as_scan() {
        Some(scan) if timing.name.is_some() => format!("the scan of {}", scan.table),
        Some(scan) => format!("{} ({})", phrases::node(plan, at), scan.table),
        None => phrases::node(plan, at),
    };
    let is_minor = |&at: &usize| plan.nodes[at].is_exchange() || plan.nodes[at].op == RecordedOp::Filter;
    let has_major = !timing.nodes.iter().all(is_minor);
    let nodes = phrases::list(timing.nodes.iter().filter(|at| !has_major || !is_minor(at)).map(named));
    match &timing.name {
        Some(name) if nodes.is_empty() => name.clone(),
        Some(name) => format!("{name} ({nodes})"),
        None => nodes,
    }
}
