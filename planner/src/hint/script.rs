//! A user's script as it was saved: its line ends, byte-order mark and encoding all come back.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use planner_io::Encoding;

use crate::source::MAX_QUERY_BYTES;
use crate::{Error, ErrorKind, Result, Source};

/// A script to edit. Unlike a [`Source`], it keeps every byte.
#[derive(Clone, Debug)]
pub struct Script {
    pub(super) name: String,
    pub(super) text: String,
    pub(super) encoding: Encoding,
    path: Option<PathBuf>,
}

impl Script {
    /// A script from memory.
    pub fn new(name: &str, text: &str) -> Self {
        Self { name: name.to_owned(), text: text.to_owned(), encoding: Encoding::Utf8, path: None }
    }

    /// Reads a file, or standard input for `-`.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let (name, bytes) = (Source::name_of(path).into_owned(), Source::bytes_of(path, MAX_QUERY_BYTES)?);
        let (encoding, text) =
            Encoding::read(&bytes).map_err(|error| Source::new(&name, "").error(ErrorKind::Read, error))?;
        Ok(Self { name, text: text.into_owned(), encoding, path: (path != "-").then(|| path.into()) })
    }

    /// Its file as it was named, `<stdin>`, or the name that it was given.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Puts a text in the place of the file, so that a reader sees all of the old one or all of the new.
    pub(super) fn replace(&self, text: &str) -> Result<()> {
        let replace = || {
            // The file that a link points to is replaced, not the link.
            let path = self.path.as_ref().ok_or_else(|| io::Error::other("it is no file"))?.canonicalize()?;
            let (metadata, new) = (path.metadata()?, self.encoding.write(text));
            if !metadata.is_file() || metadata.permissions().readonly() {
                return Err(io::Error::other("it is read-only, or no regular file"));
            }
            match fs::read(&path)? {
                // It was named twice.
                now if now == new => return Ok(()),
                now if now == self.encoding.write(&self.text) => {}
                _ => return Err(io::Error::other("it has changed since it was read")),
            }
            let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
            draft.write_all(&new)?;
            draft.as_file().set_permissions(metadata.permissions())?;
            draft.as_file().sync_all()?;
            draft.persist(&path).map(drop).map_err(|failure| failure.error)
        };
        replace().map_err(|error| {
            Error::new(ErrorKind::Write, format!("cannot write `{}`: {error}", self.name))
                .with_help(Some("the file is as it was; without --write, the edited script is printed"))
        })
    }
}
