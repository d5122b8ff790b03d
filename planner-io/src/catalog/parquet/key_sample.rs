//! Chooses rows by their join key, so that the samples of different tables have the same keys.
//!
//! Each value of a domain has an *importance*, from the fraction of rows that it has in all the domain's columns,
//! and a *priority*: its hash ÷ its importance. Every table takes the values of least priority that fit its budget
//! (Duffield, Lund and Thorup, "Priority sampling", 2007). So all tables have the busiest users, and much the same
//! few of the others. Of each value it takes some rows, and counts all (Chen and Yi, "Two-level sampling for join
//! size estimation", 2017).

use std::collections::BinaryHeap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::DataError;
use super::cell::{Cell, Kept, mix};
use super::chunk::BATCH_ROWS;
use super::sample::seed;
use super::scan::{Scanner, lock};

/// Values share a counter of their importance once a domain has more than about so many.
const MAX_COUNTERS: u64 = 1 << 20;
/// Between the size of a join of two tables, which grows with a value's rows, and of three, with their square.
const IMPORTANCE_EXPONENT: f64 = 1.5;
/// A value keeps all its rows if it has no more, so that joins on further columns find their partners. The figure
/// grows with the fourth root of the importance, since a few values make up most of a many-to-many join.
pub(super) const MIN_ROWS_PER_VALUE: u8 = 12;

/// The importance of each value of a domain, by its hash.
pub(super) struct Importance {
    seed: u64,
    counters: Vec<f32>,
    greatest: f64,
}

impl Importance {
    /// For a domain of about `ndv` values, from these columns of it, each with its rows that are not NULL.
    pub(super) fn count<'a>(
        domain: &str,
        ndv: u64,
        columns: impl Iterator<Item = (Scanner<'a>, usize, u64)>,
    ) -> Result<Self, DataError> {
        // Sums of integers do not depend on the order in which the threads add.
        const ALL_ROWS: u64 = 1 << 48;
        let size = ndv.saturating_mul(8).min(MAX_COUNTERS).next_power_of_two() as usize;
        let counters: Vec<AtomicU64> = (0..size).map(|_| AtomicU64::new(ALL_ROWS / ndv.max(1))).collect();
        for (scanner, position, rows) in columns {
            let (column, one_row) = (&scanner.layout.columns[position], ALL_ROWS / rows.max(1));
            scanner.in_parallel(scanner.row_groups(), |group| {
                group.decoding(|| {
                    group.chunk(column)?.read(group.rows, |cell| {
                        if cell != Cell::Null {
                            counters[cell.hash() as usize & (size - 1)].fetch_add(one_row, Ordering::Relaxed);
                        }
                    })
                })
            })?;
        }
        let importance = |counter: AtomicU64| {
            ((counter.into_inner() + 1) as f64 / ALL_ROWS as f64 * ndv as f64).powf(IMPORTANCE_EXPONENT)
                as f32
        };
        let counters = counters.into_iter().map(importance).collect_vec();
        let greatest = counters.iter().copied().fold(0.0, f32::max).into();
        Ok(Self { seed: seed(domain), counters, greatest })
    }

    fn of(&self, hash: u64) -> f64 {
        self.counters[hash as usize & (self.counters.len() - 1)].into()
    }

    /// A value's priority, if it is below `threshold`. Most are ruled out before the counter, which is a cache miss.
    #[inline]
    fn priority_below(&self, hash: u64, threshold: f64) -> Option<f64> {
        let drawn = Some(uniform(hash ^ self.seed)).filter(|drawn| drawn / self.greatest < threshold)?;
        Some(drawn / self.of(hash)).filter(|&priority| priority < threshold)
    }
}

/// A number from 0 to 1 that looks random.
fn uniform(seed: u64) -> f64 {
    (mix(seed) >> 11) as i64 as f64 / (1u64 << 53) as f64
}

/// The sampled rows of one value.
pub(super) struct Group {
    /// Ascending row numbers.
    pub rows: Vec<u64>,
    pub frequency: u64,
    pub probability: f64,
}

struct Candidate {
    value: Kept,
    priority: f64,
    frequency: u64,
    /// The rows that it keeps at least.
    per_value: usize,
    /// Row numbers, each after its hash. Those with the least hashes are a uniform sample.
    rows: BinaryHeap<(u64, u64)>,
}

/// The values that are still in the running, by their hash, and the priority at which the others start.
struct Candidates {
    values: FxHashMap<u64, Candidate>,
    threshold: f64,
}

impl Candidates {
    /// Keeps the values of least priority whose `cost` fits the budget.
    fn shrink(&mut self, budget: usize, cost: impl Fn(&Candidate) -> usize) {
        let mut spent = 0;
        let first_out =
            self.values.values().sorted_by(|a, b| a.priority.total_cmp(&b.priority)).find(|value| {
                let is_full = spent >= budget;
                spent += cost(value);
                is_full
            });
        self.threshold = first_out.map_or(self.threshold, |value| value.priority);
        self.values.retain(|_, value| value.priority < self.threshold);
    }
}

/// About `budget` rows by the values of one column, which has so many NULLs: the groups by ascending value, and the
/// priority below which a value is among them.
pub(super) fn draw(
    scanner: &Scanner,
    position: usize,
    nulls: u64,
    importance: &Importance,
    budget: usize,
) -> Result<(Vec<Group>, f64), DataError> {
    let layout = scanner.layout;
    let seed = mix(seed(&layout.name) ^ position as u64);
    // Up to half the budget goes to values in proportion to their rows. NULL joins nothing, and gets less.
    let rate = budget as f64 / 2.0 / layout.rows.saturating_sub(nulls).max(1) as f64;
    let null_rate = rate.min(budget as f64 / 8.0 / nulls.max(1) as f64);
    let candidates = Mutex::new(Candidates { values: FxHashMap::default(), threshold: f64::MAX });
    let add = |batch: &mut Vec<(u64, Kept, f64, u64)>| {
        let mut candidates = lock(&candidates);
        let threshold = candidates.threshold;
        for (hash, value, priority, row) in batch.drain(..).filter(|row| row.2 < threshold) {
            let limit = ((if value == Cell::Null { null_rate } else { rate }) * u64::MAX as f64) as u64;
            let new = || {
                let per_value = f64::from(MIN_ROWS_PER_VALUE) * importance.of(hash).max(1.0).sqrt().sqrt();
                Candidate {
                    value,
                    priority,
                    frequency: 0,
                    per_value: per_value as usize,
                    rows: BinaryHeap::new(),
                }
            };
            let &mut Candidate { ref mut frequency, per_value, ref mut rows, .. } =
                candidates.values.entry(hash).or_insert_with(new);
            *frequency += 1;
            let drawn = (mix(row ^ seed), row);
            if drawn.0 < limit || rows.len() < per_value || rows.peek() > Some(&drawn) {
                rows.push(drawn);
            }
            if rows.len() > per_value && rows.peek().is_some_and(|&(hash, _)| hash >= limit) {
                rows.pop();
            }
        }
        if candidates.values.len() > 2 * budget {
            candidates.shrink(budget, |_| 1);
        }
        candidates.threshold
    };
    scanner.in_parallel(scanner.row_groups(), |group| {
        group.decoding(|| {
            let (mut batch, mut row) = (Vec::new(), group.first_row);
            let mut threshold = add(&mut batch);
            group.chunk(&layout.columns[position])?.read(group.rows, |cell| {
                let hash = cell.hash();
                let priority =
                    if cell == Cell::Null { Some(0.0) } else { importance.priority_below(hash, threshold) };
                if let Some(priority) = priority {
                    batch.push((hash, cell.keep(), priority, row));
                    if batch.len() == BATCH_ROWS {
                        threshold = add(&mut batch);
                    }
                }
                row += 1;
            })?;
            add(&mut batch);
            Ok(())
        })
    })?;
    let mut candidates = lock(&candidates);
    candidates.shrink(budget, |value| value.rows.len());
    let threshold = candidates.threshold;
    let values = candidates.values.drain().sorted_by(|a, b| (&a.1.value, a.0).cmp(&(&b.1.value, b.0)));
    let groups = values.map(|(hash, Candidate { value, frequency, rows, .. })| Group {
        rows: rows.into_iter().map(|(_, row)| row).sorted_unstable().collect(),
        frequency,
        probability: if value == Cell::Null { 1.0 } else { (threshold * importance.of(hash)).min(1.0) },
    });
    Ok((groups.collect(), threshold))
}
