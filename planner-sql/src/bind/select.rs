//! One `SELECT`: binds its clauses, then stacks their operators.

use itertools::Itertools;
use planner_core::Column;
use planner_core::expr::{Expr, SortKey};
use planner_core::query::Relation;
use rustc_hash::FxHashSet;
use sqlparser::ast::{self};

use super::Binder;
use super::block::{Block, Duplicates, Item, Rows};
use super::clause::Clause;
use super::context::{Context, Found, reads};
use super::correlation::Correlation;
use super::definitions::Definitions;
use super::from::{FromClause, Source};
use super::grouping::over_keys;
use super::ordering::Tail;
use super::query::Env;
use crate::error::{Result, SqlError, refuse};

/// The bound clauses of a `SELECT`.
pub(super) struct Clauses {
    pub(super) found: Found,
    pub(super) correlation: Option<Correlation>,
    filter: Vec<Expr>,
    pub(super) having: Vec<Expr>,
    has_subquery_in_having: bool,
    pub(super) qualify: Vec<Expr>,
    pub(super) items: Vec<Item>,
    order_by: Vec<SortKey>,
}

impl Binder<'_> {
    pub(super) fn select(&mut self, select: &ast::Select, tail: &Tail, env: Env) -> Result<Block> {
        refuse_unsupported(select)?;
        let straight = select.select_modifiers.as_ref().is_some_and(|modifiers| modifiers.straight_join);
        let mut from = FromClause::new(env, straight, self.builder.columns().len());
        let source = self.from(&select.from, &mut from)?;
        let mut context = Context::new(self, &from.scope, env, from.first_input);
        context.named_windows = &select.named_window;
        context.found.outer_mention = from.outer_mention;
        let mut clauses = context.clauses(select, tail, from.correlated)?;
        clauses.check_correlation()?;
        let keeps_tail = clauses.keeps_tail(tail, env.role)?;
        let mut block = self.stack(source, &mut clauses, straight, select)?;
        let has_one_row_each = block.correlation.is_some() && block.rows != Rows::Any;
        if select.distinct == Some(ast::Distinct::Distinct) && !has_one_row_each {
            block = self.select_distinct(block, &mut clauses.order_by, tail)?;
        }
        Ok(if keeps_tail { self.sort_and_limit(block, clauses.order_by, tail) } else { block })
    }

    fn select_distinct(&mut self, block: Block, order_by: &mut [SortKey], tail: &Tail) -> Result<Block> {
        let first_key = self.builder.columns().len();
        let block = self.distinct(block, order_by);
        let is_lost = |key: &SortKey| reads(&key.expr, |column| column.index() < first_key);
        let Some(lost) = order_by.iter().position(is_lost) else { return Ok(block) };
        let problem = "a SELECT DISTINCT can be ordered only by what it selects";
        Err(SqlError::new(problem, &tail.order_by[lost].expr).help("add this to the select list"))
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
            if clauses.has_subquery_in_having && clauses.found.windows.list.is_empty() {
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

impl Context<'_, '_> {
    fn clauses(mut self, select: &ast::Select, tail: &Tail, mut filter: Vec<Expr>) -> Result<Clauses> {
        filter.extend(self.within(Clause::Where, |context| context.filter(select.selection.as_ref()))?);
        let correlation = self.take_correlation(&mut filter);
        let written = self.expand(&select.projection)?;
        self.binder.spend(written.len(), select)?;
        self.group_by(select, &written)?;
        let mut items: Vec<Item> = written.into_iter().map(|item| self.item(item)).try_collect()?;
        // What EXISTS selects does not matter, so it alone may select an outer column.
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
            self.within(Clause::AfterSelect, |context| {
                let value = context.boolean(condition)?;
                Ok(context.regroup(&value, condition))
            })
        });
        let qualify = qualify.collect::<Result<_>>()?;
        let order_by = self.sort_keys(tail.order_by, Clause::AfterSelect)?;
        let Self { found, items, .. } = self;
        Ok(Clauses { found, correlation, filter, having, has_subquery_in_having, qualify, items, order_by })
    }
}

fn refuse_unsupported(select: &ast::Select) -> Result<()> {
    let spreads =
        !select.cluster_by.is_empty() || !select.distribute_by.is_empty() || !select.sort_by.is_empty();
    let unsupported = [
        (matches!(select.distinct, Some(ast::Distinct::On(_))), "DISTINCT ON"),
        (select.top.is_some(), "TOP"),
        (select.into.is_some(), "SELECT INTO"),
        (!select.lateral_views.is_empty(), "LATERAL VIEW"),
        (select.prewhere.is_some(), "PREWHERE"),
        (!select.connect_by.is_empty(), "CONNECT BY"),
        (spreads, "CLUSTER BY, DISTRIBUTE BY or SORT BY"),
    ];
    refuse(&unsupported, select)
}
