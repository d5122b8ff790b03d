//! What can be wrong with a query.

use crate::limits::Limit;
use crate::types::DataType;

/// A query that cannot be built or planned.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum QueryError {
    /// The catalog has no such table.
    #[error("unknown table `{name}`")]
    UnknownTable {
        /// The name as written.
        name: String,
        /// A table with a similar name.
        nearest: Option<String>,
    },
    /// The input has no such column.
    #[error("unknown column `{name}`")]
    UnknownColumn {
        /// The name as written.
        name: String,
        /// A column with a similar name.
        nearest: Option<String>,
    },
    /// There is no such type, or its size is out of range.
    #[error("unknown type `{name}`")]
    UnknownType {
        /// The name as written.
        name: String,
        /// A type with a similar name.
        nearest: Option<String>,
    },
    /// Two values have no common type.
    #[error("cannot combine {0} with {1}")]
    TypeMismatch(DataType, DataType),
    /// An input is past one of the planner's limits.
    #[error("the query is past the limit of {} {}", .0.most, .0.name)]
    TooLarge(Limit),
    /// Anything else that is not allowed.
    #[error("{problem}")]
    Invalid {
        /// What is wrong.
        problem: String,
        /// What to do about it.
        fix: Option<String>,
    },
}

impl QueryError {
    pub(crate) fn invalid(problem: impl Into<String>, fix: impl Into<String>) -> Self {
        Self::Invalid { problem: problem.into(), fix: Some(fix.into()) }
    }

    /// The likely fix, as a sentence for the user.
    pub fn help(&self) -> Option<String> {
        match self {
            Self::UnknownTable { nearest, .. }
            | Self::UnknownColumn { nearest, .. }
            | Self::UnknownType { nearest, .. } => {
                nearest.as_ref().map(|name| format!("did you mean `{name}`?"))
            }
            Self::TypeMismatch(..) => Some("cast one of them to the other's type".to_owned()),
            Self::TooLarge(_) => Some("split the query, or store a part of it in a table".to_owned()),
            Self::Invalid { fix, .. } => fix.clone(),
        }
    }
}
