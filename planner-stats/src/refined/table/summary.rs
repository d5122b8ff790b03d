//! Builds a column's [`Histogram`] from whichever statistics the catalog has.

use itertools::Itertools;
use planner_core::{DataType, TableColumn, Value};

use super::stats::SKETCH_ERROR;
use crate::refined::histogram::Histogram;
use crate::refined::histogram::bucket::{Bucket, integers_between};
use crate::refined::histogram::point::{Bound, Point};
use crate::refined::math::ratio;

/// How far, as a fraction of all rows, a histogram may stray from a straight line and still count as uniform.
const UNIFORM_TOLERANCE: f64 = 0.015;
/// Neighbouring buckets become one if their values are equally common and equally dense within this factor.
const MERGE_TOLERANCE: f64 = 1.2;

/// The rows for each value from which a column without frequencies may be skewed.
const MIN_SKEWED_FREQUENCY: f64 = 10.0;

/// Whether its values are integers or days.
pub(crate) fn is_discrete(column: &TableColumn) -> bool {
    let is_day =
        |value: &Value| Point::of(value).and_then(|p| p.coordinate()).is_some_and(|x| x.fract() == 0.0);
    let is_days = || [&column.min, &column.max].iter().all(|end| end.as_ref().is_some_and(is_day));
    column.data_type.is_integer()
        || column.data_type == DataType::Date
        || column.data_type.is_text() && is_days()
}

/// From whichever of NULLs, distinct values, range, most common values and histogram are known.
pub(crate) fn from_statistics(column: &TableColumn, rows: Option<f64>) -> Histogram {
    let fraction_of = |count: u64| rows.map(|rows| (count as f64 / rows).min(1.0));
    let point = |value: &Value| Point::among(value, column.data_type);
    let nulls = column.nulls.and_then(fraction_of).unwrap_or(0.0);
    let most = rows.map_or(f64::from(u32::MAX), |rows| (rows * (1.0 - nulls)).max(1.0));
    let boolean = (column.data_type == DataType::Boolean).then_some(2.0);
    let ndv = column.ndv.filter(|&ndv| ndv > 0).map(|ndv| (ndv as f64).min(most)).or(boolean);

    let histogram =
        if is_uniform(&column.histogram, ndv.unwrap_or(most)) { &[][..] } else { &column.histogram };
    let mut bounds: Vec<Point> = histogram.iter().filter_map(point).collect();
    if bounds.len() < 2 || !bounds.is_sorted() {
        let ends = [
            column.min.as_ref().or(column.histogram.first()),
            column.max.as_ref().or(column.histogram.last()),
        ];
        bounds = ends.into_iter().filter_map(|end| point(end?)).collect();
    }
    if bounds.len() < 2 || !bounds.is_sorted() {
        bounds.clear();
    }
    let mut common: Vec<(Point, f64)> = column
        .most_common
        .iter()
        .filter_map(|(value, count)| point(value).zip(fraction_of(*count)))
        .collect();
    // A bound that repeats fills whole buckets by itself.
    let bucket_fraction = ratio(1.0 - nulls, bounds.len() as f64 - 1.0);
    let repeated = bounds.iter().dedup_with_count().filter(|&(count, _)| count > 1);
    common.extend(repeated.map(|(count, bound)| (bound.clone(), (count - 1) as f64 * bucket_fraction)));
    common.sort_by(|a, b| a.0.cmp(&b.0));
    common.dedup_by(|a, b| a.0 == b.0);

    let rest = 1.0 - nulls - common.iter().map(|(_, fraction)| fraction).sum::<f64>();
    let distinct = (ndv.unwrap_or(most) - common.len() as f64).max(1.0);
    let buckets = if rest * most < 0.5 || ndv.is_some_and(|ndv| ndv <= common.len() as f64) {
        Vec::new()
    } else {
        let rest = Bucket::anywhere(rest, distinct);
        let buckets = fill_buckets(&rest, &bounds, &common, 1.0 - nulls, rows, is_discrete(column));
        if buckets.is_empty() { vec![rest] } else { buckets }
    };
    let is_ndv_guess = ndv.is_none() && !buckets.is_empty();
    let may_hide_nulls = column.nulls.zip(rows).is_none();
    let lacks_frequencies =
        column.most_common.is_empty() && column.histogram.is_empty() && column.sample.is_empty();
    // A column with nearly a value for each row has no room for skew.
    let may_be_skewed = lacks_frequencies && ndv.is_some_and(|ndv| ndv * MIN_SKEWED_FREQUENCY <= most);
    let has_long_tail = may_be_skewed && is_measure(column) == Some(true);
    let flags = Histogram {
        is_ndv_guess,
        may_hide_nulls,
        lacks_frequencies,
        may_be_skewed,
        has_long_tail,
        ..Histogram::default()
    };
    flags.with(nulls, common, buckets).normalized()
}

/// Whether its numbers start near 0 and leave gaps, as amounts do. Identifiers and codes fill their range.
fn is_measure(column: &TableColumn) -> Option<bool> {
    let (min, max) = (column.min.as_ref()?.as_f64()?, column.max.as_ref()?.as_f64()?);
    let possible_values = match column.data_type {
        DataType::Decimal { scale, .. } => (max - min) * 10f64.powi(scale.into()),
        other if other.is_integer() => max - min,
        other => other.is_float().then_some(f64::INFINITY)?,
    };
    Some(min.abs() < max / 10.0 && (column.ndv? as f64) < possible_values * (1.0 - SKETCH_ERROR))
}

/// Whether a histogram is a straight line but for the noise of its sample.
fn is_uniform(bounds: &[Value], ndv: f64) -> bool {
    // Of many bounds, one in so many tells enough.
    const STEP: usize = 3;
    let place = |bound: &Value| Point::of(bound)?.coordinate();
    let Some((low, high)) = bounds.first().and_then(place).zip(bounds.last().and_then(place)) else {
        return false;
    };
    let is_on_line = |(index, bound): (usize, &Value)| {
        let expected = index as f64 / (bounds.len() - 1) as f64;
        place(bound)
            .is_some_and(|x| ((x - low) / (high - low) - expected).abs() <= UNIFORM_TOLERANCE + 1.0 / ndv)
    };
    bounds.iter().enumerate().step_by(if bounds.len() > 10 * STEP { STEP } else { 1 }).all(is_on_line)
}

/// Divides the rows and the distinct values that are not MCVs among the buckets.
fn fill_buckets(
    rest: &Bucket,
    bounds: &[Point],
    common: &[(Point, f64)],
    not_null: f64,
    rows: Option<f64>,
    is_discrete: bool,
) -> Vec<Bucket> {
    let Some((first, uppers)) = bounds.split_first() else { return Vec::new() };
    let (mut buckets, mut low, mut owed) = (Vec::new(), first.clone().before(), 0.0);
    let mut common = common.iter().peekable();
    for (count, upper) in uppers.iter().dedup_with_count() {
        let high: Bound = upper.clone().after();
        let inside = common.peeking_take_while(|(point, _)| point <= upper);
        let (listed, common_fraction) =
            inside.fold((0.0, 0.0), |(n, sum), (_, fraction)| (n + 1.0, sum + fraction));
        // A common value on a bound also fills a part of the next bucket.
        let fraction = count as f64 * not_null / uppers.len() as f64 - common_fraction - owed;
        owed = (-fraction).max(0.0);
        let room = integers_between(&low, &high).filter(|_| is_discrete).map(|room| room - listed);
        if room.is_none_or(|room| room > 0.0) {
            let fraction = fraction.max(rest.fraction / rest.distinct.max(uppers.len() as f64) / 2.0);
            buckets.push(Bucket {
                low,
                high: high.clone(),
                fraction,
                distinct: room.unwrap_or(f64::INFINITY),
            });
        }
        low = high;
    }
    let scale = ratio(rest.fraction, buckets.iter().map(|bucket| bucket.fraction).sum());
    let rooms: Vec<f64> = buckets.iter().map(|bucket| bucket.distinct).collect();
    for bucket in &mut buckets {
        bucket.fraction *= scale;
        bucket.distinct = bucket.distinct.min(bucket.fraction * rows.unwrap_or(f64::from(u32::MAX)));
    }
    let scale = ratio(rest.distinct, buckets.iter().map(|bucket| bucket.distinct).sum());
    for (bucket, room) in buckets.iter_mut().zip(rooms) {
        bucket.distinct = (bucket.distinct * scale).min(room);
    }
    buckets.dedup_by(|next, kept| {
        let merges = can_merge(kept, next);
        if merges {
            kept.high = next.high.clone();
            kept.fraction += next.fraction;
            kept.distinct += next.distinct;
        }
        merges
    });
    buckets
}

fn can_merge(a: &Bucket, b: &Bucket) -> bool {
    let width = |bucket: &Bucket| match (&bucket.low, &bucket.high) {
        (Bound::At(Point::Number(low), _), Bound::At(Point::Number(high), _)) => Some(high - low),
        _ => None,
    };
    let is_near_one = |ratio: f64| 1.0 / MERGE_TOLERANCE < ratio && ratio < MERGE_TOLERANCE;
    let more_rows = a.fraction / b.fraction;
    a.high == b.low
        && is_near_one(more_rows * b.distinct / a.distinct)
        && width(a).zip(width(b)).is_some_and(|(a, b)| is_near_one(more_rows * b / a))
}
