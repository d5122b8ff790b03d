//! Rules of Impala's model that no recorded plan shows. Each figure is worked out from the rule's formula.

mod release_4_5;
mod runtime_filters;

use planner_core::plan::{DistributedPlan, Estimate, NodeId, Operator};
use planner_core::{Catalog, Engine, Settings};
use planner_dist::Planner;
use planner_tests::fixtures::{assert_right_rows, bind};

const CATALOG: &str = r#"{"tables": [
  {"name": "a", "rows": 1000000, "columns": [
    {"name": "k", "type": "INT", "ndv": 1000, "nulls": 20000},
    {"name": "x", "type": "INT", "ndv": 50},
    {"name": "day", "type": "STRING", "ndv": 365, "avg_size": 10}]},
  {"name": "b", "rows": 500000, "columns": [{"name": "k", "type": "INT", "ndv": 100000}]},
  {"name": "c", "rows": 2000, "columns": [{"name": "k", "type": "INT", "ndv": 2000}]},
  {"name": "bare", "rows": 400000, "columns": [{"name": "k", "type": "INT"}]},
  {"name": "parted", "rows": 1000, "partition_columns": ["p"],
   "partitions": [{"values": [1], "rows": 400}, {"values": [null], "rows": 600}],
   "columns": [{"name": "x", "type": "INT", "ndv": 10}, {"name": "p", "type": "INT", "nulls": 600}]},
  {"name": "customer", "rows": 150000, "columns": [{"name": "id", "type": "BIGINT", "ndv": 150000}]},
  {"name": "days", "rows": 1000, "format": "parquet", "files": 1, "columns": [
    {"name": "d", "type": "INT", "ndv": 1000, "min": 1, "max": 1000},
    {"name": "date", "type": "DATE", "ndv": 1000},
    {"name": "week", "type": "INT", "ndv": 150},
    {"name": "year", "type": "INT", "ndv": 4}]},
  {"name": "sales", "rows": 8000000, "format": "parquet", "files": 40, "partition_columns": ["d"], "columns": [
    {"name": "k", "type": "INT", "ndv": 2000}, {"name": "x", "type": "INT", "ndv": 50},
    {"name": "d", "type": "INT", "ndv": 500}]},
  {"name": "orc", "rows": 90000, "format": "orc", "files": 7, "columns": [{"name": "k", "type": "INT", "ndv": 300}]},
  {"name": "huge", "rows": 900000000, "columns": [{"name": "k", "type": "INT", "ndv": 900000000}]},
  {"name": "unknown", "bytes": 4000000, "columns": [{"name": "k", "type": "INT"}]}]}"#;

/// A plan on 3 hosts, with options such as `mt_dop=2`, or statistics such as `a.rows=10`.
fn plan_for(engine: Engine, changes: &[&str], sql: &str) -> DistributedPlan {
    let (mut catalog, _): (Catalog, _) = planner_io::read_catalog(CATALOG).unwrap();
    let mut settings = Settings::with_hosts(3).with_engine(engine);
    for (name, value) in changes.iter().map(|change| change.split_once('=').unwrap()) {
        if name.contains('.') {
            catalog.set_statistic(name, value)
        } else {
            settings.options.set(name, value)
        }
        .unwrap();
    }
    Planner::new(settings).plan(&bind(sql, &catalog)).unwrap()
}

fn plan(sql: &str) -> DistributedPlan {
    plan_for(Engine::impala(), &[], sql)
}

/// The topmost node with such an operator.
fn find(plan: &DistributedPlan, is_wanted: impl Fn(&Operator) -> bool) -> NodeId {
    plan.plan.post_order(plan.plan.root).into_iter().rfind(|&id| is_wanted(&plan.plan[id].op)).unwrap()
}

fn estimate(sql: &str, is_wanted: impl Fn(&Operator) -> bool) -> Estimate {
    let plan = plan(sql);
    plan.facts[find(&plan, is_wanted)].estimate.clone()
}

fn scan(sql: &str, alias: &str) -> Estimate {
    estimate(sql, |op| op.as_scan().is_some_and(|scan| &*scan.source.alias == alias))
}

fn result(sql: &str) -> Estimate {
    estimate(sql, |_| true)
}

#[test]
fn a_copied_predicate_keeps_its_selectivity_where_its_new_column_has_none() {
    let joined = |other: &str, test: &str| {
        scan(&format!("SELECT a.x FROM a JOIN {other} o ON a.k = o.k WHERE a.k {test}"), "o").rows
    };
    assert_eq!(joined("bare", "= 5"), Some(400_000.0 / 1000.0));
    assert_eq!(joined("bare", "IN (5, 6)"), Some(400_000.0 * 2.0 / 1000.0));
    assert_eq!(joined("bare", "> 5"), Some(400_000.0 / 10.0));
    assert_eq!(joined("b", "= 5"), Some(500_000.0 / 100_000.0));
}

#[test]
fn a_partition_column_has_one_null_for_each_null_partition() {
    // 1000 × (1/1000 + 1/10 − 1/10000) = 100.9
    assert_eq!(scan("SELECT x FROM parted WHERE p IS NULL OR x = 1", "parted").rows, Some(101.0));
}

#[test]
fn a_sort_stores_a_key_that_converts_a_string_to_add_an_interval() {
    // The key costs 1 + 10 + 1 + 5, so the tuple holds a timestamp in place of the string.
    assert_eq!(result("SELECT x FROM a ORDER BY day + INTERVAL 1 DAY").row_size, 16.0 + 4.0);
}

#[test]
fn a_branch_that_literals_rule_out_reads_no_column() {
    for (case, bytes) in [
        ("CASE 1 WHEN 2 THEN k WHEN 1 THEN x ELSE length(day) END", 4.0),
        ("CASE WHEN x > 1 THEN 1 WHEN false THEN k END", 4.0),
        ("CASE WHEN x > 1 THEN 1 WHEN true THEN k ELSE length(day) END", 8.0),
    ] {
        assert_eq!(scan(&format!("SELECT {case} FROM a"), "a").row_size, bytes, "{case}");
    }
    assert_right_rows(
        "SELECT CASE 1 WHEN k THEN x WHEN NULL THEN y WHEN 1 THEN w ELSE d END, CASE NULL WHEN NULL THEN x END, \
         CASE WHEN x > 1 THEN 1 WHEN NULL THEN k END FROM a",
    );
}

#[test]
fn a_join_keeps_an_implied_equality_on_a_padded_column() {
    let sql = |first_join: &str| {
        format!(
            "SELECT STRAIGHT_JOIN a.x FROM a {first_join} b ON a.k = b.k JOIN c ON a.k = c.k AND b.k = c.k"
        )
    };
    let top_join = |sql: &str| {
        let plan = plan(sql);
        let id = find(&plan, |op| op.as_join().is_some());
        (plan.plan[id].op.as_join().unwrap().keys.len(), plan.facts[id].estimate.rows)
    };
    // The first join gives 1M / 100,000 × 500,000 = 5M rows. Through b.k, the second keeps 2,000 / 100,000 of them.
    assert_eq!(top_join(&sql("LEFT JOIN")), (2, Some(100_000.0)));
    assert_eq!(top_join(&sql("JOIN")), (1, Some(5_000_000.0)));
    assert_right_rows(&sql("LEFT JOIN"));
    assert_right_rows(&sql("FULL JOIN"));
}

#[test]
fn a_union_on_one_instance_is_estimated_again_from_its_distributed_operands() {
    // The operand's own gather has 10 − 4 rows, although its top-n had 10.
    let sql = "(SELECT x FROM a ORDER BY x LIMIT 10 OFFSET 4) UNION ALL SELECT count(*) FROM b";
    assert_eq!(result(sql).rows, Some(6.0 + 1.0));
}

#[test]
fn the_merge_of_a_distinct_aggregate_misses_its_having() {
    let plan = plan("SELECT x, count(DISTINCT k) FROM a GROUP BY x HAVING count(DISTINCT k) > 3");
    let aggregates = plan.plan.post_order(plan.plan.root).into_iter();
    let aggregates = aggregates.filter(|&id| matches!(plan.plan[id].op, Operator::Aggregate(_)));
    let rows: Vec<f64> = aggregates.filter_map(|id| plan.facts[id].estimate.rows).collect();
    assert_eq!(rows, [50.0 * 1000.0, 50.0 * 1000.0, 50.0 / 10.0, 50.0]);
}

#[test]
fn a_condition_that_reaches_a_padded_side_counts_at_the_scan_and_again_at_the_aggregate() {
    let groups = |join: &str| {
        let sql =
            format!("SELECT * FROM (SELECT x, k FROM a GROUP BY x, k) g {join} b ON g.x = b.k WHERE g.x = 1");
        assert_right_rows(&sql);
        assert_eq!(scan(&sql, "a").rows, Some(1_000_000.0 / 50.0));
        estimate(&sql, |op| matches!(op, Operator::Aggregate(_))).rows
    };
    assert_eq!(groups("JOIN"), Some(20_000.0));
    assert_eq!(groups("LEFT JOIN"), Some(20_000.0 / 50.0));
}

#[test]
fn a_rank_predicate_keeps_so_many_rows_of_each_partition() {
    let ranked = |most: u32| {
        let view = "SELECT x, rank() OVER (PARTITION BY x ORDER BY k) r FROM a";
        result(&format!("SELECT * FROM ({view}) v WHERE r <= {most}")).rows
    };
    assert_eq!(ranked(3), Some(50.0 * 3.0));
    // Past the threshold of 1000 it is an ordinary predicate without an estimate.
    assert_eq!(ranked(1001), Some(1_000_000.0 / 10.0));
}
