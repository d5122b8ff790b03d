//! What is remembered of a column while it streams past. Its size is bounded, and merging is commutative.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::cell::{Cell, Kept, NOT_A_NUMBER};
use super::distinct::{HyperLogLog, MinHash};

/// Up to so many distinct values, each is counted exactly.
const EXACT_VALUES: usize = 10_000;

#[derive(Default)]
pub(super) struct Sketch {
    pub nulls: u64,
    /// The values that are not NULL.
    pub values: u64,
    pub total_bytes: u64,
    pub longest: usize,
    pub bounds: Bounds,
    pub distinct: Distinct,
    /// The sampled rows' values, each with its row's number.
    pub sample: Vec<(u64, Kept)>,
}

pub(super) enum Distinct {
    /// Each value with its rows, by its hash.
    Counted(FxHashMap<u64, (Kept, u64)>),
    Estimated(HyperLogLog, MinHash),
}

impl Default for Distinct {
    fn default() -> Self {
        Self::Counted(FxHashMap::default())
    }
}

impl Sketch {
    #[inline(always)]
    pub(super) fn add(&mut self, cell: Cell<&[u8]>) {
        match cell {
            Cell::Null => return self.nulls += 1,
            Cell::Number(_) => {}
            Cell::Bytes(bytes) => {
                self.total_bytes += bytes.len() as u64;
                self.longest = self.longest.max(bytes.len());
            }
        }
        self.values += 1;
        let hash = cell.hash();
        match &mut self.distinct {
            Distinct::Estimated(sketch, least) => {
                sketch.add(hash);
                least.add(hash);
            }
            Distinct::Counted(counts) => match counts.get_mut(&hash) {
                Some((_, rows)) => return *rows += 1,
                None => self.distinct.count(hash, cell.keep(), 1),
            },
        }
        self.bounds.include(cell);
    }

    pub(super) fn merge(&mut self, mut other: Self) {
        self.nulls += other.nulls;
        self.values += other.values;
        self.total_bytes += other.total_bytes;
        self.longest = self.longest.max(other.longest);
        other.bounds.0.iter().flatten().for_each(|bound| self.bounds.include(bound.view()));
        self.sample.append(&mut other.sample);
        self.distinct.merge(other.distinct);
    }
}

impl Distinct {
    fn count(&mut self, hash: u64, value: Kept, rows: u64) {
        let counts = match self {
            Self::Estimated(sketch, least) => {
                sketch.add(hash);
                return least.add(hash);
            }
            Self::Counted(counts) => counts,
        };
        match counts.entry(hash) {
            Entry::Occupied(entry) => entry.into_mut().1 += rows,
            Entry::Vacant(entry) => drop(entry.insert((value, rows))),
        }
        if counts.len() > EXACT_VALUES {
            *self = Self::Estimated(counts.keys().copied().collect(), counts.keys().copied().collect());
        }
    }

    fn merge(&mut self, other: Self) {
        match (&mut *self, other) {
            (_, Self::Counted(counts)) => {
                counts.into_iter().for_each(|(hash, (value, rows))| self.count(hash, value, rows));
            }
            (Self::Estimated(own, own_least), Self::Estimated(other, other_least)) => {
                own.merge(&other);
                own_least.merge(&other_least);
            }
            (Self::Counted(_), estimated) => {
                let counted = std::mem::replace(self, estimated);
                self.merge(counted);
            }
        }
    }

    pub(super) fn min_hash(&self) -> MinHash {
        match self {
            Self::Counted(counts) => counts.keys().copied().collect(),
            Self::Estimated(_, least) => least.clone(),
        }
    }

    /// The number of distinct values among `values`.
    pub(super) fn len(&self, values: u64) -> u64 {
        match self {
            Self::Counted(counts) => counts.len() as u64,
            Self::Estimated(sketch, _) => {
                (sketch.estimate().round() as u64).max(EXACT_VALUES as u64 + 1).min(values)
            }
        }
    }
}

/// The least and the greatest value, NaN aside.
#[derive(Default)]
pub(super) struct Bounds(pub Option<[Kept; 2]>);

impl Bounds {
    #[inline(always)]
    fn include(&mut self, cell: Cell<&[u8]>) {
        match &mut self.0 {
            _ if matches!(cell, Cell::Number(NOT_A_NUMBER)) => {}
            Some([least, _]) if cell < least.view() => *least = cell.keep(),
            Some([_, greatest]) if cell > greatest.view() => *greatest = cell.keep(),
            Some(_) => {}
            None => self.0 = Some([cell.keep(), cell.keep()]),
        }
    }
}
