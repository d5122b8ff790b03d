//! Finds what went wrong in a replayed plan, and ranks it.

mod estimates;
mod joins;
mod origins;
mod skew;
mod statistics;

use super::hindsight::Hindsight;
use crate::model::{Finding, FindingCode, Review, Severity};

/// Fewer bytes than this are never worth a change to a query.
pub(super) const ALARM_BYTES: f64 = (32 << 20) as f64;

/// A finding with what ranks it.
struct Weighed {
    finding: Finding,
    /// The bytes at stake in a problem, or any measure of a note's size.
    weight: f64,
}

pub(super) fn find(review: &Review, hindsight: &Hindsight) -> Vec<Finding> {
    let mut origins = origins::find(review, hindsight);
    let mut all = joins::find(review, hindsight, &mut origins);
    all.extend(skew::find(review, hindsight));
    all.extend(origins.iter().map(|origin| estimates::finding(origin, review, hindsight)));
    all.extend(statistics::find(review));
    // What a join suffers comes before what caused it.
    let rank = |Weighed { finding, .. }: &Weighed| {
        (finding.severity, matches!(finding.code, FindingCode::Misestimate | FindingCode::MissingStats))
    };
    all.sort_by(|a, b| rank(a).cmp(&rank(b)).then(b.weight.total_cmp(&a.weight)));
    all.into_iter().map(|weighed| weighed.finding).collect()
}

/// A finding that is worth acting on, as yet without a cause or SQL to paste.
fn problem(code: FindingCode, node: impl Into<Option<usize>>, message: String, advice: &str) -> Finding {
    let (severity, advice) = (Severity::Problem, advice.to_owned());
    Finding { code, node: node.into(), severity, message, cause: None, advice, paste: Vec::new() }
}
