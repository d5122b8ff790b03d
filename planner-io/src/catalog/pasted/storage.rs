//! The clauses of `CREATE TABLE` that say how a table is stored: its file format and its buckets.

use planner_core::{Bucketing, FileFormat, Table};

use super::definition::{find, list, positions};
use super::tokens::{Token, after};
use crate::catalog::file::file_format;

pub(super) fn format(clauses: &[Token]) -> Option<FileFormat> {
    let stored = find(clauses, &["stored", "as"]).or_else(|| find(clauses, &["using"]))?;
    match after(stored, &["inputformat"]) {
        Some([class, ..]) => input_format(class.text.trim_matches('\'')),
        _ => file_format(stored.first()?.text),
    }
}

/// Hive names the class that reads the files, such as `….orc.OrcInputFormat`.
pub(super) fn input_format(class: &str) -> Option<FileFormat> {
    let class = class.rsplit('.').next()?.strip_suffix("InputFormat")?;
    file_format(class.trim_start_matches("Mapred").trim_end_matches("Container"))
}

/// Whose hash function buckets a table of this provider or format.
pub(super) fn bucket_scheme(provider: &str) -> &'static str {
    ["hive", "iceberg"].into_iter().find(|own| own.eq_ignore_ascii_case(provider)).unwrap_or("spark")
}

/// `CLUSTERED BY (k) … INTO 8 BUCKETS`, Kudu's `PARTITION BY HASH (k) PARTITIONS 8`, or `bucket(8, k)`.
pub(super) fn bucketing(clauses: &[Token], table: &Table) -> Option<Bucketing> {
    let is_iceberg = ["as", "by"].iter().any(|word| find(clauses, &["stored", word, "iceberg"]).is_some());
    let provider = find(clauses, &["using"]).and_then(<[_]>::first).map(|provider| provider.text);
    let scheme = bucket_scheme(provider.unwrap_or(if is_iceberg { "iceberg" } else { "hive" }));
    let clause = |start: &[&str], before_count: &str, scheme: &str| {
        let (columns, rest) = list(find(clauses, start)?)?;
        buckets(&columns, find(rest, &[before_count])?, table, scheme)
    };
    let transform = || {
        let fields = find(clauses, &["partitioned", "by"])?;
        let (fields, _) = list(after(fields, &["spec"]).unwrap_or(fields))?;
        fields.into_iter().find_map(|field| transform_buckets(field, table, scheme))
    };
    clause(&["clustered", "by"], "into", scheme)
        .or_else(|| clause(&["partition", "by", "hash"], "partitions", "kudu"))
        .or_else(transform)
}

/// The bucketing of a partition transform, if it is `bucket(8, k)`.
pub(super) fn transform_buckets(transform: &[Token], table: &Table, scheme: &str) -> Option<Bucketing> {
    let (arguments, _) = list(after(transform, &["bucket"])?)?;
    let (count, columns) = arguments.split_first()?;
    buckets(columns, count, table, scheme)
}

fn buckets(columns: &[&[Token]], count: &[Token], table: &Table, scheme: &str) -> Option<Bucketing> {
    let count = count.first()?.text.parse().ok().filter(|&count| count > 0)?;
    Some(Bucketing::new(positions(columns, table)?, count, scheme))
}
