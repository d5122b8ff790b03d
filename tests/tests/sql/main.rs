//! The two front ends, SQL and query graphs, from text to rows and plans.

mod errors;
mod examples;
mod graphs;
mod limits;
mod pasted;
mod rows;
mod shapes;

use planner_core::query::Query;
use planner_core::{Catalog, DataType, Table, TableColumn};
use planner_tests::outline;

/// `a`, `b` and `c`, each with the INT columns `id`, `k` and `v`; and `events (day DATE, name STRING)`.
fn catalog() -> Catalog {
    let numbers = |name| {
        let columns = ["id", "k", "v"].map(|name| TableColumn::new(name, DataType::Int).with_ndv(1000));
        Table::new(name, columns).with_rows(1_000_000)
    };
    let events = [TableColumn::new("day", DataType::Date), TableColumn::new("name", DataType::String)];
    ["a", "b", "c"].map(numbers).into_iter().chain([Table::new("events", events)]).collect()
}

fn query(sql: &str) -> Query {
    match planner_sql::parse(sql, &catalog()) {
        Ok(mut statements) => statements.pop().unwrap().query,
        Err(error) => panic!("{sql}: {error:?}"),
    }
}

#[track_caller]
fn assert_same_query(sql: &str, plain: &str) {
    assert_eq!(outline::of_query(&query(sql)), outline::of_query(&query(plain)), "{sql}");
}
