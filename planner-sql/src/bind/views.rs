//! The views of `WITH` clauses. Each reference is bound afresh, as Impala plans it afresh.

use std::cell::Cell;

use planner_core::internal::same_name;
use planner_core::query::QueryBuilder;
use sqlparser::ast;

use super::Binder;
use super::block::Block;
use super::names::NameIndex;
use super::query::{Env, Role};
use crate::error::{Result, SqlError};

/// The views of one `WITH`.
pub(super) struct Views<'a> {
    list: &'a [ast::Cte],
    is_used: Vec<Cell<bool>>,
    names: NameIndex,
    /// What surrounds the `WITH`.
    env: Env<'a>,
}

/// The first so many views of a `WITH`, and those around it.
#[derive(Clone, Copy)]
pub(super) struct Visible<'a> {
    views: &'a Views<'a>,
    count: usize,
}

/// One view of a `WITH`.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    views: &'a Views<'a>,
    position: usize,
}

impl<'a> Views<'a> {
    pub(super) fn new(with: &'a ast::With, env: Env<'a>) -> Result<Self> {
        if with.recursive {
            return Err(SqlError::unsupported("WITH RECURSIVE", &with.with_token.0));
        }
        let list = &with.cte_tables[..];
        let mut views =
            Self { list, is_used: vec![false.into(); list.len()], names: NameIndex::default(), env };
        for name in list.iter().map(|view| &view.alias.name) {
            if views.position(&name.value).is_some() {
                let error = SqlError::new(format!("this WITH defines `{}` twice", name.value), name);
                return Err(error.help("rename one of them"));
            }
            views.names.push(&name.value);
        }
        Ok(views)
    }

    pub(super) fn all(&'a self) -> Visible<'a> {
        Visible { views: self, count: self.list.len() }
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.names.candidates(name).find(|&at| same_name(&self.list[at].alias.name.value, name))
    }
}

impl<'a> Visible<'a> {
    fn outwards(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |visible| visible.views.env.views)
    }

    pub(super) fn find(self, name: &str) -> Option<View<'a>> {
        self.outwards().find_map(|Self { views, count }| {
            Some(View { views, position: views.position(name).filter(|&position| position < count)? })
        })
    }

    pub(super) fn names(self) -> impl Iterator<Item = &'a str> {
        self.outwards().flat_map(|at| &at.views.list[..at.count]).map(|view| &*view.alias.name.value)
    }
}

impl Binder<'_> {
    /// A view's query can name the views before it.
    pub(super) fn view(&mut self, View { views, position }: View) -> Result<Block> {
        views.is_used[position].set(true);
        let ast::Cte { alias, query, .. } = &views.list[position];
        let earlier = Some(Visible { views, count: position });
        let block = self.query(query, Env { views: earlier, outer: None, role: Role::View, ..views.env })?;
        block.renamed(alias.columns.iter().map(|column| &column.name), &alias.name)
    }

    /// Reports errors in the views of a `WITH` that nothing refers to.
    pub(super) fn check_unused(&mut self, views: &Views) -> Result<()> {
        for position in (0..views.list.len()).rev().filter(|&position| !views.is_used[position].get()) {
            let builder = &mut QueryBuilder::new();
            Binder { session: self.session, builder, progress: self.progress }
                .view(View { views, position })?;
        }
        Ok(())
    }
}
