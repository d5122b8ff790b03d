//! The sizes past which the planner refuses an input, so that none can exhaust time, memory or the stack.

use crate::error::QueryError;

/// One bound on the size of an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limit {
    /// What is counted.
    pub name: &'static str,
    /// The largest count that is accepted.
    pub most: usize,
}

impl Limit {
    /// Bytes of one SQL text or query graph.
    pub const QUERY_BYTES: Self = Self { name: "bytes in a query file", most: 16 << 20 };
    /// Words, literals and signs of one SQL text.
    pub const TOKENS: Self = Self { name: "tokens in a SQL text", most: 1_000_000 };
    /// Levels of parentheses, subqueries or views inside each other.
    pub const NESTING: Self = Self { name: "levels of nesting", most: 200 };
    /// Levels of one expression. Chains of `AND` and `OR` count as a few levels, however long.
    pub const EXPRESSION_DEPTH: Self = Self { name: "levels in an expression", most: 1000 };
    /// Operators and operands of one expression, with views expanded.
    pub const EXPRESSION_SIZE: Self = Self { name: "terms in an expression", most: 2_000_000 };
    /// Operators, operands and columns of all expressions of one query, with views expanded.
    pub const TERMS: Self = Self { name: "terms after views are expanded", most: 5_000_000 };
    /// Operators of one query, with views expanded.
    pub const NODES: Self = Self { name: "plan nodes after views are expanded", most: 100_000 };
    /// Columns of all operators of one query, with views expanded.
    pub const COLUMNS: Self = Self { name: "columns after views are expanded", most: 2_000_000 };
    /// Inputs of one run of inner joins.
    pub const JOINED_TABLES: Self = Self { name: "tables in one join", most: 2000 };
    /// Sets of one `ROLLUP`, `CUBE` or `GROUPING SETS`.
    pub const GROUPING_SETS: Self = Self { name: "grouping sets", most: 64 };
    /// Hosts of a cluster.
    pub const HOSTS: Self = Self { name: "hosts", most: 100_000 };
    /// Hosts of all fragments of a plan that is printed as JSON, which lists each.
    pub const PLACEMENTS: Self = Self { name: "placements in a JSON plan", most: 10_000_000 };

    /// Fails with an error that names this limit if `count` is past it.
    #[doc(hidden)]
    pub fn check(self, count: usize) -> Result<(), QueryError> {
        if count > self.most { Err(QueryError::TooLarge(self)) } else { Ok(()) }
    }
}
