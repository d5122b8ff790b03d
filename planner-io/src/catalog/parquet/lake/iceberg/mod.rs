//! The current snapshot of an Iceberg table.

mod deletes;
mod manifest;
mod metadata;

use std::path::Path;

use itertools::Itertools;
use planner_core::plan::Warning;
use planner_core::{Bucketing, DataType, Value};
use serde::Deserialize;
use serde_json::Value as Json;

use self::manifest::ContentFile;
use self::metadata::{Field, Metadata, PartitionField};
pub(super) use self::metadata::{metadata_files, metadata_version};
use super::{DataError, column, damaged, locate, unsupported};
use crate::catalog::file::file_format;
use crate::catalog::literal::parse_value;
use crate::catalog::parquet::cell::Cell;
use crate::catalog::parquet::chunk::bytes;
use crate::catalog::parquet::discover::FoundTable;
use crate::catalog::parquet::layout::{Column, DataFile, Layout};

pub(super) fn read(
    table: &FoundTable,
    named: Option<&Path>,
    metadata_only: bool,
    warnings: &mut Vec<Warning>,
) -> Result<Layout, DataError> {
    let path =
        &named.map_or_else(|| metadata::current_file(&table.folder, warnings), |it| Ok(it.to_owned()))?;
    let metadata = Metadata::read(path)?;
    let schema =
        metadata.current_schema().ok_or_else(|| damaged(path, "the current schema is not listed"))?;
    let old_names = old_names(path, &metadata)?;
    let typed = |field: &Field| typed_column(path, field, &old_names);
    let mut columns: Vec<Column> = schema.fields.iter().map(typed).try_collect()?;

    let locate = |uri: &str| locate(&table.folder, metadata.location.as_deref(), uri);
    let live = |snapshot| manifest::live_files(path, snapshot, metadata.default_spec_id, locate);
    let live = metadata.current_snapshot(path)?.map_or(Ok(Vec::new()), live)?;
    let (mut data, deletes): (Vec<_>, Vec<_>) = live.into_iter().partition(|file| file.content == 0);
    data.sort_by(|a, b| a.uri.cmp(&b.uri));
    if let Some(delete) = deletes.iter().find(|delete| metadata_only && delete.content == 2) {
        let error =
            DataError::new(&delete.path, "Iceberg's equality deletes cannot be counted from metadata");
        return Err(
            error.with_help("leave out `--metadata-only`, or compact the table with rewrite_data_files")
        );
    }

    let mut files = data.iter().map(|it| DataFile::new(it.path.clone(), it.bytes, it.rows)).collect_vec();
    let bucketing = partition(path, &metadata, &data, &mut files, &mut columns)?;
    // A column may have been dropped since rows were deleted by it.
    let all_fields = || schema.fields.iter().chain(metadata.schemas.iter().rev().flat_map(|it| &it.fields));
    deletes::apply(&deletes, &data, &mut files, |id| typed(all_fields().find(|field| field.id == id)?).ok())?;
    let mut layout = Layout::new(&table.name, &table.folder, columns, files)?;
    layout.format = data.first().and_then(|file| file_format(&file.format)).unwrap_or(layout.format);
    layout.bucketing = bucketing;
    Ok(layout)
}

/// The names that a column has in files that were imported, and so have no field ids.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct OldNames {
    field_id: Option<i32>,
    names: Vec<String>,
}

fn old_names(path: &Path, metadata: &Metadata) -> Result<Vec<OldNames>, DataError> {
    let text = metadata.properties.get("schema.name-mapping.default").and_then(Json::as_str).unwrap_or("[]");
    serde_json::from_str(text)
        .map_err(|error| damaged(path, format!("the name mapping cannot be read: {error}")))
}

fn typed_column(path: &Path, field: &Field, old_names: &[OldNames]) -> Result<Column, DataError> {
    let mut column = Column { field_id: Some(field.id), ..column(path, &field.name, &field.r#type)? };
    if let Some(old) = old_names.iter().find(|old| old.field_id == column.field_id) {
        column.stored_names.clone_from(&old.names);
    }
    let default = &field.initial_default;
    if !default.is_null() && column.data_type != DataType::Opaque {
        let text = default.as_str().map_or_else(|| default.to_string(), str::to_owned);
        let text = if column.data_type.is_temporal() { text.trim_end_matches("+00:00") } else { &text };
        let unreadable = || unsupported(path, format!("the default {default} of column `{}`", field.name));
        column.default = parse_value(text, column.data_type).ok_or_else(unreadable)?;
    }
    Ok(column)
}

/// Sets the partition columns and each file's values, and returns the bucketing.
///
/// A table's partitioning may change without its files being written again, so only what all of them share
/// counts. A transform such as `day(ts)` gives no column that a query could name.
fn partition(
    path: &Path,
    metadata: &Metadata,
    data: &[ContentFile],
    files: &mut [DataFile],
    columns: &mut [Column],
) -> Result<Option<Bucketing>, DataError> {
    let spec =
        |id| metadata.spec(id).ok_or_else(|| damaged(path, format!("partition spec {id} is not listed")));
    let ids = data.iter().map(|file| file.spec).chain(data.is_empty().then_some(metadata.default_spec_id));
    let specs: Vec<&[PartitionField]> = ids.sorted().dedup().map(spec).try_collect()?;
    let (mut bucketing, mut levels) = (None, 0);
    for field in specs.last().copied().unwrap_or_default() {
        let id_in = |spec: &[PartitionField]| {
            let is_same =
                |it: &&PartitionField| (it.source_id, &it.transform) == (field.source_id, &field.transform);
            spec.iter().find_position(is_same).map(|(i, it)| it.field_id.unwrap_or(1000 + i).to_string())
        };
        let position = columns.iter().position(|column| column.field_id == field.source_id);
        let Some(position) = position.filter(|_| specs.iter().all(|spec| id_in(spec).is_some())) else {
            continue;
        };
        let column = &mut columns[position];
        let buckets =
            field.transform.strip_prefix("bucket[").and_then(|it| it.strip_suffix(']')?.parse().ok());
        if let Some(buckets @ 1..) = buckets {
            bucketing.get_or_insert_with(|| Bucketing::new(vec![position], buckets, "iceberg"));
        } else if field.transform == "identity" && column.partition_level.is_none() {
            let is_in_nanos = metadata.current_schema().is_some_and(|it| {
                it.fields[position].r#type.as_str().is_some_and(|name| name.ends_with("_ns"))
            });
            let value = |file: &ContentFile| {
                partition_value(
                    file.partition.get(&id_in(metadata.spec(file.spec)?)?)?,
                    column.data_type,
                    is_in_nanos,
                )
            };
            // Values that a catalog cannot hold, such as bytes, are left to be read from the files.
            if let Some(values) = data.iter().map(value).collect::<Option<Vec<_>>>() {
                files.iter_mut().zip(values).for_each(|(file, value)| file.partition.push(value));
                column.partition_level = Some(levels);
                levels += 1;
            }
        }
    }
    Ok(bucketing)
}

fn partition_value(json: &Json, data_type: DataType, is_in_nanos: bool) -> Option<Value> {
    let unit = if data_type == DataType::Timestamp && !is_in_nanos { 1000 } else { 1 };
    let cell = match json {
        _ if data_type == DataType::Opaque => return None,
        Json::String(text) => return parse_value(text, data_type),
        Json::Null => Cell::Null,
        Json::Bool(flag) => Cell::Number((*flag).into()),
        Json::Number(number) if data_type.is_float() => Cell::float(number.as_f64()?).keep(),
        Json::Number(number) => Cell::Number(i128::from(number.as_i64()?) * unit),
        _ if matches!(data_type, DataType::Decimal { .. }) => {
            bytes(&Vec::deserialize(json).ok()?, true).keep()
        }
        _ => return None,
    };
    cell.value(data_type)
}
