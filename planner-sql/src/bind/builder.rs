//! Binds the pieces of SQL that a query graph holds, with the code that binds a statement's.

use std::ops::Range;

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
use super::{Binder, Progress, Scope, Session};
use crate::error::SqlError;
use crate::parse::{Marks, Rule, with_syntax};

/// An error in one of the texts that a [`SqlBuilder`] was given.
#[derive(Debug, thiserror::Error)]
#[error("{error}")]
pub struct TextError {
    /// Which text, counting through the arguments in order.
    pub position: usize,
    /// The error, with a span in that text.
    pub error: SqlError,
}

type Result<T> = std::result::Result<T, TextError>;

/// A [`QueryBuilder`] that takes expressions as text, in Impala's SQL. A [`Scope`] says which columns they can name.
///
/// ```
/// use planner_core::{DataType, Table, TableColumn};
/// use planner_sql::{Scope, SqlBuilder};
///
/// let orders = Table::new("orders", [TableColumn::new("total", DataType::Int)]).into();
/// let mut sql = SqlBuilder::default();
/// let scan = sql.builder.scan(&orders, "o");
/// let scope = Scope::new("o", &sql.builder.columns_of(&scan), sql.builder.columns());
/// let large = sql.conditions(&["o.total > 100".to_owned()], &scope)?.remove(0);
/// let root = sql.builder.filter(scan, large);
/// assert_eq!(sql.builder.finish(root)?.output()[0].name, "total");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Default)]
pub struct SqlBuilder {
    /// The query so far.
    pub builder: QueryBuilder,
    progress: Progress,
}

const GRAPH: Clause = Clause::Other("this field of a query graph");

/// One of several texts: its position, and its bytes in them all.
type Piece = (usize, Range<usize>);

impl SqlBuilder {
    fn with_context<T>(
        &mut self,
        texts: &[String],
        scope: &Scope,
        bind: impl FnOnce(Context, &[Piece]) -> T,
    ) -> T {
        let mut all = String::new();
        let mut add = |text: &String| {
            all.push_str(text);
            all.len() - text.len()..all.len()
        };
        let pieces: Vec<Piece> = texts.iter().map(&mut add).enumerate().collect();
        let (catalog, marks) = (&Catalog::default(), &Marks::default());
        let session = &Session::new(&all, marks, None, catalog);
        let mut binder = Binder { session, builder: &mut self.builder, progress: &mut self.progress };
        let mut context = Context::new(&mut binder, scope, Env::new(Role::Piece), 0);
        context.clause = GRAPH;
        bind(context, &pieces)
    }

    /// Conditions.
    pub fn conditions(&mut self, texts: &[String], scope: &Scope) -> Result<Vec<Expr>> {
        self.with_context(texts, scope, |mut context, pieces| {
            each(&mut context, pieces, Parser::parse_expr, Context::boolean)
        })
    }

    /// Expressions of any type.
    pub fn values(&mut self, texts: &[String], scope: &Scope) -> Result<Vec<Expr>> {
        self.with_context(texts, scope, |mut context, pieces| {
            each(&mut context, pieces, Parser::parse_expr, Context::expr)
        })
    }

    /// Keys as in `ORDER BY`.
    pub fn sort_keys(&mut self, texts: &[String], scope: &Scope) -> Result<Vec<SortKey>> {
        self.with_context(texts, scope, |mut context, pieces| {
            context.set_items(scope.columns().map(Item::unnamed).collect());
            each(&mut context, pieces, Parser::parse_order_by_expr, |context, key| match &key.expr {
                ast::Expr::Value(_) => sort_key(context.sort_value(&key.expr, GRAPH)?, key),
                other => sort_key(context.expr(other)?, key),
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
        let (items, windows) = self.with_context(texts, scope, |mut context, pieces| {
            context.clause = Clause::Select;
            let items = each(&mut context, pieces, Parser::parse_select_item, |context, item| {
                let items = select_items(context, item)?;
                if context.found.aggregates_rows() {
                    let error = SqlError::new("an aggregate function cannot stand here", &(0..0));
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
        let (relation, keys, items) =
            self.with_context(&[keys, aggregates].concat(), scope, |mut context, pieces| {
                let (keys, aggregates) = pieces.split_at(keys.len());
                let written_keys =
                    each(&mut context, keys, Parser::parse_select_item, select_items)?.concat();
                let mut items = Vec::new();
                for key in &written_keys {
                    let define = |value| context.binder.builder.define_key(&key.name, value);
                    items.push(Item {
                        value: context.found.grouping.keys.column(key.value.clone(), define).into(),
                        ..key.clone()
                    });
                }
                context.clause = Clause::Having;
                let calls = each(&mut context, aggregates, Parser::parse_select_item, |context, item| {
                    let items = select_items(context, item)?;
                    context.found.check_grouped(context.binder.builder).map(|()| items)
                })?;
                items.extend(calls.concat());
                let relation = context.found.aggregate(context.binder.builder, input, &(0..0));
                Ok((relation.map_err(|error| TextError { position: 0, error })?, written_keys, items))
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

fn select_items(context: &mut Context, item: &SelectItem) -> crate::error::Result<Vec<Item>> {
    let written = context.expand(std::slice::from_ref(item))?;
    written.iter().map(|item| context.item(item)).collect()
}

/// Parses and binds each text. An error without a place of its own gets its whole text.
fn each<'a, 'b, S, T>(
    context: &mut Context<'a, 'b>,
    pieces: &[Piece],
    rule: Rule<S>,
    mut bind: impl FnMut(&mut Context<'a, 'b>, &S) -> crate::error::Result<T>,
) -> Result<Vec<T>> {
    let text = context.binder.session.text;
    let one = |(position, bytes): &Piece| {
        with_syntax(text, bytes.clone(), rule, |tree| bind(context, tree)).map_err(|error| {
            let span = if error.span.is_empty() { bytes.clone() } else { error.span };
            TextError {
                position: *position,
                error: SqlError { span: span.start - bytes.start..span.end - bytes.start, ..error },
            }
        })
    };
    pieces.iter().map(one).collect()
}
