//! Standard output.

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
pub fn write_each<T>(
    out: &mut Output,
    results: &[(String, T)],
    write: impl Fn(&T, &mut Output) -> io::Result<()>,
) -> io::Result<()> {
    for (position, (name, result)) in results.iter().enumerate() {
        if results.len() > 1 {
            heading(out, position, name)?;
        }
        write(result, out)?;
    }
    Ok(())
}
