//! A sample of an aggregate's groups, so that `HAVING` is evaluated like a filter on a table.
//!
//! A sample that was drawn by `player` has each sampled player's rows, or a known fraction of them. Its totals by
//! player are then a sample of `GROUP BY player`, and coordinated with the other tables' samples of players.

use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use planner_core::expr::AggregateCall;
use planner_core::query::Aggregation;
use planner_core::{DataType, Packed, RowSample, Table, TableColumn, Value};

use crate::refined::relation::Relation;
use crate::refined::table::sample_scan::SampleScan;
use crate::refined::table::stats::TableStats;

/// The groups as a table that has only a sample, and the indexes of its columns.
pub(crate) fn sampled_groups(
    aggregation: &Aggregation,
    input: &Relation,
    groups: f64,
) -> Option<(Arc<TableStats>, Range<usize>)> {
    let key = aggregation.keys.iter().exactly_one().ok().filter(|_| aggregation.grouping_sets.is_empty())?;
    let (tuple, column) = (input.only_sampled_tuple()?, key.value.as_column()?);
    let (stats, span) = tuple.source.table().filter(|(_, span)| span.contains(&column.index()))?;
    let by_key = stats.weighted().iter().position(|sample| {
        sample.is_complete()
            || sample.key.as_ref().is_some_and(|key| key.column == column.index() - span.start)
    })?;
    let sample_scan = tuple.source.sample_scan(|stats| stats.weighted().get(by_key))?;
    let passing = tuple
        .selection
        .weighted
        .as_ref()
        .map_or(Some(sample_scan.rows(None)), |it| it.rows_of(sample_scan))?;
    let (keys, hashes) = (
        sample_scan.column(column)?,
        sample_scan.sample.hashes(sample_scan.table, column.index() - span.start)?,
    );
    let passing = passing.into_iter().sorted_by_key(|&row| hashes[row]).collect_vec();
    let sampled = passing.chunk_by(|&a, &b| hashes[a] == hashes[b]).collect_vec();

    let (first, last) = aggregation.outputs().map(|column| column.index()).minmax().into_option()?;
    let mut table =
        Table::new(&stats.table.name, vec![TableColumn::new("", DataType::Double); last + 1 - first]);
    let pack = |values: Vec<Value>| Packed::new(values.iter());
    let own = &mut table.columns[key.column.index() - first];
    own.data_type = column.data_type();
    own.packed = vec![pack(sampled.iter().map(|rows| keys.value(rows[0])).collect())];
    for call in &aggregation.calls {
        let totals = sampled.iter().map(|rows| total(&call.value, sample_scan, rows)).collect::<Option<_>>();
        table.columns[call.column.index() - first].packed.extend(totals.map(pack));
    }
    let [in_group, in_table] = [false, true].map(|in_table| sample_scan.sample.weights(in_table));
    let weight = |rows: &&[usize]| {
        Value::Integer((100.0 * in_table[rows[0]].rows() / in_group[rows[0]].rows()).round() as i64)
    };
    let mut sample = RowSample::default();
    sample.rows = (groups as u64).max(sampled.len() as u64);
    sample.key = sample_scan.sample.key.clone();
    sample.key.iter_mut().for_each(|own| own.column = key.column.index() - first);
    sample.sizes = pack(vec![Value::Integer(1); sampled.len()]);
    sample.frequencies = sample.sizes.clone();
    sample.weights = pack(sampled.iter().map(weight).collect());
    (table.rows, table.row_samples) = (Some(sample.rows), vec![sample]);
    Some((Arc::new(TableStats::new(&Arc::new(table))), first..last + 1))
}

/// A function's result on a whole group, from its sampled rows.
fn total(call: &AggregateCall, sample_scan: SampleScan<'_>, rows: &[usize]) -> Option<Value> {
    let weight = sample_scan.sample.weights(false)[rows[0]].rows();
    let argument = |&row: &usize| {
        call.args.first().map_or(Some(Value::Integer(1)), |arg| sample_scan.evaluate(arg, row))
    };
    let values: Vec<Value> =
        rows.iter().map(argument).filter(|it| *it != Some(Value::Null)).collect::<Option<_>>()?;
    let (count, sum) = (values.len() as f64, values.iter().map(Value::as_f64).sum::<Option<f64>>());
    Some(Value::Float(match &*call.name {
        _ if call.distinct => return None,
        "count" => (count * weight).round(),
        "sum" | "avg" if values.is_empty() => return Some(Value::Null),
        "sum" => sum? * weight,
        "avg" => sum? / count,
        _ => return None,
    }))
}
