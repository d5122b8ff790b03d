//! The shape of a catalog file. The comments on the fields become the JSON Schema's descriptions.

use planner_core::FileFormat;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::literal::Literal;
use crate::json::{Real, Size, Whole};

/// The JSON Schema of a catalog file.
pub fn catalog_schema() -> String {
    format!("{:#}\n", schemars::schema_for!(CatalogFile).as_value())
}

/// Tables and their statistics. A statistic that is absent, null or -1 is unknown.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename = "Catalog", deny_unknown_fields, expecting = "a catalog: an object with `tables`")]
pub(crate) struct CatalogFile<'a> {
    /// Where an editor finds this schema.
    #[serde(rename = "$schema", skip_serializing_if = "Option::is_none")]
    pub schema: Option<String>,
    /// The version of the file format: 1.
    pub version: Option<Whole>,
    /// The tables that queries may name.
    #[serde(borrow)]
    pub tables: Vec<TableEntry<'a>>,
}

/// A table.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename = "Table", deny_unknown_fields, expecting = "a table: an object with `name` and `columns`")]
pub(crate) struct TableEntry<'a> {
    /// The name, in any number of parts.
    pub name: String,
    /// The number of rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows: Option<Whole>,
    /// The size of its files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<Size>,
    /// The number of its files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub files: Option<Whole>,
    /// The size of a scan range; 128 MB by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub block_size: Option<Size>,
    /// The most hosts that can scan it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hosts: Option<Whole>,
    /// text (the default), compressed, avro, rcfile, sequencefile, parquet or orc.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<String>,
    /// Sets of columns whose values no two rows share.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keys: Option<Vec<Vec<String>>>,
    /// How its rows are hashed into buckets.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bucketing: Option<BucketingEntry>,
    /// All columns, partition columns included.
    #[serde(borrow)]
    pub columns: Vec<ColumnEntry<'a>>,
    /// The columns by which it is partitioned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partition_columns: Option<Vec<String>>,
    /// Its partitions.
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    pub partitions: Option<Vec<PartitionEntry<'a>>>,
    /// Weighted samples of its rows, for joins. Each column has its values in `packed`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub row_samples: Option<Vec<RowSampleEntry>>,
}

/// A column.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename = "Column", deny_unknown_fields, expecting = "a column: an object with `name` and `type`")]
pub(crate) struct ColumnEntry<'a> {
    /// The name.
    pub name: String,
    /// The SQL type, such as BIGINT, DECIMAL(12,2) or STRING. Any other, such as `ARRAY<INT>`, is opaque.
    #[serde(rename = "type")]
    pub data_type: String,
    /// The number of distinct values, NULL not counted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ndv: Option<Whole>,
    /// The number of NULLs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nulls: Option<Whole>,
    /// The average length of a string or an opaque value, in bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub avg_size: Option<Real>,
    /// The greatest length of a string, in bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_size: Option<Whole>,
    /// The least value.
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    pub min: Option<Literal<'a>>,
    /// The greatest value.
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    pub max: Option<Literal<'a>>,
    /// Ascending bounds of buckets that hold equally many of the values that are not NULL.
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    pub histogram: Option<Vec<Literal<'a>>>,
    /// The most common values, as pairs of a value and its rows.
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    pub most_common: Option<Vec<(Literal<'a>, Whole)>>,
    /// Its values in a uniform sample of the table's rows. All columns that have one share the same rows.
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    pub sample: Option<Vec<Literal<'a>>>,
    /// Its values in the rows that other tables refer to most, by ascending key. All columns that have them
    /// share the same rows.
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    pub hot_rows: Option<Vec<Literal<'a>>>,
    /// Its values in each of the table's `row_samples`, packed into a string.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub packed: Option<Vec<String>>,
}

/// A sample of a table's rows, in groups that share a value of its key.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(
    rename = "RowSample",
    deny_unknown_fields,
    expecting = "a row sample: an object with `rows` and `groups`"
)]
pub(crate) struct RowSampleEntry {
    /// The table's rows when the sample was drawn.
    pub rows: u64,
    /// The column by which it was drawn. Without one, it is uniform.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<SampleKeyEntry>,
    /// Three packed lists: each group's sampled rows, its rows in the table, and 100 ÷ its probability.
    pub groups: Vec<String>,
}

/// The column by which a sample was drawn.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(
    rename = "SampleKey",
    deny_unknown_fields,
    expecting = "an object with `column`, `domain` and `rate`"
)]
pub(crate) struct SampleKeyEntry {
    /// Its name.
    pub column: String,
    /// Names the columns that share its values, and whose samples are coordinated.
    pub domain: String,
    /// A sample has all the values of one in its domain with a lower rate.
    pub rate: f32,
}

/// How a table's rows are hashed into a fixed number of buckets.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(
    rename = "Bucketing",
    deny_unknown_fields,
    expecting = "an object with `columns`, `buckets` and `scheme`"
)]
pub(crate) struct BucketingEntry {
    /// The columns that are hashed, in order.
    pub columns: Vec<String>,
    /// The number of buckets.
    pub buckets: Whole,
    /// Whose hash function is used: spark, hive, iceberg, or any other name.
    pub scheme: String,
}

/// A partition.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename = "Partition", deny_unknown_fields, expecting = "a partition: an object with `values`")]
pub(crate) struct PartitionEntry<'a> {
    /// A value for each partition column.
    #[serde(borrow)]
    pub values: Vec<Literal<'a>>,
    /// The number of rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows: Option<Whole>,
    /// The size of its files; by default a share of the table's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<Size>,
    /// The number of its files; by default a share of the table's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub files: Option<Whole>,
}

/// The names of the formats. The first for each is the one that is written.
pub(super) const FORMATS: [(&str, FileFormat); 13] = [
    ("text", FileFormat::Text),
    ("parquet", FileFormat::Parquet),
    ("orc", FileFormat::Orc),
    ("compressed", FileFormat::Compressed),
    ("avro", FileFormat::Compressed),
    ("rcfile", FileFormat::Compressed),
    ("sequencefile", FileFormat::Compressed),
    ("textfile", FileFormat::Text),
    ("csv", FileFormat::Text),
    ("json", FileFormat::Text),
    ("parquetfile", FileFormat::Parquet),
    ("delta", FileFormat::Parquet),
    ("iceberg", FileFormat::Parquet),
];

/// The format of a name in any letter case, also as Impala prints it (`RC_FILE`).
pub(super) fn file_format(name: &str) -> Option<FileFormat> {
    let name = name.trim().replace('_', "");
    FORMATS.iter().find(|(known, _)| known.eq_ignore_ascii_case(&name)).map(|&(_, format)| format)
}
