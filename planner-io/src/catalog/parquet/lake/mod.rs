//! Tables whose log says which files and rows are current: Delta and Iceberg.
//!
//! Each reader turns the current snapshot into a [`Layout`]. What would make that wrong is an error.

mod avro;
mod bitmap;
mod delta;
mod iceberg;

use std::fmt::Display;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use planner_core::TableColumn;
use planner_core::plan::{Warning, WarningCode};
use serde_json::Value as Json;

use super::DataError;
use super::discover::{FoundTable, is_parquet};
use super::layout::{Column, Layout};
use crate::catalog::type_name::type_name;
use crate::decode::DESCRIBE_INSTEAD;

pub(super) enum Log {
    Delta,
    /// With the metadata file, if that was named.
    Iceberg(Option<PathBuf>),
    Unsupported(&'static str),
}

impl Log {
    pub(super) fn in_folder(folder: &Path) -> Option<Self> {
        let has = |name: &str| folder.join(name).exists();
        if has(delta::LOG) {
            Some(Self::Delta)
        } else if iceberg::metadata_files(folder).is_ok_and(|files| !files.is_empty()) {
            Some(Self::Iceberg(None))
        } else if has(".hoodie") {
            Some(Self::Unsupported("Hudi"))
        } else {
            (has("schema/schema-0") && has("snapshot")).then_some(Self::Unsupported("Paimon"))
        }
    }

    /// The table that `path` is, or whose log or data folder it is, with that table's folder.
    pub(super) fn around(path: &Path) -> Option<(PathBuf, Self)> {
        let above = |path: &Path| match path.parent() {
            Some(parent) if path.file_name().is_some() => parent.to_owned(),
            _ => Path::new(".").join(path).join(".."),
        };
        if path.is_file() && iceberg::metadata_version(path).is_some() {
            return Some((above(&above(path)), Self::Iceberg(Some(path.to_owned()))));
        }
        let is_inside = [delta::LOG, "metadata", "data"].iter().any(|name| path.ends_with(name));
        let mut folders = std::iter::once(path.to_owned()).chain(is_inside.then(|| above(path)));
        folders.find_map(|folder| Self::in_folder(&folder).map(|log| (folder, log)))
    }
}

pub(super) fn read(
    table: &FoundTable,
    log: &Log,
    metadata_only: bool,
    warnings: &mut Vec<Warning>,
) -> Result<Layout, DataError> {
    let mut layout = match log {
        Log::Delta => delta::read(table, metadata_only)?,
        Log::Iceberg(named) => iceberg::read(table, named.as_deref(), metadata_only, warnings)?,
        Log::Unsupported(format) => {
            return Err(unsupported(&table.folder, format!("the table format {format}")));
        }
    };
    if let Some(twice) = layout.columns.iter().duplicates_by(|column| column.name.to_lowercase()).next() {
        let message = format!("two columns are named `{}`, letter case aside", twice.name);
        return Err(DataError::new(&table.folder, message));
    }
    if let Some(file) = layout.files.iter().find(|file| file.rows > 0 && !is_parquet(&file.path)) {
        let fault = if file.path.exists() { "is not Parquet" } else { "is not here" };
        if !metadata_only {
            let help =
                "copy the whole table; or `--metadata-only` takes rows, sizes and partitions from its log";
            let message = format!("this file of table `{}` {fault}", table.name);
            return Err(DataError::new(&file.path, message).with_help(help));
        }
        let message =
            format!("{} {fault}, so the columns of `{}` have no statistics", file.path.display(), table.name);
        warnings.push(Warning::new(WarningCode::MissingStats, message));
        layout.has_footers = false;
    }
    Ok(layout)
}

fn unsupported(path: &Path, feature: impl Display) -> DataError {
    DataError::new(path, format!("{feature} is not supported")).with_help(DESCRIBE_INSTEAD)
}

fn damaged(path: &Path, cause: impl Display) -> DataError {
    DataError::new(path, cause).with_help("the table may be damaged, or copied in part; copy all of it again")
}

fn read_file(path: &Path) -> Result<Vec<u8>, DataError> {
    std::fs::read(path).map_err(|error| damaged(path, error))
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>, DataError> {
    let paths = folder.read_dir().and_then(|entries| entries.map_ok(|entry| entry.path()).try_collect());
    paths.map_err(|error| DataError::new(folder, error))
}

/// A column of the schema in the log at `path`.
fn column(path: &Path, name: &str, data_type: &Json) -> Result<Column, DataError> {
    let typed = type_name(data_type).and_then(|it| TableColumn::of_type(name, &it).ok());
    let typed = typed.filter(|_| !name.trim().is_empty());
    let typed = typed.ok_or_else(|| unsupported(path, format!("column `{name}` of type {data_type}")))?;
    Ok(Column { type_name: typed.type_name, ..Column::new(name, typed.data_type) })
}

/// Where the file that a log calls `uri` lies here, for the table in `folder` that was written at `location`.
///
/// The log of a copied table still names the old place, so the copy is preferred to an original that may have
/// changed. A file that is found nowhere keeps its URI, for the message.
fn locate(folder: &Path, location: Option<&str>, uri: &str) -> PathBuf {
    let is_absolute = uri.starts_with('/') || uri.split('/').next().is_some_and(|first| first.ends_with(':'));
    let below = location.and_then(|it| uri.strip_prefix(it.trim_end_matches('/'))?.strip_prefix('/'));
    if let Some(relative) = below.or((!is_absolute).then_some(uri)) {
        return folder.join(relative.trim_start_matches('/'));
    }
    let tails = uri.match_indices('/').map(|(at, _)| folder.join(uri[at..].trim_start_matches('/')));
    let as_written = PathBuf::from(uri.strip_prefix("file:").unwrap_or(uri));
    tails.into_iter().find(|path| path.is_file()).unwrap_or(as_written)
}
