//! Hive's transactional tables, which keep each write in a folder that is named after its write ids.
//!
//! `base_0000005` has the whole table as of write 5, and `delta_0000006_0000008` the rows of writes 6 to 8.
//! Compaction leaves the folders that it replaces until a cleaner comes by, so those must not be counted.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::DataError;

/// Ordered so that a folder comes before those that it replaces.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Writes {
    first: u64,
    last: Reverse<u64>,
    /// Each statement of a transaction has a folder of its own; a compaction's has no such number.
    statement: Option<u64>,
    compaction: Reverse<u64>,
    deletes: bool,
}

impl Writes {
    pub(super) fn of(folder: &Path) -> Option<Self> {
        let name = folder.file_name()?.to_str()?;
        let (name, compaction) = name.split_once("_v").unwrap_or((name, "0"));
        let (kind, numbers) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
        let ids: Vec<u64> = numbers.split('_').map(|id| id.parse().ok()).collect::<Option<_>>()?;
        let (first, last, statement) = match (kind, &ids[..]) {
            // Hive pads the ids, and `base_2024` may be a table.
            _ if numbers.len() < 7 => return None,
            ("base_", &[last]) => (0, last, None),
            ("delta_" | "delete_delta_", &[first, last, ref rest @ ..]) => {
                (first, last, rest.first().copied())
            }
            _ => return None,
        };
        let (last, compaction) = (Reverse(last), Reverse(compaction.parse().ok()?));
        Some(Self { first, last, statement, compaction, deletes: kind == "delete_delta_" })
    }
}

/// Those of a table's `files` that no compaction or overwrite has replaced.
pub(super) fn current(table: &Path, files: Vec<PathBuf>) -> Result<Vec<PathBuf>, DataError> {
    // Files from before a table became transactional count as write 0.
    let place = |file: &Path| {
        let mut folders = file.ancestors().skip(1).take_while(|&folder| folder != table);
        let found = folders.find_map(|folder| Some((folder.parent()?, Writes::of(folder)?)));
        let (partition, writes) = found.unwrap_or((file.parent().unwrap_or(file), Writes::default()));
        (partition.to_owned(), writes)
    };
    let mut partitions: BTreeMap<PathBuf, BTreeSet<Writes>> = BTreeMap::new();
    for (partition, writes) in files.iter().map(|file| place(file)) {
        partitions.entry(partition).or_default().insert(writes);
    }
    for (partition, folders) in &mut partitions {
        let mut kept: Option<Writes> = None;
        folders.retain(|&writes| {
            let is_sibling =
                |it: Writes| it.last == writes.last && it.statement.and(writes.statement).is_some();
            let is_current = kept.is_none_or(|it| writes.last.0 > it.last.0 || is_sibling(it));
            kept = if is_current { Some(writes) } else { kept };
            is_current
        });
        if folders.iter().any(|writes| writes.deletes) {
            let error = DataError::new(partition, "Hive's `delete_delta` folders are not supported");
            return Err(error.with_help("compact the table first: ALTER TABLE … COMPACT 'major'"));
        }
    }
    let is_current =
        |(partition, writes)| partitions.get::<PathBuf>(&partition).is_some_and(|it| it.contains(&writes));
    Ok(files.into_iter().filter(|file| is_current(place(file))).collect())
}
