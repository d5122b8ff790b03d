//! Functions over many rows: aggregates and window functions.

use std::sync::Arc;

use super::{Expr, Spelling, typing};
use crate::error::QueryError;
use crate::types::DataType;

/// A call of an aggregate function. `count(*)` has no arguments.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct AggregateCall {
    /// The function's name, in lower case.
    pub name: Arc<str>,
    /// The arguments.
    pub args: Vec<Expr>,
    /// Whether equal arguments count once.
    pub distinct: bool,
    /// The type of the result.
    pub data_type: DataType,
    /// Its text, if it has more than a name and arguments. The operands of its `FILTER` or `ORDER BY` are then the
    /// last of `args`.
    pub spelling: Option<Arc<Spelling>>,
}

impl AggregateCall {
    /// Checks and types a call. A name that the planner does not know gives [`DataType::Unknown`].
    pub fn new(name: &str, mut args: Vec<Expr>) -> Result<Self, QueryError> {
        let name: Arc<str> = name.to_lowercase().into();
        if &*name == "count" && matches!(&args[..], [arg] if arg.as_value().is_some_and(|v| !v.is_null())) {
            args.clear();
        }
        let data_type = typing::aggregate_type(&name, &args)?;
        Ok(Self { name, args, distinct: false, data_type, spelling: None })
    }

    /// The same with `DISTINCT`, which changes nothing for `min` and `max`.
    pub fn new_distinct(name: &str, args: Vec<Expr>) -> Result<Self, QueryError> {
        let call = Self::new(name, args.clone())?;
        Ok(Self { distinct: !matches!(&*call.name, "min" | "max") && !args.is_empty(), args, ..call })
    }

    /// Whether `name`, in lower case, is a built-in aggregate function.
    #[doc(hidden)]
    pub fn is_aggregate(name: &str) -> bool {
        typing::is_aggregate(name)
    }

    /// Whether this is `grouping()` or `grouping_id()`, which reads the grouping set, not the rows.
    #[doc(hidden)]
    pub fn is_grouping(&self) -> bool {
        matches!(&*self.name, "grouping" | "grouping_id")
    }
}

/// A key of an ordering.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct SortKey {
    /// What is compared.
    pub expr: Expr,
    /// Whether the greatest comes first.
    pub descending: bool,
    /// Where NULLs go, if the query says. Impala treats NULL as the greatest value; other engines differ.
    pub nulls_first: Option<bool>,
}

impl SortKey {
    /// An ascending key.
    pub fn ascending(expr: impl Into<Expr>) -> Self {
        Self { expr: expr.into(), descending: false, nulls_first: None }
    }

    /// A descending key.
    pub fn descending(expr: impl Into<Expr>) -> Self {
        Self { descending: true, ..Self::ascending(expr) }
    }

    /// Whether NULLs come first, by Impala's rule unless the query says.
    pub fn puts_nulls_first(&self) -> bool {
        self.nulls_first.unwrap_or(self.descending)
    }
}

/// A call of a function with `OVER`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct WindowCall {
    /// The function and its arguments.
    pub call: AggregateCall,
    /// `PARTITION BY`.
    pub partition_by: Vec<Expr>,
    /// `ORDER BY`.
    pub order_by: Vec<SortKey>,
    /// The frame, if the query gives one.
    pub frame: Option<Frame>,
    /// `IGNORE NULLS`.
    pub ignore_nulls: bool,
}

impl WindowCall {
    /// A function over the default frame.
    pub fn new(call: AggregateCall, partition_by: Vec<Expr>, order_by: Vec<SortKey>) -> Self {
        Self { call, partition_by, order_by, frame: None, ignore_nulls: false }
    }

    /// The arguments, the partition keys and the order keys.
    #[doc(hidden)]
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.call.args.iter().chain(&self.partition_by).chain(self.order_by.iter().map(|key| &key.expr))
    }

    /// The same, to be changed.
    #[doc(hidden)]
    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let order_by = self.order_by.iter_mut().map(|key| &mut key.expr);
        self.call.args.iter_mut().chain(&mut self.partition_by).chain(order_by)
    }
}

/// The rows around the current one that a window function sees.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Frame {
    /// What its distances count.
    pub units: FrameUnits,
    /// The first row.
    pub start: FrameBound,
    /// The last row.
    pub end: FrameBound,
}

impl Frame {
    /// `units BETWEEN start AND end`.
    pub fn new(units: FrameUnits, start: FrameBound, end: FrameBound) -> Self {
        Self { units, start, end }
    }
}

/// What the distances of a [`Frame`] count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FrameUnits {
    /// Rows.
    Rows,
    /// The difference in the value of the order's key.
    Range,
}

impl FrameUnits {
    /// The keyword in SQL.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rows => "ROWS",
            Self::Range => "RANGE",
        }
    }
}

/// One end of a [`Frame`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum FrameBound {
    /// A constant distance before the current row; `None` is `UNBOUNDED`.
    Preceding(Option<Expr>),
    /// The current row.
    CurrentRow,
    /// A constant distance after the current row; `None` is `UNBOUNDED`.
    Following(Option<Expr>),
}
