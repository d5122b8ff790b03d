//! A `SELECT` that is still open to more clauses, and what the columns of the plan mean in it.

use std::sync::Arc;

use planner_core::Column;
use planner_core::expr::{AggregateCall, Expr, SortKey, WindowCall};
use planner_core::plan::JoinKind;
use rustc_hash::FxHashMap;

/// The clauses of one `SELECT`, but for its select list, which its reader decides.
#[derive(Default)]
pub(super) struct Block {
    /// What it is called if it becomes a view.
    pub label: String,
    /// The columns of its rows.
    pub columns: Vec<Column>,
    pub from: Option<Source>,
    pub joins: Vec<Joined>,
    /// Views that `filter` or `not_in` read. Impala joins them last, so no join can follow.
    pub subqueries: Vec<Source>,
    pub filter: Vec<Expr>,
    pub not_in: Vec<NotIn>,
    pub group_by: Option<GroupBy>,
    pub having: Vec<Expr>,
    pub has_windows: bool,
    pub lateral: Option<Lateral>,
    /// `DISTRIBUTE BY` or its like, whole.
    pub layout: Option<Expr>,
    /// The hints that are not about joins.
    pub hints: Vec<String>,
    pub order_by: Vec<SortKey>,
    pub limit: Option<u64>,
    pub offset: u64,
}

impl Block {
    pub fn reading(source: Source, label: String, columns: Vec<Column>) -> Self {
        Self { label, columns, from: Some(source), ..Self::default() }
    }

    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        let joined = self.joins.iter().map(|joined| &joined.source);
        self.from.iter().chain(joined).chain(&self.subqueries).chain(self.lateral.iter().map(|it| &it.source))
    }

    pub fn shares_alias(&self, other: &Self) -> bool {
        self.sources()
            .any(|ours| other.sources().any(|theirs| ours.alias.eq_ignore_ascii_case(&theirs.alias)))
    }

    pub fn is_limited(&self) -> bool {
        self.limit.is_some() || self.offset > 0
    }

    /// Whether window functions or an order can still be added.
    pub fn is_open(&self) -> bool {
        self.from.is_some() && !self.is_limited()
    }

    /// Whether it has nothing but `FROM` and `WHERE`.
    pub fn is_ungrouped(&self) -> bool {
        self.is_open() && self.group_by.is_none() && !self.has_windows
    }

    /// Applies an offset and a limit after those that it has.
    pub fn cut(&mut self, offset: u64, limit: Option<u64>) {
        let left = self.limit.map(|rows| rows.saturating_sub(offset));
        self.limit = left.into_iter().chain(limit).min();
        self.offset = self.offset.saturating_add(offset);
    }
}

pub(super) type SourceId = usize;

/// A table or a view in a `FROM` clause.
pub(super) struct Source {
    pub id: SourceId,
    /// As it is written.
    pub name: String,
    pub alias: String,
    /// What follows the alias: the names of a table function's columns.
    pub columns: String,
}

/// A function of each row: `before call alias columns`, then `after`.
pub(super) struct Lateral {
    pub before: &'static str,
    pub call: Expr,
    pub source: Source,
    pub after: &'static str,
}

/// How the engine is told to run a join.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Hint {
    Broadcast,
    ShuffleHash,
    Merge,
}

pub(super) struct Joined {
    pub kind: JoinKind,
    pub hint: Option<Hint>,
    pub source: Source,
    pub on: Vec<Expr>,
}

/// `needle NOT IN (SELECT value FROM source WHERE correlation)`.
pub(super) struct NotIn {
    pub needle: Expr,
    pub value: Expr,
    pub source: SourceId,
    pub correlation: Vec<Expr>,
}

pub(super) struct GroupBy {
    pub keys: Vec<Column>,
    /// The positions in `keys` of each grouping set; empty for a plain `GROUP BY`.
    pub sets: Vec<Vec<usize>>,
}

/// What is written for a column, in the block that has it.
#[derive(Clone)]
pub(super) enum Meaning {
    /// A column of a source.
    Field(SourceId, Arc<str>),
    /// The only column of a view with at most one row, as a scalar subquery.
    Scalar(SourceId, Arc<str>),
    /// Another name for a column, which is not itself one.
    Same(Column),
    /// An expression of the select list. No other expression of the block may read it, which keeps the
    /// text from doubling with each view.
    Computed(Expr),
    /// One of the columns of a generator, the first of which is named.
    Generated(Expr, Column),
    Aggregate(AggregateCall),
    Window(WindowCall),
}

/// The meaning of every column. A column is in one open block at a time, so one table serves them all.
#[derive(Default)]
pub(super) struct Meanings(FxHashMap<Column, Meaning>);

impl Meanings {
    pub fn set(&mut self, column: Column, meaning: Meaning) {
        self.0.insert(column, meaning);
    }

    /// Makes a column mean an expression, or be another name for a column.
    pub fn define(&mut self, column: Column, value: &Expr) {
        match value.as_column().map(|other| self.original(other)) {
            Some(original) if original == column => {}
            Some(original) => self.set(column, Meaning::Same(original)),
            None => self.set(column, Meaning::Computed(value.clone())),
        }
    }

    /// The column that this one is another name for, or itself.
    pub fn original(&self, column: Column) -> Column {
        if let Some(&Meaning::Same(original)) = self.0.get(&column) { original } else { column }
    }

    pub fn of(&self, column: Column) -> Option<&Meaning> {
        self.0.get(&self.original(column))
    }

    pub fn is_computed(&self, column: Column) -> bool {
        matches!(self.of(column), Some(Meaning::Computed(_)))
    }

    pub fn is_window(&self, column: Column) -> bool {
        matches!(self.of(column), Some(Meaning::Window(_)))
    }

    pub fn is_constant(&self, expr: &Expr) -> bool {
        match expr.as_column().and_then(|column| self.of(column)) {
            Some(Meaning::Computed(value)) => value.is_constant(),
            _ => expr.is_constant(),
        }
    }

    pub fn reads_computed<'a>(&self, exprs: impl IntoIterator<Item = &'a Expr>) -> bool {
        exprs.into_iter().flat_map(Expr::columns).any(|column| self.is_computed(column))
    }

    pub fn reads_window<'a>(&self, exprs: impl IntoIterator<Item = &'a Expr>) -> bool {
        exprs.into_iter().flat_map(Expr::columns).any(|column| self.is_window(column))
    }
}
