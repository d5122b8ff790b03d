//! Replays a Delta log: its last whole checkpoint, and every commit after that.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::super::{DataError, damaged, files_in, locate};
use super::actions::{self, Action, Add, DeletionVector, Metadata, Protocol};
use super::decoded;

#[derive(Default)]
pub(super) struct State {
    pub protocol: Option<Protocol>,
    pub metadata: Option<Metadata>,
    /// By decoded path.
    pub files: BTreeMap<String, Add>,
}

pub(super) fn replay(log: &Path) -> Result<State, DataError> {
    let mut state = State::default();
    for path in files_to_replay(log)? {
        let actions = actions::read(&path)?;
        for sidecar in actions.iter().filter_map(|action| action.sidecar.as_ref()) {
            state.apply(actions::read(&locate(&log.join("_sidecars"), None, &decoded(&sidecar.path)))?);
        }
        state.apply(actions);
    }
    Ok(state)
}

impl State {
    /// The actions of one commit have no order. To delete more rows of a file, it removes the file with its old
    /// deletion vector and adds it with the new, so a file is known by both.
    fn apply(&mut self, actions: Vec<Action>) {
        fn identity(vector: &Option<DeletionVector>) -> Option<(&str, Option<u64>)> {
            vector.as_ref().map(|vector| (&*vector.path_or_inline_dv, vector.offset))
        }
        for remove in actions.iter().filter_map(|action| action.remove.as_ref()) {
            let path = decoded(&remove.path);
            if self
                .files
                .get(&path)
                .is_some_and(|add| identity(&add.deletion_vector) == identity(&remove.deletion_vector))
            {
                self.files.remove(&path);
            }
        }
        for Action { add, meta_data, protocol, .. } in actions {
            self.files.extend(add.map(|add| (decoded(&add.path), add)));
            self.metadata = meta_data.or(self.metadata.take());
            self.protocol = protocol.or(self.protocol.take());
        }
    }
}

fn files_to_replay(log: &Path) -> Result<Vec<PathBuf>, DataError> {
    let mut commits: BTreeMap<u64, PathBuf> = BTreeMap::new();
    // By version and number of parts, and then by part.
    let mut checkpoints: BTreeMap<(u64, usize), BTreeMap<usize, PathBuf>> = BTreeMap::new();
    let mut paths = files_in(log)?;
    paths.sort();
    for path in paths {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let words: Vec<&str> = name.split('.').collect();
        let Ok(version) = words[0].parse::<i64>().map(i64::unsigned_abs) else { continue };
        let (part, parts) = match words[1..] {
            ["json"] => {
                commits.insert(version, path);
                continue;
            }
            ["checkpoint", "parquet"] | ["checkpoint", _, "parquet" | "json"] => (1, 1),
            ["checkpoint", part, parts, "parquet"]
                if let (Ok(part), Ok(parts)) = (part.parse(), parts.parse()) =>
            {
                (part, parts)
            }
            _ => continue,
        };
        checkpoints.entry((version, parts)).or_default().insert(part, path);
    }
    let latest = commits.keys().chain(checkpoints.keys().map(|(version, _)| version)).max().copied();
    let latest = latest.ok_or_else(|| damaged(log, "the log has no commits"))?;
    let whole = checkpoints.into_iter().rfind(|((_, parts), files)| files.len() == *parts);
    let (first, mut files) =
        whole.map_or((0, Vec::new()), |((version, _), files)| (version + 1, files.into_values().collect()));
    for version in first..=latest {
        let missing = || {
            damaged(log, format!("the commit of version {version} is missing, and no checkpoint covers it"))
        };
        files.push(commits.remove(&version).ok_or_else(missing)?);
    }
    Ok(files)
}
