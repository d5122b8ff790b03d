//! The actions in a Delta log, as commits have them in JSON and checkpoints in Parquet.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::schema::types::{Type, TypePtr};
use serde::{Deserialize, Deserializer};
use serde_json::Value as Json;

use super::super::{DataError, damaged, read_file};
use crate::catalog::parquet::chunk::decoding;

/// One of these, or an action that says nothing of the table's rows.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Action {
    pub add: Option<Add>,
    pub remove: Option<Remove>,
    pub meta_data: Option<Metadata>,
    pub protocol: Option<Protocol>,
    pub sidecar: Option<Sidecar>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Add {
    pub path: String,
    pub size: u64,
    #[serde(default)]
    pub partition_values: BTreeMap<String, Option<String>>,
    /// Stored rows, deleted ones included.
    #[serde(default, rename = "stats", deserialize_with = "rows_in_statistics")]
    pub rows: Option<u64>,
    pub deletion_vector: Option<DeletionVector>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Remove {
    pub path: String,
    pub deletion_vector: Option<DeletionVector>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct DeletionVector {
    pub storage_type: String,
    pub path_or_inline_dv: String,
    pub offset: Option<u64>,
    pub cardinality: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Metadata {
    pub format: Format,
    pub schema_string: String,
    pub partition_columns: Vec<String>,
    #[serde(default)]
    pub configuration: Json,
}

#[derive(Deserialize)]
pub(super) struct Format {
    pub provider: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Protocol {
    pub min_reader_version: u64,
    pub reader_features: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub(super) struct Sidecar {
    pub path: String,
}

/// Statistics are JSON within a string, and optional: without them the file's footer is asked.
fn rows_in_statistics<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u64>, D::Error> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Statistics {
        num_records: u64,
    }
    let text = Option::<String>::deserialize(deserializer)?;
    Ok(text.and_then(|text| serde_json::from_str(&text).ok()).map(|it: Statistics| it.num_records))
}

pub(super) fn read(path: &Path) -> Result<Vec<Action>, DataError> {
    if path.extension().is_some_and(|extension| extension == "parquet") {
        let file = File::open(path).map_err(|error| damaged(path, error))?;
        return decoding(path, || checkpoint(file));
    }
    let bytes = read_file(path)?;
    match serde_json::Deserializer::from_slice(&bytes).into_iter().collect::<Result<Vec<_>, _>>() {
        Ok(actions) if actions.is_empty() => Err(damaged(path, "the commit is empty")),
        actions => actions.map_err(|error| damaged(path, format!("the commit cannot be read: {error}"))),
    }
}

fn checkpoint(file: File) -> Result<Vec<Action>, ParquetError> {
    let reader = SerializedFileReader::new(file)?;
    let schema = reader.metadata().file_metadata().schema();
    // What a checkpoint removes is gone already, and its typed copies of statistics are large.
    let wanted = schema.get_fields().iter().filter_map(|action| match action.name() {
        "add" => Some(without_typed_copies(action)),
        "metaData" | "protocol" | "sidecar" => Some(Ok(Arc::clone(action))),
        _ => None,
    });
    let projection = Type::group_type_builder(schema.name()).with_fields(wanted.collect::<Result<_, _>>()?);
    let action = |row| {
        serde_json::from_value(json(&Field::Group(row))).map_err(|it| ParquetError::General(it.to_string()))
    };
    reader.get_row_iter(Some(projection.build()?))?.map(|row| action(row?)).collect()
}

fn without_typed_copies(add: &Type) -> Result<TypePtr, ParquetError> {
    let fields = add.get_fields().iter().filter(|field| !field.name().ends_with("_parsed")).cloned();
    let group = Type::group_type_builder(add.name()).with_repetition(add.get_basic_info().repetition());
    group.with_fields(fields.collect()).build().map(Arc::new)
}

fn json(field: &Field) -> Json {
    match field {
        Field::Int(n) => (*n).into(),
        Field::Long(n) => (*n).into(),
        Field::Str(text) => text.as_str().into(),
        Field::Group(row) => row.get_column_iter().map(|(name, field)| (name.clone(), json(field))).collect(),
        Field::ListInternal(list) => list.elements().iter().map(json).collect(),
        Field::MapInternal(map) => {
            let entry = |(key, value): &(Field, Field)| Some((json(key).as_str()?.to_owned(), json(value)));
            map.entries().iter().filter_map(entry).collect()
        }
        _ => Json::Null,
    }
}
