//! Each example shows what its description says.

use std::fs;
use std::path::{Path, PathBuf};

use planner_core::Settings;
use planner_dist::Planner;
use planner_io::{GraphCatalog, PlanDocument, QueryGraph, read_catalog};
use serde_json::{Value, json};

fn example(name: impl AsRef<Path>) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples").join(name)
}

/// The hash joins of an example graph's JSON plan.
fn joins(name: &str, mt_dop: u32) -> Vec<Value> {
    let read = |path| fs::read_to_string(path).expect("an example");
    let graph = QueryGraph::parse(&read(example(format!("{name}.json")))).expect("a graph");
    let Some(GraphCatalog::Path(path)) = graph.catalog() else { panic!("{name} names no catalog") };
    let query = graph.bind(&read_catalog(&read(example(path))).expect("a catalog").0).expect("a query");
    let mut settings = graph.hosts().map_or_else(Settings::default, Settings::with_hosts);
    settings.options.mt_dop = mt_dop;
    let planned = Planner::new(settings).plan(&query).expect("a plan");
    let document = serde_json::to_value(PlanDocument::from(&planned)).expect("JSON");
    document["nodes"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|node| node["op"] == "hash_join")
        .cloned()
        .collect()
}

#[test]
fn each_shape_of_a_partitioned_join() {
    for (name, left, right) in
        [("neither", false, false), ("left", true, false), ("right", false, true), ("both", true, true)]
    {
        let join = &joins(&format!("compatible-{name}"), 0)[0];
        let found =
            json!([join["mode"], join["decision"]["left_compatible"], join["decision"]["right_compatible"]]);
        assert_eq!(found, json!(["partitioned", left, right]), "{name}");
    }
}

#[test]
fn the_star_join_broadcasts_its_small_dimensions() {
    let modes: Vec<Value> = joins("star-join", 0).iter().map(|join| join["mode"].clone()).collect();
    assert_eq!(modes.iter().filter(|mode| *mode == "broadcast").count(), 3, "{modes:?}");
    assert_eq!(modes.len(), 4);
}

#[test]
fn a_join_flips_with_mt_dop() {
    assert_eq!(joins("mt-dop-flip", 0)[0]["mode"], "broadcast");
    assert_eq!(joins("mt-dop-flip", 16)[0]["mode"], "partitioned");
}
