//! `--engine` and `planner engine`

#![allow(clippy::unwrap_used)]

mod common;

use common::{JOIN, Run, assert_contains, on_shop, planner};

/// Runs a command on [`JOIN`], with `--engine` naming a file of this text.
fn with_file(command: &str, description: &str) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("engine.json");
    std::fs::write(&file, description).unwrap();
    on_shop(&format!("{command} --engine {}", file.display()), JOIN)
}

#[test]
fn a_printed_description_plans_as_its_name_does() {
    for name in planner::Engine::NAMES {
        let description = planner(["engine", name], "").text();
        let by_name = on_shop(&format!("plan --format json --engine {name}"), JOIN).text();
        assert_eq!(with_file("plan --format json", &description).text(), by_name, "{name}");
    }
}

#[test]
fn a_file_gives_only_what_differs_from_its_base() {
    let describe =
        |text: &str| -> serde_json::Value { planner(["engine", "-"], text).text().parse().unwrap() };
    let mut expected = describe(&planner(["engine", "spark"], "").text());
    expected["limits"]["broadcast_bytes"] = 1_073_741_824.into();
    for text in [
        r#"{"base": "spark", "limits": {"broadcast_bytes": 1073741824}}"#,
        r#"{"name": "spark", "limits": {"broadcast_bytes": "1gb"}}"#,
        "\u{feff}// ours\r\n{\"Base\": \"SPARK\", \"limits\": {\"broadcast_bytes\": 1.073741824e9}}",
    ] {
        assert_eq!(describe(text), expected, "{text}");
    }
    assert_eq!(describe("{}")["name"], "impala-4.0");
}

#[test]
fn a_bad_description_is_shown_in_place() {
    let fails = |text, parts: &[&str]| with_file("plan", text).fails(1, parts);
    fails(
        "{\n\"limits\": {\"brodcast_bytes\": 1}}",
        &["engine.json:2:12", "did you mean `broadcast_bytes`?"],
    );
    fails(r#"{"base": "sprak"}"#, &["engine.json:1:10", "did you mean `spark`?"]);
    fails(r#"{"costs": {"build_row": -1}}"#, &["engine.json:1:25", "negative"]);
    fails(r#"{"costs": {"build_row": "dear"}}"#, &["engine.json:1:25", "in `build_row`"]);
    on_shop("plan --engine sprak", JOIN).fails(2, &["unknown engine `sprak`", "did you mean `spark`?"]);
    on_shop("plan --engine none.json", JOIN).fails(1, &["cannot read `none.json`"]);
}

#[test]
fn target_and_dialect_override_their_parts() {
    let engine = |flags: &str| {
        on_shop(&format!("plan --format json {flags}"), JOIN).document()["settings"]["engine"].clone()
    };
    assert_eq!(engine("--hosts 3"), "impala-4.0");
    assert_eq!(engine("--target spark"), "spark");
    assert_eq!(engine("--engine duckdb"), "duckdb");
    assert_eq!(engine("--engine spark --target impala"), "impala-4.0");

    let sql = |flags: &str| on_shop(&format!("sql {flags}"), JOIN).text();
    assert_contains(&sql("--engine spark"), &["/*+ BROADCAST("]);
    assert_contains(&sql("--engine spark --target impala"), &["/*+ BROADCAST("]);
    assert_contains(&sql("--engine spark --dialect impala"), &["STRAIGHT_JOIN"]);
    on_shop("sql", JOIN).fails(2, &["--dialect"]);
}
