//! Turns a column's sketch into its statistics.

use std::cmp::Reverse;

use itertools::Itertools;
use planner_core::{DataType, TableColumn, Value};

use super::cell::{Cell, Kept, NOT_A_NUMBER};
use super::layout::Column;
use super::sample::SampleRows;
use super::sketch::{Distinct, Sketch};

/// A column with up to so many values lists them all.
pub(super) const ALL_VALUES: u64 = 256;
const MAX_COMMON_VALUES: usize = 100;
const BUCKETS: u64 = 100;
/// The most text in one column's sample, and in its histogram.
const SAMPLE_BYTES: usize = 64_000;
const HISTOGRAM_BYTES: usize = 4_000;

pub(super) fn summarize(
    column: &Column,
    sketch: &Sketch,
    rows: &SampleRows,
    with_values: bool,
) -> TableColumn {
    let data_type = column.data_type;
    let ndv = match &sketch.bounds.0 {
        Some([Cell::Number(least), Cell::Number(greatest)]) if !data_type.is_float() => {
            let in_range = u64::try_from(greatest.abs_diff(*least)).unwrap_or(u64::MAX).saturating_add(1);
            sketch.distinct.len(sketch.values).min(in_range)
        }
        _ => sketch.distinct.len(sketch.values),
    };
    let mut summary = TableColumn::new(&column.name, data_type).with_ndv(ndv);
    summary.nulls = Some(sketch.nulls);
    if data_type.is_text() {
        let average = sketch.total_bytes as f64 / sketch.values.max(1) as f64;
        summary.avg_size = Some((average * 1e4).round() / 1e4);
        summary.max_size = Some(sketch.longest as u64);
    }
    if let Some([least, greatest]) = sketch.bounds.0.as_ref().filter(|_| with_values || !data_type.is_text())
    {
        (summary.min, summary.max) = (least.value(data_type), greatest.value(data_type));
    }
    if with_values {
        let frequencies = frequencies(sketch);
        summary.most_common = most_common(&frequencies, sketch, ndv, data_type);
        if (summary.most_common.len() as u64) < ndv {
            summary.histogram = values(histogram(&frequencies, sketch), data_type, HISTOGRAM_BYTES);
        }
        let written = sketch.sample.iter().filter(|(row, _)| rows.is_written(*row));
        summary.sample = values(written.map(|(_, cell)| cell), data_type, SAMPLE_BYTES);
    }
    summary
}

/// The values in ascending order, with their rows: in the table if they were counted, else in the sample.
fn frequencies(sketch: &Sketch) -> Vec<(&Kept, u64)> {
    match &sketch.distinct {
        Distinct::Counted(counts) => counts.values().map(|(cell, rows)| (cell, *rows)).sorted().collect(),
        Distinct::Estimated(..) => {
            let cells = sketch.sample.iter().map(|(_, cell)| cell).filter(|cell| **cell != Cell::Null);
            cells.sorted().dedup_with_count().map(|(rows, cell)| (cell, rows as u64)).collect()
        }
    }
}

/// All values of a column that has few. Of another, those that are more common than chance explains.
fn most_common(
    frequencies: &[(&Kept, u64)],
    sketch: &Sketch,
    ndv: u64,
    data_type: DataType,
) -> Vec<(Value, u64)> {
    let seen: u64 = frequencies.iter().map(|(_, rows)| rows).sum();
    let mean = seen as f64 / ndv as f64;
    let (fewest_rows, most_values) = match ndv {
        ..=ALL_VALUES => (0.0, usize::MAX),
        _ => ((1.25 * mean + 4.0 * mean.sqrt()).max(10.0), MAX_COMMON_VALUES),
    };
    let in_table = |rows: u64| (u128::from(rows) * u128::from(sketch.values) / u128::from(seen)) as u64;
    frequencies
        .iter()
        .filter(|(_, rows)| *rows as f64 >= fewest_rows)
        .sorted_by_key(|(_, rows)| Reverse(*rows))
        .filter_map(|(cell, rows)| Some((cell.value(data_type)?, in_table(*rows))))
        .take(most_values)
        .collect()
}

/// The least value, the quantiles between, and the greatest value.
fn histogram<'a>(frequencies: &[(&'a Kept, u64)], sketch: &'a Sketch) -> Vec<&'a Kept> {
    let ordered = frequencies.iter().filter(|(cell, _)| **cell != Cell::Number(NOT_A_NUMBER));
    let seen: u64 = ordered.clone().map(|(_, rows)| rows).sum();
    let Some([least, greatest]) = sketch.bounds.0.as_ref().filter(|_| seen > BUCKETS) else {
        return Vec::new();
    };
    let (mut bounds, mut passed) = (vec![least], 0);
    for &(cell, rows) in ordered {
        passed += rows;
        let full_buckets = u128::from(passed) * u128::from(BUCKETS) / u128::from(seen);
        bounds.resize(1 + (full_buckets as usize).min(BUCKETS as usize - 1), cell);
    }
    bounds.push(greatest);
    bounds
}

/// All of `cells` as values, or none: a list with gaps would mislead, and long strings bloat the catalog.
pub(super) fn values<'a>(
    cells: impl IntoIterator<Item = &'a Kept>,
    data_type: DataType,
    most_bytes: usize,
) -> Vec<Value> {
    let values: Option<Vec<Value>> = cells.into_iter().map(|cell| cell.value(data_type)).collect();
    let length = |value: &Value| if let Value::Text(text) = value { text.len() } else { 0 };
    values.filter(|values| values.iter().map(length).sum::<usize>() <= most_bytes).unwrap_or_default()
}
