//! A query: its `WITH`, its body, and its `ORDER BY` and `LIMIT`.

use itertools::Itertools;
use planner_core::expr::{Expr, SortKey};
use planner_core::query::Relation;
use planner_core::{Column, Limit, Origin, Value};
use recursive::recursive;
use sqlparser::ast::{self, LimitClause, OrderByKind, SetExpr};

use super::Binder;
use super::context::{Clause, Context};
use super::scope::Scope;
use super::views::{Views, Visible};
use crate::error::{At, Result, SqlError, refuse};

/// What surrounds a query.
#[derive(Clone, Copy)]
pub(super) struct Env<'a> {
    pub(super) views: Option<Visible<'a>>,
    pub(super) outer: Option<&'a Outer<'a>>,
    pub(super) role: Role,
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
    /// An expression of a query graph.
    Piece,
}

/// A bound query whose select list is not projected yet, so that its consumer can add to it.
pub(super) struct Block {
    pub(super) relation: Relation,
    pub(super) items: Vec<Item>,
    pub(super) rows: Rows,
    pub(super) duplicates: Duplicates,
    pub(super) correlation: Option<Correlation>,
}

/// An entry of a select list.
#[derive(Clone)]
pub(super) struct Item {
    /// Empty if it has none.
    pub(super) name: String,
    pub(super) value: Expr,
}

/// How many rows a query is known to return; if it is correlated, for each outer row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rows {
    None,
    One,
    AtMostOne,
    Any,
}

impl Rows {
    pub(super) fn filtered(self) -> Self {
        if self == Self::One { Self::AtMostOne } else { self }
    }
}

/// Whether a query can return a row twice.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Duplicates {
    /// It can, and adding DISTINCT to it would remove them.
    Removable,
    /// It can, but it aggregates, has a limit or is a union.
    Possible,
    /// It is a `SELECT DISTINCT`.
    Removed,
    /// It selects all its grouping keys.
    Impossible,
}

/// How a subquery depends on the query around it.
pub(super) struct Correlation {
    /// The terms taken out of its `WHERE`, over outer columns and those of [`Block::relation`].
    pub(super) terms: Vec<Expr>,
    /// The columns with a lower index are the outer ones.
    pub(super) first_inner: usize,
    /// What an aggregate without `GROUP BY` selects for an outer row that matches nothing.
    pub(super) row_of_nothing: Option<Vec<Expr>>,
}

/// A query's `ORDER BY`, `LIMIT` and `OFFSET`.
#[derive(Default)]
pub(super) struct Tail<'a> {
    pub(super) order_by: &'a [ast::OrderByExpr],
    pub(super) limit: Option<u64>,
    pub(super) offset: u64,
}

impl Tail<'_> {
    pub(super) fn cuts_rows(&self) -> bool {
        self.limit.is_some() || self.offset > 0
    }
}

impl Binder<'_> {
    #[recursive]
    pub(super) fn query(&mut self, query: &ast::Query, env: Env) -> Result<Block> {
        self.progress.nesting += 1;
        Limit::NESTING.check(self.progress.nesting).at(query)?;
        let block = match &query.with {
            None => self.query_without_with(query, env)?,
            Some(with) => {
                let views = Views::of_with(with, env.views)?;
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
        if tail.order_by.is_empty() && !tail.cuts_rows() {
            return self.body(&query.body, env);
        }
        let block = self.body(&query.body, Env { role: Role::Operand, ..env })?;
        let block = self.enclose(block);
        let columns = block.items.iter().filter_map(|item| item.value.as_column()).collect_vec();
        let scope = Scope::new("", &columns, self.builder.columns());
        let mut context = Context::new(self, &scope, env, 0);
        context.set_items(block.items.clone());
        let keys = context.sort_keys(tail.order_by, Clause::Other("the ORDER BY of a set operation"))?;
        Ok(self.sort_and_limit(block, keys, &tail))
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

    fn tail<'q>(&mut self, query: &'q ast::Query) -> Result<Tail<'q>> {
        let fetch = query.fetch.as_ref();
        let (limit, offset, limit_by) = match &query.limit_clause {
            None => (None, None, false),
            Some(LimitClause::OffsetCommaLimit { offset, limit }) => (Some(limit), Some(offset), false),
            Some(LimitClause::LimitOffset { limit, offset, limit_by }) => {
                (limit.as_ref(), offset.as_ref().map(|offset| &offset.value), !limit_by.is_empty())
            }
        };
        let unsupported = [
            (limit_by, "LIMIT BY"),
            (fetch.is_some_and(|fetch| fetch.percent || fetch.with_ties), "FETCH with PERCENT or WITH TIES"),
            (fetch.is_some() && limit.is_some(), "LIMIT together with FETCH"),
            (!query.locks.is_empty() || query.for_clause.is_some(), "a FOR clause"),
        ];
        refuse(&unsupported, query)?;
        let order_by = match query.order_by.as_ref().map(|order_by| &order_by.kind) {
            None => &[][..],
            Some(OrderByKind::Expressions(keys)) => keys,
            Some(OrderByKind::All(_)) => return Err(SqlError::unsupported("ORDER BY ALL", query)),
        };
        let limit = limit.or(fetch.and_then(|fetch| fetch.quantity.as_ref()));
        let limit = limit.map(|limit| self.row_count(limit)).transpose()?.or(fetch.map(|_| 1));
        Ok(Tail { order_by, limit, offset: offset.map_or(Ok(0), |offset| self.row_count(offset))? })
    }

    fn row_count(&mut self, count: &ast::Expr) -> Result<u64> {
        match self.constant(count, "LIMIT or OFFSET")?.evaluate(&|_| None) {
            Some(Value::Integer(count @ 0..)) => Ok(count.unsigned_abs()),
            _ => Err(SqlError::new("LIMIT and OFFSET take a whole number from 0 up", count)),
        }
    }

    /// An expression that can name no column.
    pub(super) fn constant(&mut self, expr: &ast::Expr, clause: &'static str) -> Result<Expr> {
        let (scope, env) = (Scope::default(), Env { views: None, outer: None, role: Role::View });
        Context::new(self, &scope, env, 0).within(Clause::Other(clause), |context| context.expr(expr))
    }

    pub(super) fn sort_and_limit(&mut self, block: Block, keys: Vec<SortKey>, tail: &Tail) -> Block {
        let sorted = self.builder.sort(block.relation, keys);
        let rows = match (block.rows, tail.limit, tail.offset) {
            (_, Some(0), _) => Rows::None,
            (Rows::Any, Some(1), _) | (Rows::One, _, 1..) => Rows::AtMostOne,
            (rows, ..) => rows,
        };
        let duplicates = match block.duplicates {
            Duplicates::Removable if tail.cuts_rows() => Duplicates::Possible,
            other => other,
        };
        Block { relation: self.builder.limit(sorted, tail.limit, tail.offset), rows, duplicates, ..block }
    }

    /// Ends an inline view with its select list.
    pub(super) fn project(&mut self, relation: Relation, items: &[Item]) -> (Relation, Vec<Column>) {
        let define = |(position, Item { name, value }): (usize, &Item)| {
            // Impala reads a view's literals anew, which forgets a folded cast.
            let value = match value.as_value() {
                Some(&Value::Integer(number)) => Expr::literal(number),
                _ => value.clone(),
            };
            match name.as_str() {
                "" => self.builder.define(&format!("_c{position}"), value),
                name => self.builder.define(name, value),
            }
        };
        let items = items.iter().enumerate().map(define).collect_vec();
        let columns = items.iter().map(|item| item.column).collect();
        (self.builder.project(relation, items), columns)
    }

    /// `SELECT * FROM (block)`, unless the block's items are the columns of a union already.
    pub(super) fn enclose(&mut self, mut block: Block) -> Block {
        let columns = self.builder.columns();
        let is_union = |item: &Item| {
            item.value.as_column().is_some_and(|c| matches!(columns.origin(c), Origin::Union(_)))
        };
        if block.items.iter().all(is_union) {
            return block;
        }
        let (relation, columns) = self.project(block.relation, &block.items);
        block.items.iter_mut().zip(columns).for_each(|(item, column)| item.value = column.into());
        Block { relation, ..block }
    }
}
