//! Turns each subquery of an expression into a view and a join.

use std::ops::Range;

use itertools::Itertools;
use planner_core::expr::{AggregateCall, Comparison, Expr, Function};
use planner_core::plan::JoinKind;
use planner_core::query::{JoinSpec, Relation};
use planner_core::{Column, QueryError, Value};
use sqlparser::ast::{self, InTarget};

use super::Binder;
use super::context::{Clause, Context, Definitions};
use super::expr::{case, comparison, is_null, not_if, row_of};
use super::query::{Block, Correlation, Duplicates, Env, Item, Outer, Role, Rows};
use crate::error::{At, Result, SqlError};
use crate::parse::Locate;

/// A subquery as a view, waiting to be joined to its block.
pub(super) struct SubqueryJoin {
    view: Relation,
    pub(super) kind: JoinKind,
    pub(super) on: Vec<Expr>,
    /// The index of the view's first column.
    pub(super) first_column: usize,
    /// The value of a scalar subquery, if it is NULL where the view has no matching row.
    pub(super) null_without_match: Option<Column>,
    place: Range<usize>,
}

/// `[NOT] EXISTS (query)` or `[NOT] operand op ANY (query)`, which `IN` and `ALL` are forms of.
#[derive(Clone, Copy)]
pub(super) struct Test<'a> {
    query: &'a ast::Query,
    operand: Option<(&'a ast::Expr, Comparison)>,
    negated: bool,
}

impl<'a> Test<'a> {
    pub(super) fn of(expr: &'a ast::Expr) -> Option<Self> {
        let query_of =
            |expr: &'a ast::Expr| if let ast::Expr::Subquery(query) = expr { Some(query) } else { None };
        let (query, operand, negated) = match expr {
            ast::Expr::Exists { subquery, negated } => (subquery, None, *negated),
            ast::Expr::In { expr, target: InTarget::Subquery(query), negated, .. } => {
                (query, Some((&**expr, Comparison::Eq)), *negated)
            }
            ast::Expr::AnyOp { left, compare_op, right, .. } => {
                (query_of(right)?, Some((&**left, comparison(compare_op)?)), false)
            }
            ast::Expr::AllOp { left, compare_op, right } => {
                (query_of(right)?, Some((&**left, comparison(compare_op)?.negated())), true)
            }
            _ => return None,
        };
        Some(Self { query, operand, negated })
    }

    pub(super) fn negated_if(self, negate: bool) -> Self {
        Self { negated: self.negated != negate, ..self }
    }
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
    fn subquery_view(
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
        items.extend(inner.iter().map(|&column| self.item(column, column.into())));
        if items.is_empty() {
            items.push(unnamed(Expr::literal(1)));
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

    fn subquery(&mut self, query: &ast::Query, role: Role, width: usize) -> Result<Block> {
        if self.env.role == Role::Piece {
            let error = SqlError::new("a query graph cannot hold a subquery", query);
            return Err(
                error.help("give it nodes of its own, and join them with a `kind` such as `left_semi`")
            );
        }
        if let Clause::Other(_) = self.clause {
            return Err(self
                .clause
                .forbids("a subquery", query)
                .help("move it to WHERE, or into a view in FROM"));
        }
        self.binder.progress.has_subquery = true;
        let outer = Outer { scope: self.scope, outer: self.env.outer };
        let mut block = self.binder.query(query, Env { views: self.env.views, outer: Some(&outer), role })?;
        if role == Role::Exists {
            block.items.clear();
        } else if block.items.len() != width {
            let found = block.items.len();
            return Err(SqlError::new(
                format!("this subquery must select {width} column(s), not {found}"),
                query,
            ));
        }
        Ok(block)
    }

    fn attach(&mut self, mut join: SubqueryJoin) -> Result<()> {
        if join.on.iter().any(|term| self.is_correlated(term)) {
            let what = "comparing a subquery with a column of a query two levels out";
            return Err(SqlError::unsupported(what, &join.place).help("move the comparison to that query"));
        }
        join.on.iter_mut().for_each(|term| *term = self.regroup(term, &join.place));
        self.joins().push(join);
        Ok(())
    }

    /// The value of `(SELECT …)`.
    pub(super) fn scalar_subquery(&mut self, query: &ast::Query) -> Result<Expr> {
        let block = self.subquery(query, Role::Subquery, 1)?;
        // As in Impala, a plain GROUP BY carries the value through max(). No group is empty, so that is safe.
        let grouping = &self.found.grouping;
        let is_plainly_grouped = grouping.sets.len() == 1 && !grouping.keys.list.is_empty();
        if self.clause == Clause::Select && is_plainly_grouped && block.correlation.is_none() {
            let value = self.within(Clause::AggregateArgument, |context| context.scalar(block, query))?;
            return Ok(self.define_aggregate(AggregateCall::new("max", vec![value]).at(query)?));
        }
        self.scalar(block, query)
    }

    fn scalar(&mut self, mut block: Block, query: &ast::Query) -> Result<Expr> {
        if block.rows == Rows::Any {
            if block.correlation.is_some() {
                let error =
                    SqlError::unsupported("a correlated subquery that may return several rows", query);
                return Err(error.help("select an aggregate such as max(), without GROUP BY"));
            }
            block.relation = self.binder.builder.at_most_one_row(block.relation);
        }
        let always_matches = block.rows == Rows::One && block.correlation.is_none();
        let fallback = row_of_nothing(&block).and_then(|row| row.first().cloned());
        let fallback = fallback.filter(|value| !value.is_null_when(&|_| false));
        let is_count = block.items[0].value.as_column().is_some();
        if fallback.is_some() && !is_count {
            block.items.push(unnamed(Expr::literal(true)));
        }
        let kind = if always_matches { JoinKind::Cross } else { JoinKind::LeftOuter };
        let (mut join, columns) = self.binder.subquery_view(block, kind, query);
        join.null_without_match = fallback.is_none().then_some(columns[0]);
        self.attach(join)?;
        let value = Expr::from(columns[0]);
        match (fallback, columns.get(1)) {
            (None, _) => Ok(value),
            (Some(_), None) => Expr::call(Function::named("zeroifnull"), vec![value]).at(query),
            (Some(fallback), Some(&has_match)) => case(vec![has_match.into(), value, fallback]).at(query),
        }
    }

    /// Binds both sides of a test. `Err` holds its value, if it needs no join of its own kind.
    fn sides(
        &mut self,
        test: Test,
        place: &ast::Expr,
    ) -> Result<std::result::Result<(Vec<Expr>, Block), Expr>> {
        let Some((operand, op)) = test.operand else {
            let block = self.subquery(test.query, Role::Exists, 0)?;
            return Ok(match block.rows {
                Rows::None => Err(Expr::literal(test.negated)),
                Rows::One => Err(Expr::literal(!test.negated)),
                _ => Ok((Vec::new(), block)),
            });
        };
        let operands: Vec<Expr> = row_of(operand).iter().map(|operand| self.expr(operand)).try_collect()?;
        let block = self.subquery(test.query, Role::Subquery, operands.len())?;
        let is_constant_not_in = test.negated && operands.iter().all(Expr::is_constant);
        match &operands[..] {
            [operand] if block.rows == Rows::One && (block.correlation.is_some() || is_constant_not_in) => {
                let op = if test.negated { op.negated() } else { op };
                Ok(Err(operand.clone().compare(op, self.scalar(block, test.query)?).at(place)?))
            }
            [_, _, ..] if op != Comparison::Eq || row_of_nothing(&block).is_some() => {
                Err(SqlError::unsupported("this comparison of several columns with a subquery", place))
            }
            _ => Ok(Ok((operands, block))),
        }
    }

    /// A test that is a whole term of `WHERE` or `HAVING`. Returns what is left to filter by.
    pub(super) fn semi_join(&mut self, test: Test, place: &ast::Expr) -> Result<Option<Expr>> {
        let (operands, mut block) = match self.sides(test, place)? {
            Ok(sides) => sides,
            Err(value) => return Ok(Some(self.regroup(&value, place))),
        };
        let op = test.operand.map_or(Comparison::Eq, |(_, op)| op);
        let kind = match &operands[..] {
            _ if !test.negated => JoinKind::LeftSemi,
            [operand] if op == Comparison::Eq && !operand.columns().is_empty() => JoinKind::NullAwareLeftAnti,
            _ => JoinKind::LeftAnti,
        };
        let terms = |values: Vec<Expr>| {
            let term = |(operand, value): (&Expr, Expr)| match kind {
                JoinKind::LeftAnti => may_hold(operand, op, value),
                _ => operand.clone().compare(op, value),
            };
            operands.iter().zip(values).map(term).collect::<std::result::Result<Vec<_>, _>>().at(place)
        };
        let is_existence = operands.is_empty() || test.negated && operands.iter().all(Expr::is_constant);
        if is_existence && block.correlation.is_none() {
            if !operands.is_empty() {
                block = self.binder.enclose(block);
                let values = block.items.drain(..).map(|item| item.value).collect();
                block.relation = self.binder.builder.filter(block.relation, Expr::all(terms(values)?));
            }
            block.relation = self.binder.builder.limit(block.relation, Some(1), 0);
        }
        let (mut join, columns) = self.binder.subquery_view(block, kind, place);
        let position = if kind == JoinKind::NullAwareLeftAnti { 0 } else { join.on.len() };
        join.on.splice(position..position, terms(columns.into_iter().map(Expr::from).collect())?);
        self.attach(join).map(|()| None)
    }

    /// The value of a test anywhere else: an outer join to the distinct rows of the subquery says whether
    /// there is a match. Unless `null_is_false`, an `IN` without a match must also tell false from NULL.
    pub(super) fn subquery_test(
        &mut self,
        test: Test,
        place: &ast::Expr,
        null_is_false: bool,
    ) -> Result<Expr> {
        let (operands, block) = match self.sides(test, place)? {
            Ok(sides) => sides,
            Err(value) => return Ok(value),
        };
        let needs_nulls = !operands.is_empty() && (test.negated || !null_is_false);
        if test.operand.is_some_and(|(_, op)| op != Comparison::Eq) || needs_nulls && operands.len() > 1 {
            let error = SqlError::unsupported("this test of a subquery, inside another expression,", place);
            return Err(error.help("make it a term of its own in WHERE, or compare with min() or max()"));
        }
        let has_match = self.has_match(&operands, block, place)?;
        if !needs_nulls {
            return not_if(test.negated, has_match).at(place);
        }
        let block = self.subquery(test.query, Role::Subquery, 1)?;
        let counts = [Vec::new(), vec![block.items[0].value.clone()]];
        let counts = self.counts(block, counts.into(), place)?;
        three_valued_in(&operands[0], has_match, &counts)
            .and_then(|value| not_if(test.negated, value))
            .at(place)
    }

    fn has_match(&mut self, operands: &[Expr], mut block: Block, place: &ast::Expr) -> Result<Expr> {
        if operands.is_empty() && block.correlation.as_ref().is_none_or(|it| !it.reads_inner_columns()) {
            block.relation = self.binder.builder.limit(block.relation, Some(1), 0);
            let count = self.counts(block, vec![Vec::new()], place)?.remove(0);
            return count.compare(Comparison::Gt, Expr::literal(0)).at(place);
        }
        let is_unique = block.rows != Rows::Any || block.duplicates == Duplicates::Removed;
        if !is_unique || block.correlation.is_some() {
            let builder = &mut *self.binder.builder;
            let mut keys = Definitions::default();
            for item in &mut block.items {
                item.value = keys.column(item.value.clone(), |value| builder.define_key("", value)).into();
            }
            let correlated = self.group_correlation(&mut block, &mut keys, place)?;
            block
                .items
                .extend(correlated.first().filter(|_| operands.is_empty()).map(|&key| unnamed(key.into())));
            block.relation = self.binder.builder.aggregate(block.relation, keys.list, Vec::new());
        }
        let (mut join, columns) = self.binder.subquery_view(block, JoinKind::LeftOuter, place);
        for (operand, &column) in operands.iter().zip(&columns) {
            join.on.push(operand.clone().equals(column).at(place)?);
        }
        self.attach(join)?;
        is_null(columns[0].into(), true).at(place)
    }

    /// `count` of each argument list over the rows of a subquery.
    fn counts(
        &mut self,
        mut block: Block,
        arguments: Vec<Vec<Expr>>,
        place: &ast::Expr,
    ) -> Result<Vec<Expr>> {
        let (mut keys, mut calls) = (Definitions::default(), Definitions::default());
        self.group_correlation(&mut block, &mut keys, place)?;
        let builder = &mut *self.binder.builder;
        block.items.clear();
        for args in arguments {
            let call = AggregateCall::new("count", args).at(place)?;
            block.items.push(unnamed(calls.column(call, |call| builder.define_aggregate("", call)).into()));
        }
        block.relation = builder.aggregate(block.relation, keys.list, calls.list);
        let kind = if block.correlation.is_some() { JoinKind::LeftOuter } else { JoinKind::Cross };
        let (join, columns) = self.binder.subquery_view(block, kind, place);
        self.attach(join)?;
        let count = |column: Column| match kind {
            JoinKind::Cross => Ok(column.into()),
            _ => Expr::call(Function::named("zeroifnull"), vec![column.into()]).at(place),
        };
        columns.into_iter().map(count).collect()
    }

    fn group_correlation(
        &mut self,
        block: &mut Block,
        keys: &mut Definitions<Expr>,
        place: &ast::Expr,
    ) -> Result<Vec<Column>> {
        let Some(correlation) = &mut block.correlation else { return Ok(Vec::new()) };
        correlation.group(keys, self.binder.builder).ok_or_else(|| {
            let what = "a subquery inside another expression, correlated other than by `inner = outer`,";
            SqlError::unsupported(what, place)
                .help("make it a term of its own in WHERE, or split the OR into a UNION")
        })
    }
}

impl Correlation {
    fn reads_inner_columns(&self) -> bool {
        self.terms.iter().any(|term| super::context::reads(term, |column| self.is_inner(column)))
    }
}

fn unnamed(value: Expr) -> Item {
    Item { name: String::new(), value }
}

fn row_of_nothing(block: &Block) -> Option<&[Expr]> {
    block.correlation.as_ref()?.row_of_nothing.as_deref().filter(|_| block.rows != Rows::None)
}

/// Whether a comparison is true or NULL.
fn may_hold(operand: &Expr, op: Comparison, value: Expr) -> std::result::Result<Expr, QueryError> {
    let holds = operand.clone().compare(op, value.clone())?;
    Ok(Expr::any([is_null(operand.clone(), false)?, is_null(value, false)?, holds]))
}

/// `operand IN (…)`, from whether it has a match and the counts of the list's rows and values.
fn three_valued_in(
    operand: &Expr,
    has_match: Expr,
    counts: &[Expr],
) -> std::result::Result<Expr, QueryError> {
    let (rows, values) = (&counts[0], &counts[1]);
    let is_empty = rows.clone().equals(Expr::literal(0))?;
    let has_null = rows.clone().compare(Comparison::Gt, values.clone())?;
    let is_unknown = Expr::any([is_null(operand.clone(), false)?, has_null]);
    let [yes, no, null] = [true.into(), false.into(), Value::Null].map(Expr::literal);
    case(vec![has_match, yes, is_empty, no.clone(), is_unknown, null, no])
}
