//! What engines do that the global search takes into account.

use planner::{Engine, PlannedQuery, Search};
use planner_core::Value;
use planner_core::plan::JoinMode::{Broadcast, Partitioned};
use planner_tests::fixtures::{assert_right_rows, table};

use crate::{joins, plan};

fn spark(change: impl FnOnce(&mut Engine)) -> Engine {
    let mut engine = Engine::spark();
    change(&mut engine);
    engine
}

fn scans(planned: &PlannedQuery) -> usize {
    planned.to_string().matches("SCAN HDFS").count()
}

#[test]
fn a_hot_key_makes_a_broadcast_worth_its_bytes() {
    let mut tables = [table("a", 1e8, "k BIGINT/2e7"), table("b", 2e7, "k BIGINT/2e7")];
    tables[0].columns[0].most_common = vec![(Value::Integer(7), 80_000_000)];
    for (share, expected) in [(1.0, Broadcast), (0.0, Partitioned)] {
        let engine = spark(|engine| engine.costs.hot_key_share = share);
        let planned =
            plan(engine, Search::Global, &[], &tables, "SELECT count(*) FROM a JOIN b ON a.k = b.k");
        assert_eq!(joins(&planned.plan)[0].mode, Some(expected));
    }
}

#[test]
fn a_join_merges_where_its_hash_tables_would_not_fit() {
    for (engine, rows, memory, merges) in [
        (Engine::spark(), 1e8, "0", false),
        (Engine::spark(), 1e9, "0", true),
        (Engine::spark(), 1e8, "100mb", true),
        (Engine::impala(), 1e9, "100mb", false),
    ] {
        let tables = ["a", "b"].map(|name| table(name, rows, &format!("k BIGINT/{rows}")));
        let sql = "SELECT count(*) FROM a JOIN b ON a.k = b.k";
        let planned = plan(engine, Search::Global, &[&format!("mem_limit={memory}")], &tables, sql);
        assert_eq!(joins(&planned.plan)[0].merges, merges, "{rows} {memory}");
        assert_eq!(planned.sql().unwrap().to_string().contains("MERGE("), merges);
        assert_eq!(planned.json().unwrap().contains(r#""op":"merge_join""#), merges);
    }
}

#[test]
fn a_sort_that_spills_pays_for_the_bytes_of_both_sides() {
    let tables = ["a", "b"].map(|name| table(name, 1e9, "k BIGINT/1e9"));
    let [free, priced] = [0.0, 5.0].map(|price| {
        let engine = spark(|engine| engine.costs.spilled_byte = price);
        plan(engine, Search::Global, &[], &tables, "SELECT count(*) FROM a JOIN b ON a.k = b.k").plan
    });
    let scans = priced.nodes().filter(|(_, node, _)| node.op.as_scan().is_some());
    let bytes: f64 = scans.map(|(.., facts)| facts.estimate.bytes().unwrap()).sum();
    let added = priced.totals.work.unwrap() - free.totals.work.unwrap();
    assert!((added / (5.0 * bytes / 10.0) - 1.0).abs() < 1e-9, "{added}");
}

#[test]
fn a_join_merges_where_that_brings_the_rows_of_many_groups_together() {
    for (engine, users, key, merges) in [
        (Engine::spark(), 1e7, "u.k", true),
        (Engine::spark(), 1e7, "u.v", false),
        (Engine::spark(), 1e5, "u.k", false),
        (spark(|engine| engine.costs.group_miss = 0.0), 1e7, "u.k", false),
    ] {
        let tables = [
            table("u", users, &format!("k BIGINT/{users}, v BIGINT/{users}")),
            table("o", 1e8, &format!("k BIGINT/{users}")),
        ];
        let sql = format!("SELECT count(o.k) FROM u LEFT JOIN o ON u.k = o.k GROUP BY {key}");
        let planned = plan(engine, Search::Global, &[], &tables, &sql);
        assert_eq!(joins(&planned.plan)[0].merges, merges, "{users} {key}");
    }
}

#[test]
fn a_join_that_can_prune_partitions_is_broadcast() {
    let mut tables =
        [table("sales", 1e9, "batch INT/1e8"), table("batches", 1e8, "id INT/1e8, kind INT/20, note STRING")];
    tables[0].partition_columns = vec![0];
    tables[1].columns[2].avg_size = Some(150.0);
    let sql = "SELECT max(note) FROM sales JOIN batches ON batch = id WHERE kind = 1";
    for (steers, expected, filters) in [(true, Broadcast, 1), (false, Partitioned, 0)] {
        let engine =
            spark(|it| (it.runtime_filters.steers_search, it.limits.broadcast_bytes) = (steers, None));
        let planned = plan(engine, Search::Global, &[], &tables, sql).plan;
        assert_eq!((joins(&planned)[0].mode, planned.runtime_filters.len()), (Some(expected), filters));
    }
}

#[test]
fn a_view_that_is_read_twice_runs_once_if_both_uses_are_the_same() {
    let tables = [table("sales", 1e9, "k INT/1e6, v INT/100, w INT/100")];
    let twice = |engine: Engine, first: &str, second: &str| {
        let totals = |filter| format!("(SELECT k, sum(v) total FROM sales WHERE {filter} GROUP BY k)");
        let (first, second) = (totals(first), totals(second));
        let sql = format!("SELECT k FROM {first} a WHERE total = (SELECT max(total) FROM {second} b)");
        plan(engine, Search::Global, &[], &tables, &sql)
    };
    let (shared, apart) =
        (twice(Engine::spark(), "w = 1", "w = 1"), twice(Engine::spark(), "w = 1", "w = 2"));
    assert_eq!((scans(&shared), scans(&apart)), (1, 2));
    assert!(shared.plan.totals.network_bytes < apart.plan.totals.network_bytes.map(|bytes| 0.6 * bytes));
    assert_eq!(scans(&twice(Engine::spark(), "w < rand()", "w < rand()")), 2);
    assert_eq!(scans(&twice(Engine::impala(), "w = 1", "w = 1")), 2);
}

#[test]
fn spark_is_told_to_keep_both_uses_alike_unless_null_keys_would_pile_up() {
    let totals = "WITH totals AS (SELECT k, sum(v) total FROM sales GROUP BY k)";
    let best = "SELECT k FROM totals WHERE total = (SELECT max(total) FROM totals)";
    let joined = format!("{best} UNION ALL SELECT a.k FROM a JOIN b ON a.k = b.k");
    let first = format!("{best}; SELECT 1");
    for (query, nulls, expected) in [
        (best, None, true),
        ("SELECT * FROM totals", None, false),
        (&joined, Some(0), true),
        (&joined, Some(5), false),
        (&joined, None, false),
        (&first, None, false),
    ] {
        let mut tables = ["sales", "a", "b"].map(|name| table(name, 1e8, "k INT/1e8, v INT/100"));
        tables.iter_mut().for_each(|table| table.columns[0].nulls = nulls);
        let planned = plan(Engine::spark(), Search::Global, &[], &tables, &format!("{totals} {query}"));
        let text = planned.sql().unwrap().to_string();
        assert_eq!(text.contains("constraintPropagation.enabled=false"), expected, "{text}");
    }
}

#[test]
fn a_selective_join_is_copied_below_an_aggregate_on_its_key() {
    let tables =
        [table("sales", 1e9, "part INT/1e8, v INT/100"), table("parts", 1e8, "id INT/1e8, brand INT/1e4")];
    for (join, filter, expected) in [
        ("parts JOIN totals", "brand = 1", 3),
        ("parts LEFT JOIN totals", "brand = 1", 3),
        ("parts JOIN totals", "brand != 1", 2),
        ("parts JOIN totals", "brand + rand() < 2", 2),
        ("(SELECT * FROM parts WHERE brand = 1) p RIGHT JOIN totals", "true", 2),
    ] {
        let sql = format!(
            "WITH totals AS (SELECT part, sum(v) total FROM sales GROUP BY part)
             SELECT id, total FROM {join} ON id = part WHERE {filter}"
        );
        assert_eq!(scans(&plan(Engine::spark(), Search::Global, &[], &tables, &sql)), expected, "{sql}");
    }
}

#[test]
fn the_keys_of_a_small_left_side_thin_the_right_side_before_it_is_shuffled() {
    let tables =
        [table("sales", 1e9, "part INT/1e9, v INT/100"), table("parts", 1e9, "id INT/1e9, brand INT/1e4")];
    for (from, expected) in [
        ("parts WHERE brand = 1 AND EXISTS (SELECT 1 FROM sales WHERE part = id)", 3),
        ("parts WHERE brand = 1 AND NOT EXISTS (SELECT 1 FROM sales WHERE part = id)", 3),
        ("parts LEFT JOIN sales ON id = part WHERE brand = 1", 3),
        ("parts LEFT JOIN sales ON id = part WHERE brand != 1", 2),
        ("parts JOIN sales ON id = part WHERE brand = 1", 2),
        // A NULL among the right side's keys decides the result.
        ("parts WHERE brand = 1 AND id NOT IN (SELECT part FROM sales)", 2),
        ("(SELECT * FROM parts WHERE brand = 1) p FULL JOIN sales ON id = part", 2),
    ] {
        let sql = format!("SELECT id FROM {from}");
        assert_eq!(scans(&plan(Engine::spark(), Search::Global, &[], &tables, &sql)), expected, "{sql}");
    }
}

#[test]
fn a_reduced_aggregate_gives_the_same_rows() {
    for from in [
        "a JOIN totals ON a.k = totals.k WHERE a.x = 1",
        "a LEFT JOIN totals ON a.k = totals.k WHERE a.x = 1 AND a.k IN (SELECT k FROM c WHERE y = 2)",
        "a LEFT JOIN c ON a.k = c.k AND c.y = 2 LEFT ANTI JOIN totals ON a.k = totals.k WHERE a.x = 1",
    ] {
        assert_right_rows(&format!(
            "WITH totals AS (SELECT k, sum(x) t FROM b GROUP BY k) SELECT a.y FROM {from}"
        ));
    }
}
