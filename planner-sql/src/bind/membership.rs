//! `EXISTS`, `IN`, `ANY` and `ALL`: semi and anti joins at the top of a condition, outer joins elsewhere.

use itertools::Itertools;
use planner_core::expr::{AggregateCall, Comparison, Effect, Expr};
use planner_core::plan::JoinKind;
use planner_core::{Column, Value};
use sqlparser::ast::{self, InTarget};

use super::block::{Block, Duplicates, Item, Rows};
use super::clause::Clause;
use super::context::Context;
use super::definitions::Definitions;
use super::expr::{comparison, row_of};
use super::operators::{Built, case, is_not_null, is_null, not_if};
use super::query::Role;
use crate::error::{At, Result, SqlError};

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

/// What the reader of a test's value can tell apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Logic {
    NullIsFalse,
    ThreeValued,
}

/// A test with both sides bound.
enum Sides {
    /// The operands, none for `EXISTS`, and the subquery.
    Open(Vec<Expr>, Block),
    /// Its value, since the subquery has no row or exactly one.
    Decided(Expr),
}

impl Context<'_, '_> {
    /// Binds both sides of a test.
    fn sides(&mut self, test: Test, place: &ast::Expr) -> Result<Sides> {
        let Some((operand, op)) = test.operand else {
            let block = self.subquery(test.query, Role::Exists, 0)?;
            return Ok(match block.rows {
                Rows::None => Sides::Decided(Expr::literal(test.negated)),
                Rows::One => Sides::Decided(Expr::literal(!test.negated)),
                _ => Sides::Open(Vec::new(), block),
            });
        };
        let operands: Vec<Expr> = row_of(operand).iter().map(|operand| self.expr(operand)).try_collect()?;
        let volatile_calls = self.binder.progress.volatile_calls;
        let block = self.subquery(test.query, Role::Subquery, operands.len())?;
        // A join evaluates its condition for each pair of rows, and some forms read the subquery twice.
        let is_volatile = operands.iter().any(|operand| operand.effect() > Effect::Unknown);
        if is_volatile || self.binder.progress.volatile_calls > volatile_calls && self.clause != Clause::Where
        {
            self.binder.approximate("a volatile function in a test of a subquery");
        }
        let is_constant_not_in = test.negated && operands.iter().all(Expr::is_constant);
        match &operands[..] {
            [operand] if block.rows == Rows::One && (block.correlation.is_some() || is_constant_not_in) => {
                let op = if test.negated { op.negated() } else { op };
                let value = self.scalar(block, test.query)?;
                Ok(Sides::Decided(self.compare(operand.clone(), op, value).at(place)?))
            }
            [_, _, ..] if op != Comparison::Eq || block.row_of_nothing().is_some() => {
                Err(SqlError::unsupported("this comparison of several columns with a subquery", place))
            }
            _ => Ok(Sides::Open(operands, block)),
        }
    }

    /// A test that is a whole term of `WHERE` or `HAVING`. Returns what is left to filter by.
    pub(super) fn semi_join(&mut self, test: Test, place: &ast::Expr) -> Result<Option<Expr>> {
        let (operands, mut block) = match self.sides(test, place)? {
            Sides::Open(operands, block) => (operands, block),
            Sides::Decided(value) => return Ok(Some(self.regroup(&value, place))),
        };
        let op = test.operand.map_or(Comparison::Eq, |(_, op)| op);
        let kind = match &operands[..] {
            _ if !test.negated => JoinKind::LeftSemi,
            [operand] if op == Comparison::Eq && !operand.columns().is_empty() => JoinKind::NullAwareLeftAnti,
            _ => JoinKind::LeftAnti,
        };
        if test.negated && !operands.is_empty() && (block.correlation.is_some() || kind == JoinKind::LeftAnti)
        {
            self.relies_on_nulls();
        }
        let terms = |context: &Self, values: Vec<Expr>| {
            let term = |(operand, value): (&Expr, Expr)| {
                let holds = context.compare(operand.clone(), op, value.clone())?;
                // An anti join drops the rows for which it is true or NULL.
                Ok(if kind == JoinKind::LeftAnti {
                    Expr::any([is_null(operand.clone())?, is_null(value)?, holds])
                } else {
                    holds
                })
            };
            operands.iter().zip(values).map(term).collect::<std::result::Result<Vec<_>, _>>().at(place)
        };
        // If the answer is the same for every outer row, one row of the subquery decides it.
        let is_existence = operands.is_empty() || test.negated && operands.iter().all(Expr::is_constant);
        if is_existence && block.correlation.is_none() {
            if !operands.is_empty() {
                block = self.binder.enclose(block);
                let values = block.items.drain(..).map(|item| item.value).collect();
                let condition = Expr::all(terms(self, values)?);
                block.relation = self.binder.builder.filter(block.relation, condition);
            }
            block.relation = self.binder.builder.limit(block.relation, Some(1), 0);
        }
        let (mut join, columns) = self.binder.subquery_view(block, kind, place);
        // A null-aware join takes its first condition for the `NOT IN`.
        let position = if kind == JoinKind::NullAwareLeftAnti { 0 } else { join.on.len() };
        join.on.splice(position..position, terms(self, columns.into_iter().map(Expr::from).collect())?);
        self.attach(join).map(|()| None)
    }

    /// The plan follows the standard, and so returns other rows than an engine that does not.
    fn relies_on_nulls(&mut self) {
        if !self.binder.rules().not_in_always_heeds_nulls {
            self.binder.approximate("this `NOT IN (SELECT …)`, whose NULLs the engine may overlook,");
        }
    }

    /// The value of a test anywhere else: an outer join to the distinct rows of the subquery says whether
    /// there is a match. Where NULL is not false, an `IN` without a match also needs counts to tell which it is.
    pub(super) fn subquery_test(&mut self, test: Test, place: &ast::Expr, logic: Logic) -> Result<Expr> {
        let (operands, block) = match self.sides(test, place)? {
            Sides::Open(operands, block) => (operands, block),
            Sides::Decided(value) => return Ok(value),
        };
        let needs_nulls = !operands.is_empty() && (test.negated || logic == Logic::ThreeValued);
        if test.operand.is_some_and(|(_, op)| op != Comparison::Eq) || needs_nulls && operands.len() > 1 {
            let error = SqlError::unsupported("this test of a subquery, inside another expression,", place);
            return Err(error.help("make it a term of its own in WHERE, or compare with min() or max()"));
        }
        if !operands.is_empty() && logic == Logic::ThreeValued {
            let construct = "`IN (SELECT …)` as a value";
            self.binder.differs(construct, |rules| rules.in_subquery_gives_null);
            if !self.binder.rules().in_subquery_gives_null {
                self.binder.approximate(construct);
            }
        }
        let has_match = self.has_match(&operands, block, place)?;
        if !needs_nulls {
            return not_if(test.negated, has_match).at(place);
        }
        self.relies_on_nulls();
        let block = self.subquery(test.query, Role::Subquery, 1)?;
        let values = vec![block.items[0].value.clone()];
        let counts = self.counts(block, vec![Vec::new(), values], place)?;
        let value = three_valued_in(&operands[0], has_match, &counts[0], &counts[1]);
        value.and_then(|value| not_if(test.negated, value)).at(place)
    }

    /// Whether the subquery has a row that equals the operands, or any row if there are none.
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
            if operands.is_empty() {
                block.items.extend(correlated.first().copied().map(Item::unnamed));
            }
            block.relation = self.binder.builder.aggregate(block.relation, keys.list, Vec::new());
        }
        let (mut join, columns) = self.binder.subquery_view(block, JoinKind::LeftOuter, place);
        for (operand, &column) in operands.iter().zip(&columns) {
            join.on.push(self.compare(operand.clone(), Comparison::Eq, column.into()).at(place)?);
        }
        self.attach(join)?;
        is_not_null(columns[0].into()).at(place)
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
            block.items.push(Item::unnamed(calls.column(call, |call| builder.define_aggregate("", call))));
        }
        block.relation = builder.aggregate(block.relation, keys.list, calls.list);
        let kind = if block.correlation.is_some() { JoinKind::LeftOuter } else { JoinKind::Cross };
        let (join, columns) = self.binder.subquery_view(block, kind, place);
        self.attach(join)?;
        let count = |column: Column| match kind {
            JoinKind::Cross => Ok(column.into()),
            _ => self.zero_if_null(column.into()).at(place),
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

/// `operand IN (…)`, from whether it has a match and the counts of the list's rows and values.
fn three_valued_in(operand: &Expr, has_match: Expr, rows: &Expr, values: &Expr) -> Built {
    let is_empty = rows.clone().equals(Expr::literal(0))?;
    let has_null = rows.clone().compare(Comparison::Gt, values.clone())?;
    let is_unknown = Expr::any([is_null(operand.clone())?, has_null]);
    let [yes, no, null] = [true.into(), false.into(), Value::Null].map(Expr::literal);
    case(vec![has_match, yes, is_empty, no.clone(), is_unknown, null, no])
}
