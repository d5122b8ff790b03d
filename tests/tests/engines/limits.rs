//! No plan asks of an engine what it cannot run.

use planner::{Engine, EstimatorKind, Search, Session, Source};
use planner_core::Table;
use planner_core::plan::JoinMode::{Broadcast, Partitioned};
use planner_core::plan::Operator;
use planner_tests::fixtures::table;

use crate::{SEARCHES, joins, plan};

const JOIN: &str = "SELECT url, body FROM clicks c JOIN users u ON c.id = u.id";

/// So many clicks that, but for the limits, the users are always broadcast.
fn tables(users: impl Into<Option<f64>>, key: &str, body_bytes: f64) -> [Table; 2] {
    let mut tables = [
        table("clicks", 2e13, &format!("id {key}/6e8, url STRING")),
        table("users", users, &format!("id {key}/6e8, body STRING")),
    ];
    (tables[0].columns[1].avg_size, tables[1].columns[1].avg_size) = (Some(80.0), Some(body_bytes));
    tables
}

#[test]
fn a_broadcast_keeps_to_the_limits_of_spark_even_with_a_hint() {
    let mut by_rows = Engine::spark();
    by_rows.limits.broadcast_bytes = None;
    for (engine, users, key, body_bytes, expected) in [
        (Engine::spark(), 6e6, "BIGINT", 1000.0, Broadcast),
        (Engine::spark(), 12e6, "BIGINT", 1000.0, Partitioned),
        (by_rows.clone(), 2e8, "BIGINT", 0.0, Broadcast),
        (by_rows.clone(), 6e8, "BIGINT", 0.0, Partitioned),
        (by_rows.clone(), 1e8, "DOUBLE", 0.0, Broadcast),
        (by_rows, 4e8, "DOUBLE", 0.0, Partitioned),
    ] {
        for sql in [JOIN.to_owned(), JOIN.replace("SELECT", "SELECT /*+ BROADCAST(u) */")] {
            for search in SEARCHES {
                let planned = plan(engine.clone(), search, &[], &tables(users, key, body_bytes), &sql);
                assert_eq!(joins(&planned.plan)[0].mode, Some(expected), "{users} {key} {search:?} {sql}");
            }
        }
    }
}

#[test]
fn a_table_of_unknown_size_gets_no_hint_and_advice_in_the_words_of_spark() {
    for search in SEARCHES {
        let planned = plan(Engine::spark(), search, &[], &tables(None, "BIGINT", 10.0), JOIN);
        assert!(!planned.sql().unwrap().to_string().contains("/*+"), "{search:?}");
        let warnings =
            Vec::from_iter(planned.plan.warnings.iter().map(|warning| &*warning.message)).join("\n");
        assert!(
            warnings.contains("ANALYZE TABLE users") && !warnings.contains("COMPUTE STATS"),
            "{warnings}"
        );
    }
}

#[test]
fn a_row_of_spark_holds_only_the_columns_that_are_read_above() {
    let tables = [table("a", 1e6, "k BIGINT/1e6, x INT, y INT/2"), table("b", 1e6, "k BIGINT/1e6")];
    for search in SEARCHES {
        let planned =
            plan(Engine::spark(), search, &[], &tables, "SELECT x FROM a, b WHERE a.k = b.k AND y = 1");
        let size_of = |wanted: &dyn Fn(&Operator) -> bool| {
            planned.plan.nodes().find(|(_, node, _)| wanted(&node.op)).unwrap().2.estimate.row_size
        };
        assert_eq!(size_of(&|op| op.as_scan().is_some_and(|scan| &*scan.source.alias == "a")), 8.0 + 4.0);
        assert_eq!(size_of(&|op| op.as_join().is_some()), 4.0);
    }
}

#[test]
fn on_the_estimates_of_impala_the_global_search_is_no_worse_than_the_greedy_one() {
    for query in ["03", "05", "08", "09", "12", "18"] {
        let source =
            Source::read(format!("{}/../examples/tpch-q{query}.json", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let work = |search: Search| {
            let session = Session::new().with_estimator_kind(EstimatorKind::Impala).with_search(search);
            session.plan(&source).unwrap()[0].plan.totals.work.unwrap()
        };
        assert!(work(Search::Global) <= work(Search::Greedy), "{query}");
    }
}
