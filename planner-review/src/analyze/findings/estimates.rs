//! Words a misestimate: its size, its likely cause and the cure.

use super::origins::Origin;
use super::{ALARM_BYTES, Weighed, problem, statistics};
use crate::advice::fill;
use crate::analyze::hindsight::{Hindsight, lacks_stats};
use crate::analyze::{phrases, snippets};
use crate::model::{Finding, FindingCode, RecordedNode, RecordedOp, Review, Severity};

/// What helps against a misestimate.
#[derive(Clone, Copy, PartialEq)]
enum Cure {
    Compute,
    RefreshRowCount,
    RefreshOrHint,
    Hint,
}

impl Cure {
    fn advice(self) -> &'static str {
        match self {
            Self::Compute => "compute them.",
            Self::RefreshRowCount => "refresh it.",
            Self::RefreshOrHint => {
                "refresh the statistics; if the estimate stays wrong, hint the joins above it."
            }
            Self::Hint => "fresh statistics will not cure this; hint the joins above it.",
        }
    }
}

pub(super) fn finding(origin: &Origin, review: &Review, hindsight: &Hindsight) -> Weighed {
    let (node, is_too_low) = (&review.plan.nodes[origin.node], origin.counts.is_underestimate());
    let bytes = hindsight[origin.shown_at].size.map_or(0.0, |size| size.bytes);
    let is_problem = origin.is_harmful || (is_too_low && bytes >= ALARM_BYTES);
    // A table's statistics are worth putting right even if this query came to no harm.
    let needs_cure = is_problem || node.as_scan().is_some();
    let (cause, cure) = diagnose(review, node, is_too_low);
    let advice = if needs_cure {
        cure.advice()
    } else {
        "nothing for now, as no join above it went wrong. If one does, hint that join."
    };
    let stale = review.plan.scans(origin.node).filter(|_| needs_cure && cure != Cure::Hint);
    let finding = Finding {
        severity: if is_problem { Severity::Problem } else { Severity::Note },
        cause: node
            .as_scan()
            .and_then(statistics::outgrown)
            .or_else(|| Some(fill(cause, &[("engine", review.plan.advice().name)]))),
        paste: Vec::from_iter(snippets::compute_stats(review, stale)),
        ..problem(FindingCode::Misestimate, origin.node, message(origin, review, hindsight), advice)
    };
    Weighed::new(finding, if is_problem { bytes } else { origin.counts.factor() })
}

/// Such as `scan 01 (db.t) was estimated at 10 rows (derived) and returned 5.00M (measured)`.
pub(super) fn describe(origin: &Origin, review: &Review, hindsight: &Hindsight) -> String {
    let which = match review.plan.nodes[origin.node].as_scan() {
        Some(scan) => format!(" ({})", scan.table),
        None if origin.shown_at != origin.node => {
            format!(" (merged by {:02})", review.plan.nodes[origin.shown_at].id)
        }
        None => String::new(),
    };
    format!(
        "{}{which} was estimated at {} rows (derived) and returned {}{} (measured)",
        phrases::node(&review.plan, origin.node),
        phrases::rows(origin.counts.estimated),
        if hindsight[origin.shown_at].stopped_early { "at least " } else { "" },
        phrases::rows(origin.counts.actual),
    )
}

fn message(origin: &Origin, review: &Review, hindsight: &Hindsight) -> String {
    let (factor, own) = (origin.counts.factor(), origin.own_factor);
    let direction = if origin.counts.is_underestimate() { "an underestimate" } else { "an overestimate" };
    let share = if own * 2.0 < factor { format!(", of which {own:.0} starts here") } else { String::new() };
    format!("{}: {direction} by a factor of {factor:.0}{share}.", describe(origin, review, hindsight))
}

/// The likely cause of an error at this kind of node, and the cure.
fn diagnose(review: &Review, node: &RecordedNode, is_too_low: bool) -> (&'static str, Cure) {
    match &node.op {
        RecordedOp::Scan(scan) if lacks_stats(&review.plan, scan) => {
            ("the table lacks statistics.", Cure::Compute)
        }
        _ if node.row_size.is_none() => {
            ("a summary does not tell; a whole profile would.", Cure::RefreshOrHint)
        }
        RecordedOp::Scan(_) if !node.has_predicates => {
            ("the table's row count is out of date.", Cure::RefreshRowCount)
        }
        RecordedOp::Scan(_) => (
            "the statistics are out of date, or the predicates keep another share than {engine} assumes.",
            Cure::RefreshOrHint,
        ),
        RecordedOp::Aggregate { keys, .. } if !is_too_low && keys.len() > 1 && !node.has_predicates => (
            "{engine} multiplies the keys' distinct counts, though few of the combinations occur.",
            Cure::Hint,
        ),
        RecordedOp::Aggregate { .. } if !node.has_predicates => (
            "{engine} takes the groups from the keys' distinct counts in the whole table.",
            Cure::RefreshOrHint,
        ),
        RecordedOp::Join(_) if is_too_low => {
            ("the join keys repeat more than their distinct counts suggest.", Cure::RefreshOrHint)
        }
        RecordedOp::Join(join) if join.keys.len() > 1 => (
            "{engine} tends to size a join by its most selective key alone, and this one has several.",
            Cure::Hint,
        ),
        RecordedOp::Join(_) => {
            ("fewer keys find a match than their distinct counts suggest.", Cure::RefreshOrHint)
        }
        _ => ("its conditions keep another share of the rows than {engine} assumes.", Cure::RefreshOrHint),
    }
}
