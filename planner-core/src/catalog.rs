//! Tables and their statistics. A statistic that is unknown is `None`.

use std::panic::UnwindSafe;
use std::sync::{Arc, LazyLock, OnceLock};

use rustc_hash::FxHashMap;

use crate::error::QueryError;
use crate::sample::{Packed, RowSample};
use crate::suggest::nearest;
use crate::types::DataType;
use crate::value::Value;

/// The tables that queries may name.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    entries: Vec<Entry>,
    by_name: FxHashMap<String, usize>,
    tables: OnceLock<Vec<Arc<Table>>>,
}

type Loaded = Result<Arc<Table>, QueryError>;
type Loader = Box<dyn FnOnce() -> Loaded + Send + UnwindSafe>;

#[derive(Clone, Debug)]
struct Entry {
    name: String,
    table: Arc<LazyLock<Loaded, Loader>>,
}

impl Entry {
    fn table(&self) -> Result<&Arc<Table>, QueryError> {
        LazyLock::force(&self.table).as_ref().map_err(Clone::clone)
    }
}

impl Catalog {
    /// Adds a table, and returns the one of the same name that it replaces.
    pub fn insert(&mut self, table: Table) -> Option<Arc<Table>> {
        let old = self.by_name.get(&table.name.to_lowercase());
        let old = old.and_then(|&position| self.entries[position].table().ok().cloned());
        self.insert_with(&table.name.clone(), || Ok(table));
        old
    }

    /// Adds or replaces a table that is loaded when it is first looked up, as from a metastore or a large file.
    pub fn insert_with(
        &mut self,
        name: &str,
        load: impl FnOnce() -> Result<Table, QueryError> + Send + UnwindSafe + 'static,
    ) {
        let load: Loader = Box::new(|| load().map(Arc::new));
        let entry = Entry { name: name.to_owned(), table: Arc::new(LazyLock::new(load)) };
        let position = *self.by_name.entry(name.to_lowercase()).or_insert(self.entries.len());
        match self.entries.get_mut(position) {
            Some(old) => *old = entry,
            None => self.entries.push(entry),
        }
        self.tables.take();
    }

    /// The tables' names, in the order in which they were added.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|entry| &*entry.name)
    }

    /// The tables, in the order in which they were added. It loads them all, and leaves out any that fails to.
    pub fn tables(&self) -> &[Arc<Table>] {
        self.tables.get_or_init(|| self.entries.iter().filter_map(|it| it.table().ok().cloned()).collect())
    }

    /// Finds a table in any letter case. A name may have any number of parts: `main.db.orders` finds `db.orders`
    /// or else `orders`, and `orders` finds the only table whose name ends so.
    pub fn table(&self, name: &str) -> Result<&Arc<Table>, QueryError> {
        let lower = name.to_lowercase();
        let bare = unqualified(&lower);
        if let Some(&position) = suffixes(&lower).find_map(|suffix| self.by_name.get(suffix)) {
            return self.entries[position].table();
        }
        let mut namesakes = self.entries.iter().filter(|t| suffixes(&t.name).any(|it| same_name(it, name)));
        match (namesakes.next(), namesakes.next()) {
            (Some(only), None) => only.table(),
            (Some(first), Some(second)) => Err(QueryError::invalid(
                format!("table `{name}` is in several databases"),
                format!("write `{}` or `{}`", first.name, second.name),
            )),
            (None, _) => Err(QueryError::UnknownTable {
                name: name.to_owned(),
                nearest: nearest(bare, self.names()).map(str::to_owned),
            }),
        }
    }
}

impl PartialEq for Catalog {
    fn eq(&self, other: &Self) -> bool {
        self.tables() == other.tables()
    }
}

impl FromIterator<Table> for Catalog {
    fn from_iter<I: IntoIterator<Item = Table>>(tables: I) -> Self {
        let mut catalog = Self::default();
        for table in tables {
            catalog.insert(table);
        }
        catalog
    }
}

/// `a.b.c`, `b.c` and `c`.
fn suffixes(name: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(name), |name| Some(name.split_once('.')?.1))
}

fn unqualified(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

/// A table stored in files.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Table {
    /// The name, in any number of parts with dots between them.
    pub name: String,
    /// All columns, partition columns included.
    pub columns: Vec<TableColumn>,
    /// The recorded row count.
    pub rows: Option<u64>,
    /// The size of its files.
    pub bytes: Option<u64>,
    /// The number of its files.
    pub files: Option<u64>,
    /// The size of a scan range; 128 MB if `None`.
    pub block_size: Option<u64>,
    /// The most hosts that can scan it.
    pub hosts: Option<u32>,
    /// How its files are encoded.
    pub format: FileFormat,
    /// Positions in `columns` of the partition columns.
    pub partition_columns: Vec<usize>,
    /// Its partitions; empty if it has none, or if they are not listed.
    pub partitions: Vec<Partition>,
    /// Sets of columns, by position, whose values no two rows share.
    pub keys: Vec<Vec<usize>>,
    /// How its rows are hashed into buckets, if they are.
    pub bucketing: Option<Bucketing>,
    /// Weighted samples of its rows, for joins.
    pub row_samples: Vec<RowSample>,
}

impl Table {
    /// A table without statistics.
    pub fn new(name: impl Into<String>, columns: impl IntoIterator<Item = TableColumn>) -> Self {
        Self { name: name.into(), columns: columns.into_iter().collect(), ..Self::default() }
    }

    /// Sets the row count.
    #[must_use]
    pub fn with_rows(self, rows: u64) -> Self {
        Self { rows: Some(rows), ..self }
    }

    /// The name without its database.
    #[doc(hidden)]
    pub fn short_name(&self) -> &str {
        unqualified(&self.name)
    }

    /// The position of a column, in any letter case. Spaces around a name count only if they tell two apart.
    pub fn column_position(&self, name: &str) -> Result<usize, QueryError> {
        let find =
            |form: fn(&str) -> &str| self.columns.iter().position(|it| same_name(form(&it.name), form(name)));
        find(|name| name).or_else(|| find(str::trim)).ok_or_else(|| {
            let names = self.columns.iter().map(|column| &*column.name);
            QueryError::UnknownColumn {
                name: name.to_owned(),
                nearest: nearest(name, names).map(str::to_owned),
            }
        })
    }
}

/// Whether two names differ in letter case at most.
pub fn same_name(a: &str, b: &str) -> bool {
    a == b
        || a.eq_ignore_ascii_case(b)
        || !a.is_ascii() && !b.is_ascii() && a.to_lowercase() == b.to_lowercase()
}

/// A column of a table, with its statistics.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TableColumn {
    /// The name.
    pub name: String,
    /// The type.
    pub data_type: DataType,
    /// The name of a [`DataType::Opaque`] type, such as `ARRAY<STRING>`.
    pub type_name: Option<String>,
    /// The number of distinct values, NULL not counted.
    pub ndv: Option<u64>,
    /// The number of NULLs.
    pub nulls: Option<u64>,
    /// The average length of a string or an opaque value.
    pub avg_size: Option<f64>,
    /// The greatest length of a string.
    pub max_size: Option<u64>,
    /// The least value.
    pub min: Option<Value>,
    /// The greatest value.
    pub max: Option<Value>,
    /// Ascending bounds of buckets that hold equally many of the values that are not NULL; empty if unknown.
    pub histogram: Vec<Value>,
    /// The most common values, each with its rows, most common first.
    pub most_common: Vec<(Value, u64)>,
    /// Its values in a uniform sample of the table's rows. All columns that have one share the same rows.
    pub sample: Vec<Value>,
    /// Its values in the rows that other tables refer to most, by ascending key. All columns that have them
    /// share the same rows.
    pub hot_rows: Vec<Value>,
    /// Its values in each of the table's `row_samples`; empty if they leave the column out.
    pub packed: Vec<Packed>,
}

impl TableColumn {
    /// A column without statistics.
    pub fn new(name: impl Into<String>, data_type: DataType) -> Self {
        let name = name.into();
        Self {
            name,
            data_type,
            type_name: None,
            ndv: None,
            nulls: None,
            avg_size: None,
            max_size: None,
            min: None,
            max: None,
            histogram: Vec::new(),
            most_common: Vec::new(),
            sample: Vec::new(),
            hot_rows: Vec::new(),
            packed: Vec::new(),
        }
    }

    /// A column of the type that has this name, which is opaque if the planner does not know it.
    ///
    /// # Errors
    ///
    /// As [`DataType::from_any_name`].
    pub fn of_type(name: impl Into<String>, type_name: &str) -> Result<Self, QueryError> {
        let data_type = DataType::from_any_name(type_name)?;
        let type_name = (data_type == DataType::Opaque).then(|| type_name.trim().to_owned());
        Ok(Self { type_name, ..Self::new(name, data_type) })
    }

    /// Sets the number of distinct values.
    #[must_use]
    pub fn with_ndv(self, ndv: u64) -> Self {
        Self { ndv: Some(ndv), ..self }
    }
}

/// One partition of a table.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Partition {
    /// A value for each partition column.
    pub values: Vec<Value>,
    /// The recorded row count.
    pub rows: Option<u64>,
    /// The size of its files; if `None`, a share of the table's.
    pub bytes: Option<u64>,
    /// The number of its files; if `None`, a share of the table's.
    pub files: Option<u64>,
}

impl Partition {
    /// A partition without statistics.
    pub fn new(values: Vec<Value>) -> Self {
        Self { values, ..Self::default() }
    }
}

/// How a table's rows are hashed into a fixed number of buckets.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Bucketing {
    /// Positions in the table's `columns` of those that are hashed, in the order in which they are.
    pub columns: Vec<usize>,
    /// The number of buckets.
    pub buckets: u32,
    /// Whose hash function is used, in lower case: `spark`, `hive`, `iceberg`, or any other name. Equal keys
    /// lie in equal buckets only under one scheme.
    pub scheme: String,
}

impl Bucketing {
    /// `buckets` buckets, hashed on `columns` by `scheme`.
    pub fn new(columns: Vec<usize>, buckets: u32, scheme: &str) -> Self {
        Self { columns, buckets, scheme: scheme.to_lowercase() }
    }
}

/// How a table's files are encoded, which says how many rows a byte stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileFormat {
    /// Plain text, and any format that is not stated.
    #[default]
    Text,
    /// Compressed text, Avro, RCFile or SequenceFile.
    Compressed,
    /// Parquet.
    Parquet,
    /// ORC.
    Orc,
}
