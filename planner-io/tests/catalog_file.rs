//! Reading and writing catalog files.
#![allow(clippy::unwrap_used)]

use planner_core::plan::WarningCode;
use planner_core::{Catalog, DataType, Table, Value};
use planner_io::{read_catalog, write_catalog};

const FULL: &str = r#"{
  "version": 1,
  "tables": [
    {
      "name": "shop.sales",
      "rows": 1000,
      "bytes": 134217728,
      "files": 2,
      "block_size": 1024,
      "hosts": 5,
      "format": "parquet",
      "keys": [
        ["id", "day"]
      ],
      "bucketing": {
        "columns": ["note", "id"],
        "buckets": 8,
        "scheme": "spark"
      },
      "columns": [
        {"name": "id", "type": "DECIMAL(38,2)", "min": -0.50, "max": 123456789012345678901234567890123456.78},
        {"name": "note", "type": "STRING", "avg_size": 2.5, "most_common": [["A: \"B\"", 7]], "sample": ["É", null]},
        {"name": "ratio", "type": "DOUBLE", "ndv": 9, "nulls": 0, "histogram": ["-inf", 0.1, 1e+300]},
        {"name": "at", "type": "TIMESTAMP", "min": "1969-12-31 23:59:59.500"},
        {"name": " tags", "type": "MAP<STRING,ARRAY<INT>>", "avg_size": 40.5},
        {"name": "day", "type": "DATE"}
      ],
      "partition_columns": [
        "day"
      ],
      "partitions": [
        {"values": ["2024-02-29"], "rows": 1000, "bytes": 5, "files": 1},
        {"values": [null]}
      ]
    }
  ]
}
"#;

/// A catalog of table `t` with these fields, and its INT column `c` with those.
fn catalog(table: &str, column: &str) -> String {
    format!(
        r#"{{"tables": [{{{table} "name": "t", "columns": [{{{column} "name": "c", "type": "INT"}}]}}]}}"#
    )
}

fn table(text: &str) -> (Table, Vec<String>) {
    let (catalog, warnings) = read_catalog(text).unwrap();
    assert!(warnings.iter().all(|warning| warning.code == WarningCode::CorruptStats));
    ((*catalog.tables()[0]).clone(), warnings.into_iter().map(|warning| warning.message).collect())
}

#[track_caller]
fn check_error(text: &str, message: &str, place: &str, help: &str) {
    let error = read_catalog(text).unwrap_err();
    assert!(error.message.contains(message), "{error:?}");
    assert_eq!(&text[error.span.clone().unwrap()], place, "{error:?}");
    assert!(error.help.as_deref().unwrap_or("").contains(help), "{error:?}");
}

#[test]
fn every_field_survives_reading_and_writing() {
    let (catalog, warnings) = read_catalog(FULL).unwrap();
    assert_eq!(warnings, []);
    assert_eq!(write_catalog(&catalog), FULL);
    assert_eq!(catalog.tables()[0].partitions[0].values, [Value::Date(19_782)]);
}

#[test]
fn bucketing_is_checked() {
    let bucketed = |fields: &str| catalog(&format!(r#""bucketing": {{{fields}, "scheme": "hive"}},"#), "");
    check_error(&bucketed(r#""columns": ["c"], "buckets": 0"#), "number of buckets", "0", "");
    check_error(&bucketed(r#""columns": [], "buckets": 4"#), "needs a column", "[]", "");
    check_error(&bucketed(r#""columns": ["other"], "buckets": 4"#), "unknown column", "\"other\"", "");
}

#[test]
fn other_spellings_give_the_same_catalog() {
    let spellings = [
        ("\"rows\": 1000", "\"ROWS\" : 1e3"),
        ("\"rows\": 1000", "\"Rows\": \" 1000 \""),
        ("134217728", "\"128MB\""),
        ("\"parquet\"", "\"PARQUET\""),
        ("DECIMAL(38,2)", "decimal(38, 2)"),
        ("-0.50", "\"-0.5\""),
        ("[\"id\", \"day\"]", "[\"ID\", \"Day\"]"),
        ("{\"values\": [null]}", "{\"values\": [null], \"rows\": -1, \"files\": null}"),
        ("\"type\": \"DATE\"", "\"type\": \"DATE\", \"min\": null, \"max\": -1, \"ndv\": \"-1\""),
        ("{\n  \"version\": 1,", "\u{feff}{"),
        ("\n", "\r\n"),
    ];
    for (clean, other) in spellings {
        assert!(FULL.contains(clean), "{clean}");
        assert_eq!(read_catalog(&FULL.replace(clean, other)), read_catalog(FULL), "{other}");
    }
}

#[test]
fn minus_one_is_a_bound_only_where_it_can_be() {
    let bounds = |fields| {
        let column = table(&catalog("", fields)).0.columns.remove(0);
        (column.min, column.max)
    };
    assert_eq!(bounds(r#""min": -1, "max": 5,"#), (Some(Value::Integer(-1)), Some(Value::Integer(5))));
    assert_eq!(bounds(r#""min": -1, "max": -1,"#), (None, None));
    assert_eq!(bounds(r#""min": 3, "max": -1,"#), (Some(Value::Integer(3)), None));
}

#[test]
fn impossible_statistics_are_named_and_not_used() {
    let cases = [
        (r#""rows": 10,"#, r#""nulls": 11,"#, "`t.c`: nulls (11) is more than the table's rows (10)"),
        (r#""rows": 10,"#, r#""most_common": [[1, 6], [2, 5]],"#, "`t.c`: most_common counts more rows"),
        ("", r#""ndv": -2,"#, "`t.c`: ndv is negative (-2)"),
        ("", r#""avg_size": -0.5,"#, "`t.c`: avg_size is negative"),
        ("", r#""min": 5, "max": 4,"#, "`t.c`: min (5) is above max (4)"),
        ("", r#""histogram": [1, 3, 2],"#, "`t.c`: histogram is not in ascending order"),
    ];
    for (table_fields, column_fields, expected) in cases {
        let (read, warnings) = table(&catalog(table_fields, column_fields));
        assert!(matches!(&warnings[..], [only] if only.starts_with(expected)), "{warnings:?}");
        assert_eq!(read, table(&catalog(table_fields, "")).0);
    }
    for fields in [r#""rows": -5,"#, r#""hosts": 0,"#, r#""block_size": 0,"#] {
        let (read, warnings) = table(&catalog(fields, ""));
        assert_eq!((read, warnings.len()), (table(&catalog("", "")).0, 1));
    }
}

#[test]
fn an_ndv_above_the_rows_is_kept_and_named_unless_a_sketch_explains_it() {
    let (read, warnings) = table(&catalog(r#""rows": 1000,"#, r#""ndv": 2000,"#));
    assert_eq!((read.columns[0].ndv, warnings.len()), (Some(2000), 1));
    assert_eq!(table(&catalog(r#""rows": 1000,"#, r#""ndv": 1040,"#)).1.len(), 0);
}

#[test]
fn errors_point_at_the_place_and_suggest_a_fix() {
    check_error(&catalog(r#""Row": 5,"#, ""), "unknown field `row`", "\"Row\"", "`rows`");
    check_error(&catalog("", r#""nvd": 5,"#), "unknown field `nvd`", "\"nvd\"", "`ndv`");
    check_error(&catalog(r#""rows": "1,000","#, ""), "whole number", "\"1,000\"", "");
    check_error(&catalog(r#""rows": 1.5,"#, ""), "whole number", "1.5", "");
    check_error(&catalog(r#""rows": 1e19,"#, ""), "below 2^63", "1e19", "");
    check_error(&catalog("", r#""min": 1.5,"#), "not a value of type INT", "1.5", "");
    check_error(&catalog(r#""format": "parqet","#, ""), "file format", "\"parqet\"", "`parquet`");
    check_error(&catalog(r#""keys": [["cc"]],"#, ""), "unknown column", "\"cc\"", "`c`");
    check_error(&catalog(r#""partitions": [{"values": [1]}],"#, ""), "1 value(s) for 0", "[1]", "");
    check_error(&FULL.replace("\"DOUBLE\"", "\"DUBLE\""), "unknown type", "\"DUBLE\"", "`DOUBLE`");
    check_error(&FULL.replace("02-29", "02-30"), "type DATE", "\"2024-02-30\"", "1995-03-15");
    check_error(&FULL.replace("\"ratio\"", "\"NOTE\""), "duplicate column", "\"NOTE\"", "");
    check_error(&FULL.replace("[null]}", "[\"2024-2-29\"]}"), "duplicate partition", "[\"2024-2-29\"]", "");
    check_error(&FULL.replace("\"version\": 1", "\"version\": 2"), "version 2", "2", "version 1");
    let twice = r#"{"tables": [{"name": "t", "columns": []}, {"name": "T", "columns": []}]}"#;
    check_error(twice, "duplicate table", "\"T\"", "remove");
}

#[test]
fn malformed_json_is_explained() {
    check_error(r#"{"tables": [],}"#, "malformed JSON", "}", "remove the comma");
    check_error("{'tables': []}", "malformed JSON", "'", "double quotes");
    check_error("{“tables”: []}", "malformed JSON", "“", "double quotes");
    check_error(r#"{"version": 1 "tables": []}"#, "malformed JSON", "\"", "comma missing");
    check_error(r#"{"tables": ["#, "malformed JSON", "[", "cut off");
    check_error(&"[".repeat(10_000), "100 levels of nesting", "[", "");
}

#[test]
fn no_excerpt_of_a_catalog_causes_a_panic() {
    for cut in (0..FULL.len() - 2).filter(|&cut| FULL.is_char_boundary(cut)) {
        let error = read_catalog(&FULL[..cut]).unwrap_err();
        assert!(error.span.is_none_or(|span| FULL[..cut].get(span).is_some()));
    }
}

#[test]
fn any_other_type_is_opaque() {
    let others =
        "ARRAY<INT>|struct<a:int,b:string>|DECIMAL(9,2)[]|INT[]|UUID|TIME|VARIANT|UBIGINT|INTERVAL DAY";
    for name in others.split('|') {
        let (table, _) = table(&catalog("", "").replace("INT", name));
        let column = &table.columns[0];
        assert_eq!((column.data_type, column.type_name.as_deref()), (DataType::Opaque, Some(name)));
    }
}

#[test]
fn a_name_may_have_any_number_of_parts() {
    let names = ["main.sales.Orders", "main.sales.items", "test.sales.items", "db.users"];
    let catalog = Catalog::from_iter(names.map(|name| Table::new(name, [])));
    let found = |name| catalog.table(name).ok().map(|table| &*table.name);
    for name in ["main.sales.orders", "sales.orders", "ORDERS"] {
        assert_eq!(found(name), Some("main.sales.Orders"));
    }
    assert_eq!(found("test.sales.items"), Some("test.sales.items"));
    assert_eq!(found("hive.db.users"), Some("db.users"));
    assert_eq!([found("sales.items"), found("test.sales.orders"), found("other.users")], [None; 3]);
}
