//! The file formats: their schemas, and the version 1 files that every release must read.
//!
//! `UPDATE=1 cargo test -p planner-cli --test formats` rewrites the schemas. The fixtures are never rewritten.

#![allow(clippy::unwrap_used)]

mod common;

use std::collections::BTreeSet;
use std::fs;

use common::{assert_contains, planner, root};
use planner_io::{
    PlanDocument, catalog_schema, engine_schema, graph_schema, plan_schema, read_catalog, write_catalog,
};
use serde_json::Value;

const V1: &str = "planner-cli/tests/fixtures/v1";

fn fixture(name: &str) -> String {
    fs::read_to_string(root().join(V1).join(name)).unwrap()
}

/// Checks that `kept` has every field of `stored`, with the same value. It may have more.
fn assert_keeps(kept: &Value, stored: &Value, path: &str) {
    match (kept, stored) {
        (Value::Object(kept), Value::Object(stored)) => stored.iter().for_each(|(name, value)| {
            assert!(kept.contains_key(name), "{path}/{name} is lost");
            assert_keeps(&kept[name], value, &format!("{path}/{name}"));
        }),
        (Value::Array(kept), Value::Array(stored)) if kept.len() == stored.len() => {
            (0..kept.len()).for_each(|at| assert_keeps(&kept[at], &stored[at], &format!("{path}/{at}")));
        }
        (Value::Number(kept), Value::Number(stored)) => assert_eq!(kept.as_f64(), stored.as_f64(), "{path}"),
        _ => assert_eq!(kept, stored, "{path}"),
    }
}

#[test]
fn the_schemas_are_those_of_the_code() {
    for (name, schema) in [
        ("catalog", catalog_schema()),
        ("engine", engine_schema()),
        ("graph", graph_schema()),
        ("plan", plan_schema()),
    ] {
        let file = root().join(format!("schemas/{name}.json"));
        if std::env::var_os("UPDATE").is_some() {
            fs::write(&file, &schema).unwrap();
        }
        assert!(
            fs::read_to_string(&file).unwrap() == schema,
            "schemas/{name}.json is stale; UPDATE=1 rewrites it"
        );
    }
}

#[test]
fn a_version_1_catalog_is_read_whole() {
    let (catalog, warnings) = read_catalog(&fixture("catalog.json")).unwrap();
    assert_eq!(warnings, []);
    assert_keeps(&write_catalog(&catalog).parse().unwrap(), &fixture("catalog.json").parse().unwrap(), "");
}

#[test]
fn a_version_1_graph_is_read_whole() {
    let text = planner(["plan", &format!("{V1}/graph.json")], "").text();
    let effects = [
        "hosts=4",
        "MT_DOP=2",
        "TOP-N [LIMIT=10]",
        "DESC",
        "output: sum(",
        "group by: ",
        "UNION",
        "EXCHANGE [HASH(r.store)]",
        "HASH JOIN [LEFT SEMI JOIN, PARTITIONED]",
        "HASH JOIN [LEFT OUTER JOIN, BROADCAST]",
        "hash predicates: store = n.id",
        "partition predicates: s.day = 20240102",
        "predicates: r.amount < 0",
    ];
    assert_contains(&text, &effects);
}

#[test]
fn a_version_1_plan_is_read_whole() {
    let plan = PlanDocument::parse(&fixture("plan.json")).unwrap();
    assert_keeps(&serde_json::to_value(&plan).unwrap(), &fixture("plan.json").parse().unwrap(), "");
    let mut text = Vec::new();
    plan.write_text(&mut text).unwrap();
    assert_contains(&String::from_utf8(text).unwrap(), &["HASH JOIN [LEFT SEMI JOIN, PARTITIONED]"]);
}

#[test]
fn a_stored_plan_may_have_later_fields_but_must_be_a_tree_of_version_1() {
    let read = |pointer: &str, value: Value| {
        let mut plan: Value = fixture("plan.json").parse().unwrap();
        plan["nodes"][0]["from_a_later_release"] = true.into();
        *plan.pointer_mut(pointer).unwrap() = value;
        PlanDocument::parse(&plan.to_string()).err().map(|error| error.message).unwrap_or_default()
    };
    assert_eq!(read("/nodes/0/op", "teleport".into()), "");
    assert_contains(&read("/version", 2.into()), &["unknown version 2"]);
    assert_contains(&read("/root", 999.into()), &["not the top"]);
    assert_contains(&read("/nodes/0/inputs", vec![1].into()), &["not listed before it"]);
}

#[test]
fn a_stored_review_is_read_whole_and_can_be_drawn() {
    let without_figures = "02:HASH JOIN [INNER JOIN, BROADCAST]\n|--01:SCAN HDFS [b]\n00:SCAN HDFS [a]";
    let stored = planner(["review", "--format", "json"], without_figures).text();
    assert_contains(&stored, &[r#""agrees":null"#]);
    let (review, mut json, mut page) = (PlanDocument::parse(&stored).unwrap(), Vec::new(), Vec::new());
    review.write_json(&mut json).unwrap();
    assert_eq!(String::from_utf8(json).unwrap(), stored);
    review.write_html("<stdin>", &mut page).unwrap();
    assert_eq!(
        String::from_utf8(page).unwrap(),
        planner(["review", "--format", "html"], without_figures).text()
    );
}

/// Commands, and the files that release 0.1.0 wrote for them.
const RELEASED: [(&str, &str); 4] = [
    ("plan V1/graph.json --format json --hosts 9 --set mem_limit=1gb", "greedy-plan.json"),
    (
        "plan V1/graph.json --format json --search global --estimator refined --target spark",
        "global-plan.json",
    ),
    ("review examples/failed-profile.txt --catalog examples/retail.json --format json", "review.json"),
    ("whatif examples/tpch-q03.json --vary hosts=1..100 --format json", "whatif.json"),
];

#[test]
fn what_the_release_wrote_is_read_whole() {
    for (_, file) in RELEASED.iter().filter(|(command, _)| !command.starts_with("whatif")) {
        let read = serde_json::to_value(PlanDocument::parse(&fixture(file)).unwrap()).unwrap();
        assert_keeps(&read, &fixture(file).parse().unwrap(), file);
    }
    let (catalog, _) = read_catalog(&fixture("sampled-catalog.json")).unwrap();
    assert_keeps(
        &write_catalog(&catalog).parse().unwrap(),
        &fixture("sampled-catalog.json").parse().unwrap(),
        "",
    );
}

#[test]
fn the_commands_of_the_release_still_write_its_fields() {
    fn fields(value: &Value, path: &str) -> BTreeSet<String> {
        match value {
            Value::Object(object) => {
                object.iter().flat_map(|(name, value)| fields(value, &format!("{path}/{name}"))).collect()
            }
            Value::Array(items) => {
                items.iter().flat_map(|item| fields(item, path)).chain([path.to_owned()]).collect()
            }
            _ => [path.to_owned()].into(),
        }
    }
    for (command, file) in RELEASED {
        let today = fields(&planner(command.replace("V1", V1).split(' '), "").document(), "");
        let released = fields(&fixture(file).parse().unwrap(), "");
        assert_eq!(Vec::from_iter(released.difference(&today)), [""; 0], "{command}");
    }
}
