//! A table's samples as weighted rows. A row's weight is 1 ÷ its inclusion probability, so the sum of the weights
//! that pass a predicate is an unbiased count (the Horvitz-Thompson estimator).

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::OnceLock;

use itertools::{Itertools, izip};
use planner_core::{DataType, SampleKey, Table, TableColumn, Value};
use rustc_hash::FxBuildHasher;

use super::sample_estimate::{Weight, sign};

/// What [`WeightedSample::hashes`] has for NULL, which matches nothing.
pub(crate) const NULL_HASH: u64 = 0;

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
    columns: Vec<OnceLock<Option<Vec<Value>>>>,
    hashes: Vec<OnceLock<Option<Vec<u64>>>>,
    weights: [OnceLock<Vec<Weight>>; 2],
    certain: OnceLock<Vec<usize>>,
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
            columns: vec![OnceLock::new(); table.columns.len()],
            hashes: vec![OnceLock::new(); table.columns.len()],
            weights: Default::default(),
            certain: OnceLock::new(),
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
        let lists =
            [&sample.sizes, &sample.frequencies, &sample.weights].map(|it| it.values(DataType::BigInt));
        let [Some(sizes), Some(frequencies), Some(weights)] = lists else { return None };
        let groups = izip!(sizes, frequencies, weights).map(|(size, frequency, weight)| {
            Some((size.as_f64()? as u32 as usize, frequency.as_f64()?, weight.as_f64()? / 100.0))
        });
        let groups: Vec<_> = groups.collect::<Option<_>>()?;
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
    pub fn column<'a>(&'a self, table: &'a Table, position: usize) -> Option<&'a [Value]> {
        let (column, cell) = table.columns.get(position).zip(self.columns.get(position))?;
        let values = match &self.storage {
            Storage::Uniform => &column.sample,
            Storage::Packed(index) => {
                cell.get_or_init(|| column.packed.get(*index)?.values(column.data_type)).as_ref()?
            }
            Storage::HotRows(others) => {
                let others = others.iter().map(|&row| column.sample.get(row).cloned());
                cell.get_or_init(|| column.hot_rows.iter().cloned().map(Some).chain(others).collect())
                    .as_ref()?
            }
        };
        (values.len() == self.len).then_some(values)
    }

    /// The hashes of a column's values. Equal numbers have equal hashes whatever their types.
    pub fn hashes(&self, table: &Table, position: usize) -> Option<&[u64]> {
        let hash = |value: &Value| match value {
            Value::Null => NULL_HASH,
            Value::Integer(number) => mix(*number as u64),
            Value::Text(text) => mix(FxBuildHasher.hash_one(text)),
            other => other
                .as_f64()
                .map_or(NULL_HASH, |x| mix(if x.fract() == 0.0 { x as i64 as u64 } else { x.to_bits() })),
        };
        let hashes = || Some(self.column(table, position)?.iter().map(hash).collect());
        self.hashes.get(position)?.get_or_init(hashes).as_deref()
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

    /// The rows that were certain to be sampled, and so stand for themselves alone.
    pub fn certain_rows(&self) -> &[usize] {
        let is_certain = |group: &&Group| group.weight == 1.0 && group.frequency == group.rows.len() as f64;
        self.certain
            .get_or_init(|| self.groups.iter().filter(is_certain).flat_map(|it| it.rows.clone()).collect())
    }
}

fn longest(table: &Table, list: fn(&TableColumn) -> &Vec<Value>) -> Option<usize> {
    table.columns.iter().map(|column| list(column).len()).max().filter(|&len| len > 0)
}

/// A step of SplitMix64, whose every output bit depends on every input bit.
#[inline]
pub(crate) fn mix(x: u64) -> u64 {
    let x = x.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}
