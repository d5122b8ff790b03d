//! The clauses that decide no join, and that the planner carries without understanding them.

use itertools::Itertools;

use super::CustomOperator;
use crate::columns::Column;
use crate::expr::Expr;

/// A clause that stays where it was written, whole.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OpaqueClause {
    /// Where it stands in a `SELECT`.
    pub kind: ClauseKind,
    /// Its expressions, each with the number of columns that it adds.
    pub items: Vec<(Expr, usize)>,
    /// A guess at the rows that it returns for each one that it reads.
    pub growth: f64,
    /// Whether a condition on its input's columns may be tested below it.
    pub passes_filters: bool,
}

/// The kinds of [`OpaqueClause`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClauseKind {
    /// Select items that call a generator, or a function that may be one, or an aggregate, or volatile.
    Select,
    /// A function of each row, whose rows are joined to that row.
    Lateral {
        /// The name of its rows.
        alias: String,
        /// Whether a row for which it returns none stays.
        is_outer: bool,
        /// Whether it is written `LATERAL VIEW`.
        is_view: bool,
    },
    /// `DISTRIBUTE BY`, `SORT BY`, or a view's `ORDER BY`. The item is the whole clause.
    Layout,
    /// A sample of the rows.
    Sample,
}

impl OpaqueClause {
    /// A clause that returns each row once, and lets conditions pass.
    pub fn new(kind: ClauseKind, items: Vec<(Expr, usize)>) -> Self {
        Self { kind, items, growth: 1.0, passes_filters: true }
    }
}

impl CustomOperator for OpaqueClause {
    fn name(&self) -> &str {
        match self.kind {
            ClauseKind::Select => "opaque_select",
            ClauseKind::Lateral { .. } => "lateral_view",
            ClauseKind::Layout => "layout",
            ClauseKind::Sample => "sample",
        }
    }

    fn reads(&self) -> Vec<Column> {
        self.items.iter().flat_map(|(item, _)| item.columns()).unique().collect()
    }

    fn rows(&self, input_rows: Option<f64>) -> Option<f64> {
        input_rows.map(|rows| (rows * self.growth).ceil())
    }

    fn keeps_partitioning(&self) -> bool {
        self.kind != ClauseKind::Layout
    }

    fn as_clause(&self) -> Option<&OpaqueClause> {
        Some(self)
    }
}
