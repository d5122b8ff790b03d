//! The current version of a Delta table.

mod actions;
mod log;

use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use planner_core::Value;
use planner_core::internal::same_name;
use roaring::RoaringTreemap;
use serde::Deserialize;
use serde_json::Value as Json;

use self::actions::{Add, DeletionVector, Metadata, Protocol};
use super::{DataError, bitmap, column, damaged, locate, unsupported};
use crate::catalog::literal::parse_value;
use crate::catalog::parquet::discover::FoundTable;
use crate::catalog::parquet::layout::{Column, DataFile, Layout};
use crate::catalog::parquet::open::Footer;

pub(super) const LOG: &str = "_delta_log";

/// What a table may ask of its readers. With any other feature, its files may not mean what they seem to.
const READER_FEATURES: [&str; 8] = [
    "columnMapping",
    "deletionVectors",
    "timestampNtz",
    "typeWidening",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "variantShredding",
    "variantType",
];

pub(super) fn read(table: &FoundTable, metadata_only: bool) -> Result<Layout, DataError> {
    let (folder, log) = (&table.folder, &table.folder.join(LOG));
    let state = log::replay(log)?;
    let (protocol, metadata) =
        state.protocol.zip(state.metadata).ok_or_else(|| damaged(log, "the log has no schema"))?;
    check_protocol(folder, &protocol)?;
    if metadata.format.provider != "parquet" {
        return Err(unsupported(folder, format!("Delta's file format `{}`", metadata.format.provider)));
    }
    let mut columns = columns(log, &metadata)?;
    let mut positions = Vec::new();
    for (level, name) in metadata.partition_columns.iter().enumerate() {
        let is_it = |it: &Column| same_name(&it.name, name) && it.partition_level.is_none();
        let unknown = || damaged(log, format!("the partition column `{name}` is not in the schema"));
        positions.push(columns.iter().position(is_it).ok_or_else(unknown)?);
        columns[positions[level]].partition_level = Some(level);
    }
    let files = state.files.into_iter().map(|(path, add)| {
        let mut file = data_file(folder, &path, &add, metadata_only)?;
        let values = positions.iter().map(|&position| partition_value(&file.path, &add, &columns[position]));
        file.partition = values.collect::<Result<_, _>>()?;
        Ok(file)
    });
    let files = files.collect::<Result<_, DataError>>()?;
    Layout::new(&table.name, folder, columns, files)
}

fn check_protocol(folder: &Path, protocol: &Protocol) -> Result<(), DataError> {
    if protocol.min_reader_version > 3 {
        return Err(unsupported(folder, format!("Delta's reader version {}", protocol.min_reader_version)));
    }
    let is_unknown = |feature: &&String| !READER_FEATURES.contains(&feature.trim_end_matches("-preview"));
    let unknown = protocol.reader_features.iter().flatten().find(is_unknown);
    unknown.map_or(Ok(()), |feature| Err(unsupported(folder, format!("the Delta feature `{feature}`"))))
}

fn columns(log: &Path, metadata: &Metadata) -> Result<Vec<Column>, DataError> {
    #[derive(Deserialize)]
    struct Schema {
        fields: Vec<Field>,
    }
    #[derive(Deserialize)]
    struct Field {
        name: String,
        r#type: Json,
        #[serde(default)]
        metadata: Json,
    }
    let schema: Schema = serde_json::from_str(&metadata.schema_string)
        .map_err(|error| damaged(log, format!("the table's schema cannot be read: {error}")))?;
    let mode = metadata.configuration["delta.columnMapping.mode"].as_str().unwrap_or("none").to_lowercase();
    if !["none", "name", "id"].contains(&&*mode) {
        return Err(unsupported(log, format!("Delta's column mapping by `{mode}`")));
    }
    let mapped = |field: &Field| {
        let mut column = column(log, &field.name, &field.r#type)?;
        if let Some(name) =
            field.metadata["delta.columnMapping.physicalName"].as_str().filter(|_| mode != "none")
        {
            column.stored_names = vec![name.to_owned()];
        }
        let id = field.metadata["delta.columnMapping.id"].as_i64().filter(|_| mode == "id");
        column.field_id = id.and_then(|id| id.try_into().ok());
        Ok(column)
    };
    schema.fields.iter().map(mapped).collect()
}

fn data_file(folder: &Path, path: &str, add: &Add, metadata_only: bool) -> Result<DataFile, DataError> {
    let path = locate(folder, None, path);
    let rows = add.rows.map_or_else(|| Footer::read(&path).map(|footer| footer.rows), Ok)?;
    let mut file = DataFile::new(path, add.size, rows);
    let Some(vector) = &add.deletion_vector else { return Ok(file) };
    let live = rows.checked_sub(vector.cardinality);
    if metadata_only {
        file.rows = live.unwrap_or(0);
    } else {
        file.delete(deleted_rows(folder, vector)?)?;
    }
    if live != Some(file.rows) {
        let message = format!("the log says that {} of its {rows} rows are deleted", vector.cardinality);
        return Err(damaged(&file.path, format!("{message}, which its deletion vector cannot bear out")));
    }
    Ok(file)
}

fn deleted_rows(folder: &Path, vector: &DeletionVector) -> Result<RoaringTreemap, DataError> {
    let text = &vector.path_or_inline_dv;
    let unreadable =
        |cause: &str| damaged(folder, format!("the deletion vector `{text:.40}` cannot be read: {cause}"));
    // The crate has a padding of its own, which starts with `#`, is no Z85, and can make it panic.
    let decode = |text: &str| {
        let is_padded = text.bytes().nth_back(4) == Some(b'#');
        (!is_padded).then(|| z85::decode(text).ok()).flatten().ok_or_else(|| unreadable("it is not Z85"))
    };
    let path = match &*vector.storage_type {
        "i" => return bitmap::parse(&decode(text)?).map_err(|error| unreadable(&error.to_string())),
        "p" => locate(folder, None, &decoded(text)),
        "u" => {
            let parts = text.len().checked_sub(20).and_then(|at| text.split_at_checked(at));
            let (prefix, uuid) = parts.ok_or_else(|| unreadable("it has no UUID"))?;
            folder.join(prefix).join(vector_file(&decode(uuid)?))
        }
        other => return Err(unsupported(folder, format!("Delta's kind of deletion vector `{other}`"))),
    };
    // The first byte of the file is its version.
    bitmap::read(&path, vector.offset.unwrap_or(1))
}

fn vector_file(uuid: &[u8]) -> PathBuf {
    let digits = |(i, byte)| format!("{}{byte:02x}", if [4, 6, 8, 10].contains(&i) { "-" } else { "" });
    format!("deletion_vector_{}.bin", uuid.iter().enumerate().map(digits).collect::<String>()).into()
}

fn partition_value(file: &Path, add: &Add, column: &Column) -> Result<Value, DataError> {
    let named = add
        .partition_values
        .iter()
        .find(|(name, _)| column.stored_names.iter().any(|it| same_name(it, name)));
    let Some(text) = named.and_then(|(_, text)| text.as_deref()).filter(|text| !text.is_empty()) else {
        return Ok(Value::Null);
    };
    let Column { name, data_type, .. } = column;
    let local = if data_type.is_temporal() { text.trim_end_matches('Z') } else { text };
    parse_value(local, *data_type)
        .ok_or_else(|| damaged(file, format!("its partition `{name}={text}` is not of type {data_type}")))
}

/// Delta writes paths as URIs.
fn decoded(uri: &str) -> String {
    percent_decode_str(uri).decode_utf8_lossy().into_owned()
}
