//! Runs one step of a split aggregation on the rows of one instance.

use itertools::Itertools;
use planner_core::plan::{Aggregate, Part, Stage};
use planner_core::query::Aggregation;
use planner_core::{Column, Value};

use super::{Outcome, Row, group, local};

/// What a group has gathered so far.
#[derive(Clone, Debug, Default)]
pub(super) struct State {
    /// Which of the step's classes the group is of.
    class: usize,
    /// Each argument that a function has seen, with the function's column.
    arguments: Vec<(Column, Value)>,
}

pub(super) fn run(step: &Aggregate, input: Vec<Row>) -> Outcome<Vec<Row>> {
    let aggregation = &*step.aggregation;
    let has_sets = !aggregation.grouping_sets.is_empty();
    let mut rows = if step.is_first() { start(step, &input)? } else { input };
    if step.stage == Stage::Group && step.part != Part::Merge {
        rows.iter_mut().for_each(|row| count_distinct_arguments(aggregation, row));
    }
    if step.stage == Stage::Transpose && !has_sets {
        rows.iter_mut().for_each(|row| row.state.get_or_insert_default().class = 0);
    }
    let arguments = aggregation.distinct_args.iter().flatten().filter(|_| step.stage == Stage::Deduplicate);
    let keys = aggregation.keys.iter().chain(arguments).map(|key| key.column).collect_vec();
    let mut rows = merge(rows, &keys);
    if step.is_last() {
        if rows.is_empty() && keys.is_empty() && !has_sets {
            rows.push(Row::default());
        }
        rows.iter_mut().try_for_each(|row| finish(aggregation, row))?;
    }
    Ok(rows)
}

/// A group of its own for each row and class. A class without keys has its group even if there are no rows.
fn start(step: &Aggregate, input: &[Row]) -> Outcome<Vec<Row>> {
    let Aggregation { keys, calls, distinct_args, .. } = &*step.aggregation;
    let mut rows = Vec::new();
    for (number, class) in step.classes().iter().enumerate() {
        let state = |arguments| Some(State { class: number, arguments });
        if class.keys.is_empty() {
            rows.push(Row { values: Vec::new(), state: state(Vec::new()) });
        }
        let keys =
            keys.iter().chain(distinct_args.iter().flatten()).filter(|key| class.keys.contains(&key.column));
        let calls = calls.iter().filter(|call| class.calls.contains(&call.column));
        for row in input {
            let values = keys.clone().map(|key| Ok((key.column, row.value(&key.value)?))).try_collect()?;
            let arguments =
                calls.clone().map(|call| Ok((call.column, local::argument(&row.values(&call.value.args)?))));
            rows.push(Row { values, state: state(arguments.collect::<Outcome<_>>()?) });
        }
    }
    Ok(rows)
}

/// Hands a deduplicated row's arguments to the DISTINCT functions of its class.
fn count_distinct_arguments(aggregation: &Aggregation, row: &mut Row) {
    let class = row.state.get_or_insert_default().class;
    let Some(list) = aggregation.distinct_args.get(class) else { return };
    let argument = local::argument(&list.iter().map(|argument| row.get(argument.column)).collect_vec());
    let calls = aggregation
        .calls
        .iter()
        .filter(|call| call.value.distinct && list.iter().map(|arg| &arg.value).eq(&call.value.args));
    row.state.get_or_insert_default().arguments.extend(calls.map(|call| (call.column, argument.clone())));
}

fn merge(rows: Vec<Row>, keys: &[Column]) -> Vec<Row> {
    let keyed = rows.into_iter().map(|mut row| {
        let state = row.state.take().unwrap_or_default();
        (keys.iter().map(|&key| row.get(key)).chain([Value::Integer(state.class as i64)]).collect(), state)
    });
    let merged = |(values, states): (Vec<Value>, Vec<State>)| {
        let class = states[0].class;
        let arguments = states.into_iter().flat_map(|state| state.arguments).collect();
        Row { values: keys.iter().copied().zip(values).collect(), state: Some(State { class, arguments }) }
    };
    group(keyed).into_iter().map(merged).collect()
}

fn finish(aggregation: &Aggregation, row: &mut Row) -> Outcome<()> {
    let state = row.state.take().unwrap_or_default();
    for call in &aggregation.calls {
        let arguments =
            state.arguments.iter().filter(|seen| seen.0 == call.column).map(|seen| seen.1.clone());
        row.values.push((call.column, local::fold(&call.value, &arguments.collect_vec())?));
    }
    Ok(())
}
