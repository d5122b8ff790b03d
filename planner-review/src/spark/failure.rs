//! Lays the error that ended a query to the build side that caused it.

use planner_core::plan::JoinMode;

use crate::model::{Failure, JoinAlgorithm, Outcome, RecordedOp, RecordedPlan, Routing};
use crate::paste::clipped;

/// The characters of an error that are kept. The rest is a stack trace.
const MAX_MESSAGE: usize = 300;

/// Parts of Spark's errors, each with the mode of the joins that can raise it.
const ERRORS: &[(&str, JoinMode, Failure)] = &[
    ("Cannot broadcast the table", JoinMode::Broadcast, Failure::OverLimit),
    ("Can not build a HashedRelation that is larger", JoinMode::Broadcast, Failure::OverLimit),
    ("spark.driver.maxResultSize", JoinMode::Broadcast, Failure::OverLimit),
    ("Could not execute broadcast in", JoinMode::Broadcast, Failure::Timeout),
    ("Futures timed out after", JoinMode::Broadcast, Failure::Timeout),
    ("memory to build and broadcast", JoinMode::Broadcast, Failure::OutOfMemory),
    ("memory to build hash", JoinMode::Partitioned, Failure::OutOfMemory),
];

/// Whether a line holds one of the errors that a build side can cause.
pub(super) fn is_build_error(line: &str) -> bool {
    ERRORS.iter().any(|(words, ..)| line.contains(words))
}

/// Records that the query failed. Spark's message names no operator, so the suspect is the largest build side
/// that did not finish.
pub(super) fn record_failure(plan: &mut RecordedPlan, message: &str) {
    let before_trace = message.split("\n\tat ").next().unwrap_or(message);
    let words = Vec::from_iter(before_trace.split_whitespace().take(MAX_MESSAGE));
    plan.outcome = Some(Outcome::Failed(clipped(&words.join(" "), MAX_MESSAGE)));
    let Some(&(_, mode, failure)) = ERRORS.iter().find(|(words, ..)| message.contains(words)) else { return };
    let is_open = |at: usize| {
        plan.nodes[at].op == RecordedOp::Exchange(Some(Routing::Broadcast))
            && !plan.nodes[at].actual.is_complete
    };
    let suspects = plan.nodes.iter().enumerate().filter_map(|(at, node)| {
        let join = node
            .as_join()
            .filter(|join| join.mode == Some(mode) && join.algorithm != JoinAlgorithm::Merge)?;
        let build = *node.other_inputs.first()?;
        let is_running =
            if join.mode == Some(JoinMode::Broadcast) { is_open(build) } else { !node.actual.is_complete };
        let (input, files) =
            (&plan.nodes[plan.below_exchanges(build)], plan.scans(build).filter_map(|scan| scan.bytes));
        let size = [input.actual.rows.unwrap_or(0.0), input.bytes.unwrap_or(0.0), files.sum()];
        is_running.then_some((at, size))
    });
    let suspects = Vec::from_iter(suspects);
    let largest =
        suspects.iter().max_by(|(_, a), (_, b)| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
    match largest {
        Some(&(at, size)) if suspects.len() == 1 || size != [0.0; 3] => {
            plan.nodes[at].actual.failure = Some(failure)
        }
        Some(_) => plan.caveats.push("The text has no sizes to tell which build side failed.".to_owned()),
        None => {}
    }
}
