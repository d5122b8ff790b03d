//! A query returns the rows that a real engine returns for it, both as it is bound and as it is planned.

use planner_core::{Settings, Value};
use planner_dist::Planner;
use planner_tests::rows::{Data, evaluate, execute};

const CASES: &str = include_str!("../../data/sql_rows.txt");

/// The tables that the file's header lists.
fn data() -> Data {
    let table = |line: &str| {
        let (name, rows) = line.strip_prefix("#   ")?.split_once(" (id, k, v): ")?;
        let value = |text| Value::parse_number(text).unwrap_or(Value::Null);
        let rows =
            rows.trim_matches(['(', ')']).split("), (").map(|row| row.split(", ").map(value).collect());
        Some((name.to_owned(), rows.collect()))
    };
    CASES.lines().filter_map(table).collect()
}

#[test]
fn queries_return_the_rows_that_duckdb_returns() {
    let lines: Vec<&str> = CASES.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
    let (data, mut wrong) = (data(), Vec::new());
    for case in lines.chunks(2) {
        let (sql, expected) = (case[0], case[1].trim_start_matches("  =>").trim());
        let query = crate::query(sql);
        let planned = Planner::new(Settings::default()).plan(&query).map_err(|error| error.to_string());
        let stages =
            [("bound", Ok(evaluate(&query, &data))), ("planned", planned.map(|it| execute(&it, &data, 1)))];
        for (stage, answer) in stages {
            let found = answer.map(|answer| answer.map(|answer| answer.sorted().0.join("; ")));
            if found != Ok(Ok(expected.to_owned())) {
                wrong.push(format!("{sql}\n  expected {expected}\n  {stage} {found:?}"));
            }
        }
    }
    assert!(lines.len() > 100 && wrong.is_empty(), "{}", wrong.join("\n"));
}
