//! Standard output.

use std::io::{self, BufWriter, StdoutLock, Write};

use clap::ValueEnum;

/// How a review or a what-if is printed.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Html,
}

/// Where a command writes its results.
pub type Output = BufWriter<StdoutLock<'static>>;

pub fn stdout() -> Output {
    BufWriter::with_capacity(1 << 16, io::stdout().lock())
}

/// Names a result in text, if it is one of several. `position` counts from 0.
pub fn heading(out: &mut Output, position: Option<usize>, name: &str) -> io::Result<()> {
    let Some(position) = position else { return Ok(()) };
    writeln!(out, "{}==== {}", if position == 0 { "" } else { "\n" }, name.replace(char::is_control, " "))
}
