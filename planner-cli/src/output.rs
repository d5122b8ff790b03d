//! Standard output.

use std::io::{self, BufWriter, StdoutLock};

/// Where a command writes its results.
pub type Output = BufWriter<StdoutLock<'static>>;

pub fn stdout() -> Output {
    BufWriter::with_capacity(1 << 16, io::stdout().lock())
}
