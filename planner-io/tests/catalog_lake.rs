//! Catalogs from Delta and Iceberg tables that `deltalake` and `pyiceberg` wrote. `harness/run lake-tables`
//! makes the archive, with what those libraries read from each table.
#![cfg(feature = "parquet")]
#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use planner_core::{Bucketing, DataType, Table, TableColumn, Value};
use planner_io::{DataError, ParquetOptions, read_catalog, read_parquet, write_catalog};
use serde_json::{Value as Json, json};
use tempfile::{TempDir, tempdir};
use walkdir::WalkDir;

struct Lake(TempDir);

impl Lake {
    fn new() -> Self {
        let folder = tempdir().unwrap();
        let archive = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lake.tar.gz");
        assert!(Command::new("tar").args(["-xzf", archive]).current_dir(&folder).status().unwrap().success());
        Self(folder)
    }

    fn path(&self, below: &str) -> PathBuf {
        self.0.path().join(below)
    }

    /// The files below a folder whose names end so, in order.
    fn files(&self, below: &str, ending: &str) -> Vec<PathBuf> {
        let paths =
            WalkDir::new(self.path(below)).sort_by_file_name().into_iter().map(|it| it.unwrap().into_path());
        paths.filter(|path| path.is_file() && path.to_str().unwrap().ends_with(ending)).collect()
    }

    /// Replaces text in the last of those files.
    fn edit(&self, below: &str, ending: &str, old: &str, new: &str) {
        let path = self.files(below, ending).pop().unwrap();
        let text = fs::read_to_string(&path).unwrap();
        assert!(text.contains(old), "{text}");
        fs::write(path, text.replace(old, new)).unwrap();
    }

    fn table(&self, below: &str) -> Table {
        read(&self.path(below), false).unwrap().0.remove(0)
    }

    fn error(&self, below: &str) -> String {
        read(&self.path(below), false).unwrap_err().message
    }
}

fn read(path: &Path, metadata_only: bool) -> Result<(Vec<Table>, Vec<String>), DataError> {
    let mut options = ParquetOptions::default();
    options.metadata_only = metadata_only;
    let (catalog, warnings) = read_parquet(&[path.into()], &options, |done, total| assert!(done <= total))?;
    assert_eq!(read_catalog(&write_catalog(&catalog)).unwrap().0, catalog);
    let tables = catalog.tables().iter().map(|table| Table::clone(table)).collect();
    Ok((tables, warnings.into_iter().map(|warning| warning.message).collect()))
}

fn figures(column: &TableColumn) -> String {
    match column {
        TableColumn { name, nulls: Some(nulls), ndv: Some(ndv), min: Some(min), max: Some(max), .. } => {
            format!("{name} {nulls} {ndv} {min} {max}")
        }
        _ => column.name.clone(),
    }
}

#[test]
fn each_table_is_what_its_own_library_reads() {
    let lake = Lake::new();
    let expected: Json = serde_json::from_slice(&fs::read(lake.path("_expected.json")).unwrap()).unwrap();
    let (tables, warnings) = read(&lake.path(""), false).unwrap();
    let found = tables.iter().map(|table| {
        assert!(
            table
                .columns
                .iter()
                .all(|it| it.data_type == DataType::Opaque || Some(it.sample.len() as u64) == table.rows)
        );
        (
            table.name.clone(),
            json!({"rows": table.rows, "columns": Vec::from_iter(table.columns.iter().map(figures))}),
        )
    });
    assert_eq!((found.collect::<Json>(), warnings), (expected, Vec::new()));
}

#[test]
fn partitions_buckets_and_nested_columns_are_kept() {
    let lake = Lake::new();
    let partitions = |table: &Table| {
        let names = table.partition_columns.iter().map(|&i| table.columns[i].name.clone());
        let values = table.partitions[1].values.iter().map(Value::to_string);
        Vec::from_iter(names.chain(values).chain(table.partitions[1].rows.map(|rows| rows.to_string())))
            .join(",")
    };
    let (delta, iceberg) = (lake.table("delta.db/overwritten"), lake.table("iceberg.db/overwritten"));
    assert_eq!(partitions(&delta), "day,region,at,2024-02-29,NULL,2024-02-29 11:00:00,25");
    // `at` is a partition column of the older files only.
    assert_eq!(partitions(&iceberg), "day,region,price,2024-02-29,NULL,0.75,20");
    assert_eq!(iceberg.bucketing, Some(Bucketing::new(vec![1], 2, "iceberg")));
    for tags in [&delta.columns[4], &iceberg.columns[4]] {
        assert_eq!((tags.type_name.as_deref(), tags.avg_size), (Some("ARRAY<STRING>"), Some(5.0)));
    }
}

#[test]
fn metadata_alone_agrees_with_the_rows() {
    let lake = Lake::new();
    assert!(read(&lake.path(""), true).unwrap_err().message.contains("equality deletes"));
    fs::remove_dir_all(lake.path("iceberg.db/equalities")).unwrap();
    let [scanned, skimmed] =
        [false, true].map(|metadata_only| read(&lake.path(""), metadata_only).unwrap().0);
    for (scanned, skimmed) in scanned.iter().zip(&skimmed) {
        assert_eq!(
            (skimmed.rows, skimmed.bytes, &skimmed.partitions),
            (scanned.rows, scanned.bytes, &scanned.partitions)
        );
        for (truth, column) in scanned.columns.iter().zip(&skimmed.columns) {
            assert!([None, truth.nulls].contains(&column.nulls) && [None, truth.ndv].contains(&column.ndv));
            if column.data_type.is_numeric() {
                let holds = |low: &Option<Value>, high: &Option<Value>| {
                    low.as_ref().unwrap().compare(high.as_ref().unwrap()).unwrap().is_le()
                };
                assert!(holds(&column.min, &truth.min) && holds(&truth.max, &column.max), "{column:?}");
            }
        }
    }
}

#[test]
fn a_log_without_its_data_gives_rows_and_says_so() {
    let lake = Lake::new();
    for (table, data, rows) in
        [("delta.db/vectors", "snappy.parquet", 94), ("iceberg.db/overwritten", ".parquet", 41)]
    {
        lake.files(table, data).iter().for_each(|file| fs::remove_file(file).unwrap());
        assert!(lake.error(table).contains("is not here"));
        let (tables, warnings) = read(&lake.path(table), true).unwrap();
        assert!(tables[0].rows == Some(rows) && warnings[0].contains("have no statistics"));
    }
}

#[test]
fn a_table_may_be_named_by_its_log() {
    let lake = Lake::new();
    assert_eq!(lake.table("delta.db/vectors/_delta_log"), lake.table("delta.db/vectors"));
    assert_eq!(lake.table("iceberg.db/positions/data"), lake.table("iceberg.db/positions"));
    let versions = lake.files("iceberg.db/positions", ".metadata.json");
    let rows = versions.iter().map(|file| read(file, false).unwrap().0[0].rows.unwrap());
    assert_eq!(Vec::from_iter(rows), [0, 96, 93]);

    // A commit that failed leaves a version twice.
    fs::copy(&versions[1], versions[2].with_extension("z.metadata.json")).unwrap();
    let (tables, warnings) = read(&lake.path("iceberg.db/positions"), false).unwrap();
    assert!(tables[0].rows == Some(93) && warnings[0].contains("two metadata files of one version"));
}

#[test]
fn a_new_column_has_its_default_in_old_files() {
    let lake = Lake::new();
    let note = r#""name":"note","type":"long""#;
    lake.edit("iceberg.db/overwritten", ".json", note, &format!(r#"{note},"initial-default":3"#));
    assert_eq!(figures(&lake.table("iceberg.db/overwritten").columns[7]), "note 0 2 3 7");
}

#[test]
fn what_is_not_supported_is_named() {
    let edits = [
        ("delta.db/renamed", "typeWidening", "catalogManaged", "feature `catalogManaged`"),
        ("delta.db/renamed", r#"ReaderVersion": 3"#, r#"ReaderVersion": 4"#, "reader version 4"),
        ("delta.db/vectors", r#""u""#, r#""z""#, "deletion vector `z`"),
        ("iceberg.db/positions", r#""format-version":2"#, r#""format-version":4"#, "format version 4"),
        ("iceberg.db/positions", r#""manifest-list""#, r#""key-id":"k","manifest-list""#, "encryption"),
    ];
    for (table, old, new, feature) in edits {
        let lake = Lake::new();
        lake.edit(table, ".json", old, new);
        assert!(lake.error(table).ends_with(&format!("{feature} is not supported")), "{}", lake.error(table));
    }
}

#[test]
fn a_log_with_a_gap_is_refused() {
    for (ending, version) in [("2.json", 2), ("0000000001.0000000002.parquet", 0)] {
        let lake = Lake::new();
        fs::remove_file(&lake.files("delta.db/overwritten/_delta_log", ending)[0]).unwrap();
        assert!(lake.error("delta.db/overwritten").contains(&format!("version {version} is missing")));
    }
}

#[test]
fn a_file_that_is_cut_off_never_gives_a_wrong_count() {
    let lake = Lake::new();
    let mut errors = 0;
    for (table, ending) in [("iceberg.db/positions", ""), ("delta.db/vectors", "")] {
        let rows = lake.table(table).rows;
        for path in lake.files(table, ending) {
            let whole = fs::read(&path).unwrap();
            // Where an Avro header or block ends, the rest looks like a whole file.
            let marker = &whole[whole.len() - 16..];
            let blocks = whole.windows(16).enumerate().filter(|(_, it)| *it == marker).map(|(at, _)| at + 16);
            for length in (0..whole.len()).step_by(whole.len() / 7).chain(blocks) {
                fs::write(&path, &whole[..length]).unwrap();
                match read(&lake.path(table), false) {
                    Ok((tables, _)) => assert_eq!(tables[0].rows, rows, "{path:?} at {length}"),
                    Err(_) => errors += 1,
                }
            }
            fs::write(&path, whole).unwrap();
        }
    }
    assert!(errors > 100);
}
