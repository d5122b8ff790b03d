//! The plausible range of an estimate, and statistics that are out of date.

use planner_core::{Table, Value};
use planner_tests::fixtures::table;

use crate::{Statistics, estimate};

/// A billion events of the year 2024, all of them `ok`.
fn events() -> [Table; 1] {
    let events = table("events", 1e9, "id BIGINT/1e9, day DATE/366, status STRING/1, k INT/100");
    [events.range("day", Value::Date(19_723), Value::Date(20_088)).range("id", 1, 1_000_000_000)]
}

/// The low end, the estimate and the high end, as fractions of the table.
fn fractions(condition: &str) -> [f64; 3] {
    let estimate = estimate(&events(), &format!("SELECT * FROM events WHERE {condition}"));
    let range = estimate.range.unwrap();
    [range.low, estimate.rows.unwrap(), range.high].map(|rows| rows / 1e9)
}

#[test]
fn a_table_may_have_grown_by_a_quarter() {
    let [low, rows, high] = fractions("true");
    assert!(low == 1.0 && rows == 1.0 && (high - 1.25).abs() < 0.01, "{low} {rows} {high}");
}

#[test]
fn values_that_the_statistics_have_not_seen_may_be_all_the_new_rows() {
    for (condition, expected) in
        [("day >= '2025-01-01'", 1.0 / 366.0), ("id > 1000000000", 0.001), ("status <> 'ok'", 0.001)]
    {
        let [low, rows, high] = fractions(condition);
        assert!(low <= 1e-9 && (rows / expected - 1.0).abs() < 0.01, "{condition}: {low} {rows}");
        assert!((0.24..0.3).contains(&high), "{condition}: {high}");
    }
}

#[test]
fn new_rows_widen_only_the_filters_that_they_can_pass() {
    assert!(fractions("day >= '2024-12-31'")[2] > 0.24);
    assert!(fractions("day = '2025-01-01'")[2] < 0.01);
    assert!(fractions("day = '2024-06-01'")[2] < 0.01);
    assert!(fractions("day < '2020-01-01'")[2] < 1e-6);
}

#[test]
fn a_guess_has_a_wider_range_than_a_formula() {
    let width = |[low, _, high]: [f64; 3]| high / low;
    assert!(width(fractions("k = 5")) < 5.0);
    assert!(width(fractions("my_udf(k)")) > 50.0);
}
