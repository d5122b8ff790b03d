//! Text files and standard input.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::Path;
use std::rc::Rc;

use planner_io::ReadError;

use crate::failure::Problem;

/// The largest file that is read whole. It stops an endless stream; each reader has limits of its own.
const MOST_BYTES: u64 = 1 << 30;

/// A text and the name that messages give it.
#[derive(Clone, Debug)]
pub struct Source {
    pub name: Rc<str>,
    pub text: Rc<str>,
}

impl Source {
    /// Reads and decodes a file, or standard input for `-`.
    pub fn read(path: &Path) -> Result<Self, Problem> {
        let is_stdin = path == Path::new("-");
        let name: Rc<str> = if is_stdin { "<stdin>".into() } else { path.to_string_lossy().into() };
        if is_stdin && io::stdin().is_terminal() {
            eprintln!("Reading standard input: paste the text, then press Ctrl-D.");
        }
        let bytes = if is_stdin { read_all(io::stdin(), 0) } else { read_file(path) };
        let bytes = bytes.map_err(|error| {
            Problem::new(format!("cannot read `{name}`: {error}")).maybe_help(fix_for(path, &error))
        })?;
        match planner_io::decode(&bytes) {
            Ok(text) => Ok(Self { name, text: text.into() }),
            Err(error) => Err(Self { name, text: "".into() }.blame(error)),
        }
    }

    /// A reader's error, with its place in this text.
    pub fn blame(&self, error: ReadError) -> Problem {
        Problem::new(error.message).at(self, error.span).maybe_help(error.help)
    }
}

fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    read_all(&file, file.metadata()?.len())
}

fn read_all(reader: impl Read, expected: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(expected.min(MOST_BYTES) as usize);
    if reader.take(MOST_BYTES + 1).read_to_end(&mut bytes)? as u64 > MOST_BYTES {
        return Err(io::Error::other("it is larger than 1 GB"));
    }
    Ok(bytes)
}

fn fix_for(path: &Path, error: &io::Error) -> Option<String> {
    if error.kind() == io::ErrorKind::IsADirectory {
        return Some("name the files in it".to_owned());
    }
    if error.kind() != io::ErrorKind::NotFound {
        return None;
    }
    if path.to_string_lossy().contains("://") {
        return Some("only local files are read: copy it here, or mount its file system".to_owned());
    }
    if path.to_string_lossy().to_lowercase().contains("select ") {
        return Some("to give the SQL itself, pipe it in and write `-` for the file".to_owned());
    }
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut names: Vec<String> =
        folder.read_dir().ok()?.flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort_unstable();
    let nearest =
        planner_core::internal::nearest(path.file_name()?.to_str()?, names.iter().map(|name| &**name))?;
    Some(format!("did you mean `{}`?", path.with_file_name(nearest).display()))
}
