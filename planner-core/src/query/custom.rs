//! Operators that a library user adds.

use std::fmt::Debug;

use super::OpaqueClause;
use crate::columns::Column;

/// An operator of a library user's own. It has one input, whose columns it passes on unchanged.
pub trait CustomOperator: Debug + Send + Sync {
    /// Its name in a printed plan.
    fn name(&self) -> &str;

    /// The columns that it reads.
    fn reads(&self) -> Vec<Column> {
        Vec::new()
    }

    /// The rows that it returns for so many input rows.
    fn rows(&self, input_rows: Option<f64>) -> Option<f64> {
        input_rows
    }

    /// How its input must be spread over instances.
    fn needs(&self) -> Need {
        Need::Any
    }

    /// Whether its output is still partitioned as its input was.
    fn keeps_partitioning(&self) -> bool {
        true
    }

    /// The clause of SQL that it is, if it is one. No other operator can be written as SQL.
    fn as_clause(&self) -> Option<&OpaqueClause> {
        None
    }
}

/// How an operator needs its input to be spread over instances.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Need {
    /// In any way.
    Any,
    /// All rows on one instance.
    Single,
    /// Rows that are equal in these columns on one instance.
    GroupedBy(Vec<Column>),
}
