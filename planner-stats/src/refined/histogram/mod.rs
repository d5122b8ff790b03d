//! A column's histogram: its NULLs, its most common values, and buckets of the others, as fractions of its rows.

pub(super) mod bucket;
pub(super) mod moments;
pub(super) mod overlap;
pub(super) mod point;
pub(super) mod set;
pub(super) mod values;

use std::sync::{Arc, Weak};

use itertools::Itertools;

use self::bucket::Bucket;
use self::point::{Bound, Point};
use self::set::ValueSet;
use crate::refined::math::ratio;
use crate::refined::memo::Memo;

/// The fraction of rows that an equality keeps, where the number of distinct values is unknown.
pub(crate) const DEFAULT_EQUALITY_SELECTIVITY: f64 = 0.1;

/// Names of things tend to follow Zipf's law, and queries ask for the frequent ones. A typical row's value is then
/// not in 1 / n of the rows but in about 1 / n^¾: 1 in 5 for 8 values, 1 in 180 for 1,000.
const ZIPF_EXPONENT: f64 = 0.75;
/// Text with so few values is a flag, such as Y and N, and queries ask for its rare value as often.
const MAX_FLAG_VALUES: f64 = 3.0;
/// Under a long tail, half the rows are in the first sixteenth of the range.
const LONG_TAIL_EXPONENT: f64 = 0.25;

/// Fractions of a column's rows: NULLs, single values, and buckets of the other values.
///
/// It describes the column's *domain*. A filter on another column leaves that alone, though fewer of the
/// values then occur: see [`ColumnValues`](values::ColumnValues).
#[derive(Clone, Debug, Default)]
pub(crate) struct Histogram {
    pub nulls: f64,
    /// The most common values (MCVs), ascending. One with a fraction of 0 is in the domain, but has been filtered
    /// out.
    pub common: Vec<(Point, f64)>,
    /// Ascending and disjoint.
    pub buckets: Vec<Bucket>,
    /// Whether the values are integers or days.
    pub is_discrete: bool,
    /// Whether the number of distinct values is only an upper bound.
    pub is_ndv_guess: bool,
    /// Whether the NULLs were not counted. There are taken to be none, unless a predicate asks for them.
    pub may_hide_nulls: bool,
    /// Whether nothing shows how frequent single values are.
    pub lacks_frequencies: bool,
    /// Whether some values may therefore have far more rows than others.
    pub may_be_skewed: bool,
    /// Whether most rows are likely to be near the least value, as with prices, counts and delays.
    pub has_long_tail: bool,
    /// The selectivity of a filter on another column, if no sample shows which of this column's values it keeps.
    pub filter_selectivity: Option<f64>,
    pub matches: JoinCache,
}

/// What comes of joining two histograms.
#[derive(Clone, Debug)]
pub(crate) struct JoinedHistograms {
    /// The probability that a row of one equals a row of the other, if neither is NULL.
    pub selectivity: f64,
    /// The values of the pairs that are equal, if there are any.
    pub shared: Option<Arc<Histogram>>,
}

/// The joins with other histograms, by their addresses. A weak pointer keeps an address from being used again.
type JoinCache = Memo<usize, (Weak<Histogram>, JoinedHistograms)>;

impl Histogram {
    /// So many equally frequent values, in an unknown range.
    pub fn uniform(distinct: f64) -> Self {
        Self { buckets: vec![Bucket::anywhere(1.0, distinct.max(1.0))], ..Self::default() }
    }

    /// The integers from `first` to `last`, equally frequent.
    pub fn integers(first: f64, last: f64) -> Self {
        let (low, high) = (Point::Number(first).before(), Point::Number(last).after());
        let all = Bucket { low, high, fraction: 1.0, distinct: last - first + 1.0 };
        Self { buckets: vec![all], is_discrete: true, ..Self::default() }
    }

    /// At most so many values.
    pub fn unknown(most: f64) -> Self {
        Self { is_ndv_guess: true, ..Self::uniform(most) }
    }

    /// Exactly these values, in proportion to their weights; `None` stands for NULL.
    pub fn of_values(values: impl IntoIterator<Item = (Option<Point>, f64)>) -> Self {
        let mut listed = Self::default();
        for (point, weight) in values {
            match point {
                Some(point) => listed.common.push((point, weight)),
                None => listed.nulls += weight,
            }
        }
        listed.common.sort_by(|a, b| a.0.cmp(&b.0));
        listed.common.dedup_by(|next, kept| {
            let is_same = next.0 == kept.0;
            kept.1 += if is_same { next.1 } else { 0.0 };
            is_same
        });
        listed.normalized()
    }

    /// A predicate that is true for one fraction of the rows and NULL for another.
    pub fn boolean(is_true: f64, nulls: f64) -> Self {
        let is_false = (1.0 - is_true - nulls).max(0.0);
        Self::of_values([(Some(Point::FALSE), is_false), (Some(Point::TRUE), is_true), (None, nulls)])
    }

    /// Other values of the same kind.
    pub fn with(&self, nulls: f64, common: Vec<(Point, f64)>, buckets: Vec<Bucket>) -> Self {
        Self { nulls, common, buckets, matches: JoinCache::default(), ..*self }
    }

    /// The join with another histogram, computed once.
    pub fn match_with(
        &self,
        other: &Arc<Self>,
        compute: impl FnOnce() -> JoinedHistograms,
    ) -> JoinedHistograms {
        let compute = || (Arc::downgrade(other), compute());
        self.matches.get_or_prune(Arc::as_ptr(other).addr(), compute, |(other, _)| other.strong_count() > 0).1
    }

    /// For each MCV and each bucket: the fraction of rows that one value has, and the number of such values.
    pub fn frequencies(&self) -> impl Iterator<Item = (f64, f64)> {
        let buckets = self.buckets.iter().filter(|bucket| bucket.distinct > 0.0);
        let buckets = buckets.map(|bucket| (bucket.fraction / bucket.distinct, bucket.distinct));
        self.common
            .iter()
            .map(|&(_, fraction)| (fraction, 1.0))
            .chain(buckets)
            .filter(|&(fraction, _)| fraction > 0.0)
    }

    pub fn total(&self) -> f64 {
        self.nulls + self.frequencies().map(|(fraction, count)| fraction * count).sum::<f64>()
    }

    pub fn distinct(&self) -> f64 {
        self.frequencies().map(|(_, count)| count).sum()
    }

    /// The probability that two rows which are not NULL are equal: 1 ÷ NDV if values are uniform, and more under
    /// skew.
    pub fn self_join_selectivity(&self) -> f64 {
        let equal: f64 = self.frequencies().map(|(fraction, count)| fraction * fraction * count).sum();
        ratio(equal, (1.0 - self.nulls).powi(2))
    }

    /// The least range that holds all values that occur.
    pub fn extent(&self) -> Option<(Bound, Bound)> {
        let mut points = self.common.iter().filter(|(_, fraction)| *fraction > 0.0).map(|(point, _)| point);
        let mut buckets = self.buckets.iter().filter(|bucket| bucket.fraction > 0.0);
        let (first_point, first_bucket) = (points.clone().next(), buckets.clone().next());
        let low =
            first_point.map(|p| p.clone().before()).into_iter().chain(first_bucket.map(|b| b.low.clone()));
        let high = points.next_back().map(|p| p.clone().after()).into_iter();
        Some((low.min()?, high.chain(buckets.next_back().map(|b| b.high.clone())).max()?))
    }

    /// The mean and the variance, if all values are numbers in a known range.
    pub fn moments(&self) -> Option<(f64, f64)> {
        let points = self.common.iter().map(|(point, fraction)| Some((point.coordinate()?, 0.0, *fraction)));
        let buckets = self.buckets.iter().map(|bucket| {
            let (low, high) = (bucket.low.coordinate()?, bucket.high.coordinate()?);
            Some(((low + high) / 2.0, (high - low).powi(2) / 12.0, bucket.fraction))
        });
        let (mut mean, mut square) = (0.0, 0.0);
        for piece in points.chain(buckets) {
            let (middle, variance, fraction) = piece?;
            let weight = ratio(fraction, 1.0 - self.nulls);
            mean += weight * middle;
            square += weight * (variance + middle * middle);
        }
        Some((mean, (square - mean * mean).max(0.0))).filter(|_| square.is_finite())
    }

    /// Scales the fractions so that they add up to 1.
    pub fn normalized(self) -> Self {
        let scale = ratio(1.0, self.total());
        self.scaled(scale)
    }

    pub fn scaled(mut self, scale: f64) -> Self {
        self.nulls *= scale;
        self.map_fractions(|fraction| fraction * scale)
    }

    /// Changes the fraction of each value.
    pub fn map_fractions(mut self, change: impl Fn(f64) -> f64) -> Self {
        for (_, fraction) in &mut self.common {
            *fraction = change(*fraction);
        }
        for bucket in &mut self.buckets {
            bucket.fraction = change(ratio(bucket.fraction, bucket.distinct)) * bucket.distinct;
        }
        self
    }

    /// With a fraction of all rows replaced by NULL.
    pub fn null_extended(&self, fraction: f64) -> Self {
        let mut null_extended = self.clone().scaled(1.0 - fraction);
        null_extended.nulls += fraction;
        null_extended
    }

    /// The fraction of rows whose value is in the set.
    pub fn selectivity(&self, set: &ValueSet) -> f64 {
        self.within(set).total().clamp(0.0, 1.0)
    }

    /// Whether a default stands in for [`Self::selectivity`].
    pub fn guesses(&self, set: &ValueSet) -> bool {
        let (points, ranges) = set.points_and_ranges();
        let splits_bucket = |bucket: &Bucket| {
            let mut bounds = ranges.iter().flat_map(|&(low, high)| [low, high]);
            !bucket.is_bounded() && bounds.any(|bound| bucket.low < *bound && *bound < bucket.high)
        };
        self.is_ndv_guess && !points.is_empty()
            || self.may_hide_nulls && set.null && ranges.is_empty()
            || self.buckets.iter().any(splits_bucket)
    }

    /// The single values between two bounds, and the buckets that reach between them.
    pub fn between(&self, low: &Bound, high: &Bound) -> (&[(Point, f64)], &[Bucket]) {
        let common = &self.common[self.common.partition_point(|(point, _)| !low.precedes(point))..];
        let buckets = &self.buckets[self.buckets.partition_point(|bucket| bucket.high <= *low)..];
        (
            &common[..common.partition_point(|(point, _)| !high.precedes(point))],
            &buckets[..buckets.partition_point(|bucket| bucket.low < *high)],
        )
    }

    /// The rows whose value is in the set, still as fractions of all rows.
    pub fn within(&self, set: &ValueSet) -> Self {
        let (points, ranges) = set.points_and_ranges();
        let (common, overlapping) =
            set.extent().map(|(low, high)| self.between(low, high)).unwrap_or_default();
        let is_new = |point: &&Point| self.common.binary_search_by(|(own, _)| own.cmp(point)).is_err();
        let points: Vec<&Point> = points.into_iter().filter(is_new).collect();
        let (mut named, mut buckets) = (Vec::new(), Vec::new());
        for bucket in overlapping {
            let first = points.partition_point(|point| !bucket.low.precedes(point));
            let points = &points[first..];
            let points = &points[..points.partition_point(|point| !bucket.high.precedes(point))];
            let count = points.len() as f64;
            let values = if self.is_ndv_guess {
                bucket.distinct.min(1.0 / DEFAULT_EQUALITY_SELECTIVITY)
            } else {
                bucket.distinct
            };
            let mut each = 1.0 / values.max(count).max(1.0);
            let are_names = values > MAX_FLAG_VALUES && matches!(points.first(), Some(Point::Text(_)));
            if self.may_be_skewed && !self.is_ndv_guess && are_names {
                each = (each * count).powf(ZIPF_EXPONENT) / count;
            }
            named.extend(points.iter().map(|&point| (point.clone(), bucket.fraction * each)));
            let first = ranges.partition_point(|(_, high)| **high <= bucket.low);
            for &(low, high) in ranges[first..].iter().take_while(|(low, _)| **low < bucket.high) {
                let before = |bound: &Bound| points.partition_point(|point| !bound.precedes(point)) as f64;
                let (values, holes) =
                    (bucket.fraction_between(low, high, self.is_discrete), before(high) - before(low));
                let rows_before = |bound| {
                    bucket.fraction_between(&Bound::Min, bound, self.is_discrete).powf(LONG_TAIL_EXPONENT)
                };
                let rows = if self.has_long_tail { rows_before(high) - rows_before(low) } else { values };
                let (kept, values) = (rows - holes * each, (values - ratio(holes, bucket.distinct)).max(0.0));
                if kept > f64::EPSILON {
                    let (low, high) = (low.max(&bucket.low).clone(), high.min(&bucket.high).clone());
                    buckets.push(Bucket {
                        low,
                        high,
                        fraction: bucket.fraction * kept,
                        distinct: bucket.distinct * if self.may_be_skewed { values } else { kept },
                    });
                }
            }
        }
        let is_in_range = |point: &Point| {
            let next = ranges.get(ranges.partition_point(|(_, high)| high.precedes(point)));
            next.is_some_and(|(low, _)| low.precedes(point))
        };
        let common = common.iter().merge_by(&named, |a, b| a.0 <= b.0).filter_map(|(point, fraction)| {
            // A hole in a range stays listed, so that no bucket is taken to hold it.
            if set.contains(point) {
                Some((point.clone(), *fraction))
            } else {
                is_in_range(point).then(|| (point.clone(), 0.0))
            }
        });
        let is_asked_for = self.may_hide_nulls && self.nulls == 0.0 && ranges.is_empty();
        let nulls = if is_asked_for { DEFAULT_EQUALITY_SELECTIVITY } else { self.nulls };
        let within = self.with(if set.null { nulls } else { 0.0 }, common.collect(), buckets);
        Self {
            may_hide_nulls: false,
            has_long_tail: false,
            is_ndv_guess: self.is_ndv_guess && !within.buckets.is_empty(),
            ..within
        }
    }

    /// The values under a function that keeps their order and keeps them apart.
    pub fn mapped(&self, function: impl Fn(f64) -> f64) -> Option<Self> {
        let point =
            |point: &Point| Some(function(point.coordinate()?)).filter(|x| x.is_finite()).map(Point::Number);
        let bound = |bound: &Bound| match bound {
            Bound::At(at, side) => Some(Bound::At(point(at)?, *side)),
            end => Some(end.clone()),
        };
        let common =
            self.common.iter().map(|(at, fraction)| Some((point(at)?, *fraction))).collect::<Option<_>>()?;
        let buckets =
            self.buckets.iter().map(|b| Some(Bucket { low: bound(&b.low)?, high: bound(&b.high)?, ..*b }));
        Some(self.with(self.nulls, common, buckets.collect::<Option<_>>()?))
    }

    /// As many values, of which nothing else is known.
    pub fn without_range(&self) -> Self {
        let buckets = vec![Bucket::anywhere(1.0 - self.nulls, self.distinct().max(1.0))];
        Self { is_discrete: false, ..self.with(self.nulls, Vec::new(), buckets) }
    }
}
