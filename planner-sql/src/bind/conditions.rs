//! `WHERE` and `HAVING`, in which NULL counts as false and a subquery can become a semi or anti join.

use planner_core::Column;
use planner_core::expr::{Comparison, Effect, Expr, Function};
use planner_core::plan::JoinKind;
use recursive::recursive;
use sqlparser::ast::{self, BinaryOperator, UnaryOperator};

use super::context::{Context, reads};
use super::expr::chain;
use super::membership::{Logic, Test};
use super::negation::pushed_down;
use super::operators::is_not_null;
use super::subquery::compares_plainly;
use crate::error::{At, Result};

impl Context<'_, '_> {
    /// Binds a condition and returns the terms that no join has taken over.
    pub(super) fn filter(&mut self, condition: Option<&ast::Expr>) -> Result<Vec<Expr>> {
        let mut terms = Vec::new();
        let mut pending: Vec<_> = condition.map(|whole| (whole, false)).into_iter().collect();
        while let Some((term, negated)) = pending.pop() {
            match term {
                ast::Expr::Nested(inner) => pending.push((inner, negated)),
                ast::Expr::BinaryOp { left, op: BinaryOperator::And, right } if !negated => {
                    pending.extend([(&**right, false), (&**left, false)]);
                }
                ast::Expr::BinaryOp { left, op: BinaryOperator::Or, right }
                    if negated && self.may_push_not() =>
                {
                    pending.extend([(&**right, true), (&**left, true)]);
                }
                ast::Expr::UnaryOp { op: UnaryOperator::Not, expr } => pending.push((expr, !negated)),
                _ => terms.extend(self.term(term, negated)?),
            }
        }
        Ok(terms)
    }

    /// One term of the top-level `AND`.
    fn term(&mut self, term: &ast::Expr, negated: bool) -> Result<Vec<Expr>> {
        if let Some(test) = Test::of(term) {
            let joined = |context: &mut Self| {
                Ok(context.semi_join(test.negated_if(negated), term)?.unwrap_or(Expr::all([])))
            };
            return Ok(Some(self.or_unplanned(term, joined)?)
                .filter(|rest| *rest != Expr::all([]))
                .into_iter()
                .collect());
        }
        let first_join = self.joins().len();
        let value = match term {
            _ if negated => Expr::call(Function::Not, vec![self.boolean(term)?]).at(term)?,
            ast::Expr::BinaryOp { op: BinaryOperator::Or, .. } => self.alternative(term)?,
            _ => self.boolean(term)?,
        };
        let value = match pushed_down(&value, false).at(term)? {
            Some(pushed) if self.may_push_not() => pushed,
            _ => value,
        };
        let mut terms = self.regroup(&value, term).conjuncts();
        // Impala allows one subquery in a term, which makes two in a BETWEEN. More keep their outer joins.
        if self.joins().len() <= first_join + 2 {
            (first_join..self.joins().len()).for_each(|join| self.tighten(join, &mut terms));
        }
        Ok(terms)
    }

    /// A scalar subquery's outer join can drop the rows without a match if a term would drop them anyway.
    fn tighten(&mut self, position: usize, terms: &mut Vec<Expr>) {
        let Some(value) = self.joins()[position].null_without_match else { return };
        let is_value = |column: Column| column == value;
        let users: Vec<usize> = (0..terms.len()).filter(|&at| reads(&terms[at], is_value)).collect();
        if !users.iter().any(|&at| terms[at].rejects_nulls(&is_value)) {
            return;
        }
        let later = self.joins().get(position + 1).map_or(usize::MAX, |next| next.first_column);
        let is_at_hand = |term: &Expr| {
            let is_later = |column: Column| column.index() >= later;
            !self.is_correlated(term) && !reads(term, is_later) && term.is_deterministic()
        };
        let movable = users.first().copied().filter(|&only| users.len() == 1 && is_at_hand(&terms[only]));
        let join = &mut self.joins()[position];
        match movable {
            Some(only) if !join.on.is_empty() || is_equality_with(&terms[only], value) => {
                join.kind = JoinKind::LeftSemi;
                join.on.push(terms.remove(only));
            }
            _ => join.kind = if join.on.is_empty() { JoinKind::Cross } else { JoinKind::Inner },
        }
    }

    /// A condition under `OR`, of which it matters only whether it is true.
    #[recursive]
    fn alternative(&mut self, condition: &ast::Expr) -> Result<Expr> {
        match condition {
            ast::Expr::Nested(inner) => return self.alternative(inner),
            ast::Expr::BinaryOp { op: op @ (BinaryOperator::And | BinaryOperator::Or), .. } => {
                return chain(condition, op, |term| self.alternative(term));
            }
            _ => {}
        }
        if let Some(test) = Test::of(condition) {
            return self.or_unplanned(condition, |context| {
                context.subquery_test(test, condition, Logic::NullIsFalse)
            });
        }
        let first_join = self.joins().len();
        let value = self.boolean(condition)?;
        if let [join] = &self.joins()[first_join..]
            && let Some(column) = join.null_without_match
            && is_equality_with(&value, column)
            && value.args().contains(&column.into())
            && !self.is_correlated(&value)
            && value.effect() == Effect::None
            && matches!(value.args(), [a, b] if compares_plainly(a, b) || self.binder.rules().is_modelled)
        {
            let equality = self.regroup(&value, condition);
            let join = &mut self.joins()[first_join];
            (join.kind, join.null_without_match) = (JoinKind::LeftOuter, None);
            join.on.push(equality);
            return is_not_null(column.into()).at(condition);
        }
        Ok(value)
    }
}

/// Whether a term equates something of this column alone with something of other columns.
fn is_equality_with(term: &Expr, column: Column) -> bool {
    let sides = |expr: &Expr| (reads(expr, |c| c == column), reads(expr, |c| c != column));
    let Some((a, Comparison::Eq, b)) = term.as_comparison() else { return false };
    matches!((sides(a), sides(b)), ((true, false), (false, true)) | ((false, true), (true, false)))
}
