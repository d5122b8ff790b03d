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

/// Two queries on two executors, with only the fields that are read. Spark's own codecs packed its copies.
const LOG: &str = "examples/spark-event-log";
const PACKED: &str = "planner-cli/tests/fixtures/event-log";

fn reviews_of(path: &str) -> Vec<serde_json::Value> {
    let mut reviews = planner(["review", path, "--format", "json"], "").documents();
    reviews.iter_mut().for_each(|review| review["source"]["file"] = json!(""));
    reviews
}

#[test]
fn a_log_has_a_document_for_each_query_with_a_join() {
    let reviews = reviews_of(LOG);
    let places =
        reviews.iter().map(|review| json!([review["run"]["execution"], review["source"]["statement"]]));
    assert_eq!(Vec::from_iter(places), [json!([13, 2]), json!([12, 1])]);
    let nodes = reviews[0]["nodes"].as_array().unwrap();
    let join = nodes.iter().find(|node| node["op"] == "hash_join").unwrap();
    let shuffle = nodes.iter().find(|node| node["id"] == join["inputs"][0]).unwrap();
    // 4M sales of two numbers, 8 bytes each, after 8 bytes for the NULLs.
    assert_eq!(
        (&shuffle["actual_rows"], &shuffle["actual_network_bytes"]),
        (&json!(4_000_000), &json!(96_000_000))
    );
    assert_eq!(
        (&reviews[0]["findings"][0]["node"], &reviews[0]["settings"]["engine"]),
        (&join["id"], &json!("spark"))
    );
    assert_eq!(reviews[1]["findings"], json!([]));
    assert_eq!(planner(["review", LOG, "--fail-on", "problem"], "").code, Some(3));
    assert_contains(&planner(["review", LOG, "--format", "html"], "").text(), &["BROADCAST(customers)"]);
}

#[test]
fn a_log_may_be_packed_rolled_or_piped() {
    let (expected, text) = (reviews_of(LOG), std::fs::read_to_string(root().join(LOG)).unwrap());
    for codec in ["gz", "zstd", "lz4", "snappy", "lzf"] {
        assert_eq!(reviews_of(&format!("{PACKED}/log.{codec}")), expected, "{codec}");
    }
    let lines = Vec::from_iter(text.lines());
    let rollings = [
        ["events_9_app", "events_10_app", "events_11_app.inprogress", "appstatus_app"],
        ["eventlog-2026-01-01--09-00", "eventlog-2026-01-01--10-00", "eventlog", "stdout"],
    ];
    for names in rollings {
        let folder = tempfile::tempdir().unwrap();
        for (name, part) in names.iter().zip(lines.chunks(lines.len().div_ceil(3)).chain([&[][..]])) {
            std::fs::write(folder.path().join(name), part.join("\n")).unwrap();
        }
        assert_eq!(reviews_of(folder.path().to_str().unwrap()), expected, "{names:?}");
    }
    assert_eq!(planner(["review"], &text).text(), planner(["review", LOG], "").text());
}

#[test]
fn a_log_that_breaks_off_is_named_with_the_cause() {
    for codec in ["gz", "zstd", "lz4", "snappy", "lzf"] {
        let (folder, bytes) = (
            tempfile::tempdir().unwrap(),
            std::fs::read(root().join(format!("{PACKED}/log.{codec}"))).unwrap(),
        );
        let path = folder.path().join("app-1");
        std::fs::write(&path, &bytes[..bytes.len() / 10]).unwrap();
        planner(["review", path.to_str().unwrap()], "").fails(1, &["app-1: it is cut off after line"]);
    }
}

#[test]
fn a_log_can_be_varied() {
    let flips = |vary| {
        planner(["whatif", LOG, "--vary", vary, "--format", "json"], "").documents()[0]["changes"].clone()
    };
    // The smaller side has 560,000 bytes, and the larger 96 million: 2 × 87 × 560,000 > 96M + 2 × 560,000.
    assert_eq!(flips("spark.sql.autoBroadcastJoinThreshold=0..1gb")[0]["at"], 560_000);
    assert_eq!(flips("hosts=1..200")[0]["at"], 87);
}
