//! Binds the pieces of SQL that a query graph holds, with the code that binds a statement's.

use planner_core::expr::{Expr, SortKey};
use planner_core::query::{Output, QueryBuilder, Relation};
use planner_core::{Catalog, Column};
use sqlparser::ast::{self, SelectItem};
use sqlparser::parser::Parser;

use super::block::{Item, project_output};
use super::clause::Clause;
use super::context::Context;
use super::ordering::sort_key;
use super::query::{Env, Role};
use super::{Binder, Progress, Scope, Session, StoredViews};
use crate::error::SqlError;
use crate::parse::{Hints, with_syntax};

/// An error in one of several texts.
#[derive(Debug)]
pub struct PieceError {
    /// Which text, counting through the arguments in order.
    pub position: usize,
    /// The error, with a span in that text.
    pub error: SqlError,
}

type Result<T> = std::result::Result<T, PieceError>;

/// A query builder that takes expressions as SQL text.
#[derive(Debug, Default)]
pub struct Pieces {
    /// The query so far.
    pub builder: QueryBuilder,
    progress: Progress,
}

const GRAPH: Clause = Clause::Other("this field of a query graph");

impl Pieces {
    fn with_context<T>(&mut self, scope: &Scope, bind: impl FnOnce(Context) -> T) -> T {
        let (catalog, hints) = (&Catalog::default(), &Hints::default());
        let session = &Session { catalog, hints, database: None, views: StoredViews::default() };
        let mut binder = Binder { session, builder: &mut self.builder, progress: &mut self.progress };
        let mut context = Context::new(&mut binder, scope, Env::new(Role::Piece), 0);
        context.clause = GRAPH;
        bind(context)
    }

    /// Conditions.
    pub fn conditions(&mut self, texts: &[String], scope: &Scope) -> Result<Vec<Expr>> {
        self.with_context(scope, |mut context| {
            each(texts, 0, |text| with_syntax(text, Parser::parse_expr, |expr| context.boolean(expr)))
        })
    }

    /// Expressions of any type.
    pub fn values(&mut self, texts: &[String], scope: &Scope) -> Result<Vec<Expr>> {
        self.with_context(scope, |mut context| {
            each(texts, 0, |text| with_syntax(text, Parser::parse_expr, |expr| context.expr(expr)))
        })
    }

    /// Keys as in `ORDER BY`.
    pub fn sort_keys(&mut self, texts: &[String], scope: &Scope) -> Result<Vec<SortKey>> {
        self.with_context(scope, |mut context| {
            context.set_items(scope.columns().map(Item::unnamed).collect());
            each(texts, 0, |text| {
                with_syntax(text, Parser::parse_order_by_expr, |key| match &key.expr {
                    ast::Expr::Value(_) => Ok(context.sort_keys(std::slice::from_ref(key), GRAPH)?.remove(0)),
                    other => sort_key(context.expr(other)?, key),
                })
            })
        })
    }

    /// A select list over `input`, window functions included.
    pub fn project(
        &mut self,
        input: Relation,
        texts: &[String],
        scope: &Scope,
    ) -> Result<(Relation, Vec<Output>)> {
        let (items, windows) = self.with_context(scope, |mut context| {
            context.clause = Clause::Select;
            let items = each(texts, 0, |text| {
                let items = select_items(&mut context, text)?;
                if context.found.aggregates_rows() {
                    let error = SqlError::new("an aggregate function cannot stand here", &(0..text.len()));
                    return Err(
                        error.help("compute it in an `aggregate` node, and use the name that it has there")
                    );
                }
                Ok(items)
            })?;
            Ok((items.concat(), context.found.windows.list))
        })?;
        let input = if windows.is_empty() { input } else { self.builder.window(input, windows) };
        Ok(project_output(&mut self.builder, input, items))
    }

    /// An aggregation called `name`. Its columns are the keys, then the aggregates.
    pub fn aggregate(
        &mut self,
        name: &str,
        input: Relation,
        [keys, aggregates]: [&[String]; 2],
        scope: &Scope,
    ) -> Result<(Relation, Scope)> {
        let (relation, keys, items) = self.with_context(scope, |mut context| {
            let written_keys = each(keys, 0, |text| select_items(&mut context, text))?.concat();
            let mut items = Vec::new();
            for key in &written_keys {
                let define = |value| context.binder.builder.define_key(&key.name, value);
                items.push(Item {
                    value: context.found.grouping.keys.column(key.value.clone(), define).into(),
                    ..key.clone()
                });
            }
            context.clause = Clause::Having;
            let calls = each(aggregates, keys.len(), |text| {
                let items = select_items(&mut context, text)?;
                context.found.check_grouped(context.binder.builder).map(|()| items)
            })?;
            items.extend(calls.concat());
            let relation = context.found.aggregate(context.binder.builder, input, &(0..0));
            Ok((relation.map_err(|error| PieceError { position: 0, error })?, written_keys, items))
        })?;
        let (relation, columns) = self.name_columns(relation, items);
        let mut output = Scope::new(name, &columns, self.builder.columns());
        let pairs = keys.iter().zip(&columns).filter_map(|(key, &new)| Some((key.value.as_column()?, new)));
        output.inherit(scope, &pairs.collect::<Vec<_>>(), self.builder.columns());
        // Qualifiers pile up in a chain of aggregates, so they count towards the limit on terms.
        self.progress.work += output.table_count();
        Ok((relation, output))
    }

    /// Gives an aggregation's columns the names of these items. Only arithmetic on them needs a view.
    fn name_columns(&mut self, aggregation: Relation, items: Vec<Item>) -> (Relation, Vec<Column>) {
        let columns = self.builder.columns_of(&aggregation);
        if !items.iter().map(|item| item.value.as_column()).eq(columns.iter().copied().map(Some)) {
            let (relation, output) = project_output(&mut self.builder, aggregation, items);
            return (relation, output.into_iter().map(|output| output.column).collect());
        }
        items.iter().zip(&columns).for_each(|(item, &column)| self.builder.rename(column, &item.name));
        (aggregation, columns)
    }
}

fn select_items(context: &mut Context, text: &str) -> crate::error::Result<Vec<Item>> {
    with_syntax(text, Parser::parse_select_item, |item: &SelectItem| {
        let written = context.expand(std::slice::from_ref(item))?;
        written.into_iter().map(|item| context.item(item)).collect()
    })
}

/// Binds each text. The first has the position `first` in an error.
fn each<T>(
    texts: &[String],
    first: usize,
    mut bind: impl FnMut(&str) -> crate::error::Result<T>,
) -> Result<Vec<T>> {
    (first..)
        .zip(texts)
        .map(|(position, text)| bind(text).map_err(|error| PieceError { position, error }))
        .collect()
}
