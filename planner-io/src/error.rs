//! The one error of every reader.

use std::ops::Range;

use planner_core::QueryError;

/// An input that cannot be read: the cause, the place and the likely fix.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct ReadError {
    /// What is wrong.
    pub message: String,
    /// The bytes of the text that are at fault, if the fault has a place.
    pub span: Option<Range<usize>>,
    /// What to do about it.
    pub help: Option<String>,
}

impl ReadError {
    /// An error without a place or a fix.
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), span: None, help: None }
    }

    /// The same error at a place in the text.
    #[must_use]
    pub(crate) fn at(self, span: impl Into<Option<Range<usize>>>) -> Self {
        Self { span: span.into(), ..self }
    }

    /// The same error with a likely fix.
    #[must_use]
    pub(crate) fn with_help(self, help: impl Into<Option<String>>) -> Self {
        Self { help: help.into(), ..self }
    }

    /// Moves the error of an excerpt into the whole text, in which the excerpt starts at `offset`.
    pub(crate) fn shifted(self, offset: usize) -> Self {
        Self { span: self.span.map(|span| span.start + offset..span.end + offset), ..self }
    }
}

impl From<planner_review::ReadError> for ReadError {
    fn from(error: planner_review::ReadError) -> Self {
        Self::new(error.to_string()).with_help(error.help())
    }
}

impl From<QueryError> for ReadError {
    fn from(error: QueryError) -> Self {
        Self::new(error.to_string()).with_help(error.help())
    }
}
