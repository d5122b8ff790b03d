//! Turns each subquery of an expression into a view and a join. Scalar subqueries end here; `EXISTS`
//! and `IN` go on in [`super::membership`].

use std::ops::Range;

use itertools::Itertools;
use planner_core::expr::{AggregateCall, Expr, Function};
use planner_core::plan::JoinKind;
use planner_core::query::{JoinSpec, Relation};
use planner_core::{Column, DataType, Limit};
use sqlparser::ast;

use super::Binder;
use super::block::{Block, Item, Rows};
use super::clause::Clause;
use super::context::Context;
use super::operators::Built;
use super::query::{Env, Outer, Role};
use super::spelled::{standard, template};
use crate::error::{At, Result, SqlError};
use crate::parse::Locate;

/// A subquery as a view, waiting to be joined to its block.
pub(super) struct SubqueryJoin {
    pub(super) view: Relation,
    pub(super) kind: JoinKind,
    pub(super) on: Vec<Expr>,
    /// The index of the view's first column.
    pub(super) first_column: usize,
    /// The value of a scalar subquery, if it is NULL where the view has no matching row.
    pub(super) null_without_match: Option<Column>,
    place: Range<usize>,
}

impl Binder<'_> {
    pub(super) fn join_subqueries(
        &mut self,
        input: Relation,
        joins: &mut Vec<SubqueryJoin>,
        straight: bool,
    ) -> Result<Relation> {
        joins.drain(..).try_fold(input, |left, join| {
            let spec = join.on.into_iter().fold(JoinSpec::new(join.kind).straight(straight), JoinSpec::on);
            self.builder.join(left, join.view, spec).at(&join.place)
        })
    }

    /// Projects the select list and the correlated columns. Returns the columns of the former.
    pub(super) fn subquery_view(
        &mut self,
        block: Block,
        kind: JoinKind,
        place: &impl Locate,
    ) -> (SubqueryJoin, Vec<Column>) {
        let Block { relation, mut items, correlation, .. } = block;
        let (selected, first_column) = (items.len(), self.builder.columns().len());
        let inner = correlation.iter().flat_map(|correlation| {
            correlation.terms.iter().flat_map(Expr::columns).filter(|&column| correlation.is_inner(column))
        });
        let inner = inner.sorted().dedup().collect_vec();
        items.extend(inner.iter().map(|&column| self.item_named_after(column, column.into())));
        if items.is_empty() {
            items.push(Item::unnamed(Expr::literal(1)));
        }
        let (view, mut columns) = self.project(relation, &items);
        let exposed = columns.split_off(selected);
        let terms = correlation.into_iter().flat_map(|correlation| correlation.terms);
        let on =
            terms.map(|term| term.replace_columns(|c| Some(exposed[inner.binary_search(&c).ok()?].into())));
        let place = place.locate();
        (
            SubqueryJoin { view, kind, on: on.collect(), first_column, null_without_match: None, place },
            columns,
        )
    }
}

impl Context<'_, '_> {
    /// The joins that a subquery in the current clause goes to.
    pub(super) fn joins(&mut self) -> &mut Vec<SubqueryJoin> {
        if self.clause.follows_aggregation() {
            &mut self.found.late_joins
        } else {
            &mut self.found.early_joins
        }
    }

    pub(super) fn subquery(&mut self, query: &ast::Query, role: Role, width: usize) -> Result<Block> {
        if self.env.role == Role::Piece {
            let error = SqlError::new("a query graph cannot hold a subquery", query);
            return Err(
                error.help("give it nodes of its own, and join them with a `kind` such as `left_semi`")
            );
        }
        if let Clause::InnerOn | Clause::Other(_) = self.clause {
            return Err(self
                .clause
                .forbids("a subquery", query)
                .help("move it to WHERE, or into a view in FROM")
                .into_unsupported());
        }
        self.binder.progress.not_pushdown.has_subquery = true;
        let outer = Outer { scope: self.scope, outer: self.env.outer };
        let mut block = self.binder.query(query, Env { outer: Some(&outer), role, ..self.env })?;
        if role == Role::Exists {
            block.items.clear();
        } else if block.items.len() != width {
            let (found, noun) = (block.items.len(), if width == 1 { "column" } else { "columns" });
            return Err(SqlError::new(
                format!("this subquery must select {width} {noun}, not {found}"),
                query,
            ));
        }
        Ok(block)
    }

    pub(super) fn attach(&mut self, mut join: SubqueryJoin) -> Result<()> {
        if join.on.iter().any(|term| self.is_correlated(term)) {
            let what = "comparing a subquery with a column of a query two levels out";
            return Err(SqlError::unsupported(what, &join.place).help("move the comparison to that query"));
        }
        join.on.iter_mut().for_each(|term| *term = self.regroup(term, &join.place));
        // Each is one more table of the join.
        let tables = self.scope.table_count() + self.found.early_joins.len() + self.found.late_joins.len();
        Limit::JOINED_TABLES.check(tables + 1).at(&join.place)?;
        // Rows that differ as text may be equal as numbers, and would then be two groups for one outer row.
        let is_mixed =
            |term: &Expr| matches!(term.as_comparison(), Some((a, _, b)) if !compares_plainly(a, b));
        if join.kind == JoinKind::LeftOuter
            && !self.binder.rules().is_modelled
            && join.on.iter().any(is_mixed)
        {
            self.binder.approximate("a subquery that is compared with a value of another type");
        }
        self.joins().push(join);
        Ok(())
    }

    /// The value of `(SELECT …)`.
    pub(super) fn scalar_subquery(&mut self, query: &ast::Query) -> Result<Expr> {
        let block = self.subquery(query, Role::Subquery, 1)?;
        // As in Impala, a plain GROUP BY carries the value through max(). No group is empty, so that is safe.
        let grouping = &self.found.grouping;
        let is_plainly_grouped = grouping.sets.len() == 1 && !grouping.keys.list.is_empty();
        if self.binder.rules().is_modelled
            && self.clause == Clause::Select
            && is_plainly_grouped
            && block.correlation.is_none()
        {
            let value = self.within(Clause::AggregateArgument, |context| context.scalar(block, query))?;
            return Ok(self.define_aggregate(AggregateCall::new("max", vec![value]).at(query)?));
        }
        self.scalar(block, query)
    }

    pub(super) fn scalar(&mut self, mut block: Block, query: &ast::Query) -> Result<Expr> {
        if block.rows == Rows::Any && block.correlation.is_some() {
            let what = "a correlated subquery that may return several rows";
            let error = SqlError::unsupported(what, query)
                .help("select an aggregate such as max(), without GROUP BY");
            self.binder.tolerate(error, what)?;
        } else if block.rows == Rows::Any {
            block.relation = self.binder.builder.at_most_one_row(block.relation);
        }
        let always_matches = block.rows == Rows::One && block.correlation.is_none();
        let fallback = block.row_of_nothing().and_then(|row| row.first().cloned());
        let fallback = fallback.filter(|value| !value.is_null_when(&|_| false));
        let is_count = block.items[0].value.as_column().is_some()
            && fallback.as_ref().is_some_and(|it| it.as_value().is_some());
        if fallback.is_some() && !is_count {
            block.items.push(Item::unnamed(Expr::literal(true)));
        }
        let kind = if always_matches { JoinKind::Cross } else { JoinKind::LeftOuter };
        let (mut join, columns) = self.binder.subquery_view(block, kind, query);
        join.null_without_match = fallback.is_none().then_some(columns[0]);
        self.attach(join)?;
        let value = Expr::from(columns[0]);
        match (fallback, columns.get(1)) {
            (None, _) => Ok(value),
            (Some(_), None) => self.zero_if_null(value).at(query),
            (Some(fallback), Some(&has_match)) => self
                .apply(Function::Case { has_operand: false }, vec![has_match.into(), value, fallback])
                .at(query),
        }
    }

    pub(super) fn zero_if_null(&self, count: Expr) -> Built {
        let value = Expr::call(Function::named("zeroifnull"), vec![count])?;
        Ok(value.spelled(standard(template("coalesce($1, 0)"))))
    }
}

/// Whether two values are equal only if each is the one value of its type that equals the other.
pub(super) fn compares_plainly(a: &Expr, b: &Expr) -> bool {
    let is_coerced =
        |value: &Expr| value.spelling().is_some_and(|it| it.pieces.len() == 1) && value.args().len() == 1;
    let is_exact = |it: DataType| it.is_numeric() && !it.is_float();
    let (x, y) = (a.data_type(), b.data_type());
    !is_coerced(a)
        && !is_coerced(b)
        && (x == y
            || is_exact(x) && is_exact(y)
            || x.is_text() && y.is_text()
            || x.min(y) <= DataType::Unknown)
}
