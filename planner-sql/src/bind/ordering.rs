//! `ORDER BY`, `LIMIT`, `OFFSET` and `FETCH`.

use planner_core::Value;
use planner_core::expr::{Expr, SortKey};
use sqlparser::ast::{self, LimitClause, OrderByKind, OrderBySort};

use super::Binder;
use super::block::{Block, Duplicates, Rows};
use super::clause::Clause;
use super::context::Context;
use super::select_list::Reference;
use crate::error::{Result, SqlError, refuse};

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
    pub(super) fn tail<'q>(&mut self, query: &'q ast::Query) -> Result<Tail<'q>> {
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
}

impl Context<'_, '_> {
    pub(super) fn sort_keys(&mut self, keys: &[ast::OrderByExpr], clause: Clause) -> Result<Vec<SortKey>> {
        let key = |key: &ast::OrderByExpr| {
            let item = match Reference::of(&key.expr, self.items.len())? {
                Some(Reference::Position(position)) => Some(self.items[position].value.clone()),
                Some(Reference::Name(name)) => self.alias(&name)?,
                None => None,
            };
            let value = item.map_or_else(|| self.within(clause, |context| context.grouped(&key.expr)), Ok)?;
            sort_key(value, key)
        };
        keys.iter().map(key).collect()
    }
}

pub(super) fn sort_key(value: Expr, written: &ast::OrderByExpr) -> Result<SortKey> {
    let mut key = match written.options.sort {
        None | Some(OrderBySort::Asc) => SortKey::ascending(value),
        Some(OrderBySort::Desc) => SortKey::descending(value),
        Some(OrderBySort::Using(_)) => return Err(SqlError::unsupported("ORDER BY … USING", &written.expr)),
    };
    key.nulls_first = written.options.nulls_first;
    Ok(key)
}
