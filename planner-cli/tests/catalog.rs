//! `planner catalog`, as a user runs it.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::Path;

use assert_cmd::cargo::cargo_bin_cmd;
use serde_json::{Value, json};
use tempfile::tempdir;

const SIZES: &str = "#Rows\t#Files\tSize\n1500\t2\t1.00KB\n";

/// The exit code, the tables and the messages.
fn catalog(folder: &Path, paths: &[&str], stdin: &str) -> (i32, Value, String) {
    let mut command = cargo_bin_cmd!("planner");
    let output = command.current_dir(folder).arg("catalog").args(paths).write_stdin(stdin).output().unwrap();
    let mut printed: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    (output.status.code().unwrap(), printed["tables"].take(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn files_and_standard_input_make_one_catalog() {
    let folder = tempdir().unwrap();
    let schema = "\u{feff}create table orders (id bigint);\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    fs::write(folder.path().join("schema.sql"), Vec::from_iter(schema)).unwrap();
    fs::write(folder.path().join("old.json"), r#"{"tables": [{"name": "old", "columns": []}]}"#).unwrap();
    let session = format!("\u{1b}[1m[host] >\u{1b}[0m show table stats \u{1b}[32morders\u{1b}[0m;\n{SIZES}");

    let (code, tables, messages) = catalog(folder.path(), &["old.json", "schema.sql", "-"], &session);
    let columns = json!([{"name": "id", "type": "BIGINT"}]);
    let orders = json!({"name": "orders", "rows": 1500, "bytes": 1024, "files": 2, "columns": columns});
    assert_eq!((code, tables, &*messages), (0, json!([{"name": "old", "columns": []}, orders]), ""));

    let (code, _, messages) = catalog(folder.path(), &["old.json", "old.json"], "");
    assert!(code == 1 && messages.contains("table `old` is in two of the inputs"), "{messages}");
}

#[test]
fn a_listing_without_its_command_is_named_after_its_file() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("orders.txt"), SIZES).unwrap();
    let (code, tables, messages) = catalog(folder.path(), &["orders.txt"], "");
    assert_eq!((code, &tables[0]["name"]), (0, &json!("orders")));
    assert!(messages.contains("taken for `orders`"), "{messages}");

    let (code, _, messages) = catalog(folder.path(), &["-"], SIZES);
    assert!(code == 1 && messages.contains("<stdin>:1:1") && messages.contains("SHOW TABLE STATS NAME"));
}

#[test]
#[cfg(feature = "parquet")]
fn a_file_that_is_not_what_it_claims_is_named() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("orders.parquet"), "id,note\n1,first\n").unwrap();
    let (code, tables, messages) = catalog(folder.path(), &["."], "");
    assert_eq!((code, tables), (1, Value::Null));
    assert!(messages.contains("orders.parquet: cannot be read as Parquet"), "{messages}");
}

#[test]
fn of_a_large_catalog_only_the_named_tables_are_read() {
    let folder = tempdir().unwrap();
    let table = |name: &str, rows: f64, nulls: u64| {
        json!({"name": name, "rows": rows, "columns": [{"name": "k", "type": "INT", "nulls": nulls}]})
            .to_string()
    };
    let mut tables = vec![table("broken", 1.5, 0), table("doubtful", 10.0, 99)];
    tables.extend((0..5_000).map(|n| table(&format!("t{n}"), 10.0, 0)));
    fs::write(folder.path().join("all.json"), format!("{{\"tables\": [\n{}]}}", tables.join(",\n"))).unwrap();
    let plan = |table: &str| {
        let mut command = cargo_bin_cmd!("planner");
        command.current_dir(folder.path()).args(["plan", "-", "--catalog", "all.json"]);
        let output = command.write_stdin(format!("SELECT k FROM {table}")).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
    };

    assert_eq!(plan("T4999"), (0, String::new()));
    for (table, expected, message) in
        [("doubtful", 0, "nulls (99)"), ("broken", 1, "all.json:2:"), ("doubtfull", 1, "`doubtful`")]
    {
        let (code, messages) = plan(table);
        assert!(code == expected && messages.contains(message), "{table}: {messages}");
    }
    assert_eq!(catalog(folder.path(), &["all.json"], "").0, 1);
}
