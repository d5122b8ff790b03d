//! What can be wrong with a SQL text, and where.

use std::ops::Range;

use planner_core::QueryError;

use crate::parse::Locate;

/// SQL that cannot be read or planned.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct SqlError {
    /// What kind of fault it is.
    pub kind: SqlErrorKind,
    /// What is wrong.
    pub message: String,
    /// The bytes of the text that it concerns.
    pub span: Range<usize>,
    /// The likely fix.
    pub help: Option<String>,
}

/// The kinds of [`SqlError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SqlErrorKind {
    /// The catalog lacks a table.
    UnknownTable,
    /// The SQL may be valid, but the planner does not read it.
    Unsupported,
    /// The text cannot be parsed.
    Syntax,
    /// The text holds no query.
    NoQuery,
    /// Anything else.
    Invalid,
}

pub(crate) type Result<T> = std::result::Result<T, SqlError>;

impl SqlError {
    pub(crate) fn new(message: impl Into<String>, place: &impl Locate) -> Self {
        Self { kind: SqlErrorKind::Invalid, message: message.into(), span: place.locate(), help: None }
    }

    pub(crate) fn unsupported(what: &str, place: &impl Locate) -> Self {
        Self { kind: SqlErrorKind::Unsupported, ..Self::new(format!("{what} is not supported"), place) }
    }

    pub(crate) fn of(error: &QueryError, place: &impl Locate) -> Self {
        let kind = match error {
            QueryError::UnknownTable { .. } => SqlErrorKind::UnknownTable,
            _ => SqlErrorKind::Invalid,
        };
        Self { kind, help: error.help(), ..Self::new(error.to_string(), place) }
    }

    /// The same error, for SQL that some engines accept.
    pub(crate) fn into_unsupported(self) -> Self {
        Self { kind: SqlErrorKind::Unsupported, ..self }
    }

    pub(crate) fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub(crate) fn suggest(self, name: Option<&str>) -> Self {
        Self { help: name.map(|name| format!("did you mean `{name}`?")).or(self.help), ..self }
    }
}

/// Gives an error of the query builder its place in the text.
pub(crate) trait At<T> {
    fn at(self, place: &impl Locate) -> Result<T>;
}

impl<T> At<T> for std::result::Result<T, QueryError> {
    fn at(self, place: &impl Locate) -> Result<T> {
        self.map_err(|error| SqlError::of(&error, place))
    }
}

/// Fails on the first of these constructs that is present.
pub(crate) fn refuse(constructs: &[(bool, &str)], place: &impl Locate) -> Result<()> {
    match constructs.iter().find(|(is_present, _)| *is_present) {
        Some((_, what)) => Err(SqlError::unsupported(what, place)),
        None => Ok(()),
    }
}
