//! Why a command stopped, and how that is shown.

use std::io::{self, Write};
use std::ops::Range;
use std::process::ExitCode;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use crate::source::Source;

/// What ends a command early.
#[derive(Debug)]
pub enum Failure {
    /// Bad input: exit code 1.
    Input(Box<Problem>),
    /// Arguments that do not go together: exit code 2.
    Usage(Box<Problem>),
    /// Standard output cannot be written.
    Output(io::Error),
}

/// A message with its place and its likely fix.
#[derive(Debug)]
pub struct Problem {
    message: String,
    source: Option<Source>,
    span: Option<Range<usize>>,
    help: Option<String>,
}

impl Problem {
    pub fn new(message: impl ToString) -> Self {
        Self { message: message.to_string(), source: None, span: None, help: None }
    }

    /// Names the file, and underlines these bytes of its text.
    pub fn at(self, source: &Source, span: Option<Range<usize>>) -> Self {
        Self { source: Some(source.clone()), span, ..self }
    }

    pub fn help(self, help: impl Into<Option<String>>) -> Self {
        Self { help: help.into(), ..self }
    }

    /// Makes it a fault of the arguments rather than of the input.
    pub fn usage(self) -> Failure {
        Failure::Usage(Box::new(self))
    }

    /// Prints it as a warning.
    pub fn warn(&self) {
        self.print(Level::WARNING);
    }

    fn print(&self, level: Level<'_>) {
        let mut group = Group::with_title(level.primary_title(&self.message));
        match (&self.source, &self.span) {
            (Some(Source { name, text }), Some(span)) => {
                let span =
                    text.floor_char_boundary(span.start)..text.ceil_char_boundary(span.end.max(span.start));
                let snippet = Snippet::source(&**text).path(&**name);
                group = group.element(snippet.annotation(AnnotationKind::Primary.span(span)));
            }
            (Some(source), None) => group = group.element(Origin::path(&*source.name)),
            (None, _) => {}
        }
        let group = group.elements(self.help.iter().map(|help| Level::HELP.message(help)));
        let text = Renderer::styled().render(&[group]);
        // anstream drops the colours off a terminal and under NO_COLOR. A failed write has nowhere to be reported.
        let _ = writeln!(anstream::stderr(), "{text}");
    }
}

impl Failure {
    /// Prints the message and returns the exit code.
    pub fn report(self) -> ExitCode {
        let (problem, code) = match self {
            Self::Input(problem) => (*problem, 1),
            Self::Usage(problem) => (*problem, 2),
            // The reader, such as `head`, has all that it wants.
            Self::Output(error) if error.kind() == io::ErrorKind::BrokenPipe => return ExitCode::SUCCESS,
            Self::Output(error) => (Problem::new(format!("cannot write the output: {error}")), 1),
        };
        problem.print(Level::ERROR);
        ExitCode::from(code)
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::Input(Box::new(problem))
    }
}

/// For writes only: [`Source::read`] names the file that cannot be read.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}
