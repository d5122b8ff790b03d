//! `ORDER BY`, `LIMIT`, `OFFSET` and `FETCH`.

use std::sync::Arc;

use planner_core::expr::{Expr, SortKey};
use planner_core::query::{ClauseKind, OpaqueClause, Relation};
use planner_core::{DataType, Value};
use sqlparser::ast::{self, LimitClause, OrderByKind, OrderBySort};

use super::Binder;
use super::block::{Block, Duplicates, Rows};
use super::clause::Clause;
use super::context::Context;
use super::query::Role;
use super::select_list::Reference;
use super::spelled::Form;
use crate::error::{At, Result, SqlError, refuse};
use crate::parse::LAYOUT_CLAUSES;
use crate::write::direction;

/// A query's `ORDER BY`, `LIMIT` and `OFFSET`.
#[derive(Default)]
pub(super) struct Tail<'a> {
    /// The keys, with the markers of `DISTRIBUTE BY` and its like among them.
    order_by: &'a [ast::OrderByExpr],
    /// The direction of `ORDER BY ALL`.
    all: Option<&'a ast::OrderByOptions>,
    pub(super) limit: Option<u64>,
    pub(super) offset: u64,
}

impl<'a> Tail<'a> {
    pub(super) fn is_empty(&self) -> bool {
        self.order_by.is_empty() && self.all.is_none() && !self.cuts_rows()
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &'a ast::OrderByExpr> + use<'a> {
        self.order_by.iter().filter(|key| layout_clause(key).is_none())
    }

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
        let (order_by, all) = match query.order_by.as_ref().map(|order_by| &order_by.kind) {
            None => (&[][..], None),
            Some(OrderByKind::Expressions(keys)) => (&keys[..], None),
            Some(OrderByKind::All(direction)) => (&[][..], Some(direction)),
        };
        let limit = limit.or(fetch.and_then(|fetch| fetch.quantity.as_ref()));
        let limit = limit.map(|limit| self.row_count(limit)).transpose()?.unwrap_or(fetch.map(|_| 1));
        let offset = offset.map(|offset| self.row_count(offset)).transpose()?.flatten().unwrap_or(0);
        Ok(Tail { order_by, all, limit, offset })
    }

    /// `None` if a variable without a value gives it.
    fn row_count(&mut self, count: &ast::Expr) -> Result<Option<u64>> {
        let value = self.constant(count, "LIMIT or OFFSET")?;
        let is_open = self.has_variables(count) || value.data_type() == DataType::Unknown;
        if is_open {
            self.approximate("a LIMIT or an OFFSET that is no literal");
        }
        match value.evaluate(&|_| None) {
            Some(Value::Integer(count @ 0..)) => Ok(Some(count.unsigned_abs())),
            None if is_open => Ok(None),
            _ => Err(SqlError::new("LIMIT and OFFSET take a whole number from 0 up", count)),
        }
    }

    pub(super) fn sort_and_limit(
        &mut self,
        block: Block,
        keys: Vec<SortKey>,
        tail: &Tail,
        role: Role,
    ) -> Result<Block> {
        let is_modelled = self.rules().is_modelled;
        // Spark and DuckDB keep the order of a view, and people rely on it for `collect_list` or a LIMIT above.
        let is_view_order =
            matches!(role, Role::View | Role::Operand) && !tail.cuts_rows() && !keys.is_empty();
        let mut sorted =
            match tail.order_by.first().and_then(layout_clause).is_some() || is_view_order && !is_modelled {
                true => self.lay_out(block.relation, keys, tail)?,
                false => self.builder.sort(block.relation, keys),
            };
        let mut limit = tail.limit;
        // A plan has nothing but the types of its columns below `LIMIT 0`, and ours may not be the engine's.
        if !is_modelled && limit.take_if(|limit| *limit == 0).is_some() {
            sorted = self.builder.filter(sorted, Expr::literal(false));
        }
        let rows = match (block.rows, tail.limit, tail.offset) {
            (_, Some(0), _) => Rows::None,
            (Rows::Any, Some(1), _) | (Rows::One, _, 1..) => Rows::AtMostOne,
            (rows, ..) => rows,
        };
        let duplicates = match block.duplicates {
            Duplicates::Removable if tail.cuts_rows() => Duplicates::Possible,
            other => other,
        };
        Ok(Block { relation: self.builder.limit(sorted, limit, tail.offset), rows, duplicates, ..block })
    }

    /// Carries a clause that orders or spreads rows without changing them.
    fn lay_out(&mut self, input: Relation, keys: Vec<SortKey>, tail: &Tail) -> Result<Relation> {
        // The clause that each key starts, if it is the first of one.
        let starts = tail
            .order_by
            .split_inclusive(|key| layout_clause(key).is_none())
            .map(|run| layout_clause(&run[0]));
        let (mut form, mut clause) = (Form::default(), Some("ORDER BY"));
        for (key, start) in keys.into_iter().zip(starts.chain(std::iter::repeat(None))) {
            clause = start.or(clause);
            // A whole number would be read as a position.
            if !key.expr.is_constant() {
                let space = if form.args.is_empty() { "" } else { " " };
                form =
                    form.text(&clause.take().map_or(", ".to_owned(), |clause| format!("{space}{clause} ")));
                form = form.argument(key.expr.clone()).text(&direction(&key));
            }
        }
        if form.args.is_empty() {
            return Ok(input);
        }
        let clause =
            OpaqueClause::new(ClauseKind::Layout, vec![(form.opaque(DataType::Unknown).at(&(0..0))?, 0)]);
        Ok(self.builder.custom(input, Arc::new(clause), &[]))
    }
}

impl Context<'_, '_> {
    pub(super) fn sort_keys(&mut self, tail: &Tail, clause: Clause) -> Result<Vec<SortKey>> {
        if let Some(direction) = tail.all {
            return Ok(self.items.iter().map(|item| directed(item.value.clone(), direction)).collect());
        }
        tail.keys().map(|key| sort_key(self.sort_value(&key.expr, clause)?, key)).collect()
    }

    /// A key of `ORDER BY`, which may be the position or the name of a select item.
    pub(super) fn sort_value(&mut self, key: &ast::Expr, clause: Clause) -> Result<Expr> {
        let item = match Reference::of(key, self.items.len(), self.binder.rules())? {
            Some(Reference::Position(position)) => Some(self.items[position].value.clone()),
            Some(Reference::Name(name)) => self.alias(&name)?,
            None => None,
        };
        item.map_or_else(|| self.within(clause, |context| context.grouped(key)), Ok)
    }
}

/// The clause that this key is the marker of.
fn layout_clause(key: &ast::OrderByExpr) -> Option<&'static str> {
    let ast::Expr::Value(ast::ValueWithSpan { value: ast::Value::Placeholder(marker), .. }) = &key.expr
    else {
        return None;
    };
    LAYOUT_CLAUSES.into_iter().find(|clause| clause == marker)
}

pub(super) fn sort_key(value: Expr, written: &ast::OrderByExpr) -> Result<SortKey> {
    refuse(
        &[(matches!(written.options.sort, Some(OrderBySort::Using(_))), "ORDER BY … USING")],
        &written.expr,
    )?;
    Ok(directed(value, &written.options))
}

fn directed(value: Expr, options: &ast::OrderByOptions) -> SortKey {
    let mut key = SortKey::ascending(value);
    (key.descending, key.nulls_first) =
        (matches!(options.sort, Some(OrderBySort::Desc)), options.nulls_first);
    key
}
