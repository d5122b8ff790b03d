//! `WITH` clauses and stored views. Each reference is bound afresh, as Impala plans it afresh.

use std::cell::Cell;

use planner_core::internal::same_name;
use planner_core::query::QueryBuilder;
use sqlparser::ast::{self, Ident, ObjectName};

use super::Binder;
use super::block::Block;
use super::names::NameIndex;
use super::query::{Env, Role};
use crate::error::{Result, SqlError};

/// The views of one `WITH`, or those that a text has created.
#[derive(Default)]
pub(crate) struct Views<'a> {
    views: Vec<View<'a>>,
    names: NameIndex,
    enclosing: Option<Visible<'a>>,
}

pub(super) struct View<'a> {
    pub(super) name: &'a Ident,
    pub(super) columns: Vec<&'a Ident>,
    /// `None` marks the place at which a stored view was dropped.
    query: Option<&'a ast::Query>,
    /// Whether it may be named with a database.
    is_stored: bool,
    is_used: Cell<bool>,
}

/// The first so many views of a list, and those around it.
#[derive(Clone, Copy)]
pub(super) struct Visible<'a> {
    list: &'a Views<'a>,
    count: usize,
}

impl<'a> Views<'a> {
    pub(crate) fn create(&mut self, name: &'a ObjectName, columns: &'a [Ident], query: &'a ast::Query) {
        self.store(name, columns, Some(query));
    }

    pub(crate) fn remove(&mut self, name: &'a ObjectName) {
        self.store(name, &[], None);
    }

    fn store(&mut self, name: &'a ObjectName, columns: &'a [Ident], query: Option<&'a ast::Query>) {
        if let Some(name) = name.0.last().and_then(|part| part.as_ident()) {
            self.push(View {
                name,
                columns: columns.iter().collect(),
                query,
                is_stored: true,
                is_used: false.into(),
            });
        }
    }

    fn push(&mut self, view: View<'a>) {
        self.names.push(&view.name.value);
        self.views.push(view);
    }

    pub(super) fn of_with(with: &'a ast::With, enclosing: Option<Visible<'a>>) -> Result<Self> {
        if with.recursive {
            return Err(SqlError::unsupported("WITH RECURSIVE", &with.with_token.0));
        }
        let mut views = Self { enclosing, ..Self::default() };
        for ast::Cte { alias: ast::TableAlias { name, columns, .. }, query, .. } in &with.cte_tables {
            if views.position(&name.value, views.views.len()).is_some() {
                let error = SqlError::new(format!("this WITH defines `{}` twice", name.value), name);
                return Err(error.help("rename one of them"));
            }
            let columns = columns.iter().map(|column| &column.name).collect();
            views.push(View { name, columns, query: Some(query), is_stored: false, is_used: false.into() });
        }
        Ok(views)
    }

    pub(super) fn all(&'a self) -> Visible<'a> {
        Visible { list: self, count: self.views.len() }
    }

    fn position(&self, name: &str, count: usize) -> Option<usize> {
        self.names.candidates(name).find(|&at| at < count && same_name(&self.views[at].name.value, name))
    }
}

/// A view, with the views that its own query can name.
pub(super) struct Definition<'a> {
    pub(super) view: &'a View<'a>,
    query: &'a ast::Query,
    visible: Visible<'a>,
}

impl<'a> Visible<'a> {
    fn outwards(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |visible| visible.list.enclosing)
    }

    fn definition(self, position: usize) -> Option<Definition<'a>> {
        let view = &self.list.views[position];
        Some(Definition { view, query: view.query?, visible: Self { count: position, ..self } })
    }

    pub(super) fn find(self, name: &str, has_database: bool) -> Option<Definition<'a>> {
        let found = self.outwards().filter_map(|at| at.definition(at.list.position(name, at.count)?));
        found.into_iter().find(|definition| definition.view.is_stored || !has_database)
    }

    pub(super) fn names(self) -> impl Iterator<Item = &'a str> {
        self.outwards().flat_map(|at| at.list.views[..at.count].iter().map(|view| &*view.name.value))
    }
}

impl Binder<'_> {
    pub(super) fn view(&mut self, definition: &Definition) -> Result<Block> {
        definition.view.is_used.set(true);
        self.query(definition.query, Env { views: Some(definition.visible), outer: None, role: Role::View })
    }

    /// Reports errors in the views of a `WITH` that nothing refers to.
    pub(super) fn check_unused(&mut self, views: &Views) -> Result<()> {
        for position in (0..views.views.len()).rev() {
            if let Some(unused) = views.all().definition(position).filter(|it| !it.view.is_used.get()) {
                let builder = &mut QueryBuilder::new();
                Binder { session: self.session, builder, progress: self.progress }.view(&unused)?;
            }
        }
        Ok(())
    }
}
