//! The columns of one query: their identities, names and origins.

use std::sync::Arc;

use crate::catalog::{Table, TableColumn};
use crate::expr::{AggregateCall, Expr, WindowCall};
use crate::query::{Provenance, WrittenTable};
use crate::types::DataType;

/// A column, unique within its query: a table that is scanned twice has two sets of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Column {
    index: u32,
    data_type: DataType,
}

impl Column {
    /// The position in [`Columns`], for side tables. A column is defined by earlier ones only.
    pub fn index(self) -> usize {
        self.index as usize
    }

    /// The type of its values.
    pub fn data_type(self) -> DataType {
        self.data_type
    }
}

/// A column and what computes it.
#[derive(Clone, Debug, PartialEq)]
pub struct Named<T> {
    /// The column.
    pub column: Column,
    /// What computes it.
    pub value: T,
}

/// One use of a table in a query.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TableRef {
    /// The table.
    pub table: Arc<Table>,
    /// The name that the query gives it.
    pub alias: Arc<str>,
    /// How a SQL text named it.
    pub written: Option<WrittenTable>,
}

/// Where the values of a column come from, as the query was written.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Origin {
    /// A table's column, by position.
    Stored(Arc<TableRef>, usize),
    /// A column of an inline view.
    View(Expr),
    /// A grouping key, or an argument of a DISTINCT aggregate.
    Key(Expr),
    /// A grouping key of an aggregation that groups in several ways at once.
    SharedKey(Expr),
    /// The result of an aggregate function.
    Aggregate(Arc<AggregateCall>),
    /// The result of a window function.
    Window(Arc<WindowCall>),
    /// A column of a union, from one column of each operand.
    Union(Arc<[Column]>),
    /// A column that a user's operator adds.
    Custom,
}

#[derive(Clone, Debug)]
struct Entry {
    column: Column,
    name: Option<Arc<str>>,
    origin: Origin,
}

/// All columns of one query or plan.
#[derive(Clone, Debug, Default)]
pub struct Columns {
    /// Shared by a query and its plans, until one of them changes a column.
    entries: Arc<Vec<Entry>>,
    pub(crate) provenance: Arc<Provenance>,
}

impl Columns {
    /// Adds a column.
    pub fn add(&mut self, name: &str, data_type: DataType, origin: Origin) -> Column {
        push(Arc::make_mut(&mut self.entries), Some(name.into()), data_type, origin)
    }

    /// Adds the columns of a table, in its order.
    #[doc(hidden)]
    pub fn add_table(&mut self, table: &Arc<Table>, alias: &str) -> (Arc<TableRef>, Vec<Column>) {
        self.add_source(TableRef { table: table.clone(), alias: alias.into(), written: None })
    }

    pub(crate) fn add_source(&mut self, source: TableRef) -> (Arc<TableRef>, Vec<Column>) {
        let source = Arc::new(source);
        let (entries, stored) = (Arc::make_mut(&mut self.entries), source.table.columns.iter().enumerate());
        entries.reserve(stored.len());
        let columns = stored
            .map(|(i, c)| push(entries, None, c.data_type, Origin::Stored(source.clone(), i)))
            .collect();
        (source, columns)
    }

    pub(crate) fn set_origin(&mut self, column: Column, origin: Origin) {
        if let Some(entry) = Arc::make_mut(&mut self.entries).get_mut(column.index()) {
            entry.origin = origin;
        }
    }

    /// Applies `change` to the expressions in all origins.
    pub(crate) fn change_definitions(&mut self, mut change: impl FnMut(&mut Expr)) {
        for entry in Arc::make_mut(&mut self.entries) {
            match &mut entry.origin {
                Origin::View(expr) | Origin::Key(expr) | Origin::SharedKey(expr) => change(expr),
                Origin::Aggregate(call) => Arc::make_mut(call).args.iter_mut().for_each(&mut change),
                Origin::Window(window) => Arc::make_mut(window).exprs_mut().for_each(&mut change),
                Origin::Stored(..) | Origin::Union(_) | Origin::Custom => {}
            }
        }
    }

    pub(crate) fn rename(&mut self, column: Column, name: &str) {
        if let Some(entry) = Arc::make_mut(&mut self.entries).get_mut(column.index()) {
            entry.name = Some(name.into());
        }
    }

    /// The number of columns.
    #[doc(hidden)]
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there are no columns.
    #[doc(hidden)]
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// All columns, by index.
    #[doc(hidden)]
    pub fn iter(&self) -> impl Iterator<Item = Column> + '_ {
        self.entries.iter().map(|entry| entry.column)
    }

    /// What is known of the text that the columns were read from.
    pub fn provenance(&self) -> &Provenance {
        &self.provenance
    }

    /// Where a column's values come from.
    pub fn origin(&self, column: Column) -> &Origin {
        self.entries.get(column.index()).map_or(&Origin::Custom, |entry| &entry.origin)
    }

    /// The table and the statistics of a stored column.
    pub fn stored(&self, column: Column) -> Option<(&Arc<TableRef>, &TableColumn)> {
        match self.origin(column) {
            Origin::Stored(source, position) => Some((source, source.table.columns.get(*position)?)),
            _ => None,
        }
    }

    /// The name without a qualifier; empty for an expression that the query did not name.
    pub fn name(&self, column: Column) -> &str {
        let given = self.entries.get(column.index()).and_then(|entry| entry.name.as_deref());
        given.or_else(|| Some(&self.stored(column)?.1.name)).unwrap_or("")
    }
}

fn push(entries: &mut Vec<Entry>, name: Option<Arc<str>>, data_type: DataType, origin: Origin) -> Column {
    let column = Column { index: entries.len() as u32, data_type };
    entries.push(Entry { column, name, origin });
    column
}
