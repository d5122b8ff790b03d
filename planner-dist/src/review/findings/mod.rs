//! Finds what went wrong in a replayed plan, and ranks it.

mod estimates;
mod joins;
pub(super) mod phrases;
mod skew;
mod statistics;

use planner_core::internal::recorded::{Finding, FindingCode, Review, Severity};

use super::hindsight::Hindsight;

/// Fewer bytes than this are never worth a change to a query.
pub(super) const ALARM_BYTES: f64 = (32 << 20) as f64;

/// A finding, and how much is at stake: bytes for a problem, and any measure of its size for a note.
struct Weighed(Finding, f64);

pub(super) fn find(review: &Review, hindsight: &Hindsight) -> Vec<Finding> {
    let mut errors = estimates::origins(review, hindsight);
    let mut all = joins::find(review, hindsight, &mut errors);
    all.extend(skew::find(review, hindsight));
    all.extend(errors.iter().map(|error| error.finding(review, hindsight)));
    all.extend(statistics::find(review));
    // What a join suffers comes before what caused it.
    let rank = |Weighed(finding, _): &Weighed| {
        (finding.severity, matches!(finding.code, FindingCode::Misestimate | FindingCode::MissingStats))
    };
    all.sort_by(|a, b| rank(a).cmp(&rank(b)).then(b.1.total_cmp(&a.1)));
    all.into_iter().map(|Weighed(finding, _)| finding).collect()
}

fn problem(
    code: FindingCode,
    node: impl Into<Option<usize>>,
    message: String,
    advice: impl Into<String>,
) -> Finding {
    let (severity, advice) = (Severity::Problem, advice.into());
    Finding { code, node: node.into(), severity, message, cause: None, advice, paste: Vec::new() }
}
