//! Queries on which a rewrite or a shortcut is tempting and wrong, each run under many statistics and rows.

use planner_tests::fixtures::assert_right_rows;

#[test]
fn a_predicate_that_is_true_on_null_stays_above_an_outer_join() {
    assert_right_rows("SELECT a.x FROM a LEFT JOIN b ON a.k = b.k WHERE b.k IS NULL");
    assert_right_rows("SELECT a.x FROM a LEFT JOIN b ON a.k = b.k WHERE coalesce(b.x, 1) = 1");
    assert_right_rows(
        "SELECT a.x FROM a LEFT JOIN (SELECT k, 1 one FROM b) v ON a.k = v.k WHERE one IS NULL",
    );
    assert_right_rows(
        "SELECT a.x FROM a LEFT JOIN b ON a.k = b.k LEFT JOIN c ON b.k = c.k WHERE b.k <=> 1 OR b.k IS NULL",
    );
}

#[test]
fn an_on_condition_does_not_filter_the_side_that_is_kept() {
    for join in ["LEFT JOIN", "RIGHT JOIN", "FULL JOIN", "LEFT ANTI JOIN", "RIGHT ANTI JOIN"] {
        assert_right_rows(&format!("SELECT * FROM a {join} b ON a.k = b.k AND a.k = 1"));
        assert_right_rows(&format!("SELECT * FROM a {join} b ON a.k = b.k AND b.k > 1"));
    }
}

#[test]
fn not_in_sees_the_nulls_that_a_copied_predicate_would_remove() {
    assert_right_rows("SELECT x FROM a WHERE k = 1 AND k NOT IN (SELECT k FROM b WHERE x = 1)");
}

#[test]
fn a_predicate_does_not_cross_a_limit_a_window_or_a_grouping_set() {
    for view in [
        "SELECT k, x FROM b ORDER BY x, k LIMIT 3",
        "SELECT k, count(*) OVER (PARTITION BY x) x FROM b",
        "SELECT k, count(*) x FROM b GROUP BY ROLLUP (k)",
    ] {
        assert_right_rows(&format!("SELECT v.x FROM a JOIN ({view}) v ON a.k = v.k WHERE a.k = 1"));
        assert_right_rows(&format!("SELECT v.x FROM ({view}) v WHERE k IS NULL"));
    }
}

/// IMPALA-10296, IMPALA-10473 and IMPALA-1802.
#[test]
fn a_limit_or_a_rank_cuts_no_row_that_counts() {
    let ranked = "(SELECT k, x, rank() OVER (PARTITION BY k ORDER BY x) r FROM a) v";
    for (most, limit) in [(1, 3), (2, 2), (3, 2)] {
        assert_right_rows(&format!(
            "SELECT * FROM {ranked} WHERE r <= {most} ORDER BY k, x DESC, r LIMIT {limit}"
        ));
    }
    assert_right_rows("SELECT k, count(*) OVER (PARTITION BY 1 ORDER BY 'c') FROM a");
    assert_right_rows("SELECT count(DISTINCT k), count(DISTINCT x) FROM a LIMIT 1");
}

#[test]
fn a_predicate_moves_below_windows_only_if_all_of_them_partition_by_its_column() {
    let view = "SELECT k, count(*) OVER (PARTITION BY k) m, count(*) OVER (PARTITION BY x) n FROM a";
    assert_right_rows(&format!("SELECT m, n FROM ({view}) v WHERE k = 1"));
}

#[test]
fn a_hash_on_an_expression_that_hides_nulls_is_not_reused_above_an_outer_join() {
    assert_right_rows(
        "SELECT STRAIGHT_JOIN b.x, c.x FROM a JOIN /* +SHUFFLE */ a e ON coalesce(a.k, 1) = e.k \
         RIGHT JOIN b ON coalesce(a.k, 1) = b.k JOIN /* +SHUFFLE */ c ON coalesce(a.k, 1) = c.k",
    );
}

#[test]
fn a_view_between_joins_computes_its_columns_before_they_are_padded() {
    let view = "(SELECT a.k, coalesce(a.x, 0) AS z, 7 AS seven FROM a JOIN b ON a.k = b.k) v";
    for join in ["JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN", "LEFT ANTI JOIN"] {
        assert_right_rows(&format!("SELECT z, seven FROM {view} {join} c ON v.z = c.k"));
    }
    assert_right_rows(&format!("SELECT z FROM {view} JOIN c ON v.k = c.k RIGHT JOIN a ON a.y = c.y"));
    assert_right_rows(&format!(
        "SELECT z, count(*) FROM {view} JOIN c ON v.k = c.k GROUP BY z, seven HAVING z < 2"
    ));
}
