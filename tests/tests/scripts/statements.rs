//! Scripts: variables, the statements around a query, and the tables that they make.

use planner::{Dialect, Source};

use crate::{assert_written, plans, rows, session, writing, written};

const JOIN: &str = "select a.id from c join a on a.id = c.id";

#[test]
fn under_an_engine_the_whole_script_is_written() {
    for head in [
        "insert overwrite table mart partition (day = '2026-01-01')",
        "insert into mart (id)",
        "create table mart using parquet as",
        "create table mart stored as orc",
        "-- nightly\nadd jar /udfs/*.jar; use shop; explain",
    ] {
        let (text, _) = written(&session("spark"), &format!("{head} {JOIN}; drop table old"));
        let rewritten = "SELECT /*+ BROADCAST(c) */ a.id FROM a JOIN c ON a.id = c.id";
        assert_eq!(text, format!("{} {rewritten}; drop table old", head.replace('\n', " ")));
    }
}

#[test]
fn without_an_engine_what_is_left_out_is_named() {
    let (text, warnings) = written(&writing(Dialect::Spark), &format!("use shop; insert into mart {JOIN}"));
    assert!(text.starts_with("SELECT") && text.contains("shop.a"), "{text}");
    assert!(warnings.contains("`use shop`, `insert into mart`"), "{warnings}");
}

#[test]
fn a_variable_serves_the_estimate_and_stays_in_the_text() {
    let spark = session("spark").with_variable("who", "ann").with_variable("n", 3).with_variable("t", "b");
    assert_eq!(rows(&spark, "select id from ${t} where k = ${var:n}"), Some(1e3));
    assert_eq!(rows(&spark, "set hivevar:t=c; select id from ${hivevar:t}"), Some(1e3));
    for session in [spark, session("spark")] {
        assert_written(
            &session,
            &[
                ("select id from a where s = '${who}'", "SELECT id FROM a WHERE s = '${who}';"),
                ("select id from a where k = ${n} and k = 4", "${n}"),
                ("select id from ${db}.orders", "FROM ${db}.orders"),
            ],
        );
    }
    let (text, _) = written(&writing(Dialect::Spark), "select id from a where s = '${who}'");
    assert_eq!(text, "SELECT id FROM a WHERE s = '${who}';");
}

#[test]
fn an_error_at_a_variable_says_how_to_define_it() {
    let error = session("spark").plan(&Source::new("q", "select 1 from ${source}")).unwrap_err();
    assert!(format!("{error:?}").contains("-d source=VALUE"), "{error:?}");
}

#[test]
fn a_model_of_dbt_is_planned() {
    let model = "{{ config(materialized='table') }} {# daily #}
        select x.id from {{ ref('c') }} x left join {{ source('raw', 'b') }} y on x.id = y.id
        {% if is_incremental() %} where x.d > (select max(d) from {{ this }}) {% endif %}";
    assert_eq!(rows(&session("duckdb"), model), Some(1e3));
}

#[test]
fn a_table_of_the_script_has_the_estimate_of_its_query() {
    for script in [
        "create table t as select k, count(*) n from a group by k",
        "create table t (k int, n bigint); insert into t select k, count(*) from a group by k",
        "create table u as select k, 1 n from a group by k; alter table u rename to t",
        "cache table t as select k, 1 n from a group by k",
    ] {
        assert_eq!(rows(&session("spark"), &format!("{script}; select n from t")), Some(100.0), "{script}");
    }
}

#[test]
fn the_joins_of_a_statement_that_changes_rows_are_planned() {
    for (statement, join) in [
        ("merge into a using b on a.id = b.id when matched then delete", "INNER JOIN"),
        ("merge into a using b on a.id = b.id when not matched then insert *", "OUTER JOIN"),
        ("delete from a where id in (select id from b)", "SEMI JOIN"),
        ("update a set v = b.v from b where a.id = b.id", "INNER JOIN"),
    ] {
        assert!(plans(&session("spark"), statement)[0].to_string().contains(join), "{statement}");
        assert_eq!(written(&session("spark"), statement).0, format!("{statement};"));
        assert!(plans(&writing(Dialect::Spark), statement)[0].sql().is_err(), "{statement}");
    }
}

#[test]
fn a_bad_statement_does_not_end_the_script() {
    let results = session("spark").bind_each(&Source::new("q", "select from; select nothing; select 1"));
    assert!(matches!(results[..], [Err(_), Err(_), Ok(_)]));
}
