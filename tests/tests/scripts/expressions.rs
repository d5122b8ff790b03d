//! Written text holds the user's own expressions and names, and moves nothing that it does not understand.

use planner::{Dialect, Search};

use crate::{assert_kept, assert_written, session, writing, written};

#[test]
fn names_stay_as_written() {
    for session in [session("spark"), writing(Dialect::Spark)] {
        assert_written(
            &session,
            &[
                ("select a.id from prod.orders a join staging.orders b using (id)", "prod.orders AS a"),
                ("select a.id from prod.orders a join staging.orders b using (id)", "staging.orders AS b"),
                ("select id from shop.sales.lots", "FROM shop.sales.lots"),
                ("select sum(m) TotalSales from a", "AS TotalSales"),
                ("select Big.id from a Big join b on Big.k = b.k", "a AS Big"),
                ("select ` amount` from n", "SELECT ` amount`"),
                ("select distinct * from n", "GROUP BY id, xs, mp, st"),
            ],
        );
    }
}

#[test]
fn a_view_keeps_its_name() {
    let sql = "with Totals as (select k, sum(v) n from a group by k) select n from Totals join c using (k)";
    assert_written(&session("spark"), &[(sql, "WITH Totals AS (")]);
}

#[test]
fn constants_are_left_to_the_engine() {
    for session in [session("impala"), writing(Dialect::Impala)] {
        assert_kept(
            &session,
            &[
                "add_months(CAST('2020-02-29' AS TIMESTAMP), 1)",
                "CAST('2020-01-31 23:59:59.999999999' AS TIMESTAMP)",
                "shiftleft(CAST(1 AS INT), a.v + 10)",
            ],
        );
        let padded = "select 1 from codes where code = cast('ab' as char(5))";
        assert_written(&session, &[(padded, "code = CAST('ab' AS CHAR(5))")]);
    }
    for session in [session("spark"), session("duckdb"), writing(Dialect::Spark), writing(Dialect::DuckDb)] {
        assert_kept(&session, &["a.m / CAST(3 AS INT)", "a.d + a.v", "TRY_CAST(a.s AS INT)", "1 + 1"]);
        assert_written(
            &session,
            &[
                ("select id from a where r = cast(0.1 as float)", "r = CAST(0.1 AS FLOAT)"),
                ("select id from a where d = '2020-01-31' and d >= '2020-01-31 08:00:00'", "08:00:00'"),
                ("select count(*) from a group by rollup (k + (2 - 1), k + 1)", "(k + (2 - 1), k + 1)"),
            ],
        );
    }
}

#[test]
fn a_condition_that_can_fail_stays_behind_its_guard() {
    for session in [session("spark"), writing(Dialect::Spark)] {
        for (sql, guard, guarded) in [
            ("select id from a where coalesce(v, 0) <> 0 and k / v = 2", "coalesce(", "k / v"),
            ("select 1 from a join b using (id) where a.v <> b.v and 1 / a.v > 2", "!= b.v", "1 / a.v"),
            ("select 1 from (select * from a where abs(v) > 0) t where k % v = 1", "abs(", "k % v"),
            ("select 1 from a where s rlike '^[0-9]+$' and cast(s as int) = 1", "[0-9]", "CAST("),
        ] {
            let (text, _) = written(&session, sql);
            assert!(text.contains(guard) && text.find(guard) < text.find(guarded), "{text}");
            assert_eq!(text.matches(guarded).count(), 1, "{text}");
        }
    }
}

#[test]
fn filters_stay_in_the_users_order() {
    let sql = "select id from a where s > cast(7 as string) and v between 1 and 5 and k = 3";
    let (text, _) = written(&session("spark"), sql);
    let places = ["s >", "v >=", "k ="].map(|filter| text.find(filter).unwrap());
    assert!(places.is_sorted(), "{text}");
}

#[test]
fn an_unknown_function_is_neither_dropped_nor_copied() {
    for session in [session("spark"), writing(Dialect::Spark)] {
        for call in ["explode(split(s, '_'))", "randn()", "mystery(v)"] {
            // A value that nothing reads may go, if the function is known to give one for each row.
            for filter in ["where x <> x", ""].into_iter().take(if call == "randn()" { 1 } else { 2 }) {
                let (text, _) =
                    written(&session, &format!("select count(*) from (select {call} x from a) t {filter}"));
                assert_eq!(text.matches(call).count(), 1, "{text}");
            }
        }
    }
}

#[test]
fn the_engine_says_what_an_aggregate_makes_of_no_rows() {
    let sql = "select id from a where (select count_if(v = 1) from c where c.id = a.id) = 0";
    for session in [session("spark"), writing(Dialect::Spark)] {
        assert_written(&session, &[(sql, "LEFT OUTER JOIN"), (sql, "WHERE FALSE)")]);
    }
}

#[test]
fn impala_is_given_only_text_that_it_parses() {
    assert_written(
        &writing(Dialect::Impala),
        &[
            ("select id from a where v = 1 and v = 2", "FROM a LIMIT 0"),
            (
                "select 'web' channel, id from a order by channel limit 10 offset 10",
                "ORDER BY 1 LIMIT 10 OFFSET",
            ),
            ("select running, json_value, variant from codes", "`running`, `json_value`, `variant`"),
        ],
    );
}

#[test]
fn views_that_double_a_long_text_do_not_double_the_plan() {
    let first = format!("select '{}' as s from c", "x".repeat(10_000));
    let views = (0..19).fold(first, |inner, _| format!("select s || s as s from ({inner}) t"));
    for session in [session("impala"), session("spark")] {
        let (text, _) = written(&session, &format!("select 1 from ({views}) t where s > 'a'"));
        assert!(text.len() < 400_000, "{} bytes", text.len());
    }
}

#[test]
fn a_full_join_without_a_key_keeps_the_conditions_above_it() {
    let sql = "select 1 from a full join b on a.k < b.k where coalesce(a.v, b.v) = 7";
    for search in [Search::Greedy, Search::Global] {
        assert_written(&session("spark").with_search(search), &[(sql, "WHERE coalesce(a.v, b.v) = 7")]);
    }
}

#[test]
fn a_set_operation_whose_types_are_guesses_stays_as_it_is() {
    let sql = "select k from a intersect select d - date '2020-01-31' from b";
    assert_eq!(written(&session("duckdb"), sql).0, format!("{sql};"));
    assert_written(&session("duckdb"), &[("select k from a intersect select v from b", "JOIN")]);
}
