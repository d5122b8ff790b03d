//! Production SQL goes in, and comes back meaning the same. `harness/run dialects` runs such texts on the engines.

mod dialects;
mod expressions;
mod statements;

use itertools::Itertools;
use planner::{Catalog, Dialect, PlannedQuery, Session, Source};
use planner_core::TableColumn;
use planner_tests::fixtures::table;

/// `a`, `b` and `c`, each smaller than the one before, and some tables with odd names and types.
fn catalog() -> Catalog {
    let columns = "k INT/100, v INT/10, s STRING, d DATE, ts TIMESTAMP, f DOUBLE, r FLOAT";
    let usual = |name, rows: f64| {
        let mut table = table(name, rows, &format!("id INT/{rows}, {columns}"));
        table.columns.push(TableColumn::of_type("m", "DECIMAL(9,2)").unwrap());
        table
    };
    let mut nested = table("n", 1e4, "id INT");
    let types = [
        ("xs", "ARRAY<INT>"),
        ("mp", "MAP<STRING,INT>"),
        ("st", "STRUCT<x:INT,y:STRING>"),
        (" amount", "INT"),
    ];
    nested.columns.extend(types.map(|(name, written)| TableColumn::of_type(name, written).unwrap()));
    let odd = [
        table("orders", 1e3, "id INT"),
        table("shop.sales.lots", 1e3, "id INT"),
        table("codes", 1e3, "code CHAR(5), running INT, json_value INT, variant INT"),
    ];
    [usual("a", 1e8), usual("b", 1e5), usual("c", 1e3), nested].into_iter().chain(odd).collect()
}

fn session(engine: &str) -> Session {
    Session::new().with_catalog(catalog()).with_engine(planner::engine(engine).unwrap())
}

/// With no engine named.
fn writing(dialect: Dialect) -> Session {
    Session::new().with_catalog(catalog()).with_dialect(dialect)
}

#[track_caller]
fn plans(session: &Session, sql: &str) -> Vec<PlannedQuery> {
    session.plan(&Source::new("q", sql)).unwrap_or_else(|error| panic!("{error}: {sql}"))
}

/// The estimated rows of the last query.
#[track_caller]
fn rows(session: &Session, sql: &str) -> Option<f64> {
    let plan = plans(session, sql).pop()?.plan;
    plan.facts[plan.plan.root].estimate.rows
}

/// What `planner sql` prints, on one line, and the warnings of the writer.
#[track_caller]
fn written(session: &Session, sql: &str) -> (String, String) {
    let write = |planned: &PlannedQuery| planned.sql().unwrap_or_else(|error| panic!("{error}: {sql}"));
    let texts = plans(session, sql).iter().map(write).collect_vec();
    let warnings = texts.iter().flat_map(|text| &text.warnings).map(|warning| &warning.message).join("\n");
    (texts.iter().join("").split_whitespace().join(" "), warnings)
}

/// Each query is rewritten, without a warning, to a text that has its second part.
#[track_caller]
fn assert_written(session: &Session, cases: &[(&str, &str)]) {
    let wrong = cases.iter().filter_map(|(sql, wanted)| {
        let (text, warnings) = written(session, sql);
        (!text.contains(wanted) || !warnings.is_empty())
            .then(|| format!("{sql}\n  no `{wanted}` in {text}\n  {warnings}"))
    });
    let wrong = wrong.collect_vec();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// Each expression comes back from the select list of a join as it went in.
#[track_caller]
fn assert_kept(session: &Session, expressions: &[&str]) {
    let select = |expr| (format!("select {expr} AS x from a join n on a.id = n.id"), format!("{expr} AS x"));
    let cases = expressions.iter().map(select).collect_vec();
    assert_written(session, &cases.iter().map(|(sql, wanted)| (&**sql, &**wanted)).collect_vec());
}
