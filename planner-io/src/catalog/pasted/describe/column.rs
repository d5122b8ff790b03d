//! Reads the description of a column, which has its statistics once it has been analyzed.

use planner_core::{DataType, TableColumn, Value};

use super::Output;
use super::rows::Row;
use crate::ReadError;
use crate::catalog::literal::parse_value;
use crate::catalog::pasted::draft::typed_column;

/// In the order in which Spark prints them.
const STATISTICS: [&str; 6] = ["min", "max", "num_nulls", "distinct_count", "avg_col_len", "max_col_len"];

/// Whether `row` can be part of a column's description.
pub(super) fn has_key(row: &Row) -> bool {
    let key = &*row.key;
    let others = ["data_type", "comment", "default", "identity", "histogram"];
    row.is_pair && (STATISTICS.contains(&key) || others.contains(&key) || key.starts_with("bin_"))
}

pub(super) fn read(output: &mut Output) -> Result<TableColumn, ReadError> {
    // A paste that ends among the figures may end in the middle of one.
    output.is_cut_off |= output.rows.pop_if(|last| STATISTICS[..5].contains(&&*last.key)).is_some();
    let rows = &output.rows;
    let find = |key: &str| {
        rows.iter()
            .find(|row| row.key == key && !row.value.is_empty() && !row.value.eq_ignore_ascii_case("null"))
    };
    let first = &rows[0];
    let column = typed_column(first.whole(&first.value)?, find("data_type").map_or("", |row| &row.value));
    let mut column = column.map_err(|error| error.at(first.span.clone()))?;
    let count = |key: &str| {
        let unreadable = |row: &Row| {
            let error = ReadError::new(format!("cannot read `{:.60}` under `{key}`", row.value));
            error.at(row.span.clone()).with_help("expected a plain number, such as 1500000".to_owned())
        };
        find(key).map(|row| row.value.parse::<u64>().map_err(|_| unreadable(row))).transpose()
    };
    (column.nulls, column.ndv) = (count("num_nulls")?, count("distinct_count")?);
    let data_type = column.data_type;
    if data_type.is_variable_length() {
        (column.avg_size, column.max_size) =
            (count("avg_col_len")?.map(|size| size as f64), count("max_col_len")?);
    } else {
        // A timestamp is in the session's zone, as those in queries are, and ends in its offset: ` +0100`.
        let bound = |key| {
            let text = &*find(key)?.value;
            let local = text.rsplit_once(' ').filter(|(_, zone)| zone.starts_with(['+', '-']));
            parse_value(local.map_or(text, |(time, _)| time), data_type)
        };
        (column.min, column.max) = (bound("min"), bound("max"));
        column.histogram =
            find("histogram").and_then(|row| histogram(row, rows, data_type)).unwrap_or_default();
    }
    Ok(column)
}

/// The bounds of the bins, if all are there: `lower_bound: 0.0, upper_bound: 249.0, distinct_count: 249`.
fn histogram(summary: &Row, rows: &[Row], data_type: DataType) -> Option<Vec<Value>> {
    let figure = |row: &Row, name: &str| -> Option<f64> {
        row.value.split_once(name)?.1.split(',').next()?.trim().parse().ok()
    };
    let bins: Vec<&Row> =
        rows.iter().filter(|row| row.key.starts_with("bin_") && row.value.contains("distinct")).collect();
    if figure(summary, "num_of_bins:")? != bins.len() as f64 {
        return None;
    }
    // Bounds of every type are doubles: days and microseconds since 1970.
    let value = |number: f64| match data_type {
        DataType::Date => (number.abs() < 7e5).then_some(Value::Date(number as i32)),
        DataType::Timestamp => (number.abs() < 6e16).then_some(Value::Timestamp(number as i64)),
        _ => parse_value(&number.to_string(), data_type),
    };
    let bounds = [figure(bins.first()?, "lower_bound:")]
        .into_iter()
        .chain(bins.iter().map(|bin| figure(bin, "upper_bound:")));
    bounds.map(|bound| value(bound?)).collect()
}
