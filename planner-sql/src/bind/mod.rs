//! From syntax trees to a [`Query`]: resolves names, checks types, and turns subqueries into joins.
//!
//! [`Binder`] walks queries and `FROM` clauses. For each `SELECT` a [`context::Context`] binds the
//! expressions and collects what they call for (aggregates, windows, subquery joins), and [`select`]
//! then stacks the operators in SQL's order of evaluation.

mod calls;
mod conditions;
mod context;
mod correlation;
mod expr;
mod from;
mod grouping;
mod literals;
mod membership;
mod names;
mod pieces;
mod query;
mod scope;
mod select;
mod set_operations;
mod subquery;
mod views;
mod windows;

use planner_core::plan::Warning;
use planner_core::query::{Output, Query, QueryBuilder};
use planner_core::{Catalog, Limit};
use sqlparser::ast;

pub use pieces::{PieceError, Pieces};
pub use scope::Scope;
pub(crate) use views::Views;

use crate::error::{At, Result};
use crate::parse::{Hints, Locate};
use query::{Env, Role};

/// What the statements before a query have set up.
pub(crate) struct Session<'a> {
    pub(crate) catalog: &'a Catalog,
    pub(crate) hints: &'a Hints,
    pub(crate) database: Option<&'a str>,
    pub(crate) views: Views<'a>,
}

impl Session<'_> {
    pub(crate) fn bind(&self, query: &ast::Query, warnings: &[Warning]) -> Result<Query> {
        // Impala pushes NOT down only if there is a subquery somewhere, which is known only afterwards.
        let (bound, progress) = self.bind_once(query, warnings, false)?;
        if progress.has_subquery && progress.has_not_to_push {
            return Ok(self.bind_once(query, warnings, true)?.0);
        }
        Ok(bound)
    }

    fn bind_once(
        &self,
        query: &ast::Query,
        warnings: &[Warning],
        pushes_not: bool,
    ) -> Result<(Query, Progress)> {
        let (mut builder, mut progress) =
            (QueryBuilder::new(), Progress { pushes_not, ..Progress::default() });
        warnings.iter().for_each(|warning| builder.warn(warning.clone()));
        let mut binder = Binder { session: self, builder: &mut builder, progress: &mut progress };
        let env = Env { views: Some(self.views.all()), outer: None, role: Role::Result };
        let block = binder.query(query, env)?;
        let items: Vec<_> =
            block.items.iter().map(|item| builder.define(&item.name, item.value.clone())).collect();
        let names = block.items.into_iter().map(|item| item.name);
        let output = names.zip(&items).map(|(name, item)| Output { name, column: item.column }).collect();
        let root = builder.project(block.relation, items);
        Ok((builder.finish_with(root, output).at(query)?, progress))
    }
}

/// Binds one statement.
struct Binder<'a> {
    session: &'a Session<'a>,
    builder: &'a mut QueryBuilder,
    progress: &'a mut Progress,
}

/// What binding has met so far.
#[derive(Debug, Default)]
struct Progress {
    /// Terms and columns bound. A view counts each time that it is used.
    work: usize,
    nesting: usize,
    expression_depth: usize,
    has_subquery: bool,
    has_not_to_push: bool,
    pushes_not: bool,
}

impl Binder<'_> {
    fn spend(&mut self, terms: usize, place: &impl Locate) -> Result<()> {
        self.progress.work += terms;
        Limit::TERMS.check(self.progress.work).at(place)
    }
}
