//! Finds statistics that cannot be true, whatever they were read from.

use std::cmp::Ordering;

use planner_core::plan::{Warning, WarningCode};
use planner_core::{Catalog, Table, TableColumn, Value};

/// Engines count distinct values with a sketch, so a unique column may show somewhat more of them than rows.
const SKETCH_ERROR: f64 = 1.1;

/// Names each impossible statistic of `table` in a warning, and forgets those that would mislead.
pub(super) fn check_table(table: &mut Table, warnings: &mut Vec<Warning>) {
    let mut faults = Vec::new();
    if table.block_size.take_if(|size| *size == 0).is_some() {
        faults.push(unknown("block_size is 0"));
    }
    if table.hosts.take_if(|hosts| *hosts == 0).is_some() {
        faults.push(unknown("hosts is 0"));
    }
    let has_data = table.rows.max(table.bytes) > Some(0);
    if table.files.take_if(|files| *files == 0 && has_data).is_some() {
        faults.push(unknown("files is 0 although the table has data"));
    }
    faults.extend(check_samples(&mut table.columns));
    warnings.extend(faults.iter().map(|fault| corrupt(&table.name, "", fault)));

    let rows = credible_rows(table);
    for column in &mut table.columns {
        warnings.extend(check_column(&table.name, rows, column));
    }
}

/// The part of [`check_table`] that is about samples and histograms, for a table that gets them later.
pub(super) fn check_lists(table: &mut Table, warnings: &mut Vec<Warning>) {
    warnings.extend(check_samples(&mut table.columns).map(|fault| corrupt(&table.name, "", &fault)));
    for column in &mut table.columns {
        warnings.extend(check_histogram(column).map(|fault| corrupt(&table.name, &column.name, &fault)));
    }
}

/// Checks a column as a file's is checked, once one of its statistics, such as `orders.o_custkey.nulls`, was set.
pub fn check_statistic(catalog: &mut Catalog, path: &str) -> Vec<Warning> {
    let owner = path.rsplit_once('.').and_then(|(owner, _)| owner.rsplit_once('.'));
    let found = owner.and_then(|(table, column)| {
        let table = catalog.table(table).ok()?;
        Some((table.column_position(column).ok()?, Table::clone(table)))
    });
    let Some((position, mut table)) = found else { return Vec::new() };
    let warnings = check_column(&table.name, credible_rows(&table), &mut table.columns[position]);
    catalog.insert(table);
    warnings
}

/// With 0 rows in files that have bytes it is the row count that is wrong, and the planner says so.
fn credible_rows(table: &Table) -> Option<u64> {
    table.rows.filter(|&rows| rows > 0 || table.bytes.unwrap_or(0) == 0)
}

fn check_column(table: &str, rows: Option<u64>, column: &mut TableColumn) -> Vec<Warning> {
    let mut faults = check_values(column);
    faults.extend(rows.map(|rows| check_counts(column, rows)).unwrap_or_default());
    faults.iter().map(|fault| corrupt(table, &column.name, fault)).collect()
}

fn check_samples(columns: &mut [TableColumn]) -> impl Iterator<Item = String> + use<> {
    let of_sample = check_listed(columns, "samples", |column| &mut column.sample);
    of_sample.into_iter().chain(check_listed(columns, "hot_rows", |column| &mut column.hot_rows))
}

fn check_listed(
    columns: &mut [TableColumn],
    name: &str,
    list: fn(&mut TableColumn) -> &mut Vec<Value>,
) -> Option<String> {
    let mut sizes = columns.iter_mut().map(|column| list(column).len()).filter(|&size| size > 0);
    let first = sizes.next()?;
    sizes.any(|size| size != first).then(|| {
        columns.iter_mut().for_each(|column| list(column).clear());
        format!("the columns' {name} differ in length, so they are not used")
    })
}

fn check_counts(column: &mut TableColumn, rows: u64) -> Vec<String> {
    let mut faults = Vec::new();
    if let Some(nulls) = column.nulls.take_if(|nulls| *nulls > rows) {
        faults.push(unknown(&format!("nulls ({nulls}) is more than the table's rows ({rows})")));
    }
    // Impala plans with such a figure, so we keep it.
    if let Some(ndv) = column.ndv.filter(|&ndv| ndv as f64 > (rows as f64 * SKETCH_ERROR).ceil()) {
        faults
            .push(format!("ndv ({ndv}) is more than the table's rows ({rows}); one of them is out of date"));
    }
    let listed = column.most_common.iter().fold(0, |sum: u64, (_, rows)| sum.saturating_add(*rows));
    if listed > rows {
        faults.push(unknown(&format!("most_common counts more rows ({listed}) than the table has ({rows})")));
        column.most_common.clear();
    }
    faults
}

fn check_values(column: &mut TableColumn) -> Vec<String> {
    let mut faults = Vec::new();
    if let (Some(min), Some(max)) = (&column.min, &column.max)
        && !in_order(min, max)
    {
        faults.push(format!("min ({min}) is above max ({max}), so both are treated as unknown"));
        (column.min, column.max) = (None, None);
    }
    faults.extend(check_histogram(column));
    // Impala sizes rows by the average alone, so that is the one to keep.
    if let Some(average) = column.avg_size
        && let Some(max) = column.max_size.take_if(|max| (*max as f64) < average.floor())
    {
        faults.push(unknown(&format!("max_size ({max}) is below avg_size ({average})")));
    }
    faults
}

fn check_histogram(column: &mut TableColumn) -> Option<String> {
    (!column.histogram.is_sorted_by(in_order)).then(|| {
        column.histogram.clear();
        unknown("histogram is not in ascending order")
    })
}

fn in_order(low: &Value, high: &Value) -> bool {
    low.compare(high).is_some_and(Ordering::is_le)
}

fn unknown(fault: &str) -> String {
    format!("{fault}, so it is treated as unknown")
}

/// A warning about a column, or about the table itself if `column` is empty.
pub(super) fn corrupt(table: &str, column: &str, fault: &str) -> Warning {
    let dot = if column.is_empty() { "" } else { "." };
    Warning::new(WarningCode::CorruptStats, format!("`{table}{dot}{column}`: {fault}"))
}

pub(super) fn ignored(message: String) -> Warning {
    Warning::new(WarningCode::Ignored, message)
}

/// In a numeric column -1 may be a true bound. It stands for "unknown" where it cannot be one.
pub(super) fn forget_unknown_bounds(column: &mut TableColumn) {
    let number = |bound: &Option<Value>| bound.as_ref().filter(|_| column.data_type.is_numeric())?.as_f64();
    match (number(&column.min), number(&column.max)) {
        (Some(-1.0), Some(-1.0)) if column.ndv != Some(1) => (column.min, column.max) = (None, None),
        (Some(min), Some(-1.0)) if min > -1.0 => column.max = None,
        (Some(-1.0), Some(max)) if max < -1.0 => column.min = None,
        _ => {}
    }
}
