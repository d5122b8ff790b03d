//! Folders, `--keep-going`, `--fail-on`, `--summary` and `planner diff`

#![allow(clippy::unwrap_used)]

mod common;

use std::fs;

use common::{JOIN, Run, SHOP, assert_contains, on_shop, planner, root};
use serde_json::{Value, json};
use tempfile::TempDir;

const STORES: &str = "select count(*) from sales s join stores t on s.store = t.id";
const SCAN: &str = "select count(*) from customers";

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn on_folder(args: &str, folder: &TempDir) -> Run {
    planner(args.split(' ').chain([folder.path().to_str().unwrap(), "--catalog", SHOP]), "")
}

/// Each document's file, without the folder, and its statement.
fn sources(lines: &str, folder: &TempDir) -> Vec<String> {
    let source = |line: &str| {
        let source = &line.parse::<Value>().unwrap()["source"];
        let file = source["file"].as_str().unwrap().strip_prefix(folder.path().to_str().unwrap()).unwrap();
        format!("{}:{}", &file[1..], source["statement"])
    };
    lines.lines().map(source).collect()
}

#[test]
fn a_folder_gives_its_queries_in_name_order() {
    let catalog = fs::read_to_string(root().join(SHOP)).unwrap();
    let files = folder(&[
        ("b.HQL", &format!("{JOIN}; {SCAN}")),
        ("a/z.sql", SCAN),
        ("c.json", r#"{"nodes": [{"id": "s", "op": "scan", "table": "sales"}]}"#),
        ("catalog.json", &catalog),
        ("plans.json", &on_shop("plan --format json", JOIN).text()),
        (".hidden/x.sql", "bad"),
        ("README.md", "bad"),
    ]);
    let plans = on_folder("plan --format json", &files).text();
    assert_eq!(sources(&plans, &files), ["a/z.sql:1", "b.HQL:1", "b.HQL:2", "c.json:1"]);
    assert_eq!(on_folder("whatif --vary hosts=1..3 --format json", &files).documents().len(), 4);
    on_folder("plan", &folder(&[("notes.txt", SCAN)])).fails(1, &["has no .sql"]);
}

#[test]
fn the_output_does_not_depend_on_the_threads() {
    let script = String::from_iter((0..300).map(|n| format!("{SCAN} where age > {n};")));
    let files = folder(&[("a.sql", &script), ("b.sql", JOIN), ("c.sql", "bad"), ("d.sql", STORES)]);
    let [one, many] =
        [1, 7].map(|n| on_folder(&format!("plan --keep-going --format json --threads {n}"), &files));
    assert_eq!(one.out.lines().count(), 302);
    assert!(one.out == many.out && one.err == many.err);
}

#[test]
fn keep_going_reports_each_failure_and_plans_the_rest() {
    let unplannable = "select 1 from sales a full join stores b on a.store < b.id";
    let files = folder(&[
        ("a.sql", JOIN),
        ("b.sql", "select no from sales"),
        ("c.sql", &format!("{unplannable}; {SCAN}")),
    ]);
    let stopped = on_folder("plan --format json", &files);
    assert_eq!(sources(&stopped.out, &files), ["a.sql:1"]);
    stopped.fails(1, &["b.sql:1:8"]);
    let run = on_folder("plan --format json --keep-going", &files);
    assert_eq!(sources(&run.out, &files), ["a.sql:1", "c.sql:2"]);
    run.fails(1, &["b.sql:1:8", "c.sql, query 1", "2 of 4"]);
    let run = on_folder("plan --keep-going --set none.rows=1", &files);
    assert_eq!(run.err.matches("unknown table").count(), 1, "{}", run.err);
}

#[test]
fn fail_on_exits_3_after_all_the_output() {
    assert_eq!(on_shop("plan --fail-on missing_stats,warning", JOIN).code, Some(0));
    assert_eq!(on_shop("plan --fail-on skew --set sales.rows=-1", JOIN).code, Some(0));
    let run = on_shop("plan --fail-on skew,missing_stats --set sales.rows=-1", JOIN);
    assert_contains(&run.out, &["HASH JOIN"]);
    run.fails(3, &["missing_stats (1)"]);
    on_shop("plan --summary --fail-on missing_stats --set sales.rows=-1", JOIN).fails(3, &[]);
    on_shop("plan --fail-on missing_stat", JOIN).fails(2, &["missing_stats"]);
    let review = |code| planner(["review", "examples/failed-profile.txt", "--fail-on", code], "").code;
    assert_eq!(["problem", "wrong_mode", "exploding_join"].map(review), [Some(3), Some(3), Some(0)]);
}

#[test]
fn a_folder_of_profiles_is_reviewed() {
    let profile = fs::read_to_string(root().join("examples/failed-profile.txt")).unwrap();
    let files =
        folder(&[("a.txt", &profile.repeat(2)), ("b", &profile), ("README.md", "notes"), ("q.sql", JOIN)]);
    let reviews = planner(["review", files.path().to_str().unwrap(), "--format", "json"], "").text();
    assert_eq!(sources(&reviews, &files), ["a.txt:1", "a.txt:2", "b:1"]);
}

#[test]
fn a_summary_ranks_queries_and_tables() {
    let both = format!("{STORES} join customers c on s.customer = c.id");
    let files = folder(&[("a.sql", STORES), ("b.sql", JOIN), ("c.sql", SCAN)]);
    let summary = on_folder("plan --summary --format json", &files).document();
    let column =
        |list: &Value, name: &str| Vec::from_iter(list.as_array().unwrap().iter().map(|it| it[name].clone()));
    // Three hosts each build 100,000 or 1,000 rows of 12 bytes.
    assert_eq!(column(&summary["queries"], "build_bytes"), [3_600_000, 36_000, 0]);

    let files = folder(&[("a.sql", STORES), ("b.sql", &both), ("c.sql", SCAN)]);
    let flags = "plan --summary --set sales.store.ndv=-1 --set customers.rows=-1";
    let summary = on_folder(&format!("{flags} --format json"), &files).document();
    assert_eq!(column(&summary["tables"], "table"), ["sales", "customers"]);
    assert_eq!(column(&summary["tables"], "joins")[0], 3);
    assert_contains(
        &on_folder(flags, &files).text(),
        &["of unknown size", "table customers has no row count"],
    );
}

#[test]
fn a_summary_says_what_the_global_search_saves() {
    let summary = |search| {
        let flags = ["plan", "examples/tpch-q18.json", "--summary", "--format", "json", "--search", search];
        planner(flags, "").document()["queries"][0].clone()
    };
    let (greedy, global) = (summary("greedy"), summary("global"));
    assert_eq!(
        (&greedy["global_bytes"], &greedy["greedy_bytes"]),
        (&global["bytes"], &global["greedy_bytes"])
    );
    assert!(greedy["global_bytes"].as_u64() < greedy["greedy_bytes"].as_u64());
}

fn diff(old: &str, new: &str, flags: &str) -> Run {
    let files = folder(&[("old.json", old)]);
    let old = files.path().join("old.json");
    planner(["diff", old.to_str().unwrap(), "-"].into_iter().chain(flags.split_whitespace()), new)
}

fn plans(flags: &str, sql: &str) -> String {
    on_shop(format!("plan --format json {flags}").trim(), sql).text()
}

fn statuses(old: &str, new: &str) -> Vec<Value> {
    let diff = diff(old, new, "--format json").document();
    diff["queries"].as_array().unwrap().iter().map(|query| query["status"].clone()).collect()
}

#[test]
fn a_diff_names_each_kind_of_change() {
    let changes = |old, new| {
        diff(&plans("", old), &plans("", new), "--format json").document()["queries"][0]["changes"].clone()
    };
    let shuffled = JOIN.replace(" join c", " join /* +SHUFFLE */ c");
    assert_eq!(
        changes(JOIN, &shuffled),
        json!([{"what": "mode", "join": ["c", "s"], "from": "broadcast", "to": "partitioned"}])
    );
    let swapped =
        "select straight_join count(*) from customers c join /* +BROADCAST */ sales s on s.customer = c.id";
    assert_eq!(changes(JOIN, swapped), json!([{"what": "side", "join": ["c", "s"], "from": "c", "to": "s"}]));
    let first = format!("{JOIN} join stores t on s.store = t.id");
    let second = STORES.replace("select", "select straight_join") + " join customers c on s.customer = c.id";
    assert_eq!(
        changes(&first, &second),
        json!([{"what": "order", "join": ["c", "s", "t"], "from": "((s, c), t)", "to": "((s, t), c)"}])
    );
    assert_eq!(changes(JOIN, &first)[0]["to"], "((s, c), t)");
    let run = diff(&plans("", JOIN), &plans("", swapped), "--fail-on regression");
    // Three copies of 100,000 rows of 12 bytes, and then of 1,000,000.
    assert_contains(&run.out, &["regression: <stdin>", "hash tables   3.43MB -> 34.33MB  (10.0x)"]);
    run.fails(3, &["regression (1)"]);
}

#[test]
fn only_a_clearly_worse_plan_is_a_regression() {
    let old = plans("", JOIN);
    for (set, status) in [
        ("1e5", "unchanged"),
        ("1.2e5", "unchanged"),
        ("2e5", "regression"),
        ("1e4", "improved"),
        ("-1", "regression"),
    ] {
        assert_eq!(statuses(&old, &plans(&format!("--set customers.rows={set}"), JOIN)), [status], "{set}");
    }
    assert_eq!(statuses(&plans("", STORES), &plans("--set stores.rows=5000", STORES)), ["unchanged"]);
    let doubled = plans("--set customers.rows=2e5", JOIN);
    assert_eq!(diff(&old, &doubled, "--fail-on regression --tolerance 150").code, Some(0));
    assert_eq!(diff(&old, &doubled, "").code, Some(0));
}

#[test]
fn queries_are_paired_across_insertions_checkouts_and_releases() {
    let old = plans("", &format!("{JOIN}; {STORES}"));
    assert_eq!(
        statuses(&old, &plans("", &format!("{SCAN}; {JOIN}; {STORES}"))),
        ["added", "unchanged", "unchanged"]
    );
    assert_eq!(statuses(&old, &plans("", STORES)), ["unchanged", "removed"]);

    let checkout = |files| on_folder("plan --format json", &folder(files)).text();
    let (base, head) = (
        checkout(&[("x/a.sql", JOIN), ("x/b.sql", SCAN)]),
        checkout(&[("x/a.sql", JOIN), ("y/c.sql", SCAN)]),
    );
    assert_eq!(statuses(&base, &head), ["unchanged", "added", "removed"]);

    let without_source = |line: &str| {
        let mut plan: Value = line.parse().unwrap();
        plan.as_object_mut().unwrap().remove("source");
        plan
    };
    let listed = format!("{:#}", Value::from_iter(old.lines().map(without_source)));
    assert_eq!(statuses(&listed, &old), ["unchanged", "unchanged"]);
}

#[test]
fn a_diff_refuses_what_is_no_plan() {
    let plan = plans("", JOIN);
    diff(&plan, "", "").fails(1, &["has no plan", "--format json"]);
    diff(&plan, JOIN, "").fails(1, &["<stdin>:1:1", "--format json"]);
    diff(&plan, &format!("{plan}{}", &plan[..99]), "").fails(1, &["<stdin>:2:1", "cut off"]);
    diff(&plan, r#"{"tables": []}"#, "").fails(1, &["<stdin>", "--format json"]);
}
