//! Standard output.

use std::fmt::Display;
use std::io::{self, BufWriter, StdoutLock, Write};

use clap::ValueEnum;

/// How a review or a what-if is printed.
#[derive(Clone, Copy, ValueEnum)]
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

/// Names one of several results in text. `position` counts from 0.
pub fn heading(out: &mut Output, position: usize, name: &str) -> io::Result<()> {
    writeln!(out, "{}==== {}", if position == 0 { "" } else { "\n" }, name.replace(char::is_control, " "))
}

/// Writes named results as text, with headings if there are several.
pub fn write_each<'a, T: Display + 'a>(
    out: &mut Output,
    results: impl ExactSizeIterator<Item = (&'a String, &'a T)>,
) -> io::Result<()> {
    let has_headings = results.len() > 1;
    for (position, (name, result)) in results.enumerate() {
        if has_headings {
            heading(out, position, name)?;
        }
        write!(out, "{result}")?;
    }
    Ok(())
}
