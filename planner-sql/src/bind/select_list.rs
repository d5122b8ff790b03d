//! The select list: its `*`s, the names of its items, and references to them.

use itertools::Itertools;
use planner_core::expr::Expr;
use planner_core::{Column, Limit};
use sqlparser::ast::{self, Ident, SelectItem, SelectItemQualifiedWildcardKind as Qualifier};

use super::block::Item;
use super::context::Context;
use super::names::shown;
use super::query::Role;
use crate::error::{At, Result, SqlError};

/// A select item as it is written, or one column of a `*`. `GROUP BY` binds it too, if it refers to it.
pub(super) struct UnboundItem<'a> {
    pub(super) name: String,
    value: UnboundValue<'a>,
}

enum UnboundValue<'a> {
    Expr(&'a ast::Expr),
    Star(Expr, &'a ast::WildcardAdditionalOptions),
}

impl Context<'_, '_> {
    /// The items of a select list, with one for each column of a `*`.
    pub(super) fn expand<'q>(&self, projection: &'q [SelectItem]) -> Result<Vec<UnboundItem<'q>>> {
        let mut list = Vec::with_capacity(projection.len());
        let plain = |name, expr| UnboundItem { name, value: UnboundValue::Expr(expr) };
        for item in projection {
            match item {
                SelectItem::UnnamedExpr(expr) => {
                    list.push(plain(own_name(expr).map(shown).unwrap_or_default(), expr))
                }
                SelectItem::ExprWithAlias { expr, alias } => list.push(plain(shown(alias), expr)),
                SelectItem::Wildcard(star) => self.add_star(star, None, &mut list)?,
                SelectItem::QualifiedWildcard(Qualifier::ObjectName(table), star) => {
                    self.add_star(star, Some(table), &mut list)?;
                }
                SelectItem::QualifiedWildcard(Qualifier::Expr(expr), _)
                | SelectItem::ExprWithAliases { expr, .. } => {
                    return Err(SqlError::unsupported("this kind of select item", expr));
                }
            }
        }
        Ok(list)
    }

    fn add_star<'q>(
        &self,
        star: &'q ast::WildcardAdditionalOptions,
        table: Option<&ast::ObjectName>,
        list: &mut Vec<UnboundItem<'q>>,
    ) -> Result<()> {
        let itself = |column: Column| (column, Expr::from(column));
        let columns = match table {
            Some(table) => {
                let qualifier = table.0.iter().filter_map(|part| part.as_ident().cloned()).collect_vec();
                self.scope.columns_of(&qualifier)?.into_iter().map(itself).collect_vec()
            }
            // Impala selects both columns of a USING, and so refuses such a view; the standard selects one.
            None if self.env.role == Role::View => {
                self.scope.merged_columns().map(|(column, value)| (column, value.clone())).collect()
            }
            None => self.scope.columns().map(itself).collect(),
        };
        let place = &star.wildcard_token.0;
        if columns.is_empty() {
            return Err(
                SqlError::new("there are no columns for `*` to select", place).help("add a FROM clause")
            );
        }
        Limit::COLUMNS.check(list.len() + columns.len()).at(place)?;
        list.extend(columns.into_iter().map(|(column, value)| {
            let Item { name, value } = self.binder.item_named_after(column, value);
            UnboundItem { name, value: UnboundValue::Star(value, star) }
        }));
        Ok(())
    }

    /// Binds an item over the groups, if there are any.
    pub(super) fn item(&mut self, item: UnboundItem) -> Result<Item> {
        let value = self.ungrouped_value(&item)?;
        let value = match item.value {
            UnboundValue::Expr(expr) => self.regroup(&value, expr),
            UnboundValue::Star(_, star) => self.regroup(&value, &star.wildcard_token.0),
        };
        Ok(Item { name: item.name, value })
    }

    /// An item's value over the columns of `FROM`.
    pub(super) fn ungrouped_value(&mut self, item: &UnboundItem) -> Result<Expr> {
        match &item.value {
            UnboundValue::Expr(expr) => self.expr(expr),
            UnboundValue::Star(value, _) => Ok(value.clone()),
        }
    }
}

/// The name of a select item without an alias.
fn own_name(mut expr: &ast::Expr) -> Option<&ast::Ident> {
    while let ast::Expr::Nested(inner) = expr {
        expr = inner;
    }
    match expr {
        ast::Expr::Identifier(name) => Some(name),
        ast::Expr::CompoundIdentifier(path) => path.last(),
        _ => None,
    }
}

/// A whole key of `GROUP BY` or `ORDER BY` that may stand for a select item.
pub(super) enum Reference {
    Position(usize),
    Name(Ident),
}

impl Reference {
    pub(super) fn of(key: &ast::Expr, item_count: usize) -> Result<Option<Self>> {
        Ok(match key {
            ast::Expr::Identifier(name) => Some(Self::Name(name.clone())),
            ast::Expr::Value(ast::ValueWithSpan { value: ast::Value::DoubleQuotedString(name), span }) => {
                Some(Self::Name(Ident::with_span(*span, name)))
            }
            ast::Expr::Value(ast::ValueWithSpan { value: ast::Value::Number(digits, _), .. }) => {
                let position = digits.parse().ok().filter(|position| (1..=item_count).contains(position));
                let position = position.ok_or_else(|| {
                    SqlError::new(format!("the select list has no column number {digits}"), key)
                        .help(format!("its columns count from 1 to {item_count}"))
                })?;
                Some(Self::Position(position - 1))
            }
            _ => None,
        })
    }
}
