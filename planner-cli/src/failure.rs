//! Why a command stopped, and how that is shown.

use std::fmt::Display;
use std::io::{self, Write};
use std::ops::Range;
use std::process::ExitCode;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use crate::source::Source;

/// What ends a command early.
#[derive(Debug)]
pub enum Failure {
    /// Bad input: exit code 1.
    Input(Problem),
    /// Arguments that do not go together: exit code 2.
    Usage(Problem),
    /// Standard output cannot be written.
    Output(io::Error),
}

/// A message with its place and its likely fix. It is boxed, since most functions may return one.
#[derive(Debug)]
pub struct Problem(Box<Details>);

#[derive(Debug)]
struct Details {
    message: String,
    source: Option<Source>,
    span: Option<Range<usize>>,
    help: Option<String>,
}

impl Problem {
    pub fn new(message: impl ToString) -> Self {
        Self(Box::new(Details { message: message.to_string(), source: None, span: None, help: None }))
    }

    /// A message about a query, a file or a flag that has no place in a text.
    pub fn about(subject: impl Display, message: impl Display) -> Self {
        Self::new(format!("{subject}: {message}"))
    }

    /// Names the file, and underlines these bytes of its text.
    pub fn at(mut self, source: &Source, span: Option<Range<usize>>) -> Self {
        (self.0.source, self.0.span) = (Some(source.clone()), span);
        self
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        self.maybe_help(Some(help.into()))
    }

    /// Replaces the help, if there is a new one.
    pub fn maybe_help(mut self, help: Option<String>) -> Self {
        self.0.help = help.or(self.0.help);
        self
    }

    /// Makes it a fault of the arguments rather than of the input.
    pub fn usage(self) -> Failure {
        Failure::Usage(self)
    }

    /// Prints it as a warning.
    pub fn warn(&self) {
        self.print(Level::WARNING);
    }

    fn print(&self, level: Level<'_>) {
        let Details { message, source, span, help } = &*self.0;
        let mut group = Group::with_title(level.primary_title(message));
        match (source, span) {
            (Some(Source { name, text }), Some(span)) => {
                let span =
                    text.floor_char_boundary(span.start)..text.ceil_char_boundary(span.end.max(span.start));
                let snippet = Snippet::source(&**text).path(&**name);
                group = group.element(snippet.annotation(AnnotationKind::Primary.span(span)));
            }
            (Some(source), None) => group = group.element(Origin::path(&*source.name)),
            (None, _) => {}
        }
        let group = group.elements(help.iter().map(|help| Level::HELP.message(help)));
        let text = Renderer::styled().render(&[group]);
        // anstream drops the colours off a terminal and under NO_COLOR. A failed write has nowhere to be reported.
        let _ = writeln!(anstream::stderr(), "{text}");
    }
}

impl Failure {
    /// Prints the message and returns the exit code.
    pub fn report(self) -> ExitCode {
        let (problem, code) = match self {
            Self::Input(problem) => (problem, 1),
            Self::Usage(problem) => (problem, 2),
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
        Self::Input(problem)
    }
}

/// For writes only: [`Source::read`] names the file that cannot be read.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}
