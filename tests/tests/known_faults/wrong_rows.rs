//! Plans that lost or repeated rows. Each test checks the reported plan's shape, and then runs every query of
//! its kind row by row.

use itertools::{Itertools, iproduct};
use planner_core::plan::{JoinMode, WarningCode};
use planner_core::{Catalog, DataType};
use planner_tests::fixtures::{assert_right_rows, table};

use crate::{Planned, plans};

const OUTER_JOINS: [&str; 3] = ["LEFT JOIN", "RIGHT JOIN", "FULL JOIN"];

fn catalog() -> Catalog {
    let mut tables = [
        table("a", 100e6, "k INT/50e6, x INT/1e6, y INT/1e3"),
        table("b", 80e6, "k INT/40e6, x INT/1e6, y INT/1e3"),
        table("c", 60e6, "k INT/30e6, x INT/1e6, y INT/1e3, w BIGINT/30e6"),
        table("d", 100.0, "k INT/100"),
    ];
    for table in &mut tables {
        table.columns[0].nulls = table.rows.map(|rows| rows / 20);
    }
    tables.into_iter().collect()
}

/// The plans of `SELECT STRAIGHT_JOIN …`, in which `[S]` is a shuffle hint.
fn straight(select: &str) -> [Planned; 2] {
    plans(&spelled_out(select), &catalog(), &[])
}

fn spelled_out(select: &str) -> String {
    format!("SELECT STRAIGHT_JOIN {}", select.replace("[S]", "/* +SHUFFLE */"))
}

/// IMPALA-4263, StarRocks PR 6506.
#[test]
fn the_nulls_of_an_outer_join_are_brought_together_before_they_are_grouped() {
    for plan in straight("b.k, count(*) FROM a LEFT JOIN [S] b ON a.k = b.k GROUP BY b.k") {
        assert_eq!(plan.hashes_over(&["a", "b"]), ["b.k"]);
    }
    for plan in straight("a.k, count(*) FROM a LEFT JOIN [S] b ON a.k = b.k GROUP BY a.k") {
        assert!(plan.hashes_over(&["a", "b"]).is_empty());
    }
    let lefts = ["a", "(SELECT k FROM a GROUP BY k) a"];
    for (join, left, key) in iproduct!(OUTER_JOINS, lefts, ["a.k", "b.k"]) {
        let from = format!("FROM {left} {join} [S] b ON a.k = b.k");
        assert_right_rows(&spelled_out(&format!("{key}, count(*) {from} GROUP BY {key}")));
        assert_right_rows(&spelled_out(&format!("{key}, count(*) OVER (PARTITION BY {key}) {from}")));
        assert_right_rows(&spelled_out(&format!("count(DISTINCT coalesce({key}, 1)) {from}")));
    }
}

/// YDB PR 35609, IMPALA-1324.
#[test]
fn both_inputs_hash_their_keys_in_one_order() {
    let from = "FROM (SELECT x, y FROM a GROUP BY x, y) g JOIN [S] b ON g.y = b.y AND g.x = b.x";
    for plan in straight(&format!("count(*) {from}")) {
        let (probe, build) = (plan.hashes_over(&["a"]), plan.hashes_over(&["b"]));
        assert_eq!(probe.last().unwrap().replace("a.", "b."), build[0]);
    }
    for (left, right) in iproduct!(["x, y", "y, x"], ["b", "(SELECT x, y FROM b GROUP BY y, x) b"]) {
        for on in ["g.y = b.y AND g.x = b.x", "g.x = b.y AND g.y = b.x", "g.x = b.x AND g.y = b.x"] {
            let from = format!("FROM (SELECT x, y FROM a GROUP BY {left}) g JOIN [S] {right} ON {on}");
            assert_right_rows(&spelled_out(&format!("g.x, b.y {from}")));
        }
    }
}

/// TiFlash 1733, IMPALA-1123.
#[test]
fn the_exchanges_of_one_fragment_hash_the_same_types() {
    for plan in straight("count(*) FROM a JOIN [S] b ON a.k = b.k JOIN [S] c ON a.k = c.w") {
        let types = plan.hashes().iter().map(|(_, keys)| keys[0].data_type).collect_vec();
        assert_eq!(types, [DataType::BigInt; 3]);
    }
    for (first, second, left) in
        iproduct!(["k", "w", "d"], ["k", "w", "d"], ["a", "(SELECT DISTINCT k FROM a) a"])
    {
        let joins = format!("a.k FROM {left} JOIN [S] b ON a.k = b.{first} JOIN [S] c ON a.k = c.{second}");
        assert_right_rows(&format!("{} UNION ALL SELECT k FROM c", spelled_out(&joins)));
    }
}

/// RisingWave 2454, IMPALA-1307.
#[test]
fn both_inputs_hash_as_many_keys() {
    let from = "FROM (SELECT x, max(y) m FROM a GROUP BY x) g JOIN [S] b ON g.x = b.x AND g.m = b.y";
    for plan in straight(&format!("count(*) {from}")) {
        let key_count = |alias| plan.hashes().iter().rfind(|hash| hash.0 == [alias]).unwrap().1.len();
        assert_eq!(key_count("a"), key_count("b"));
    }
    assert_right_rows(&spelled_out(&format!("g.x {from}")));
    for (left, on) in
        iproduct!(["x", "x, k"], ["g.x = b.x", "g.x = b.x AND g.x = b.y", "g.m = b.y AND g.x = b.x"])
    {
        let grouped = format!("(SELECT x, max(y) m FROM a GROUP BY {left}) g");
        assert_right_rows(&spelled_out(&format!("g.x FROM {grouped} JOIN [S] b ON {on}")));
        assert_right_rows(&spelled_out(&format!("g.x FROM b JOIN [S] {grouped} ON {on}")));
    }
}

/// StarRocks 67534 and PR 24179.
#[test]
fn padded_nulls_are_hashed_again_before_a_null_safe_join() {
    for plan in straight("count(*) FROM a LEFT JOIN [S] b ON a.k = b.k LEFT JOIN [S] c ON b.k <=> c.k") {
        assert_eq!(plan.hashes_over(&["a", "b"]), ["b.k"]);
    }
    let conditions = ["a.k <=> c.k", "b.k <=> c.k", "b.k = c.k", "coalesce(b.k, 1) = c.k"];
    for (first, second, on) in iproduct!(OUTER_JOINS, ["JOIN", "FULL JOIN"], conditions) {
        assert_right_rows(&spelled_out(&format!(
            "a.x, c.x FROM a {first} [S] b ON a.k = b.k {second} [S] c ON {on}"
        )));
    }
}

/// Ballista 1055, Databend PRs 14951 and 17706.
#[test]
fn a_side_whose_unmatched_rows_are_kept_is_never_broadcast() {
    for plan in plans("SELECT count(*) FROM d LEFT JOIN a ON d.k = a.k", &catalog(), &[]) {
        let (id, join) = plan.joins()[0];
        assert!(join.mode == Some(JoinMode::Partitioned) || plan.build_side(id) == ["a"]);
    }
    for join in OUTER_JOINS.into_iter().chain([
        "LEFT SEMI JOIN",
        "RIGHT SEMI JOIN",
        "LEFT ANTI JOIN",
        "RIGHT ANTI JOIN",
    ]) {
        assert_right_rows(&format!("SELECT count(*) FROM a {join} b ON a.k = b.k"));
    }
}

/// Databend PRs 14951 and 17706.
#[test]
fn not_in_broadcasts_in_spite_of_the_limit_and_warns() {
    let sql = "SELECT count(*) FROM a WHERE k NOT IN (SELECT k FROM b)";
    for plan in plans(sql, &catalog(), &[("broadcast_bytes_limit", "1mb")]) {
        let (id, join) = plan.joins()[0];
        assert_eq!((join.mode, plan.build_side(id)), (Some(JoinMode::Broadcast), vec!["b"]));
        plan.assert_warns(WarningCode::OverLimit, &["broadcast_bytes_limit"]);
    }
    for subquery in
        ["k FROM b", "k FROM b WHERE k > 1", "k FROM b WHERE b.x = a.x", "max(k) FROM b GROUP BY x"]
    {
        assert_right_rows(&format!("SELECT x FROM a WHERE k NOT IN (SELECT {subquery})"));
    }
}
