//! Runtime filters: what a join tells the scans on its probe side about the keys that it has built on.

use super::NodeId;
use crate::engine::FilterKind;
use crate::expr::{Comparison, Expr};

/// A summary of a join's build keys, by which scans drop rows that cannot match. The join still tests its condition.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RuntimeFilter {
    /// Its number in a printed plan, as in `RF002`.
    pub id: u32,
    /// What it holds.
    pub kind: FilterKind,
    /// The join that makes it.
    pub join: NodeId,
    /// The key, on the join's build input.
    pub source: Expr,
    /// A scan may drop a row unless `target comparison source` holds for some row of the build input.
    pub comparison: Comparison,
    /// The memory that it takes.
    pub bytes: u64,
    /// The scans that apply it.
    pub targets: Vec<FilterTarget>,
}

/// A scan that applies a [`RuntimeFilter`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FilterTarget {
    /// The scan.
    pub scan: NodeId,
    /// What it tests, on its own columns.
    pub expr: Expr,
    /// Whether that reads only partition columns, so that whole files are skipped.
    pub on_partitions: bool,
}

/// What runtime filters are expected to leave of a node's rows. No other estimate or decision rests on it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Filtered {
    /// The rows.
    pub rows: f64,
    /// For a scan that skips partitions, the scan ranges that it reads, and those that it has.
    pub scan_ranges: Option<(u64, u64)>,
}

impl Filtered {
    /// So many rows.
    pub fn new(rows: f64) -> Self {
        Self { rows, scan_ranges: None }
    }
}

impl RuntimeFilter {
    /// A filter on an equality, as yet without a size or targets.
    pub fn new(id: u32, kind: FilterKind, join: NodeId, source: Expr) -> Self {
        Self { id, kind, join, source, comparison: Comparison::Eq, bytes: 0, targets: Vec::new() }
    }
}

impl FilterTarget {
    /// A scan that tests each row.
    pub fn new(scan: NodeId, expr: Expr) -> Self {
        Self { scan, expr, on_partitions: false }
    }
}
