//! Huge and deep inputs give a query or an error that names a limit, on a small stack.

use itertools::Itertools;
use planner_core::Limit;
use planner_io::QueryGraph;

use crate::catalog;

/// Binds, clones and drops on a 2 MB stack. Returns the message if that fails.
fn outcome(text: String) -> Result<(), String> {
    let read = move || {
        if text.starts_with('{') {
            let query = QueryGraph::parse(&text).and_then(|graph| graph.bind(&catalog()));
            return query.clone().map(drop).map_err(|error| error.message);
        }
        planner_sql::parse(&text, &catalog()).clone().map(drop).map_err(|error| error.message)
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(read).expect("a thread").join().expect("no panic")
}

fn nested(before: &str, core: &str, after: &str, depth: usize) -> String {
    format!("{}{core}{}", before.repeat(depth), after.repeat(depth))
}

fn ored(count: usize) -> String {
    format!("SELECT id FROM a WHERE {}", (0..count).map(|n| format!("k = {n}")).join(" OR "))
}

/// Nodes that each read the one before, above a scan.
fn graph_chain(count: usize, node: impl Fn(usize) -> String) -> String {
    let nodes = (1..=count).map(|n| format!(r#"{{"id": "n{n}", {}}}"#, node(n - 1))).join(",");
    format!(r#"{{"nodes": [{{"id": "n0", "op": "scan", "table": "a"}}, {nodes}]}}"#)
}

#[test]
fn inputs_within_the_limits_are_bound() {
    for text in [
        ored(25_000),
        format!("SELECT id FROM a WHERE k IN ({})", (0..100_000).join(", ")),
        vec!["SELECT k FROM a"; 5000].join(" UNION ALL "),
        format!("SELECT {} FROM a", nested("abs(", "k", ")", 199)),
        format!("SELECT {} FROM a", nested("", "k", " + 1", 450)),
        format!("SELECT {} FROM a", nested("CASE WHEN k = 1 THEN 1 ELSE ", "k", " END", 400)),
        nested("SELECT k FROM (", "SELECT k FROM a", ") t", 199),
        nested("SELECT k FROM a WHERE k IN (", "SELECT k FROM a", ")", 199),
        graph_chain(20_000, |input| format!(r#""op": "filter", "input": "n{input}", "filter": "k > 0""#)),
    ] {
        assert_eq!(outcome(text.clone()), Ok(()), "{}", &text[..80]);
    }
}

/// Whether a frame fits depends on where on the stack it starts.
#[test]
fn every_depth_of_nesting_is_bound() {
    for depth in 1..80 {
        for (before, after) in [("SELECT k FROM (", ") t"), ("SELECT (", ") k"), ("SELECT 1 k UNION (", ")")]
        {
            assert_eq!(outcome(nested(before, "SELECT k FROM a", after, depth)), Ok(()));
        }
    }
}

#[test]
fn an_input_past_a_limit_is_told_which() {
    let doubling = (1..=40).map(|n| format!("v{n} AS (SELECT x.k FROM v{0} x, v{0} y)", n - 1)).join(", ");
    let chained = (1..=300).map(|n| format!("v{n} AS (SELECT k FROM v{})", n - 1)).join(", ");
    let long_list = format!("SELECT k FROM a WHERE k IN ({})", vec!["v"; 10_000].join(", "));
    for (text, limit) in [
        (format!("SELECT {}", nested("(", "1", ")", 10_000)), Limit::NESTING),
        (format!("WITH v0 AS (SELECT k FROM a), {chained} SELECT k FROM v300"), Limit::NESTING),
        (format!("SELECT {}", nested("NOT ", "true", "", 10_000)), Limit::EXPRESSION_DEPTH),
        (format!("SELECT {} FROM a", nested("", "k", " + 1", 50_000)), Limit::EXPRESSION_DEPTH),
        (
            format!("SELECT {} FROM a", nested("(", "k = 1", &format!("{})", " OR k = 2".repeat(60)), 150)),
            Limit::EXPRESSION_DEPTH,
        ),
        (
            format!("SELECT {} FROM a", nested("(", "k = 1", " BETWEEN false AND true)", 100)),
            Limit::EXPRESSION_SIZE,
        ),
        (format!("WITH v0 AS (SELECT k FROM a), {doubling} SELECT k FROM v40"), Limit::NODES),
        (format!("WITH v0 AS ({long_list}), {doubling} SELECT k FROM v40"), Limit::TERMS),
        (
            graph_chain(40, |input| format!(r#""op": "union", "inputs": ["n{input}", "n{input}"]"#)),
            Limit::NODES,
        ),
        (format!("SELECT 1 FROM {}", (0..3000).map(|n| format!("a t{n}")).join(", ")), Limit::JOINED_TABLES),
        (
            format!("SELECT {} FROM a", vec!["(SELECT max(v) FROM b WHERE b.k = a.k)"; 2001].join(", ")),
            Limit::JOINED_TABLES,
        ),
        (
            format!(
                "SELECT 1 FROM a WHERE {}",
                vec!["EXISTS (SELECT 1 FROM b WHERE b.k = a.k)"; 2001].join(" AND ")
            ),
            Limit::JOINED_TABLES,
        ),
        (format!("SELECT 1 FROM a GROUP BY CUBE ({})", vec!["k"; 100].join(", ")), Limit::GROUPING_SETS),
        (format!("SELECT {}", "1,".repeat(600_000)), Limit::TOKENS),
        (" ".repeat(17 << 20), Limit::QUERY_BYTES),
    ] {
        let message = outcome(text).expect_err(limit.name);
        assert!(message.contains(limit.name), "expected {}: {message}", limit.name);
    }
}

/// The parser drops the tree that it has so far, and the error's place is looked for along its edge.
#[test]
fn an_error_after_a_long_chain_is_reported() {
    for count in [240, 25_000] {
        assert!(outcome(format!("{} OR", ored(count))).unwrap_err().contains("syntax error"));
        assert!(outcome(format!("{} OR nothing", ored(count))).unwrap_err().contains("unknown column"));
    }
    for depth in (0..140).step_by(3) {
        let broken = format!("SELECT {}", nested("NOT ", &nested("", "(k", " IS NULL", 400), "", depth));
        assert!(outcome(broken + " +)").unwrap_err().contains("syntax error"));
    }
}
