//! The places in which an expression can stand.

use crate::error::SqlError;
use crate::parse::Locate;

/// Where an expression stands, which decides what it may hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Clause {
    Where,
    /// The `ON` of an inner join.
    InnerOn,
    Having,
    Select,
    Qualify,
    OrderBy,
    AggregateArgument,
    WindowArgument,
    /// A place, by name, that takes no aggregate, window function or subquery.
    Other(&'static str),
}

impl Clause {
    /// Whether it is evaluated on groups, if the block has any.
    pub(super) fn follows_aggregation(self) -> bool {
        matches!(self, Self::Having | Self::Select | Self::Qualify | Self::OrderBy | Self::WindowArgument)
    }

    /// The error for something that cannot stand here.
    pub(super) fn forbids(self, what: &str, place: &impl Locate) -> SqlError {
        let name = match self {
            Self::Where => "WHERE",
            Self::InnerOn => "ON",
            Self::Having => "HAVING",
            Self::Select => "the select list",
            Self::Qualify => "QUALIFY",
            Self::OrderBy => "ORDER BY",
            Self::AggregateArgument => "the argument of an aggregate function",
            Self::WindowArgument => "a window function",
            Self::Other(name) => name,
        };
        SqlError::new(format!("{what} cannot stand in {name}"), place)
    }
}
