//! Histograms, keys and samples of a table, derived from the catalog on first use.

use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use planner_core::{DataType, Table, TableColumn};

use super::summary::{from_statistics, is_discrete};
use super::uniform::UniformSample;
use super::weighted::WeightedSample;
use crate::refined::histogram::Histogram;
use crate::refined::histogram::point::Point;
use crate::refined::memo::Memo;

/// How far a sketch may count below the true number of distinct values.
pub(crate) const SKETCH_ERROR: f64 = 0.05;

/// The histograms and decoded samples of tables. Keep one from query to query: it drops a table that is no longer in
/// use.
#[derive(Debug, Default)]
pub struct TableCache(Memo<usize, Arc<TableStats>>);

impl TableCache {
    pub(crate) fn get(&self, table: &Arc<Table>) -> Arc<TableStats> {
        let own_references = |stats: &TableStats| 1 + usize::from(stats.sample.is_some());
        let is_in_use = |stats: &Arc<TableStats>| Arc::strong_count(&stats.table) > own_references(stats);
        self.0.get_or_prune(Arc::as_ptr(table).addr(), || Arc::new(TableStats::new(table)), is_in_use)
    }
}

/// A table, and the statistics derived from its catalog entry.
#[derive(Debug)]
pub(crate) struct TableStats {
    pub table: Arc<Table>,
    pub rows: Option<f64>,
    /// Unique keys, by position: the catalog's, and columns whose NDV is near the row count.
    pub keys: Vec<Vec<usize>>,
    pub sample: Option<UniformSample>,
    uniform: OnceLock<Option<WeightedSample>>,
    weighted: OnceLock<Vec<WeightedSample>>,
    histograms: Vec<OnceLock<Arc<Histogram>>>,
}

impl TableStats {
    pub fn new(table: &Arc<Table>) -> Self {
        let partition_rows =
            || table.partitions.iter().map(|p| p.rows.map(|rows| rows as f64)).sum::<Option<f64>>();
        let rows = table.rows.map(|rows| rows as f64).or_else(partition_rows).filter(|&rows| rows > 0.0);
        let is_unique = |column: &TableColumn| {
            column.ndv.zip(rows).is_some_and(|(ndv, rows)| ndv as f64 >= rows * (1.0 - SKETCH_ERROR))
        };
        // An NDV is too rough to show a few duplicates, but a sample by the column counts them.
        let repeats = |position: usize| {
            let mut samples = table.row_samples.iter();
            let sample = samples.find(|it| it.key.as_ref().is_some_and(|key| key.column == position));
            let frequencies = sample.and_then(|it| it.frequencies.coded(DataType::BigInt));
            frequencies.is_some_and(|all| all.codes().iter().any(|&frequency| frequency > 1))
        };
        let unique = table.columns.iter().positions(is_unique).filter(|&position| !repeats(position));
        let unique = unique.map(|position| vec![position]);
        let declared = table.keys.iter().filter(|key| !key.is_empty()).cloned();
        let keys: Vec<Vec<usize>> = declared.chain(unique).collect();
        Self {
            sample: UniformSample::new(table),
            histograms: vec![OnceLock::new(); table.columns.len()],
            uniform: OnceLock::new(),
            weighted: OnceLock::new(),
            table: table.clone(),
            rows,
            keys,
        }
    }

    pub fn histogram(&self, position: usize) -> Arc<Histogram> {
        let Some((column, cell)) = self.table.columns.get(position).zip(self.histograms.get(position)) else {
            return Arc::new(Histogram::unknown(1.0));
        };
        let describe = || {
            let listed =
                self.sample.as_ref().filter(|sample| sample.is_complete).and_then(|s| s.column(position));
            let listed =
                listed.map(|values| Histogram::of_values(values.iter().map(|v| (Point::of(v), 1.0))));
            // A count of distinct values that has been set by hand wins over the rows.
            let listed = listed.filter(|listed| {
                column
                    .ndv
                    .is_none_or(|ndv| (ndv as f64 - listed.distinct()).abs() <= SKETCH_ERROR * ndv as f64)
            });
            let histogram = listed.or_else(|| self.by_partition(position));
            Histogram {
                is_discrete: is_discrete(column),
                ..histogram.unwrap_or_else(|| from_statistics(column, self.rows))
            }
        };
        cell.get_or_init(|| Arc::new(describe())).clone()
    }

    /// The distinct combinations of some columns, if the sample shows any of them twice.
    pub fn combinations(&self, positions: &[usize]) -> Option<f64> {
        let sample = self.sample.as_ref()?;
        let all = sample.combinations(positions)?;
        let distinct = |&position: &usize| (position, self.histogram(position).distinct());
        let (widest, distinct) = positions.iter().map(distinct).max_by(|a, b| a.1.total_cmp(&b.1))?;
        // The sample errs on the combinations much as it does on their widest column, whose count is known.
        let correction = sample.combinations(&[widest]).map_or(1.0, |estimate| distinct / estimate);
        Some((all * correction).min(self.rows?).max(distinct).max(1.0))
    }

    /// The uniform sample, with its weights.
    pub fn uniform(&self) -> Option<&WeightedSample> {
        self.uniform.get_or_init(|| WeightedSample::uniform(&self.table, self.rows?)).as_ref()
    }

    /// The best samples that the catalog has. The first is for filters: the one by a unique key, or the most even.
    pub fn weighted(&self) -> &[WeightedSample] {
        self.weighted.get_or_init(|| {
            let (table, Some(rows)) = (&*self.table, self.rows) else { return Vec::new() };
            let packed =
                (0..table.row_samples.len()).filter_map(|index| WeightedSample::packed(table, index));
            let mut samples = packed.collect_vec();
            let is_by_unique_key =
                |it: &WeightedSample| it.key.as_ref().is_some_and(|key| self.is_unique(key.column));
            samples.sort_by_key(|sample| (!is_by_unique_key(sample), sample.mean_weight as u64));
            if samples.is_empty() {
                let with_hot_rows = WeightedSample::with_hot_rows(table, rows, &self.keys);
                samples.extend(with_hot_rows.or_else(|| WeightedSample::uniform(table, rows)));
            }
            samples
        })
    }

    pub fn is_unique(&self, position: usize) -> bool {
        self.keys.iter().any(|key| key[..] == [position])
    }

    fn by_partition(&self, position: usize) -> Option<Histogram> {
        let place = self.table.partition_columns.iter().position(|&column| column == position)?;
        let partitions = &self.table.partitions;
        let are_counted = partitions.iter().all(|partition| partition.rows.is_some());
        let values = partitions.iter().filter_map(|partition| {
            let rows = partition.rows.filter(|_| are_counted).unwrap_or(1);
            Some((Point::of(partition.values.get(place)?), rows as f64))
        });
        Some(Histogram::of_values(values)).filter(|listed| listed.total() > 0.0)
    }
}
