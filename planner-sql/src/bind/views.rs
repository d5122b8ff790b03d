//! The views of `WITH` clauses. Each reference is bound afresh, as Impala plans it afresh.

use std::cell::Cell;

use planner_core::internal::same_name;
use planner_core::query::QueryBuilder;
use sqlparser::ast;

use super::Binder;
use super::block::Block;
use super::names::NameIndex;
use super::query::{Env, Role};
use crate::dialect::Rules;
use crate::error::{Result, SqlError};

/// The views of one `WITH`.
pub(super) struct Views<'a> {
    list: &'a [ast::Cte],
    is_used: Vec<Cell<bool>>,
    /// For `WITH RECURSIVE`, whether the query of each is being bound.
    is_open: Option<Vec<Cell<bool>>>,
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
    pub(super) fn new(with: &'a ast::With, env: Env<'a>, rules: &Rules) -> Result<Self> {
        if with.recursive && rules.is_modelled {
            return Err(SqlError::unsupported("WITH RECURSIVE", &with.with_token.0));
        }
        let list = &with.cte_tables[..];
        let none = || vec![false.into(); list.len()];
        let mut views = Self {
            list,
            is_used: none(),
            is_open: with.recursive.then(none),
            names: NameIndex::default(),
            env,
        };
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
        let (was_used, volatile_calls) =
            (views.is_used[position].replace(true), self.progress.volatile_calls);
        let ast::Cte { alias, query, .. } = &views.list[position];
        let is_open = views.is_open.as_ref().map(|open| &open[position]);
        let recurs = is_open.is_some_and(|open| open.replace(true));
        let earlier = Some(Visible { views, count: position + usize::from(is_open.is_some() && !recurs) });
        let env = Env { views: earlier, outer: None, role: Role::View, ..views.env };
        let block = match &*query.body {
            // One round of a recursion reads the rows that it starts with.
            ast::SetExpr::SetOperation { left, .. } if recurs => {
                self.approximate("WITH RECURSIVE");
                self.body(left, env)
            }
            _ => self.query(query, env),
        };
        is_open.into_iter().for_each(|open| open.set(recurs));
        // Spark and DuckDB compute such a view once, and we would write it twice.
        if was_used && self.progress.volatile_calls > volatile_calls && !self.rules().is_modelled {
            self.approximate(&format!(
                "a second use of `{}`, which has an unknown or volatile function",
                alias.name.value
            ));
        }
        block?.renamed(alias.columns.iter().map(|column| &column.name), &alias.name, self.rules())
    }

    /// Reports errors in the views of a `WITH` that nothing refers to.
    pub(super) fn check_unused(&mut self, views: &Views) -> Result<()> {
        for position in (0..views.list.len()).rev().filter(|&position| !views.is_used[position].get()) {
            let (builder, selects) = (&mut QueryBuilder::new(), self.progress.selects.len());
            let typed_names = std::mem::take(&mut self.progress.typed_names);
            Binder { session: self.session, builder, progress: self.progress }
                .view(View { views, position })?;
            // Its columns are those of another query.
            self.progress.selects.truncate(selects);
            self.progress.typed_names = typed_names;
        }
        Ok(())
    }
}
