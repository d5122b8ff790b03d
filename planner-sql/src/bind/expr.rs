//! Operators and the other expressions that have a syntax of their own.

use planner_core::expr::{Arithmetic, Comparison, Expr, Function};
use planner_core::plan::WarningCode;
use planner_core::{DataType, Limit};
use recursive::recursive;
use sqlparser::ast::{self, BinaryOperator, InTarget, UnaryOperator};

use super::context::Context;
use super::literals;
use super::membership::{Logic, Test};
use super::operators::{
    Built, arithmetic, between, call, compare, concat_or_or, is_not_null, is_null, named, not, not_if,
    null_as,
};
use crate::error::{At, Result, SqlError};
use crate::parse::{DIV, IREGEXP, NOT_IREGEXP};

const TRY_CAST: &str =
    "TRY_CAST is read as CAST, which gives NULL for bad text in Impala and may fail on other engines";

impl Context<'_, '_> {
    #[recursive]
    pub(super) fn expr(&mut self, expr: &ast::Expr) -> Result<Expr> {
        self.binder.spend(1, expr)?;
        Limit::EXPRESSION_DEPTH.check(self.binder.progress.expression_depth).at(expr)?;
        self.binder.progress.expression_depth += 1;
        let bound = self.dispatch(expr);
        self.binder.progress.expression_depth -= 1;
        bound
    }

    /// An expression that must be a condition.
    pub(super) fn boolean(&mut self, expr: &ast::Expr) -> Result<Expr> {
        let value = self.expr(expr)?;
        match value.data_type() {
            DataType::Boolean | DataType::Null | DataType::Unknown => Ok(value),
            other => Err(SqlError::new(format!("expected a condition, but this is a {other}"), expr)
                .help("compare it with something")),
        }
    }

    pub(super) fn exprs<'e>(&mut self, exprs: impl IntoIterator<Item = &'e ast::Expr>) -> Result<Vec<Expr>> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    fn dispatch(&mut self, whole: &ast::Expr) -> Result<Expr> {
        use ast::Expr as E;
        if let Some(test) = Test::of(whole) {
            return self.subquery_test(test, whole, Logic::ThreeValued);
        }
        let built = match whole {
            E::Identifier(name) => return self.column(std::slice::from_ref(name)),
            E::CompoundIdentifier(path) => return self.column(path),
            E::Nested(inner) => return self.expr(inner),
            E::Value(value) => return self.literal(value),
            E::TypedString(typed) => return literals::typed(typed),
            E::Subquery(query) => return self.scalar_subquery(query),
            E::Function(function) => return self.function(function),
            E::BinaryOp { left, op, right } => return self.binary(whole, left, op, right),
            E::UnaryOp { op, expr } => return self.unary(whole, op, expr),
            E::IsNull(a) | E::IsUnknown(a) => is_null(self.expr(a)?),
            E::IsNotNull(a) | E::IsNotUnknown(a) => is_not_null(self.expr(a)?),
            E::IsTrue(a) => null_as(false, self.boolean(a)?),
            E::IsNotTrue(a) => null_as(false, self.boolean(a)?).and_then(not),
            E::IsFalse(a) => null_as(true, self.boolean(a)?).and_then(not),
            E::IsNotFalse(a) => null_as(true, self.boolean(a)?),
            E::IsDistinctFrom(a, b) => compare(self.expr(a)?, Comparison::Distinct, self.expr(b)?),
            E::IsNotDistinctFrom(a, b) => compare(self.expr(a)?, Comparison::NotDistinct, self.expr(b)?),
            E::Between { expr, negated, low, high } => {
                between(self.expr(expr)?, self.expr(low)?, self.expr(high)?, *negated)
            }
            E::In { expr, target: InTarget::List(list), negated, .. } => {
                self.in_list(expr, list, *negated)?
            }
            E::Like { negated, any: false, expr, pattern, escape_char }
            | E::ILike { negated, any: false, expr, pattern, escape_char } => {
                let function = if matches!(whole, E::Like { .. }) { Function::Like } else { Function::ILike };
                let args = vec![self.expr(expr)?, self.pattern(pattern, escape_char.as_deref())?];
                call(function, args).and_then(|like| not_if(*negated, like))
            }
            E::RLike { negated, expr, pattern, .. } => {
                named("regexp_like", self.exprs([&**expr, pattern])?).and_then(|like| not_if(*negated, like))
            }
            E::Case { operand, conditions, else_result, .. } => {
                let branches = conditions.iter().flat_map(|branch| [&branch.condition, &branch.result]);
                let args =
                    self.exprs(operand.as_deref().into_iter().chain(branches).chain(else_result.as_deref()))?;
                call(Function::Case { has_operand: operand.is_some() }, args)
            }
            E::Cast { kind, expr, data_type, format: None, .. } => {
                if matches!(kind, ast::CastKind::TryCast | ast::CastKind::SafeCast) {
                    self.binder.warn(WarningCode::Ignored, TRY_CAST);
                }
                let value = self.expr(expr)?;
                call(Function::Cast(cast_target(data_type, whole)?), vec![value])
            }
            _ => return self.function_with_keywords(whole),
        };
        built.at(whole)
    }

    fn literal(&mut self, written: &ast::ValueWithSpan) -> Result<Expr> {
        if let ast::Value::DoubleQuotedString(text) = &written.value
            && !matches!(self.scope.find(&[ast::Ident::new(text)], self.binder.builder.columns()), Ok(None))
        {
            let message =
                format!("\"{text}\" is read as a string, as in Impala; for the column write `{text}`");
            self.binder.warn(WarningCode::Ignored, message);
        }
        literals::plain(written, "")
    }

    fn unary(&mut self, whole: &ast::Expr, op: &UnaryOperator, operand: &ast::Expr) -> Result<Expr> {
        let built = match (op, operand) {
            (UnaryOperator::Minus, ast::Expr::Value(number))
                if matches!(number.value, ast::Value::Number(..)) =>
            {
                return literals::plain(number, "-");
            }
            (UnaryOperator::Plus, _) => return self.expr(operand),
            (UnaryOperator::Minus, _) => call(Function::Negate, vec![self.expr(operand)?]),
            (UnaryOperator::Not, _) => not(self.boolean(operand)?),
            (UnaryOperator::BitwiseNot, _) => named("bitnot", vec![self.expr(operand)?]),
            _ => return Err(SqlError::unsupported(&format!("the operator `{op}`"), whole)),
        };
        built.at(whole)
    }

    fn binary(
        &mut self,
        whole: &ast::Expr,
        left: &ast::Expr,
        op: &BinaryOperator,
        right: &ast::Expr,
    ) -> Result<Expr> {
        use BinaryOperator as Op;
        match (left, op, right) {
            (_, Op::And | Op::Or, _) => return chain(whole, op, |term| self.boolean(term)),
            (moment, Op::Plus | Op::Minus, ast::Expr::Interval(interval))
            | (ast::Expr::Interval(interval), Op::Plus, moment) => {
                return self.add_interval(moment, interval, *op == Op::Minus);
            }
            (ast::Expr::Tuple(row), Op::Eq | Op::NotEq, _) => {
                let row = self.exprs(row)?;
                return not_if(*op == Op::NotEq, self.rows_equal(&row, right)?).at(whole);
            }
            _ if is_or_as_bars(left, op) => {
                let error = SqlError::new("`||` joins text here, before the comparisons apply", whole);
                return Err(error.help("write OR, or put each comparison in parentheses"));
            }
            _ => {}
        }
        let (a, b) = (self.expr(left)?, self.expr(right)?);
        let built = match op {
            Op::Minus if is_time_difference(a.data_type(), b.data_type()) => {
                let error = SqlError::unsupported("the difference of two times", whole);
                return Err(
                    error.help("use datediff for days, or subtract the unix_timestamp of each for seconds")
                );
            }
            _ if let Some(op) = comparison(op) => compare(a, op, b),
            Op::Plus => arithmetic(a, Arithmetic::Add, b),
            Op::Minus => arithmetic(a, Arithmetic::Subtract, b),
            Op::Multiply => arithmetic(a, Arithmetic::Multiply, b),
            Op::Divide => arithmetic(a, Arithmetic::Divide, b),
            Op::Modulo => arithmetic(a, Arithmetic::Remainder, b),
            Op::Custom(name) if name == DIV => arithmetic(a, Arithmetic::IntegerDivide, b),
            Op::Custom(name) if name == IREGEXP || name == NOT_IREGEXP => {
                named("regexp_like", vec![a, b, Expr::literal("i")])
                    .and_then(|like| not_if(name != IREGEXP, like))
            }
            Op::StringConcat => concat_or_or(a, b),
            Op::BitwiseAnd => named("bitand", vec![a, b]),
            Op::BitwiseOr => named("bitor", vec![a, b]),
            Op::BitwiseXor => named("bitxor", vec![a, b]),
            _ => return Err(SqlError::unsupported(&format!("the operator `{op}`"), whole)),
        };
        built.at(whole)
    }

    /// `a IN (…)` or `(a, b) IN (…)`. The outer error is an operand's, and the inner one the whole test's.
    fn in_list(&mut self, operand: &ast::Expr, list: &[ast::Expr], negated: bool) -> Result<Built> {
        if row_of(operand).len() <= 1 {
            return Ok(call(Function::In { negated }, self.exprs(std::iter::once(operand).chain(list))?));
        }
        let row = self.exprs(row_of(operand))?;
        let matches = list.iter().map(|other| self.rows_equal(&row, other)).collect::<Result<Vec<_>>>()?;
        Ok(not_if(negated, Expr::any(matches)))
    }

    /// The pattern of a `LIKE`, with a backslash as its escape character.
    fn pattern(&mut self, pattern: &ast::Expr, escape: Option<&ast::Expr>) -> Result<Expr> {
        let pattern = self.expr(pattern)?;
        let Some(escape) = escape else { return Ok(pattern) };
        literals::with_backslashes(&pattern, &self.expr(escape)?, escape)
    }

    /// `(a, b) = (c, d)`.
    fn rows_equal(&mut self, row: &[Expr], other: &ast::Expr) -> Result<Expr> {
        let values = self.exprs(row_of(other))?;
        if values.len() != row.len() {
            return Err(SqlError::new(format!("expected a row of {} values", row.len()), other));
        }
        let terms = row.iter().zip(values).map(|(a, b)| compare(a.clone(), Comparison::Eq, b).at(other));
        terms.collect::<Result<Vec<_>>>().map(Expr::all)
    }
}

/// Whether `left op …` is `a = b || c = …`, which sqlparser reads as `(a = (b || c)) = …`.
fn is_or_as_bars(left: &ast::Expr, op: &BinaryOperator) -> bool {
    let ast::Expr::BinaryOp { op: first, right: middle, .. } = left else { return false };
    comparison(first).and(comparison(op)).is_some()
        && matches!(**middle, ast::Expr::BinaryOp { op: BinaryOperator::StringConcat, .. })
}

fn is_time_difference(a: DataType, b: DataType) -> bool {
    a.is_temporal() && b.is_temporal() && [a, b].contains(&DataType::Timestamp)
}

fn cast_target(written: &ast::DataType, cast: &ast::Expr) -> Result<DataType> {
    let target = written.to_string().parse();
    // Only the types that sqlparser does not know have a place of their own.
    if let ast::DataType::Custom(name, _) = written { target.at(name) } else { target.at(cast) }
}

/// Binds `a AND b AND …` or `a OR b OR …` in a loop, since the parser's tree is as deep as the chain is long.
pub(super) fn chain(
    whole: &ast::Expr,
    operator: &BinaryOperator,
    bind: impl FnMut(&ast::Expr) -> Result<Expr>,
) -> Result<Expr> {
    let (mut terms, mut rest) = (Vec::new(), whole);
    while let ast::Expr::BinaryOp { left, op, right } = rest
        && op == operator
    {
        terms.push(&**right);
        rest = left;
    }
    terms.push(rest);
    let terms = terms.into_iter().rev().map(bind).collect::<Result<Vec<_>>>()?;
    let chain = if *operator == BinaryOperator::And { Expr::all(terms) } else { Expr::any(terms) };
    chain.within_limits().at(whole)
}

/// The members of `(a, b)`; any other expression is a row of one.
pub(super) fn row_of(expr: &ast::Expr) -> &[ast::Expr] {
    if let ast::Expr::Tuple(members) = expr { members } else { std::slice::from_ref(expr) }
}

pub(super) fn comparison(op: &BinaryOperator) -> Option<Comparison> {
    Some(match op {
        BinaryOperator::Eq => Comparison::Eq,
        BinaryOperator::NotEq => Comparison::NotEq,
        BinaryOperator::Lt => Comparison::Lt,
        BinaryOperator::LtEq => Comparison::LtEq,
        BinaryOperator::Gt => Comparison::Gt,
        BinaryOperator::GtEq => Comparison::GtEq,
        BinaryOperator::Spaceship => Comparison::NotDistinct,
        _ => return None,
    })
}
