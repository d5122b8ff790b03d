//! What goes into the search. Every id is the caller's own, and comes back in the tree.

use planner_core::distribution::Distribution;
use planner_core::plan::{JoinKind, JoinMode};

/// Names a [`Leaf`]. Ids settle ties between plans, so the order in which leaves are listed does not.
pub type LeafId = usize;
/// Names a [`LeafColumn`], a [`ComputedKey`] or a mark. It is unique in the whole graph.
pub type ColumnId = usize;
/// Names a [`Predicate`].
pub type PredicateId = usize;

/// Relations and the predicates between them. A leaf is inner-joined unless it has a [`DependentJoin`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct JoinGraph {
    /// The relations; at least two.
    pub leaves: Vec<Leaf>,
    /// What every joined row must meet, as in a `WHERE` clause.
    pub predicates: Vec<Predicate>,
    /// The expressions that equalities compare.
    pub computed_keys: Vec<ComputedKey>,
    /// The columns that are read above the joins.
    pub output: Vec<ColumnId>,
    /// The partitioning that is wanted above the joins.
    pub grouping: Option<Grouping>,
    /// The rows that sets of leaves are known to give, from an earlier run or stage. Larger sets scale with them.
    pub observed: Vec<(Vec<LeafId>, f64)>,
    /// Whether to join the leaves as listed, each building for those before it, and choose only the modes.
    pub keeps_order: bool,
    /// Whether the hosts are threads that share a broadcast's hash table and note its matches together. A join of any
    /// kind may then be broadcast.
    pub shares_memory: bool,
}

/// An input of the joins, with its own filters applied.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Leaf {
    /// The caller's name for it.
    pub id: LeafId,
    /// Its rows. A leaf of unknown size is not broadcast.
    pub rows: Option<Cardinality>,
    /// Its rows before its filters, which bound its keys' distinct values.
    pub unfiltered_rows: Option<f64>,
    /// Its columns.
    pub columns: Vec<LeafColumn>,
    /// For an engine that carries whole tuples, the bytes of a row in an exchange; by default those of `columns`.
    pub row_size: Option<f64>,
    /// How its rows lie already.
    pub distribution: Distribution<ColumnId>,
    /// The hosts that it runs on; by default all.
    pub hosts: Option<u32>,
    /// The mode that the query asks of the join that adds it.
    pub hint: Option<JoinMode>,
    /// Its outer, semi, anti or mark join, if it is the side of one whose unmatched rows are dropped.
    pub join: Option<DependentJoin>,
}

impl Leaf {
    /// A leaf whose rows lie anywhere.
    pub fn new(id: LeafId, rows: Option<f64>, columns: impl IntoIterator<Item = LeafColumn>) -> Self {
        Self {
            id,
            rows: rows.map(Cardinality::new),
            columns: columns.into_iter().collect(),
            ..Self::default()
        }
    }
}

/// An estimate of rows.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Cardinality {
    /// The likeliest number.
    pub rows: f64,
    /// The most that is plausible. A side that would break a limit at that size is not broadcast.
    pub at_most: f64,
}

impl Cardinality {
    /// An estimate that is trusted.
    pub fn new(rows: f64) -> Self {
        Self { rows, at_most: rows }
    }

    /// The same estimate, which may be as large as `rows`.
    #[must_use]
    pub fn up_to(self, rows: f64) -> Self {
        Self { at_most: rows.max(self.rows), ..self }
    }

    pub(super) fn times(self, factor: f64) -> Self {
        Self { rows: self.rows * factor, at_most: self.at_most * factor }
    }
}

/// A column of a leaf.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct LeafColumn {
    /// The caller's name for it.
    pub id: ColumnId,
    /// Its average bytes.
    pub width: f64,
    /// Whether it is an integer, which some engines pack into a smaller hash table.
    pub is_integer: bool,
    /// Its distinct values before the leaf's filters.
    pub distinct: Option<f64>,
    /// Its distinct values after them; by default as many as the remaining rows allow.
    pub filtered_distinct: Option<f64>,
    /// The share of the leaf's rows that hold its commonest value, all of which hash to one host.
    pub hot_share: f64,
    /// Whether a join that has the leaf on its probe side can send it a runtime filter on this column.
    pub takes_filters: bool,
}

impl LeafColumn {
    /// A column without statistics.
    pub fn new(id: ColumnId, width: f64) -> Self {
        Self { id, width, ..Self::default() }
    }

    /// Sets its distinct values before the leaf's filters.
    #[must_use]
    pub fn with_distinct(self, distinct: f64) -> Self {
        Self { distinct: Some(distinct), ..self }
    }
}

/// An expression that is an operand of an equality, such as `a.x + b.y`. The join that uses it computes it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ComputedKey {
    /// Its id, its width and its distinct values.
    pub column: LeafColumn,
    /// The leaves' columns that it reads.
    pub reads: Vec<ColumnId>,
}

impl ComputedKey {
    /// A key that reads these columns.
    pub fn new(column: LeafColumn, reads: Vec<ColumnId>) -> Self {
        Self { column, reads }
    }
}

/// A condition on the joined rows.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Predicate {
    /// The caller's name for it.
    pub id: PredicateId,
    /// What it reads: for an equality, its two operands.
    pub columns: Vec<ColumnId>,
    /// What it tests.
    pub kind: PredicateKind,
    /// Leaves that must be joined before an opaque predicate is tested, besides those that it reads. A division that
    /// waits for all the leaves that were written below it meets no new zero.
    pub after: Vec<LeafId>,
}

/// What a [`Predicate`] tests.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum PredicateKind {
    /// `a = b`, which with `b = c` lets `a` join `c`. Within one leaf, it states what that leaf has applied already.
    Equality,
    /// `a = b`, from which nothing else follows, as when it casts an operand.
    IsolatedEquality,
    /// `a IS NOT DISTINCT FROM b`.
    NullSafeEquality,
    /// Anything else, with the share of rows that it keeps. Without columns, it waits for the last join.
    Opaque(f64),
}

impl Predicate {
    /// `a = b`.
    pub fn equality(id: PredicateId, a: ColumnId, b: ColumnId) -> Self {
        Self::new(id, vec![a, b], PredicateKind::Equality)
    }

    /// Any predicate.
    pub fn new(id: PredicateId, columns: Vec<ColumnId>, kind: PredicateKind) -> Self {
        Self { id, columns, kind, after: Vec::new() }
    }

    pub(super) fn operands(&self) -> Option<[ColumnId; 2]> {
        let is_equality = !matches!(self.kind, PredicateKind::Opaque(_));
        self.columns[..].try_into().ok().filter(|_| is_equality)
    }
}

/// An outer, semi, anti or mark join with one leaf as its right side.
///
/// The leaf is joined by itself, to any set that has what its conditions read. So `(a JOIN b) LEFT JOIN c ON c.x = a.x`
/// may become `(a LEFT JOIN c) JOIN b`, but not `a JOIN (b LEFT JOIN c)`. A full outer join takes a graph of two leaves.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DependentJoin {
    /// A left or full outer join, a left semi join, or a left anti join. In a null-aware one, the first key is the
    /// equality of the `NOT IN`.
    pub kind: JoinKind,
    /// What a pair of rows must meet to match.
    pub on: Vec<Predicate>,
    /// Makes a semi join a mark join, which keeps every row and says in this column whether it has a match.
    pub mark: Option<ColumnId>,
    /// Leaves that must be joined before it, besides those that `on` reads.
    pub after: Vec<LeafId>,
    /// The rows that it returns for each row of the other side; by default worked out from the distinct values.
    pub growth: Option<f64>,
}

impl DependentJoin {
    /// A join on these conditions.
    pub fn new(kind: JoinKind, on: Vec<Predicate>) -> Self {
        Self { kind, on, mark: None, after: Vec::new(), growth: None }
    }
}

/// An aggregate or window above the joins, which skips its exchange if it finds the rows partitioned by its keys.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Grouping {
    /// Those of its keys that are columns of the graph.
    pub keys: Vec<ColumnId>,
    /// Whether it has further keys.
    pub has_other_keys: bool,
    /// The most rows that one host would send after pre-aggregating; by default all that it has.
    pub groups: Option<f64>,
    /// The bytes of such a row; by default those of a joined row.
    pub row_size: Option<f64>,
}

impl Grouping {
    /// An operator that would send every joined row, hashed by these columns.
    pub fn new(keys: Vec<ColumnId>) -> Self {
        Self { keys, ..Self::default() }
    }
}
