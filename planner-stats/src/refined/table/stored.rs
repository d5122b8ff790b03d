//! What a table's statistics and sample tell, worked out when it is first needed.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use planner_core::{Table, TableColumn};

use super::sample::Sample;
use super::summary::{is_whole, summarized};
use crate::refined::memo::Memo;
use crate::refined::shares::distribution::Distribution;
use crate::refined::shares::point::Point;

/// How far a sketch may count below the true number of distinct values.
pub(crate) const SKETCH_ERROR: f64 = 0.05;

/// What has been worked out about tables. It stays from one query to the next, while a table is in use.
#[derive(Debug, Default)]
pub struct TableCache(Memo<usize, Arc<Stored>>);

impl TableCache {
    pub(crate) fn get(&self, table: &Arc<Table>) -> Arc<Stored> {
        let own_references = |stored: &Stored| 1 + usize::from(stored.sample.is_some());
        let is_in_use = |stored: &Arc<Stored>| Arc::strong_count(&stored.table) > own_references(stored);
        self.0.get_or_prune(Arc::as_ptr(table).addr(), || Arc::new(Stored::new(table)), is_in_use)
    }
}

/// Some hot rows, and the value of the first.
pub(crate) type Run = (Range<usize>, f64);

/// A table and what has been worked out about it.
#[derive(Debug)]
pub(crate) struct Stored {
    pub table: Arc<Table>,
    pub rows: Option<f64>,
    /// Sets of positions that no two rows agree on: the catalog's keys, and columns with a value for each row.
    pub keys: Vec<Vec<usize>>,
    pub sample: Option<Sample>,
    hot_runs: Memo<usize, Arc<[Run]>>,
    distributions: Vec<OnceLock<Arc<Distribution>>>,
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
            distributions: vec![OnceLock::new(); table.columns.len()],
            hot_runs: Memo::default(),
            table: table.clone(),
            rows,
            keys,
        }
    }

    pub fn distribution(&self, position: usize) -> Arc<Distribution> {
        let Some((column, cell)) = self.table.columns.get(position).zip(self.distributions.get(position))
        else {
            return Arc::new(Distribution::unknown(1.0));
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
        cell.get_or_init(|| Arc::new(describe())).clone()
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
    pub fn hot_runs(&self, position: usize) -> Arc<[Run]> {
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
        self.hot_runs.get_or(position, || find().unwrap_or_default())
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
