//! Hive-style partitions: folders named `key=value`.

use std::path::Path;

use itertools::Itertools;
use percent_encoding::percent_decode_str;
use planner_core::internal::same_name;
use planner_core::{DataType, Partition, Value};
use rustc_hash::FxHashMap;

use super::DataError;
use super::cell::Cell;
use super::layout::{Column, DataFile};
use crate::catalog::literal::{parse_partition_value, partition_type};

/// The key and the value in the name of a partition's folder.
pub(super) fn key_and_value(folder: &Path) -> Option<(String, String)> {
    let (key, value) =
        folder.file_name()?.to_str()?.split_once('=').filter(|(key, _)| !key.trim().is_empty())?;
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    Some((decoded(key), decoded(value)))
}

/// Gives each file the values in its path below `folder`, and appends their columns to `columns`.
pub(super) fn assign(
    folder: &Path,
    files: &mut [DataFile],
    columns: &mut Vec<Column>,
) -> Result<(), DataError> {
    let paths: Vec<Vec<(String, String)>> = files.iter().map(|file| levels(folder, &file.path)).collect();
    let Some(first) = paths.first() else { return Ok(()) };
    let keys = |levels: &[(String, String)]| levels.iter().map(|(key, _)| key.to_lowercase()).collect_vec();
    if let Some(odd) = paths.iter().position(|levels| keys(levels) != keys(first)) {
        let (here, there) = (keys(&paths[odd]).join(", "), keys(first).join(", "));
        let message = format!("is partitioned by ({here}), but {} by ({there})", files[0].path.display());
        return Err(DataError::new(&files[odd].path, message).with_help("move the stray files away"));
    }
    if !keys(first).iter().all_unique() {
        return Err(DataError::new(&files[0].path, "the path has a partition key twice"));
    }
    for (level, (name, _)) in first.iter().enumerate() {
        // Some writers store the column in the files too, which tells its type.
        let stored =
            columns.iter().position(|column| same_name(&column.name, name)).map(|i| columns.remove(i));
        let texts = paths.iter().map(|levels| &*levels[level].1);
        let stored = stored.map(|column| column.data_type).filter(|&stored| stored != DataType::Opaque);
        let data_type = stored.unwrap_or_else(|| partition_type(texts.clone()));
        for (file, text) in files.iter_mut().zip(texts) {
            file.partition.push(value(&file.path, name, text, data_type)?);
        }
        columns.push(Column { partition_level: Some(level), ..Column::new(name, data_type) });
    }
    Ok(())
}

fn levels(folder: &Path, file: &Path) -> Vec<(String, String)> {
    let below = file.strip_prefix(folder).ok().and_then(Path::parent);
    below.into_iter().flatten().filter_map(|name| key_and_value(name.as_ref())).collect()
}

fn value(path: &Path, key: &str, text: &str, data_type: DataType) -> Result<Value, DataError> {
    parse_partition_value(text, data_type)
        .ok_or_else(|| DataError::new(path, format!("`{key}={text}` in the path is not of type {data_type}")))
}

/// The partitions of `files` in the order of their values.
pub(super) fn list(files: &[DataFile]) -> Vec<Partition> {
    let mut partitions: FxHashMap<&[Value], Partition> = FxHashMap::default();
    for file in files.iter().filter(|file| !file.partition.is_empty()) {
        let partition =
            partitions.entry(&file.partition).or_insert_with(|| Partition::new(file.partition.clone()));
        *partition.rows.get_or_insert(0) += file.rows;
        partition.bytes = Some(partition.bytes.unwrap_or(0).saturating_add(file.bytes));
        *partition.files.get_or_insert(0) += 1;
    }
    let ordered = partitions
        .into_iter()
        .sorted_by_cached_key(|(values, _)| values.iter().map(Cell::from).collect_vec());
    ordered.map(|(_, partition)| partition).collect()
}
