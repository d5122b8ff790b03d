//! An Iceberg table's metadata file, and which of them is the current one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use planner_core::plan::Warning;
use serde::Deserialize;
use serde_json::Value as Json;

use super::super::{DataError, avro, damaged, files_in, read_file, unsupported};
use crate::catalog::check::ignored;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Metadata {
    pub location: Option<String>,
    #[serde(default)]
    last_updated_ms: i64,
    #[serde(default)]
    pub schemas: Vec<Schema>,
    #[serde(default)]
    current_schema_id: i64,
    #[serde(default)]
    partition_specs: Vec<Spec>,
    #[serde(default)]
    pub default_spec_id: i64,
    #[serde(default)]
    pub properties: BTreeMap<String, Json>,
    current_snapshot_id: Option<i64>,
    #[serde(default)]
    snapshots: Vec<Snapshot>,
    /// Version 1 may have only these two.
    schema: Option<Schema>,
    partition_spec: Option<Vec<PartitionField>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Schema {
    #[serde(default)]
    schema_id: i64,
    pub fields: Vec<Field>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Field {
    pub id: i32,
    pub name: String,
    pub r#type: Json,
    #[serde(default)]
    pub initial_default: Json,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Spec {
    spec_id: i64,
    fields: Vec<PartitionField>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct PartitionField {
    pub source_id: Option<i32>,
    /// Version 1 may leave it out, and counts from 1000.
    pub field_id: Option<usize>,
    pub transform: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Snapshot {
    snapshot_id: i64,
    pub manifest_list: Option<String>,
    /// Version 1 may list them here.
    pub manifests: Option<Vec<String>>,
    pub key_id: Option<String>,
    #[serde(default)]
    pub summary: Json,
}

impl Metadata {
    pub(super) fn read(path: &Path) -> Result<Self, DataError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "kebab-case")]
        struct Header {
            format_version: u64,
            view_uuid: Option<String>,
        }
        let mut bytes = read_file(path)?;
        if bytes.starts_with(&[0x1f, 0x8b]) {
            let unpacked = avro::read_all(flate2::read::GzDecoder::new(&bytes[..]));
            bytes = unpacked.ok_or_else(|| damaged(path, "the file cannot be unpacked"))?;
        }
        let unreadable = |error| damaged(path, format!("cannot be read as Iceberg's metadata: {error}"));
        match serde_json::from_slice(&bytes).map_err(unreadable)? {
            Header { view_uuid: Some(_), .. } => Err(unsupported(path, "an Iceberg view")),
            Header { format_version: 1..=3, .. } => serde_json::from_slice(&bytes).map_err(unreadable),
            Header { format_version, .. } => {
                Err(unsupported(path, format!("Iceberg's format version {format_version}")))
            }
        }
    }

    pub(super) fn current_schema(&self) -> Option<&Schema> {
        self.schemas.iter().find(|schema| schema.schema_id == self.current_schema_id).or(self.schema.as_ref())
    }

    pub(super) fn spec(&self, id: i64) -> Option<&[PartitionField]> {
        let listed = self.partition_specs.iter().find(|spec| spec.spec_id == id);
        listed.map(|spec| &spec.fields[..]).or(self.partition_spec.as_deref())
    }

    /// `None` for a table that nothing was written to.
    pub(super) fn current_snapshot(&self, path: &Path) -> Result<Option<&Snapshot>, DataError> {
        let find = |id| {
            let found = self.snapshots.iter().find(|snapshot| snapshot.snapshot_id == id);
            found.ok_or_else(|| damaged(path, format!("the current snapshot, {id}, is not listed")))
        };
        self.current_snapshot_id.filter(|&id| id != -1).map(find).transpose()
    }
}

/// The version in a name such as `v3.metadata.json` or `00003-UUID.gz.metadata.json`; 0 if it has none.
pub(in super::super) fn metadata_version(path: &Path) -> Option<u64> {
    let name = path.file_name()?.to_str()?.trim_end_matches(".gz").strip_suffix(".metadata.json")?;
    let digits = name.trim_start_matches('v').split(['-', '.']).next()?;
    (!name.starts_with('.')).then(|| digits.parse().unwrap_or(0))
}

/// The metadata files of the table in `folder` with their versions, in ascending order.
pub(in super::super) fn metadata_files(folder: &Path) -> Result<Vec<(u64, PathBuf)>, DataError> {
    let files = files_in(&folder.join("metadata"))?.into_iter();
    Ok(files.filter_map(|path| Some((metadata_version(&path)?, path))).sorted().collect())
}

/// Only the table's catalog knows for sure. It is the highest version, unless a commit failed or the table was
/// dropped and made again, which leaves a version twice.
pub(super) fn current_file(folder: &Path, warnings: &mut Vec<Warning>) -> Result<PathBuf, DataError> {
    let mut files = metadata_files(folder)?;
    if files.iter().map(|(version, _)| version).all_unique() {
        return files.pop().map(|(_, path)| path).ok_or_else(|| damaged(folder, "the metadata is gone"));
    }
    let written =
        files.into_iter().map(|(version, path)| Ok((Metadata::read(&path)?.last_updated_ms, version, path)));
    let (.., path) = written.process_results(|all| all.max())?.unwrap_or_default();
    let fact = format!("{} has two metadata files of one version", folder.display());
    warnings
        .push(ignored(format!("{fact}; the latest, {}, is read unless you name another", path.display())));
    Ok(path)
}
