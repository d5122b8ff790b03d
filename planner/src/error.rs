//! Errors and warnings: the cause, the place and the likely fix.

use std::fmt::{self, Display};
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use planner_core::plan::{Warning, WarningCode};

use crate::Source;

/// A result whose failure is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why there is no result. It displays as the command prints it, without colours.
#[derive(Clone)]
pub struct Error {
    kind: ErrorKind,
    diagnostic: Box<Diagnostic>,
}

/// What is at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file cannot be read, or is no text.
    Read,
    /// A file is past the limit on its size.
    TooLarge,
    /// SQL or a query graph is malformed or unsupported, or names what the catalog lacks.
    Query,
    /// A catalog, or what one is made from, is malformed or missing.
    Catalog,
    /// An engine's description is malformed.
    Engine,
    /// A text holds no plan that can be read.
    RecordedPlan,
    /// A text is not what `plan --format json` writes.
    StoredPlan,
    /// An engine, an option, a statistic or a range does not exist or cannot take its value.
    Setting,
    /// The query has no plan that the engine can run.
    Plan,
    /// The plan cannot be written in the form that was asked for.
    Write,
}

impl ErrorKind {
    /// Its name, such as `too_large`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::TooLarge => "too_large",
            Self::Query => "query",
            Self::Catalog => "catalog",
            Self::Engine => "engine",
            Self::RecordedPlan => "recorded_plan",
            Self::StoredPlan => "stored_plan",
            Self::Setting => "setting",
            Self::Plan => "plan",
            Self::Write => "write",
        }
    }
}

/// A message with its place and its likely fix. By itself it is a warning, and displays as one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Diagnostic {
    /// What is wrong.
    pub message: String,
    /// The text that it is about.
    pub source: Option<Source>,
    /// The bytes of that text that are at fault.
    pub span: Option<Range<usize>>,
    /// What to do about it.
    pub help: Option<String>,
    /// For a warning, its kind.
    pub code: Option<WarningCode>,
}

impl Diagnostic {
    fn new(message: String) -> Self {
        Self { message, source: None, span: None, help: None, code: None }
    }

    /// A warning about a query, a file or a setting.
    pub fn about(subject: impl Display, warning: &Warning) -> Self {
        Self { message: format!("{subject}: {}", warning.message), ..warning.into() }
    }

    pub(crate) fn ignored(message: String) -> Self {
        Self { code: Some(WarningCode::Ignored), ..Self::new(message) }
    }

    /// The warning with the colour codes of a terminal.
    pub fn styled(&self) -> String {
        self.render(Level::WARNING, &Renderer::styled())
    }

    fn render(&self, level: Level<'_>, renderer: &Renderer) -> String {
        let mut group = Group::with_title(level.primary_title(&self.message));
        match (&self.source, &self.span) {
            (Some(source), Some(span)) => {
                let text = source.text();
                let span =
                    text.floor_char_boundary(span.start)..text.ceil_char_boundary(span.end.max(span.start));
                let snippet = Snippet::source(text).path(source.name());
                group = group.element(snippet.annotation(AnnotationKind::Primary.span(span)));
            }
            (Some(source), None) => group = group.element(Origin::path(source.name())),
            (None, _) => {}
        }
        renderer.render(&[group.elements(self.help.iter().map(|help| Level::HELP.message(help)))])
    }
}

impl From<&Warning> for Diagnostic {
    fn from(warning: &Warning) -> Self {
        Self { code: Some(warning.code), ..Self::new(warning.message.clone()) }
    }
}

impl Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(Level::WARNING, &Renderer::plain()))
    }
}

impl Error {
    /// An error without a place or a fix.
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, diagnostic: Box::new(Diagnostic::new(message.to_string())) }
    }

    /// An error about a query, a file or a setting that has no place in a text.
    pub(crate) fn about(kind: ErrorKind, subject: impl Display, message: impl Display) -> Self {
        Self::new(kind, format_args!("{subject}: {message}"))
    }

    /// Names the file, and underlines these bytes of its text.
    pub(crate) fn at(mut self, source: &Source, span: Option<Range<usize>>) -> Self {
        (self.diagnostic.source, self.diagnostic.span) = (Some(source.clone()), span);
        self
    }

    /// Replaces the help, if there is a new one.
    pub(crate) fn with_help(mut self, help: Option<impl Into<String>>) -> Self {
        self.diagnostic.help = help.map(Into::into).or(self.diagnostic.help);
        self
    }

    /// What is at fault.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The message, the place and the fix.
    pub fn diagnostic(&self) -> &Diagnostic {
        &self.diagnostic
    }

    /// The error with the colour codes of a terminal.
    pub fn styled(&self) -> String {
        self.diagnostic.render(Level::ERROR, &Renderer::styled())
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.diagnostic.render(Level::ERROR, &Renderer::plain()))
    }
}

/// A `main` that returns the error prints this, so it is the message too.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {self}", self.kind)
    }
}

impl std::error::Error for Error {}
