//! A join without an equality, which tries every pair of rows from two large inputs.

use super::Case;
use crate::analyze::findings::{Weighed, problem};
use crate::analyze::phrases;
use crate::model::{Finding, FindingCode, RecordedOp, Severity};

pub(super) const CAUSE: &str = "it has no equality to hash, so it is a nested loop, which tries every pair.";
pub(super) const ADVICE: &str = "check that no join condition is missing. If it is an OR of equalities, join once for \
    each in a UNION ALL whose branches exclude one another; if it is a range, add an equality on a bucket that it implies.";

/// Fewer pairs than this take a second or so.
const MIN_PAIRS: f64 = 1e8;
/// A loop over fewer rows than this is a lookup in a small table, and is meant.
const MIN_ROWS: f64 = 100.0;
/// The same, where only bytes are known.
const MIN_BYTES: f64 = 64e3;

pub(super) fn find(case: &Case) -> Option<Weighed> {
    let sides = [case.probe, case.build];
    if case.join.has_keys() || sides.iter().any(|&side| has_few_rows(case, side)) {
        return None;
    }
    let [probe, build] = sides.map(|side| phrases::side(case.plan, side));
    let join = phrases::node(case.plan, case.at);
    let (figures, pairs) = match sides.map(|side| case.rows(side)) {
        [Some(a), Some(b)] if a * b < MIN_PAIRS && !case.hindsight[case.probe].stopped_early => return None,
        [Some(a), Some(b)] => {
            let mark = if case.plan.has_actual_rows() { "measured" } else { "derived from estimates" };
            (format!(": {} by {} rows ({mark})", phrases::rows(a), phrases::rows(b)), Some(a * b))
        }
        _ => (String::new(), None),
    };
    let message = format!("{join} compares every row of {probe} with every row of {build}{figures}.");
    let severity =
        if pairs.is_some_and(|pairs| pairs < MIN_PAIRS) { Severity::Note } else { Severity::Problem };
    let finding = problem(FindingCode::NestedLoop, case.at, message, ADVICE);
    Some(Weighed::new(Finding { severity, cause: Some(CAUSE.to_owned()), ..finding }, pairs.unwrap_or(0.0)))
}

/// Whether an input is small: by its figures, or else by the operator that it comes from.
fn has_few_rows(case: &Case, side: usize) -> bool {
    if let Some(rows) = case.rows(side) {
        return rows < MIN_ROWS;
    }
    let mut pending = vec![side];
    while let Some(at) = pending.pop() {
        let node = &case.plan.nodes[at];
        match &node.op {
            RecordedOp::Aggregate { keys, .. } if keys.is_empty() => {}
            RecordedOp::CardinalityCheck | RecordedOp::Empty | RecordedOp::Reused(_) => {}
            _ if node.limit.is_some_and(|limit| (limit as f64) < MIN_ROWS) => {}
            _ if case.hindsight[at].size.is_some_and(|size| size.bytes < MIN_BYTES) => {}
            RecordedOp::Scan(_) if node.title.contains("Local") || node.title.contains("OneRow") => {}
            RecordedOp::Scan(_) => return false,
            _ => pending.extend(node.inputs()),
        }
    }
    true
}
