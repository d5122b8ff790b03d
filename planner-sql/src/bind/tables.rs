//! What a name in `FROM` stands for: a view of a `WITH`, a stored view, or a table of the catalog.

use std::sync::Arc;

use planner_core::internal::nearest;
use planner_core::{Catalog, QueryError, Table};
use sqlparser::ast;

use super::block::{Block, Rows};
use super::from::Source;
use super::names::{TableName, shown};
use super::query::Env;
use super::scope::Scope;
use super::views::Visible;
use super::{Binder, Session};
use crate::error::{Result, SqlError};

impl Binder<'_> {
    /// Binds a name, and adds its columns to the scope.
    pub(super) fn named_table(
        &mut self,
        path: &ast::ObjectName,
        alias: Option<&ast::TableAlias>,
        scope: &mut Scope,
        env: Env,
    ) -> Result<Source> {
        let name = TableName::of(path)?;
        if let Some(block) = self.view_called(name, env)? {
            return self.add_view(block, Some(name.table), alias, scope);
        }
        let table = find_table(self.session.catalog, name, env.database)
            .map_err(|error| self.unknown_table(&error, &name.table.value, path, env))?;
        self.spend(table.columns.len(), path)?;
        let called = alias.map_or(name.table, |alias| &alias.name);
        let label = alias.map_or_else(|| table.short_name().to_owned(), |alias| shown(&alias.name));
        let relation = self.builder.scan(table, &label);
        let columns = self.builder.columns_of(&relation);
        let source = Source { relation, rows: Rows::Any };
        if alias.is_some_and(|alias| !alias.columns.is_empty()) {
            let items = columns.iter().map(|&column| self.item_named_after(column, column.into())).collect();
            return self.add_view(Block::plain(source.relation, source.rows, items), None, alias, scope);
        }
        self.add_columns(name.database.filter(|_| alias.is_none()), Some(called), &columns, scope)?;
        Ok(source)
    }

    /// The view of a `WITH` that has this name, or else the stored one.
    fn view_called(&mut self, name: TableName, env: Env) -> Result<Option<Block>> {
        let with = env.views.filter(|_| name.database.is_none());
        if let Some(view) = with.and_then(|views| views.find(&name.table.value)) {
            return self.view(view).map(Some);
        }
        let Session { views, catalog, .. } = self.session;
        let name = name.or_in(env.database);
        let mut stored = views.find(name);
        // Without `USE`, a bare name means a table of the catalog before a view of some other database.
        if stored.is_some() && name.database.is_none() && catalog.table(&name.table.value).is_ok() {
            stored = views.find(name.or_in(Some("default")));
        }
        stored.map(|view| self.stored_view(view)).transpose()
    }

    /// The catalog's error, with the views among the names that may have been meant.
    fn unknown_table(&self, error: &QueryError, name: &str, path: &ast::ObjectName, env: Env) -> SqlError {
        let tables = self.session.catalog.tables().iter().map(|table| table.short_name());
        let views = env.views.into_iter().flat_map(Visible::names).chain(self.session.views.names());
        let is_unknown = matches!(error, QueryError::UnknownTable { .. });
        let near = nearest(name, views.chain(tables)).filter(|_| is_unknown);
        SqlError::of(error, path).suggest(near.filter(|near| !near.eq_ignore_ascii_case(name)))
    }
}

/// A name without a database is looked for in that of `USE` first.
fn find_table<'a>(
    catalog: &'a Catalog,
    name: TableName,
    used_database: Option<&str>,
) -> std::result::Result<&'a Arc<Table>, QueryError> {
    let within = |database: &str| catalog.table(&format!("{database}.{}", name.table.value));
    match (name.database, used_database) {
        (Some(database), _) => within(database),
        (None, Some(used)) => within(used).or_else(|_| catalog.table(&name.table.value)),
        (None, None) => catalog.table(&name.table.value),
    }
}
