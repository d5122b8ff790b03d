//! SQL as people paste it means the same as clean SQL.

use planner_core::internal::logical::{InnerJoin, Logical, QueryTree};
use planner_core::plan::{JoinMode, WarningCode};
use planner_core::query::Query;
use planner_tests::fixtures::{bind, table};

use crate::{assert_same_query, catalog, query};

#[test]
fn the_statement_around_a_query_is_passed_over() {
    for sql in [
        "EXPLAIN SELECT k FROM a;",
        "explain analyze (select k from a)",
        "INSERT OVERWRITE TABLE x.y (k) PARTITION (day = '1') SELECT k FROM a",
        "INSERT INTO y (SELECT k FROM a)",
        "```sql\n\u{1b}[1;34mSELECT\u{1b}[0m k FROM a\n```",
        "CREATE TABLE view AS SELECT k FROM a",
        "UPSERT INTO y SELECT k FROM a",
        "[h-1.x:21000] > USE shop;\n[h:21050] shop> SELECT k\n              > FROM a;",
        "CREATE TABLE IF NOT EXISTS y PARTITIONED BY (k) STORED AS PARQUET AS SELECT k FROM a",
        "USE shop;; COMPUTE STATS a; SELECT k FROM a; DROP TABLE a",
        "\u{feff}SELECT\u{a0}`K` /* ; */\r\nFROM shop.a -- it's\r;",
    ] {
        assert_same_query(sql, "SELECT k FROM a");
    }
    let with = "WITH t (n) AS (SELECT k FROM a) SELECT n FROM t";
    assert_same_query("WITH t (n) AS (SELECT k FROM a) INSERT INTO y SELECT n FROM t", with);
    assert_same_query("CREATE VIEW shop.t (n) AS SELECT k FROM a; SELECT n FROM shop.t; DROP VIEW t", with);
}

#[test]
fn spellings_of_an_expression() {
    for (written, plain) in [
        ("k <> 1 && !(v == 2)", "k != 1 AND NOT v = 2"),
        ("(k = 1) || (v = 2)", "k = 1 OR v = 2"),
        ("k <=> v", "k IS NOT DISTINCT FROM v"),
        ("k BETWEEN 1 AND 1 + 1", "k >= 1 AND k <= 2"),
        ("k + v DIV 2 * 3", "k + ((v DIV 2) * 3)"),
        ("k::bigint", "cast(k AS bigint)"),
        ("\"a\".\"k\"", "shop.a.k"),
        ("name || \"it's\"", r"concat(name, 'it\'s')"),
        (r"concat(name, '\101\u00e9\200\u+123\q')", "concat(name, 'Aé200u+123q')"),
        ("name NOT IREGEXP 'x'", "NOT regexp_like(name, 'x', 'i')"),
        ("substring(name FROM 2 FOR 3)", "substring(name, 2, 3)"),
        ("extract(day, 'year')", "EXTRACT(YEAR FROM day)"),
        ("day + INTERVAL '3' month", "day + INTERVAL 3 months"),
        ("DATE '2024-02-20' + INTERVAL 36 hours", "TIMESTAMP '2024-02-21 12:00:00'"),
        ("day + INTERVAL a.k * 2 days", "day + (k * 2)"),
        ("date_sub(day, INTERVAL '3 days')", "day - 3"),
        ("(cast('2024-01-31' AS date) + 30 days)", "DATE '2024-03-01'"),
    ] {
        let select = |item| format!("SELECT {item} AS x FROM a, events");
        assert_same_query(&select(written), &select(plain));
    }
}

#[test]
fn aliases_and_positions() {
    let plain = "SELECT k + 1 AS `the key`, count(*) `at` FROM a GROUP BY k + 1 ORDER BY k + 1 LIMIT 5";
    assert_same_query(
        "SELECT k + 1 \"the key\", count(*) at FROM a GROUP BY 1 ORDER BY \"the key\" LIMIT 5",
        plain,
    );
    assert_same_query(
        "SELECT k + 1 AS 'the key', count(1) at FROM a GROUP BY `THE KEY` ORDER BY 1 FETCH FIRST 5 ROWS ONLY",
        plain,
    );
    assert_eq!(
        query("SELECT a.k, v + 1, id 7day FROM a").output().iter().map(|it| &*it.name).collect::<Vec<_>>(),
        ["k", "", "7day"]
    );
}

#[test]
fn an_unknown_aggregate_reads_a_column_before_an_alias() {
    let having = |argument| format!("SELECT k, sum(v) AS v FROM a GROUP BY k HAVING sketch({argument}) > 1");
    assert_same_query(&having("v"), &having("a.v"));
}

#[test]
fn keywords_of_other_dialects_are_names() {
    for name in ["top", "match", "member", "operator", "format", "year"] {
        let sql = format!("SELECT {name} FROM (SELECT k {name} FROM a) {name} WHERE {name}.{name} > {name}");
        assert_eq!(query(&sql).output()[0].name, name);
    }
}

fn inner_join(sql: &str) -> InnerJoin {
    let query = query(sql);
    let query = QueryTree::of(&query);
    let run = |id| if let Logical::InnerJoin(run) = &query[id].op { Some(run.clone()) } else { None };
    query.post_order().into_iter().find_map(run).expect("a join")
}

#[test]
fn hints_in_every_spelling() {
    for hint in ["/* +SHUFFLE */", "/*+shuffle*/", "-- +Shuffle\n", "[shuffle]"] {
        for table in ["b", "((SELECT k FROM b)) b", "(WITH t AS (SELECT k FROM b) SELECT k FROM t) b"] {
            let run = inner_join(&format!("SELECT 1 FROM a JOIN {hint} {table} USING (k) JOIN c USING (k)"));
            let hints: Vec<_> = run.links.iter().map(|link| link.hint).collect();
            assert_eq!(hints, [None, Some(JoinMode::Partitioned), None], "{hint} {table}");
        }
    }
    for straight in ["STRAIGHT_JOIN", "DISTINCT straight_join", "/* +STRAIGHT_JOIN */", "[straight_join]"] {
        assert!(inner_join(&format!("SELECT {straight} a.k FROM a, b")).straight, "{straight}");
    }
    assert!(!inner_join("SELECT STRAIGHT_JOIN 1 FROM (SELECT a.k FROM a, b) t").straight);
}

#[test]
fn set_applies_to_what_follows() {
    let sql = "SELECT 1; SET MT_DOP=4; SET mem_limit = 2gb; SELECT 2; set mt_dop=8; SELECT 3";
    let statements = planner_sql::parse(sql, &catalog()).unwrap();
    let options =
        statements.iter().map(|it| it.options.iter().map(|(name, value)| format!("{name}={value}")));
    let options: Vec<Vec<_>> = options.map(Iterator::collect).collect();
    assert_eq!(options, [vec![], vec!["mt_dop=4", "mem_limit=2gb"], vec!["mem_limit=2gb", "mt_dop=8"]]);
    assert_eq!(&sql[statements[1].span.clone()], "SELECT 2");
}

#[test]
fn what_is_passed_over_gets_a_warning() {
    for (sql, expected) in [
        ("SELECT abs(mask(k)) FROM a", &[WarningCode::UnknownFunction][..]),
        ("SELECT k, percentile(v, 0.5) FROM a GROUP BY k", &[WarningCode::UnknownFunction]),
        ("SELECT /*+ BROADCAST(b, c) */ 1 FROM a, b", &[WarningCode::UnusedHint]),
        ("SELECT 1 FROM a JOIN /* +brodcast */ b USING (k)", &[WarningCode::UnusedHint]),
        ("SET request_pool=root.etl; SELECT 1; REFRESH a", &[WarningCode::Ignored; 2]),
        ("SELECT \"k\" FROM a", &[WarningCode::Ignored]),
        ("SELECT abs(k) AS k FROM a GROUP BY k", &[WarningCode::Ignored]),
        ("SELECT abs(k) AS n, v FROM a GROUP BY n, v", &[]),
        ("SELECT count_if(k > 1), count(*) FROM a", &[WarningCode::UnknownFunction]),
        ("-- +-----+\nSELECT 1", &[]),
    ] {
        let codes: Vec<_> = query(sql).warnings().iter().map(|warning| warning.code).collect();
        assert_eq!(codes, expected, "{sql}");
    }
}

#[test]
fn a_comparison_that_starts_a_line_is_no_prompt() {
    assert_same_query("[h:21000] > SELECT k FROM a WHERE k\n > 1", "SELECT k FROM a WHERE k > 1");
}

#[test]
fn impalas_forms_of_values() {
    let select = |view| format!("SELECT n, s FROM ({view}) t");
    for (written, plain) in [
        ("VALUES (1 AS n, 'x' s)", "SELECT 1 n, 'x' s"),
        (
            "VALUES ((1 n, cast(1 AS string) s), (2, 'y'))",
            "SELECT 1 n, cast(1 AS string) s UNION ALL VALUES (2, 'y')",
        ),
    ] {
        assert_same_query(&select(written), &select(plain));
    }
    assert_same_query("VALUES ((1), (2))", "VALUES (1), (2)");
    assert_same_query("VALUES ((1) + 1, (2))", "VALUES (2, 2)");
}

#[test]
fn a_stored_view_is_found_as_an_engine_would_find_it() {
    for (script, table) in [
        ("CREATE VIEW report.a AS SELECT k FROM b; SELECT k FROM shop.a", "a"),
        ("CREATE VIEW report.a AS SELECT k FROM b; SELECT k FROM a", "a"),
        ("USE report; CREATE VIEW a AS SELECT k FROM b; USE shop; SELECT k FROM a", "a"),
        ("USE report; CREATE VIEW a AS SELECT k FROM b; USE shop; SELECT k FROM report.a", "b"),
        (
            "CREATE VIEW t AS SELECT k FROM a; CREATE VIEW IF NOT EXISTS t AS SELECT k FROM b; SELECT k FROM t",
            "a",
        ),
        (
            "CREATE VIEW t AS SELECT k FROM a; CREATE VIEW u AS SELECT k FROM t; \
             ALTER VIEW t AS SELECT k FROM b; SELECT k FROM u",
            "b",
        ),
        ("CREATE VIEW a AS SELECT k FROM a; SELECT k FROM a", "a"),
        ("CREATE VIEW a AS SELECT k FROM b; DROP VIEW a; SELECT k FROM a", "a"),
        ("CREATE VIEW t AS SELECT k FROM a; WITH a AS (SELECT k FROM b) SELECT k FROM t", "a"),
        (
            "CREATE VIEW t (n COMMENT 'x') COMMENT 'y' TBLPROPERTIES ('p'='q', 'r'='s') \
             AS SELECT k FROM c; SELECT n FROM t",
            "c",
        ),
    ] {
        assert_eq!(scanned(&query(script)), [table], "{script}");
    }
}

#[test]
fn a_stored_view_keeps_the_database_that_it_was_created_in() {
    let catalog = ["old.a", "new.a"].map(|name| table(name, None, "k INT")).into_iter().collect();
    let query = bind("USE old; CREATE VIEW t AS SELECT k FROM a; USE new; SELECT k FROM old.t", &catalog);
    assert_eq!(scanned(&query), ["old.a"]);
}

fn scanned(query: &Query) -> Vec<&str> {
    let query = QueryTree::of(query);
    let table =
        |id| if let Logical::Scan { source, .. } = &query[id].op { Some(&*source.table.name) } else { None };
    query.post_order().into_iter().filter_map(table).collect()
}

#[test]
fn unset_all_forgets_the_options() {
    let statements = planner_sql::parse("SET mt_dop=4; UNSET ALL; SELECT 1", &catalog()).unwrap();
    assert_eq!((&statements[0].options[..], statements[0].query.warnings()), (&[][..], &[][..]));
}
