//! Messages and exit codes.

use std::io::{self, IsTerminal, Write};
use std::path::Path;

use indicatif::{ProgressBar, ProgressStyle};
use planner::{Diagnostic, Error, ErrorKind, Session};

/// What ends a command early.
#[derive(Debug)]
pub enum Failure {
    /// Bad input: exit code 1.
    Input(Error),
    /// Arguments that make no sense: exit code 2.
    Usage(Error),
    /// Standard output cannot be written.
    Output(io::Error),
}

impl Failure {
    /// Prints the message and returns the exit code.
    pub fn report(self) -> u8 {
        let (error, code) = match self {
            Self::Input(error) => (error, 1),
            Self::Usage(error) => (error, 2),
            // The reader, such as `head`, has all that it wants.
            Self::Output(error) if error.kind() == io::ErrorKind::BrokenPipe => return 0,
            Self::Output(error) => {
                (Error::new(ErrorKind::Write, format!("cannot write the output: {error}")), 1)
            }
        };
        print(&error.styled());
        code
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Input(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

pub fn warn(warnings: impl IntoIterator<Item = Diagnostic>) {
    warnings.into_iter().for_each(|warning| print(&warning.styled()));
}

/// Prints what the session had to say on the way to a result, which may explain a failure.
pub fn with_warnings<T>(session: &Session, result: T) -> T {
    warn(session.take_warnings());
    result
}

/// Says why nothing happens, if the command is about to wait for a person.
pub fn prompt(paths: &[impl AsRef<Path>]) {
    if paths.iter().any(|path| path.as_ref() == Path::new("-")) && io::stdin().is_terminal() {
        print("Reading standard input: paste the text, then press Ctrl-D.");
    }
}

/// It draws nothing unless standard error is a terminal.
pub fn progress_bar(activity: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(&format!("{activity} {{wide_bar}} {{percent}}%, {{eta}} left"));
    ProgressBar::no_length().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}

/// anstream drops the colours off a terminal and under `NO_COLOR`. A failed write has nowhere to be reported.
fn print(message: &str) {
    _ = writeln!(anstream::stderr(), "{message}");
}
