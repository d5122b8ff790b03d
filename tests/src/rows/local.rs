//! What an operator does to the rows that it has at hand, wherever they came from.

use std::cmp::Ordering;

use itertools::{Itertools, izip};
use planner_core::expr::{AggregateCall, Expr, FrameBound, FrameUnits, SortKey, WindowCall};
use planner_core::plan::JoinKind;
use planner_core::query::{CustomOperator, Need};
use planner_core::{Column, Named, Value};

use super::{Failure, Outcome, Row, group, same_group};

const MOST_PAIRS: usize = 20_000;

pub(super) fn filter<'a>(
    rows: Vec<Row>,
    conditions: impl IntoIterator<Item = &'a Expr> + Clone,
) -> Outcome<Vec<Row>> {
    let kept = rows.into_iter().map(|row| Ok(row.meets(conditions.clone())?.then_some(row)));
    kept.flatten_ok().collect()
}

pub(super) fn limit(rows: Vec<Row>, limit: Option<u64>, offset: u64) -> Vec<Row> {
    rows.into_iter().skip(offset as usize).take(limit.map_or(usize::MAX, |limit| limit as usize)).collect()
}

pub(super) fn at_most_one(rows: Vec<Row>) -> Outcome<Vec<Row>> {
    if rows.len() > 1 { Err(Failure::SecondRow) } else { Ok(rows) }
}

/// A nested loop. In a null-aware anti join, the first condition is also met when it is NULL.
pub(super) fn join(kind: JoinKind, on: &[Expr], left: &[Row], right: &[Row]) -> Outcome<Vec<Row>> {
    if left.len() * right.len() > MOST_PAIRS {
        return Err(Failure::TooManyRows);
    }
    let (not_in, on) = on.split_at(usize::from(kind == JoinKind::NullAwareLeftAnti));
    let (mut rows, mut left_matched, mut right_matched) =
        (Vec::new(), vec![false; left.len()], vec![false; right.len()]);
    for ((l, left), (r, right)) in left.iter().enumerate().cartesian_product(right.iter().enumerate()) {
        let pair = Row::new(left.values.iter().chain(&right.values).cloned());
        if pair.meets(on)? && !pair.values(not_in)?.contains(&false.into()) {
            (left_matched[l], right_matched[r]) = (true, true);
            rows.extend((kind.outputs_left() && kind.outputs_right()).then_some(pair));
        }
    }
    let (wanted_left, wanted_right) = match kind {
        JoinKind::Inner | JoinKind::Cross => (None, None),
        JoinKind::LeftSemi => (Some(true), None),
        JoinKind::RightSemi => (None, Some(true)),
        JoinKind::LeftOuter | JoinKind::LeftAnti | JoinKind::NullAwareLeftAnti => (Some(false), None),
        JoinKind::RightOuter | JoinKind::RightAnti => (None, Some(false)),
        JoinKind::FullOuter => (Some(false), Some(false)),
        other => panic!("the executor has no {other}"),
    };
    for (side, matched, wanted) in [(left, left_matched, wanted_left), (right, right_matched, wanted_right)] {
        rows.extend(izip!(side, matched).filter(|row| Some(row.1) == wanted).map(|row| row.0.clone()));
    }
    Ok(rows)
}

pub(super) fn compare(keys: &[SortKey], a: &[Value], b: &[Value]) -> Ordering {
    let mut orderings = izip!(keys, a, b).map(|(key, a, b)| match a.compare(b) {
        Some(ordering) if key.descending => ordering.reverse(),
        Some(ordering) => ordering,
        None if key.puts_nulls_first() => b.is_null().cmp(&a.is_null()),
        None => a.is_null().cmp(&b.is_null()),
    });
    orderings.find(|ordering| ordering.is_ne()).unwrap_or(Ordering::Equal)
}

pub(super) fn sort(rows: Vec<Row>, keys: &[SortKey]) -> Outcome<Vec<Row>> {
    let mut keyed: Vec<_> = rows.into_iter().map(|row| Ok((row.sort_values(keys)?, row))).try_collect()?;
    keyed.sort_by(|a, b| compare(keys, &a.0, &b.0));
    Ok(keyed.into_iter().map(|(_, row)| row).collect())
}

/// What a row gives to a function: its first argument, or NULL if any is NULL.
pub(super) fn argument(values: &[Value]) -> Value {
    values.iter().find(|value| value.is_null()).or(values.first()).cloned().unwrap_or(true.into())
}

/// An aggregate function of the arguments of all rows of a group.
pub(super) fn fold(call: &AggregateCall, arguments: &[Value]) -> Outcome<Value> {
    let values = arguments.iter().filter(|value| !value.is_null());
    let by_value = |a: &&Value, b: &&Value| a.compare(b).unwrap_or(Ordering::Equal);
    let result = match &*call.name {
        "count" => Some(Value::Integer(values.count() as i64)),
        "min" => values.min_by(by_value).cloned(),
        "max" => values.max_by(by_value).cloned(),
        "sum" => values.filter_map(Value::as_f64).reduce(|a, b| a + b).map(Value::Float),
        other => panic!("the executor has no function `{other}`"),
    };
    result.unwrap_or(Value::Null).cast(call.data_type).ok_or(Failure::NoValue)
}

/// Adds a window function's column. Like an engine, it trusts the order in which the rows come.
pub(super) fn window(rows: &mut [Row], Named { column, value: window }: &Named<WindowCall>) -> Outcome<()> {
    let partitions: Vec<_> = rows.iter().map(|row| row.values(&window.partition_by)).try_collect()?;
    let mut rest = rows;
    for run in partitions.chunk_by(|a, b| same_group(a, b)) {
        let (partition, after) = rest.split_at_mut(run.len());
        let results = window_results(partition, window)?;
        izip!(partition, results).for_each(|(row, result)| row.values.push((*column, result)));
        rest = after;
    }
    Ok(())
}

fn window_results(partition: &[Row], window: &WindowCall) -> Outcome<Vec<Value>> {
    let order: Vec<_> = partition.iter().map(|row| row.sort_values(&window.order_by)).try_collect()?;
    let arguments: Vec<_> =
        partition.iter().map(|row| Ok(argument(&row.values(&window.call.args)?))).try_collect()?;
    let mut results = Vec::new();
    for (earlier_ranks, peers) in order.chunk_by(|a, b| same_group(a, b)).enumerate() {
        let peers = results.len()..results.len() + peers.len();
        for position in peers.clone() {
            let counts_rows = window.frame.as_ref().is_some_and(|frame| frame.units == FrameUnits::Rows);
            let current = if counts_rows { position..position + 1 } else { peers.clone() };
            let frame = match window.frame.as_ref().map(|frame| (&frame.start, &frame.end)) {
                None | Some((FrameBound::Preceding(None), FrameBound::CurrentRow)) => 0..current.end,
                Some((FrameBound::CurrentRow, FrameBound::Following(None))) => current.start..partition.len(),
                Some((FrameBound::Preceding(None), FrameBound::Following(None))) => 0..partition.len(),
                Some(other) => panic!("the executor has no frame {other:?}"),
            };
            results.push(match &*window.call.name {
                "row_number" => Value::Integer(position as i64 + 1),
                "rank" => Value::Integer(peers.start as i64 + 1),
                "dense_rank" => Value::Integer(earlier_ranks as i64 + 1),
                _ => fold(&window.call, &arguments[frame])?,
            });
        }
    }
    Ok(results)
}

/// An operator of a user's own, which adds a column: the number of rows that agree with each in these columns.
#[derive(Debug)]
pub struct GroupSize(pub Vec<Column>);

impl CustomOperator for GroupSize {
    fn name(&self) -> &str {
        "group_size"
    }

    fn reads(&self) -> Vec<Column> {
        self.0.clone()
    }

    fn needs(&self) -> Need {
        if self.0.is_empty() { Need::Single } else { Need::GroupedBy(self.0.clone()) }
    }
}

/// Runs [`GroupSize`].
pub(super) fn group_size(rows: Vec<Row>, operator: &dyn CustomOperator, adds: &[Column]) -> Vec<Row> {
    let keyed = rows.into_iter().map(|row| (operator.reads().iter().map(|&key| row.get(key)).collect(), row));
    let with_size = |(_, mut members): (_, Vec<Row>)| {
        let size = Value::Integer(members.len() as i64);
        members.iter_mut().for_each(|row| row.values.push((adds[0], size.clone())));
        members
    };
    group(keyed).into_iter().flat_map(with_size).collect()
}
