//! Finds the nodes at which an error in the estimates starts.
//!
//! Errors are logarithms of actual over estimated rows. A node inherits whatever its inputs' errors could
//! account for, alone or together; the rest is its own.

use crate::analyze::hindsight::Hindsight;
use crate::analyze::structure::upward;
use crate::model::{RecordedNode, RecordedOp, Review};

/// An estimate is wrong if it is off by this factor.
const WRONG: f64 = 10.0;
/// An error that builds up over several nodes is laid on the one that takes it past `WRONG`, if that adds this much.
const LAST_STRAW: f64 = 3.0;
/// An error counts only if it reaches a node with this many rows, estimated or actual.
const FEWEST_ROWS: f64 = 10_000.0;

/// A node's rows.
#[derive(Clone, Copy)]
pub(super) struct Counts {
    pub estimated: f64,
    pub actual: f64,
}

impl Counts {
    pub fn of(review: &Review, at: usize) -> Option<Self> {
        Some(Self { estimated: review.nodes[at].rows?.value, actual: review.plan.nodes[at].actual.rows? })
    }

    pub fn is_underestimate(self) -> bool {
        self.actual > self.estimated
    }

    /// By how much the estimate is off, in either direction.
    pub fn factor(self) -> f64 {
        self.error().abs().exp()
    }

    fn error(self) -> f64 {
        (self.actual.max(1.0) / self.estimated.max(1.0)).ln()
    }
}

/// A node at which an error starts.
pub(super) struct Origin {
    pub node: usize,
    /// The node whose rows show the error: for a pre-aggregation, its merge.
    pub shown_at: usize,
    /// The rows of that node.
    pub counts: Counts,
    /// The factor of the error that its inputs do not account for.
    pub own_factor: f64,
    /// Whether a join went wrong because of it.
    pub is_harmful: bool,
}

pub(super) fn find(review: &Review, hindsight: &Hindsight) -> Vec<Origin> {
    let mut tracer = Tracer { review, hindsight, errors: Vec::new(), origins: Vec::new() };
    for at in 0..review.nodes.len() {
        let error = tracer.visit(at);
        tracer.errors.push(error);
    }
    let origins = std::mem::take(&mut tracer.origins);
    origins.into_iter().filter(|origin| tracer.reaches_many_rows(origin)).collect()
}

/// Follows the errors from the scans upwards.
struct Tracer<'a> {
    review: &'a Review,
    hindsight: &'a Hindsight,
    /// The error of each node so far.
    errors: Vec<f64>,
    origins: Vec<Origin>,
}

impl Tracer<'_> {
    /// Returns a node's error, and notes the node if the error starts there.
    fn visit(&mut self, at: usize) -> f64 {
        let (review, node, known) = (self.review, &self.review.plan.nodes[at], self.hindsight[at]);
        if node.limit.is_some() {
            return 0.0;
        }
        let Some(counts) = Counts::of(review, at).filter(|_| !node.is_exchange() && !known.is_repeated)
        else {
            return node.inputs().next().map_or(0.0, |input| self.errors[input]);
        };
        // Each instance of a pre-aggregation returns its own copy of a group, so only the merge counts them.
        let merge = merge_of(review, at).and_then(|merge| Some((merge, Counts::of(review, merge)?)));
        let mut error = counts.error();
        if let Some((_, merged)) = merge {
            error = error.min(merged.error().max(0.0));
        }
        let (least, most) = self.inheritable(node);
        if known.stopped_early || known.is_thinned || reads_metadata(review, at) {
            error = error.max(least);
        }
        let own = (error - most).max(least - error).max(0.0);
        let is_inherited = node.inputs().any(|input| self.errors[input] * error.signum() >= WRONG.ln());
        let needed = if is_inherited { WRONG } else { LAST_STRAW };
        let is_named = self.origins.last().is_some_and(|origin| origin.shown_at == at);
        if error.abs() >= WRONG.ln() && own >= needed.ln() && !is_named {
            let unfiltered = merge.filter(|&(merge, _)| !review.plan.nodes[merge].has_predicates);
            let (shown_at, counts) = unfiltered.unwrap_or((at, counts));
            let own_factor = (own + counts.error().abs() - error.abs()).exp();
            self.origins.push(Origin { node: at, shown_at, counts, own_factor, is_harmful: false });
        }
        error
    }

    /// The least and the greatest error that a node's inputs can account for.
    fn inheritable(&self, node: &RecordedNode) -> (f64, f64) {
        let inputs = || node.inputs().map(|input| self.errors[input]);
        let together = node.as_join().map(|_| inputs().sum());
        inputs().chain(together).fold((0.0, 0.0), |(least, most), error| (error.min(least), error.max(most)))
    }

    fn reaches_many_rows(&self, origin: &Origin) -> bool {
        let direction = self.errors[origin.node].signum();
        upward(self.review, origin.node)
            .take_while(|&at| self.errors[at] * direction >= LAST_STRAW.ln())
            .filter_map(|at| Counts::of(self.review, at))
            .any(|counts| counts.estimated.max(counts.actual) >= FEWEST_ROWS)
    }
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
