//! Chooses the rows to sample, before any is read, so that all columns and all threads agree on them.

use std::collections::BTreeSet;

use super::cell::{Cell, GOLDEN_RATIO, mix};

/// Rows behind the histogram and the most common values of a column with too many values to count.
const DRAWN_ROWS: u64 = 10_000;
/// Rows of a large table that are written into the catalog.
const WRITTEN_ROWS: u64 = 1_000;
/// A table of up to so many rows is written whole.
const WHOLE_TABLE_ROWS: u64 = 2_000;

/// Row numbers, which run through a table's files in the order of their paths.
pub(super) struct SampleRows {
    /// Ascending.
    drawn: Vec<u64>,
    written: BTreeSet<u64>,
}

impl SampleRows {
    /// The name seeds the draw, so that the samples of two tables are independent.
    pub(super) fn draw(table: &str, rows: u64) -> Self {
        let seed = seed(table);
        let drawn = Vec::from_iter(choose(DRAWN_ROWS, rows, seed));
        let size = if rows <= WHOLE_TABLE_ROWS { rows } else { WRITTEN_ROWS };
        let written =
            choose(size, drawn.len() as u64, !seed).into_iter().map(|i| drawn[i as usize]).collect();
        Self { drawn, written }
    }

    /// The drawn rows from `first` on, ascending.
    pub(super) fn starting_at(&self, first: u64) -> impl Iterator<Item = u64> {
        self.drawn[self.drawn.partition_point(|&row| row < first)..].iter().copied()
    }

    pub(super) fn is_written(&self, row: u64) -> bool {
        self.written.contains(&row)
    }
}

/// So many of a table's rows, ascending.
pub(super) fn uniform_rows(table: &str, size: u64, rows: u64) -> Vec<u64> {
    Vec::from_iter(choose(size, rows, mix(seed(table))))
}

pub(super) fn seed(name: &str) -> u64 {
    Cell::Bytes(name.to_lowercase().as_bytes()).hash()
}

/// Floyd's algorithm: `size` numbers below `end`, each such set as likely as any other.
fn choose(size: u64, end: u64, seed: u64) -> BTreeSet<u64> {
    let mut chosen = BTreeSet::new();
    for last in end.saturating_sub(size)..end {
        let random = mix(seed.wrapping_add(last.wrapping_mul(GOLDEN_RATIO))) % (last + 1);
        if !chosen.insert(random) {
            chosen.insert(last);
        }
    }
    chosen
}
