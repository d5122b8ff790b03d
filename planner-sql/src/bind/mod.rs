//! From syntax trees to a [`Query`]: resolves names, checks types, and turns subqueries into joins.
//!
//! [`Binder`] walks queries and `FROM` clauses. For each `SELECT` a [`context::Context`] binds the
//! expressions and collects what they call for (aggregates, windows, subquery joins), and [`select`]
//! then stacks the operators in SQL's order of evaluation.
//!
//! Columns are numbered in the order in which they are made. So one index tells a block's own columns from
//! those of the queries around it.

mod block;
mod calls;
mod clause;
mod conditions;
mod context;
mod correlation;
mod definitions;
mod expr;
mod from;
mod grouping;
mod literals;
mod membership;
mod names;
mod negation;
mod operators;
mod ordering;
mod pieces;
mod query;
mod scope;
mod select;
mod select_list;
mod set_operations;
mod stored_views;
mod subquery;
mod tables;
mod views;
mod windows;

use planner_core::plan::{Warning, WarningCode};
use planner_core::query::{Query, QueryBuilder};
use planner_core::{Catalog, Limit};
use sqlparser::ast;

pub use pieces::{PieceError, Pieces};
pub use scope::Scope;
pub(crate) use stored_views::StoredViews;

use crate::error::{At, Result};
use crate::parse::{Hints, Locate};
use block::project_output;
use negation::NotPushdown;
use query::{Env, Role};

/// What the statements before a query have set up.
pub(crate) struct Session<'a> {
    pub(crate) catalog: &'a Catalog,
    pub(crate) hints: &'a Hints,
    pub(crate) database: Option<&'a str>,
    pub(crate) views: StoredViews<'a>,
}

impl Session<'_> {
    pub(crate) fn bind(&self, query: &ast::Query, warnings: &[Warning]) -> Result<Query> {
        let (bound, pushdown) = self.bind_once(query, warnings, NotPushdown::default())?;
        if pushdown.is_called_for() {
            return Ok(self.bind_once(query, warnings, NotPushdown::on())?.0);
        }
        Ok(bound)
    }

    fn bind_once(
        &self,
        query: &ast::Query,
        warnings: &[Warning],
        not_pushdown: NotPushdown,
    ) -> Result<(Query, NotPushdown)> {
        let (mut builder, mut progress) =
            (QueryBuilder::new(), Progress { not_pushdown, ..Progress::default() });
        warnings.iter().for_each(|warning| builder.warn(warning.clone()));
        let mut binder = Binder { session: self, builder: &mut builder, progress: &mut progress };
        let env = Env { database: self.database, ..Env::new(Role::Result) };
        let block = binder.query(query, env)?;
        let (root, output) = project_output(&mut builder, block.relation, block.items);
        Ok((builder.finish_with(root, output).at(query)?, progress.not_pushdown))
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
    not_pushdown: NotPushdown,
}

impl Binder<'_> {
    fn warn(&mut self, code: WarningCode, message: impl Into<String>) {
        self.builder.warn(Warning::new(code, message));
    }

    /// Counts terms towards their limit.
    fn spend(&mut self, terms: usize, place: &impl Locate) -> Result<()> {
        self.progress.work += terms;
        Limit::TERMS.check(self.progress.work).at(place)
    }
}
