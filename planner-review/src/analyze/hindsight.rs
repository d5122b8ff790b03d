//! The best size at hand for each node: what was measured, else the engine's estimate, else the files that it scans.

use planner_core::internal::tuples::TUPLE_OVERHEAD;

use super::structure::{names_match, upward};
use crate::model::{Evidence, Outcome, RecordedOp, RecordedPlan, RecordedScan, Review};

/// Stands in for a row size, which a summary does not show.
const ASSUMED_ROW_BYTES: f64 = 64.0;
/// Where the columns are known, a row is taken at this many bytes for each, and once more for itself.
const ASSUMED_COLUMN_BYTES: f64 = 12.0;
/// A broadcast's hash table grows by pages of up to 64 MB, so a smaller size than this only bounds its rows'.
const MIN_TELLING_HASH_TABLE: f64 = (256 << 20) as f64;

/// A size and where it comes from.
#[derive(Clone, Copy)]
pub(super) struct Size {
    pub bytes: f64,
    pub evidence: Evidence,
}

/// What is known of one node after the fact.
#[derive(Clone, Copy, Default)]
pub(super) struct Known {
    pub size: Option<Size>,
    /// Whether it may have stopped before its last row: the query did not finish, or a limit was reached.
    pub stopped_early: bool,
    /// Whether a runtime filter from a join above it drops rows that its estimate counts.
    pub is_thinned: bool,
    /// Whether it runs once for each row of a subplan, while its estimate is for one run.
    pub is_repeated: bool,
    /// Whether its estimate rests on a table without statistics.
    is_blind: bool,
    /// The bytes of the files that its rows come from, unless something in between shrinks them for sure.
    file_bytes: Option<f64>,
}

/// What is known of each node, by its position.
pub(super) struct Hindsight(Vec<Known>);

impl std::ops::Index<usize> for Hindsight {
    type Output = Known;

    fn index(&self, at: usize) -> &Known {
        &self.0[at]
    }
}

impl Hindsight {
    pub fn new(review: &Review) -> Self {
        let mut known = vec![Known::default(); review.nodes.len()];
        let has_actual_rows = review.plan.has_actual_rows();
        mark_from_above(review, &mut known);
        mark_thinned(review, &mut known);
        for (at, node) in review.plan.nodes.iter().enumerate() {
            let is_blind = node.as_scan().is_some_and(|scan| lacks_stats(&review.plan, scan));
            known[at].is_blind = is_blind || node.inputs().any(|input| known[input].is_blind);
            known[at].file_bytes = file_bytes(review, at, &known);
            // Where a summary is cut off, one side's estimate must not be weighed against the other's true size.
            let is_comparable = node.actual.rows.or(node.actual.bytes).is_some()
                || !has_actual_rows
                || known[at].stopped_early;
            known[at].size = size(review, at, &known[at]).filter(|_| is_comparable);
        }
        Self(known)
    }
}

/// A node's row size, or the one that is assumed.
pub(super) fn row_size(review: &Review, at: usize) -> f64 {
    let node = &review.plan.nodes[at];
    let measured = || Some(node.actual.bytes? / node.actual.rows?.max(1.0));
    let by_columns = || Some((f64::from(node.columns?) + 1.0) * ASSUMED_COLUMN_BYTES);
    review.nodes[at]
        .row_size
        .map(|size| size.value)
        .or_else(measured)
        .or_else(by_columns)
        .unwrap_or(ASSUMED_ROW_BYTES)
}

pub(super) fn lacks_stats(plan: &RecordedPlan, scan: &RecordedScan) -> bool {
    !scan.is_derived
        && (scan.lacks_stats || plan.tables_without_stats.iter().any(|table| names_match(table, &scan.table)))
}

/// Marks the nodes that may have stopped early, and those that a subplan repeats.
fn mark_from_above(review: &Review, known: &mut [Known]) {
    let nodes = &review.plan.nodes;
    let is_unfinished = review.plan.outcome.as_ref().is_some_and(|outcome| *outcome != Outcome::Finished);
    let mut is_open = vec![false; nodes.len()];
    for at in (0..nodes.len()).rev() {
        let is_complete = nodes[at].actual.is_complete;
        is_open[at] = !is_complete && review.nodes[at].parent.map_or(is_unfinished, |parent| is_open[parent]);
        known[at].stopped_early = is_open[at];
        let Some(parent) = review.nodes[at].parent else { continue };
        let (above, is_first) = (&nodes[parent], nodes[parent].first_input == Some(at));
        let reads_all = match above.op {
            RecordedOp::Sort | RecordedOp::TopN => true,
            RecordedOp::Aggregate { .. } => !above.title.contains("STREAMING"),
            RecordedOp::Join(_) => !is_first,
            _ => false,
        };
        known[at].stopped_early |=
            !reads_all && !is_complete && (known[parent].stopped_early || above.limit.is_some());
        known[at].is_repeated = known[parent].is_repeated || (above.op == RecordedOp::Subplan && !is_first);
    }
}

/// Marks the nodes from each scan up to the joins that make its runtime filters.
fn mark_thinned(review: &Review, known: &mut [Known]) {
    let nodes = &review.plan.nodes;
    for (at, scan) in nodes.iter().enumerate().filter(|(_, node)| node.as_scan().is_some()) {
        let mut waiting = scan.runtime_filters.clone();
        for above in upward(review, at) {
            if nodes[above].as_join().is_some() {
                waiting.retain(|filter| !nodes[above].runtime_filters.contains(filter));
            }
            if waiting.is_empty() {
                break;
            }
            known[above].is_thinned = true;
        }
    }
}

fn file_bytes(review: &Review, at: usize, known: &[Known]) -> Option<f64> {
    let node = &review.plan.nodes[at];
    let mut inputs = node.inputs().map(|input| known[input].file_bytes);
    match &node.op {
        _ if node.limit.is_some() => None,
        RecordedOp::Scan(scan) => scan.bytes,
        RecordedOp::Aggregate { .. } | RecordedOp::TopN | RecordedOp::CardinalityCheck => None,
        RecordedOp::Union => inputs.sum(),
        RecordedOp::Join(join) if join.kind.is_some_and(|kind| !kind.outputs_right()) => {
            known[node.first_input?].file_bytes
        }
        RecordedOp::Join(join) if join.kind.is_some_and(|kind| !kind.outputs_left()) => inputs.last()?,
        // A join on a key returns about as many rows as its larger input.
        RecordedOp::Join(_) => node.first_input.and(inputs.flatten().reduce(f64::max)),
        _ => inputs.next()?,
    }
}

fn size(review: &Review, at: usize, known: &Known) -> Option<Size> {
    let derived = &review.nodes[at];
    let width =
        derived.row_size.map(|size| size.value + TUPLE_OVERHEAD * f64::from(derived.tuples.unwrap_or(1)));
    let of_rows = |rows: f64, evidence| match width {
        Some(width) => Size { bytes: rows * width, evidence },
        None => Size { bytes: rows * row_size(review, at), evidence: Evidence::AssumedRowSize },
    };
    let node = &review.plan.nodes[at];
    let measured = |bytes| Size { bytes, evidence: Evidence::ActualBytes };
    let by_rows = node.actual.rows.map(|rows| of_rows(rows, Evidence::ActualRows));
    let hash_table = derived
        .parent
        .map(|parent| &review.plan.nodes[parent])
        .filter(|it| it.is_exchange())
        .and_then(|it| it.actual.bytes);
    let actual = match (node.actual.bytes, hash_table, by_rows) {
        (Some(bytes), ..) => Some(measured(bytes)),
        (None, Some(bytes), Some(size)) if bytes < MIN_TELLING_HASH_TABLE && size.bytes < bytes => Some(size),
        (None, Some(bytes), _) => Some(measured(bytes)),
        (None, None, size) => size,
    };
    let evidence = if known.is_blind { Evidence::BlindEstimate } else { Evidence::Estimate };
    // Corrupt statistics say that there are no rows.
    let estimate = derived
        .rows
        .filter(|rows| !known.is_blind || rows.value > 0.0)
        .map(|rows| of_rows(rows.value, evidence));
    let evidence = if derived.rows.is_some() { evidence } else { Evidence::BlindEstimate };
    let estimate = node.bytes.map(|bytes| Size { bytes, evidence }).or(estimate);
    let expected = estimate.or(known.file_bytes.map(|bytes| Size { bytes, evidence: Evidence::FileSize }));
    match (actual, expected) {
        (Some(actual), _) if !known.stopped_early => Some(actual),
        // The count so far is a lower bound: it only tells something once it is past what was expected.
        (Some(actual), _) if actual.bytes > expected.map_or(0.0, |size| size.bytes) => Some(actual),
        _ => expected,
    }
}
