//! Plans written as SQL. The text for Impala is read back, so its rows and its plan can be checked here;
//! the harness runs the other dialects on their engines.

use planner_core::plan::{DistributedPlan, Operator, WarningCode};
use planner_core::{Catalog, Settings, Target};
use planner_dist::Planner;
use planner_sql::{Dialect, WriteError, WrittenSql, write_sql};
use planner_tests::fixtures::{bind, table};
use planner_tests::join_tree::join_tree;
use planner_tests::random;
use planner_tests::trial::{Trial, Verdict};

fn catalog() -> Catalog {
    let table = |name, rows: f64| table(name, rows, &format!("k INT/{rows}, x INT, s STRING"));
    let mut odd = table("order", 5e3);
    odd.columns[2].name = "a \"b\" `c`".to_owned();
    [table("big", 1e9), table("large", 9e8), table("small", 1e3), table("join_2", 5e3), odd]
        .into_iter()
        .collect()
}

fn plan(sql: &str) -> DistributedPlan {
    Planner::new(Settings::with_hosts(10)).plan(&bind(sql, &catalog())).unwrap()
}

fn written(sql: &str, dialect: Dialect) -> WrittenSql {
    write_sql(&plan(sql), dialect, None).unwrap()
}

#[track_caller]
fn assert_has(sql: &str, dialect: Dialect, wanted: &str) {
    let text = written(sql, dialect).to_string();
    assert!(text.contains(wanted), "no `{wanted}` in\n{text}");
}

const THREE_TABLES: &str =
    "select b.s, l.x as n from small s, large l, big b where b.k = l.k and b.x = s.k and s.x = 7";

#[test]
fn left_deep_joins_are_one_from_clause() {
    let joins = |first: &str, second: &str| {
        format!(
            "b.s, l.x AS n\nFROM big AS b\nJOIN {first}small AS s ON b.x = s.k AND s.x = 7\n\
             JOIN {second}`large` AS l ON b.k = l.k"
        )
    };
    let sql = THREE_TABLES.replace("from small s, large l, big b", "from big b, small s, large l");
    let sql = sql.replace("select", "select straight_join");
    let impala = format!("SELECT STRAIGHT_JOIN {}", joins("/* +BROADCAST */ ", "/* +SHUFFLE */ "));
    assert_eq!(written(&sql, Dialect::Impala).query, impala);
    let spark = format!("SELECT /*+ BROADCAST(s), SHUFFLE_HASH(l) */ {}", joins("", ""));
    assert_eq!(written(&sql, Dialect::Spark).query, spark);
    assert_eq!(written(&sql, Dialect::DuckDb).query, format!("SELECT {}", joins("", "").replace('`', "\"")));
}

#[test]
fn planning_the_text_for_impala_again_gives_the_same_joins() {
    for sql in [
        THREE_TABLES,
        "select s.x from small s where s.k in (select x from big)",
        "select s.x from small s left join big b on s.k = b.x where s.x > 1",
        "select b.x from big b join small s on b.x = s.k where b.k not in (select x from large where k > 5)",
        "select k from big where x = (select x from small where s = 'a')",
        "select k from big where x between (select x from small where k = 1) and (select max(x) from small)",
        "select k from big intersect select k from large except select k from small",
        "select * from big b full join (select l.k, 1 one from large l, small s where l.x = s.k) v on b.k = v.k",
    ] {
        let first = plan(sql);
        let text = write_sql(&first, Dialect::Impala, None).unwrap();
        let second = plan(&text.query);
        assert_eq!(join_tree(&second.plan), join_tree(&first.plan), "{text}");
        assert_eq!(text.warnings, [], "{text}");
        let checks = |planned: &DistributedPlan| {
            let nodes = planned.plan.post_order(planned.plan.root).into_iter();
            nodes.filter(|&id| matches!(planned.plan[id].op, Operator::CardinalityCheck)).count()
        };
        assert_eq!(checks(&second), checks(&first), "{text}");
    }
}

#[test]
fn names_and_literals_stay_text() {
    let sql = r#"select `a "b" ``c``` as `select` from `order` `*/ x` where `a "b" ``c``` > 'it\'s \\ \${x'"#;
    let expected = r#"SELECT "a ""b"" `c`" AS "select"
FROM "order" AS t
WHERE "a ""b"" `c`" > 'it''s \ ${x'"#;
    assert_eq!(written(sql, Dialect::DuckDb).query, expected);
    let expected = r#"SET spark.sql.variable.substitute=false;
SELECT `a "b" ``c``` AS `select`
FROM `order` AS t
WHERE `a "b" ``c``` > 'it\'s \\ ${x';
"#;
    assert_eq!(written(sql, Dialect::Spark).to_string(), expected);
}

#[test]
fn a_control_character_is_written_as_its_escape() {
    for dialect in [Dialect::Impala, Dialect::Spark] {
        assert_has(r"select split_part(s, '\001\0\t', 2) from big", dialect, r"'\001\000\t'");
    }
}

#[test]
fn spark_is_told_to_ignore_case_in_the_pattern() {
    assert_has("select s iregexp 'a' from big", Dialect::Spark, "regexp_like(s, concat('(?i)', 'a'))");
}

#[test]
fn a_view_does_not_hide_a_table() {
    let sql =
        "select straight_join 1 from (select b.k from big b, small s where b.x = s.k limit 9) v, join_2";
    assert_has(sql, Dialect::DuckDb, "FROM join_2_2\nCROSS JOIN join_2");
}

#[test]
fn a_column_that_an_alias_hides_is_qualified() {
    assert_has("select max(k) as x from big group by x", Dialect::Impala, "GROUP BY big.x");
}

#[test]
fn what_duckdb_spells_differently_is_translated() {
    for (original, duckdb) in [
        ("s || 'a'", "(s || 'a')"),
        ("k div 2", "k // 2"),
        ("zeroifnull(k)", "coalesce(k, 0)"),
        (r"s like 'a\_%'", r"s LIKE 'a\_%' ESCAPE '\'"),
        ("s < date '2020-01-01'", "CAST(s AS DATE) < DATE '2020-01-01'"),
        ("datediff(s, now())", "date_diff('day', now(), CAST(s AS TIMESTAMP))"),
        ("k - (x - -1)", "k - (x - -1)"),
        ("ndv(k)", "approx_count_distinct(k)"),
    ] {
        assert_has(&format!("select {original} from big"), Dialect::DuckDb, duckdb);
    }
}

#[test]
fn a_second_row_of_a_scalar_subquery_is_still_an_error() {
    let sql = "select k from big where x = (select x from small)";
    assert_has(sql, Dialect::DuckDb, "WHEN rows_found > 1 THEN error(");
    assert_has(sql, Dialect::Spark, "WHEN rows_found > 1 THEN raise_error(");
}

#[test]
fn a_join_that_spark_cannot_run_is_named() {
    let sql = "select s.x from small s where s.k in (select k from big b)";
    let text = written(sql, Dialect::Spark);
    assert_eq!(
        text.warnings.iter().map(|warning| warning.code).collect::<Vec<_>>(),
        [WarningCode::NotExpressible]
    );
    assert!(text.warnings[0].message.starts_with("join 02 (b with s): Spark"), "{:?}", text.warnings);
    assert!(text.settings[0].contains("PushLeftSemiLeftAntiThroughJoin"));

    let mut settings = Settings::with_hosts(10);
    settings.target = Target::Spark;
    let for_spark = Planner::new(settings).plan(&bind(sql, &catalog())).unwrap();
    assert_eq!(write_sql(&for_spark, Dialect::Spark, None).unwrap().warnings, []);
}

#[test]
fn every_node_has_a_select() {
    let planned =
        plan("select b.s, count(distinct b.x) from big b, small s where b.k = s.k and s.x = 7 group by 1");
    let texts = planned.plan.post_order(planned.plan.root).into_iter().map(|id| {
        let text = write_sql(&planned, Dialect::Impala, Some(id)).unwrap().query;
        bind(&text, &catalog());
        text
    });
    let texts: Vec<String> = texts.collect();
    assert!(texts.iter().any(|text| text.ends_with("FROM small AS s\nWHERE x = 7")), "{texts:#?}");
    assert!(texts.iter().any(|text| text.ends_with("GROUP BY b.s, b.x")), "{texts:#?}");
    assert_eq!(write_sql(&planned, Dialect::Impala, Some(Default::default())), Err(WriteError::NoSuchNode));
}

#[test]
fn views_that_double_an_expression_do_not_double_the_text() {
    let sql = (0..15)
        .fold("select x from big".to_owned(), |inner, _| format!("select x + x as x from ({inner}) v"));
    assert!(written(&sql, Dialect::DuckDb).query.len() < 2000);
}

#[test]
fn an_or_that_the_planner_multiplied_out_is_short_again() {
    let branch = |n: u32| format!("(b.x > {n} and b.x < {n}0 and s.x > {n} and s.s != '{n}')");
    let sql =
        format!("select 1 from big b, small s where b.k = s.k and ({})", [1, 2, 3].map(branch).join(" or "));
    let planned = plan(&sql);
    let nodes = planned.plan.post_order(planned.plan.root).into_iter().map(|id| &planned.plan[id]);
    let clauses: usize =
        nodes.map(|node| node.filter.len() + node.op.as_join().map_or(0, |j| j.residual.len())).sum();
    assert!(clauses > 3 * 4, "the planner multiplied the twelve comparisons out");
    let text = written(&sql, Dialect::DuckDb).query;
    assert!(text.matches(['<', '>', '!']).count() < clauses, "{text}");
}

#[test]
fn the_text_for_a_random_query_returns_its_rows() {
    let mut compared = 0;
    for seed in 0..500 {
        let trial = Trial::random(seed);
        let Ok(planned) = trial.plan() else { continue };
        let text = match write_sql(&planned, Dialect::Impala, None) {
            Err(WriteError::Operator(_)) => continue,
            text => text.unwrap_or_else(|error| panic!("{error}\n{trial}")).query,
        };
        let query = bind(&text, &random::tables(&mut fastrand::Rng::with_seed(!seed)));
        let Ok(again) = Planner::new(trial.settings.clone()).plan(&query) else { continue };
        match trial.judge(&again) {
            Verdict::Right(_) => compared += 1,
            Verdict::Wrong(report) => panic!("{text}\n{report}"),
            Verdict::Undecided => {}
        }
    }
    assert!(compared > 375, "only {compared} queries were compared");
}

#[test]
fn grouping_tells_two_names_for_one_column_apart() {
    let sql = "select grouping(again) from (select k, k as again from small) v group by rollup (k, again)";
    assert_has(sql, Dialect::DuckDb, "SELECT grouping(expr_2)");
    assert_has(sql, Dialect::DuckDb, "ROLLUP (expr, expr_2)");
}
