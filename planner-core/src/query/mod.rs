//! A query as it was written: a tree of relational operators, with no algorithm or distribution chosen.

mod builder;
mod join_spec;
mod layout;

use std::fmt::Debug;
use std::sync::Arc;

use slotmap::SlotMap;

pub use builder::{QueryBuilder, Relation};
pub use join_spec::JoinSpec;
pub use layout::Layout;

use crate::catalog::Catalog;
use crate::columns::{Column, Columns, Named, Origin, TableRef};
use crate::expr::{AggregateCall, Expr, Predicate, SortKey, WindowCall};
use crate::plan::{JoinKind, JoinMode, Warning};

slotmap::new_key_type! {
    /// Identifies an operator of a [`Query`].
    #[doc(hidden)]
    pub struct RelId;
}

/// A query with every name resolved. It holds its tables, so it needs no catalog to be planned.
#[derive(Clone, Debug)]
pub struct Query {
    pub(crate) rels: SlotMap<RelId, Rel>,
    pub(crate) root: RelId,
    pub(crate) columns: Columns,
    pub(crate) output: Vec<Output>,
    pub(crate) warnings: Vec<Warning>,
}

/// A column of a query's result.
#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    /// Its name; empty if the query gives none.
    pub name: String,
    /// Its values.
    pub column: Column,
}

impl Query {
    /// The topmost operator.
    #[doc(hidden)]
    pub fn root(&self) -> RelId {
        self.root
    }

    /// The names and origins of all columns.
    pub fn columns(&self) -> &Columns {
        &self.columns
    }

    /// The columns of the result, in order.
    pub fn output(&self) -> &[Output] {
        &self.output
    }

    /// What was noticed while the query was read.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// All operators, each after its inputs.
    #[doc(hidden)]
    pub fn post_order(&self) -> Vec<RelId> {
        crate::plan::post_order(self.root, |id| &self.rels[id].inputs)
    }

    /// The columns that an operator passes to its consumer.
    #[doc(hidden)]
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

    /// The same query over other statistics. A table is replaced if `catalog` has it with the same columns.
    #[must_use]
    pub fn with_statistics(&self, catalog: &Catalog) -> Self {
        let mut query = self.clone();
        for rel in query.rels.values_mut() {
            let Logical::Scan { source, columns } = &mut rel.op else { continue };
            let Ok(table) = catalog.table(&source.table.name) else { continue };
            if table.columns.iter().map(|c| c.data_type).eq(columns.iter().map(|c| c.data_type())) {
                *source = Arc::new(TableRef { table: table.clone(), alias: source.alias.clone() });
                for (position, &column) in columns.iter().enumerate() {
                    query.columns.set_origin(column, Origin::Stored(source.clone(), position));
                }
            }
        }
        query
    }
}

/// The same query without its `STRAIGHT_JOIN`s and join hints.
#[doc(hidden)]
pub fn without_hints(query: &Query) -> Query {
    let mut query = query.clone();
    for rel in query.rels.values_mut() {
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

#[doc(hidden)]
impl std::ops::Index<RelId> for Query {
    type Output = Rel;

    fn index(&self, id: RelId) -> &Rel {
        &self.rels[id]
    }
}

/// An operator of a query and its inputs.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(hidden)]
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
#[non_exhaustive]
#[doc(hidden)]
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
#[non_exhaustive]
#[doc(hidden)]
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
#[non_exhaustive]
#[doc(hidden)]
pub struct Link {
    /// Whether by `CROSS JOIN`.
    pub cross: bool,
    /// The mode that the user asked for.
    pub hint: Option<JoinMode>,
}

/// An outer, semi or anti join.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(hidden)]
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

/// What an aggregation computes.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Aggregation {
    /// The grouping keys.
    pub keys: Vec<Named<Expr>>,
    /// The aggregate functions.
    pub calls: Vec<Named<AggregateCall>>,
    /// For `ROLLUP`, `CUBE` and `GROUPING SETS`, the positions in `keys` of each set; otherwise empty.
    pub grouping_sets: Vec<Vec<usize>>,
    /// Each argument list of the DISTINCT functions once, with the columns that carry it between phases.
    pub distinct_args: Vec<Vec<Named<Expr>>>,
}

impl Aggregation {
    /// A plain `GROUP BY`: no grouping sets and no DISTINCT functions.
    pub fn new(keys: Vec<Named<Expr>>, calls: Vec<Named<AggregateCall>>) -> Self {
        Self { keys, calls, ..Self::default() }
    }

    /// The keys, then the functions' results.
    pub fn outputs(&self) -> impl Iterator<Item = Column> + '_ {
        self.keys.iter().map(|key| key.column).chain(self.calls.iter().map(|call| call.column))
    }

    /// The position in `distinct_args` of a DISTINCT function's arguments.
    #[doc(hidden)]
    pub fn distinct_list_of(&self, call: &AggregateCall) -> Option<usize> {
        let is_its_list = |list: &Vec<Named<Expr>>| list.iter().map(|arg| &arg.value).eq(&call.args);
        if call.distinct { self.distinct_args.iter().position(is_its_list) } else { None }
    }

    /// Everything that it evaluates on an input row.
    #[doc(hidden)]
    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let keys =
            self.keys.iter_mut().chain(self.distinct_args.iter_mut().flatten()).map(|key| &mut key.value);
        keys.chain(self.calls.iter_mut().flat_map(|call| &mut call.value.args))
    }
}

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
