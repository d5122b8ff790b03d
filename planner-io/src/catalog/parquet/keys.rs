//! Finds columns, and pairs of columns, whose values no two rows share.
//!
//! The sketches name the candidates. Each is then read again, and the hashes of its rows are searched for a
//! duplicate. In a large table only hashes below a threshold are kept. Equal rows have equal hashes, so a
//! duplicated value is seen with all its rows or not at all.

use std::sync::Mutex;

use itertools::Itertools;
use parquet::errors::ParquetError;
use planner_core::TableColumn;
use rustc_hash::FxHashSet;

use super::DataError;
use super::cell::mix;
use super::chunk::BATCH_ROWS;
use super::layout::Column;
use super::scan::{RowGroup, Scanner, lock};
use super::sketch::Sketch;

/// A table of up to so many rows is checked in full, a larger one on about so many of its values.
const CHECKED_ROWS: u64 = 2_000_000;
/// A unique column's estimated NDV is at least this share of the rows.
const NEARLY_ALL: f64 = 0.98;
const PAIRED_COLUMNS: usize = 24;
const PAIRS_TRIED: usize = 8;

pub(super) struct KeyFinder {
    rows: u64,
    nearly_unique: Vec<usize>,
    parts: Vec<Part>,
}

/// A column that may be half of a key.
struct Part {
    position: usize,
    ndv: f64,
    sampled_hashes: Vec<u64>,
}

impl KeyFinder {
    pub(super) fn new(rows: u64) -> Self {
        Self { rows, nearly_unique: Vec::new(), parts: Vec::new() }
    }

    pub(super) fn consider(&mut self, position: usize, column: &TableColumn, sketch: &Sketch) {
        if sketch.nulls > 0 || self.rows == 0 || column.data_type.is_float() {
            return;
        }
        let ndv = column.ndv.unwrap_or(0) as f64;
        let sampled_hashes: Vec<u64> = sketch.sample.iter().map(|(_, cell)| cell.view().hash()).collect();
        if ndv >= self.rows as f64 * NEARLY_ALL && all_differ(sampled_hashes.iter().copied()) {
            self.nearly_unique.push(position);
        }
        if (column.data_type.is_integer() || column.data_type.is_temporal())
            && self.parts.len() < PAIRED_COLUMNS
        {
            self.parts.push(Part { position, ndv, sampled_hashes });
        }
    }

    /// Every unique column and, unless one of them is an integer or a date, the first unique pair of those.
    pub(super) fn find(self, scanner: &Scanner) -> Result<Vec<Vec<usize>>, DataError> {
        let mut keys = Vec::new();
        for &position in &self.nearly_unique {
            if is_unique(scanner, &[position])? {
                keys.push(vec![position]);
            }
        }
        if self.parts.iter().all(|part| !keys.contains(&vec![part.position])) {
            for pair in self.pairs().take(PAIRS_TRIED) {
                if is_unique(scanner, &pair)? {
                    keys.push(pair.to_vec());
                    break;
                }
            }
        }
        Ok(keys)
    }

    /// The pairs that are unique in the sample. The fewer combinations a pair has, the less likely that is
    /// by chance, so those come first.
    fn pairs(&self) -> impl Iterator<Item = [usize; 2]> {
        let combinations = |(a, b): &(&Part, &Part)| a.ndv * b.ndv;
        self.parts
            .iter()
            .tuple_combinations()
            .filter(|pair| combinations(pair) >= self.rows as f64 * NEARLY_ALL * NEARLY_ALL)
            .sorted_by(|x, y| combinations(x).total_cmp(&combinations(y)))
            .filter(|(a, b)| {
                all_differ(a.sampled_hashes.iter().zip(&b.sampled_hashes).map(|(a, b)| mix(*a) ^ b))
            })
            .map(|(a, b)| [a.position, b.position])
    }
}

fn all_differ(mut hashes: impl Iterator<Item = u64>) -> bool {
    let mut seen = FxHashSet::default();
    hashes.all(|hash| seen.insert(hash))
}

fn is_unique(scanner: &Scanner, positions: &[usize]) -> Result<bool, DataError> {
    let columns: Vec<&Column> = positions.iter().map(|&i| &scanner.layout.columns[i]).collect();
    let rows = scanner.layout.rows;
    let threshold =
        (u128::from(u64::MAX) * u128::from(CHECKED_ROWS) / u128::from(rows.max(CHECKED_ROWS))) as u64;
    // `None` once a duplicate is found.
    let seen = Mutex::new(Some(FxHashSet::with_capacity_and_hasher(
        rows.min(CHECKED_ROWS) as usize,
        <_>::default(),
    )));
    let is_still_unique = |hashes: &[u64]| {
        let mut seen = lock(&seen);
        seen.take_if(|seen| !hashes.iter().all(|&hash| seen.insert(hash)));
        seen.is_some()
    };
    let groups = scanner.row_groups().take_while(|_| is_still_unique(&[]));
    scanner.in_parallel(groups, |group| {
        group.decoding(|| hash_rows(&group, &columns, threshold, is_still_unique))
    })?;
    Ok(is_still_unique(&[]))
}

/// Passes the rows' hashes up to `threshold` to `go_on`, a batch at a time, until it says no.
fn hash_rows(
    group: &RowGroup,
    columns: &[&Column],
    threshold: u64,
    go_on: impl Fn(&[u64]) -> bool,
) -> Result<(), ParquetError> {
    let mut chunks: Vec<_> = columns.iter().map(|column| group.chunk(column)).try_collect()?;
    for first in (0..group.rows).step_by(BATCH_ROWS) {
        let mut hashes = vec![0; (group.rows - first).min(BATCH_ROWS as u64) as usize];
        for chunk in &mut chunks {
            let (rows, mut slots) = (hashes.len() as u64, hashes.iter_mut());
            chunk.read(rows, |cell| {
                slots.next().into_iter().for_each(|hash| *hash = mix(*hash) ^ cell.hash())
            })?;
        }
        hashes.retain(|&hash| hash <= threshold);
        if !go_on(&hashes) {
            break;
        }
    }
    Ok(())
}
