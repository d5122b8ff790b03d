//! `planner sql`

mod common;

use common::{JOIN, assert_contains, on_shop};

#[test]
fn each_dialect_has_its_own_hints() {
    let written = |dialect: &str| on_shop(&format!("sql --dialect {dialect}"), JOIN).text();
    assert_contains(&written("impala"), &["SELECT STRAIGHT_JOIN", "JOIN /* +BROADCAST */ customers AS c ON"]);
    assert_contains(&written("SPARK"), &["SELECT /*+ BROADCAST(c) */"]);
    assert_eq!(
        written("duckdb"),
        "SELECT count(*)\nFROM sales AS s\nJOIN customers AS c ON s.customer = c.id;\n"
    );
}

#[test]
fn the_flags_of_planning_change_the_hints() {
    assert_contains(&on_shop("sql --dialect impala --hosts 100", JOIN).text(), &["/* +SHUFFLE */"]);
}

#[test]
fn a_node_is_found_by_its_id_in_the_plan() {
    let plan = on_shop("plan --format json", JOIN).document();
    let nodes = plan["nodes"].as_array().unwrap();
    let broadcast = nodes.iter().find(|node| node["distribution"] == "broadcast").unwrap();
    let text = on_shop(&format!("sql --dialect duckdb --node {}", broadcast["id"]), JOIN).text();
    assert_contains(&text, &["id", "\nFROM customers AS c;"]);
    on_shop("sql --dialect duckdb --node 99", JOIN).fails(1, &["no node 99", "planner plan"]);
}

#[test]
fn spark_is_the_target_of_its_dialect() {
    let sql = "select id from customers where id in (select customer + 1 from sales)";
    let flags = "sql --dialect spark --set enable_distinct_semi_join_optimization=false";
    assert_eq!(on_shop(flags, sql).err, "");
    assert_contains(
        &on_shop(&format!("{flags} --target impala"), sql).err,
        &["(sales with customers): Spark"],
    );
}

#[test]
fn several_statements_give_one_query_each() {
    let text = on_shop("sql --dialect duckdb", "select id from customers; select 1").text();
    assert_eq!(text.split(";\n\n").count(), 2, "{text}");
}

#[test]
fn the_dialect_is_required() {
    on_shop("sql", JOIN).fails(2, &["--dialect"]);
}
