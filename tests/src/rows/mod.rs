//! Runs queries and plans row by row over small tables, to see whether a plan returns its query's rows.

mod aggregate;
mod evaluate;
mod execute;
mod local;

use std::cmp::Ordering;
use std::collections::BTreeMap;

use itertools::Itertools;
use planner_core::expr::{Expr, SortKey};
use planner_core::query::Output;
use planner_core::{Column, Value};

pub use evaluate::evaluate;
pub use execute::execute;
pub use local::GroupSize;

/// The rows of each table, by its name.
pub type Data = BTreeMap<String, Vec<Vec<Value>>>;

/// Why a query or a plan has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// A cardinality check saw a second row.
    SecondRow,
    /// An expression has no value, as when it overflows.
    NoValue,
    /// A join returns more rows than a quick test can afford.
    TooManyRows,
}

type Outcome<T> = Result<T, Failure>;

/// The result of a query, as text, so that equal numbers of different types are equal.
#[derive(Clone, Debug, PartialEq)]
pub struct Answer(pub Vec<String>);

impl Answer {
    fn new(rows: &[Row], output: &[Output]) -> Self {
        let text =
            |value: Value| value.as_f64().map_or(value.to_string(), |number| (number + 0.0).to_string());
        Self(
            rows.iter()
                .map(|row| output.iter().map(|output| text(row.get(output.column))).join(", "))
                .collect(),
        )
    }

    /// The same rows in a fixed order, for a query that asks for none.
    pub fn sorted(mut self) -> Self {
        self.0.sort();
        self
    }
}

/// A column that a row does not hold is NULL in it, which is all the padding that an outer join needs.
#[derive(Clone, Debug, Default)]
struct Row {
    values: Vec<(Column, Value)>,
    /// Between the steps of an aggregation, what the group has gathered.
    state: Option<aggregate::State>,
}

impl Row {
    fn new(values: impl IntoIterator<Item = (Column, Value)>) -> Self {
        Self { values: values.into_iter().collect(), state: None }
    }

    /// Values as these columns, cast to their types.
    fn cast(columns: &[Column], values: Vec<Value>) -> Outcome<Self> {
        let cast = |(&column, value): (&Column, Value)| Some((column, value.cast(column.data_type())?));
        columns
            .iter()
            .zip(values)
            .map(cast)
            .collect::<Option<Vec<_>>>()
            .map(Self::new)
            .ok_or(Failure::NoValue)
    }

    fn get(&self, column: Column) -> Value {
        self.values.iter().rfind(|held| held.0 == column).map_or(Value::Null, |held| held.1.clone())
    }

    fn value(&self, expr: &Expr) -> Outcome<Value> {
        expr.evaluate(&|column| Some(self.get(column))).ok_or(Failure::NoValue)
    }

    fn values<'a>(&self, exprs: impl IntoIterator<Item = &'a Expr>) -> Outcome<Vec<Value>> {
        exprs.into_iter().map(|expr| self.value(expr)).collect()
    }

    fn meets<'a>(&self, conditions: impl IntoIterator<Item = &'a Expr>) -> Outcome<bool> {
        Ok(self.values(conditions)?.iter().all(|value| *value == true.into()))
    }

    fn sort_values(&self, keys: &[SortKey]) -> Outcome<Vec<Value>> {
        self.values(keys.iter().map(|key| &key.expr))
    }
}

/// Whether two lists of values are one group: NULL is equal to NULL.
fn same_group(a: &[Value], b: &[Value]) -> bool {
    a.iter().zip(b).all(|(a, b)| a.compare(b).map_or(a == b, Ordering::is_eq))
}

/// Groups in the order of their first members.
fn group<T>(keyed: impl IntoIterator<Item = (Vec<Value>, T)>) -> Vec<(Vec<Value>, Vec<T>)> {
    let mut groups: Vec<(Vec<Value>, Vec<T>)> = Vec::new();
    for (key, member) in keyed {
        match groups.iter_mut().find(|group| same_group(&group.0, &key)) {
            Some(group) => group.1.push(member),
            None => groups.push((key, vec![member])),
        }
    }
    groups
}
