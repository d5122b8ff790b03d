//! What a sample of a table's rows tells about how its columns depend on each other.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use planner_core::{Table, Value};
use rustc_hash::{FxHashMap, FxHasher};

use crate::refined::memo::Memo;
use crate::refined::shares::chance::ratio;
use crate::refined::shares::distribution::Distribution;
use crate::refined::shares::overlap::reweighted;
use crate::refined::shares::point::{Cut, Point};
use crate::refined::shares::set::ValueSet;

/// The rows that are looked at to tell whether a column rises with the key.
const PROBES: usize = 32;
/// The stretches in which a filter's rows are counted, to tell whether it favours some values.
const STRATA: usize = 8;
/// The G statistic that chance exceeds about once in a thousand times, on that many strata.
const SIGNIFICANT: f64 = 26.0;
/// The most rows that are counted for that.
const COUNTED: usize = 128;
/// Fewer pairs of rows that agree tell too little.
const FEWEST_PAIRS: usize = 16;

/// A stretch of a table in the order of its key, in rows of the sample.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Stretch {
    pub start: f64,
    pub end: f64,
}

impl Stretch {
    pub fn len(self) -> f64 {
        (self.end - self.start).max(0.0)
    }

    pub fn intersection(self, other: Self) -> Self {
        Self { start: self.start.max(other.start), end: self.end.min(other.end) }
    }
}

/// A uniform sample of a table's rows.
#[derive(Debug)]
pub(crate) struct Sample {
    table: Arc<Table>,
    pub len: usize,
    /// Whether it has every row of the table.
    pub is_complete: bool,
    key: Option<usize>,
    /// Its rows by ascending key.
    order: OnceLock<Vec<usize>>,
    rises: Vec<OnceLock<bool>>,
    repeats: Memo<Vec<usize>, Option<Repeats>>,
    pairs: Memo<usize, Option<Pairs>>,
}

type Pairs = Arc<[(usize, usize)]>;

/// How often the combinations of some columns occur in a sample. Rows with a NULL in them do not count.
#[derive(Clone, Copy, Debug, Default)]
struct Repeats {
    rows: f64,
    distinct: f64,
    once: f64,
    twice: f64,
    /// Pairs of rows that agree.
    pairs: f64,
}

impl Sample {
    pub fn new(table: &Arc<Table>, keys: &[Vec<usize>]) -> Option<Self> {
        let len = table.columns.iter().map(|column| column.sample.len()).max().filter(|&len| len > 0)?;
        let is_ordered = |&key: &usize| {
            table.columns.get(key).is_some_and(|c| c.sample.len() == len && !c.data_type.is_text())
        };
        Some(Self {
            table: table.clone(),
            len,
            is_complete: table.rows == Some(len as u64),
            key: keys.iter().filter_map(|key| key.iter().copied().exactly_one().ok()).find(is_ordered),
            order: OnceLock::new(),
            rises: vec![OnceLock::new(); table.columns.len()],
            repeats: Memo::default(),
            pairs: Memo::default(),
        })
    }

    pub fn column(&self, position: usize) -> Option<&[Value]> {
        Some(&self.table.columns.get(position)?.sample[..]).filter(|values| values.len() == self.len)
    }

    /// The whole table.
    pub fn all(&self) -> Stretch {
        Stretch { start: 0.0, end: self.len as f64 + 1.0 }
    }

    /// Whether a column rises with the key, as a calendar's year does, so that a range of it is a range of keys.
    pub fn rises(&self, position: usize) -> bool {
        let test = || {
            let (keys, values) = (self.column(self.key?)?, self.column(position)?);
            let probes = (0..self.len).step_by(self.len.div_ceil(PROBES));
            let pairs = probes.map(|row| Some((keys[row].as_f64()?, Point::of(&values[row])?)));
            let mut pairs: Vec<(f64, Point)> = pairs.collect::<Option<_>>()?;
            pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
            let steps = pairs.iter().map(|(_, value)| value).dedup().count();
            Some(
                steps >= STRATA
                    && pairs.is_sorted_by_key(|(_, value)| value)
                    && pairs[0].1.coordinate().is_some(),
            )
        };
        !self.is_complete
            && self.rises.get(position).is_some_and(|rises| *rises.get_or_init(|| test() == Some(true)))
    }

    /// A rising column's value at a step: its least, then each sampled row's in the order of the key, then its greatest.
    fn step(&self, position: usize, step: usize) -> Option<&Value> {
        let order = self.order.get_or_init(|| {
            let keys = self.key.and_then(|key| self.column(key)).unwrap_or_default();
            let keys = keys.iter().map(|key| key.as_f64().unwrap_or(f64::INFINITY)).enumerate();
            keys.sorted_unstable_by(|a, b| a.1.total_cmp(&b.1)).map(|(row, _)| row).collect()
        });
        let column = self.table.columns.get(position)?;
        let sampled = |step: usize| column.sample.get(*order.get(step - 1)?);
        match step {
            0 => column.min.as_ref().or_else(|| sampled(1)),
            _ if step > self.len => column.max.as_ref().or_else(|| sampled(self.len)),
            _ => sampled(step),
        }
    }

    fn coordinate(&self, position: usize, step: usize) -> Option<f64> {
        Point::of(self.step(position, step)?)?.coordinate()
    }

    /// Where the values of a distribution lie in the table, if its column rises with the key.
    pub fn stretch(&self, position: usize, distribution: &Distribution) -> Option<Stretch> {
        let (low, high) = self.rises(position).then(|| distribution.extent())??;
        let place = |cut: &Cut| {
            let (mut below, mut above) = (0, self.len + 1);
            while above - below > 1 {
                let middle = below.midpoint(above);
                if cut.precedes_value(self.step(position, middle)?) { above = middle } else { below = middle }
            }
            let (from, to) = (self.coordinate(position, below)?, self.coordinate(position, above)?);
            // A whole number stands for the half unit on either side of it.
            let half = if distribution.whole { f64::from(cut.is_after()) - 0.5 } else { 0.0 };
            let way = if to > from {
                (cut.coordinate()? + half - from) / (to - from)
            } else {
                f64::from(below > 0)
            };
            Some(below as f64 + way.clamp(0.0, 1.0))
        };
        Some(Stretch { start: place(&low)?, end: place(&high)? })
    }

    /// The values that a rising column has in a stretch.
    pub fn range(&self, position: usize, stretch: Stretch, whole: bool) -> Option<ValueSet> {
        let is_text = self.table.columns.get(position)?.data_type.is_text();
        let value = |place: f64, nudge: f64| {
            let step = (place as usize).min(self.len);
            let (from, to) = (self.coordinate(position, step)?, self.coordinate(position, step + 1)?);
            let value = from + (to - from) * (place - step as f64);
            let value = if whole || is_text { (value + nudge).round() } else { value };
            Some(if is_text {
                Point::Text(Value::Date(value as i32).to_string().into())
            } else {
                Point::Number(value)
            })
        };
        let (low, high) =
            self.rises(position).then(|| value(stretch.start, 0.01).zip(value(stretch.end, -0.01)))??;
        Some(ValueSet::range(low.clone().min(high.clone()).before(), high.max(low).after()))
    }

    /// A column's distribution among the rows that pass a filter, if chance does not explain how they differ.
    pub fn skewed_by(&self, picked: &[usize], position: usize, base: &Distribution) -> Option<Distribution> {
        let values = self.column(position)?;
        if picked.len() < STRATA || picked.len() == self.len || !base.buckets.iter().all(|b| b.is_bounded()) {
            return None;
        }
        let probes = values.iter().step_by(self.len.div_ceil(PROBES)).filter_map(Point::of).sorted_unstable();
        let mut cuts = vec![Cut::Start];
        for (count, point) in probes.step_by(PROBES / STRATA).skip(1).dedup_with_count() {
            cuts.extend((count > 1).then(|| point.clone().before()));
            cuts.push(point.after());
        }
        cuts.push(Cut::End);
        // NULL precedes every cut, so it is counted first.
        let mut counts = vec![0.0; cuts.len()];
        for &row in picked.iter().step_by(picked.len().div_ceil(COUNTED)) {
            let point = Point::of(&values[row]);
            counts[point.map_or(0, |point| cuts.partition_point(|cut| cut.precedes(&point)))] += 1.0;
        }
        let counted: f64 = counts.iter().sum();
        let ranges = cuts.into_iter().tuple_windows().map(|(low, high)| ValueSet::range(low, high));
        let (mut strata, mut surprise) = (Vec::new(), 0.0);
        for (set, count) in [ValueSet::only_null()].into_iter().chain(ranges).zip(counts) {
            let share = base.share(&set);
            if count > 0.0 && share > 0.0 {
                surprise += 2.0 * count * (count / (share * counted)).ln();
            }
            // One more row, spread as the whole table's are, keeps a stratum without any from being empty.
            strata.push((set, count + share));
        }
        (surprise > SIGNIFICANT).then(|| reweighted(base, &strata))
    }

    /// Pairs of rows that have the same value in a column.
    pub fn pairs(&self, position: usize) -> Option<Pairs> {
        self.pairs.get_or(position, || {
            let mut last_row = FxHashMap::with_capacity_and_hasher(self.len, Default::default());
            let values = self.column(position)?.iter().enumerate().filter(|(_, value)| !value.is_null());
            Some(values.filter_map(|(row, value)| Some((last_row.insert(value, row)?, row))).collect())
        })
    }

    /// How alike one column is in rows that agree in another: their correlation, if chance does not explain it.
    pub fn likeness(&self, key: usize, position: usize) -> Option<f64> {
        let values = self.column(position)?;
        let both = |(a, b): (usize, usize)| values[a].as_f64().zip(values[b].as_f64());
        let pairs = self.pairs(key)?.iter().copied().filter_map(both).collect_vec();
        let count = Some(pairs.len()).filter(|&count| count >= FEWEST_PAIRS)? as f64;
        let average =
            |of: &dyn Fn(f64, f64) -> f64| pairs.iter().map(|&(a, b)| of(a, b)).sum::<f64>() / count;
        let mean = average(&|a, b| (a + b) / 2.0);
        let variance = average(&|a, b| ((a - mean).powi(2) + (b - mean).powi(2)) / 2.0);
        Some(average(&|a, b| (a - mean) * (b - mean)) / variance).filter(|&alike| alike * count.sqrt() > 2.0)
    }

    /// The table's distinct combinations of these columns without NULLs; `None` if no two sampled rows agree.
    pub fn combinations(&self, positions: &[usize]) -> Option<f64> {
        let Repeats { distinct, once, twice, .. } = self.repeats(positions)?;
        // Chao's estimator (1984), corrected for a sample that is a large part of the table.
        let sampled = self.table.rows.map_or(0.0, |rows| ratio(self.len as f64, rows as f64));
        let unseen = if sampled >= 1.0 {
            0.0
        } else {
            once * once / (2.0 * twice.max(0.5) + once * sampled / (1.0 - sampled))
        };
        (once < distinct || self.is_complete).then_some(distinct + unseen)
    }

    /// The chance that two rows without NULLs agree in these columns, if enough sampled rows do.
    pub fn concentration(&self, positions: &[usize]) -> Option<f64> {
        let Repeats { rows, pairs, .. } = self.repeats(positions)?;
        (pairs >= FEWEST_PAIRS as f64).then(|| pairs / (rows * (rows - 1.0) / 2.0))
    }

    fn repeats(&self, positions: &[usize]) -> Option<Repeats> {
        let count = || {
            let mut hashers = vec![Some(FxHasher::default()); self.len];
            for &position in positions {
                for (value, hasher) in self.column(position)?.iter().zip(&mut hashers) {
                    hasher.take_if(|_| value.is_null());
                    hasher.iter_mut().for_each(|hasher| value.hash(hasher));
                }
            }
            let mut counts = FxHashMap::<u64, f64>::with_capacity_and_hasher(self.len, Default::default());
            for hasher in hashers.iter().flatten() {
                *counts.entry(hasher.finish()).or_default() += 1.0;
            }
            Some(counts.into_values().fold(Repeats::default(), |all, count| Repeats {
                rows: all.rows + count,
                distinct: all.distinct + 1.0,
                once: all.once + f64::from(count == 1.0),
                twice: all.twice + f64::from(count == 2.0),
                pairs: all.pairs + count * (count - 1.0) / 2.0,
            }))
        };
        let key = positions.iter().copied().sorted_unstable().collect();
        self.repeats.get_or(key, count)
    }
}
