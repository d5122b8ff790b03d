//! What can keep a plan from being written.

/// Why a plan cannot be written as SQL.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum WriteError {
    /// The node is not of this plan.
    #[error("the plan has no such node")]
    NoSuchNode,
    /// The plan has an operator, such as a library user's own, that SQL has no words for.
    #[error("the operator `{0}` cannot be written as SQL")]
    Operator(String),
    /// The plan has only a likeness of this construct of the query.
    #[error("{0} cannot be written back with the same meaning")]
    Approximation(String),
    /// A node lacks an input, or reads a column that its inputs do not return.
    #[error("the plan is not valid: {0}")]
    InvalidPlan(String),
}

pub(super) type Result<T> = std::result::Result<T, WriteError>;

pub(super) fn invalid(cause: impl ToString) -> WriteError {
    WriteError::InvalidPlan(cause.to_string())
}
