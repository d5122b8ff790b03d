//! Texts, from memory, files and standard input.

use std::borrow::Cow;
use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use planner_core::Limit;
use planner_core::internal::{format_bytes, nearest};
use planner_io::ReadError;

use crate::{Error, ErrorKind, Result};

/// The largest file that is read whole. Each reader has limits of its own.
const MAX_BYTES: u64 = 1 << 30;
/// The largest query, saved as UTF-16 with two characters at each line's end.
pub(crate) const MAX_QUERY_BYTES: u64 = 4 * Limit::QUERY_BYTES.most as u64;

/// A text, and the name that messages give it. A clone shares the text.
#[derive(Clone)]
pub struct Source {
    name: Arc<str>,
    text: Arc<String>,
    path: Option<Arc<Path>>,
}

impl Source {
    /// A text from memory.
    pub fn new(name: &str, text: &str) -> Self {
        Self { name: name.into(), text: Arc::new(text.trim_start_matches('\u{feff}').to_owned()), path: None }
    }

    /// Reads and decodes a file of up to 1 GB, or standard input for `-`.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::read_at_most(path.as_ref(), MAX_BYTES)
    }

    /// As [`read`](Self::read), for SQL or a query graph: it gives up sooner on a file that is too large to be one.
    pub fn read_query(path: impl AsRef<Path>) -> Result<Self> {
        Self::read_at_most(path.as_ref(), MAX_QUERY_BYTES)
    }

    pub(crate) fn read_at_most(path: &Path, max_bytes: u64) -> Result<Self> {
        Self::decoded(path, Self::bytes_of(path, max_bytes)?)
    }

    /// The bytes of a file, or of standard input for `-`.
    pub(crate) fn bytes_of(path: &Path, max_bytes: u64) -> Result<Vec<u8>> {
        let size = |path: &Path| path.metadata().map_or(0, |metadata| metadata.len());
        let bytes = if path == Path::new("-") {
            read_all(io::stdin(), size(Path::new("/dev/stdin")), max_bytes)
        } else {
            File::open(path).and_then(|file| read_all(file, size(path), max_bytes))
        };
        bytes.map_err(|error| Self::unreadable(path, &error))
    }

    /// Reads a pipe that is already open.
    pub(crate) fn read_pipe(path: &Path, pipe: impl Read) -> Result<Self> {
        Self::decoded(path, read_all(pipe, 0, MAX_BYTES).map_err(|error| Self::unreadable(path, &error))?)
    }

    pub(crate) fn name_of(path: &Path) -> Cow<'_, str> {
        if path == Path::new("-") { "<stdin>".into() } else { path.to_string_lossy() }
    }

    pub(crate) fn unreadable(path: &Path, error: &io::Error) -> Error {
        let is_too_large = error.kind() == io::ErrorKind::FileTooLarge;
        let kind = if is_too_large { ErrorKind::TooLarge } else { ErrorKind::Read };
        Error::new(kind, format!("cannot read `{}`: {error}", Self::name_of(path)))
            .with_help(fix_for(path, error))
    }

    fn decoded(path: &Path, bytes: Vec<u8>) -> Result<Self> {
        let empty = Self::new(&Self::name_of(path), "");
        let text = match planner_io::decode(&bytes).map_err(|error| empty.error(ErrorKind::Read, error))? {
            // A catalog is large, and worth not copying.
            Cow::Borrowed(text) if text.len() == bytes.len() => String::from_utf8(bytes).unwrap_or_default(),
            text => text.trim_start_matches('\u{feff}').to_owned(),
        };
        Ok(Self { text: text.into(), path: Some(path.into()), ..empty })
    }

    /// Its file as it was named, `<stdin>`, or the name that it was given.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// A file that the text names, which is looked for beside it.
    pub(crate) fn sibling(&self, file: impl AsRef<Path>) -> PathBuf {
        self.path.as_deref().and_then(Path::parent).unwrap_or(Path::new("")).join(file)
    }

    /// A reader's error, with its place in this text.
    pub(crate) fn error(&self, kind: ErrorKind, error: ReadError) -> Error {
        Error::new(kind, error.message).at(self, error.span).with_help(error.help)
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source").field("name", &self.name).finish_non_exhaustive()
    }
}

/// `size` is 0 for a pipe, which is read until it passes the limit.
fn read_all(reader: impl Read, size: u64, max_bytes: u64) -> io::Result<Vec<u8>> {
    if size <= max_bytes {
        let mut bytes = Vec::with_capacity(size as usize);
        if reader.take(max_bytes + 1).read_to_end(&mut bytes)? as u64 <= max_bytes {
            return Ok(bytes);
        }
    }
    let message = format!("it is larger than the limit of {}", format_bytes(Some(max_bytes as f64)));
    Err(io::Error::new(io::ErrorKind::FileTooLarge, message))
}

fn fix_for(path: &Path, error: &io::Error) -> Option<String> {
    let name = path.to_string_lossy().to_lowercase();
    let fix = match error.kind() {
        io::ErrorKind::IsADirectory => "name a file in it",
        io::ErrorKind::FileTooLarge => "check that it is the right file, or split it",
        io::ErrorKind::NotFound if name.contains("://") => {
            "only local files are read: copy it here, or mount its file system"
        }
        io::ErrorKind::NotFound if name.contains("select ") => {
            "to give the SQL itself, pipe it in and write `-` for the file"
        }
        io::ErrorKind::NotFound => return Some(format!("did you mean `{}`?", similar_file(path)?.display())),
        _ => return None,
    };
    Some(fix.to_owned())
}

fn similar_file(path: &Path) -> Option<PathBuf> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut names: Vec<String> =
        folder.read_dir().ok()?.flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort_unstable();
    Some(path.with_file_name(nearest(path.file_name()?.to_str()?, names.iter().map(|name| &**name))?))
}
