//! Catalogs from pasted listings and `CREATE TABLE` statements.
#![allow(clippy::unwrap_used)]

use planner_core::{Bucketing, Catalog, FileFormat, Table, Value};
use planner_io::{PastedTables, ReadError, read_catalog, write_catalog};

const SHOP: &str = include_str!("../../examples/pasted/shop-stats.txt");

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

fn without(text: &str, unwanted: impl Fn(&str) -> bool) -> String {
    text.split_inclusive('\n').filter(|line| !unwanted(line)).collect()
}

/// The same session as `impala-shell -B --print_header` prints it.
fn tab_separated(boxed: &str) -> String {
    let row =
        |line: &str| line.trim_matches('|').split('|').map(str::trim).collect::<Vec<_>>().join("\t") + "\n";
    boxed.lines().filter(|line| !line.starts_with('+')).map(row).collect()
}

fn columns(table: &Table) -> String {
    let columns: Vec<_> = table.columns.iter().map(|c| format!("{} {}", c.name, c.data_type)).collect();
    columns.join(", ")
}

#[test]
fn a_session_gives_its_figures() {
    let (catalog, warnings) = read(SHOP);
    assert_eq!(warnings, [""; 0]);
    let sales = catalog.table("sales").unwrap();
    assert_eq!((sales.rows, sales.files, sales.bytes), (Some(100_000_000), Some(20), Some(15 << 28)));
    assert_eq!(columns(sales), "customer_id BIGINT, amount DECIMAL(12,2), year INT");
    assert_eq!((sales.columns[0].ndv, sales.columns[0].nulls), (Some(1_980_000), Some(1200)));
    assert_eq!((sales.format, &sales.partition_columns[..]), (FileFormat::Parquet, &[2][..]));
    let last = &sales.partitions[1];
    assert_eq!(
        (&last.values[..], last.rows, last.files),
        (&[Value::Integer(2024)][..], Some(60_000_000), Some(12))
    );
    let customers = catalog.table("customers").unwrap();
    assert_eq!((customers.rows, customers.bytes), (Some(2_000_000), Some(96 << 20)));
    assert_eq!((customers.columns[1].avg_size, customers.columns[1].max_size), (Some(17.25), Some(48)));
}

#[test]
fn other_ways_to_paste_it_give_the_same() {
    let one_prompt = "> show table stats sales; show column stats sales; show table stats customers; \
                      show column stats customers;\n";
    let pastes = [
        tab_separated(SHOP),
        SHOP.replace('\n', "\r\n"),
        SHOP.replace('\n', "\n\n"),
        SHOP.replace('\n', "\n> "),
        SHOP.replace('\n', "  \n    "),
        SHOP.replace('|', "│").replace('-', "─").replace("─1", "-1"),
        SHOP.replace("show table stats", "SHOW  TABLE  STATS").replace("#Rows", "#ROWS"),
        without(SHOP, |line| line.starts_with("Query:") || line.starts_with("Fetched")),
        without(SHOP, |line| line.starts_with('[')),
        one_prompt.to_owned() + &without(SHOP, |line| line.contains("show ")),
    ];
    for paste in pastes {
        assert_eq!(read(&paste), read(SHOP), "{paste}");
    }
}

#[test]
fn rows_without_titles_are_read_by_position() {
    let untitled = without(&tab_separated(SHOP), |line| line.contains('#'));
    let (catalog, warnings) = read(&untitled);
    assert_eq!(catalog.table("customers"), read(SHOP).0.table("customers"));
    assert!(warnings[0].contains("names the partition columns"), "{warnings:?}");
    let definition =
        "create table sales (customer_id bigint, amount decimal(12,2)) partitioned by (year int);\n";
    assert_eq!(read(&(definition.to_owned() + &untitled)), read(SHOP));
}

#[test]
fn a_listing_without_its_total_is_not_summed() {
    let boxed =
        SHOP[..SHOP.find("| Total").unwrap() - 30].to_owned() + "\n" + &SHOP[SHOP.find("Fetched").unwrap()..];
    for paste in [boxed, without(&tab_separated(SHOP), |line| line.starts_with("Total"))] {
        let (catalog, warnings) = read(&paste);
        let sales = catalog.table("sales").unwrap();
        assert_eq!(
            (sales.rows, sales.bytes, sales.partitions.len(), sales.columns.len()),
            (None, None, 0, 3)
        );
        assert!(matches!(&warnings[..], [only] if only.starts_with("`SHOW TABLE STATS sales` is cut off")));
    }
}

#[test]
fn a_listing_without_its_middle_keeps_the_total_alone() {
    let (catalog, warnings) = read(&without(SHOP, |line| line.starts_with("| 2023")));
    let sales = catalog.table("sales").unwrap();
    assert_eq!((sales.rows, sales.partitions.len()), (Some(100_000_000), 0));
    assert!(warnings[0].contains("cut off in the middle"));
}

#[test]
fn wherever_a_paste_ends_no_figure_is_wrong_and_no_loss_is_silent() {
    let whole = read(SHOP).0;
    for cut in (0..SHOP.len()).step_by(5) {
        let Ok((catalog, warnings)) = try_read(&SHOP[..cut]) else { continue };
        for table in catalog.tables() {
            let truth = whole.table(&table.name).unwrap();
            assert!(table.rows.is_none() || (table.rows, table.bytes) == (truth.rows, truth.bytes), "{cut}");
            assert!(table.columns.iter().all(|c| c.ndv.is_none() || truth.columns.contains(c)), "{cut}");
            assert!(table == truth || !warnings.is_empty(), "{cut}");
        }
    }
}

#[test]
fn faults_are_placed() {
    let check = |text: &str, message: &str, place: &str| {
        let error = try_read(text).unwrap_err();
        assert!(
            error.message.contains(message) && text[error.span.clone().unwrap()].contains(place),
            "{error:?}"
        );
    };
    check(&SHOP.replace("85000", "85,000"), "cannot read `85,000` under `#Distinct Values`", "amount");
    check(&without(SHOP, |line| line.contains("show ")), "which table", "#Rows");
    check(&SHOP[SHOP.find("| 2024").unwrap()..], "titles is missing", "2024");
    check("create table t (a bigitn)", "unknown type `bigitn`", "bigitn");
    check("create table t (a int\n b int)", "comma is missing", "b");
    check("create table t (a int, A int)", "duplicate column", "A");
    check("create table t (a int, b", "cut off", "table");
}

#[test]
fn definitions_give_names_types_partitions_and_keys() {
    let (catalog, warnings) = read(
        "-- don't create table old (a int);
        CREATE EXTERNAL TABLE IF NOT EXISTS `shop`.`order lines` (
          id BIGINT NOT NULL ENCODING AUTO_ENCODING COMMENT 'it\\'s (a), b;', /* , x int */
          tags MAP<STRING, STRUCT<a: INT, b: DECIMAL(3,1)>>,
          `price` DECIMAL (12, 2), weight DOUBLE PRECISION, PRIMARY KEY (id, price) DISABLE NOVALIDATE
        ) PARTITIONED BY (day DATE COMMENT 'x') SORT BY (id) STORED AS PARQUET LOCATION '/a/*'
        create table u (\"K\" int primary key, region varchar(9)) using orc partitioned by (region, bucket(4, K));
        create table copy as select 1;",
    );
    let [lines, u] = catalog.tables() else { return assert_eq!(catalog.tables().len(), 2) };
    assert_eq!(lines.name, "shop.order lines");
    assert_eq!(columns(lines), "id BIGINT, tags OPAQUE, price DECIMAL(12,2), weight DOUBLE, day DATE");
    assert_eq!(
        (lines.format, &lines.partition_columns, &lines.keys),
        (FileFormat::Parquet, &vec![4], &vec![vec![0, 2]])
    );
    assert_eq!(columns(u), "K INT, region VARCHAR(9)");
    assert_eq!((u.format, &u.partition_columns, &u.keys), (FileFormat::Orc, &vec![1], &vec![vec![0]]));
    assert_eq!(lines.columns[1].type_name.as_deref(), Some("MAP<STRING,STRUCT<a:INT,b:DECIMAL(3,1)>>"));
    assert!(warnings[0].contains("CREATE TABLE copy"));
}

#[test]
fn buckets_have_the_scheme_of_their_engine() {
    let cases = [
        ("using parquet clustered by (b, a) sorted by (a) into 8 buckets", vec![1, 0], "spark"),
        ("clustered by (`b`) into 8 buckets stored as orc", vec![1], "hive"),
        ("using iceberg partitioned by (a, bucket(8, b))", vec![1], "iceberg"),
        ("partitioned by spec (bucket(8, a)) stored as iceberg", vec![0], "iceberg"),
        ("partition by hash (a, b) partitions 8 stored as kudu", vec![0, 1], "kudu"),
    ];
    let bucketing =
        |clauses| read(&format!("create table t (a int, b int) {clauses}")).0.tables()[0].bucketing.clone();
    for (clauses, columns, scheme) in cases {
        assert_eq!(bucketing(clauses), Some(Bucketing::new(columns, 8, scheme)), "{clauses}");
    }
    assert_eq!(bucketing("using delta cluster by (a)"), None);
}

#[test]
fn a_key_that_is_not_unique_is_no_key() {
    for columns in ["id int, NON UNIQUE PRIMARY KEY (id)", "id int NON UNIQUE PRIMARY KEY"] {
        assert_eq!(read(&format!("create table t ({columns}) stored as kudu")).0.tables()[0].keys.len(), 0);
    }
}

#[test]
fn other_listings_are_read_or_named() {
    let hbase = "show table stats t;
        | Region Location | Start RowKey | Est. #Rows | Size     |
        | h1              |              | 500000     | 512.00MB |
        | h2              | 5            | 500000     | 512.00MB |
        | Total           |              | 1000000    | 1.00GB   |
        show partitions t;
        | Start Key | Stop Key |
        +-----------+----------+
        |           | 01       |";
    let (catalog, warnings) = read(hbase);
    let table = &catalog.tables()[0];
    assert_eq!((table.rows, table.bytes, table.partitions.len()), (Some(1_000_000), Some(1 << 30), 0));
    assert!(warnings[0].ends_with("a listing of Start Key, Stop Key is not read"), "{warnings:?}");
}

#[test]
fn comparisons_and_indexes_leave_the_columns_alone() {
    let (catalog, _) = read(
        "create table t (a boolean default 1 < 2, key varchar(9), b int, KEY by_b (b), UNIQUE KEY `u` (a, b))",
    );
    assert_eq!(columns(&catalog.tables()[0]), "a BOOLEAN, key VARCHAR(9), b INT");
}

#[test]
fn hive_names_the_format_by_its_class() {
    let classes = [
        ("parquet.MapredParquetInputFormat", FileFormat::Parquet),
        ("orc.OrcInputFormat", FileFormat::Orc),
        ("avro.AvroContainerInputFormat", FileFormat::Compressed),
    ];
    for (class, format) in classes {
        let statement =
            format!("create table t (a int) stored as inputformat 'org.apache.hadoop.hive.ql.io.{class}'");
        assert_eq!(read(&statement).0.tables()[0].format, format);
    }
}

#[test]
fn a_boxed_definition_joins_the_statistics_of_its_table() {
    let shown = "[localhost:21050] shop> show create table customers;
        Query: show create table customers
        +-------------------------------+
        | result                        |
        +-------------------------------+
        | CREATE TABLE shop.customers ( |
        |   id BIGINT,                  |
        |   name STRING                 |
        | )                             |
        | STORED AS PARQUET             |
        +-------------------------------+\n";
    let (catalog, warnings) = read(&(shown.to_owned() + SHOP));
    assert_eq!((catalog.tables().len(), warnings.len()), (2, 0));
    let customers = &catalog.tables()[0];
    assert_eq!((&*customers.name, customers.rows), ("shop.customers", Some(2_000_000)));
    assert_eq!(customers.columns[0].ndv, Some(2_000_000));
}

#[test]
fn the_later_of_two_listings_is_used() {
    let (catalog, warnings) = read(&(SHOP.replace("| 2000000 | 1 ", "| -1      | 1 ") + SHOP));
    assert_eq!(catalog, read(SHOP).0);
    assert!(matches!(&warnings[..], [only] if only.contains("appears twice")), "{warnings:?}");
}
