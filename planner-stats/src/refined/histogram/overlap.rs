//! Aligns the buckets of two histograms, to join, merge or compare them.

use std::borrow::Cow;
use std::sync::Arc;

use itertools::{EitherOrBoth, Itertools};

use super::bucket::Bucket;
use super::point::{Bound, Point};
use super::set::ValueSet;
use super::{Histogram, JoinedHistograms};
use crate::refined::math::ratio;

/// Containment is assumed only where a join uses at most this fraction of a side's domain.
const MAX_CONTAINED_FRACTION: f64 = 0.25;

/// What one histogram has in its bucket between two bounds.
#[derive(Clone, Copy, Default)]
struct Slice {
    fraction: f64,
    distinct: f64,
}

type Listed<'a> = EitherOrBoth<&'a (Point, f64)>;

/// Calls `visit` on each interval in which both histograms are even, with the single values that lie there.
/// With `is_join`, it leaves out where only one of them has values.
fn sweep(
    a: &Histogram,
    b: &Histogram,
    is_join: bool,
    mut visit: impl FnMut(&Bound, &Bound, [Slice; 2], &[Listed]),
) {
    let is_placed = |side: &Histogram| {
        let ends = side.buckets.first().zip(side.buckets.last());
        ends.is_none_or(|(first, last)| first.low.coordinate().is_some() && last.high.coordinate().is_some())
    };
    let is_text =
        |side: &Histogram| side.buckets.first().map(|b| matches!(b.low, Bound::At(Point::Text(_), _)));
    let are_placed = is_placed(a) && is_placed(b) && is_text(a).zip(is_text(b)).is_none_or(|(a, b)| a == b);
    let both = a
        .extent()
        .zip(b.extent())
        .filter(|_| is_join && are_placed && (a.buckets.len() > 1 || b.buckets.len() > 1));
    let (start, end) = both.map_or((Bound::Min, Bound::Max), |(a, b)| (a.0.max(b.0), a.1.min(b.1)));
    let sides = [a, b].map(|side| {
        if are_placed {
            return Cow::Borrowed(side.between(&start, &end).1);
        }
        let sum = |figure: fn(&Bucket) -> f64| side.buckets.iter().map(figure).sum();
        Cow::Owned(vec![Bucket::anywhere(sum(|b| b.fraction), sum(|b| b.distinct))])
    });
    let [bounds_a, bounds_b] =
        [0, 1].map(|side| sides[side].iter().flat_map(|bucket| [&bucket.low, &bucket.high]));
    let bounds = [&Bound::Min].into_iter().chain(bounds_a.merge(bounds_b)).chain([&Bound::Max]).dedup();
    let mut points = a.common.iter().merge_join_by(&b.common, |a, b| a.0.cmp(&b.0)).peekable();
    let (mut next, mut listed) = ([0, 0], Vec::new());
    for (low, high) in bounds.tuple_windows() {
        let slices = [0, 1].map(|side| {
            while sides[side].get(next[side]).is_some_and(|bucket| bucket.high <= *low) {
                next[side] += 1;
            }
            sides[side].get(next[side]).map_or_else(Slice::default, |bucket| {
                let covered = bucket.fraction_between(low, high, false);
                Slice { fraction: bucket.fraction * covered, distinct: bucket.distinct * covered }
            })
        });
        listed.clear();
        listed.extend(points.peeking_take_while(|point| !high.precedes(&point.clone().into_left().0)));
        visit(low, high, slices, &listed);
    }
}

/// The pairs of rows with equal values, as fractions of all pairs.
///
/// MCVs meet one by one. In each interval, the side with fewer values is taken to have only values of the other (the
/// containment assumption). So keys 1 to 1,000 against keys 751 to 1,750 have 250 values in common.
fn matched(a: &Histogram, b: &Histogram) -> Histogram {
    let (mut common, mut buckets) = (Vec::new(), Vec::new());
    sweep(a, b, true, |low, high, [a, b], listed| {
        let only_a = listed.iter().filter(|point| point.is_left()).count() as f64;
        let only_b = listed.iter().filter(|point| point.is_right()).count() as f64;
        let (rest_a, rest_b) = ((a.distinct - only_b).max(0.0), (b.distinct - only_a).max(0.0));
        let found_in_b = ratio(b.distinct, b.distinct.max(only_a + rest_a));
        let found_in_a = ratio(a.distinct, a.distinct.max(only_b + rest_b));
        let (each_a, each_b) = (ratio(a.fraction, a.distinct), ratio(b.fraction, b.distinct));
        common.extend(listed.iter().filter_map(|point| match *point {
            EitherOrBoth::Both((point, a), (_, b)) => Some((point.clone(), a * b)),
            EitherOrBoth::Left((point, a)) => {
                (found_in_b > 0.0).then(|| (point.clone(), a * each_b * found_in_b))
            }
            EitherOrBoth::Right((point, b)) => {
                (found_in_a > 0.0).then(|| (point.clone(), b * each_a * found_in_a))
            }
        }));
        let distinct = (rest_a * found_in_b).min(rest_b * found_in_a);
        if distinct > 0.0 {
            buckets.push(Bucket {
                low: low.clone(),
                high: high.clone(),
                fraction: distinct * each_a * each_b,
                distinct,
            });
        }
    });
    Histogram {
        is_ndv_guess: a.is_ndv_guess && b.is_ndv_guess,
        filter_selectivity: None,
        ..a.with(0.0, common, buckets)
    }
}

/// Joins two histograms.
pub(crate) fn join(a: &Arc<Histogram>, b: &Arc<Histogram>) -> JoinedHistograms {
    let is_bare = |side: &Histogram| {
        side.common.is_empty()
            && side.filter_selectivity.is_none()
            && matches!(&side.buckets[..], [only] if only.low == Bound::Min && only.high == Bound::Max)
    };
    if a.is_ndv_guess || b.is_ndv_guess || is_bare(a) && is_bare(b) {
        let (fewer, more) = if a.distinct() <= b.distinct() { (a, b) } else { (b, a) };
        let (domain, shared) = match (fewer.is_ndv_guess, more.is_ndv_guess) {
            (false, false) => (more, fewer),
            (true, false) => (more, more),
            // Without statistics, the smaller table is taken to hold the key that the other refers to.
            (_, true) => (fewer, fewer),
        };
        let shared = if shared.nulls > 0.0 {
            Arc::new(Histogram { nulls: 0.0, ..Histogram::clone(shared) }.normalized())
        } else {
            shared.clone()
        };
        return JoinedHistograms { selectivity: 1.0 / domain.distinct().max(1.0), shared: Some(shared) };
    }
    a.match_with(b, || {
        let matched = matched(a, b);
        let containment_factor = containment_factor(a, &matched).max(containment_factor(b, &matched));
        let selectivity =
            (ratio(matched.total(), (1.0 - a.nulls) * (1.0 - b.nulls)) * containment_factor).min(1.0);
        JoinedHistograms { selectivity, shared: (selectivity > 0.0).then(|| Arc::new(matched.normalized())) }
    })
}

/// The probability that a row of one histogram equals a row of the other, if neither is NULL.
pub(crate) fn join_selectivity(a: &Arc<Histogram>, b: &Arc<Histogram>) -> f64 {
    join(a, b).selectivity
}

/// Applies the containment assumption after a filter, for tables without a sample: queries ask for data that exists.
///
/// `year = 2000` keeps 365 of a calendar's 73,000 days, and sales use 1,800. Were the 365 anywhere, 9 would have
/// sales. They fit into the 1,800, so they are taken to lie there: a factor of 40.
fn containment_factor(side: &Histogram, matched: &Histogram) -> f64 {
    let Some(filter_selectivity) = side.filter_selectivity else { return 1.0 };
    // Weekly snapshots use few of the days, but a stretch of the calendar that is seven times as long.
    let interval = matched.extent().filter(|(low, high)| low.coordinate().and(high.coordinate()).is_some());
    let used = match interval {
        Some((low, high)) => side.selectivity(&ValueSet::range(low, high)),
        None => ratio(matched.distinct(), side.distinct()),
    };
    if 0.0 < used && filter_selectivity <= used && used <= MAX_CONTAINED_FRACTION { 1.0 / used } else { 1.0 }
}

/// The rows of both histograms, each of which has been scaled to its fraction of the result.
pub(crate) fn mixture(a: &Histogram, b: &Histogram) -> Histogram {
    let (mut common, mut buckets) = (Vec::new(), Vec::new());
    sweep(a, b, false, |low, high, [a, b], listed| {
        common.extend(listed.iter().map(|point| match *point {
            EitherOrBoth::Both((point, a), (_, b)) => (point.clone(), a + b),
            EitherOrBoth::Left(only) | EitherOrBoth::Right(only) => only.clone(),
        }));
        let (fraction, distinct) = (a.fraction + b.fraction, a.distinct.max(b.distinct));
        if distinct > 0.0 {
            buckets.push(Bucket { low: low.clone(), high: high.clone(), fraction, distinct });
        }
    });
    let (is_discrete, is_ndv_guess) = (a.is_discrete && b.is_discrete, a.is_ndv_guess || b.is_ndv_guess);
    Histogram {
        is_discrete,
        is_ndv_guess,
        filter_selectivity: None,
        ..a.with(a.nulls + b.nulls, common, buckets)
    }
}

/// The fraction of pairs in which `a` is less than `b`, ties counting half; `None` if a range is unknown.
pub(crate) fn fraction_below(a: &Histogram, b: &Histogram) -> Option<f64> {
    let is_known = |side: &Histogram| {
        side.extent().is_some_and(|(low, high)| low.coordinate().is_some() && high.coordinate().is_some())
    };
    if !is_known(a) || !is_known(b) {
        return None;
    }
    let (mut a_so_far, mut pairs) = (0.0, 0.0);
    sweep(a, b, false, |low, high, [a, b], listed| {
        let interval =
            Bucket { low: low.clone(), high: high.clone(), fraction: 1.0, distinct: f64::from(u32::MAX) };
        let is_empty = a.fraction + b.fraction == 0.0;
        pairs += b.fraction * (a_so_far + a.fraction / 2.0);
        for point in listed {
            let (own_a, own_b) = point.clone().map_any(|a| a.1, |b| b.1).or(0.0, 0.0);
            let bound = point.clone().into_left().0.clone().before();
            let way = if is_empty { 0.0 } else { interval.fraction_between(low, &bound, false) };
            pairs += own_b * (a_so_far + a.fraction * way + own_a / 2.0) + own_a * b.fraction * (1.0 - way);
            a_so_far += own_a;
        }
        a_so_far += a.fraction;
    });
    Some(pairs.clamp(0.0, 1.0))
}

/// The same values with other fractions: each of the disjoint sets gets the fraction that goes with it.
pub(crate) fn reweighted(histogram: &Histogram, strata: &[(ValueSet, f64)]) -> Histogram {
    let mut result = histogram.with(0.0, Vec::new(), Vec::new());
    for (set, fraction) in strata {
        let stratum = histogram.within(set).normalized().scaled(*fraction);
        result.nulls += stratum.nulls;
        result.common.extend(stratum.common);
        result.buckets.extend(stratum.buckets);
    }
    result.normalized()
}
