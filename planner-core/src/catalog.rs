//! Tables and their statistics. A statistic that is unknown is `None`.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::error::QueryError;
use crate::suggest::nearest;
use crate::types::DataType;
use crate::value::Value;

/// The tables that queries may name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Catalog {
    tables: Vec<Arc<Table>>,
    by_name: FxHashMap<String, usize>,
}

impl Catalog {
    /// Adds a table, and returns the one of the same name that it replaces.
    pub fn insert(&mut self, table: Table) -> Option<Arc<Table>> {
        let position = *self.by_name.entry(table.name.to_lowercase()).or_insert(self.tables.len());
        let table = Arc::new(table);
        match self.tables.get_mut(position) {
            Some(old) => Some(std::mem::replace(old, table)),
            None => {
                self.tables.push(table);
                None
            }
        }
    }

    /// The tables, in the order in which they were added.
    pub fn tables(&self) -> &[Arc<Table>] {
        &self.tables
    }

    /// Finds a table in any letter case. A name may have any number of parts: `main.db.orders` finds `db.orders`
    /// or else `orders`, and `orders` finds the only table whose name ends so.
    pub fn table(&self, name: &str) -> Result<&Arc<Table>, QueryError> {
        let lower = name.to_lowercase();
        let bare = unqualified(&lower);
        if let Some(&position) = suffixes(&lower).find_map(|suffix| self.by_name.get(suffix)) {
            return Ok(&self.tables[position]);
        }
        let mut namesakes = self.tables.iter().filter(|t| suffixes(&t.name).any(|it| same_name(it, name)));
        match (namesakes.next(), namesakes.next()) {
            (Some(only), None) => Ok(only),
            (Some(first), Some(second)) => Err(QueryError::invalid(
                format!("table `{name}` is in several databases"),
                format!("write `{}` or `{}`", first.name, second.name),
            )),
            (None, _) => Err(QueryError::UnknownTable {
                name: name.to_owned(),
                nearest: nearest(bare, self.tables.iter().map(|table| &*table.name)).map(str::to_owned),
            }),
        }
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
    a.eq_ignore_ascii_case(b) || !a.is_ascii() && !b.is_ascii() && a.to_lowercase() == b.to_lowercase()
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
