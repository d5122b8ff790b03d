//! Bucketed tables, by the rules of Spark's `EnsureRequirements`.

use planner::{Engine, PlannedQuery, Search};
use planner_core::distribution::Scheme;
use planner_core::plan::{Exchange, Operator};
use planner_core::{Bucketing, Rule, Table, verify};
use planner_tests::fixtures::table;

use crate::{SEARCHES, plan};

const JOIN: &str = "SELECT a.v, b.v FROM a JOIN b ON a.k = b.k AND a.x = b.x";

/// A table that is too large to broadcast, bucketed as in `spark 8 k x`.
fn bucketed(name: &str, key_type: &str, bucketing: &str) -> Table {
    let mut table = table(name, 1e9, &format!("k {key_type}/1e9, x INT/1e6, v INT"));
    if let [scheme, count, columns @ ..] = &Vec::from_iter(bucketing.split(' '))[..] {
        let columns = columns.iter().map(|&column| usize::from(column == "x")).collect();
        table.bucketing = Some(Bucketing::new(columns, count.parse().unwrap(), scheme));
    }
    table
}

/// The aliases below the hash exchanges.
fn moved(PlannedQuery { plan: planned, .. }: &PlannedQuery) -> String {
    let hashes =
        planned.nodes().filter(|(_, node, _)| matches!(node.op, Operator::Exchange(Exchange::Hash(_))));
    let mut aliases = Vec::from_iter(hashes.flat_map(|(id, ..)| planned.plan.aliases(id)));
    aliases.sort_unstable();
    aliases.concat()
}

#[test]
fn only_what_does_not_line_up_is_sent() {
    for (a, b, key_type, expected) in [
        ("spark 64 k x", "spark 64 k x", "INT", &[""][..]),
        ("iceberg 64 k x", "iceberg 64 k x", "INT", &[""]),
        ("spark 64 k x", "", "INT", &["b"]),
        ("spark 64 k x", "spark 128 k x", "INT", &["a"]),
        ("spark 64 k x", "spark 64 x k", "INT", &["a", "b"]),
        ("spark 64 k x", "iceberg 64 k x", "INT", &["b"]),
        ("spark 64 k x", "spark 64 k x", "BIGINT", &["a"]),
        ("spark 64 k x", "", "BIGINT", &["ab"]),
        ("iceberg 64 k x", "", "INT", &["ab"]),
        ("hive 64 k x", "hive 64 k x", "INT", &["ab"]),
    ] {
        for search in SEARCHES {
            let tables = [bucketed("a", "INT", a), bucketed("b", key_type, b)];
            let moved = moved(&plan(Engine::spark(), search, &[], &tables, JOIN));
            assert!(expected.contains(&&*moved), "{a} with {key_type} {b}, {search:?}: {moved}");
        }
    }
}

#[test]
fn impala_and_a_grouping() {
    let tables = ["a", "b"].map(|name| bucketed(name, "INT", "spark 64 k x"));
    assert_eq!(moved(&plan(Engine::impala(), Search::Global, &[], &tables, JOIN)), "ab");
    let grouped = |keys| {
        moved(&plan(
            Engine::spark(),
            Search::Global,
            &[],
            &tables,
            &format!("SELECT {keys} FROM a GROUP BY {keys}"),
        ))
    };
    assert_eq!([grouped("x, k, v"), grouped("k")], ["", "a"]);
}

#[test]
fn the_verifier_holds_scans_and_exchanges_to_the_stored_buckets() {
    let tables = [bucketed("a", "INT", "spark 64 k x"), bucketed("b", "INT", "")];
    let planned = plan(Engine::spark(), Search::Global, &[], &tables, JOIN).plan.plan;
    for (breaks_scan, breaks_exchange) in [(true, false), (false, true), (true, true)] {
        let mut broken = planned.clone();
        for id in planned.post_order(planned.root) {
            let keys = match &mut broken[id].op {
                Operator::Scan(scan) if breaks_scan => &mut scan.buckets,
                Operator::Exchange(Exchange::Hash(keys)) if breaks_exchange => keys,
                _ => continue,
            };
            keys.iter_mut().for_each(|key| key.scheme = Scheme::Shuffle);
        }
        assert_eq!(verify(&broken).unwrap_err()[0].rule, Rule::Colocation);
    }
}
