//! Conditions on one table.

use planner_core::plan::Basis;
use planner_core::{Partition, Table};
use planner_tests::fixtures::table;

use crate::{Statistics, assert_rows, assert_within, estimate};

fn tables() -> [Table; 1] {
    let columns =
        "x INT/1000, y INT/10, n INT/100, z INT/102, h INT/10000, day STRING/366, bare INT/500, none INT";
    let t = table("t", 1e6, columns).range("x", 1, 1000).range("y", 1, 10).range(
        "day",
        "2024-01-01",
        "2024-12-31",
    );
    let t = t.range("n", 1, 100).nulls("n", 200_000).common("z", &[(7, 500_000), (8, 100_000)]);
    [t.histogram("h", &[1, 100, 200, 1000, 10_000])]
}

#[track_caller]
fn assert_share(condition: &str, share: f64) {
    assert_rows(&tables(), &format!("SELECT * FROM t WHERE {condition}"), 1e6 * share);
}

#[test]
fn a_range_keeps_its_part_of_the_values() {
    assert_share("x <= 250", 0.25);
    assert_share("x < 251", 0.25);
    assert_share("y > 9", 0.1);
    assert_share("y >= 9", 0.2);
    assert_share("x + 100 > 1000", 0.1);
}

#[test]
fn a_value_outside_the_range_leaves_one_row() {
    assert_share("x > 2000", 1e-6);
    assert_share("x = 0", 1e-6);
}

#[test]
fn without_a_sample_each_further_column_counts_less() {
    assert_share("x <= 10 AND y = 1", 0.01 * 0.1f64.powf(1.0 / 2f64.sqrt()));
}

#[test]
fn without_frequencies_names_are_taken_to_be_skewed_and_amounts_to_be_small() {
    let tables = [table("t", 1e6, "city STRING/10000, email STRING/1e6, flag STRING/2, delay INT/500")
        .range("delay", 0, 1600)];
    assert_rows(&tables, "SELECT * FROM t WHERE city = 'Oslo'", 1e6 / 1e4f64.powf(0.75));
    assert_rows(&tables, "SELECT * FROM t WHERE flag = 'Y'", 1e6 / 2.0);
    assert_rows(&tables, "SELECT * FROM t WHERE email = 'a@b.c'", 1.0);
    assert_within(1.01, &tables, "SELECT * FROM t WHERE delay > 100", 1e6 / 2.0);
}

#[test]
fn an_unknown_function_keeps_a_default_fraction() {
    for condition in ["my_udf(x)", "my_udf(x) = 3", "length(day) = 10"] {
        assert_share(condition, 0.1);
    }
}

#[test]
fn conditions_on_one_column_count_together() {
    assert_share("x BETWEEN 101 AND 200", 0.1);
    assert_share("x > 100 AND x > 500 AND x <= 600 AND x <> 550", 0.099);
    assert_share("x <= 100 OR x <= 200 OR x > 900", 0.3);
    assert_share("y IN (1, 2, 3, 3) AND y > 1", 0.2);
    assert_share("y NOT IN (1, 2, 77)", 0.8);
}

#[test]
fn terms_that_share_a_column_are_not_independent() {
    assert_share("(y = 1 AND x <= 500) OR (y = 2 AND x <= 100)", 0.1 * 0.5 + 0.1 * 0.1);
    assert_share("(y = 1 OR x <= 500) AND (y = 1 OR x > 400)", 0.1 + 0.9 * 0.1);
}

#[test]
fn nulls_pass_no_comparison() {
    assert_share("n IS NULL", 0.2);
    assert_share("n <= 50", 0.4);
    assert_share("NOT (n <= 50)", 0.4);
    assert_share("n <> 1", 0.8 * 0.99);
    assert_share("n IS DISTINCT FROM 1", 1.0 - 0.008);
    assert_share("n <= 50 OR n IS NULL", 0.6);
}

#[test]
fn common_values_have_their_own_counts_and_the_others_share_the_rest() {
    assert_share("z = 7", 0.5);
    assert_share("z = 9", 0.4 / 100.0);
    assert_share("z NOT IN (7, 9)", 0.5 - 0.004);
}

#[test]
fn a_histogram_gives_each_bucket_as_many_rows() {
    assert_share("h <= 200", 0.5);
    assert_share("h > 600", 0.25 * 0.5 + 0.25);
    assert_share("h = 150", 0.25 / 100.0);
}

#[test]
fn dates_held_as_strings_are_measured_in_days() {
    assert_share("day < '2024-02-01'", 31.0 / 366.0);
    assert_share("day BETWEEN '2024-02-01' AND '2024-02-29'", 29.0 / 366.0);
    assert_share("CAST(day AS DATE) >= DATE '2024-12-01'", 31.0 / 366.0);
}

#[test]
fn two_columns_compare_by_their_ranges() {
    // x is below n's mean of 50.5 for 49.5 of its 1000 values, and n is NULL in a fifth of the rows.
    assert_within(1.02, &tables(), "SELECT * FROM t WHERE x < n", 1e6 * 0.0495 * 0.8);
}

#[test]
fn defaults_stand_in_for_missing_statistics_and_say_so() {
    assert_share("bare = 5", 1.0 / 500.0);
    assert_share("bare BETWEEN 11 AND 60", 50.0 / 500.0);
    assert_share("bare > 5", 1.0 / 3.0);
    assert_share("none = 5", 0.1);
    assert_share("bare IS NULL", 0.1);
    let basis = |condition| estimate(&tables(), &format!("SELECT * FROM t WHERE {condition}")).basis;
    assert_eq!(["bare = 5", "bare > 5", "none = 5"].map(basis), [Basis::Formula, Basis::Guess, Basis::Guess]);
}

#[test]
fn pruned_partitions_count_by_their_rows() {
    let mut sales = table("sales", 1110.0, "day INT/3, x INT/10");
    sales.partition_columns = vec![0];
    for (day, rows) in [(1, 10), (2, 100), (3, 1000)] {
        let mut partition = Partition::new(vec![day.into()]);
        partition.rows = Some(rows);
        sales.partitions.push(partition);
    }
    let tables = [sales];
    assert_rows(&tables, "SELECT * FROM sales WHERE day <= 2 AND x = 1", 11.0);
    assert_rows(&tables, "SELECT day, max(x) FROM sales WHERE day >= 2 GROUP BY day", 2.0);
}

#[test]
fn a_prefix_keeps_more_than_its_share_of_all_strings() {
    let tables = [table("parts", 1e6, "name STRING/1e6").range("name", "almond", "yellow")];
    assert_rows(&tables, "SELECT * FROM parts WHERE name LIKE 'forest%'", 1e6f64.sqrt());
}
