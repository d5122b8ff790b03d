//! Copies the rows that other tables refer to most: best sellers, or the few years of a calendar that have sales.
//!
//! A join's size turns on whether these rows pass a filter, and a uniform sample seldom has them. Parquet
//! records no foreign keys, so the values tell: a column may refer to a key if it stays within its range.

use std::ops::RangeInclusive;
use std::sync::Mutex;

use itertools::Itertools;
use parquet::errors::ParquetError;
use planner_core::{DataType, Table, TableColumn, Value};

use super::DataError;
use super::cell::{Cell, Kept};
use super::scan::{RowGroup, Scanner, lock};
use super::summary::{ALL_VALUES, SAMPLE_BYTES, values};

/// The most rows that are copied from one table.
const HOT_ROWS: usize = 2_500;

type Keys = RangeInclusive<i128>;

/// Fills in the hot rows of `tables[position]`, which `scanner` reads.
pub(super) fn add(tables: &mut [Table], position: usize, scanner: &Scanner) -> Result<(), DataError> {
    let Some((key, wanted)) = wanted(&tables[position], tables) else { return Ok(()) };
    let rows = Mutex::new(Vec::new());
    scanner.in_parallel(scanner.row_groups(), |group| {
        let found = group.decoding(|| read(&group, scanner, key, &wanted))?;
        let mut rows = lock(&rows);
        rows.extend(found);
        rows.sort_by(|a: &Vec<Kept>, b| a[key].cmp(&b[key]));
        rows.truncate(HOT_ROWS);
        Ok(())
    })?;
    let rows = lock(&rows);
    for (index, column) in tables[position].columns.iter_mut().enumerate() {
        if !column.sample.is_empty() {
            column.hot_rows = values(rows.iter().map(|row| &row[index]), column.data_type, SAMPLE_BYTES);
        }
    }
    Ok(())
}

/// The position of a table's key, and the ascending ranges of it to copy.
fn wanted(table: &Table, tables: &[Table]) -> Option<(usize, Vec<Keys>)> {
    let mut keys = table.keys.iter().filter_map(|key| key.iter().copied().exactly_one().ok());
    let (position, all) = keys.find_map(|position| Some((position, range(&table.columns[position])?)))?;
    let (key, rows) = (&table.columns[position], table.rows?);
    if key.sample.is_empty() || key.sample.len() as u64 == rows {
        return None;
    }
    let density = rows as f64 / width(&all);
    let mut wanted: Vec<Keys> = Vec::new();
    for (keys, _) in referred_to(key, &all, density, tables).into_iter().sorted_by(|a, b| b.1.total_cmp(&a.1))
    {
        let more = united(&wanted, keys);
        if more.iter().map(|keys| (width(keys) * density).ceil()).sum::<f64>() <= HOT_ROWS as f64 {
            wanted = more;
        }
    }
    Some((position, wanted)).filter(|(_, wanted)| !wanted.is_empty())
}

/// The ranges of a key that other columns seem to refer to, each with the rows that refer to one of its values.
/// `density` is the share of `all` its range that the key has.
fn referred_to(key: &TableColumn, all: &Keys, density: f64, tables: &[Table]) -> Vec<(Keys, f64)> {
    let mut ranges = Vec::new();
    for (table, column) in
        tables.iter().flat_map(|table| table.columns.iter().map(move |column| (table, column)))
    {
        let is_inside = |used: &Keys| all.contains(used.start()) && all.contains(used.end());
        let is_same_kind = column.data_type.is_integer() == key.data_type.is_integer();
        let Some(used) = range(column).filter(|used| is_same_kind && is_inside(used)) else { continue };
        // Counts and codes lie within the range of most keys too, but have few values or start near 0.
        let is_count_or_code =
            (used.start() - all.start()) as f64 <= width(&used) || column.ndv <= Some(ALL_VALUES);
        if width(&used) >= width(all) / 2.0 {
            let common =
                column.most_common.iter().filter_map(|(value, rows)| Some((number(value)?, *rows as f64)));
            ranges.extend(common.map(|(key, rows)| (key..=key, rows)));
        } else if !is_count_or_code {
            let each = table.rows.unwrap_or(0) as f64 / (width(&used) * density);
            ranges.push((used, each));
        }
    }
    ranges
}

/// Ascending ranges with one more, merged where they overlap.
fn united(ranges: &[Keys], another: Keys) -> Vec<Keys> {
    let joined = |a: Keys, b: Keys| {
        if b.start() <= a.end() { Ok(*a.start()..=*a.end().max(b.end())) } else { Err((a, b)) }
    };
    ranges.iter().cloned().merge_by([another], |a, b| a.start() <= b.start()).coalesce(joined).collect()
}

fn width(keys: &Keys) -> f64 {
    (keys.end() - keys.start() + 1) as f64
}

fn range(column: &TableColumn) -> Option<Keys> {
    let is_whole = column.data_type.is_integer() || column.data_type == DataType::Date;
    Some(number(column.min.as_ref()?)?..=number(column.max.as_ref()?)?).filter(|_| is_whole)
}

fn number(value: &Value) -> Option<i128> {
    if let Cell::Number(number) = Cell::from(value) { Some(number) } else { None }
}

/// The rows of a group whose key is wanted.
fn read(
    group: &RowGroup,
    scanner: &Scanner,
    key: usize,
    wanted: &[Keys],
) -> Result<Vec<Vec<Kept>>, ParquetError> {
    let columns = &scanner.layout.columns;
    let (mut offsets, mut offset) = (Vec::new(), 0);
    group.chunk(&columns[key])?.read(group.rows, |cell| {
        if let Cell::Number(key) = cell
            && wanted
                .get(wanted.partition_point(|keys| *keys.end() < key))
                .is_some_and(|keys| keys.contains(&key))
        {
            offsets.push(offset);
        }
        offset += 1;
    })?;
    offsets.truncate(HOT_ROWS);
    let Some(&last) = offsets.last() else { return Ok(Vec::new()) };
    let mut rows = vec![vec![Cell::Null; columns.len()]; offsets.len()];
    for (index, column) in columns.iter().enumerate() {
        let (mut pending, mut offset) = (offsets.iter().zip(&mut rows).peekable(), 0);
        group.chunk(column)?.read(last + 1, |cell| {
            if let Some((_, row)) = pending.next_if(|(wanted, _)| **wanted == offset) {
                row[index] = cell.keep();
            }
            offset += 1;
        })?;
    }
    Ok(rows)
}
