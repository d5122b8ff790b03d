//! The values of the columns that aggregates, window functions and unions make.

use itertools::Itertools;
use planner_core::Column;
use planner_core::expr::{Expr, WindowCall};
use planner_core::plan::Union;
use planner_core::query::Aggregation;

use super::part::{Maker, Source};
use super::relation::Relation;
use super::scope::Scope;
use crate::refined::Context;
use crate::refined::group::groups::groups;
use crate::refined::group::totals::results;
use crate::refined::shares::bucket::Bucket;
use crate::refined::shares::chance::ratio;
use crate::refined::shares::distribution::Distribution;
use crate::refined::shares::overlap::united;
use crate::refined::shares::point::Point;
use crate::refined::shares::values::Values;

pub(crate) fn made(source: &Source, column: Column, context: Context<'_>) -> Values {
    let values = match (&source.maker, &source.inputs[..]) {
        (Maker::Groups(aggregation), [input]) => grouped(aggregation, column, input, source.rows, context),
        (Maker::Window(calls), [input]) => {
            calls.iter().find(|call| call.column == column).map(|call| windowed(&call.value, input, context))
        }
        (Maker::Union(union), _) => all_operands(union, column, source, context),
        _ => None,
    };
    values.unwrap_or_else(|| Values::new(Distribution::unknown(source.rows), source.rows))
}

fn grouped(
    aggregation: &Aggregation,
    column: Column,
    input: &Relation,
    rows: f64,
    context: Context<'_>,
) -> Option<Values> {
    let scope = Scope::new(context, [input]);
    let Some(position) = aggregation.keys.iter().position(|key| key.column == column) else {
        let call = aggregation.calls.iter().find(|call| call.column == column)?;
        let keys = aggregation.keys.iter().map(|key| key.value.clone()).collect_vec();
        return Some(Values::new(results(&call.value, &scope, &keys, input.rows, rows), rows));
    };
    let key = scope.values(&aggregation.keys[position].value);
    // Where groups are nearly as many as rows, a common value is still common.
    let shares =
        if rows > key.groups() * 2.0 { key.distribution.clone() } else { key.deduplicated().distribution };
    let sets = &aggregation.grouping_sets;
    let absent = ratio(sets.iter().filter(|set| !set.contains(&position)).count() as f64, sets.len() as f64);
    let values = Values::new(shares, rows).at_most(key.distinct());
    Some(if absent > 0.0 { values.with(values.distribution.padded(absent / 2.0)) } else { values })
}

fn windowed(window: &WindowCall, input: &Relation, context: Context<'_>) -> Values {
    let partitions = groups(context, input, &window.partition_by);
    let size = ratio(input.rows, partitions).max(1.0);
    let distribution = match &*window.call.name {
        "row_number" | "rank" | "dense_rank" => {
            let (low, high) = (Point::Number(1.0).before(), Point::Number(size.round()).after());
            let ranks = Bucket { low, high, share: 1.0, distinct: size.round() };
            Distribution { buckets: vec![ranks], whole: true, ..Distribution::default() }
        }
        "lag" | "lead" | "first_value" | "last_value" if !window.call.args.is_empty() => {
            return Scope::new(context, [input]).values(&window.call.args[0]);
        }
        _ if window.order_by.is_empty() => {
            results(&window.call, &Scope::new(context, [input]), &window.partition_by, input.rows, partitions)
        }
        _ => Distribution::uniform(input.rows),
    };
    Values::new(distribution, input.rows)
}

fn all_operands(union: &Union, column: Column, source: &Source, context: Context<'_>) -> Option<Values> {
    let position = union.columns.iter().position(|&own| own == column)?;
    let one_row = Relation { rows: 1.0, ..Relation::default() };
    let operands = source.inputs.iter().map(|input| &**input).zip(&union.operands);
    let mut distinct = 0.0;
    let operand = |(input, exprs): (&Relation, &Vec<Expr>)| {
        let values = Scope::new(context, [input]).values(exprs.get(position)?);
        distinct += values.distinct();
        Some(Distribution::clone(&values.distribution).scaled(ratio(input.rows, source.rows)))
    };
    let operands = operands.chain(union.constants.iter().map(|row| (&one_row, row))).filter_map(operand);
    let all = operands.tree_reduce(|a, b| united(&a, &b))?;
    Some(Values::new(all.normalized(), source.rows).at_most(distinct))
}
