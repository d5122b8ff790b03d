//! The refined estimator, through SQL. Each expected value is worked out beside it from the statistics.

mod correlation;
mod filters;
mod groups;
mod joins;
mod ranges;
mod robustness;
mod samples;

use planner_core::plan::{DistributedPlan, Estimate};
use planner_core::{Catalog, EstimatorKind, Search, Settings, Table, TableColumn, Value};
use planner_dist::Planner;
use planner_tests::fixtures::bind;

fn settings(search: Search) -> Settings {
    let mut settings = Settings::with_hosts(10);
    (settings.estimator, settings.search) = (Some(EstimatorKind::Refined), search);
    settings
}

fn plan(tables: &[Table], sql: &str, search: Search) -> DistributedPlan {
    let catalog: Catalog = tables.iter().cloned().collect();
    Planner::new(settings(search)).plan(&bind(sql, &catalog)).expect("a plan")
}

fn estimate(tables: &[Table], sql: &str) -> Estimate {
    let planned = plan(tables, sql, Search::Greedy);
    planned.facts[planned.plan.root].estimate.clone()
}

/// Asserts the rows of a query under both searches, to within a factor and the rounding to whole rows.
#[track_caller]
fn assert_within(factor: f64, tables: &[Table], sql: &str, expected: f64) {
    for search in [Search::Greedy, Search::Global] {
        let planned = plan(tables, sql, search);
        let rows = planned.facts[planned.plan.root].estimate.rows.expect("an estimate");
        let is_near = expected / factor - 0.51 <= rows && rows <= expected * factor + 0.51;
        assert!(is_near, "{rows} rows and not {expected}, by the {search:?} search: {sql}");
    }
}

#[track_caller]
fn assert_rows(tables: &[Table], sql: &str, expected: f64) {
    assert_within(1.001, tables, sql, expected);
}

/// Adds statistics to a table.
trait Statistics: Sized {
    fn with(self, column: &str, change: impl FnOnce(&mut TableColumn)) -> Self;

    fn range<V: Into<Value>>(self, column: &str, min: V, max: V) -> Self {
        self.with(column, |column| (column.min, column.max) = (Some(min.into()), Some(max.into())))
    }

    fn nulls(self, column: &str, nulls: u64) -> Self {
        self.with(column, |column| column.nulls = Some(nulls))
    }

    fn common(self, column: &str, values: &[(i64, u64)]) -> Self {
        self.with(column, |column| {
            column.most_common = values.iter().map(|&(v, rows)| (v.into(), rows)).collect()
        })
    }

    fn histogram(self, column: &str, bounds: &[i64]) -> Self {
        self.with(column, |column| column.histogram = bounds.iter().map(|&bound| bound.into()).collect())
    }

    fn sample(self, column: &str, values: impl Iterator<Item = i64>) -> Self {
        self.with(column, |column| column.sample = values.map(Value::from).collect())
    }

    fn hot_rows(self, column: &str, values: impl Iterator<Item = i64>) -> Self {
        self.with(column, |column| column.hot_rows = values.map(Value::from).collect())
    }
}

impl Statistics for Table {
    fn with(mut self, column: &str, change: impl FnOnce(&mut TableColumn)) -> Self {
        let position = self.column_position(column).expect("a column");
        change(&mut self.columns[position]);
        self
    }
}
