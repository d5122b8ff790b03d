//! The operators of a [`Query`], which only the planner's own crates see.

mod layout;

use std::sync::Arc;

use slotmap::SlotMap;

pub use layout::Layout;

use crate::columns::{Column, Columns, Named, TableRef};
use crate::expr::{Expr, Predicate, SortKey, WindowCall};
use crate::plan::{JoinKind, JoinMode, Warning};
use crate::query::{Aggregation, CustomOperator, Output, Query};

slotmap::new_key_type! {
    /// Identifies an operator of a [`Query`].
    pub struct RelId;
}

/// A tree of relational operators.
#[derive(Clone, Debug, Default)]
pub struct QueryTree {
    pub(crate) rels: SlotMap<RelId, Rel>,
    /// The topmost operator.
    pub root: RelId,
    /// The names and origins of all columns.
    pub columns: Columns,
    /// The columns of the result, in order.
    pub output: Vec<Output>,
    /// What was noticed while the query was read.
    pub warnings: Vec<Warning>,
}

impl QueryTree {
    /// The operators of a query.
    pub fn of(query: &Query) -> &Self {
        &query.0
    }

    /// All operators, each after its inputs.
    pub fn post_order(&self) -> Vec<RelId> {
        crate::plan::post_order(self.root, |id| &self.rels[id].inputs)
    }

    /// The columns that an operator passes to its consumer.
    pub fn columns_of(&self, rel: RelId) -> Vec<Column> {
        let (mut found, mut pending) = (Vec::new(), vec![rel]);
        while let Some(id) = pending.pop() {
            let rel = &self.rels[id];
            found.extend(rel.op.defines());
            pending.extend(rel.visible_inputs());
        }
        found.sort_unstable();
        found
    }
}

/// The same query without its `STRAIGHT_JOIN`s and join hints.
pub fn without_hints(query: &Query) -> Query {
    let mut query = query.clone();
    for rel in query.0.rels.values_mut() {
        match &mut rel.op {
            Logical::InnerJoin(join) => {
                join.straight = false;
                join.links.iter_mut().for_each(|link| link.hint = None);
            }
            Logical::Join(join) => (join.straight, join.hint) = (false, None),
            _ => {}
        }
    }
    query
}

impl std::ops::Index<RelId> for QueryTree {
    type Output = Rel;

    fn index(&self, id: RelId) -> &Rel {
        &self.rels[id]
    }
}

/// An operator of a query and its inputs.
#[derive(Clone, Debug)]
pub struct Rel {
    /// What it does.
    pub op: Logical,
    /// What it reads, left to right.
    pub inputs: Vec<RelId>,
}

impl Rel {
    /// The inputs whose columns this operator passes on.
    pub(crate) fn visible_inputs(&self) -> &[RelId] {
        match &self.op {
            Logical::Project(_) | Logical::Aggregate(_) | Logical::Union { .. } => &[],
            Logical::Join(join) if !join.kind.outputs_right() => &self.inputs[..1],
            Logical::Join(join) if !join.kind.outputs_left() => &self.inputs[1..],
            _ => &self.inputs,
        }
    }
}

/// The operators of a query.
#[derive(Clone, Debug)]
pub enum Logical {
    /// The rows of a table.
    Scan {
        /// The table.
        source: Arc<TableRef>,
        /// Its columns.
        columns: Vec<Column>,
    },
    /// One row without columns: what a `SELECT` without `FROM` reads.
    SingleRow,
    /// No rows.
    Empty(Vec<Column>),
    /// The rows for which all predicates are true.
    Filter(Vec<Predicate>),
    /// An inline view: these columns and no others.
    Project(Vec<Named<Expr>>),
    /// Inner and cross joins of two or more inputs, which the planner may order.
    InnerJoin(InnerJoin),
    /// An outer, semi or anti join of two inputs.
    Join(Join),
    /// One row for each group.
    Aggregate(Aggregation),
    /// Adds a column for each window function.
    Window(Vec<Named<WindowCall>>),
    /// Orders the rows.
    Sort(Vec<SortKey>),
    /// Skips `offset` rows and keeps at most `limit`.
    Limit {
        /// The most rows to keep.
        limit: Option<u64>,
        /// The rows to skip.
        offset: u64,
    },
    /// The rows of all inputs.
    Union {
        /// The columns of the result.
        columns: Vec<Column>,
        /// For each input, the columns that feed them.
        operands: Vec<Vec<Column>>,
        /// Whether duplicates are removed.
        distinct: bool,
    },
    /// Repartitions the rows by hash.
    Exchange(Vec<Expr>),
    /// Fails at run time if there is more than one row.
    CardinalityCheck,
    /// A user's operator, and the columns that it adds.
    Custom(Arc<dyn CustomOperator>, Vec<Column>),
}

impl Logical {
    /// The columns that this operator creates.
    pub fn defines(&self) -> Vec<Column> {
        match self {
            Self::Scan { columns, .. }
            | Self::Empty(columns)
            | Self::Union { columns, .. }
            | Self::Custom(_, columns) => columns.clone(),
            Self::Project(items) => items.iter().map(|item| item.column).collect(),
            Self::Aggregate(aggregation) => aggregation.outputs().collect(),
            Self::Window(calls) => calls.iter().map(|call| call.column).collect(),
            _ => Vec::new(),
        }
    }

    /// The expressions that this operator evaluates.
    pub(crate) fn exprs_mut(&mut self) -> Vec<&mut Expr> {
        match self {
            Self::Filter(predicates) => predicates.iter_mut().map(|p| &mut p.expr).collect(),
            Self::Project(items) => items.iter_mut().map(|item| &mut item.value).collect(),
            Self::InnerJoin(InnerJoin { on, .. }) | Self::Join(Join { on, .. }) => on.iter_mut().collect(),
            Self::Aggregate(aggregation) => aggregation.exprs_mut().collect(),
            Self::Window(calls) => calls.iter_mut().flat_map(|call| call.value.exprs_mut()).collect(),
            Self::Sort(keys) => keys.iter_mut().map(|key| &mut key.expr).collect(),
            Self::Exchange(keys) => keys.iter_mut().collect(),
            _ => Vec::new(),
        }
    }
}

/// A run of inner joins, as in a `FROM` clause.
#[derive(Clone, Debug, Default)]
pub struct InnerJoin {
    /// How each input was introduced.
    pub links: Vec<Link>,
    /// The conditions of all the joins.
    pub on: Vec<Expr>,
    /// Sets of columns that are equal in the result. Filled in by the rewrites, for the planner to enforce.
    pub classes: Vec<Vec<Column>>,
    /// Whether the written order and sides are final.
    pub straight: bool,
}

/// How a table was introduced into a run of inner joins.
#[derive(Clone, Copy, Debug, Default)]
pub struct Link {
    /// Whether by `CROSS JOIN`.
    pub cross: bool,
    /// The mode that the user asked for.
    pub hint: Option<JoinMode>,
}

/// An outer, semi or anti join.
#[derive(Clone, Debug)]
pub struct Join {
    /// Which rows it returns.
    pub kind: JoinKind,
    /// Its conditions. In a null-aware anti join the first is the equality of the `NOT IN`.
    pub on: Vec<Expr>,
    /// The mode that the user asked for.
    pub hint: Option<JoinMode>,
    /// Whether the written sides are final.
    pub straight: bool,
}
