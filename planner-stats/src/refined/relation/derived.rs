//! The values of the columns that aggregates, window functions and unions make.

use itertools::Itertools;
use planner_core::Column;
use planner_core::expr::{Expr, WindowCall};
use planner_core::plan::Union;
use planner_core::query::Aggregation;

use super::Relation;
use super::scope::Scope;
use super::tuple::{Source, SourceKind};
use crate::refined::Context;
use crate::refined::group::groups::groups;
use crate::refined::group::results::results;
use crate::refined::histogram::Histogram;
use crate::refined::histogram::overlap::mixture;
use crate::refined::histogram::values::ColumnValues;
use crate::refined::math::ratio;

pub(crate) fn derived_values(source: &Source, column: Column, context: Context<'_>) -> ColumnValues {
    let values = match (&source.kind, &source.inputs[..]) {
        (SourceKind::Aggregate(aggregation, _), [input]) => {
            grouped(aggregation, column, input, source.rows, context)
        }
        (SourceKind::Window(calls), [input]) => {
            calls.iter().find(|call| call.column == column).map(|call| windowed(&call.value, input, context))
        }
        (SourceKind::Union(union), _) => all_operands(union, column, source, context),
        _ => None,
    };
    values.unwrap_or_else(|| ColumnValues::new(Histogram::unknown(source.rows), source.rows))
}

fn grouped(
    aggregation: &Aggregation,
    column: Column,
    input: &Relation,
    rows: f64,
    context: Context<'_>,
) -> Option<ColumnValues> {
    let scope = Scope::new(context, [input]);
    let Some(position) = aggregation.keys.iter().position(|key| key.column == column) else {
        let call = aggregation.calls.iter().find(|call| call.column == column)?;
        let keys = aggregation.keys.iter().map(|key| key.value.clone()).collect_vec();
        return Some(ColumnValues::new(results(&call.value, &scope, &keys, input.rows, rows), rows));
    };
    let key = scope.values(&aggregation.keys[position].value);
    // Where groups are nearly as many as rows, a common value is still common.
    let fractions =
        if rows > key.groups() * 2.0 { key.histogram.clone() } else { key.deduplicated().histogram };
    let sets = &aggregation.grouping_sets;
    let absent = ratio(sets.iter().filter(|set| !set.contains(&position)).count() as f64, sets.len() as f64);
    let values = ColumnValues::new(fractions, rows).at_most(key.distinct());
    Some(if absent > 0.0 { values.with(values.histogram.null_extended(absent / 2.0)) } else { values })
}

fn windowed(window: &WindowCall, input: &Relation, context: Context<'_>) -> ColumnValues {
    let partitions = groups(context, input, &window.partition_by);
    let size = ratio(input.rows, partitions).max(1.0);
    let histogram = match &*window.call.name {
        "row_number" | "rank" | "dense_rank" => Histogram::integers(1.0, size.round()),
        "lag" | "lead" | "first_value" | "last_value" if !window.call.args.is_empty() => {
            return Scope::new(context, [input]).values(&window.call.args[0]);
        }
        _ if window.order_by.is_empty() => {
            results(&window.call, &Scope::new(context, [input]), &window.partition_by, input.rows, partitions)
        }
        _ => Histogram::uniform(input.rows),
    };
    ColumnValues::new(histogram, input.rows)
}

fn all_operands(
    union: &Union,
    column: Column,
    source: &Source,
    context: Context<'_>,
) -> Option<ColumnValues> {
    let position = union.columns.iter().position(|&own| own == column)?;
    let one_row = Relation { rows: 1.0, ..Relation::default() };
    let operands = source.inputs.iter().map(|input| &**input).zip(&union.operands);
    let mut distinct = 0.0;
    let operand = |(input, exprs): (&Relation, &Vec<Expr>)| {
        let values = Scope::new(context, [input]).values(exprs.get(position)?);
        distinct += values.distinct();
        Some(Histogram::clone(&values.histogram).scaled(ratio(input.rows, source.rows)))
    };
    let operands = operands.chain(union.constants.iter().map(|row| (&one_row, row))).filter_map(operand);
    let all = operands.tree_reduce(|a, b| mixture(&a, &b))?;
    Some(ColumnValues::new(all.normalized(), source.rows).at_most(distinct))
}
