//! An event log on disk: one file, or the parts of a rolling log in a folder.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};

use super::{Reader, codec, is_log};
use crate::ReadError;
use crate::model::RecordedPlan;

const BUFFER: usize = 256 << 10;
/// A longer line is passed over, to bound the memory. Those of very large plans have some megabytes.
const MAX_LINE: u64 = 64 << 20;
/// The bytes that are unpacked to see whether a file is a log.
const HEAD: u64 = 4096;

/// Spark's event log, which is streamed rather than held in memory.
#[derive(Clone, Debug)]
pub struct EventLog {
    /// Oldest first.
    parts: Vec<PathBuf>,
}

impl EventLog {
    /// The log that a path names, if it is one: a file in any of Spark's codecs, the folder of a rolling log, or
    /// Databricks' folder of `eventlog` files.
    pub fn at(path: &Path) -> Option<Self> {
        // A pipe could not be read a second time.
        if path.is_file() {
            return Self::opens(BufReader::new(File::open(path).ok()?))
                .then(|| Self { parts: vec![path.to_owned()] });
        }
        let entries = fs::read_dir(path).ok()?.filter_map(|entry| Some(entry.ok()?.path()));
        let mut parts = Vec::from_iter(entries.filter_map(|path| Some((part_order(&path)?, path))));
        parts.sort();
        // A compacted part replaces all before it.
        let first = parts.iter().rposition(|(_, path)| path.extension().is_some_and(|it| it == "compact"));
        let parts = Vec::from_iter(parts.into_iter().skip(first.unwrap_or(0)).map(|(_, path)| path));
        Self::at(parts.first()?).map(|_| Self { parts })
    }

    /// Whether these are the first bytes of a log, in any of Spark's codecs.
    pub fn opens(bytes: impl BufRead) -> bool {
        let mut head = Vec::new();
        let unpacked = codec::unpacked(bytes).and_then(|unpacked| unpacked.take(HEAD).read_to_end(&mut head));
        // A file that breaks off in its first block is taken for one, so that it is reported as damaged.
        is_log(&String::from_utf8_lossy(&head))
            || unpacked.is_err_and(|error| head.is_empty() && error.kind() == ErrorKind::UnexpectedEof)
    }

    /// The bytes of its files.
    pub fn bytes(&self) -> u64 {
        self.parts.iter().filter_map(|path| path.metadata().ok()).map(|metadata| metadata.len()).sum()
    }

    /// The executions that have a join. `progress` is told of the bytes of each piece of a file that is read.
    pub fn read(&self, progress: &dyn Fn(u64)) -> Result<Vec<RecordedPlan>, ReadError> {
        let mut reader = Reader::default();
        for path in &self.parts {
            let name = path.display().to_string();
            match File::open(path) {
                Ok(file) => {
                    reader.read_part(BufReader::with_capacity(BUFFER, Counted { file, progress }), &name)
                }
                Err(error) => return Err(ReadError::DamagedLog { file: name, cause: error.to_string() }),
            }
        }
        reader.finish()
    }

    /// The executions that have a join, in a log that comes as a stream. `name` is for messages.
    pub fn read_stream(stream: impl BufRead, name: &str) -> Result<Vec<RecordedPlan>, ReadError> {
        let mut reader = Reader::default();
        reader.read_part(stream, name);
        reader.finish()
    }
}

/// Where a file belongs among a log's parts; `None` if it is no part.
fn part_order(path: &Path) -> Option<(u64, String)> {
    let name = path.file_name()?.to_str().filter(|_| path.is_file())?;
    if let Some(rest) = name.strip_prefix("events_") {
        return Some((rest.split('_').next()?.parse().ok()?, String::new()));
    }
    // Databricks puts the time in the name of each part but the newest.
    match name.split('.').next()?.strip_prefix("eventlog")? {
        "" => Some((u64::MAX, String::new())),
        time => time.starts_with("-20").then(|| (0, time.to_owned())),
    }
}

impl Reader {
    fn read_part(&mut self, packed: impl BufRead, name: &str) {
        let mut lines_read = 0;
        let result = codec::unpacked(packed).and_then(|unpacked| {
            let (mut lines, mut line) = (BufReader::with_capacity(BUFFER, unpacked), Vec::new());
            while lines.by_ref().take(MAX_LINE).read_until(b'\n', &mut line)? > 0 {
                lines_read += 1;
                if line.len() as u64 == MAX_LINE && !line.ends_with(b"\n") {
                    lines.skip_until(b'\n')?;
                    self.note_damage(name, format!("line {lines_read} is longer than {} MB", MAX_LINE >> 20));
                } else {
                    match str::from_utf8(&line) {
                        Ok(line) => self.read(line, name, lines_read),
                        Err(_) => self.read(&String::from_utf8_lossy(&line), name, lines_read),
                    }
                }
                line.clear();
            }
            Ok(())
        });
        match result {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
                self.note_damage(name, format!("it is cut off after line {lines_read}"));
            }
            Err(error) => {
                self.note_damage(name, format!("it cannot be unpacked after line {lines_read} ({error})"))
            }
            Ok(()) => {}
        }
    }
}

struct Counted<'a> {
    file: File,
    progress: &'a dyn Fn(u64),
}

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read(buffer).inspect(|&count| (self.progress)(count as u64))
    }
}
