//! Standard output.

use std::io::{self, BufWriter, StdoutLock, Write};

/// Where a command writes its results.
pub type Output = BufWriter<StdoutLock<'static>>;

pub fn stdout() -> Output {
    BufWriter::with_capacity(1 << 16, io::stdout().lock())
}

/// Names one of several results in text. `position` counts from 0.
pub fn heading(out: &mut Output, position: usize, name: &str) -> io::Result<()> {
    writeln!(out, "{}==== {}", if position == 0 { "" } else { "\n" }, name.replace(char::is_control, " "))
}
