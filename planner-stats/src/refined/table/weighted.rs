//! A table's samples as weighted rows. A row's weight is 1 ÷ its inclusion probability, so the sum of the weights
//! that pass a predicate is an unbiased count (the Horvitz-Thompson estimator).

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use itertools::{Itertools, izip};
use planner_core::internal::Coded;
use planner_core::{DataType, Packed, SampleKey, Table, TableColumn, Value};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::certain::CertainKeys;
use super::hash::{NULL_HASH, hash, mix};
use super::sample_estimate::{Weight, sign};

/// Where the catalog has a sample's values.
#[derive(Debug)]
enum Storage {
    Uniform,
    /// The hot rows, then these rows of the uniform sample, which are the ones that are not hot.
    HotRows(Vec<usize>),
    /// A position among the table's row samples.
    Packed(usize),
}

/// Rows that were drawn uniformly from `frequency` rows, all of which had the probability `1 / weight` to be drawn from.
#[derive(Debug)]
struct Group {
    rows: Range<usize>,
    frequency: f64,
    weight: f64,
}

impl Group {
    /// The rows that come into the sample or stay out of it together: the whole group, unless that was certain.
    fn unit(&self) -> f64 {
        self.frequency * if self.weight > 1.0 { self.weight } else { 1.0 / self.rows.len() as f64 }
    }
}

#[derive(Debug)]
pub(crate) struct WeightedSample {
    storage: Storage,
    groups: Vec<Group>,
    seed: u64,
    pub len: usize,
    pub key: Option<SampleKey>,
    /// The table's rows when it was drawn.
    pub table_rows: f64,
    /// The fraction of those that are in a sampled group.
    pub coverage: f64,
    /// How many rows one draw stands for, on average over the table's rows; 1 if it has them all.
    pub mean_weight: f64,
    columns: Vec<SampledColumn>,
    weights: [OnceLock<Vec<Weight>>; 2],
}

/// What has been worked out of one column so far.
#[derive(Debug, Default)]
struct SampledColumn {
    values: OnceLock<Option<Coded>>,
    hashes: OnceLock<Option<Vec<u64>>>,
    totals: [OnceLock<Option<Arc<Totals>>>; 2],
    certain: OnceLock<Option<CertainKeys>>,
}

/// The total weight of some rows for each hash of a key.
pub(crate) type Totals = FxHashMap<u64, Weight>;

/// Adds up weights by their key's hash, and leaves out NULL's. It makes room for `expected` of them at once.
pub(crate) fn totals(weights: impl Iterator<Item = (u64, Weight)>, expected: usize) -> Totals {
    // Rows are sorted by the sample's key, so equal keys often follow each other.
    let mut runs = Vec::<(u64, Weight)>::with_capacity(expected);
    weights.for_each(|(key, weight)| match runs.last_mut() {
        Some((last, total)) if *last == key => *total += weight,
        _ => runs.push((key, weight)),
    });
    let mut totals = Totals::with_capacity_and_hasher(runs.len(), FxBuildHasher);
    runs.into_iter().for_each(|(key, weight)| *totals.entry(key).or_default() += weight);
    totals.remove(&NULL_HASH);
    totals
}

impl WeightedSample {
    /// From each group's size, frequency and weight.
    fn new(
        table: &Table,
        storage: Storage,
        rows: f64,
        groups: impl IntoIterator<Item = (usize, f64, f64)>,
    ) -> Self {
        let mut len = 0;
        let group = |(size, frequency, weight): (usize, f64, f64)| {
            len += size;
            Group { rows: len - size..len, frequency: frequency.max(size as f64), weight: weight.max(1.0) }
        };
        let groups = groups.into_iter().filter(|&(size, ..)| size > 0).map(group).collect_vec();
        let sum = |figure: fn(&Group) -> f64| groups.iter().map(figure).sum::<f64>();
        let index = if let Storage::Packed(index) = storage { index } else { usize::MAX };
        Self {
            coverage: sum(|it| it.frequency) / rows,
            mean_weight: sum(|it| it.frequency * it.weight * it.unit()) / sum(|it| it.frequency * it.weight),
            seed: mix(FxBuildHasher.hash_one((&table.name, index))),
            key: None,
            table_rows: rows,
            columns: table.columns.iter().map(|_| SampledColumn::default()).collect(),
            weights: Default::default(),
            storage,
            groups,
            len,
        }
    }

    /// The rows in the columns' `sample`.
    pub fn uniform(table: &Table, rows: f64) -> Option<Self> {
        let len = longest(table, |column| &column.sample)?;
        Some(Self::new(table, Storage::Uniform, rows, [(len, rows, 1.0)]))
    }

    /// The rows in the columns' `hot_rows`, each for itself, and the uniform sample for all others.
    pub fn with_hot_rows(table: &Table, rows: f64, keys: &[Vec<usize>]) -> Option<Self> {
        let (hot, uniform) =
            (longest(table, |column| &column.hot_rows)?, longest(table, |column| &column.sample)?);
        let is_listed =
            |column: &&TableColumn| column.hot_rows.len() == hot && column.sample.len() == uniform;
        let unique = keys.iter().filter_map(|key| table.columns.get(*key.iter().exactly_one().ok()?));
        let key = { unique }.find(is_listed)?;
        let hot_keys: rustc_hash::FxHashSet<&Value> = key.hot_rows.iter().collect();
        let others = key.sample.iter().positions(|value| !hot_keys.contains(value)).collect_vec();
        let groups = [(hot, hot as f64, 1.0), (others.len(), rows - hot as f64, 1.0)];
        Some(Self::new(table, Storage::HotRows(others), rows, groups))
    }

    /// One of the table's `row_samples`; `None` if it is damaged.
    pub fn packed(table: &Table, index: usize) -> Option<Self> {
        let sample = table.row_samples.get(index).filter(|sample| sample.rows > 0)?;
        let numbers = |list: &Packed| list.coded(DataType::BigInt).filter(|it| it.dictionary().is_none());
        let lists = [numbers(&sample.sizes)?, numbers(&sample.frequencies)?, numbers(&sample.weights)?];
        let [sizes, frequencies, weights] = lists.each_ref().map(Coded::codes);
        let groups = izip!(sizes, frequencies, weights).map(|(&size, &frequency, &weight)| {
            (size.clamp(0, u32::MAX.into()) as usize, frequency as f64, weight as f64 / 100.0)
        });
        let weighted = Self::new(table, Storage::Packed(index), sample.rows as f64, groups);
        // Each value takes a byte at least.
        let bytes =
            table.columns.iter().filter_map(|column| Some(column.packed.get(index)?.0.len())).max()?;
        (1..bytes).contains(&weighted.len).then(|| Self { key: sample.key.clone(), ..weighted })
    }

    pub fn is_complete(&self) -> bool {
        self.len as f64 >= self.table_rows && self.mean_weight <= 1.0
    }

    /// A column's values, if the sample has them.
    pub fn column(&self, table: &Table, position: usize) -> Option<&Coded> {
        let (column, known) = table.columns.get(position).zip(self.columns.get(position))?;
        let read = || match &self.storage {
            Storage::Uniform => Some(Coded::new(column.sample.iter())),
            Storage::Packed(index) => column.packed.get(*index)?.coded(column.data_type),
            Storage::HotRows(others) => {
                let others = others.iter().filter_map(|&row| column.sample.get(row));
                Some(Coded::new(column.hot_rows.iter().chain(others)))
            }
        };
        known.values.get_or_init(|| read().filter(|values| values.codes().len() == self.len)).as_ref()
    }

    /// The hashes of a column's values.
    pub fn hashes(&self, table: &Table, position: usize) -> Option<&[u64]> {
        let hashes = || {
            let column = self.column(table, position)?;
            Some(column.codes().iter().map(|&code| hash(&column.decode(code))).collect())
        };
        self.columns.get(position)?.hashes.get_or_init(hashes).as_deref()
    }

    /// The [`weights`](Self::weights) of all rows, added up by a column.
    pub fn totals(&self, table: &Table, position: usize, in_table: bool) -> Option<Arc<Totals>> {
        let add_up = || {
            let weights = self.hashes(table, position)?.iter().zip(self.weights(in_table));
            Some(Arc::new(totals(weights.map(|(&hash, &weight)| (hash, weight)), self.len)))
        };
        self.columns.get(position)?.totals[usize::from(in_table)].get_or_init(add_up).clone()
    }

    /// How many rows each row stands for: in the whole table, or only in its group if another sample, which has
    /// no group that this one lacks, accounts for the probability of the group.
    pub fn weights(&self, in_table: bool) -> &[Weight] {
        self.weights[usize::from(in_table)].get_or_init(|| {
            let mut weights = Vec::with_capacity(self.len);
            for Group { rows, frequency, weight } in &self.groups {
                let weight = if in_table { *weight as f32 } else { 1.0 };
                let (spread, hash) = ((1.0 - 1.0 / weight).sqrt(), mix(!self.seed ^ rows.start as u64));
                let of_group = Weight::new(weight, |lane| spread * sign(hash, lane));
                let (size, each) = (rows.len() as f32, (frequency / rows.len() as f64) as f32);
                if each == 1.0 {
                    weights.resize(rows.end, of_group);
                    continue;
                }
                // The group's rows were counted, so their noise adds up to nothing.
                let hashes = rows.clone().map(|row| mix(self.seed ^ row as u64));
                let mean = Weight::mean_signs(hashes.clone());
                let spread = ((1.0 - 1.0 / each) * size / (size - 1.0).max(1.0)).sqrt();
                let of_row = |hash| Weight::new(each, |lane| spread * (sign(hash, lane) - mean[lane]));
                weights.extend(hashes.map(|hash| of_group * of_row(hash)));
            }
            weights
        })
    }

    /// The weight of some rows together.
    pub fn total(&self, rows: &[usize]) -> Weight {
        let (weights, mut total) = (self.weights(true), Weight::default());
        rows.iter().for_each(|&row| total += weights[row]);
        total
    }

    /// A unique key in the rows that were certain to be sampled, and so stand for themselves alone.
    pub fn certain_keys(&self, table: &Table, position: usize) -> Option<&CertainKeys> {
        let is_certain = |group: &&Group| group.weight == 1.0 && group.frequency == group.rows.len() as f64;
        let rows = self.groups.iter().filter(is_certain).flat_map(|it| it.rows.clone());
        let certain = &self.columns.get(position)?.certain;
        certain.get_or_init(|| CertainKeys::new(self.column(table, position)?, rows)).as_ref()
    }
}

fn longest(table: &Table, list: fn(&TableColumn) -> &Vec<Value>) -> Option<usize> {
    table.columns.iter().map(|column| list(column).len()).max().filter(|&len| len > 0)
}
