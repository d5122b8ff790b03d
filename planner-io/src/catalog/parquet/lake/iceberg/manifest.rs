//! The data files and delete files of an Iceberg snapshot. The numbers are the field ids of the specification.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value as Json;

use super::super::{DataError, avro, damaged, unsupported};
use super::metadata::Snapshot;

/// Statistics and offsets, for each column or partition field.
const UNWANTED: [u64; 8] = [108, 109, 110, 125, 128, 132, 137, 507];
const DELETED: u8 = 2;

#[derive(Default, Deserialize)]
struct Manifest {
    #[serde(rename = "500")]
    path: String,
    #[serde(rename = "502")]
    spec: i64,
    #[serde(rename = "504")]
    added_files: Option<u32>,
    #[serde(rename = "505")]
    existing_files: Option<u32>,
    #[serde(rename = "515")]
    sequence: Option<i64>,
}

#[derive(Deserialize)]
struct Entry {
    #[serde(rename = "0")]
    status: u8,
    #[serde(rename = "2")]
    file: ContentFile,
    #[serde(rename = "3")]
    sequence: Option<i64>,
}

#[derive(Deserialize)]
pub(super) struct ContentFile {
    /// 0 for data, 1 for deletes by position, 2 for deletes by equality.
    #[serde(rename = "134", default)]
    pub content: u8,
    #[serde(rename = "100")]
    pub uri: String,
    #[serde(rename = "101")]
    pub format: String,
    /// By the id of the partition field.
    #[serde(rename = "102")]
    pub partition: BTreeMap<String, Json>,
    #[serde(rename = "103")]
    pub rows: u64,
    #[serde(rename = "104")]
    pub bytes: u64,
    #[serde(rename = "131")]
    encryption_key: Option<Json>,
    #[serde(rename = "135")]
    pub equality_ids: Option<Vec<i32>>,
    /// For a deletion vector, its data file and its place in its own file.
    #[serde(rename = "143")]
    pub referenced_uri: Option<String>,
    #[serde(rename = "144")]
    pub offset: Option<u64>,
    #[serde(skip)]
    pub path: PathBuf,
    #[serde(skip)]
    pub spec: i64,
    /// Orders the commits: deletes apply only to data that is no newer.
    #[serde(skip)]
    pub sequence: i64,
}

/// The live files of `snapshot`, which the metadata at `path` describes.
pub(super) fn live_files(
    path: &Path,
    snapshot: &Snapshot,
    default_spec: i64,
    locate: impl Fn(&str) -> PathBuf,
) -> Result<Vec<ContentFile>, DataError> {
    let encrypted = || unsupported(path, "Iceberg's encryption");
    let manifests: Vec<Manifest> = match (&snapshot.manifest_list, &snapshot.manifests) {
        _ if snapshot.key_id.is_some() => return Err(encrypted()),
        (Some(list), _) => avro::records(&locate(list), &UNWANTED)?,
        (None, Some(paths)) => paths
            .iter()
            .map(|it| Manifest { path: it.clone(), spec: default_spec, ..Manifest::default() })
            .collect(),
        (None, None) => return Err(damaged(path, "the current snapshot has no manifests")),
    };
    // An Avro file that ends after its header or a block looks whole, so only counts show the loss.
    if manifests.is_empty() && snapshot.summary["total-data-files"].as_str().is_some_and(|files| files != "0")
    {
        let list = snapshot.manifest_list.as_deref().map_or(path.to_owned(), &locate);
        return Err(damaged(&list, "the list of manifests is cut off"));
    }
    let mut files = Vec::new();
    for manifest in manifests {
        let (path, before) = (locate(&manifest.path), files.len());
        let entries: Vec<Entry> = avro::records(&path, &UNWANTED)?;
        for Entry { file, sequence, .. } in entries.into_iter().filter(|entry| entry.status != DELETED) {
            if file.encryption_key.is_some() {
                return Err(encrypted());
            }
            let sequence = sequence.or(manifest.sequence).unwrap_or(0);
            files.push(ContentFile { path: locate(&file.uri), spec: manifest.spec, sequence, ..file });
        }
        let listed =
            [manifest.added_files, manifest.existing_files].into_iter().flatten().map(u64::from).sum();
        if ((files.len() - before) as u64) < listed {
            return Err(damaged(&path, format!("the manifest is cut off: it should list {listed} files")));
        }
    }
    Ok(files)
}
