//! Short ways to write a test's tables and queries.

use planner_core::query::Query;
use planner_core::{Catalog, Table, TableColumn};

use crate::trial::{Trial, Verdict};

/// A table whose columns are written as `k INT/50e6, name STRING`: a name, a type, and the distinct values if known.
pub fn table(name: &str, rows: impl Into<Option<f64>>, columns: &str) -> Table {
    let column = |text: &str| {
        let (declaration, ndv) = text.split_once('/').map_or((text, None), |(text, ndv)| (text, Some(ndv)));
        let (name, data_type) = declaration.trim().split_once(' ').expect("a name and a type");
        let mut column = TableColumn::new(name, data_type.parse().expect("a type"));
        column.ndv = ndv.map(|ndv| ndv.parse::<f64>().expect("a number") as u64);
        column
    };
    let mut table = Table::new(name, columns.split(',').map(column));
    table.rows = rows.into().map(|rows| rows as u64);
    table
}

/// The first query of a SQL text.
#[track_caller]
pub fn bind(sql: &str, catalog: &Catalog) -> Query {
    match planner_sql::parse(sql, catalog) {
        Ok(mut statements) => statements.remove(0).query,
        Err(error) => panic!("{error}: {sql}"),
    }
}

/// Panics unless every plan of a query, under many statistics, rows and settings, returns the query's rows.
///
/// The tables are `a`, `b` and `c`, each with `k INT`, `x INT`, `y INT`, `w BIGINT` and `d DOUBLE`.
#[track_caller]
pub fn assert_right_rows(sql: &str) {
    let with_columns = |name| table(name, None, "k INT, x INT, y INT, w BIGINT, d DOUBLE");
    let tables = ["a", "b", "c"].map(with_columns).into_iter().collect();
    let mut decided = 0;
    for seed in 0..60 {
        let trial = Trial::over(&tables, seed, |_, catalog| bind(sql, catalog));
        match trial.judge(&trial.plan().unwrap_or_else(|error| panic!("{sql}\n{trial}{error}"))) {
            Verdict::Right(_) => decided += 1,
            Verdict::Wrong(report) => panic!("{sql}\n{report}"),
            Verdict::Undecided => {}
        }
    }
    assert!(decided > 0, "no trial has an answer: {sql}");
}
