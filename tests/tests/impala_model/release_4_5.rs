//! The rules that Impala 4.5 added, most of them beside 4.0's figure.

use planner_core::Engine;
use planner_core::plan::{DistributedPlan, Node, Operator};

use super::{plan, plan_for};

fn plan_4_5(changes: &[&str], sql: &str) -> DistributedPlan {
    plan_for(Engine::impala_4_5(), changes, sql)
}

/// The rows of the nodes with such an operator, from the bottom up.
fn rows_of(planned: &DistributedPlan, name: &str) -> Vec<f64> {
    let nodes = planned.nodes().filter(|(_, node, _)| node.op.name() == name);
    nodes.map(|(.., facts)| facts.estimate.rows.unwrap()).collect()
}

fn result(planned: &DistributedPlan) -> f64 {
    planned.facts[planned.plan.root].estimate.rows.unwrap()
}

/// The rows of a query in 4.0 and in 4.5.
fn both(sql: &str) -> (f64, f64) {
    (result(&plan(sql)), result(&plan_4_5(&[], sql)))
}

fn scan_of<'a>(planned: &'a DistributedPlan, alias: &str) -> &'a Node {
    planned
        .nodes()
        .find(|(_, node, _)| node.op.as_scan().is_some_and(|scan| &*scan.source.alias == alias))
        .unwrap()
        .1
}

#[test]
fn a_comparison_with_a_constant_keeps_no_nulls() {
    // `k` has 1,000 values, and is NULL in 2% of the million rows.
    for (condition, rows) in [
        ("k = 5", (1000.0, 980.0)),
        ("k IN (5)", (1000.0, 1000.0)),
        ("k = 5 OR k = 6", (2000.0, 2000.0)),
        ("k != 5", (100_000.0, 980_000.0 * 0.999)),
        ("k IS DISTINCT FROM NULL", (100_000.0, 980_000.0)),
        ("k IS NOT DISTINCT FROM NULL", (1000.0, 1.0)),
        ("x IS NOT DISTINCT FROM NULL", (20_000.0, 20_000.0)),
    ] {
        assert_eq!(both(&format!("SELECT k FROM a WHERE {condition}")), rows, "{condition}");
    }
    assert_eq!(result(&plan_4_5(&["a.x.ndv=1"], "SELECT k FROM a WHERE x != 5")), 500_000.0);
}

/// The figures on `customer` are those that Impala's own tests record.
#[test]
fn a_narrow_between_on_a_unique_column_keeps_a_row_for_each_value() {
    let rows = |table: &str, condition: &str| {
        result(&plan_4_5(&[], &format!("SELECT * FROM {table} WHERE {condition}")))
    };
    for (condition, expected) in [
        ("id BETWEEN 1234 AND 2345", 1112.0),
        ("id <= 2345 AND id BETWEEN 1234 AND 2345", 1112.0),
        ("id BETWEEN 1233 AND 3446 AND id BETWEEN 1234 AND 2345", 1112.0),
        ("id BETWEEN 150001 AND 151111", 1111.0),
        ("id BETWEEN 2345 AND 1234", 15_000.0),
        ("id >= 1234 AND id <= 2345", 15_000.0),
        ("id BETWEEN 1234 AND 2345 AND id NOT BETWEEN 1235 AND 2344", 352.0),
        ("id BETWEEN 1234 AND 2345 AND id NOT BETWEEN 1000 AND 150000", 999.0),
    ] {
        assert_eq!(rows("customer", condition), expected, "{condition}");
    }
    assert_eq!(rows("customer", "id BETWEEN 1 AND 100 OR id BETWEEN 201 AND 300"), 200.0);
    assert_eq!(rows("days", "date BETWEEN '2024-02-20' AND '2024-03-05'"), 15.0);
    assert_eq!(rows("days", "d BETWEEN 991 AND 5000"), 10.0, "clipped to the column's range");
    assert_eq!(rows("days", "week BETWEEN 1 AND 2"), 100.0, "not unique");
    assert_eq!(rows("(SELECT d FROM days) v", "d BETWEEN 1 AND 2"), 100.0, "a view's column");
    let copied = plan_4_5(&[], "SELECT 1 FROM a JOIN c ON a.k = c.k WHERE c.k BETWEEN 1 AND 20");
    assert_eq!(rows_of(&copied, "scan"), [1_000_000.0 * 20.0 / 2000.0, 20.0]);
}

#[test]
fn only_a_cheap_condition_is_put_in_normal_form() {
    let reaches_scan = |planned: DistributedPlan| !scan_of(&planned, "c").filter.is_empty();
    let sql = |test: &str| {
        format!("SELECT 1 FROM a JOIN c ON a.x + 1 = c.k WHERE ({test} AND c.k = 1) OR (a.k = 2 AND c.k = 2)")
    };
    assert!(reaches_scan(plan_4_5(&[], &sql("abs(a.k) = 1"))));
    assert!(!reaches_scan(plan_4_5(&[], &sql("a.day LIKE '2%'"))));
    assert!(reaches_scan(plan(&sql("a.day LIKE '2%'"))));
}

#[test]
fn a_cast_to_a_columns_own_type_hides_no_join_key() {
    // 1M / 100,000 × 500,000 by the generic formula.
    assert_eq!(both("SELECT 1 FROM a JOIN b ON a.k = CAST(b.k AS INT)"), (1_000_000.0, 5_000_000.0));
}

#[test]
fn a_union_counts_each_tables_column_once() {
    let distinct = |operands: &str| both(&format!("SELECT DISTINCT v FROM ({operands}) u"));
    assert_eq!(
        distinct("SELECT x v FROM a UNION ALL SELECT x FROM a a2 UNION ALL SELECT k FROM a"),
        (1100.0, 1050.0)
    );
    assert_eq!(
        distinct("SELECT x v FROM a UNION ALL SELECT x + 1 FROM a UNION ALL SELECT 7 FROM a"),
        (101.0, 101.0)
    );
}

#[test]
fn a_join_on_an_aggregates_result_uses_its_distinct_values() {
    // 50 groups, with at most 50 maxima, meet the 1,000 values of `k`.
    let joined = |view: &str| both(&format!("SELECT 1 FROM a JOIN ({view}) v ON a.k = v.m"));
    assert_eq!(joined("SELECT max(k) m FROM a GROUP BY x"), (1_000_000.0, 1_000_000.0 / 1000.0 * 50.0));
    assert_eq!(joined("SELECT max(k) + 1 m FROM a GROUP BY x"), (1_000_000.0, 1_000_000.0));
    assert_eq!(joined("SELECT max(k) OVER () m FROM c"), (1_000_000.0, 1_000_000.0));
    assert_eq!(joined("SELECT max(k) OVER () m FROM c ORDER BY m LIMIT 20").1, 1_000_000.0 / 1000.0 * 20.0);
}

#[test]
fn a_correlation_factor_multiplies_the_selectivities_of_a_joins_keys() {
    let sql = "SELECT 1 FROM a JOIN a a2 ON a.k = a2.k AND a.x = a2.x";
    let rows = |changes| result(&plan_4_5(changes, sql));
    assert_eq!(rows(&[]), 1e12 / 1000.0);
    assert!((rows(&["join_selectivity_correlation_factor=0.5"]) - 1e12 / 1000.0 / 50.0 / 0.5).abs() <= 1.0);
}

#[test]
fn a_semi_join_on_expressions_has_an_estimate() {
    assert_eq!(
        both("SELECT 1 FROM b WHERE k + 1 IN (SELECT k FROM c)"),
        (500_000.0, 500_000.0 * 2000.0 / 100_000.0)
    );
}

#[test]
fn the_keys_of_one_table_form_no_more_groups_than_it_has_rows() {
    let sql = |rest: &str| format!("SELECT 1 FROM a JOIN days ON a.k = days.d {rest}");
    assert_eq!(both(&sql("GROUP BY d, week, x")), (1_000_000.0, 1000.0 * 50.0));
    assert_eq!(both(&sql("GROUP BY d, week + 0")).1, 1000.0 * 150.0);
    assert_eq!(both(&sql("GROUP BY d, week HAVING count(*) > 1")).1, 1000.0 * 150.0 / 10.0);
    let off = plan_4_5(&["enable_tuple_analysis_in_aggregate=false"], &sql("GROUP BY d, week"));
    assert_eq!(result(&off), 1000.0 * 150.0);
}

#[test]
fn a_predicate_on_a_parquet_scan_fixes_a_grouping_key() {
    assert_eq!(both("SELECT 1 FROM sales WHERE x = 1 GROUP BY x, k").1, 2000.0);
    assert_eq!(both("SELECT 1 FROM sales WHERE x IN (1, 2, 3) GROUP BY x, k").1, 3.0 * 2000.0);
    assert_eq!(both("SELECT 1 FROM a WHERE x = 1 GROUP BY x").1, 50.0, "text has no statistics in its files");
    assert_eq!(both("SELECT 1 FROM orc WHERE k IS NOT NULL GROUP BY k").1, 1.0);
    // A view hides the column until the aggregate is split.
    let through_view = "SELECT 1 FROM (SELECT x FROM sales WHERE x = 1) v GROUP BY x";
    assert_eq!(
        [result(&plan_4_5(&["num_nodes=1"], through_view)), result(&plan_4_5(&[], through_view))],
        [50.0, 1.0]
    );
}

#[test]
fn a_pre_aggregation_counts_each_group_on_each_instance() {
    let aggregates = |changes, sql| rows_of(&plan_4_5(changes, sql), "aggregate");
    let grouped = "SELECT count(*) FROM a GROUP BY x";
    assert_eq!(aggregates(&[], grouped), [3.0 * 50.0, 50.0]);
    assert_eq!(aggregates(&["mt_dop=2"], grouped), [6.0 * 50.0, 50.0]);
    assert_eq!(aggregates(&["estimate_duplicate_in_preagg=false"], grouped), [50.0, 50.0]);
    // 166,667 draws miss 18.9% of 100,000 values.
    assert_eq!(aggregates(&[], "SELECT count(*) FROM b GROUP BY k"), [3.0 * 81_113.0, 100_000.0]);
    assert_eq!(aggregates(&[], "SELECT count(DISTINCT x) FROM a"), [3.0 * 50.0, 50.0, 1.0, 1.0]);
    let partitioned =
        "SELECT STRAIGHT_JOIN count(*) FROM a JOIN /* +SHUFFLE */ b ON a.k = b.k GROUP BY a.k, a.x";
    assert_eq!(aggregates(&[], partitioned), [1000.0 * 50.0; 2]);
}

#[test]
fn each_phase_of_a_distinct_aggregate_is_estimated_afresh() {
    let sql = "SELECT x, count(DISTINCT k) FROM a GROUP BY x HAVING count(DISTINCT k) > 3";
    assert_eq!(rows_of(&plan_4_5(&[], sql), "aggregate")[1..], [50.0 * 1000.0, 3.0 * 50.0, 50.0 / 10.0]);
}

#[test]
fn a_select_distinct_keeps_its_limit_on_the_pre_aggregation() {
    let aggregates = |sql| rows_of(&plan_4_5(&[], sql), "aggregate");
    assert_eq!(aggregates("SELECT DISTINCT k FROM a LIMIT 10"), [3.0 * 10.0, 10.0]);
    assert_eq!(aggregates("SELECT k, count(*) FROM a GROUP BY k LIMIT 10"), [3.0 * 1000.0, 10.0]);
}

#[test]
fn a_bare_count_reads_a_row_for_each_file() {
    for (table, files) in [("sales", 40.0), ("orc", 7.0)] {
        let planned = plan_4_5(&[], &format!("SELECT count(*) FROM {table}"));
        assert_eq!(rows_of(&planned, "scan"), [files]);
        assert!(planned.plan.single_node, "fewer than 100 rows make a small query");
    }
    assert_eq!(rows_of(&plan("SELECT count(*) FROM sales"), "scan"), [8_000_000.0]);
}

#[test]
fn a_condition_that_might_accept_nulls_is_not_copied_to_a_padded_key() {
    let is_copied = |planned: DistributedPlan| !scan_of(&planned, "b").filter.is_empty();
    let sql = |condition: &str| format!("SELECT 1 FROM a LEFT JOIN b ON a.k = b.k WHERE {condition}");
    for condition in ["a.k < 1 OR a.k > 9", "a.k > coalesce(a.k, 0) / 2"] {
        assert!(
            is_copied(plan(&sql(condition))) && !is_copied(plan_4_5(&[], &sql(condition))),
            "{condition}"
        );
    }
    assert!(is_copied(plan_4_5(&[], &sql("a.k IN (1, 9)"))));
}

#[test]
fn an_implied_equality_stays_above_a_window() {
    let sql = "SELECT r FROM (SELECT k, x, rank() OVER (PARTITION BY k, x ORDER BY day) r FROM a) v, c \
               WHERE v.k = c.k AND v.x = c.k";
    let has_select =
        |planned: DistributedPlan| planned.nodes().any(|(_, node, _)| matches!(node.op, Operator::Filter));
    assert!(!has_select(plan(sql)) && has_select(plan_4_5(&[], sql)));
}

#[test]
fn a_hash_table_has_smaller_buckets() {
    // 500,000 rows of 4 bytes, 2^20 buckets, and 400,000 rows that repeat a key.
    let sql = "SELECT STRAIGHT_JOIN 1 FROM a JOIN /* +BROADCAST */ b ON a.k = b.k";
    let changes = &["default_spillable_buffer_size=64kb"];
    let bytes =
        |engine| plan_for(engine, changes, sql).nodes().find_map(|(.., facts)| facts.build_bytes_per_host);
    assert_eq!(bytes(Engine::impala()), Some(2e6 + 16.0 * 1_048_576.0 + 24.0 * 4e5));
    assert_eq!(bytes(Engine::impala_4_5()), Some(2e6 + 12.0 * 1_048_576.0 + 16.0 * 4e5));
}
