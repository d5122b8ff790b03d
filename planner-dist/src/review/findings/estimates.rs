//! Finds the nodes at which an error in the estimates starts.
//!
//! Errors are logarithms of actual over estimated rows. A node inherits whatever its inputs' errors could
//! account for, alone or together; the rest is its own.

use planner_core::internal::recorded::{Finding, FindingCode, RecordedNode, RecordedOp, Review, Severity};

use super::{ALARM_BYTES, Weighed, phrases, problem, statistics};
use crate::review::hindsight::{Hindsight, lacks_stats};

/// An estimate is wrong if it is off by this factor.
const WRONG: f64 = 10.0;
/// An error that builds up over several nodes is laid on the one that takes it past `WRONG`, if that adds this much.
const LAST_STRAW: f64 = 3.0;
/// An error counts only if it reaches a node with this many rows, estimated or actual.
const FEWEST_ROWS: f64 = 10_000.0;

const HINT: &str = "fresh statistics will not cure this; hint the joins above it.";

/// A node at which an error starts.
pub(super) struct Origin {
    pub node: usize,
    /// The node whose rows show the error: for a pre-aggregation, its merge.
    shown_at: usize,
    pub estimated: f64,
    pub actual: f64,
    /// The share of the error that its inputs do not account for, as a factor.
    own: f64,
    /// Whether a join went wrong because of it.
    pub is_harmful: bool,
}

fn counts(review: &Review, at: usize) -> Option<(f64, f64)> {
    Some((review.nodes[at].rows?.value, review.plan.nodes[at].actual.rows?))
}

fn error((estimated, actual): (f64, f64)) -> f64 {
    (actual.max(1.0) / estimated.max(1.0)).ln()
}

/// The aggregate that merges this one's groups, across an exchange.
fn merge_of(review: &Review, at: usize) -> Option<usize> {
    let nodes = &review.plan.nodes;
    let is_aggregate = |&at: &usize| matches!(nodes[at].op, RecordedOp::Aggregate { .. });
    let exchange = review.nodes[at].parent.filter(|&parent| nodes[parent].is_exchange())?;
    review.nodes[exchange]
        .parent
        .filter(is_aggregate)
        .filter(|_| is_aggregate(&at) && !nodes[at].title.contains("FINALIZE"))
}

/// Whether a scan reads counts or partition keys from metadata, and so returns a row for each file or so.
fn reads_metadata(review: &Review, at: usize) -> bool {
    let mentions =
        |at: usize, words: &str| review.plan.nodes[at].details.iter().any(|line| line.contains(words));
    mentions(at, "partition key scan")
        || review.nodes[at].parent.is_some_and(|parent| mentions(parent, "sum_init_zero("))
}

pub(super) fn origins(review: &Review, hindsight: &Hindsight) -> Vec<Origin> {
    let (mut errors, mut origins) = (Vec::<f64>::new(), Vec::<Origin>::new());
    for (at, node) in review.plan.nodes.iter().enumerate() {
        let inputs = || node.inputs().map(|input| errors[input]);
        let candidates = || inputs().chain([0.0]).chain(node.as_join().map(|_| inputs().sum()));
        let (least, most) = (candidates().fold(0.0, f64::min), candidates().fold(0.0, f64::max));
        let known = hindsight[at];
        // Each instance of a pre-aggregation returns its own copy of a group, so only the merge counts them.
        let shown_at = merge_of(review, at).filter(|&merge| counts(review, merge).is_some()).unwrap_or(at);
        let figures =
            counts(review, at).filter(|_| !node.is_exchange() && !known.is_repeated && node.limit.is_none());
        let Some((estimated, actual)) = figures else {
            errors.push(if node.limit.is_some() { 0.0 } else { inputs().next().unwrap_or(0.0) });
            continue;
        };
        let merged = counts(review, shown_at).map_or(0.0, error);
        let mut total = error((estimated, actual));
        if total > 0.0 {
            total = total.min(merged.max(0.0));
        }
        if known.stopped_early || known.is_thinned || reads_metadata(review, at) {
            total = total.max(least);
        }
        let own = (total - most).max(least - total).max(0.0);
        let is_inherited = inputs().any(|input| input * total.signum() >= WRONG.ln());
        let needed = if is_inherited { WRONG } else { LAST_STRAW };
        let is_named = origins.last().is_some_and(|origin| origin.shown_at == at);
        if total.abs() >= WRONG.ln() && own >= needed.ln() && !is_named {
            let shown_at = if review.plan.nodes[shown_at].has_predicates { at } else { shown_at };
            let (estimated, actual) = counts(review, shown_at).unwrap_or((estimated, actual));
            let own = (own + error((estimated, actual)).abs() - total.abs()).exp();
            origins.push(Origin { node: at, shown_at, estimated, actual, own, is_harmful: false });
        }
        errors.push(total);
    }
    origins.retain(|origin| {
        let upward = std::iter::successors(Some(origin.node), |&at| review.nodes[at].parent);
        let mut affected =
            upward.take_while(|&at| errors[at] * errors[origin.node].signum() >= LAST_STRAW.ln());
        affected.any(|at| {
            counts(review, at).is_some_and(|(estimated, actual)| estimated.max(actual) >= FEWEST_ROWS)
        })
    });
    origins
}

impl Origin {
    pub fn is_too_low(&self) -> bool {
        self.actual > self.estimated
    }

    pub fn factor(&self) -> f64 {
        error((self.estimated, self.actual)).abs().exp()
    }

    /// Such as `scan 01 (db.t) was estimated at 10 rows (derived) and returned 5.00M (measured)`.
    pub fn describe(&self, review: &Review, hindsight: &Hindsight) -> String {
        let which = match review.plan.nodes[self.node].as_scan() {
            Some(scan) => format!(" ({})", scan.table),
            None if self.shown_at != self.node => {
                format!(" (merged by {:02})", review.plan.nodes[self.shown_at].id)
            }
            None => String::new(),
        };
        format!(
            "{}{which} was estimated at {} rows (derived) and returned {}{} (measured)",
            phrases::node(&review.plan, self.node),
            phrases::rows(self.estimated),
            if hindsight[self.shown_at].stopped_early { "at least " } else { "" },
            phrases::rows(self.actual),
        )
    }

    pub fn finding(&self, review: &Review, hindsight: &Hindsight) -> Weighed {
        let (node, factor) = (&review.plan.nodes[self.node], self.factor());
        let direction = if self.is_too_low() { "an underestimate" } else { "an overestimate" };
        let own = if self.own * 2.0 < factor {
            format!(", of which {:.0} starts here", self.own)
        } else {
            String::new()
        };
        let message =
            format!("{}: {direction} by a factor of {factor:.0}{own}.", self.describe(review, hindsight));
        let bytes = hindsight[self.shown_at].size.map_or(0.0, |size| size.bytes);
        let is_problem = self.is_harmful || (self.is_too_low() && bytes >= ALARM_BYTES);
        let (cause, advice) = explain(review, node, self.is_too_low());
        let refreshed = review
            .plan
            .scans(self.node)
            .filter(|_| advice != HINT && (is_problem || node.as_scan().is_some()));
        let finding = Finding {
            severity: if is_problem { Severity::Problem } else { Severity::Note },
            cause: node.as_scan().and_then(statistics::outgrown).or(Some(cause.to_owned())),
            paste: phrases::compute_stats(refreshed),
            ..problem(FindingCode::Misestimate, self.node, message, advice)
        };
        let harmless = "nothing for now, as no join above it went wrong. If one does, hint that join.";
        match is_problem {
            true => Weighed(finding, bytes),
            false if node.as_scan().is_some() => Weighed(finding, factor),
            false => Weighed(Finding { advice: harmless.to_owned(), ..finding }, factor),
        }
    }
}

/// The likely cause of an error at this kind of node, and the cure.
fn explain(review: &Review, node: &RecordedNode, is_too_low: bool) -> (&'static str, &'static str) {
    let refresh = "refresh the statistics; if the estimate stays wrong, hint the joins above it.";
    match &node.op {
        RecordedOp::Scan(scan) if lacks_stats(&review.plan, scan) => {
            ("the table lacks statistics.", "compute them.")
        }
        _ if node.row_size.is_none() => ("a summary does not tell; a whole profile would.", refresh),
        RecordedOp::Scan(_) if !node.has_predicates => {
            ("the table's row count is out of date.", "refresh it.")
        }
        RecordedOp::Scan(_) => (
            "the statistics are out of date, or the predicates keep another share than Impala assumes.",
            refresh,
        ),
        RecordedOp::Aggregate { keys, .. } if !is_too_low && keys.len() > 1 && !node.has_predicates => {
            ("Impala multiplies the keys' distinct counts, though few of the combinations occur.", HINT)
        }
        RecordedOp::Aggregate { .. } if !node.has_predicates => {
            ("Impala takes the groups from the keys' distinct counts in the whole table.", refresh)
        }
        RecordedOp::Join(_) if is_too_low => {
            ("the join keys repeat more than their distinct counts suggest.", refresh)
        }
        RecordedOp::Join(join) if join.keys.len() > 1 => {
            ("Impala tends to size a join by its most selective key alone, and this one has several.", HINT)
        }
        RecordedOp::Join(_) => ("fewer keys find a match than their distinct counts suggest.", refresh),
        _ => ("its conditions keep another share of the rows than Impala assumes.", refresh),
    }
}
