//! The state in which the expressions of one `SELECT` are bound, and how their names are resolved.

use std::ops::Range;

use planner_core::expr::{AggregateCall, Effect, Expr, Function, WindowCall};
use planner_core::internal::same_name;
use planner_core::{Column, DataType, Named};
use sqlparser::ast::{self, Ident};

use super::Binder;
use super::block::Item;
use super::clause::Clause;
use super::definitions::Definitions;
use super::grouping::{Grouping, over_keys};
use super::names::NameIndex;
use super::query::{Env, Role};
use super::scope::{Scope, dotted};
use super::subquery::SubqueryJoin;
use crate::error::{At, Result, SqlError};
use crate::parse::Locate;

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
    /// The select items whose aliases the current expression can name, in a dialect that allows it.
    pub(super) earlier_items: &'a [ast::SelectItem],
    /// The parameters of the lambdas around the current expression.
    pub(super) parameters: Vec<String>,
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
    /// How often an alias was taken for a column of its name that the aggregation has dropped.
    pub(super) dropped_columns_named: usize,
    /// Whether the block is known to aggregate, though it may have no keys.
    pub(super) is_aggregation: bool,
    /// The positions in the select list of the items that are one call, as in `posexplode(xs) AS (i, x)`.
    pub(super) tuples: Vec<Range<usize>>,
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
            earlier_items: &[],
            parameters: Vec::new(),
            found: Found::default(),
        }
    }

    /// Runs `bind` as in another clause.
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

    /// Whether an expression reads a column of an outer query.
    pub(super) fn is_correlated(&self, expr: &Expr) -> bool {
        self.found.outer_mention.is_some() && reads(expr, |column| column.index() < self.inputs.start)
    }

    /// A column of `FROM`; failing that, an alias; failing that, a column of the outer query. A column that the
    /// aggregation has dropped gives way to an alias, as in `SELECT sum(n) AS n … HAVING n > 1`.
    pub(super) fn column(&mut self, path: &[Ident]) -> Result<Expr> {
        if let [first, fields @ ..] = path
            && self.parameters.iter().any(|parameter| same_name(parameter, &first.value))
        {
            let parameter = self.bare_name(first)?;
            return self.fields(parameter, fields);
        }
        // The last names may be those of a struct's fields.
        for length in (1..=path.len()).rev() {
            let (column, fields) = path.split_at(length);
            let has_fields = |value: &Expr| matches!(value.data_type(), DataType::Opaque | DataType::Unknown);
            if let Some(value) = self.find(column)?.filter(|value| fields.is_empty() || has_fields(value)) {
                return self.fields(value, fields);
            }
        }
        match path {
            [name]
                if name.value.eq_ignore_ascii_case("grouping__id") && self.clause.follows_aggregation() =>
            {
                self.grouping_or_aggregate(AggregateCall::new("grouping_id", Vec::new()).at(name)?, name)
            }
            [name] if self.is_bare_name(name) => self.bare_name(name),
            // The row of a table as a struct, or the interval of `GROUP BY window(ts, '1 day')`.
            [name, ..] if !self.binder.rules().is_modelled && self.is_implicit(name, path.len()) => {
                self.binder.approximate(&format!("`{}` as a value", name.value));
                self.bare_name(name)
            }
            _ => Err(self.unknown_column(path)),
        }
    }

    fn is_implicit(&self, name: &Ident, parts: usize) -> bool {
        let is_call = |key: &Named<Expr>| {
            key.value.as_call().is_some_and(|(it, _)| *it == Function::named(&name.value))
        };
        parts == 1 && self.binder.rules().double_quotes_are_names && self.scope.has_table(None, &name.value)
            || self.found.grouping.keys.list.iter().any(is_call)
    }

    pub(super) fn is_column(&self, path: &[Ident]) -> bool {
        !matches!(self.scope.find(path, self.binder.builder.columns()), Ok(None))
    }

    fn find(&mut self, path: &[Ident]) -> Result<Option<Expr>> {
        let (columns, rules) = (self.binder.builder.columns(), self.binder.rules());
        // Where letter case counts, it tells `"Total"` from `total`.
        let found = self.scope.find(path, columns).or_else(|ambiguity| {
            let name = path.last().filter(|_| rules.folds_names).map(|name| super::names::shown(name, rules));
            let exact = self.scope.find_among(path, columns, |own| Some(own) == name.as_deref())?;
            exact.map(Some).ok_or(ambiguity)
        });
        let prefers_alias = self.clause == Clause::OrderBy && self.binder.rules().orders_by_alias_first;
        if let [name] = path
            && (self.clause == Clause::OrderBy
                || !matches!(&found, Ok(Some(value)) if !self.is_aggregated_away(value)))
        {
            match (self.alias(name), &found) {
                (Ok(None), _) => {}
                (alias, Ok(Some(column))) if !prefers_alias && !self.is_aggregated_away(column) => {
                    if alias.is_ok_and(|alias| alias != Some(over_keys(column, &self.found.grouping.keys))) {
                        self.binder.differs("a name in ORDER BY that is both an alias and a column", |it| {
                            it.orders_by_alias_first
                        });
                    }
                }
                (alias, _) => {
                    self.found.dropped_columns_named +=
                        usize::from(!prefers_alias && matches!(found, Ok(Some(_))));
                    return Ok(alias?.inspect(|value| self.note_copy(value)));
                }
            }
        }
        match (found?, path) {
            (Some(value), _) => Ok(Some(value)),
            (None, _) if let Some(value) = self.outer_column(path)? => Ok(Some(value)),
            (None, [name]) => self.earlier_item(name),
            (None, _) => Ok(None),
        }
    }

    /// The value of the select item of this name, bound anew for the current clause.
    fn earlier_item(&mut self, name: &Ident) -> Result<Option<Expr>> {
        let items = self.earlier_items;
        let found = items.iter().enumerate().find_map(|(position, item)| match item {
            ast::SelectItem::ExprWithAlias { expr, alias } if same_name(&alias.value, &name.value) => {
                Some((position, expr))
            }
            _ => None,
        });
        let Some((position, expr)) = found else { return Ok(None) };
        self.earlier_items = &items[..position];
        let value = self.expr(expr);
        self.earlier_items = items;
        Ok(Some(value?).inspect(|value| self.note_copy(value)))
    }

    /// An alias stands for one value, which a second evaluation of its expression might not give.
    fn note_copy(&mut self, value: &Expr) {
        if value.effect() >= Effect::Unknown && self.clause != Clause::OrderBy {
            self.binder.approximate("an alias of an unknown or volatile function, used in its own SELECT");
        }
    }

    fn outer_column(&mut self, path: &[Ident]) -> Result<Option<Expr>> {
        let may_correlate = matches!(
            (self.env.role, self.clause),
            (Role::Subquery | Role::Exists | Role::Lateral, Clause::Where | Clause::InnerOn)
                | (Role::Exists | Role::Lateral, Clause::Select)
        );
        for (level, outer) in std::iter::successors(self.env.outer, |outer| outer.outer).enumerate() {
            let Some(value) = outer.scope.find(path, self.binder.builder.columns())? else { continue };
            if level > 0 || !may_correlate {
                let problem = format!("`{}` of an outer query cannot be used here", dotted(path));
                let help = match self.env.role {
                    _ if level > 0 => "a subquery can name columns only of the query just around it",
                    Role::Operand => "put the set operation in a view, and the condition in a WHERE above it",
                    Role::View => "move the condition out of the view, into the subquery's own WHERE",
                    _ => "a subquery can name them only in its WHERE and in the ON of its inner joins",
                };
                return Err(SqlError::new(problem, &path).help(help).into_unsupported());
            }
            self.found.outer_mention.get_or_insert_with(|| path.locate());
            return Ok(Some(value));
        }
        Ok(None)
    }

    /// The error of this block's scope, unless the outer query's has a better guess at what was meant.
    fn unknown_column(&self, path: &[Ident]) -> SqlError {
        let columns = self.binder.builder.columns();
        let error = self.scope.not_found(path, columns);
        let outer = self.env.outer.filter(|_| error.help.is_none() || path.len() > 1);
        let outer_error = outer.map(|outer| outer.scope.not_found(path, columns));
        outer_error
            .filter(|outer| outer.help.is_some() && outer.span.len() >= error.span.len())
            .unwrap_or(error)
    }

    /// The select item of this name.
    pub(super) fn alias(&self, name: &Ident) -> Result<Option<Expr>> {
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
}

/// The first column of an expression that passes a test.
pub(super) fn first_column(expr: &Expr, test: impl Fn(Column) -> bool) -> Option<Column> {
    let mut found = None;
    expr.for_each_column(&mut |column| found = found.or_else(|| test(column).then_some(column)));
    found
}

/// Whether a column of an expression passes a test.
pub(super) fn reads(expr: &Expr, test: impl Fn(Column) -> bool) -> bool {
    first_column(expr, test).is_some()
}
