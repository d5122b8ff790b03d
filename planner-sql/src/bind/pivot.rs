//! `PIVOT` and `UNPIVOT`, as operators with the same rows and columns. They are not written back.

use std::sync::Arc;

use itertools::Itertools;
use planner_core::expr::{AggregateCall, Expr};
use planner_core::query::{ClauseKind, OpaqueClause};
use planner_core::{Column, DataType};
use sqlparser::ast::{self, Ident};

use super::Binder;
use super::block::{Block, Item, Rows};
use super::context::Context;
use super::expr::row_of;
use super::from::{FromClause, Source};
use super::select_list::own_name;
use crate::error::{At, Result, SqlError};

impl Binder<'_> {
    /// One row for each value of the columns that the pivot does not name.
    pub(super) fn pivot(
        &mut self,
        (source, from): (Source, FromClause),
        functions: &[ast::ExprWithAlias],
        keys: &[ast::Expr],
        values: &ast::PivotValueSource,
    ) -> Result<Block> {
        self.approximate("PIVOT");
        let ast::PivotValueSource::List(values) = values else {
            return Err(SqlError::unsupported("a PIVOT without a list of values", &keys));
        };
        let mut context = Context::new(self, &from.scope, from.env, from.first_input);
        let mut named: Vec<Column> = context.exprs(keys)?.iter().flat_map(Expr::columns).collect();
        context.exprs(functions.iter().map(|function| &function.expr))?;
        let calls: Vec<AggregateCall> =
            context.found.aggregates.list.into_iter().map(|call| call.value).collect();
        named.extend(calls.iter().flat_map(|call| &call.args).flat_map(Expr::columns));
        let (mut items, mut grouped, mut defined) = (Vec::new(), Vec::new(), Vec::new());
        for (column, value) in from.scope.merged_columns().filter(|(column, _)| !named.contains(column)) {
            let key = self.builder.define_key("", value.clone());
            items.push(self.item_named_after(column, key.column.into()));
            grouped.push(key);
        }
        self.spend(values.len() * functions.len(), &keys)?;
        for (value, (function, call)) in
            values.iter().cartesian_product(functions.iter().zip(calls.iter().cycle()).collect_vec())
        {
            let mut name = value
                .alias
                .as_ref()
                .map_or_else(|| value.expr.to_string().replace(['\'', '"'], ""), |it| it.value.clone());
            // DuckDB adds the function's alias even if it is the only one.
            if let Some(alias) = function
                .alias
                .as_ref()
                .filter(|_| functions.len() > 1 || self.rules().double_quotes_are_names)
            {
                name = format!("{name}_{}", alias.value);
            }
            let call = self.builder.define_aggregate("", call.clone());
            items.push(Item::called(&Ident::with_quote('"', name), call.column.into(), self.rules()));
            defined.push(call);
        }
        Ok(Block::plain(self.builder.aggregate(source.relation, grouped, defined), Rows::Any, items))
    }

    /// One row for each row and each of the columns that it names.
    pub(super) fn unpivot(
        &mut self,
        (source, from): (Source, FromClause),
        value: &ast::Expr,
        name: &Ident,
        columns: &[ast::ExprWithAlias],
    ) -> Result<Block> {
        self.approximate("UNPIVOT");
        let mut context = Context::new(self, &from.scope, from.env, from.first_input);
        let read = context.exprs(columns.iter().flat_map(|column| row_of(&column.expr)))?;
        let kept = from.scope.merged_columns().filter(|(_, value)| !read.contains(value));
        let mut items =
            kept.map(|(column, value)| self.item_named_after(column, value.clone())).collect_vec();
        let names = std::iter::once(name).chain(row_of(value).iter().filter_map(own_name)).collect_vec();
        let types = std::iter::once(DataType::String).chain(read.iter().map(Expr::data_type));
        let adds = names.iter().map(|name| &*name.value).zip(types).collect_vec();
        let mut clause =
            OpaqueClause::new(ClauseKind::Select, read.iter().map(|value| (value.clone(), 0)).collect());
        clause.growth = columns.len() as f64;
        let first = self.builder.columns().len();
        let relation = self.builder.custom(source.relation, Arc::new(clause), &adds);
        let added = names.iter().zip(self.builder.columns().iter().skip(first));
        items.extend(added.map(|(name, column)| Item::called(name, column.into(), self.rules())));
        self.builder.check_size().at(name)?;
        Ok(Block::plain(relation, Rows::Any, items))
    }
}
