//! Turns a table's statistics into distributions.

use std::cell::{OnceCell, RefCell};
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
const EVEN_WITHIN: f64 = 0.01;

/// The tables of one query, each analysed once however often it is scanned.
#[derive(Debug, Default)]
pub(super) struct Tables(RefCell<FxHashMap<*const Table, Rc<Stored>>>);

impl Tables {
    pub fn get(&self, table: &Arc<Table>) -> Rc<Stored> {
        self.0.borrow_mut().entry(Arc::as_ptr(table)).or_insert_with(|| Rc::new(Stored::new(table))).clone()
    }
}

/// A table and what has been worked out about it.
#[derive(Debug)]
pub(super) struct Stored {
    pub table: Arc<Table>,
    pub rows: Option<f64>,
    /// Sets of positions that no two rows agree on: the catalog's keys, and columns with a value for each row.
    pub keys: Vec<Vec<usize>>,
    pub sample: Option<Sample>,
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
        let all = sample.combinations(&positions.iter().copied().sorted_unstable().collect_vec())?;
        let distinct = |&position: &usize| (position, self.distribution(position).distinct());
        let (widest, distinct) = positions.iter().map(distinct).max_by(|a, b| a.1.total_cmp(&b.1))?;
        // The sample errs on the combinations much as it does on their widest column, whose count is known.
        let correction = sample.combinations(&[widest]).map_or(1.0, |estimate| distinct / estimate);
        Some((all * correction).min(self.rows?).max(distinct).max(1.0))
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

    let mut bounds: Vec<Point> = column.histogram.iter().filter_map(point).collect();
    if bounds.len() < 2 || !bounds.is_sorted() {
        bounds = [&column.min, &column.max].into_iter().filter_map(|end| point(end.as_ref()?)).collect();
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
        let bounds = without_noise(bounds, ndv.unwrap_or(most));
        let buckets = spread(&rest, &bounds, &common, 1.0 - nulls, rows, is_whole(column));
        if buckets.is_empty() { vec![rest] } else { buckets }
    };
    let guessed = ndv.is_none() && !buckets.is_empty();
    Distribution { nulls, common, buckets, guessed, ..Distribution::default() }.normalized()
}

/// Only the two ends of a histogram that is a straight line but for the noise of its sample.
fn without_noise(mut bounds: Vec<Point>, ndv: f64) -> Vec<Point> {
    let Some((low, high)) =
        bounds.first().and_then(Point::coordinate).zip(bounds.last().and_then(Point::coordinate))
    else {
        return bounds;
    };
    let last = bounds.len() - 1;
    let is_on_line = |(index, bound): (usize, &Point)| {
        let way = bound.coordinate().map(|x| (x - low) / (high - low));
        way.is_some_and(|way| (way - index as f64 / last as f64).abs() <= EVEN_WITHIN + 1.0 / ndv)
    };
    if last > 1 && bounds.iter().enumerate().all(is_on_line) {
        bounds.drain(1..last);
    }
    bounds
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
    buckets
}
