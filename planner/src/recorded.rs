//! Opens an input that may be an event log, which is streamed where any other is read whole.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use planner_review::{EventLog, RecordedPlan};

use crate::{ErrorKind, Result, Source};

/// Enough for the first block of any codec.
const HEAD_BYTES: u64 = 512 << 10;

pub(crate) enum Input {
    Text(Source),
    /// The log's queries that have a join. The source has only its name.
    Log(Source, Vec<RecordedPlan>),
}

/// `progress` is told the bytes of a log that are read, and its size.
pub(crate) fn open(path: &Path, progress: &dyn Fn(u64, u64)) -> Result<Input> {
    let name = Source::name_of(path);
    let plans = if let Some(log) = EventLog::at(path) {
        let (done, total) = (std::cell::Cell::new(0), log.bytes());
        log.read(&|bytes| {
            done.set(done.get() + bytes);
            progress(done.get(), total);
        })
    } else {
        // A pipe can be read only once, so what is seen of it has to be put back.
        let mut pipe: Box<dyn Read> = match path {
            _ if path == Path::new("-") => Box::new(io::stdin()),
            _ if path.is_file() || path.is_dir() => return Source::read(path).map(Input::Text),
            _ => Box::new(File::open(path).map_err(|error| Source::unreadable(path, &error))?),
        };
        let mut head = Vec::new();
        pipe.by_ref()
            .take(HEAD_BYTES)
            .read_to_end(&mut head)
            .map_err(|error| Source::unreadable(path, &error))?;
        let whole = head.as_slice().chain(pipe);
        if !EventLog::opens(head.as_slice()) {
            return Source::read_pipe(path, whole).map(Input::Text);
        }
        EventLog::read_stream(BufReader::new(whole), &name)
    };
    let source = Source::new(&name, "");
    let plans = plans.map_err(|error| source.error(ErrorKind::RecordedPlan, error.into()))?;
    Ok(Input::Log(source, plans))
}
