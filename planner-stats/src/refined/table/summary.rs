//! Turns one column's counts, range, common values and histogram into a distribution.

use itertools::Itertools;
use planner_core::{DataType, TableColumn, Value};

use crate::refined::shares::bucket::{Bucket, whole_numbers};
use crate::refined::shares::chance::ratio;
use crate::refined::shares::distribution::Distribution;
use crate::refined::shares::point::{Cut, Point};

/// How far, as a share of all rows, a histogram may stray from a straight line and still count as even.
const EVEN_WITHIN: f64 = 0.015;
/// Neighbouring buckets become one if their values are equally common and equally dense within this factor.
const ALIKE_WITHIN: f64 = 1.2;

/// Whether its values are whole numbers or days.
pub(crate) fn is_whole(column: &TableColumn) -> bool {
    let is_day =
        |value: &Value| Point::of(value).and_then(|p| p.coordinate()).is_some_and(|x| x.fract() == 0.0);
    let is_days = || [&column.min, &column.max].iter().all(|end| end.as_ref().is_some_and(is_day));
    column.data_type.is_integer()
        || column.data_type == DataType::Date
        || column.data_type.is_text() && is_days()
}

/// From whichever of NULLs, distinct values, range, most common values and histogram are known.
pub(crate) fn summarized(column: &TableColumn, rows: Option<f64>) -> Distribution {
    let share_of = |count: u64| rows.map(|rows| (count as f64 / rows).min(1.0));
    let point = |value: &Value| Point::among(value, column.data_type);
    let nulls = column.nulls.and_then(share_of).unwrap_or(0.0);
    let most = rows.map_or(f64::from(u32::MAX), |rows| (rows * (1.0 - nulls)).max(1.0));
    let boolean = (column.data_type == DataType::Boolean).then_some(2.0);
    let ndv = column.ndv.filter(|&ndv| ndv > 0).map(|ndv| (ndv as f64).min(most)).or(boolean);

    let histogram = if is_even(&column.histogram, ndv.unwrap_or(most)) { &[][..] } else { &column.histogram };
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
    let mut common: Vec<(Point, f64)> =
        column.most_common.iter().filter_map(|(value, count)| point(value).zip(share_of(*count))).collect();
    // A bound that repeats fills whole buckets by itself.
    let bucket_share = ratio(1.0 - nulls, bounds.len() as f64 - 1.0);
    let repeated = bounds.iter().dedup_with_count().filter(|&(count, _)| count > 1);
    common.extend(repeated.map(|(count, bound)| (bound.clone(), (count - 1) as f64 * bucket_share)));
    common.sort_by(|a, b| a.0.cmp(&b.0));
    common.dedup_by(|a, b| a.0 == b.0);

    let rest = 1.0 - nulls - common.iter().map(|(_, share)| share).sum::<f64>();
    let distinct = (ndv.unwrap_or(most) - common.len() as f64).max(1.0);
    let buckets = if rest * most < 0.5 || ndv.is_some_and(|ndv| ndv <= common.len() as f64) {
        Vec::new()
    } else {
        let rest = Bucket::anywhere(rest, distinct);
        let buckets = spread(&rest, &bounds, &common, 1.0 - nulls, rows, is_whole(column));
        if buckets.is_empty() { vec![rest] } else { buckets }
    };
    let guessed = ndv.is_none() && !buckets.is_empty();
    let may_hide_nulls = column.nulls.zip(rows).is_none();
    Distribution { nulls, common, buckets, guessed, may_hide_nulls, ..Distribution::default() }.normalized()
}

/// Whether a histogram is a straight line but for the noise of its sample.
fn is_even(bounds: &[Value], ndv: f64) -> bool {
    // Of many bounds, one in so many tells enough.
    const STEP: usize = 3;
    let place = |bound: &Value| Point::of(bound)?.coordinate();
    let Some((low, high)) = bounds.first().and_then(place).zip(bounds.last().and_then(place)) else {
        return false;
    };
    let is_on_line = |(index, bound): (usize, &Value)| {
        let expected = index as f64 / (bounds.len() - 1) as f64;
        place(bound).is_some_and(|x| ((x - low) / (high - low) - expected).abs() <= EVEN_WITHIN + 1.0 / ndv)
    };
    bounds.iter().enumerate().step_by(if bounds.len() > 10 * STEP { STEP } else { 1 }).all(is_on_line)
}

/// Shares out the rows and the distinct values that are not common among the histogram's buckets.
fn spread(
    rest: &Bucket,
    bounds: &[Point],
    common: &[(Point, f64)],
    not_null: f64,
    rows: Option<f64>,
    whole: bool,
) -> Vec<Bucket> {
    let Some((first, uppers)) = bounds.split_first() else { return Vec::new() };
    let (mut buckets, mut low, mut owed) = (Vec::new(), first.clone().before(), 0.0);
    let mut common = common.iter().peekable();
    for (count, upper) in uppers.iter().dedup_with_count() {
        let high: Cut = upper.clone().after();
        let inside = common.peeking_take_while(|(point, _)| point <= upper);
        let (listed, listed_share) = inside.fold((0.0, 0.0), |(n, sum), (_, share)| (n + 1.0, sum + share));
        // A common value on a bound also fills a part of the next bucket.
        let share = count as f64 * not_null / uppers.len() as f64 - listed_share - owed;
        owed = (-share).max(0.0);
        let room = whole_numbers(&low, &high).filter(|_| whole).map(|room| room - listed);
        if room.is_none_or(|room| room > 0.0) {
            let share = share.max(rest.share / rest.distinct.max(uppers.len() as f64) / 2.0);
            buckets.push(Bucket { low, high: high.clone(), share, distinct: room.unwrap_or(f64::INFINITY) });
        }
        low = high;
    }
    let scale = ratio(rest.share, buckets.iter().map(|bucket| bucket.share).sum());
    let rooms: Vec<f64> = buckets.iter().map(|bucket| bucket.distinct).collect();
    for bucket in &mut buckets {
        bucket.share *= scale;
        bucket.distinct = bucket.distinct.min(bucket.share * rows.unwrap_or(f64::from(u32::MAX)));
    }
    let scale = ratio(rest.distinct, buckets.iter().map(|bucket| bucket.distinct).sum());
    for (bucket, room) in buckets.iter_mut().zip(rooms) {
        bucket.distinct = (bucket.distinct * scale).min(room);
    }
    buckets.dedup_by(|next, kept| {
        let is_alike = are_alike(kept, next);
        if is_alike {
            kept.high = next.high.clone();
            kept.share += next.share;
            kept.distinct += next.distinct;
        }
        is_alike
    });
    buckets
}

fn are_alike(a: &Bucket, b: &Bucket) -> bool {
    let width = |bucket: &Bucket| match (&bucket.low, &bucket.high) {
        (Cut::At(Point::Number(low), _), Cut::At(Point::Number(high), _)) => Some(high - low),
        _ => None,
    };
    let is_near_one = |ratio: f64| 1.0 / ALIKE_WITHIN < ratio && ratio < ALIKE_WITHIN;
    let more_rows = a.share / b.share;
    a.high == b.low
        && is_near_one(more_rows * b.distinct / a.distinct)
        && width(a).zip(width(b)).is_some_and(|(a, b)| is_near_one(more_rows * b / a))
}
