//! Each engine's SQL is read as that engine reads it.

use planner::{Dialect, Source};

use crate::{assert_kept, assert_written, plans, rows, session, writing, written};

#[test]
fn each_dialect_has_its_own_grammar() {
    let spark = session("spark");
    assert_kept(
        &spark,
        &[
            "10L + 1.5D",
            r"r'\d'",
            "a.k << 2",
            "datediff(day, a.d, a.ts)",
            "CAST(a.m AS DECIMAL)",
            "CAST(a.f AS REAL)",
            "a.d - DATE '2026-01-01'",
            "transform(n.xs, e -> (e + a.k))",
            "n.mp['p']",
            "n.st.x",
        ],
    );
    assert_written(
        &spark,
        &[
            ("select * from orders join (select v, id from b) t using (id)", "orders.id, b.v"),
            ("select k + 1 as k, count(*) from a group by k", "GROUP BY a.k;"),
            ("select k, count(*) from a group by all", "GROUP BY k"),
            ("select * except (xs, mp) from n", "SELECT id, st,"),
            ("select v + 1 as x, x * 2 as y from a", "(v + 1) * 2 AS y"),
            ("select id from a where id = '2' and isnull(v)", "id = '2'"),
            ("select a.id from a full join b on a.k = b.k and false", "FULL OUTER JOIN"),
            ("select id from a version as of 3", "a version as of 3"),
            ("select id, v from a distribute by id sort by v", "DISTRIBUTE BY id SORT BY v"),
            (
                "select x from n lateral view outer explode(xs) t as x",
                "LATERAL VIEW OUTER explode(n.xs) t AS x",
            ),
        ],
    );
    let duckdb = session("duckdb");
    assert_kept(&duckdb, &["a.k ^ 2", r"'\d'", "n.xs[1:2]", "a.s ->> 'p'"]);
    assert_written(
        &duckdb,
        &[
            ("select 'n' || k + 1 from a", "'n' || (k + 1)"),
            (r#"select "s" from a"#, "SELECT s FROM"),
            ("select d + interval '1 day' * v from a", "d + INTERVAL '1 day' * v"),
            ("select string_agg(s, ',' order by id desc) from a", "ORDER BY id DESC)"),
        ],
    );
}

#[test]
fn intersect_binds_first_except_in_impala() {
    let sql = "select id from a union select id from b intersect select id from c";
    for (engine, is_union_first) in
        [("impala", true), ("spark", false), ("duckdb", false), ("datafusion", false)]
    {
        let plan = plans(&session(engine), sql).remove(0).to_string();
        assert_eq!(plan.find("JOIN") < plan.find("UNION"), is_union_first, "{plan}");
    }
}

#[test]
fn without_an_engine_a_construct_that_means_something_else_is_named() {
    for (sql, construct) in [
        ("select k from a union select k from b intersect select k from c", "INTERSECT"),
        ("select * from a join b using (k)", "USING"),
        ("select k % 2 as k from a group by k", "GROUP BY k"),
        ("select k ^ 2 from a", "`^`"),
        (r"select id from a where s = '\d'", "backslash"),
        (r#"select "x" from a"#, "double quotes"),
    ] {
        let (_, warnings) = written(&writing(Dialect::DuckDb), sql);
        assert!(warnings.contains(construct) && warnings.contains("--engine duckdb"), "{sql}: {warnings}");
        assert_eq!(written(&writing(Dialect::Impala), sql).1, "", "{sql}");
    }
}

#[test]
fn the_hints_of_spark_are_followed() {
    assert_written(
        &session("spark"),
        &[
            ("select count(*) from a join c using (id)", "BROADCAST(c)"),
            ("select /*+ MERGE(c) */ count(*) from a join c using (id)", "SHUFFLE_HASH(c)"),
            ("select /*+ BROADCAST(b) */ count(*) from b join c using (id)", "BROADCAST(b)"),
            ("select /*+ COALESCE(1) */ a.s from a join c using (id)", "BROADCAST(c), COALESCE(1)"),
        ],
    );
}

#[test]
fn what_is_only_approximated_is_planned_and_never_rewritten() {
    for (engine, sql, construct) in [
        ("duckdb", "select a.id from a asof join b on a.k >= b.k", "ASOF JOIN"),
        ("spark", "select * from (select k, v, m from a) pivot (sum(m) for v in (1, 2))", "PIVOT"),
        ("spark", "select a.id from a tablesample (1 percent) join b using (id)", "a sample"),
        ("spark", "select k from a except all select k from b", "EXCEPT ALL"),
    ] {
        let (text, warnings) = written(&session(engine), sql);
        assert_eq!(text, format!("{sql};"));
        assert!(warnings.contains(construct), "{warnings}");
        let translated = plans(&session(engine).with_dialect(Dialect::Impala), sql)[0].sql();
        assert!(translated.unwrap_err().to_string().contains(construct));
    }
}

#[test]
fn a_sample_and_a_generator_change_the_estimate() {
    assert_eq!(rows(&session("spark"), "select id from a tablesample (1 percent)"), Some(1e6));
    assert_eq!(rows(&session("spark"), "select stack(3, k, v, id) from c"), Some(3e3));
}

#[test]
fn only_impala_is_held_to_the_planners_types() {
    let sql = Source::new("q", "select 1 from a where length(s) = s and v");
    assert!(session("impala").plan(&sql).is_err());
    assert!(session("duckdb").plan(&sql).is_ok());
}

#[test]
fn what_depends_on_all_rows_or_on_the_text_stays_as_it_is() {
    for sql in [
        "select id from a order by id limit 10%",
        "select id from a limit 5 percent",
        "select current_query() from a",
    ] {
        assert_eq!(written(&session("duckdb"), sql).0, format!("{sql};"));
    }
}

#[test]
fn datafusion_tells_names_apart_by_case_and_takes_no_name_twice() {
    let datafusion = session("datafusion");
    assert_written(
        &datafusion,
        &[
            (
                r#"select "Key" from (select id as "Key", v as key from a) t join b on key = b.id"#,
                "a.v = b.id",
            ),
            ("select count(*) from a group by d, cast(d as timestamp)", "CAST(d AS TIMESTAMP) AS expr"),
        ],
    );
    let sql = "select * from (select v as k from a) t join (select k from b) u on t.k = u.k";
    let (text, warnings) = written(&datafusion, sql);
    assert!(text == format!("{sql};") && warnings.contains("two columns named `k`"), "{text} {warnings}");
}

#[test]
fn a_not_in_whose_nulls_datafusion_overlooks_stays_as_it_is() {
    let (datafusion, test) = (session("datafusion"), "select id from a where k not in (select k from b");
    assert_written(&datafusion, &[(&format!("{test})"), "NOT IN (SELECT")]);
    assert_written(&writing(Dialect::DataFusion), &[(&format!("{test} where b.v = a.v)"), "LEFT ANTI JOIN")]);
    for sql in [format!("{test} where b.v = a.v)"), format!("{test}) or v = 1")] {
        assert_eq!(written(&datafusion, &sql).0, format!("{sql};"));
    }
}

#[test]
fn datafusion_takes_all_that_follows_distinct_from_as_its_operand() {
    let datafusion = session("datafusion");
    let join = "select a.id from a join b on";
    assert_written(
        &datafusion,
        &[
            (
                &format!("{join} (a.k is not distinct from b.k) and a.v < b.v"),
                "(a.k IS NOT DISTINCT FROM b.k) AND",
            ),
            ("select k, v from a intersect select k, v from b", ") AND ("),
        ],
    );
    let sql = format!("{join} a.k < 1 is distinct from (b.k < 1) and a.v < b.v");
    assert_eq!(written(&datafusion, &sql).0, format!("{sql};"));
}
