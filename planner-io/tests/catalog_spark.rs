//! Catalogs from what Spark 4.3 printed about two tables. `orders` has `id` from 0 to 999, `customer_id` is
//! `id % 50`, `placed` is `id` seconds past ten, and `note` is NULL in every tenth row.
#![allow(clippy::unwrap_used)]

use planner_core::{Bucketing, Catalog, FileFormat, Table, Value};
use planner_io::{PastedTables, ReadError, read_catalog, write_catalog};

const BOXED: &str = include_str!("../../examples/pasted/spark-describe.txt");
const TABS: &str = include_str!("spark/tabs.txt");
const ROWS: &str = include_str!("spark/rows.json");
const TABLES: &str = include_str!("spark/tables.json");

fn try_read(text: &str) -> Result<(Catalog, Vec<String>), ReadError> {
    let mut pasted = PastedTables::default();
    pasted.add(text, None)?;
    let (catalog, warnings) = pasted.finish();
    assert_eq!(read_catalog(&write_catalog(&catalog)).unwrap().0, catalog);
    Ok((catalog, warnings.into_iter().map(|warning| warning.message).collect()))
}

fn read(text: &str) -> (Catalog, Vec<String>) {
    try_read(text).unwrap()
}

fn each_line(text: &str, change: impl Fn(&str) -> String) -> String {
    text.lines().map(|line| change(line) + "\n").collect()
}

fn storage(table: &Table) -> String {
    let columns = Vec::from_iter(table.columns.iter().map(|it| (&it.name, it.data_type)));
    format!(
        "{} {columns:?} {:?} {:?} {:?}",
        table.name, table.partition_columns, table.bucketing, table.format
    )
}

#[test]
fn a_description_gives_its_figures() {
    let (catalog, warnings) = read(BOXED);
    assert_eq!(warnings, [""; 0]);
    let orders = catalog.table("spark_catalog.shop.orders").unwrap();
    assert_eq!((&*orders.name, orders.rows, orders.bytes), ("shop.orders", Some(1000), Some(26_026)));
    assert_eq!((orders.format, &orders.partition_columns), (FileFormat::Parquet, &vec![5]));
    assert_eq!(orders.bucketing, Some(Bucketing::new(vec![1], 4, "spark")));
    let [_, customer, note, tags, placed, _] = &orders.columns[..] else { unreachable!() };
    assert_eq!((customer.ndv, &customer.max), (Some(50), &Some(Value::Integer(49))));
    assert_eq!((note.nulls, note.avg_size, &note.min), (Some(100), Some(2.0), &None));
    assert_eq!(tags.type_name.as_deref(), Some("array<string>"));
    let times = ["2024-01-01 10:00:00", "2024-01-01 10:08:19", "2024-01-01 10:16:39"];
    assert_eq!(Vec::from_iter(placed.histogram.iter().map(Value::to_string)), times);
    assert_eq!(placed.max.as_ref(), placed.histogram.last());
    assert_eq!(catalog.table("customers").unwrap().columns[1].histogram[2].to_string(), "12.25");
}

#[test]
fn every_form_gives_the_same() {
    let quoted = |line: &str| match line.strip_prefix('|') {
        Some(cells) => {
            Vec::from_iter(cells.split_terminator('|').map(|it| format!("\"{}\"", it.trim()))).join(",")
        }
        None => String::new(),
    };
    let pastes = [
        TABS.to_owned(),
        each_line(TABS, |line| line.trim_end().to_owned()),
        TABS.replace(' ', "\u{a0}"),
        ROWS.to_owned(),
        format!("[\n{}\n]", ROWS.trim().replace('\n', ",\n")),
        each_line(BOXED, quoted),
        each_line(BOXED, |line| if line.starts_with("DESC") { String::new() } else { line.to_owned() }),
        BOXED.replace("DESCRIBE", ">>> spark.sql(\"desc table").replace(';', "\").show(99, False)"),
        BOXED.replace('\n', "\r\n  "),
    ];
    for paste in pastes {
        assert_eq!(read(&paste), read(BOXED), "{paste}");
    }
}

#[test]
fn json_and_the_definition_give_how_a_table_is_stored() {
    let described = read(BOXED).0;
    let pretty = |line: &str| format!("{:#}", line.parse::<serde_json::Value>().unwrap());
    for json in [TABLES.to_owned(), each_line(TABLES, pretty), each_line(TABLES, |line| format!("|{line}|"))]
    {
        assert!(PastedTables::has_json(&json));
        let facts = |catalog: &Catalog| {
            Vec::from_iter(catalog.tables().iter().map(|it| (storage(it), it.rows, it.bytes)))
        };
        assert_eq!(facts(&read(&json).0), facts(&described));
    }
    let created = include_str!("spark/create.txt");
    assert_eq!(storage(&read(created).0.tables()[0]), storage(&described.tables()[0]));
    assert_eq!(read(&(created.to_owned() + BOXED)).0, described);
}

#[test]
fn a_table_of_another_catalog_has_transforms() {
    let (catalog, warnings) = read(
        "col_name\tstring\t\ndata_type\tstring\t\nts\ttimestamp\t\n\t\t\n# Partitioning\t\t\nPart 0\tdata_type\t\n\
         Part 1\tdays(ts)\t\nPart 2\tbucket(16, col_name)\t\n# Metadata Columns\t\t\n_pos\tbigint\t\n\
         # Detailed Table Information\t\t\nName\tlake.db.t\t\nProvider\ticeberg\t\n",
    );
    let table = catalog.table("lake.db.t").unwrap();
    assert_eq!((table.columns.len(), &table.partition_columns), (3, &vec![1]));
    assert_eq!(table.bucketing, Some(Bucketing::new(vec![0], 16, "iceberg")));
    assert!(warnings[0].contains("ANALYZE TABLE lake.db.t"));
}

#[test]
fn what_is_cut_short_is_never_a_wrong_figure() {
    let named = "DESCRIBE EXTENDED orders\n".to_owned() + include_str!("spark/short.txt");
    assert!(read(&named).1[0].contains("truncate=False"));
    let error = try_read(&BOXED.replace("26026 bytes, 1000 rows", "26026 bytes, 1000...")).unwrap_err();
    assert!(error.help.unwrap().contains("truncate=False"));

    let whole = read(BOXED).0;
    for text in [BOXED, TABS, ROWS] {
        for cut in (0..text.len()).step_by(23) {
            let Ok((catalog, _)) = try_read(&text[..cut]) else { continue };
            for table in catalog.tables().iter().filter(|table| table.bytes.is_some()) {
                let truth = whole.table(&table.name).unwrap();
                assert!([None, truth.rows].contains(&table.rows) && table.bytes == truth.bytes, "{cut}");
                for (column, truth) in table.columns.iter().zip(&truth.columns) {
                    assert!(
                        [None, truth.ndv].contains(&column.ndv) && [&None, &truth.max].contains(&&column.max)
                    );
                }
            }
        }
    }
}
