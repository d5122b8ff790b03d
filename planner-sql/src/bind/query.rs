//! A query: its `WITH`, its body, and its `ORDER BY` and `LIMIT`.

use itertools::Itertools;
use planner_core::Limit;
use planner_core::expr::Expr;
use recursive::recursive;
use sqlparser::ast::{self, SetExpr};

use super::Binder;
use super::block::Block;
use super::clause::Clause;
use super::context::Context;
use super::ordering::Tail;
use super::scope::Scope;
use super::views::{Views, Visible};
use crate::error::{At, Result, SqlError};

/// What surrounds a query.
#[derive(Clone, Copy)]
pub(super) struct Env<'a> {
    pub(super) views: Option<Visible<'a>>,
    pub(super) outer: Option<&'a Outer<'a>>,
    pub(super) role: Role,
    /// The database of `USE`.
    pub(super) database: Option<&'a str>,
}

impl Env<'_> {
    /// Nothing but the catalog and the stored views.
    pub(super) fn new(role: Role) -> Self {
        Self { views: None, outer: None, role, database: None }
    }
}

/// The columns of the queries around a subquery, from the inside out.
pub(super) struct Outer<'a> {
    pub(super) scope: &'a Scope,
    pub(super) outer: Option<&'a Outer<'a>>,
}

/// What a query's rows are for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Result,
    View,
    Operand,
    Subquery,
    Exists,
    /// A subquery in `FROM` that can name the tables before it.
    Lateral,
    /// An expression of a query graph.
    Piece,
}

impl Binder<'_> {
    #[recursive]
    pub(super) fn query(&mut self, query: &ast::Query, env: Env) -> Result<Block> {
        self.progress.nesting += 1;
        Limit::NESTING.check(self.progress.nesting).at(query)?;
        let block = match &query.with {
            None => self.query_without_with(query, env)?,
            Some(with) => {
                let views = Views::new(with, env, self.rules())?;
                let block = self.query_without_with(query, Env { views: Some(views.all()), ..env })?;
                self.check_unused(&views)?;
                block
            }
        };
        self.builder.check_size().at(query)?;
        self.progress.nesting -= 1;
        Ok(block)
    }

    fn query_without_with(&mut self, query: &ast::Query, env: Env) -> Result<Block> {
        let tail = self.tail(query)?;
        if let SetExpr::Select(select) = &*query.body {
            return self.select(select, &tail, env);
        }
        if tail.is_empty() {
            return self.body(&query.body, env);
        }
        let block = self.body(&query.body, Env { role: Role::Operand, ..env })?;
        let block = self.enclose(block);
        let columns = block.items.iter().filter_map(|item| item.value.as_column()).collect_vec();
        let scope = Scope::new("", &columns, self.builder.columns());
        let mut context = Context::new(self, &scope, env, 0);
        context.set_items(block.items.clone());
        let keys = context.sort_keys(&tail, Clause::Other("the ORDER BY of a set operation"))?;
        self.sort_and_limit(block, keys, &tail, env.role)
    }

    /// A query without its `WITH`, `ORDER BY` and `LIMIT`.
    pub(super) fn body(&mut self, body: &SetExpr, env: Env) -> Result<Block> {
        match body {
            SetExpr::Select(select) => self.select(select, &Tail::default(), env),
            SetExpr::Query(query) => self.query(query, env),
            SetExpr::SetOperation { .. } => self.set_operation(body, Env { role: Role::Operand, ..env }),
            SetExpr::Values(values) => self.values(values, body),
            _ => Err(SqlError::unsupported("this kind of query", body)),
        }
    }

    /// An expression that can name no column.
    pub(super) fn constant(&mut self, expr: &ast::Expr, clause: &'static str) -> Result<Expr> {
        let (scope, env) = (Scope::default(), Env::new(Role::View));
        Context::new(self, &scope, env, 0).within(Clause::Other(clause), |context| context.expr(expr))
    }
}
