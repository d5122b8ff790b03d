//! The select list: its `*`s, the names of its items, and references to them.

use itertools::Itertools;
use planner_core::expr::{Expr, Piece};
use planner_core::internal::same_name;
use planner_core::{Column, DataType, Limit};
use sqlparser::ast::{self, Ident, SelectItem, SelectItemQualifiedWildcardKind as Qualifier};

use super::block::Item;
use super::context::Context;
use super::lateral::{field_names, generated_names};
use super::query::Role;
use super::spelled::Form;
use crate::dialect::{FunctionKind, Rules, UsingColumns};
use crate::error::{At, Result, SqlError};
use crate::parse::Locate;

/// A select item as it is written, or one column of a `*`. `GROUP BY` binds it too, if it refers to it.
pub(super) struct UnboundItem<'a> {
    /// Its names, and its value if it is a column of a `*`.
    pub(super) item: Item,
    expr: Option<&'a ast::Expr>,
    star: Option<&'a ast::WildcardAdditionalOptions>,
    /// The position of what was written for it.
    pub(super) position: usize,
}

impl Context<'_, '_> {
    /// The items of a select list, with one for each column of a `*`.
    pub(super) fn expand<'q>(&mut self, projection: &'q [SelectItem]) -> Result<Vec<UnboundItem<'q>>> {
        let (mut list, rules) = (Vec::with_capacity(projection.len()), self.binder.rules());
        let blank = || Expr::literal(true);
        for (position, item) in projection.iter().enumerate() {
            let (expr, names) = match item {
                SelectItem::UnnamedExpr(expr) => (expr, self.own_names(expr)?),
                SelectItem::ExprWithAlias { expr, alias } => {
                    (expr, vec![Item::called(alias, blank(), rules)])
                }
                SelectItem::ExprWithAliases { expr, aliases } => {
                    (expr, aliases.iter().map(|alias| Item::called(alias, blank(), rules)).collect())
                }
                SelectItem::Wildcard(star) => {
                    self.add_star(star, None, position, &mut list)?;
                    continue;
                }
                SelectItem::QualifiedWildcard(Qualifier::ObjectName(table), star) => {
                    self.add_star(star, Some(table), position, &mut list)?;
                    continue;
                }
                SelectItem::QualifiedWildcard(Qualifier::Expr(expr), _) => {
                    return Err(SqlError::unsupported("this kind of select item", expr));
                }
            };
            self.found.tuples.extend((names.len() > 1).then(|| list.len()..list.len() + names.len()));
            list.extend(names.into_iter().map(|item| UnboundItem {
                item,
                expr: Some(expr),
                star: None,
                position,
            }));
        }
        Ok(list)
    }

    /// The names of the columns of a select item without an alias.
    fn own_names(&mut self, expr: &ast::Expr) -> Result<Vec<Item>> {
        let rules = self.binder.rules();
        self.note_fragment(expr);
        if let ast::Expr::Function(function) = expr
            && self.kind_of(&function.name.to_string().to_lowercase()) == Some(FunctionKind::Generator)
        {
            let called = |name: &String| Item::called(&Ident::new(name), Expr::literal(true), rules);
            match generated_names(&self.function(function)?, self.binder.builder.columns()) {
                Some(names) => return Ok(names.iter().map(called).collect()),
                // It may give any number of columns, as `unnest` of a struct does.
                None => self.binder.approximate("a generator without an alias"),
            }
        }
        let path = match expr {
            ast::Expr::Identifier(name) => std::slice::from_ref(name),
            ast::Expr::CompoundIdentifier(path) => path,
            _ => &[],
        };
        let column = (!rules.names_as_typed)
            .then(|| self.scope.find(path, self.binder.builder.columns()).ok()??.as_column());
        Ok(vec![match (column.flatten(), own_name(expr)) {
            (Some(column), _) => self.binder.item_named_after(column, column.into()),
            (None, Some(name)) => Item::called(name, Expr::literal(true), rules),
            (None, None) => Item::unnamed(Expr::literal(true)),
        }])
    }

    /// The columns of `*` or `table.*`, or the fields of `column.*`.
    pub(super) fn star(&mut self, table: Option<&ast::ObjectName>) -> Result<Vec<Item>> {
        let named = |(column, value): (Column, &Expr)| self.binder.item_named_after(column, value.clone());
        let Some(table) = table else {
            // Impala selects both columns of a USING, and so refuses such a view; the standard selects one.
            let items = match self.binder.rules().using_columns == UsingColumns::Both
                && self.env.role != Role::View
            {
                true => self.scope.columns().map(|column| named((column, &column.into()))).collect_vec(),
                false => self.scope.merged_columns().map(named).collect_vec(),
            };
            if self.scope.has_merged_columns() {
                let is_view = self.env.role == Role::View;
                let rule = |it: UsingColumns| {
                    if is_view && it == UsingColumns::Both { UsingColumns::InPlace } else { it }
                };
                self.binder.differs("`*` over a join with USING", |rules| rule(rules.using_columns));
            }
            return Ok(items);
        };
        let qualifier = table.0.iter().filter_map(|part| part.as_ident().cloned()).collect_vec();
        let unknown = match self.scope.columns_of(&qualifier) {
            Ok(columns) => {
                let items = columns.iter().map(|&column| named((column, &column.into()))).collect();
                if self.binder.rules().using_columns == UsingColumns::First
                    && self.scope.is_any_merged(&columns)
                {
                    self.binder.approximate("the `*` of a table whose column USING hides");
                }
                return Ok(items);
            }
            Err(unknown) => unknown,
        };
        let value = self.column(&qualifier).map_err(|_| unknown)?;
        let fields = field_names(&value, self.binder.builder.columns());
        let fields = fields.ok_or_else(|| {
            SqlError::unsupported("`.*` of a struct whose fields are not in the catalog", table)
        })?;
        let field = |name: &String| {
            let quote = if self.binder.rules().double_quotes_are_names { '"' } else { '`' };
            let form =
                Form::default().slot(Piece::Qualified, value.clone()).text(&format!(".{quote}{name}{quote}"));
            Ok(Item {
                name: name.clone(),
                typed: name.clone(),
                value: form.opaque(DataType::Unknown).at(table)?,
            })
        };
        fields.iter().map(field).collect()
    }

    fn add_star<'q>(
        &mut self,
        star: &'q ast::WildcardAdditionalOptions,
        table: Option<&ast::ObjectName>,
        position: usize,
        list: &mut Vec<UnboundItem<'q>>,
    ) -> Result<()> {
        let (mut items, place) = (self.star(table)?, &star.wildcard_token.0);
        if items.is_empty() {
            return Err(
                SqlError::new("there are no columns for `*` to select", place).help("add a FROM clause")
            );
        }
        Limit::COLUMNS.check(list.len() + items.len()).at(place)?;
        let excepted = star
            .opt_except
            .iter()
            .flat_map(|it| std::iter::once(&it.first_element).chain(&it.additional_elements));
        let excluded = star.opt_exclude.iter().flat_map(|it| match it {
            ast::ExcludeSelectItem::Single(name) => std::slice::from_ref(name),
            ast::ExcludeSelectItem::Multiple(names) => names,
        });
        let excluded =
            excluded.map(|name| name.0.iter().filter_map(|part| part.as_ident().cloned()).collect_vec());
        for path in excepted.map(|name| vec![name.clone()]).chain(excluded) {
            let (count, value) =
                (items.len(), if let [_] = path[..] { None } else { Some(self.column(&path)?) });
            items.retain(|item| {
                value.as_ref().map_or_else(|| !same_name(&item.name, &path[0].value), |it| *it != item.value)
            });
            if items.len() == count {
                return Err(self.scope.not_found(&path, self.binder.builder.columns()));
            }
        }
        let renames = match &star.opt_rename {
            Some(ast::RenameSelectItem::Single(rename)) => std::slice::from_ref(rename),
            Some(ast::RenameSelectItem::Multiple(renames)) => renames,
            None => &[],
        };
        for mut item in items {
            let replaced = star
                .opt_replace
                .iter()
                .flat_map(|it| &it.items)
                .find(|it| same_name(&it.column_name.value, &item.name));
            let name = renames.iter().find(|it| same_name(&it.ident.value, &item.name)).map(|it| &it.alias);
            if let Some(name) = name.or(replaced.map(|it| &it.column_name)) {
                item = Item::called(name, item.value, self.binder.rules());
            }
            list.push(UnboundItem { item, expr: replaced.map(|it| &it.expr), star: Some(star), position });
        }
        Ok(())
    }

    /// Binds an item over the groups, if there are any.
    pub(super) fn item(&mut self, unbound: &UnboundItem) -> Result<Item> {
        let value = self.ungrouped_value(unbound)?;
        let value = match (unbound.expr, unbound.star) {
            (Some(expr), _) => self.regroup(&value, expr),
            (None, star) => self.regroup(&value, &star.map_or(0..0, |star| star.wildcard_token.0.locate())),
        };
        Ok(Item { value, ..unbound.item.clone() })
    }

    /// An item's value over the columns of `FROM`.
    pub(super) fn ungrouped_value(&mut self, unbound: &UnboundItem) -> Result<Expr> {
        let Some(expr) = unbound.expr else { return Ok(unbound.item.value.clone()) };
        let items = self.earlier_items;
        self.earlier_items = items.get(..unbound.position).unwrap_or_default();
        let value = self.expr(expr);
        self.earlier_items = items;
        value
    }
}

/// The name of a select item without an alias.
pub(super) fn own_name(mut expr: &ast::Expr) -> Option<&ast::Ident> {
    while let ast::Expr::Nested(inner) = expr {
        expr = inner;
    }
    match expr {
        ast::Expr::Identifier(name) => Some(name),
        ast::Expr::CompoundIdentifier(path) => path.last(),
        ast::Expr::CompoundFieldAccess { access_chain, .. } => match access_chain.last()? {
            ast::AccessExpr::Dot(field) => own_name(field),
            ast::AccessExpr::Subscript(_) => None,
        },
        _ => None,
    }
}

/// A whole key of `GROUP BY` or `ORDER BY` that may stand for a select item.
pub(super) enum Reference {
    Position(usize),
    Name(Ident),
}

impl Reference {
    pub(super) fn of(key: &ast::Expr, item_count: usize, rules: &Rules) -> Result<Option<Self>> {
        Ok(match key {
            ast::Expr::Identifier(name) => Some(Self::Name(name.clone())),
            ast::Expr::Value(ast::ValueWithSpan { value: ast::Value::DoubleQuotedString(name), span })
                if rules.is_modelled =>
            {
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
