//! Finds what went wrong in a replayed plan, and ranks it.

mod estimates;
mod filters;
mod joins;
mod origins;
mod skew;
mod spill;
mod statistics;

use super::hindsight::Hindsight;
use super::time;
use crate::model::{Finding, FindingCode, Outcome, Review, Severity};

/// Fewer bytes than this are never worth a change to a query.
pub(super) const ALARM_BYTES: f64 = (32 << 20) as f64;

/// A finding with what ranks it.
struct Weighed {
    finding: Finding,
    /// The bytes at stake in a problem, or any measure of a note's size.
    weight: f64,
    /// Whether it ended the query or soon may, however little time it took.
    is_urgent: bool,
}

impl Weighed {
    fn new(finding: Finding, weight: f64) -> Self {
        Self { finding, weight, is_urgent: false }
    }
}

pub(super) fn find(review: &Review, hindsight: &Hindsight) -> Vec<Finding> {
    let mut origins = origins::find(review, hindsight);
    let mut all = joins::find(review, hindsight, &mut origins);
    all.extend(skew::find(review, hindsight));
    all.extend(spill::find(review, &all));
    all.extend(filters::find(review));
    all.extend(origins.iter().map(|origin| estimates::finding(origin, review, hindsight)));
    all.extend(statistics::find(review));
    all.iter_mut().for_each(|weighed| add_time(review, weighed));
    // What a join suffers comes before what caused it.
    let rank = |it: &Weighed| (it.finding.severity, is_cause(&it.finding), !it.is_urgent);
    let seconds = |Weighed { finding, .. }: &Weighed| {
        finding.seconds.filter(|_| finding.severity == Severity::Problem && !is_cause(finding)).unwrap_or(0.0)
    };
    all.sort_by(|a, b| {
        rank(a).cmp(&rank(b)).then(seconds(b).total_cmp(&seconds(a))).then(b.weight.total_cmp(&a.weight))
    });
    all.into_iter().map(|weighed| weighed.finding).collect()
}

fn is_cause(finding: &Finding) -> bool {
    matches!(finding.code, FindingCode::Misestimate | FindingCode::MissingStats)
}

/// Gives a finding the time of its nodes, and makes it a note if that is too little to matter.
fn add_time(review: &Review, Weighed { finding, is_urgent, .. }: &mut Weighed) {
    let plan = &review.plan;
    let nodes = finding.node.map(|at| match finding.code {
        FindingCode::ExplodingJoin => time::with_readers(review, at),
        FindingCode::WrongMode
        | FindingCode::WrongSide
        | FindingCode::LargeBuild
        | FindingCode::JoinOrder => time::with_exchanges(plan, at),
        _ => vec![at],
    });
    finding.seconds = finding.seconds.or_else(|| time::of_nodes(plan, &nodes?));
    finding.share = finding.seconds.zip(time::total(plan)).map(|(seconds, total)| (seconds / total).min(1.0));
    let is_slight = finding.share.is_some_and(|share| share < plan.advice().min_share);
    if is_slight && !*is_urgent && plan.outcome == Some(Outcome::Finished) {
        finding.severity = Severity::Note;
    }
}

/// A finding that is worth acting on, as yet without a cause, SQL to paste or a time.
fn problem(code: FindingCode, node: impl Into<Option<usize>>, message: String, advice: &str) -> Finding {
    let (node, severity, advice) = (node.into(), Severity::Problem, advice.to_owned());
    Finding {
        code,
        node,
        severity,
        message,
        cause: None,
        advice,
        paste: Vec::new(),
        seconds: None,
        share: None,
    }
}
