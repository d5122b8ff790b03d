//! Reads the description of a table: its columns, and then sections whose headings start with `#`.

use itertools::Itertools;
use planner_core::{Bucketing, Table};

use super::rows::Row;
use crate::ReadError;
use crate::catalog::file::file_format;
use crate::catalog::pasted::draft::typed_column;
use crate::catalog::pasted::storage::{bucket_scheme, input_format, transform_buckets};
use crate::catalog::pasted::tokens::tokens;

/// Whether `key` is one of the details whose value may happen to be the name of a type, as `Provider text` is.
pub(super) fn is_detail(key: &str) -> bool {
    ["Catalog", "Database", "Table", "Name", "Owner", "Comment", "Provider"].contains(&key)
}

/// The table, without a name if the rows give none. `None` if they describe one of its partitions.
pub(super) fn read(rows: &[Row]) -> Result<Option<Table>, ReadError> {
    let (mut table, mut heading) = (Table::default(), "");
    let (mut details, mut transforms) = (Vec::new(), Vec::new());
    let mut names = rustc_hash::FxHashSet::default();
    for row in rows.iter().filter(|row| !row.key.is_empty() && row.key != "# col_name") {
        if row.key.starts_with("# ") && row.value.is_empty() {
            heading = &row.key;
        } else if heading.starts_with("# Detailed Part") {
            return Ok(None);
        } else if heading.starts_with("# Detailed") || heading.starts_with("# Storage") {
            details.push(row);
        } else if heading == "# Partitioning" {
            transforms.push(row.whole(&row.value)?);
        } else if heading.is_empty() || heading.starts_with("# Partition Info") {
            let name = row.whole(&row.key)?;
            if names.insert(name.to_lowercase()) {
                table
                    .columns
                    .push(typed_column(name, &row.value).map_err(|error| error.at(row.span.clone()))?);
            } else if heading.is_empty() {
                return Err(ReadError::new(format!("duplicate column `{name}`")).at(row.span.clone()));
            }
            if !heading.is_empty() {
                table.partition_columns.extend(table.column_position(name));
            }
        }
    }
    let find = |key: &str| details.iter().find(|row| row.key == key && !row.value.is_empty());
    let detail = |key: &str| find(key).map(|row| row.whole(&row.value)).transpose();
    let parts = [detail("Catalog")?, detail("Database")?, detail("Table")?];
    table.name = match (detail("Name")?, parts) {
        (Some(name), _) => name.replace('`', ""),
        (None, [.., Some(_)]) => parts.into_iter().flatten().join("."),
        _ => String::new(),
    };
    if let Some(row) = find("Statistics") {
        read_statistics(row, &mut table)?;
    }
    let provider = detail("Provider")?.unwrap_or("hive");
    table.format =
        file_format(provider).or_else(|| input_format(&find("InputFormat")?.value)).unwrap_or_default();
    for transform in transforms {
        table.partition_columns.extend(table.column_position(transform.trim_matches('`')));
        let buckets = transform_buckets(&tokens(transform).collect_vec(), &table, bucket_scheme(provider));
        table.bucketing = table.bucketing.take().or(buckets);
    }
    table.partition_columns = table.partition_columns.iter().copied().unique().collect();
    if let (Some(Ok(buckets @ 1..)), Some(list)) =
        (detail("Num Buckets")?.map(str::parse), detail("Bucket Columns")?)
    {
        let columns =
            tokens(list).filter_map(|token| token.name()).map(|name| table.column_position(name).ok());
        let columns =
            columns.collect::<Option<Vec<_>>>().filter(|it| !it.is_empty() && it.iter().all_unique());
        table.bucketing = columns.map(|columns| Bucketing::new(columns, buckets, bucket_scheme(provider)));
    }
    Ok(Some(table))
}

/// `41712 bytes, 1000 rows`, or the bytes alone.
fn read_statistics(row: &Row, table: &mut Table) -> Result<(), ReadError> {
    for part in row.whole(&row.value)?.split(", ") {
        // Spark's stand-in for an unknown size is the greatest long.
        let known = |count: u128| u64::try_from(count).ok().filter(|&count| count < i64::MAX as u64);
        match part.split_once(' ').map(|(count, unit)| (count.parse(), unit)) {
            Some((Ok(count), "bytes")) => table.bytes = known(count),
            Some((Ok(count), "rows")) => table.rows = known(count),
            _ => {
                let error = ReadError::new(format!("cannot read `{part:.60}` under `Statistics`"));
                let help = "expected a size and a count, such as `41712 bytes, 1000 rows`".to_owned();
                return Err(error.at(row.span.clone()).with_help(help));
            }
        }
    }
    Ok(())
}
