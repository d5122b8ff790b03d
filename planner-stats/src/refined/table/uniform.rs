//! Multi-column statistics from a uniform sample: combined NDVs, conditional histograms and correlation.

use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use planner_core::{Table, Value};
use rustc_hash::FxHashMap;

use super::hash::{NULL_HASH, combined_hash, hash};
use crate::refined::histogram::Histogram;
use crate::refined::histogram::overlap::reweighted;
use crate::refined::histogram::point::{Bound, Point};
use crate::refined::histogram::set::ValueSet;
use crate::refined::math::ratio;
use crate::refined::memo::Memo;

/// The rows from which the bounds of the strata are taken.
const PROBES: usize = 32;
/// The ranges in which a filter's rows are counted, to tell whether it favours some values.
const STRATA: usize = 8;
/// The G statistic that chance exceeds about once in a thousand times, on that many strata.
const MIN_G_STATISTIC: f64 = 26.0;
/// The most rows that are counted for that.
const MAX_COUNTED_ROWS: usize = 128;
/// Fewer pairs of rows that agree tell too little.
const MIN_PAIRS: usize = 16;

/// A uniform sample of a table's rows.
#[derive(Debug)]
pub(crate) struct UniformSample {
    table: Arc<Table>,
    pub len: usize,
    /// Whether it has every row of the table.
    pub is_complete: bool,
    hashes: Vec<OnceLock<Option<Vec<u64>>>>,
    repeats: Memo<Vec<usize>, Option<FrequencyProfile>>,
    pairs: Memo<usize, Option<Pairs>>,
}

type Pairs = Arc<[(usize, usize)]>;

/// How often the combinations of some columns occur in a sample. Rows with a NULL in them do not count.
#[derive(Clone, Copy, Debug, Default)]
struct FrequencyProfile {
    rows: f64,
    distinct: f64,
    once: f64,
    twice: f64,
    /// Pairs of rows that agree.
    pairs: f64,
}

impl UniformSample {
    pub fn new(table: &Arc<Table>) -> Option<Self> {
        let len = table.columns.iter().map(|column| column.sample.len()).max().filter(|&len| len > 0)?;
        Some(Self {
            table: table.clone(),
            len,
            is_complete: table.rows == Some(len as u64),
            hashes: vec![OnceLock::new(); table.columns.len()],
            repeats: Memo::default(),
            pairs: Memo::default(),
        })
    }

    pub fn column(&self, position: usize) -> Option<&[Value]> {
        Some(&self.table.columns.get(position)?.sample[..]).filter(|values| values.len() == self.len)
    }

    /// A column's histogram among the rows that pass a filter, if a G-test finds that it differs from the table's. So
    /// `is_new` may be seen to keep only the highest user ids.
    pub fn conditional_histogram(
        &self,
        uniform_rows: &[usize],
        position: usize,
        base: &Histogram,
    ) -> Option<Histogram> {
        let values = self.column(position)?;
        if uniform_rows.len() < STRATA
            || uniform_rows.len() == self.len
            || !base.buckets.iter().all(|b| b.is_bounded())
        {
            return None;
        }
        let probes = values.iter().step_by(self.len.div_ceil(PROBES)).filter_map(Point::of).sorted_unstable();
        let mut bounds = vec![Bound::Min];
        for (count, point) in probes.step_by(PROBES / STRATA).skip(1).dedup_with_count() {
            bounds.extend((count > 1).then(|| point.clone().before()));
            bounds.push(point.after());
        }
        bounds.push(Bound::Max);
        // NULL precedes every bound, so it is counted first.
        let mut counts = vec![0.0; bounds.len()];
        for &row in uniform_rows.iter().step_by(uniform_rows.len().div_ceil(MAX_COUNTED_ROWS)) {
            let point = Point::of(&values[row]);
            counts[point.map_or(0, |point| bounds.partition_point(|bound| bound.precedes(&point)))] += 1.0;
        }
        let counted: f64 = counts.iter().sum();
        let ranges = bounds.into_iter().tuple_windows().map(|(low, high)| ValueSet::range(low, high));
        let (mut strata, mut g_statistic) = (Vec::new(), 0.0);
        for (set, count) in [ValueSet::only_null()].into_iter().chain(ranges).zip(counts) {
            let fraction = base.selectivity(&set);
            if count > 0.0 && fraction > 0.0 {
                g_statistic += 2.0 * count * (count / (fraction * counted)).ln();
            }
            // One more row, spread as the whole table's are, keeps a stratum without any from being empty.
            strata.push((set, count + fraction));
        }
        (g_statistic > MIN_G_STATISTIC).then(|| reweighted(base, &strata))
    }

    /// Pairs of rows that have the same value in a column.
    pub fn pairs(&self, position: usize) -> Option<Pairs> {
        self.pairs.get_or(position, || {
            let mut last_row = FxHashMap::with_capacity_and_hasher(self.len, Default::default());
            let values = self.column(position)?.iter().enumerate().filter(|(_, value)| !value.is_null());
            Some(values.filter_map(|(row, value)| Some((last_row.insert(value, row)?, row))).collect())
        })
    }

    /// The correlation of one column between rows that agree in another, if it is significant.
    pub fn intraclass_correlation(&self, key: usize, position: usize) -> Option<f64> {
        let values = self.column(position)?;
        let both = |(a, b): (usize, usize)| values[a].as_f64().zip(values[b].as_f64());
        let pairs = self.pairs(key)?.iter().copied().filter_map(both).collect_vec();
        let count = Some(pairs.len()).filter(|&count| count >= MIN_PAIRS)? as f64;
        let average =
            |of: &dyn Fn(f64, f64) -> f64| pairs.iter().map(|&(a, b)| of(a, b)).sum::<f64>() / count;
        let mean = average(&|a, b| (a + b) / 2.0);
        let variance = average(&|a, b| ((a - mean).powi(2) + (b - mean).powi(2)) / 2.0);
        Some(average(&|a, b| (a - mean) * (b - mean)) / variance)
            .filter(|&correlation| correlation * count.sqrt() > 2.0)
    }

    /// The table's distinct combinations of these columns without NULLs; `None` if no two sampled rows agree.
    pub fn combinations(&self, positions: &[usize]) -> Option<f64> {
        let FrequencyProfile { distinct, once, twice, .. } = self.repeats(positions)?;
        // Chao's estimator (1984), corrected for a sample that is a large part of the table.
        let sampled = self.table.rows.map_or(0.0, |rows| ratio(self.len as f64, rows as f64));
        let unseen = if sampled >= 1.0 {
            0.0
        } else {
            once * once / (2.0 * twice.max(0.5) + once * sampled / (1.0 - sampled))
        };
        (once < distinct || self.is_complete).then_some(distinct + unseen)
    }

    /// The probability that two rows without NULLs agree in these columns, if enough sampled rows do.
    pub fn self_join_selectivity(&self, positions: &[usize]) -> Option<f64> {
        let FrequencyProfile { rows, pairs, .. } = self.repeats(positions)?;
        (pairs >= MIN_PAIRS as f64).then(|| pairs / (rows * (rows - 1.0) / 2.0))
    }

    fn repeats(&self, positions: &[usize]) -> Option<FrequencyProfile> {
        let count = || {
            let mut hashes = vec![1u64; self.len];
            for &position in positions {
                let own = self
                    .hashes
                    .get(position)?
                    .get_or_init(|| Some(self.column(position)?.iter().map(hash).collect()));
                hashes.iter_mut().zip(own.as_ref()?).for_each(|(all, &own)| *all = combined_hash(*all, own));
            }
            let mut counts = FxHashMap::<u64, u32>::with_capacity_and_hasher(self.len, Default::default());
            let mut all = FrequencyProfile::default();
            for hash in hashes.into_iter().filter(|&hash| hash != NULL_HASH) {
                let count = counts.entry(hash).or_default();
                (all.rows, all.pairs) = (all.rows + 1.0, all.pairs + f64::from(*count));
                match *count {
                    0 => (all.distinct, all.once) = (all.distinct + 1.0, all.once + 1.0),
                    1 => (all.once, all.twice) = (all.once - 1.0, all.twice + 1.0),
                    2 => all.twice -= 1.0,
                    _ => {}
                }
                *count += 1;
            }
            Some(all)
        };
        let key = positions.iter().copied().sorted_unstable().collect();
        self.repeats.get_or(key, count)
    }
}
