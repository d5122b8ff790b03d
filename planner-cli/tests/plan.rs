//! `planner plan`: inputs, settings and formats. Costs are worked out from Impala's formulas.

#![allow(clippy::unwrap_used)]

mod common;

use common::{JOIN, SHOP, assert_contains, on_shop, planner, root};
use serde_json::{Value, json};

fn join(plan: &Value) -> &Value {
    plan["nodes"].as_array().unwrap().iter().find(|node| node["op"] == "hash_join").unwrap()
}

fn graph(catalog: Value) -> String {
    let nodes = json!([
        {"id": "s", "op": "scan", "table": "sales"},
        {"id": "c", "op": "scan", "table": "customers"},
        {"id": "j", "op": "hash_join", "left": "s", "right": "c", "on": "s.customer = c.id"},
    ]);
    json!({"catalog": catalog, "cluster": {"hosts": 5}, "options": {"mt_dop": 2}, "nodes": nodes, "select": ["c.id"]}).to_string()
}

#[test]
fn json_has_the_decision_in_whole_numbers() {
    let plan = on_shop("plan --format json", JOIN).document();
    assert_eq!(join(&plan)["keys"], json!([["s.customer", "c.id"]]));
    let expected = json!({
        "reason": "cheaper", "left_bytes": 12_000_000, "right_bytes": 1_200_000, "left_hosts": 3,
        "left_compatible": false, "right_compatible": false, "broadcast_cost": 7_200_000,
        "partitioned_cost": 14_400_000, "break_even_right_bytes": 3_000_000, "most_broadcast_hosts": 6, "dop_factor": 1,
    });
    assert_eq!(join(&plan)["decision"], expected);
}

#[test]
fn flags_win_over_the_graph_and_the_graph_over_the_defaults() {
    let spread = |flags: &str| {
        let plan = planner(flags.split(' '), &graph(json!(SHOP))).document();
        json!([join(&plan)["hosts"], join(&plan)["instances"]])
    };
    assert_eq!(spread("plan - --format json"), json!([5, 10]));
    assert_eq!(spread("plan - --format json --hosts 4"), json!([4, 8]));
    assert_eq!(spread("plan - --format json --set MT_DOP=3"), json!([5, 15]));
}

#[test]
fn a_graphs_catalog_is_beside_it_or_in_it_and_the_flag_wins() {
    let (folder, shop) = (tempfile::tempdir().unwrap(), std::fs::read_to_string(root().join(SHOP)).unwrap());
    let file = folder.path().join("graph.json");
    std::fs::write(folder.path().join("small.json"), shop.replace("1000000", "500000")).unwrap();
    std::fs::write(&file, graph(json!("small.json"))).unwrap();
    let probe_bytes = |args: &[&str], input: &str| {
        let plan =
            planner(["plan", "--format", "json"].into_iter().chain(args.iter().copied()), input).document();
        join(&plan)["decision"]["left_bytes"].clone()
    };
    assert_eq!(probe_bytes(&[file.to_str().unwrap()], ""), 6_000_000);
    assert_eq!(probe_bytes(&[file.to_str().unwrap(), "--catalog", SHOP], ""), 12_000_000);
    assert_eq!(probe_bytes(&["-", "--set", "sales.rows=2e6"], &graph(shop.parse().unwrap())), 24_000_000);
}

#[test]
fn a_set_statement_applies_to_what_follows_it() {
    let plans =
        on_shop("plan --format json --set mt_dop=2", &format!("{JOIN}; set mt_dop=4; {JOIN}; {JOIN}"))
            .documents();
    assert_eq!(plans.iter().map(|plan| &join(plan)["instances"]).collect::<Vec<_>>(), [6, 12, 12]);
}

#[test]
fn text_draws_the_build_side_to_the_right() {
    let branch = "
02:HASH JOIN [INNER JOIN, BROADCAST]
|  hash predicates: s.customer = c.id
|  runtime filters: RF000[bloom] <- c.id
|  row-size=16B cardinality=1.00M build-per-host=8.50MB
|
|--04:EXCHANGE [BROADCAST]
|  |  row-size=8B cardinality=100.00K network=3.43MB
|  |
|  F00:PLAN FRAGMENT [RANDOM] hosts=3 instances=3
|  01:SCAN HDFS [customers c]
|     row-size=8B cardinality=100.00K
|
00:SCAN HDFS [sales s]
";
    assert_contains(&on_shop("plan", JOIN).text(), &[branch]);
}

#[test]
fn review_reads_the_text_and_finds_the_same_costs() {
    for flags in ["--hosts 3", "--hosts 20", "--hosts 5 --set mt_dop=9", "--set broadcast_bytes_limit=1mb"] {
        let plan = on_shop(&format!("plan --format json {flags}"), JOIN).document();
        let text = on_shop(&format!("plan --why {flags}"), JOIN).text();
        let review = planner(["review", "-", "--format", "json"], &text).document();
        assert_eq!(review["nodes"].as_array().unwrap().len(), plan["nodes"].as_array().unwrap().len());
        assert_eq!(join(&review)["decision"]["agrees"], true, "{flags}");
        assert_eq!(
            join(&review)["decision"]["broadcast_cost"],
            join(&plan)["decision"]["broadcast_cost"],
            "{flags}"
        );
    }
}

#[test]
fn why_gives_both_costs_and_what_flips_them() {
    let parts = [
        "BROADCAST, as partitioning costs 2 times as much",
        "6.87MB = send 1.14MB x 3 hosts + hash 1.14MB x 3 hosts",
        "13.73MB = send 11.44MB + send 1.14MB + hash 1.14MB",
        "grows past 2.86MB (250.00K rows, 2.5 times today's)",
        "runs on 7 hosts or more",
    ];
    assert_contains(&on_shop("plan --why", JOIN).text(), &parts);
    assert_contains(&on_shop("plan --why --hosts 20", JOIN).text(), &["PARTITIONED", "6 hosts or fewer"]);
    let shuffling = on_shop("plan --why --set default_join_distribution_mode=shuffle", JOIN).text();
    assert_contains(&shuffling, &["runs on 6 hosts or more"]);
}

#[test]
fn why_names_a_limit_that_comes_before_the_break_even() {
    let below = on_shop("plan --why --set broadcast_bytes_limit=2200000", JOIN).text();
    assert_contains(&below, &["grows past 1.91MB", "broadcast_bytes_limit"]);
    let above = on_shop("plan --why --set mem_limit=1100000", JOIN).text();
    assert_contains(&above, &["is over mem_limit (1.05MB)", "shrinks below 976.56KB"]);
}

#[test]
fn why_marks_guessed_selectivities() {
    let text = on_shop("plan --why", &format!("{JOIN} where segment = 1 and age > 30")).text();
    assert_contains(&text, &["20%  c.segment = 1", "guessed  c.age > 30", "scan c: 4.47K rows (a guess)"]);
    assert_contains(&text, &["scan s: 1.00M rows\n"]);
}

#[test]
fn why_prices_impalas_plan_with_the_estimator_of_the_global_search() {
    // Impala guesses that 10% of the customers are left, and broadcasts them. All are: 100,000 rows of 20 bytes.
    let sql = format!("{} where age < 1000", JOIN.replace("straight_join", ""));
    let text = on_shop("plan --why --search global --hosts 25", &sql).text();
    let (_, comparison) = text.split_once("Impala's plan").unwrap();
    assert_contains(
        comparison,
        &["broadcast -> partitioned: the join of c, s", "the refined estimator pricing both"],
    );
    let hash_tables = comparison.lines().find(|line| line.contains("hash tables")).unwrap();
    assert_contains(hash_tables, &["47.68MB", "1.91MB", "saves 45.78MB (96%)"]);
}

#[test]
fn dot_keeps_a_users_text_inside_its_labels() {
    let dot =
        on_shop("plan --format dot", r#"select id from stores where name = '"]; x -> y [label="\\'"#).text();
    assert_eq!(dot.matches("subgraph cluster_").count(), 2);
    for line in dot.lines().filter(|line| line.contains("label=")) {
        assert_eq!(line.replace(r"\\", "").replace(r#"\""#, "").matches('"').count(), 2, "{line}");
    }
}

#[test]
fn every_format_grows_in_step_with_a_deep_plan() {
    let size = |joins: usize, format: &str| {
        let mut nodes = vec![json!({"id": "j0", "op": "scan", "table": "stores"})];
        for n in 1..=joins {
            let (scan, below) =
                (format!("t{n}"), if n == 1 { "j0".to_owned() } else { format!("t{}", n - 1) });
            nodes.push(json!({"id": scan, "op": "scan", "table": "stores"}));
            let (right, on) = (format!("j{}", n - 1), format!("{scan}.id = {below}.id"));
            nodes.push(
                json!({"id": format!("j{n}"), "op": "hash_join", "left": scan, "right": right, "on": on}),
            );
        }
        let graph = json!({"nodes": nodes, "select": ["j0.id"]}).to_string();
        on_shop(&format!("plan --why --format {format}"), &graph).text().len()
    };
    for format in ["text", "dot", "html"] {
        assert!(size(1000, format) < 5 * size(250, format), "{format}");
    }
}

#[test]
fn comments_and_fences_leave_a_graph_a_graph() {
    let graph = r#"{"nodes": [{"id": "s", "op": "scan", "table": "sales"}]}"#;
    let pasted = format!("```json\n// Sales' rows\n{}\n```\n", graph.replace('[', "[ /* one */"));
    assert_eq!(on_shop("plan", &pasted).text(), on_shop("plan", graph).text());
    on_shop("plan", &pasted.replace("sales", "sale")).fails(1, &["<stdin>:3:57", "did you mean `sales`?"]);
    let catalog = std::fs::read_to_string(root().join(SHOP)).unwrap();
    let rewritten = |text: &str| planner(["catalog", "-"], text).text();
    assert_eq!(rewritten(&format!("# The shop\n{catalog}")), rewritten(&catalog));
}

#[test]
fn many_fragments_on_many_hosts_are_planned_and_too_long_for_json() {
    let sql = vec!["select customer from sales group by customer"; 200].join(" union all ");
    assert_contains(&on_shop("plan --hosts 100000", &sql).text(), &["hosts=100000"]);
    on_shop("plan --hosts 100000 --format json", &sql).fails(1, &["limit of 10000000 placements"]);
}
