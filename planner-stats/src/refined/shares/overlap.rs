//! Lays two distributions side by side, stretch by stretch, to join, unite or compare them.

use std::borrow::Cow;
use std::sync::Arc;

use itertools::{EitherOrBoth, Itertools};

use super::bucket::Bucket;
use super::chance::ratio;
use super::distribution::{Distribution, Match};
use super::point::{Cut, Point};
use super::set::ValueSet;

/// A domain is far wider than the part that a join uses if that part is at most this share of it.
const NARROW_OVERLAP: f64 = 0.25;

/// What one distribution has in its bucket between two cuts.
#[derive(Clone, Copy, Default)]
struct Mass {
    share: f64,
    distinct: f64,
}

type Listed<'a> = EitherOrBoth<&'a (Point, f64)>;

/// Calls `visit` on each stretch in which both distributions are even, with the single values that lie there.
/// With `is_join`, it leaves out where only one of them has values.
fn sweep(
    a: &Distribution,
    b: &Distribution,
    is_join: bool,
    mut visit: impl FnMut(&Cut, &Cut, [Mass; 2], &[Listed]),
) {
    let is_placed = |side: &Distribution| {
        let ends = side.buckets.first().zip(side.buckets.last());
        ends.is_none_or(|(first, last)| first.low.coordinate().is_some() && last.high.coordinate().is_some())
    };
    let is_text =
        |side: &Distribution| side.buckets.first().map(|b| matches!(b.low, Cut::At(Point::Text(_), _)));
    let are_placed = is_placed(a) && is_placed(b) && is_text(a).zip(is_text(b)).is_none_or(|(a, b)| a == b);
    let both = a
        .extent()
        .zip(b.extent())
        .filter(|_| is_join && are_placed && (a.buckets.len() > 1 || b.buckets.len() > 1));
    let (start, end) = both.map_or((Cut::Start, Cut::End), |(a, b)| (a.0.max(b.0), a.1.min(b.1)));
    let sides = [a, b].map(|side| {
        if are_placed {
            return Cow::Borrowed(side.between(&start, &end).1);
        }
        let sum = |figure: fn(&Bucket) -> f64| side.buckets.iter().map(figure).sum();
        Cow::Owned(vec![Bucket::anywhere(sum(|b| b.share), sum(|b| b.distinct))])
    });
    let [cuts_a, cuts_b] =
        [0, 1].map(|side| sides[side].iter().flat_map(|bucket| [&bucket.low, &bucket.high]));
    let cuts = [&Cut::Start].into_iter().chain(cuts_a.merge(cuts_b)).chain([&Cut::End]).dedup();
    let mut points = a.common.iter().merge_join_by(&b.common, |a, b| a.0.cmp(&b.0)).peekable();
    let (mut next, mut listed) = ([0, 0], Vec::new());
    for (low, high) in cuts.tuple_windows() {
        let masses = [0, 1].map(|side| {
            while sides[side].get(next[side]).is_some_and(|bucket| bucket.high <= *low) {
                next[side] += 1;
            }
            sides[side].get(next[side]).map_or_else(Mass::default, |bucket| {
                let fraction = bucket.fraction(low, high, false);
                Mass { share: bucket.share * fraction, distinct: bucket.distinct * fraction }
            })
        });
        listed.clear();
        listed.extend(points.peeking_take_while(|point| !high.precedes(&point.clone().into_left().0)));
        visit(low, high, masses, &listed);
    }
}

/// The pairs of rows with equal values, as shares of all pairs.
///
/// In each stretch the side with fewer values is taken to have only values of the other.
fn matched(a: &Distribution, b: &Distribution) -> Distribution {
    let (mut common, mut buckets) = (Vec::new(), Vec::new());
    sweep(a, b, true, |low, high, [a, b], listed| {
        let only_a = listed.iter().filter(|point| point.is_left()).count() as f64;
        let only_b = listed.iter().filter(|point| point.is_right()).count() as f64;
        let (rest_a, rest_b) = ((a.distinct - only_b).max(0.0), (b.distinct - only_a).max(0.0));
        let found_in_b = ratio(b.distinct, b.distinct.max(only_a + rest_a));
        let found_in_a = ratio(a.distinct, a.distinct.max(only_b + rest_b));
        let (each_a, each_b) = (ratio(a.share, a.distinct), ratio(b.share, b.distinct));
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
                share: distinct * each_a * each_b,
                distinct,
            });
        }
    });
    Distribution { guessed: a.guessed && b.guessed, focus: None, ..a.with(0.0, common, buckets) }
}

/// Joins two distributions.
pub(crate) fn join(a: &Arc<Distribution>, b: &Arc<Distribution>) -> Match {
    let is_bare = |side: &Distribution| {
        side.common.is_empty()
            && side.focus.is_none()
            && matches!(&side.buckets[..], [only] if only.low == Cut::Start && only.high == Cut::End)
    };
    if a.guessed || b.guessed || is_bare(a) && is_bare(b) {
        let (fewer, more) = if a.distinct() <= b.distinct() { (a, b) } else { (b, a) };
        let (domain, shared) = match (fewer.guessed, more.guessed) {
            (false, false) => (more, fewer),
            (true, false) => (more, more),
            // Without statistics, the smaller table is taken to hold the key that the other refers to.
            (_, true) => (fewer, fewer),
        };
        let shared = if shared.nulls > 0.0 {
            Arc::new(Distribution { nulls: 0.0, ..Distribution::clone(shared) }.normalized())
        } else {
            shared.clone()
        };
        return Match { chance: 1.0 / domain.distinct().max(1.0), shared: Some(shared) };
    }
    a.match_with(b, || {
        let matched = matched(a, b);
        let crowding = crowding(a, &matched).max(crowding(b, &matched));
        let chance = (ratio(matched.total(), (1.0 - a.nulls) * (1.0 - b.nulls)) * crowding).min(1.0);
        Match { chance, shared: (chance > 0.0).then(|| Arc::new(matched.normalized())) }
    })
}

/// The chance that a row of one distribution equals a row of the other, if neither is NULL.
pub(crate) fn chance_to_match(a: &Arc<Distribution>, b: &Arc<Distribution>) -> f64 {
    join(a, b).chance
}

/// Queries ask for data that exists: a filter on a calendar of two centuries picks days that have sales.
/// So rows that fit into the small part of their domain that the join uses are taken to lie there.
fn crowding(side: &Distribution, matched: &Distribution) -> f64 {
    let Some(focus) = side.focus else { return 1.0 };
    // Weekly snapshots use few of the days, but a stretch of the calendar that is seven times as long.
    let stretch = matched.extent().filter(|(low, high)| low.coordinate().and(high.coordinate()).is_some());
    let used = match stretch {
        Some((low, high)) => side.share(&ValueSet::range(low, high)),
        None => ratio(matched.distinct(), side.distinct()),
    };
    if 0.0 < used && focus <= used && used <= NARROW_OVERLAP { 1.0 / used } else { 1.0 }
}

/// The rows of both distributions, whose shares have been scaled to the whole.
pub(crate) fn united(a: &Distribution, b: &Distribution) -> Distribution {
    let (mut common, mut buckets) = (Vec::new(), Vec::new());
    sweep(a, b, false, |low, high, [a, b], listed| {
        common.extend(listed.iter().map(|point| match *point {
            EitherOrBoth::Both((point, a), (_, b)) => (point.clone(), a + b),
            EitherOrBoth::Left(only) | EitherOrBoth::Right(only) => only.clone(),
        }));
        let (share, distinct) = (a.share + b.share, a.distinct.max(b.distinct));
        if distinct > 0.0 {
            buckets.push(Bucket { low: low.clone(), high: high.clone(), share, distinct });
        }
    });
    let (whole, guessed) = (a.whole && b.whole, a.guessed || b.guessed);
    Distribution { whole, guessed, focus: None, ..a.with(a.nulls + b.nulls, common, buckets) }
}

/// The share of pairs in which `a` is less than `b`, ties counting half; `None` if a range is unknown.
pub(crate) fn share_below(a: &Distribution, b: &Distribution) -> Option<f64> {
    let is_known = |side: &Distribution| {
        side.extent().is_some_and(|(low, high)| low.coordinate().is_some() && high.coordinate().is_some())
    };
    if !is_known(a) || !is_known(b) {
        return None;
    }
    let (mut a_so_far, mut pairs) = (0.0, 0.0);
    sweep(a, b, false, |low, high, [a, b], listed| {
        let stretch =
            Bucket { low: low.clone(), high: high.clone(), share: 1.0, distinct: f64::from(u32::MAX) };
        let is_empty = a.share + b.share == 0.0;
        pairs += b.share * (a_so_far + a.share / 2.0);
        for point in listed {
            let (own_a, own_b) = point.clone().map_any(|a| a.1, |b| b.1).or(0.0, 0.0);
            let cut = point.clone().into_left().0.clone().before();
            let way = if is_empty { 0.0 } else { stretch.fraction(low, &cut, false) };
            pairs += own_b * (a_so_far + a.share * way + own_a / 2.0) + own_a * b.share * (1.0 - way);
            a_so_far += own_a;
        }
        a_so_far += a.share;
    });
    Some(pairs.clamp(0.0, 1.0))
}

/// The same values with other shares: each of the disjoint sets gets the share that goes with it.
pub(crate) fn reweighted(distribution: &Distribution, strata: &[(ValueSet, f64)]) -> Distribution {
    let mut result = distribution.with(0.0, Vec::new(), Vec::new());
    for (set, share) in strata {
        let stratum = distribution.within(set).normalized().scaled(*share);
        result.nulls += stratum.nulls;
        result.common.extend(stratum.common);
        result.buckets.extend(stratum.buckets);
    }
    result.normalized()
}
