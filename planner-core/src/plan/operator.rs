//! What the nodes of a plan do.

use std::sync::Arc;

use super::{Aggregate, Join};
use crate::columns::{Column, Named, TableRef};
use crate::distribution::Scheme;
use crate::expr::{Expr, SortKey, WindowCall};
use crate::query::CustomOperator;
use crate::types::DataType;

/// What a node does. Scans, aggregates and unions return their own columns; the others pass their inputs' on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Operator {
    /// Reads a table; each instance reads a part.
    Scan(Scan),
    /// A hash join, or a nested-loop join if it has no keys.
    Join(Join),
    /// Moves rows from one fragment to the next.
    Exchange(Exchange),
    /// One step of an aggregation.
    Aggregate(Aggregate),
    /// A sort or a top-n.
    Sort(Sort),
    /// Window functions with one partitioning, order and frame, over sorted input.
    Analytic(Vec<Named<WindowCall>>),
    /// The rows of all inputs, and constant rows.
    Union(Union),
    /// Nothing but the node's filter and limit.
    Filter,
    /// Fails at run time on a second row.
    CardinalityCheck,
    /// No rows of these columns.
    Empty(Vec<Column>),
    /// A user's operator, and the columns that it adds.
    Custom(Arc<dyn CustomOperator>, Vec<Column>),
}

impl Operator {
    /// The scan, if this is one.
    pub fn as_scan(&self) -> Option<&Scan> {
        if let Self::Scan(scan) = self { Some(scan) } else { None }
    }

    /// The join, if this is one.
    pub fn as_join(&self) -> Option<&Join> {
        if let Self::Join(join) = self { Some(join) } else { None }
    }

    /// The name of the operator in a JSON plan, such as `hash_join`.
    pub fn name(&self) -> &str {
        match self {
            Self::Scan(_) => "scan",
            Self::Join(join) if join.keys.is_empty() => "nested_loop_join",
            Self::Join(_) => "hash_join",
            Self::Exchange(_) => "exchange",
            Self::Aggregate(_) => "aggregate",
            Self::Sort(sort) if sort.is_top_n => "top_n",
            Self::Sort(_) => "sort",
            Self::Analytic(_) => "analytic",
            Self::Union(_) => "union",
            Self::Filter => "filter",
            Self::CardinalityCheck => "cardinality_check",
            Self::Empty(_) => "empty",
            Self::Custom(operator, _) => operator.name(),
        }
    }
}

/// A scan of a table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Scan {
    /// The table and its alias.
    pub source: Arc<TableRef>,
    /// The columns that it returns.
    pub columns: Vec<Column>,
    /// Conditions on partition columns, which skip whole partitions. Their columns need not be in `columns`.
    pub partition_filter: Vec<Expr>,
    /// What is left to read after that.
    pub extent: ScanExtent,
    /// Whether one row of each file is enough, because only distinct partition values are wanted.
    #[doc(hidden)]
    pub reads_partition_keys: bool,
    /// Whether it returns Parquet's row counts for a bare `count(*)`, in an extra slot.
    #[doc(hidden)]
    pub reads_row_counts: bool,
    /// Whether it takes those counts from the files' footers, so that each file is one row and one scan range.
    pub reads_footers: bool,
    /// The rows that a hint gives it, for when the catalog has no count.
    pub row_count_hint: Option<u64>,
    /// The table's bucketing, if each instance reads whole buckets; otherwise empty.
    pub buckets: Vec<HashKey>,
}

impl Scan {
    /// A scan of a whole table.
    pub fn new(source: Arc<TableRef>, columns: Vec<Column>) -> Self {
        let extent = ScanExtent { partitions: None, files: source.table.files, bytes: source.table.bytes };
        Self {
            source,
            columns,
            partition_filter: Vec::new(),
            extent,
            reads_partition_keys: false,
            reads_row_counts: false,
            reads_footers: false,
            row_count_hint: None,
            buckets: Vec::new(),
        }
    }
}

/// The part of a table that a scan reads.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ScanExtent {
    /// The positions of the partitions kept; `None` if that is all of them.
    pub partitions: Option<Arc<[usize]>>,
    /// Their files.
    pub files: Option<u64>,
    /// Their bytes.
    pub bytes: Option<u64>,
}

/// How an exchange sends each row.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Exchange {
    /// To every instance.
    Broadcast,
    /// To the instance that its keys hash to.
    Hash(Vec<HashKey>),
    /// To the only instance, merging sorted streams if there are keys.
    Gather(Vec<SortKey>),
    /// To any one instance.
    Random,
}

/// A key of a hash exchange. Equal values of different types hash differently, so the type is part of it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct HashKey {
    /// The value.
    pub expr: Expr,
    /// The type that it is cast to before it is hashed.
    pub data_type: DataType,
    /// What hashes it. All keys of one exchange have the same.
    pub scheme: Scheme,
}

impl HashKey {
    /// A key that is hashed as its own type.
    pub fn new(expr: impl Into<Expr>) -> Self {
        let expr = expr.into();
        Self { data_type: expr.data_type(), expr, scheme: Scheme::Shuffle }
    }

    /// The same key, hashed as another type.
    #[must_use]
    pub fn hashed_as(self, data_type: DataType) -> Self {
        Self { data_type, ..self }
    }

    /// The same key, hashed by another scheme.
    #[must_use]
    pub fn hashed_by(self, scheme: Scheme) -> Self {
        Self { scheme, ..self }
    }
}

/// A sort of each instance's rows.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Sort {
    /// The order. Below an analytic, the partition keys come first.
    pub keys: Vec<SortKey>,
    /// What its tuple stores. This decides the row size only: every column of the input stays available.
    #[doc(hidden)]
    pub slots: Vec<Expr>,
    /// Whether it holds only as many rows as it returns.
    pub is_top_n: bool,
    /// Below an analytic, how many of `keys` are partition keys; `None` for an `ORDER BY`.
    pub partition_keys: Option<usize>,
    /// Below an analytic, drops rows that a rank predicate or a limit above would drop anyway.
    pub partition_limit: Option<PartitionLimit>,
}

impl Sort {
    /// A full sort for an `ORDER BY`.
    pub fn new(keys: Vec<SortKey>) -> Self {
        Self { keys, ..Self::default() }
    }
}

/// Keeps the first rows of a sort below an analytic. The plan returns the same rows without it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct PartitionLimit {
    /// The rows to keep.
    pub rows: u64,
    /// Whether that is for each partition, rather than for all rows together.
    pub per_partition: bool,
    /// Whether rows that tie with the last one stay too.
    pub with_ties: bool,
}

impl PartitionLimit {
    /// So many rows of all partitions together, without ties.
    pub fn new(rows: u64) -> Self {
        Self { rows, per_partition: false, with_ties: false }
    }
}

/// A `UNION ALL`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Union {
    /// The columns of the result.
    pub columns: Vec<Column>,
    /// For each input, a value for each column, which is cast to the column's type.
    pub operands: Vec<Vec<Expr>>,
    /// Rows of constants, which one instance returns.
    pub constants: Vec<Vec<Expr>>,
}

impl Union {
    /// A union without constant rows.
    pub fn new(columns: Vec<Column>, operands: Vec<Vec<Expr>>) -> Self {
        Self { columns, operands, constants: Vec::new() }
    }
}
