//! How the rows of a column are shared out among its values.

use std::sync::{Arc, Weak};

use itertools::Itertools;

use super::bucket::Bucket;
use super::chance::ratio;
use super::point::{Cut, Point};
use super::set::ValueSet;
use crate::refined::memo::Memo;

/// The share of rows that an equality keeps, where the number of distinct values is unknown.
pub(crate) const EQUALITY_GUESS: f64 = 0.1;

/// Shares of a column's rows: NULLs, single values, and buckets of the other values.
///
/// It describes the column's *domain*. A filter on another column leaves that alone, though fewer of the
/// values then occur: see [`Values`](super::values::Values).
#[derive(Clone, Debug, Default)]
pub(crate) struct Distribution {
    pub nulls: f64,
    /// Ascending. A value with a share of 0 is known to be in the domain and to have been filtered out.
    pub common: Vec<(Point, f64)>,
    /// Ascending and disjoint.
    pub buckets: Vec<Bucket>,
    /// Whether the values are whole numbers or days.
    pub whole: bool,
    /// Whether the number of distinct values is only an upper bound.
    pub guessed: bool,
    /// Whether the NULLs were not counted. There are taken to be none, unless a condition asks for them.
    pub may_hide_nulls: bool,
    /// How small a stretch of the domain a filter may have kept, where nothing tells which stretch.
    pub focus: Option<f64>,
    pub matches: Matches,
}

/// What comes of joining two distributions.
#[derive(Clone, Debug)]
pub(crate) struct Match {
    /// The chance that a row of one equals a row of the other, if neither is NULL.
    pub chance: f64,
    /// The values of the pairs that are equal, if there are any.
    pub shared: Option<Arc<Distribution>>,
}

/// The matches with other distributions, by their addresses. A weak pointer keeps one from being used again.
type Matches = Memo<usize, (Weak<Distribution>, Match)>;

impl Distribution {
    /// So many equally frequent values, in an unknown range.
    pub fn uniform(distinct: f64) -> Self {
        Self { buckets: vec![Bucket::anywhere(1.0, distinct.max(1.0))], ..Self::default() }
    }

    /// At most so many values.
    pub fn unknown(most: f64) -> Self {
        Self { guessed: true, ..Self::uniform(most) }
    }

    /// Exactly these values, in proportion to their weights; `None` stands for NULL.
    pub fn listed(values: impl IntoIterator<Item = (Option<Point>, f64)>) -> Self {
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

    /// A condition that is true for one share of the rows and NULL for another.
    pub fn boolean(is_true: f64, nulls: f64) -> Self {
        let is_false = (1.0 - is_true - nulls).max(0.0);
        Self::listed([(Some(Point::FALSE), is_false), (Some(Point::TRUE), is_true), (None, nulls)])
    }

    /// Other values of the same kind.
    pub fn with(&self, nulls: f64, common: Vec<(Point, f64)>, buckets: Vec<Bucket>) -> Self {
        Self { nulls, common, buckets, matches: Matches::default(), ..*self }
    }

    /// The match with another distribution, worked out once.
    pub fn match_with(&self, other: &Arc<Self>, compute: impl FnOnce() -> Match) -> Match {
        let compute = || (Arc::downgrade(other), compute());
        self.matches.get_or_prune(Arc::as_ptr(other).addr(), compute, |(other, _)| other.strong_count() > 0).1
    }

    /// The share of one value and the number of values that have it, for all values that occur.
    pub fn frequencies(&self) -> impl Iterator<Item = (f64, f64)> {
        let buckets = self.buckets.iter().filter(|bucket| bucket.distinct > 0.0);
        let buckets = buckets.map(|bucket| (bucket.share / bucket.distinct, bucket.distinct));
        self.common.iter().map(|&(_, share)| (share, 1.0)).chain(buckets).filter(|&(share, _)| share > 0.0)
    }

    pub fn total(&self) -> f64 {
        self.nulls + self.frequencies().map(|(share, count)| share * count).sum::<f64>()
    }

    pub fn distinct(&self) -> f64 {
        self.frequencies().map(|(_, count)| count).sum()
    }

    /// The chance that two rows which are not NULL are equal.
    pub fn concentration(&self) -> f64 {
        let equal: f64 = self.frequencies().map(|(share, count)| share * share * count).sum();
        ratio(equal, (1.0 - self.nulls).powi(2))
    }

    /// The least range that holds all values that occur.
    pub fn extent(&self) -> Option<(Cut, Cut)> {
        let mut points = self.common.iter().filter(|(_, share)| *share > 0.0).map(|(point, _)| point);
        let mut buckets = self.buckets.iter().filter(|bucket| bucket.share > 0.0);
        let (first_point, first_bucket) = (points.clone().next(), buckets.clone().next());
        let low =
            first_point.map(|p| p.clone().before()).into_iter().chain(first_bucket.map(|b| b.low.clone()));
        let high = points.next_back().map(|p| p.clone().after()).into_iter();
        Some((low.min()?, high.chain(buckets.next_back().map(|b| b.high.clone())).max()?))
    }

    /// The mean and the variance, if all values are numbers in a known range.
    pub fn moments(&self) -> Option<(f64, f64)> {
        let points = self.common.iter().map(|(point, share)| Some((point.coordinate()?, 0.0, *share)));
        let buckets = self.buckets.iter().map(|bucket| {
            let (low, high) = (bucket.low.coordinate()?, bucket.high.coordinate()?);
            Some(((low + high) / 2.0, (high - low).powi(2) / 12.0, bucket.share))
        });
        let (mut mean, mut square) = (0.0, 0.0);
        for piece in points.chain(buckets) {
            let (middle, variance, share) = piece?;
            let weight = ratio(share, 1.0 - self.nulls);
            mean += weight * middle;
            square += weight * (variance + middle * middle);
        }
        Some((mean, (square - mean * mean).max(0.0))).filter(|_| square.is_finite())
    }

    /// Scales the shares so that they add up to 1.
    pub fn normalized(self) -> Self {
        let scale = ratio(1.0, self.total());
        self.scaled(scale)
    }

    pub fn scaled(mut self, scale: f64) -> Self {
        self.nulls *= scale;
        self.reshared(|share| share * scale)
    }

    /// Changes the share of each value.
    pub fn reshared(mut self, change: impl Fn(f64) -> f64) -> Self {
        for (_, share) in &mut self.common {
            *share = change(*share);
        }
        for bucket in &mut self.buckets {
            bucket.share = change(ratio(bucket.share, bucket.distinct)) * bucket.distinct;
        }
        self
    }

    /// With a share of all rows replaced by NULL.
    pub fn padded(&self, share: f64) -> Self {
        let mut padded = self.clone().scaled(1.0 - share);
        padded.nulls += share;
        padded
    }

    /// The share of rows whose value is in the set.
    pub fn share(&self, set: &ValueSet) -> f64 {
        self.within(set).total().clamp(0.0, 1.0)
    }

    /// Whether a default stands in for [`Self::share`].
    pub fn guesses(&self, set: &ValueSet) -> bool {
        let (points, ranges) = set.points_and_ranges();
        let cuts_bucket = |bucket: &Bucket| {
            let mut cuts = ranges.iter().flat_map(|&(low, high)| [low, high]);
            !bucket.is_bounded() && cuts.any(|cut| bucket.low < *cut && *cut < bucket.high)
        };
        self.guessed && !points.is_empty()
            || self.may_hide_nulls && set.null && ranges.is_empty()
            || self.buckets.iter().any(cuts_bucket)
    }

    /// The single values between two cuts, and the buckets that reach between them.
    pub fn between(&self, low: &Cut, high: &Cut) -> (&[(Point, f64)], &[Bucket]) {
        let common = &self.common[self.common.partition_point(|(point, _)| !low.precedes(point))..];
        let buckets = &self.buckets[self.buckets.partition_point(|bucket| bucket.high <= *low)..];
        (
            &common[..common.partition_point(|(point, _)| !high.precedes(point))],
            &buckets[..buckets.partition_point(|bucket| bucket.low < *high)],
        )
    }

    /// The rows whose value is in the set, still as shares of all rows.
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
            let values =
                if self.guessed { bucket.distinct.min(1.0 / EQUALITY_GUESS) } else { bucket.distinct };
            let each = 1.0 / values.max(count).max(1.0);
            named.extend(points.iter().map(|&point| (point.clone(), bucket.share * each)));
            let first = ranges.partition_point(|(_, high)| **high <= bucket.low);
            for &(low, high) in ranges[first..].iter().take_while(|(low, _)| **low < bucket.high) {
                let before = |cut: &Cut| points.partition_point(|point| !cut.precedes(point)) as f64;
                let kept = bucket.fraction(low, high, self.whole) - (before(high) - before(low)) * each;
                if kept > f64::EPSILON {
                    let (low, high) = (low.max(&bucket.low).clone(), high.min(&bucket.high).clone());
                    buckets.push(Bucket {
                        low,
                        high,
                        share: bucket.share * kept,
                        distinct: bucket.distinct * kept,
                    });
                }
            }
        }
        let is_in_range = |point: &Point| {
            let next = ranges.get(ranges.partition_point(|(_, high)| high.precedes(point)));
            next.is_some_and(|(low, _)| low.precedes(point))
        };
        let common = common.iter().merge_by(&named, |a, b| a.0 <= b.0).filter_map(|(point, share)| {
            // A hole in a range stays listed, so that no bucket is taken to hold it.
            if set.contains(point) {
                Some((point.clone(), *share))
            } else {
                is_in_range(point).then(|| (point.clone(), 0.0))
            }
        });
        let is_asked_for = self.may_hide_nulls && self.nulls == 0.0 && ranges.is_empty();
        let nulls = if is_asked_for { EQUALITY_GUESS } else { self.nulls };
        let within = self.with(if set.null { nulls } else { 0.0 }, common.collect(), buckets);
        Self { may_hide_nulls: false, guessed: self.guessed && !within.buckets.is_empty(), ..within }
    }

    /// The values under a function that keeps their order and keeps them apart.
    pub fn mapped(&self, function: impl Fn(f64) -> f64) -> Option<Self> {
        let point =
            |point: &Point| Some(function(point.coordinate()?)).filter(|x| x.is_finite()).map(Point::Number);
        let cut = |cut: &Cut| match cut {
            Cut::At(at, side) => Some(Cut::At(point(at)?, *side)),
            end => Some(end.clone()),
        };
        let common =
            self.common.iter().map(|(at, share)| Some((point(at)?, *share))).collect::<Option<_>>()?;
        let buckets =
            self.buckets.iter().map(|b| Some(Bucket { low: cut(&b.low)?, high: cut(&b.high)?, ..*b }));
        Some(self.with(self.nulls, common, buckets.collect::<Option<_>>()?))
    }

    /// As many values, of which nothing else is known.
    pub fn unplaced(&self) -> Self {
        let buckets = vec![Bucket::anywhere(1.0 - self.nulls, self.distinct().max(1.0))];
        Self { whole: false, ..self.with(self.nulls, Vec::new(), buckets) }
    }
}
