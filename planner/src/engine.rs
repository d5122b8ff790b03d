//! Finds an engine's description.

use std::path::Path;

use planner_core::Engine;
use planner_io::built_in_engine;

use crate::{Error, ErrorKind, Result, Source};

const MAX_BYTES: u64 = 4 << 20;

/// A built-in engine by its name, or the description in a file.
pub fn engine(name_or_path: impl AsRef<Path>) -> Result<Engine> {
    let path = name_or_path.as_ref();
    let is_json = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
    built_in_engine(&path.to_string_lossy()).or_else(|unknown| {
        if !is_json && !path.exists() && path != Path::new("-") {
            return Err(Error::new(ErrorKind::Setting, unknown.message).with_help(unknown.help));
        }
        read_engine(&Source::read_at_most(path, MAX_BYTES)?)
    })
}

/// Reads a description, which need give only the fields that differ from a built-in engine's.
pub fn read_engine(source: &Source) -> Result<Engine> {
    planner_io::read_engine(source.text()).map_err(|error| source.error(ErrorKind::Engine, error))
}
