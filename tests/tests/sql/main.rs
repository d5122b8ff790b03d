//! The two front ends, SQL and query graphs, from text to rows and plans.

mod errors;
mod examples;
mod graphs;
mod limits;
mod pasted;
mod rows;
mod shapes;

use std::ops::Range;

use planner_core::query::Query;
use planner_core::{Catalog, DataType, Table, TableColumn};
use planner_tests::{fixtures, outline};

/// `a`, `b` and `c`, each with the INT columns `id`, `k` and `v`; and `events (day DATE, name STRING)`.
fn catalog() -> Catalog {
    let numbers = |name| {
        let columns = ["id", "k", "v"].map(|name| TableColumn::new(name, DataType::Int).with_ndv(1000));
        Table::new(name, columns).with_rows(1_000_000)
    };
    let events = [TableColumn::new("day", DataType::Date), TableColumn::new("name", DataType::String)];
    ["a", "b", "c"].map(numbers).into_iter().chain([Table::new("events", events)]).collect()
}

#[track_caller]
fn query(sql: &str) -> Query {
    fixtures::bind(sql, &catalog())
}

#[track_caller]
fn assert_same_query(sql: &str, plain: &str) {
    assert_eq!(outline::of_query(&query(sql)), outline::of_query(&query(plain)), "{sql}");
}

/// An error as a user meets it.
struct Complaint {
    span: Range<usize>,
    message: String,
    help: Option<String>,
}

/// Each case is a text with the error's place between `«` and `»`, and a part of its message or its help.
#[track_caller]
fn assert_errors(cases: &[(impl AsRef<str>, &str)], read: impl Fn(&str) -> Option<Complaint>) {
    let mut wrong = Vec::new();
    for (marked, expected) in cases {
        let marked = marked.as_ref();
        let text = marked.replace(['«', '»'], "");
        let Complaint { span, message, help } = read(&text).unwrap_or_else(|| panic!("no error: {marked}"));
        let found = format!("{}«{}»{}", &text[..span.start], &text[span.clone()], &text[span.end..]);
        let said = format!("{message} ({})", help.unwrap_or_default());
        if found != marked || !said.contains(expected) {
            wrong.push(format!("{marked}: {expected}\n{found}: {said}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}
