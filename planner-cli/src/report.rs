//! Messages and exit codes.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use clap::builder::Styles;
use indicatif::{ProgressBar, ProgressStyle};
use planner::{Diagnostic, Error, ErrorKind};

/// What ends a command early.
#[derive(Debug)]
pub enum Failure {
    /// Bad input: exit code 1.
    Input(Error),
    /// Arguments that make no sense: exit code 2.
    Usage(Error),
    /// Under `--keep-going`, inputs that have been reported: exit code 1.
    Some { failed: usize, total: usize },
    /// What `--fail-on` names was found, as this says: exit code 3.
    Found(String),
    /// Standard output cannot be written.
    Output(io::Error),
}

impl Failure {
    pub fn usage(message: &str) -> Self {
        Self::Usage(Error::new(ErrorKind::Setting, message))
    }

    /// Prints the message and returns the exit code.
    pub fn report(self) -> u8 {
        let (error, code) = match self {
            Self::Input(error) => (error, 1),
            Self::Usage(error) => (error, 2),
            Self::Some { failed, total } => {
                return fail(&format!("{failed} of {total} queries or inputs failed"), 1);
            }
            Self::Found(found) => return fail(&format!("--fail-on: found {found}"), 3),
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

fn fail(message: &str, code: u8) -> u8 {
    let style = Styles::styled();
    let style = style.get_error();
    print(&format!("{style}error{style:#}: {message}"));
    code
}

/// Counts what `--fail-on` names.
pub struct Gate(BTreeMap<String, usize>);

impl Gate {
    pub fn new(codes: Vec<String>) -> Self {
        Self(codes.iter().map(|code| (code.to_lowercase(), 0)).collect())
    }

    pub fn see(&mut self, code: &str) {
        self.0.get_mut(code).into_iter().for_each(|count| *count += 1);
    }

    pub fn see_warning(&mut self, warning: &Diagnostic) {
        warning.code.map(|code| code.name()).into_iter().chain(["warning"]).for_each(|code| self.see(code));
    }

    pub fn check(&self) -> Result<(), Failure> {
        let found = self.0.iter().filter(|&(_, &count)| count > 0);
        let found = Vec::from_iter(found.map(|(code, count)| format!("{code} ({count})")));
        if found.is_empty() { Ok(()) } else { Err(Failure::Found(found.join(", "))) }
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
pub fn print(message: &str) {
    _ = writeln!(anstream::stderr(), "{message}");
}
