//! The views that the statements of a text create, alter and drop.
//!
//! As in an engine, the names in a view's query are looked up when the view is used.

use std::cell::Cell;

use planner_core::internal::same_name;
use sqlparser::ast::{self, Ident, ObjectName};

use super::Binder;
use super::block::Block;
use super::names::{NameIndex, TableName};
use super::query::{Env, Role};
use crate::error::Result;
use crate::parse::CreateView;

/// Every `CREATE VIEW` and `DROP VIEW` so far. The latest for a name holds.
#[derive(Default)]
pub(crate) struct StoredViews<'a> {
    entries: Vec<Entry<'a>>,
    names: NameIndex,
}

struct Entry<'a> {
    name: TableName<'a>,
    /// `None` for a `DROP VIEW`.
    view: Option<StoredView<'a>>,
}

pub(super) struct StoredView<'a> {
    name: &'a Ident,
    columns: &'a [Ident],
    query: &'a ast::Query,
    /// The database of `USE` when it was created, which holds for its query.
    used_database: Option<&'a str>,
    /// Whether its query is being bound. It cannot name itself, so its name then means what it did before.
    is_open: Cell<bool>,
}

impl<'a> StoredViews<'a> {
    pub(crate) fn create(&mut self, statement: &'a CreateView, used_database: Option<&'a str>) -> Result<()> {
        let CreateView { name, columns, query, if_not_exists } = statement;
        let name = TableName::of(name)?.or_in(used_database);
        if !(*if_not_exists && self.find(name).is_some()) {
            let view = StoredView { name: name.table, columns, query, used_database, is_open: false.into() };
            self.push(Entry { name, view: Some(view) });
        }
        Ok(())
    }

    pub(crate) fn remove(&mut self, name: &'a ObjectName, used_database: Option<&'a str>) -> Result<()> {
        self.push(Entry { name: TableName::of(name)?.or_in(used_database), view: None });
        Ok(())
    }

    fn push(&mut self, entry: Entry<'a>) {
        self.names.push(&entry.name.table.value);
        self.entries.push(entry);
    }

    /// The view of a name. A database counts only if both names have one.
    pub(super) fn find(&self, wanted: TableName) -> Option<&StoredView<'a>> {
        let mut entries = self.names.candidates(&wanted.table.value).map(|position| &self.entries[position]);
        let is_meant = |Entry { name, view }: &&Entry| {
            same_name(&name.table.value, &wanted.table.value)
                && name.database.zip(wanted.database).is_none_or(|(a, b)| same_name(a, b))
                && !view.as_ref().is_some_and(|view| view.is_open.get())
        };
        entries.find(is_meant)?.view.as_ref()
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().filter_map(|entry| Some(&*entry.view.as_ref()?.name.value))
    }
}

impl Binder<'_> {
    pub(super) fn stored_view(&mut self, view: &StoredView) -> Result<Block> {
        view.is_open.set(true);
        let block = self.query(view.query, Env { database: view.used_database, ..Env::new(Role::View) });
        view.is_open.set(false);
        block?.renamed(view.columns.iter(), view.name)
    }
}
