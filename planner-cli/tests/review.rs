//! `planner review`

mod common;

use common::{assert_contains, planner, root};
use serde_json::json;

const PROFILE: &str = "examples/failed-profile.txt";

#[test]
fn json_has_the_inputs_ids_and_the_findings() {
    let review = planner(["review", PROFILE, "--format", "json"], "").document();
    let nodes = review["nodes"].as_array().unwrap();
    let node = |id: u32| nodes.iter().find(|node| node["id"] == id).unwrap();
    assert_eq!((&review["root"], &node(2)["inputs"]), (&json!(6), &json!([0, 4])));
    assert_eq!((&node(1)["rows"], &node(1)["actual_rows"]), (&json!(400_000), &json!(158_610_000)));
    let decision = &node(2)["decision"];
    assert_eq!((&decision["agrees"], &decision["hindsight"]["mode"]), (&json!(true), &json!("partitioned")));
    assert_eq!(decision["broadcast_cost"], 400_000 * (25 + 4) * 20 * 2);
    let worst = &review["findings"][0];
    assert_eq!((&worst["code"], &worst["node"]), (&json!("wrong_mode"), &json!(2)));
    assert_contains(worst["advice"].as_str().unwrap(), &["COMPUTE STATS retail.orders;", "/* +SHUFFLE */"]);
}

#[test]
fn standard_input_can_hold_several_plans() {
    let twice = std::fs::read_to_string(root().join(PROFILE)).unwrap().repeat(2);
    assert_eq!(planner(["review", "--format", "json"], &twice).documents().len(), 2);
    assert_contains(&planner(["review", "-"], &twice).text(), &["plan 1 (line 21)", "plan 2"]);
}

#[test]
fn text_without_a_plan_says_what_to_paste() {
    planner(["review"], "select 1").fails(1, &["no Impala plan", "EXPLAIN", "PROFILE"]);
}

#[test]
fn a_catalog_gives_sql_that_plans_to_the_better_mode() {
    let catalog = ["--catalog", "examples/retail.json"];
    // The hint that caused the trouble does not bind the search.
    let hinted =
        std::fs::read_to_string(root().join(PROFILE)).unwrap().replace("s JOIN", "s JOIN /* +BROADCAST */");
    let review = planner(["review", "--format", "json"].into_iter().chain(catalog), &hinted).document();
    let sql = review["better_plan"]["sql"].as_str().unwrap();
    let plan = planner(["plan", "-", "--hosts", "20", "--format", "json"].into_iter().chain(catalog), sql)
        .document();
    let join = plan["nodes"].as_array().unwrap().iter().find(|node| node["op"] == "hash_join").unwrap();
    assert_eq!((&join["mode"], &join["decision"]["reason"]), (&json!("partitioned"), &json!("hint")));
}

#[test]
fn a_catalog_that_does_not_fit_leaves_the_review_standing() {
    let text = planner(["review", PROFILE, "--catalog", "examples/tpch-sf1.json"], "").text();
    assert_contains(&text, &["join 02 has the wrong mode", "No better plan was sought", "sales"]);
}

#[test]
fn a_logs_prefixes_change_nothing() {
    let plain = std::fs::read_to_string(root().join(PROFILE)).unwrap();
    for prefix in ["[2024-05-01T10:00:00.1+0000] {job.py:7} INFO - ", "2024/05/01 10:00:00 [WARNING] "] {
        let logged = Vec::from_iter(plain.lines().map(|line| format!("{prefix}{line}\n"))).concat();
        assert_eq!(planner(["review"], &logged).text(), planner(["review"], &plain).text());
    }
}

#[test]
fn a_join_with_the_wrong_side_and_the_wrong_mode_gets_one_hint() {
    let plan = "02:HASH JOIN [INNER JOIN, BROADCAST]
|  hash predicates: small.id = big.id
|
|--03:EXCHANGE [BROADCAST]
|  |
|  01:SCAN HDFS [big]
|     partitions=1/1 files=40 size=5.00GB
|
00:SCAN HDFS [small]
   partitions=1/1 files=40 size=1.00GB";
    let review = planner(["review", "--hosts", "10", "--format", "json"], plan).document();
    for (position, code) in ["wrong_side", "wrong_mode"].into_iter().enumerate() {
        let finding = &review["findings"][position];
        assert_eq!(finding["code"], code);
        assert_contains(finding["advice"].as_str().unwrap(), &["FROM big JOIN /* +SHUFFLE */ small"]);
    }
}
