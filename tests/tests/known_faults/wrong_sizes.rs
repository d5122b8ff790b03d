//! Estimates that overflowed, or took missing statistics for small tables, and the bad plans that followed.

use itertools::iproduct;
use planner_core::plan::{Basis, JoinMode, WarningCode};
use planner_core::{Catalog, Table};
use planner_io::PlanDocument;
use planner_tests::fixtures::table;

use crate::{Planned, plans};

fn assert_figures_are_sane(plan: &Planned) {
    let totals = [plan.0.totals.network_bytes, plan.0.totals.build_bytes];
    let of_nodes = plan.0.facts.values().flat_map(|facts| {
        let costs = facts.decision.map(|decision| decision.costs).unwrap_or_default();
        let (rows, bytes) = (facts.estimate.rows, facts.estimate.bytes());
        [rows, bytes, facts.network_bytes, facts.build_bytes_per_host, costs.broadcast, costs.partitioned]
    });
    for figure in of_nodes.chain(totals).flatten() {
        assert!(figure.is_finite() && figure >= 0.0, "{figure}");
    }
}

/// DataFusion 23787.
#[test]
fn billions_of_rows_do_not_overflow() {
    let tables =
        [table("p", 6e9, "k BIGINT/6e9"), table("q", 4e9, "k BIGINT/4e9"), table("m", 1e6, "k BIGINT/1e6")];
    let catalog: Catalog = tables.into_iter().collect();
    for plan in plans("SELECT count(*) FROM p JOIN q ON p.k = q.k", &catalog, &[]) {
        let rows = plan.rows(plan.joins()[0].0).unwrap();
        assert!((rows / 4e9 - 1.0).abs() < 0.01, "{rows}");
    }
    // Sixty tables multiply to more than a float holds.
    for (count, straight) in iproduct!([4, 60], ["", "STRAIGHT_JOIN"]) {
        let product: String = (1..count).map(|n| format!(" CROSS JOIN m m{n}")).collect();
        let sql = format!(
            "SELECT {straight} count(*) FROM p JOIN (SELECT m.k FROM m{product}) giant ON p.k = giant.k"
        );
        for plan in plans(&sql, &catalog, &[]) {
            assert_figures_are_sane(&plan);
            for (id, _) in plan.joins().into_iter().filter(|(_, join)| join.mode == Some(JoinMode::Broadcast))
            {
                let probe = plan.0.plan.aliases(plan.0.plan[id].inputs[0]);
                assert!(probe != ["p"] || plan.build_side(id).len() < count, "the product is broadcast to p");
            }
        }
    }
}

fn events(rows: Option<f64>, bytes: Option<u64>) -> Catalog {
    let mut events = table("e", rows, "id BIGINT");
    (events.bytes, events.files) = (bytes, bytes.map(|_| 3600));
    [table("o", 2e9, "id BIGINT/2e9"), events].into_iter().collect()
}

const EVENT_JOINS: [&str; 3] = [
    "SELECT STRAIGHT_JOIN count(*) FROM o JOIN e ON o.id = e.id",
    "SELECT count(*) FROM e JOIN o ON o.id = e.id",
    "SELECT count(*) FROM o WHERE id IN (SELECT id FROM e)",
];

/// Doris 65899.
#[test]
fn a_table_without_statistics_is_not_taken_for_a_small_one() {
    for (sql, bytes) in iproduct!(EVENT_JOINS, [Some(900 << 30), None]) {
        for plan in plans(sql, &events(None, bytes), &[]) {
            let rows = plan.rows(plan.scan("e"));
            assert!(rows.is_none_or(|rows| bytes.is_some() && rows > 1e9), "{rows:?}");
            plan.assert_warns(WarningCode::MissingStats, &["COMPUTE STATS e"]);
        }
    }
}

/// IMPALA-9744.
#[test]
fn a_count_of_zero_for_a_table_with_files_is_not_believed() {
    for sql in EVENT_JOINS {
        let unknown = plans(sql, &events(None, Some(900 << 30)), &[]);
        for (plan, unknown) in plans(sql, &events(Some(0.0), Some(900 << 30)), &[]).iter().zip(&unknown) {
            assert_eq!(plan.rows(plan.scan("e")), unknown.rows(unknown.scan("e")));
            plan.assert_warns(WarningCode::CorruptStats, &["COMPUTE STATS e"]);
        }
    }
}

/// Doris 3464.
#[test]
fn an_empty_probe_side_does_not_make_a_broadcast_free() {
    let (mut empty, mut users) =
        (table("s", 0.0, "id BIGINT"), table("u", 400e6, "id BIGINT/400e6, name STRING"));
    (empty.files, empty.bytes, users.columns[1].avg_size) = (Some(0), Some(0), Some(40.0));
    let catalog: Catalog = [empty, users].into_iter().collect();
    for (join, mt_dop) in iproduct!(["LEFT JOIN", "JOIN", "FULL JOIN"], ["0", "4"]) {
        let sql = format!("SELECT STRAIGHT_JOIN u.name FROM s {join} u ON s.id = u.id");
        for plan in plans(&sql, &catalog, &[("mem_limit", "2gb"), ("mt_dop", mt_dop)]) {
            assert!(plan.0.fragments.iter().all(|fragment| fragment.parallelism.instances >= 1));
            let costs = plan.0.facts[plan.joins()[0].0].decision.unwrap().costs;
            assert!(costs.broadcast.unwrap() > 400e6 * 40.0);
            plan.assert_warns(WarningCode::OverLimit, &["mem_limit"]);
        }
    }
}

/// Trino 15605.
#[test]
fn a_filter_without_an_estimate_does_not_turn_a_join_around() {
    let tables =
        [table("r", 5e9, "link BIGINT/2e6, web INT/500, app INT/500"), table("l", 2e6, "link BIGINT/2e6")];
    let catalog: Catalog = tables.into_iter().collect();
    let filters = ["", "WHERE r.web + r.app >= 5", "WHERE my_function(r.web) > r.app"];
    for (from, filter) in iproduct!(["r JOIN l", "l JOIN r"], filters) {
        for plan in plans(&format!("SELECT count(*) FROM {from} ON r.link = l.link {filter}"), &catalog, &[])
        {
            assert_eq!(plan.build_side(plan.joins()[0].0), ["l"]);
            assert_eq!(
                plan.0.facts[plan.scan("r")].estimate.basis == Basis::Guess,
                !filter.is_empty(),
                "{filter}"
            );
            let mut why = Vec::new();
            PlanDocument::from(&plan.0).write_why(&mut why).unwrap();
            assert_eq!(String::from_utf8(why).unwrap().contains("guess"), !filter.is_empty(), "{filter}");
        }
    }
}

fn visits(ndv: u64, nulls: u64) -> Catalog {
    let mut visits: Table = table("v", 1e9, "uid BIGINT, page INT/1e6");
    (visits.columns[0].ndv, visits.columns[0].nulls) = (Some(ndv), Some(nulls));
    [visits, table("w", 50e6, "uid BIGINT/50e6, page INT/1e6")].into_iter().collect()
}

/// Queries that hash all rows of `v` on `uid`.
const HASHED_ON_UID: [&str; 4] = [
    "SELECT STRAIGHT_JOIN count(*) FROM v LEFT JOIN /* +SHUFFLE */ w ON v.uid = w.uid",
    "SELECT STRAIGHT_JOIN count(*) FROM w RIGHT JOIN v ON v.uid = w.uid",
    "SELECT STRAIGHT_JOIN count(*) FROM (SELECT uid u FROM v) t FULL JOIN w ON t.u = w.uid",
    "SELECT rank() OVER (PARTITION BY uid ORDER BY page) FROM v",
];

/// Spark PR 55927.
#[test]
fn a_key_with_many_nulls_gets_a_skew_warning() {
    for sql in HASHED_ON_UID {
        for plan in plans(sql, &visits(50_000_000, 600_000_000), &[("hosts", "20")]) {
            // All 600M NULLs, and a twentieth of the other 400M rows.
            plan.assert_warns(WarningCode::Skew, &["v.uid", "620.00M", "50.00M"]);
        }
        for plan in plans(sql, &visits(50_000_000, 0), &[("hosts", "20")]) {
            assert!(plan.warnings(WarningCode::Skew).is_empty());
        }
    }
}

#[test]
fn a_key_with_fewer_values_than_instances_gets_a_skew_warning() {
    for plan in HASHED_ON_UID.iter().flat_map(|sql| plans(sql, &visits(4, 0), &[("hosts", "20")])) {
        plan.assert_warns(WarningCode::Skew, &["v.uid", "4 distinct values", "20 instances", "250.00M"]);
    }
}

#[test]
fn there_is_no_skew_warning_once_the_heavy_rows_are_gone_or_spread() {
    for sql in [
        "SELECT STRAIGHT_JOIN count(*) FROM v LEFT JOIN /* +SHUFFLE */ w ON v.uid = w.uid WHERE v.uid IS NOT NULL",
        "SELECT STRAIGHT_JOIN count(*) FROM v LEFT JOIN /* +SHUFFLE */ w ON v.uid = w.uid WHERE v.uid > 7",
        "SELECT STRAIGHT_JOIN count(*) FROM v LEFT JOIN /* +SHUFFLE */ w ON v.uid = w.uid AND v.page = w.page",
        "SELECT STRAIGHT_JOIN count(*) FROM v LEFT JOIN /* +BROADCAST */ w ON v.uid = w.uid",
        "SELECT uid, count(*) FROM v GROUP BY uid",
    ] {
        for plan in plans(sql, &visits(50_000_000, 600_000_000), &[("hosts", "20")]) {
            assert!(plan.warnings(WarningCode::Skew).is_empty(), "{sql}: {:?}", plan.0.warnings);
        }
    }
}

/// Doris 3187.
#[test]
fn a_shuffle_hint_is_followed_or_explained() {
    let catalog: Catalog =
        [table("big", 1e9, "k INT/1e4"), table("tiny", 1e4, "k INT/1e4")].into_iter().collect();
    let joins = ["JOIN", "LEFT JOIN", "LEFT SEMI JOIN"];
    for ((left, right), join, op) in iproduct!([("tiny", "big"), ("big", "tiny")], joins, ["=", "<"]) {
        let sql = format!("SELECT count(*) FROM {left} {join} /* +SHUFFLE */ {right} ON tiny.k {op} big.k");
        for plan in plans(&sql, &catalog, &[]) {
            let is_partitioned = plan.joins()[0].1.mode == Some(JoinMode::Partitioned);
            assert!(is_partitioned || !plan.warnings(WarningCode::UnusedHint).is_empty(), "{sql}");
        }
    }
}
