//! Shares a budget of bytes out among the tables, decides how each is sampled, and copies the sampled rows.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use planner_core::{Packed, RowSample, SampleKey, Table, TableColumn, Value};

use super::DataError;
use super::distinct::MinHash;
use super::domains::{self, ColumnId, is_key};
use super::key_sample::{Group, Importance, MIN_ROWS_PER_VALUE, draw};
use super::sample::uniform_rows;
use super::scan::Scanner;
use super::summary::values;

/// About the most that the samples add to a catalog of even keys, unless it has hundreds of tables.
const CATALOG_BYTES: f64 = 5e6;
/// Samples err more where a few keys have many of the rows, so the tables that are joined on such keys may take so
/// many times their part. A key is skewed if its commonest value has so many times the mean's rows.
const SKEWED_SHARE: f64 = 1.6;
const MIN_SKEW: f64 = 10.0;
/// The rows of all samples of one table. The most bounds the time that a query spends on them.
const MIN_ROWS: usize = 1_000;
const MAX_ROWS: usize = 64_000;
/// A table has a sample for each of its join keys, as long as each gets so many rows.
const MIN_ROWS_PER_KEY: usize = 2_000;
const MAX_KEYS: usize = 3;
/// A column that takes more for a row is left out, unless it is a join key.
const MAX_VALUE_BYTES: f64 = 12.0;
/// Columns that are copied at once. It bounds the memory that a wide table takes.
const COLUMNS_PER_PASS: usize = 16;

/// What is to be copied of one table.
#[derive(Default)]
struct Design {
    columns: Vec<usize>,
    /// What a row takes of the catalog's budget.
    row_bytes: f64,
    /// The rows of all its samples together; 0 if the uniform sample has the whole table.
    budget: usize,
    keys: Vec<usize>,
    samples: Vec<(Option<SampleKey>, Vec<Group>)>,
}

/// Adds the row samples to `tables`, each of which is read by the scanner at its position.
pub(super) fn add(
    tables: &mut [Table],
    scanners: &[Scanner],
    hashes: &BTreeMap<ColumnId, MinHash>,
) -> Result<(), DataError> {
    let domains = domains::find(tables, hashes);
    let mut designs = designs(tables, &domains);
    for domain in &domains {
        draw_domain(domain, tables, scanners, &mut designs)?;
    }
    for ((table, scanner), mut design) in tables.iter_mut().zip(scanners).zip(designs) {
        if design.budget > 0 && design.keys.is_empty() {
            let rows = uniform_rows(&table.name, design.budget as u64, scanner.layout.rows);
            design
                .samples
                .push((None, vec![Group { rows, frequency: scanner.layout.rows, probability: 1.0 }]));
        }
        copy(table, scanner, design)?;
    }
    Ok(())
}

fn designs(tables: &[Table], domains: &[Vec<ColumnId>]) -> Vec<Design> {
    let rows = |table: usize| tables[table].rows.unwrap_or(0).try_into().unwrap_or(usize::MAX);
    let mut designs: Vec<Design> = tables.iter().map(|_| Design::default()).collect();
    domains.iter().flatten().for_each(|&(table, column)| designs[table].keys.push(column));
    for (position, (table, design)) in tables.iter().zip(&mut designs).enumerate() {
        let sampled = rows(position).min(MAX_ROWS);
        for (index, column) in table.columns.iter().enumerate() {
            let bytes = packed_bytes(column, sampled);
            let is_wanted = bytes <= MAX_VALUE_BYTES || design.keys.contains(&index);
            if is_wanted && (1..rows(position)).contains(&column.sample.len()) {
                design.columns.push(index);
                design.row_bytes += bytes;
                design.budget = sampled;
            }
        }
    }
    let skewed = domains
        .iter()
        .filter(|domain| domain.iter().any(|&(table, column)| is_skewed(&tables[table], column)));
    for &(table, _) in skewed.flatten().unique_by(|(table, _)| table) {
        designs[table].row_bytes /= SKEWED_SHARE;
    }

    // Each table gets an equal part of what the cheaper ones have left.
    let bytes = |design: &Design| design.row_bytes * design.budget as f64;
    let mut left = CATALOG_BYTES;
    let by_bytes = designs.iter_mut().sorted_by(|a, b| bytes(a).total_cmp(&bytes(b)));
    for (design, tables_left) in by_bytes.zip((1..=tables.len()).rev()) {
        let affordable = (left / tables_left as f64 / design.row_bytes) as usize;
        design.budget = design.budget.min(affordable.max(MIN_ROWS));
        left -= bytes(design);
    }

    // A whole table has every partner, so only partial ones need to agree on their keys.
    let is_partial = (0..tables.len()).map(|table| (1..rows(table)).contains(&designs[table].budget));
    let is_partial = is_partial.collect_vec();
    designs.iter_mut().for_each(|design| design.keys.clear());
    for domain in domains {
        let partial = domain.iter().filter(|&&(table, _)| is_partial[table]).collect_vec();
        let wanted =
            partial.iter().filter(|(table, column)| partial.len() > 1 || is_key(&tables[*table], *column));
        wanted.for_each(|&&(table, column)| designs[table].keys.push(column));
    }
    // A table without such a key is stratified by a foreign key if all its values fit, which counts each one's rows.
    let strata = domains.iter().flatten().filter(|&&(table, column)| {
        let needed = tables[table].columns[column].ndv.unwrap_or(0).saturating_mul(MIN_ROWS_PER_VALUE.into());
        is_partial[table] && designs[table].keys.is_empty() && needed <= designs[table].budget as u64
    });
    for &(table, column) in strata.unique_by(|(table, _)| table).collect_vec() {
        designs[table].keys.push(column);
    }
    // The more values a key has, the less likely two independent samples are to share one.
    for (table, design) in tables.iter().zip(&mut designs) {
        design.keys.sort_by_key(|&column| Reverse(table.columns[column].ndv));
        design.keys.truncate((design.budget / MIN_ROWS_PER_KEY).clamp(1, MAX_KEYS));
    }
    designs
}

fn is_skewed(table: &Table, column: usize) -> bool {
    let TableColumn { most_common, ndv, nulls, .. } = &table.columns[column];
    let rows = table.rows.unwrap_or(0).saturating_sub(nulls.unwrap_or(0)) as f64;
    most_common.first().is_some_and(|&(_, most)| most as f64 * ndv.unwrap_or(0) as f64 >= MIN_SKEW * rows)
}

/// About what one value of a column takes in a sample of so many rows.
fn packed_bytes(column: &TableColumn, rows: usize) -> f64 {
    let ndv = column.ndv.unwrap_or(0) as f64;
    let entry = column.avg_size.or(column.data_type.is_float().then_some(8.0)).unwrap_or(0.0);
    (1.0 + ndv.max(1.0).log(32.0).min(4.0)) + entry * (ndv / rows.max(1) as f64).min(1.0)
}

fn draw_domain(
    domain: &[ColumnId],
    tables: &[Table],
    scanners: &[Scanner],
    designs: &mut [Design],
) -> Result<(), DataError> {
    let wanted = domain.iter().filter(|(table, column)| designs[*table].keys.contains(column)).collect_vec();
    let Some(&(table, first)) = domain.first().filter(|_| !wanted.is_empty()) else { return Ok(()) };
    let (name, first) = (&tables[table].name, &tables[table].columns[first]);
    let name = format!("{name}.{}", first.name).to_lowercase();
    let nulls = |table: usize, column: usize| tables[table].columns[column].nulls.unwrap_or(0);
    let referring = domain.iter().filter(|&&(table, column)| !is_key(&tables[table], column));
    let referring = referring.map(|&(table, column)| {
        (scanners[table], column, scanners[table].layout.rows.saturating_sub(nulls(table, column)))
    });
    let importance = Importance::count(&name, first.ndv.unwrap_or(1), referring)?;
    for &(table, column) in wanted {
        let (design, mut key) = (&mut designs[table], SampleKey::default());
        let budget = design.budget / design.keys.len();
        let (groups, rate) = draw(&scanners[table], column, nulls(table, column), &importance, budget)?;
        (key.column, key.domain, key.rate) = (column, name.clone(), rate.min(f32::MAX.into()) as f32);
        design.samples.push((Some(key), groups));
    }
    Ok(())
}

fn copy(table: &mut Table, scanner: &Scanner, design: Design) -> Result<(), DataError> {
    fn rows_of(groups: &[Group]) -> impl Iterator<Item = u64> {
        groups.iter().flat_map(|group| group.rows.iter().copied())
    }
    let rows = design.samples.iter().flat_map(|(_, groups)| rows_of(groups)).sorted_unstable().dedup();
    let rows = rows.collect_vec();
    let places = |groups| rows_of(groups).map(|row| rows.partition_point(|&other| other < row)).collect_vec();
    let places = design.samples.iter().map(|(_, groups)| places(groups)).collect_vec();
    for positions in design.columns.chunks(COLUMNS_PER_PASS) {
        for (&position, cells) in positions.iter().zip(scanner.copy(positions, &rows)?) {
            let column = &mut table.columns[position];
            let values = values(&cells, column.data_type, usize::MAX);
            if values.len() == rows.len() {
                let packed = |places: &Vec<usize>| Packed::new(places.iter().map(|&place| &values[place]));
                column.packed = places.iter().map(packed).collect();
            }
        }
    }
    for (key, groups) in design.samples {
        let list = |figure: fn(&Group) -> i64| {
            Packed::new(groups.iter().map(|group| Value::Integer(figure(group))).collect_vec().iter())
        };
        let mut sample = RowSample::default();
        (sample.rows, sample.key) = (scanner.layout.rows, key);
        sample.sizes = list(|group| group.rows.len() as i64);
        sample.frequencies = list(|group| group.frequency as i64);
        sample.weights = list(|group| (100.0 / group.probability).round() as i64);
        table.row_samples.push(sample);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use planner_core::DataType;

    use super::*;

    #[test]
    fn tables_that_are_joined_on_a_skewed_key_get_more_rows() {
        let budgets = |commonest: u64| {
            let mut column = TableColumn::new("k", DataType::Int).with_ndv(1000);
            (column.sample, column.most_common) = (vec![1.into()], vec![(1.into(), commonest)]);
            let tables =
                ["a", "b", "c"].map(|name| Table::new(name, vec![column.clone(); 40]).with_rows(1_000_000));
            designs(&tables, &[vec![(0, 0), (1, 0)]]).iter().map(|design| design.budget as f64).collect_vec()
        };
        let growth = budgets(10_000).into_iter().zip(budgets(9_000)).map(|(skewed, even)| skewed / even);
        assert_eq!(growth.map(|growth| (growth * 100.0).round()).collect_vec(), [160.0, 160.0, 100.0]);
    }
}
