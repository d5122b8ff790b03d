//! What a name in `FROM` stands for: a view of a `WITH`, a view or a table of the script, or a table of the catalog.

use std::sync::Arc;

use itertools::Itertools;
use planner_core::internal::nearest;
use planner_core::query::{ClauseKind, OpaqueClause, WrittenTable};
use planner_core::{Catalog, QueryError, Table};
use sqlparser::ast;

use super::Binder;
use super::block::{Block, Rows};
use super::from::Source;
use super::names::{TableName, shown};
use super::query::Env;
use super::scope::Scope;
use super::stored::Object;
use super::views::Visible;
use crate::error::{Result, SqlError};
use crate::parse::{Locate, around_variables};

impl<'a> Binder<'a> {
    /// Binds a name, and adds its columns to the scope.
    pub(super) fn named_table(
        &mut self,
        path: &ast::ObjectName,
        alias: Option<&ast::TableAlias>,
        scope: &mut Scope,
        env: Env,
    ) -> Result<Source> {
        let (session, name, first_column) =
            (self.session, TableName::of(path)?, self.builder.columns().len());
        let with = env.views.filter(|_| path.0.len() == 1).and_then(|views| views.find(&name.table.value));
        if with.is_none() && session.is_guessed(name, env.database) {
            self.approximate(&format!("`{}`, whose columns only the engine knows,", name.table.value));
        }
        let view = match (with, session.find(name, env.database)) {
            (Some(view), _) => Ok(self.view(view)?),
            (None, Some(Object::View(view))) => Ok(self.stored_view(view)?),
            (None, Some(Object::Table(table))) => Err(table),
            (None, None) => match find_table(session.catalog, path, env.database) {
                Ok(table) => Err(table),
                Err(error) => Err(self
                    .table_at(&name.table.value)
                    .ok_or_else(|| self.unknown_table(&error, path, env))?),
            },
        };
        let mut source = match view {
            Ok(block) => {
                let source = self.add_view(block, Some(name.table), alias, scope)?;
                let columns = first_column..self.builder.columns().len();
                self.builder
                    .provenance()
                    .views
                    .extend(session.dialect.map(|_| (name.table.value.clone(), columns)));
                source
            }
            Err(table) => {
                let written = self.written(path, env);
                self.scan(table, written, name, alias, scope)?
            }
        };
        if let Some(share) = session.marks.share(path).or_else(|| session.marks.share(&alias?.name)) {
            let mut sample = OpaqueClause::new(ClauseKind::Sample, Vec::new());
            sample.growth = share;
            source.relation = self.builder.custom(source.relation, Arc::new(sample), &[]);
        }
        Ok(source)
    }

    /// A name as it is to be written. It gets the database of `USE` unless that statement stays in force.
    fn written(&mut self, path: &ast::ObjectName, env: Env) -> WrittenTable {
        let mut written = WrittenTable::default();
        let is_in_force = self.session.dialect.is_some() && env.database == self.session.database;
        let database = env.database.filter(|_| path.0.len() == 1 && !is_in_force);
        let parts = path.0.iter().filter_map(|part| part.as_ident());
        written.text = database.into_iter().chain([self.source(path)]).join(".");
        // Its place is wider than its name if `VERSION AS OF` follows.
        let is_plain = |part: &ast::Ident| {
            part.locate().len() <= part.value.len() + "``".len() && part.quote_style != Some('\'')
        };
        if !self.has_variables(path) && parts.clone().all(is_plain) {
            written.parts =
                database.into_iter().chain(parts.map(|part| &*part.value)).map(str::to_owned).collect();
        }
        written
    }

    pub(super) fn scan(
        &mut self,
        table: &Arc<Table>,
        mut written: WrittenTable,
        name: TableName,
        alias: Option<&ast::TableAlias>,
        scope: &mut Scope,
    ) -> Result<Source> {
        self.spend(table.columns.len(), name.table)?;
        let short_name = ast::Ident::new(table.short_name());
        let is_path = name.table.quote_style == Some('\'') || name.table.value.contains(['/', '$', '{']);
        let called = alias.map_or(if is_path { &short_name } else { name.table }, |alias| &alias.name);
        let label =
            alias.map_or_else(|| table.short_name().to_owned(), |alias| shown(&alias.name, self.rules()));
        written.alias =
            if self.rules().folds_names { shown(called, self.rules()) } else { called.value.clone() };
        let renames = written.columns.is_empty() && alias.is_some_and(|alias| !alias.columns.is_empty());
        let relation = self.builder.scan_as_written(table, &label, written);
        let columns = self.builder.columns_of(&relation);
        if renames {
            let items = columns.iter().map(|&column| self.item_named_after(column, column.into())).collect();
            return self.add_view(Block::plain(relation, Rows::Any, items), None, alias, scope);
        }
        let qualifier = if alias.is_none() && self.has_variables(name.table) { name.table } else { called };
        self.add_columns(name.database.filter(|_| alias.is_none()), Some(qualifier), &columns, scope)?;
        Ok(Source { relation, rows: Rows::Any })
    }

    /// The table that is named after a file or a folder of a path, as `planner catalog` names it.
    pub(super) fn table_at(&self, path: &str) -> Option<&'a Arc<Table>> {
        let names =
            path.trim_matches(['\'', '"', '[', ']']).rsplit('/').filter(|_| path.contains(['/', '.']));
        let mut names = names.flat_map(|name| [name, name.rsplit_once('.').map_or(name, |(stem, _)| stem)]);
        names
            .find_map(|name| self.session.catalog.table(name).ok().filter(|table| table.name.ends_with(name)))
    }

    /// The catalog's error, with the views among the names that may have been meant.
    fn unknown_table(&self, error: &QueryError, path: &ast::ObjectName, env: Env) -> SqlError {
        let name = TableName::of(path).map_or("", |name| &name.table.value);
        let tables = self.session.catalog.tables().iter().map(|table| table.short_name());
        let views = env.views.into_iter().flat_map(Visible::names).chain(self.session.stored_names());
        let is_unknown = matches!(error, QueryError::UnknownTable { .. });
        let near = nearest(name, views.chain(tables)).filter(|_| is_unknown);
        SqlError::of(error, path).suggest(near.filter(|near| !near.eq_ignore_ascii_case(name)))
    }
}

/// A name without a database is looked for in that of `USE` first. A variable without a value stands for any text.
pub(super) fn find_table<'a>(
    catalog: &'a Catalog,
    path: &ast::ObjectName,
    used_database: Option<&str>,
) -> std::result::Result<&'a Arc<Table>, QueryError> {
    let parts = path.0.iter().filter_map(|part| Some(&*part.as_ident()?.value)).collect_vec();
    let known = parts.rsplit(|part| around_variables(part).is_some()).next().unwrap_or_default();
    if let ([], Some((before, after))) = (known, parts.last().and_then(|last| around_variables(last))) {
        let (before, after) = (before.to_lowercase(), after.to_lowercase());
        let fits = |name: &str| {
            name.starts_with(&before) && name.ends_with(&after) && before.len() + after.len() > 0
        };
        let matches = catalog.tables().iter().filter(|table| fits(&table.short_name().to_lowercase()));
        let bare = catalog.table(format!("{before}{after}").trim_matches('_')).ok();
        return bare.or(matches.exactly_one().ok()).map_or_else(|| catalog.table(&parts.join(".")), Ok);
    }
    let name = known.join(".");
    match used_database.filter(|_| parts.len() == 1) {
        Some(used) => catalog.table(&format!("{used}.{name}")).or_else(|_| catalog.table(&name)),
        None => catalog.table(&name),
    }
}
