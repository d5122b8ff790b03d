//! Turns a table's statistics into distributions.

use std::cell::{OnceCell, RefCell};
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use itertools::Itertools;
use planner_core::{DataType, Table, TableColumn, Value};
use rustc_hash::FxHashMap;

use super::distribution::{Bucket, Distribution, ratio, whole_numbers};
use super::sample::Sample;
use super::set::{Cut, Point};

/// How far a sketch may count below the true number of distinct values.
pub(super) const SKETCH_ERROR: f64 = 0.05;
/// How far, as a share of all rows, a histogram may stray from a straight line and still count as even.
const EVEN_WITHIN: f64 = 0.015;
/// Neighbouring buckets become one if their values are equally common and equally dense within this factor.
const ALIKE_WITHIN: f64 = 1.2;

/// The tables of one query, each analysed once however often it is scanned.
#[derive(Debug, Default)]
pub(super) struct Tables(RefCell<FxHashMap<*const Table, Rc<Stored>>>);

impl Tables {
    pub fn get(&self, table: &Arc<Table>) -> Rc<Stored> {
        self.0.borrow_mut().entry(Arc::as_ptr(table)).or_insert_with(|| Rc::new(Stored::new(table))).clone()
    }
}

/// Some hot rows, and the value of the first.
pub(super) type Run = (Range<usize>, f64);

/// A table and what has been worked out about it.
#[derive(Debug)]
pub(super) struct Stored {
    pub table: Arc<Table>,
    pub rows: Option<f64>,
    /// Sets of positions that no two rows agree on: the catalog's keys, and columns with a value for each row.
    pub keys: Vec<Vec<usize>>,
    pub sample: Option<Sample>,
    hot_runs: RefCell<FxHashMap<usize, Rc<[Run]>>>,
    distributions: Vec<OnceCell<Rc<Distribution>>>,
}

impl Stored {
    fn new(table: &Arc<Table>) -> Self {
        let partition_rows =
            || table.partitions.iter().map(|p| p.rows.map(|rows| rows as f64)).sum::<Option<f64>>();
        let rows = table.rows.map(|rows| rows as f64).or_else(partition_rows).filter(|&rows| rows > 0.0);
        let is_unique = |column: &TableColumn| {
            column.ndv.zip(rows).is_some_and(|(ndv, rows)| ndv as f64 >= rows * (1.0 - SKETCH_ERROR))
        };
        let unique = table.columns.iter().positions(is_unique).map(|position| vec![position]);
        let declared = table.keys.iter().filter(|key| !key.is_empty()).cloned();
        let keys: Vec<Vec<usize>> = declared.chain(unique).collect();
        Self {
            sample: Sample::new(table, &keys),
            distributions: vec![OnceCell::new(); table.columns.len()],
            hot_runs: RefCell::default(),
            table: table.clone(),
            rows,
            keys,
        }
    }

    pub fn distribution(&self, position: usize) -> Rc<Distribution> {
        let Some((column, cell)) = self.table.columns.get(position).zip(self.distributions.get(position))
        else {
            return Rc::new(Distribution::unknown(1.0));
        };
        let describe = || {
            let listed =
                self.sample.as_ref().filter(|sample| sample.is_complete).and_then(|s| s.column(position));
            let listed =
                listed.map(|values| Distribution::listed(values.iter().map(|v| (Point::of(v), 1.0))));
            // A count of distinct values that has been set by hand wins over the rows.
            let listed = listed.filter(|listed| {
                column
                    .ndv
                    .is_none_or(|ndv| (ndv as f64 - listed.distinct()).abs() <= SKETCH_ERROR * ndv as f64)
            });
            let distribution = listed.or_else(|| self.by_partition(position));
            Distribution {
                whole: is_whole(column),
                ..distribution.unwrap_or_else(|| summarized(column, self.rows))
            }
        };
        cell.get_or_init(|| Rc::new(describe())).clone()
    }

    /// The distinct combinations of some columns, if the sample shows any of them twice.
    pub fn combinations(&self, positions: &[usize]) -> Option<f64> {
        let sample = self.sample.as_ref()?;
        let all = sample.combinations(positions)?;
        let distinct = |&position: &usize| (position, self.distribution(position).distinct());
        let (widest, distinct) = positions.iter().map(distinct).max_by(|a, b| a.1.total_cmp(&b.1))?;
        // The sample errs on the combinations much as it does on their widest column, whose count is known.
        let correction = sample.combinations(&[widest]).map_or(1.0, |estimate| distinct / estimate);
        Some((all * correction).min(self.rows?).max(distinct).max(1.0))
    }

    /// The hot rows in runs whose values of a unique column follow each other; empty unless they ascend.
    pub fn hot_runs(&self, position: usize) -> Rc<[Run]> {
        let find = || {
            let (column, mut runs) = (self.table.columns.get(position)?, Vec::<Run>::new());
            let (values, whole, mut start) = (&column.hot_rows, is_whole(column), 0);
            while let Some(first) = values.get(start) {
                let first = first.as_f64()?;
                if runs.last().is_some_and(|(rows, last)| first <= last + (rows.len() - 1) as f64) {
                    return None;
                }
                // Distinct whole numbers that ascend have no gap if the last is where it would be without one.
                let follows =
                    |row: usize| whole && values[row].as_f64() == Some(first + (row - start) as f64);
                let (mut last, mut end) = (start, values.len());
                while end - last > 1 {
                    let middle = last.midpoint(end);
                    if follows(middle) { last = middle } else { end = middle }
                }
                runs.push((start..end, first));
                start = end;
            }
            Some(runs.into())
        };
        self.hot_runs.borrow_mut().entry(position).or_insert_with(|| find().unwrap_or_default()).clone()
    }

    fn by_partition(&self, position: usize) -> Option<Distribution> {
        let place = self.table.partition_columns.iter().position(|&column| column == position)?;
        let partitions = &self.table.partitions;
        let are_counted = partitions.iter().all(|partition| partition.rows.is_some());
        let values = partitions.iter().filter_map(|partition| {
            let rows = partition.rows.filter(|_| are_counted).unwrap_or(1);
            Some((Point::of(partition.values.get(place)?), rows as f64))
        });
        Some(Distribution::listed(values)).filter(|listed| listed.total() > 0.0)
    }
}

fn is_whole(column: &TableColumn) -> bool {
    let is_day =
        |value: &Value| Point::of(value).and_then(|p| p.coordinate()).is_some_and(|x| x.fract() == 0.0);
    let is_days = || [&column.min, &column.max].iter().all(|end| end.as_ref().is_some_and(is_day));
    column.data_type.is_integer()
        || column.data_type == DataType::Date
        || column.data_type.is_text() && is_days()
}

/// From whichever of NULLs, distinct values, range, most common values and histogram are known.
fn summarized(column: &TableColumn, rows: Option<f64>) -> Distribution {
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
