//! One `SELECT`: binds its clauses, then stacks their operators.

use itertools::Itertools;
use planner_core::expr::{AggregateCall, Effect, Expr, SortKey};
use planner_core::query::Relation;
use planner_core::{Column, QueryError};
use rustc_hash::FxHashSet;
use sqlparser::ast::{self};

use super::block::{Block, Duplicates, Item, Rows};
use super::clause::Clause;
use super::context::{Context, Found, reads};
use super::correlation::Correlation;
use super::definitions::Definitions;
use super::from::{FromClause, Source};
use super::grouping::over_keys;
use super::ordering::Tail;
use super::query::{Env, Role};
use super::spelled::Form;
use super::{Binder, BoundSelect};
use crate::error::{At, Result, SqlError, refuse};
use crate::parse::Locate;

/// The bound clauses of a `SELECT`.
pub(super) struct Clauses {
    pub(super) found: Found,
    pub(super) correlation: Option<Correlation>,
    filter: Vec<Expr>,
    pub(super) having: Vec<Expr>,
    has_subquery_in_having: bool,
    pub(super) qualify: Vec<Expr>,
    pub(super) items: Vec<Item>,
    distinct_on: Vec<Expr>,
    order_by: Vec<SortKey>,
}

impl Binder<'_> {
    pub(super) fn select(&mut self, select: &ast::Select, tail: &Tail, env: Env) -> Result<Block> {
        refuse_unsupported(select)?;
        let straight = select.select_modifiers.as_ref().is_some_and(|modifiers| modifiers.straight_join);
        let mut from = FromClause::new(env, straight, self.builder.columns().len());
        from.hints = self.session.marks.of(select);
        let source = self.from(&select.from, &mut from)?;
        self.note_hints(&from, env.role);
        let has_views =
            self.progress.selects.last().is_some_and(|view| view.columns.start >= from.first_input);
        let mut context = Context::new(self, &from.scope, env, from.first_input);
        context.named_windows = &select.named_window;
        context.found.outer_mention = from.outer_mention;
        let mut clauses = context.clauses(select, tail, from.correlated)?;
        let filter = clauses.filter.clone();
        clauses.check_correlation()?;
        let keeps_tail = clauses
            .keeps_tail(tail, env.role)
            .or_else(|refusal| self.tolerate(refusal, "a correlated subquery with LIMIT").map(|()| false))?;
        let mut block = self.stack(source, &mut clauses, straight, select)?;
        let is_whole_statement = env.role == Role::Result && !has_views && select.distinct.is_none();
        block = self.seal(block, &clauses.found.tuples, &mut clauses.order_by, is_whole_statement)?;
        let has_one_row_each = block.correlation.is_some() && block.rows != Rows::Any;
        if select.distinct == Some(ast::Distinct::Distinct) && !has_one_row_each {
            block = self.select_distinct(block, &mut clauses.order_by, tail)?;
        } else if !clauses.distinct_on.is_empty() {
            block = self.distinct_on(block, &clauses.distinct_on, &mut clauses.order_by).at(select)?;
        }
        let block =
            if keeps_tail { self.sort_and_limit(block, clauses.order_by, tail, env.role)? } else { block };
        let (keyword, columns) = (select.locate().start, from.first_input..self.builder.columns().len());
        self.progress.selects.push(BoundSelect { keyword, columns, tables: from.tables, filter });
        Ok(block)
    }

    /// `DISTINCT ON` has as many rows as a `GROUP BY` of its keys.
    fn distinct_on(
        &mut self,
        mut block: Block,
        keys: &[Expr],
        order_by: &mut [SortKey],
    ) -> std::result::Result<Block, QueryError> {
        self.approximate("DISTINCT ON");
        let (mut grouped, mut calls) = (Definitions::default(), Definitions::default());
        keys.iter().for_each(|key| _ = grouped.column(key.clone(), |key| self.builder.define_key("", key)));
        block.correlation = None;
        for value in block
            .items
            .iter_mut()
            .map(|item| &mut item.value)
            .chain(order_by.iter_mut().map(|key| &mut key.expr))
        {
            let any = AggregateCall::new("any_value", vec![value.clone()])?;
            *value = grouped
                .get(value)
                .unwrap_or_else(|| calls.column(any, |any| self.builder.define_aggregate("", any)))
                .into();
        }
        Ok(Block { relation: self.builder.aggregate(block.relation, grouped.list, calls.list), ..block })
    }

    fn select_distinct(&mut self, block: Block, order_by: &mut [SortKey], tail: &Tail) -> Result<Block> {
        let first_key = self.builder.columns().len();
        let block = self.distinct(block, order_by);
        let is_lost = |key: &SortKey| reads(&key.expr, |column| column.index() < first_key);
        let Some(lost) = order_by.iter().position(is_lost) else { return Ok(block) };
        let problem = "a SELECT DISTINCT can be ordered only by what it selects";
        let place = tail.keys().nth(lost).map_or(0..0, |key| key.expr.locate());
        Err(SqlError::new(problem, &place).help("add this to the select list"))
    }

    /// Stacks the operators from `WHERE` to `QUALIFY`.
    fn stack(
        &mut self,
        source: Source,
        clauses: &mut Clauses,
        straight: bool,
        select: &ast::Select,
    ) -> Result<Block> {
        let Source { mut relation, mut rows } = source;
        let aggregates = clauses.found.aggregates_rows() || select.having.is_some();
        if !aggregates {
            clauses.found.early_joins.append(&mut clauses.found.late_joins);
        }
        relation = self.join_subqueries(relation, &mut clauses.found.early_joins, straight)?;
        relation = self.filter(relation, &mut clauses.filter);
        rows = if select.selection.is_some() { rows.filtered() } else { rows };
        let mut duplicates = Duplicates::Removable;
        if aggregates {
            (rows, duplicates) = clauses.rows_of_aggregation();
            clauses.group_by_correlation(self.builder)?;
            let keys = clauses.found.grouping.keys.list.iter().map(|key| key.column);
            let outputs =
                keys.chain(clauses.found.aggregates.list.iter().map(|call| call.column)).collect_vec();
            relation = clauses.found.aggregate(self.builder, relation, select)?;
            let is_plain = clauses.found.windows.list.is_empty()
                && clauses.items.iter().all(|it| it.value.effect() < Effect::Unknown);
            if clauses.has_subquery_in_having && is_plain && self.rules().is_modelled {
                relation = self.view_of_aggregation(relation, &outputs, clauses);
            }
            relation = self.join_subqueries(relation, &mut clauses.found.late_joins, straight)?;
            relation = self.filter(relation, &mut clauses.having);
        }
        if !clauses.found.windows.list.is_empty() {
            relation = self.builder.window(relation, std::mem::take(&mut clauses.found.windows).list);
        }
        relation = self.filter(relation, &mut clauses.qualify);
        rows = if select.having.is_some() || select.qualify.is_some() { rows.filtered() } else { rows };
        let (items, correlation) = (std::mem::take(&mut clauses.items), clauses.correlation.take());
        Ok(Block { relation, items, rows, duplicates, correlation })
    }

    fn filter(&mut self, input: Relation, terms: &mut Vec<Expr>) -> Relation {
        if terms.is_empty() { input } else { self.builder.filter(input, Expr::all(terms.drain(..))) }
    }

    /// Impala turns a block with a subquery in `HAVING` into a view, which computes the select list.
    fn view_of_aggregation(
        &mut self,
        input: Relation,
        outputs: &[Column],
        clauses: &mut Clauses,
    ) -> Relation {
        let available: FxHashSet<Column> = outputs.iter().copied().collect();
        let selected = clauses.items.iter().map(|item| item.value.clone());
        let computed = selected.filter(|value| !reads(value, |column| !available.contains(&column)));
        let mut view = Definitions::default();
        for value in computed.chain(outputs.iter().map(|&column| column.into())) {
            view.position(value, |value| self.builder.define("", value));
        }
        let conditions = clauses.found.late_joins.iter_mut().flat_map(|join| &mut join.on);
        let conditions = conditions.chain(&mut clauses.having).chain(&mut clauses.qualify);
        let exprs = conditions
            .chain(clauses.correlation.iter_mut().flat_map(|correlation| &mut correlation.terms))
            .chain(clauses.items.iter_mut().map(|item| &mut item.value))
            .chain(clauses.order_by.iter_mut().map(|key| &mut key.expr));
        exprs.for_each(|expr| *expr = over_keys(expr, &view));
        self.builder.project(input, view.list)
    }
}

impl Clauses {
    fn rows_of_aggregation(&self) -> (Rows, Duplicates) {
        let (keys, sets) = (&self.found.grouping.keys.list, &self.found.grouping.sets);
        let selected: FxHashSet<Column> =
            self.items.iter().filter_map(|item| item.value.as_column()).collect();
        let selects_all_keys = keys.iter().all(|key| selected.contains(&key.column));
        (
            if keys.is_empty() && sets.len() <= 1 { Rows::One } else { Rows::Any },
            if selects_all_keys && sets.len() <= 1 { Duplicates::Impossible } else { Duplicates::Possible },
        )
    }
}

impl<'a> Context<'a, '_> {
    fn clauses(mut self, select: &'a ast::Select, tail: &Tail, mut filter: Vec<Expr>) -> Result<Clauses> {
        self.earlier_items = if self.binder.rules().lateral_aliases { &select.projection } else { &[] };
        self.found.is_aggregation = select.having.is_some();
        filter.extend(self.within(Clause::Where, |context| context.filter(select.selection.as_ref()))?);
        let correlation = self.take_correlation(&mut filter);
        // `FROM t` alone selects all.
        let all = [ast::SelectItem::Wildcard(ast::WildcardAdditionalOptions::default())];
        let written = self.expand(if select.projection.is_empty() { &all } else { &select.projection })?;
        self.binder.spend(written.len(), select)?;
        self.group_by(select, &written)?;
        let mut items: Vec<Item> = written.iter().map(|item| self.item(item)).try_collect()?;
        // Beside `count(*)`, an unknown function of a column can only be an aggregate.
        let has_unknown = items.iter().any(|item| item.value.effect() == Effect::Unknown);
        if has_unknown && self.found.aggregates_rows() && self.found.grouping.stray.take().is_some() {
            self.found.is_aggregation = true;
            items = written.iter().map(|item| self.item(item)).try_collect()?;
        }
        // What EXISTS selects does not matter, so it alone may select an outer column.
        for item in &mut items {
            if self.env.role == Role::Lateral && self.is_correlated(&item.value) {
                item.value = Form::new("(SELECT …)").opaque(item.value.data_type()).at(select)?;
            }
        }
        items.retain(|item| !self.is_correlated(&item.value));
        if items.is_empty() {
            // A DISTINCT without keys would make a row of no rows.
            items.push(Item::unnamed(Expr::literal(1)));
        }
        self.set_items(items);
        let joins_before = self.found.late_joins.len();
        let having = self.within(Clause::Having, |context| context.filter(select.having.as_ref()))?;
        let has_subquery_in_having = self.found.late_joins.len() > joins_before;
        let qualify = select.qualify.iter().map(|condition| {
            self.within(Clause::Qualify, |context| {
                let value = context.boolean(condition)?;
                Ok(context.regroup(&value, condition))
            })
        });
        let qualify = qualify.collect::<Result<_>>()?;
        let on = if let Some(ast::Distinct::On(keys)) = &select.distinct { &keys[..] } else { &[] };
        let distinct_on = on.iter().map(|key| self.sort_value(key, Clause::OrderBy)).try_collect()?;
        let order_by = self.sort_keys(tail, Clause::OrderBy)?;
        let Self { found, items, .. } = self;
        Ok(Clauses {
            found,
            correlation,
            filter,
            having,
            has_subquery_in_having,
            qualify,
            items,
            distinct_on,
            order_by,
        })
    }
}

fn refuse_unsupported(select: &ast::Select) -> Result<()> {
    let unsupported = [
        (select.top.is_some(), "TOP"),
        (select.into.is_some(), "SELECT INTO"),
        (select.prewhere.is_some(), "PREWHERE"),
        (!select.connect_by.is_empty(), "CONNECT BY"),
    ];
    refuse(&unsupported, select)
}
