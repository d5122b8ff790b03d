//! The views and tables that the statements of a text create, alter and drop.
//!
//! As in an engine, the names in a view's query are looked up when the view is used.

use std::cell::Cell;
use std::sync::Arc;

use planner_core::internal::same_name;
use planner_core::plan::DistributedPlan;
use planner_core::query::Query;
use planner_core::{Column, Columns, Origin, Table, TableColumn};
use sqlparser::ast::ObjectName;

use super::block::Block;
use super::names::{NameIndex, TableName};
use super::query::{Env, Role};
use super::tables::find_table;
use super::{Binder, Session};
use crate::error::Result;
use crate::parse::{CreateTable, CreateView};

/// Every `CREATE` and `DROP` so far. The latest for a name holds.
#[derive(Default)]
pub(crate) struct Stored<'a> {
    entries: Vec<Entry<'a>>,
    names: NameIndex,
}

struct Entry<'a> {
    name: TableName<'a>,
    /// `None` if the name means what the catalog says again.
    object: Option<Object<'a>>,
    /// Whether the engine may give the table other columns than these.
    is_guessed: bool,
}

#[derive(Clone)]
pub(super) enum Object<'a> {
    View(StoredView<'a>),
    Table(Arc<Table>),
}

#[derive(Clone)]
pub(super) struct StoredView<'a> {
    statement: &'a CreateView,
    /// The database of `USE` when it was created, which holds for its query.
    used_database: Option<&'a str>,
    /// Whether its query is being bound. It cannot name itself, so its name then means what it did before.
    is_open: Cell<bool>,
}

impl<'a> Session<'a> {
    pub(crate) fn create_view(&mut self, statement: &'a CreateView) -> Result<()> {
        let name = TableName::of(&statement.name)?;
        if !(statement.if_not_exists && self.find(name, self.database).is_some()) {
            let view = StoredView { statement, used_database: self.database, is_open: false.into() };
            self.push(
                name.or_in(self.database.filter(|_| !statement.is_temporary)),
                Some(Object::View(view)),
            );
        }
        Ok(())
    }

    pub(crate) fn create_table(&mut self, statement: &'a CreateTable) -> Result<()> {
        let name = TableName::of(&statement.name)?;
        let exists = self.find(name, self.database).is_some() || self.in_catalog(name).is_some();
        if !(statement.if_not_exists && exists) {
            let like = statement.like.as_ref().and_then(|like| self.table(like));
            let columns = like.map_or_else(
                || statement.columns.clone(),
                |like| {
                    like.columns
                        .iter()
                        .map(|column| TableColumn::new(&column.name, column.data_type))
                        .collect()
                },
            );
            self.define(name, Table::new(&name.table.value, columns));
        }
        Ok(())
    }

    /// Gives a table of the script the rows of a query, if `plan` can say how many those are.
    pub(crate) fn fill(
        &mut self,
        name: &'a ObjectName,
        query: &Query,
        plan: impl FnOnce() -> Option<DistributedPlan>,
    ) -> Result<()> {
        let name = TableName::of(name)?;
        let Some(Object::Table(table)) = self.find(name, self.database) else { return Ok(()) };
        let (mut table, provenance) = (Table::clone(table), query.columns().provenance());
        let lacks_names =
            provenance.approximation.is_some() || provenance.output_names.iter().any(String::is_empty);
        let is_guessed = self.is_guessed(name, self.database) || table.columns.is_empty() && lacks_names;
        let estimate = plan().and_then(|plan| Some(plan.facts.get(plan.plan.root)?.estimate.clone()));
        let rows = estimate.as_ref().and_then(|estimate| estimate.rows).map(|rows| rows as u64);
        let outputs = query.output().iter().zip(&provenance.output_names).enumerate();
        let outputs = outputs.map(|(at, (output, name))| {
            column_like(
                if name.is_empty() { format!("_c{at}") } else { name.clone() },
                output.column,
                query.columns(),
                rows,
            )
        });
        if table.columns.is_empty() {
            table.columns = outputs.collect();
        } else if table.rows.is_none() {
            for (column, output) in table.columns.iter_mut().zip(outputs) {
                (column.ndv, column.avg_size) = (output.ndv, output.avg_size);
            }
        }
        table.rows = rows.map(|rows| rows.saturating_add(table.rows.unwrap_or(0)));
        self.define(name, table);
        self.stored.entries.last_mut().into_iter().for_each(|entry| entry.is_guessed = is_guessed);
        Ok(())
    }

    pub(crate) fn alter(&mut self, path: &'a ObjectName, added: &[TableColumn]) -> Result<()> {
        let Some(mut table) = self.table(path).map(Arc::unwrap_or_clone) else { return Ok(()) };
        for column in added {
            if !table.columns.iter().any(|known| same_name(&known.name, &column.name)) {
                table.columns.push(column.clone());
            }
        }
        self.push(TableName::of(path)?.or_in(self.database), Some(Object::Table(Arc::new(table))));
        self.stored.entries.last_mut().into_iter().for_each(|entry| entry.is_guessed = true);
        Ok(())
    }

    pub(super) fn is_guessed(&self, name: TableName, used_database: Option<&str>) -> bool {
        self.entry(name, used_database).is_some_and(|entry| entry.is_guessed && entry.object.is_some())
    }

    /// If the catalog has this very table, its statistics are those of the script's last run, and beat an estimate.
    fn define(&mut self, name: TableName<'a>, table: Table) {
        let is_same = |known: &&Arc<Table>| {
            known.columns.len() == table.columns.len()
                && known.columns.iter().zip(&table.columns).all(|(a, b)| same_name(&a.name, &b.name))
        };
        let is_new = self.in_catalog(name).filter(is_same).is_none();
        self.push(name.or_in(self.database), is_new.then(|| Object::Table(Arc::new(table))));
    }

    pub(crate) fn drop(&mut self, name: &'a ObjectName) -> Result<()> {
        let name = TableName::of(name)?;
        let entry = self.entry(name, self.database).map(|entry| entry.name);
        entry.into_iter().for_each(|name| self.push(name, None));
        Ok(())
    }

    pub(crate) fn rename(&mut self, old: &'a ObjectName, new: &'a ObjectName) -> Result<()> {
        let object = self
            .find(TableName::of(old)?, self.database)
            .cloned()
            .or_else(|| self.table(old).map(Object::Table));
        self.drop(old)?;
        self.push(TableName::of(new)?.or_in(self.database), object);
        Ok(())
    }

    fn push(&mut self, name: TableName<'a>, object: Option<Object<'a>>) {
        self.stored.names.push(&name.table.value);
        self.stored.entries.push(Entry { name, object, is_guessed: false });
    }

    fn table(&self, path: &ObjectName) -> Option<Arc<Table>> {
        match self.find(TableName::of(path).ok()?, self.database) {
            Some(Object::Table(table)) => Some(table.clone()),
            _ => find_table(self.catalog, path, self.database).ok().cloned(),
        }
    }

    /// The catalog's table of this name and no shorter one.
    fn in_catalog(&self, name: TableName) -> Option<&'a Arc<Table>> {
        let TableName { database, table } = name.or_in(self.database);
        let found = self
            .catalog
            .table(&database.map_or_else(|| table.value.clone(), |it| format!("{it}.{}", table.value)));
        found.ok().filter(|found| name.database.is_none() || found.name.contains('.'))
    }

    pub(super) fn find(&self, wanted: TableName, used_database: Option<&str>) -> Option<&Object<'a>> {
        self.entry(wanted, used_database)?.object.as_ref()
    }

    /// Where only one of two names has a database, they are one name unless the catalog has a table of it.
    fn entry(&self, wanted: TableName, used_database: Option<&str>) -> Option<&Entry<'a>> {
        let is_default = |database: &str| {
            ["default", "global_temp", "main", "temp"].iter().any(|it| same_name(it, database))
        };
        let is_meant = |Entry { name, object, .. }: &&Entry| {
            let is_same_database = match (name.database, wanted.database, used_database) {
                (None, None, _) => true,
                (Some(own), Some(other), _) | (Some(own), None, Some(other)) => same_name(own, other),
                (Some(only), None, None) => {
                    is_default(only) || self.catalog.table(&wanted.table.value).is_err()
                }
                (None, Some(only), _) => {
                    is_default(only) || self.catalog.table(&format!("{only}.{}", wanted.table.value)).is_err()
                }
            };
            let is_open = matches!(object, Some(Object::View(view)) if view.is_open.get());
            same_name(&name.table.value, &wanted.table.value) && !is_open && is_same_database
        };
        self.stored
            .names
            .candidates(&wanted.table.value)
            .map(|position| &self.stored.entries[position])
            .find(is_meant)
    }

    pub(super) fn stored_names(&self) -> impl Iterator<Item = &str> {
        self.stored
            .entries
            .iter()
            .filter(|entry| entry.object.is_some())
            .map(|entry| &*entry.name.table.value)
    }
}

/// A column for a query's result. One that is a table's column keeps what is known of its values.
fn column_like(name: String, mut column: Column, columns: &Columns, rows: Option<u64>) -> TableColumn {
    let mut like = TableColumn::new(name, column.data_type());
    while let Origin::View(value) | Origin::Key(value) | Origin::SharedKey(value) = columns.origin(column)
        && let Some(source) = value.as_column()
    {
        column = source;
    }
    if let Some((_, stored)) = columns.stored(column) {
        like.ndv = stored.ndv.map(|ndv| ndv.min(rows.unwrap_or(ndv)));
        (like.avg_size, like.max_size, like.type_name) =
            (stored.avg_size, stored.max_size, stored.type_name.clone());
        (like.min, like.max) = (stored.min.clone(), stored.max.clone());
    }
    like
}

impl Binder<'_> {
    pub(super) fn stored_view(&mut self, view: &StoredView) -> Result<Block> {
        let CreateView { name, columns, text, .. } = view.statement;
        self.progress.texts.extend(text.parts.iter().cloned());
        if text.parts.iter().any(|part| part.start < self.session.last_assignment && self.has_variables(part))
        {
            self.approximate("a view with a variable that may have been set again");
        }
        view.is_open.set(true);
        let block = self.query(&text.query, Env { database: view.used_database, ..Env::new(Role::View) });
        view.is_open.set(false);
        block?.renamed(columns.iter(), TableName::of(name)?.table, self.rules())
    }
}
