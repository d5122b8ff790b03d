//! The state in which the expressions of one `SELECT` are bound, and how their names are resolved.

use std::hash::Hash;
use std::ops::Range;

use planner_core::expr::{AggregateCall, Expr, SortKey, WindowCall};
use planner_core::internal::same_name;
use planner_core::{Column, Named};
use rustc_hash::FxHashMap;
use sqlparser::ast::{self, Ident, OrderBySort};

use super::Binder;
use super::grouping::Grouping;
use super::names::NameIndex;
use super::query::{Env, Item, Role};
use super::scope::{Scope, dotted};
use super::subquery::SubqueryJoin;
use crate::error::{Result, SqlError};
use crate::parse::Locate;

/// Where an expression stands, which decides what it may hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Clause {
    Where,
    /// The `ON` of an inner join.
    InnerOn,
    Having,
    Select,
    /// `ORDER BY` or `QUALIFY`.
    AfterSelect,
    AggregateArgument,
    WindowArgument,
    /// A place, by name, that takes no aggregate, window function or subquery.
    Other(&'static str),
}

impl Clause {
    pub(super) fn follows_aggregation(self) -> bool {
        matches!(self, Self::Having | Self::Select | Self::AfterSelect | Self::WindowArgument)
    }

    pub(super) fn forbids(self, what: &str, place: &impl Locate) -> SqlError {
        let name = match self {
            Self::Where => "WHERE",
            Self::InnerOn => "ON",
            Self::Having => "HAVING",
            Self::Select => "the select list",
            Self::AfterSelect => "ORDER BY or QUALIFY",
            Self::AggregateArgument => "the argument of an aggregate function",
            Self::WindowArgument => "a window function",
            Self::Other(name) => name,
        };
        SqlError::new(format!("{what} cannot stand in {name}"), place)
    }
}

/// Definitions in order of first use, each once.
pub(super) struct Definitions<T> {
    pub(super) list: Vec<Named<T>>,
    positions: FxHashMap<T, usize>,
}

impl<T> Default for Definitions<T> {
    fn default() -> Self {
        Self { list: Vec::new(), positions: FxHashMap::default() }
    }
}

impl<T: Clone + Eq + Hash> Definitions<T> {
    pub(super) fn position(&mut self, value: T, define: impl FnOnce(T) -> Named<T>) -> usize {
        *self.positions.entry(value).or_insert_with_key(|value| {
            self.list.push(define(value.clone()));
            self.list.len() - 1
        })
    }

    pub(super) fn column(&mut self, value: T, define: impl FnOnce(T) -> Named<T>) -> Column {
        let position = self.position(value, define);
        self.list[position].column
    }

    pub(super) fn get(&self, value: &T) -> Option<Column> {
        Some(self.list[*self.positions.get(value)?].column)
    }
}

/// Binds the expressions of one `SELECT`, and collects the operators that they call for.
pub(super) struct Context<'a, 'b> {
    pub(super) binder: &'a mut Binder<'b>,
    pub(super) scope: &'a Scope,
    pub(super) env: Env<'a>,
    /// The indexes of the columns that `FROM` made. Lower ones belong to outer queries.
    pub(super) inputs: Range<usize>,
    pub(super) clause: Clause,
    pub(super) named_windows: &'a [ast::NamedWindowDefinition],
    pub(super) items: Vec<Item>,
    item_names: NameIndex,
    pub(super) found: Found,
}

/// What the expressions of one `SELECT` call for.
#[derive(Default)]
pub(super) struct Found {
    pub(super) grouping: Grouping,
    pub(super) aggregates: Definitions<AggregateCall>,
    pub(super) windows: Definitions<WindowCall>,
    /// The subqueries that are joined before the aggregation, and after it.
    pub(super) early_joins: Vec<SubqueryJoin>,
    pub(super) late_joins: Vec<SubqueryJoin>,
    /// The first mention of an outer query's column.
    pub(super) outer_mention: Option<Range<usize>>,
}

impl<'a, 'b> Context<'a, 'b> {
    pub(super) fn new(
        binder: &'a mut Binder<'b>,
        scope: &'a Scope,
        env: Env<'a>,
        first_input: usize,
    ) -> Self {
        Self {
            inputs: first_input..binder.builder.columns().len(),
            binder,
            scope,
            env,
            clause: Clause::Select,
            named_windows: &[],
            items: Vec::new(),
            item_names: NameIndex::default(),
            found: Found::default(),
        }
    }

    pub(super) fn within<T>(
        &mut self,
        clause: Clause,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let before = std::mem::replace(&mut self.clause, clause);
        let result = bind(self);
        self.clause = before;
        result
    }

    /// Lets later clauses refer to the select list.
    pub(super) fn set_items(&mut self, items: Vec<Item>) {
        self.item_names = items.iter().map(|item| &*item.name).collect();
        self.items = items;
    }

    pub(super) fn is_correlated(&self, expr: &Expr) -> bool {
        self.found.outer_mention.is_some() && reads(expr, |column| column.index() < self.inputs.start)
    }

    /// A column of `FROM`; failing that, an alias; failing that, a column of the outer query.
    pub(super) fn column(&mut self, path: &[Ident]) -> Result<Expr> {
        let columns = self.binder.builder.columns();
        let found = self.scope.find(path, columns);
        if !matches!(found, Ok(Some(_)))
            && let [name] = path
            && let Some(value) = self.alias(name)?
        {
            return Ok(value);
        }
        if let Some(value) = found? {
            return Ok(value);
        }
        for (level, outer) in std::iter::successors(self.env.outer, |outer| outer.outer).enumerate() {
            let Some(value) = outer.scope.find(path, columns)? else { continue };
            if !matches!(
                (level, self.env.role, self.clause),
                (0, Role::Subquery | Role::Exists, Clause::Where | Clause::InnerOn)
                    | (0, Role::Exists, Clause::Select)
            ) {
                let error =
                    SqlError::new(format!("`{}` of an outer query cannot be used here", dotted(path)), &path);
                return Err(
                    error.help("only a subquery's own WHERE can name columns of the query just around it")
                );
            }
            self.found.outer_mention.get_or_insert_with(|| path.locate());
            return Ok(value);
        }
        let error = self.scope.not_found(path, columns);
        let outer = self.env.outer.filter(|_| error.help.is_none() || path.len() > 1);
        let outer_error = outer.map(|outer| outer.scope.not_found(path, columns));
        Err(outer_error
            .filter(|outer| outer.help.is_some() && outer.span.len() >= error.span.len())
            .unwrap_or(error))
    }

    /// The select item of this name.
    fn alias(&self, name: &Ident) -> Result<Option<Expr>> {
        let items = self.item_names.candidates(&name.value).map(|position| &self.items[position]);
        let mut values = items.filter(|item| same_name(&item.name, &name.value)).map(|item| &item.value);
        let Some(value) = values.next() else { return Ok(None) };
        if values.any(|other| other != value) {
            let error =
                SqlError::new(format!("the select list has several columns called `{}`", name.value), name);
            return Err(error.help("give them different names with AS"));
        }
        let is_window = |column| self.found.windows.list.iter().any(|window| window.column == column);
        let is_too_early = match self.clause {
            Clause::AggregateArgument => reads(value, |column| !self.inputs.contains(&column.index())),
            Clause::Having | Clause::WindowArgument => reads(value, is_window),
            _ => false,
        };
        if is_too_early {
            return Err(self.clause.forbids(&format!("the alias `{}`", name.value), name));
        }
        Ok(Some(value.clone()))
    }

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

pub(super) fn sort_key(value: Expr, written: &ast::OrderByExpr) -> Result<SortKey> {
    let mut key = match written.options.sort {
        None | Some(OrderBySort::Asc) => SortKey::ascending(value),
        Some(OrderBySort::Desc) => SortKey::descending(value),
        Some(OrderBySort::Using(_)) => return Err(SqlError::unsupported("ORDER BY … USING", &written.expr)),
    };
    key.nulls_first = written.options.nulls_first;
    Ok(key)
}

/// The first column of an expression that passes a test.
pub(super) fn first_column(expr: &Expr, test: impl Fn(Column) -> bool) -> Option<Column> {
    let mut found = None;
    expr.for_each_column(&mut |column| found = found.or_else(|| test(column).then_some(column)));
    found
}

pub(super) fn reads(expr: &Expr, test: impl Fn(Column) -> bool) -> bool {
    first_column(expr, test).is_some()
}
