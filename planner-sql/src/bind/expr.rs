//! Operators and the other expressions that have a syntax of their own.

use planner_core::expr::{Arithmetic, Comparison, Effect, Expr, Function};
use planner_core::{DataType, Limit};
use recursive::recursive;
use sqlparser::ast::{self, BinaryOperator, InTarget, UnaryOperator};

use super::context::Context;
use super::literals;
use super::membership::{Logic, Test};
use super::operators::{Built, call, is_not_null, is_null, named, not, not_if, null_as};
use super::spelled::{Form, template};
use crate::error::{At, Result, SqlError};
use crate::parse::{DIV, IREGEXP, NOT_IREGEXP};

impl Context<'_, '_> {
    #[recursive]
    pub(super) fn expr(&mut self, expr: &ast::Expr) -> Result<Expr> {
        self.binder.spend(1, expr)?;
        Limit::EXPRESSION_DEPTH.check(self.binder.progress.expression_depth).at(expr)?;
        self.binder.progress.expression_depth += 1;
        let bound = self.dispatch(expr);
        self.binder.progress.expression_depth -= 1;
        Ok(bound?.at_position(self.binder.progress.work as u32))
    }

    /// An expression that must be a condition.
    pub(super) fn boolean(&mut self, expr: &ast::Expr) -> Result<Expr> {
        let value = self.expr(expr)?;
        self.note_fragment(expr);
        match value.data_type() {
            DataType::Boolean | DataType::Null | DataType::Unknown | DataType::Opaque => Ok(value),
            _ if !self.binder.rules().is_modelled => {
                call(Function::Cast(DataType::Boolean), vec![value]).at(expr)
            }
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
            return self
                .or_unplanned(whole, |context| context.subquery_test(test, whole, Logic::ThreeValued));
        }
        let is_modelled = self.binder.rules().is_modelled;
        let built = match whole {
            E::Identifier(name) => return self.column(std::slice::from_ref(name)),
            E::CompoundIdentifier(path) => return self.column(path),
            E::Nested(inner) => return self.expr(inner),
            E::Value(value) => return self.literal(value, ""),
            E::TypedString(typed) => return self.typed_literal(typed),
            E::Subquery(query) => return self.or_unplanned(whole, |context| context.scalar_subquery(query)),
            E::Function(function) => return self.or_unplanned(whole, |context| context.function(function)),
            E::BinaryOp { left, op, right } => return self.binary(whole, left, op, right),
            E::UnaryOp { op, expr } => return self.unary(whole, op, expr),
            E::Cast { kind, expr, data_type, format } => {
                return self.cast(whole, kind, expr, data_type, format.as_ref());
            }
            E::IsNull(a) | E::IsUnknown(a) => is_null(self.expr(a)?),
            E::IsNotNull(a) | E::IsNotUnknown(a) => is_not_null(self.expr(a)?),
            E::IsTrue(a) => null_as(false, self.boolean(a)?),
            E::IsNotTrue(a) => null_as(false, self.boolean(a)?).and_then(not),
            E::IsFalse(a) => null_as(true, self.boolean(a)?).and_then(not),
            E::IsNotFalse(a) => null_as(true, self.boolean(a)?),
            E::IsDistinctFrom(a, b) | E::IsNotDistinctFrom(a, b) => {
                let op = if matches!(whole, E::IsDistinctFrom(..)) {
                    Comparison::Distinct
                } else {
                    Comparison::NotDistinct
                };
                let args = self.exprs([&**a, b])?;
                self.apply(Function::Compare(op), args)
            }
            E::Between { expr, negated, low, high } => {
                let (value, low, high) = (self.expr(expr)?, self.expr(low)?, self.expr(high)?);
                self.between(value, low, high, *negated)
            }
            E::In { expr, target: InTarget::List(list), negated, .. } => {
                self.in_list(expr, list, *negated)?
            }
            E::Like { negated, any: false, expr, pattern, escape_char }
            | E::ILike { negated, any: false, expr, pattern, escape_char } => {
                let function = if matches!(whole, E::Like { .. }) { Function::Like } else { Function::ILike };
                self.like(function, expr, pattern, escape_char.as_deref())?
                    .and_then(|like| not_if(*negated, like))
            }
            E::RLike { negated, expr, pattern, .. } => {
                let like = named("regexp_like", self.exprs([&**expr, pattern])?);
                like.and_then(|like| {
                    not_if(*negated, if is_modelled { like } else { like.spelled(template("#1 RLIKE #2")) })
                })
            }
            E::Case { operand, conditions, else_result, .. } => {
                let branches = conditions.iter().flat_map(|branch| [&branch.condition, &branch.result]);
                let args =
                    self.exprs(operand.as_deref().into_iter().chain(branches).chain(else_result.as_deref()))?;
                self.apply(Function::Case { has_operand: operand.is_some() }, args)
            }
            _ => return self.or_unplanned(whole, |context| context.function_with_keywords(whole)),
        };
        built.at(whole)
    }

    fn unary(&mut self, whole: &ast::Expr, op: &UnaryOperator, operand: &ast::Expr) -> Result<Expr> {
        let built = match (op, operand) {
            (UnaryOperator::Minus, ast::Expr::Value(number))
                if matches!(number.value, ast::Value::Number(..))
                    && !self.binder.has_variables(&number.span) =>
            {
                return self.literal(number, "-");
            }
            (UnaryOperator::Not, _) => not(self.boolean(operand)?),
            _ => match (op, self.expr(operand)?) {
                (UnaryOperator::Plus, value)
                    if self.binder.rules().is_modelled || value.data_type().is_numeric() =>
                {
                    Ok(value)
                }
                (UnaryOperator::Minus, value) => self.apply(Function::Negate, vec![value]),
                (UnaryOperator::BitwiseNot, value) if self.binder.rules().is_modelled => {
                    named("bitnot", vec![value])
                }
                (_, value) => Form::new(&format!("{op} ")).operand(value).loose().opaque(DataType::Unknown),
            },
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
        let is_modelled = self.binder.rules().is_modelled;
        match (left, op, right) {
            (_, Op::And | Op::Or, _) => return chain(whole, op, |term| self.boolean(term)),
            (moment, Op::Plus | Op::Minus, ast::Expr::Interval(interval))
            | (ast::Expr::Interval(interval), Op::Plus, moment) => {
                return self.add_interval(moment, interval, *op == Op::Minus);
            }
            (ast::Expr::Tuple(row), Op::Eq | Op::NotEq, _)
                if is_modelled || matches!(right, ast::Expr::Tuple(_)) =>
            {
                self.note_rows();
                let row = self.exprs(row)?;
                return not_if(*op == Op::NotEq, self.rows_equal(&row, right)?).at(whole);
            }
            (_, Op::Custom(quantified), _) if quantified.contains("LIKE") => {
                let form = Form::default().operand(self.expr(left)?).text(&format!(" {quantified} ("));
                return form
                    .list(self.exprs(row_of(right))?)
                    .text(")")
                    .loose()
                    .opaque(DataType::Boolean)
                    .at(whole);
            }
            _ if is_modelled && is_or_as_bars(left, op) => {
                let error = SqlError::new("`||` joins text here, before the comparisons apply", whole);
                return Err(error.help("write OR, or put each comparison in parentheses"));
            }
            (_, Op::StringConcat, ast::Expr::BinaryOp { op: Op::Plus | Op::Minus, .. }) => {
                self.binder.differs("`a || b + c`", |rules| rules.precedence("||"));
            }
            _ => {}
        }
        let (a, b) = (self.expr(left)?, self.expr(right)?);
        let built = match op {
            Op::Minus if is_modelled && is_time_difference(a.data_type(), b.data_type()) => {
                let error = SqlError::unsupported("the difference of two times", whole);
                return Err(
                    error.help("use datediff for days, or subtract the unix_timestamp of each for seconds")
                );
            }
            _ if let Some(op) = comparison(op) => self.compare(a, op, b),
            Op::Plus => self.arithmetic(a, Arithmetic::Add, b),
            Op::Minus => self.arithmetic(a, Arithmetic::Subtract, b),
            Op::Multiply => self.arithmetic(a, Arithmetic::Multiply, b),
            Op::Divide => self.arithmetic(a, Arithmetic::Divide, b),
            Op::Modulo => self.arithmetic(a, Arithmetic::Remainder, b),
            Op::Custom(name) if name == DIV => self.arithmetic(a, Arithmetic::IntegerDivide, b),
            Op::Custom(name) if name == IREGEXP || name == NOT_IREGEXP => {
                named("regexp_like", vec![a, b, Expr::literal("i")])
                    .and_then(|like| not_if(name != IREGEXP, like))
            }
            Op::StringConcat => self.concatenation(a, b),
            Op::BitwiseAnd if is_modelled => named("bitand", vec![a, b]),
            Op::BitwiseOr if is_modelled => named("bitor", vec![a, b]),
            Op::BitwiseXor if is_modelled => {
                self.binder.differs("`^`", |rules| rules.precedence("^"));
                named("bitxor", vec![a, b])
            }
            _ => Form::infix(a, &op.to_string(), b).opaque(DataType::Unknown),
        };
        built.at(whole)
    }

    /// `a IN (…)` or `(a, b) IN (…)`. The outer error is an operand's, and the inner one the whole test's.
    fn in_list(&mut self, operand: &ast::Expr, list: &[ast::Expr], negated: bool) -> Result<Built> {
        if row_of(operand).len() <= 1 || !self.binder.rules().is_modelled {
            let args = self.exprs(std::iter::once(operand).chain(list))?;
            return Ok(self.apply(Function::In { negated }, args));
        }
        self.note_rows();
        let row = self.exprs(row_of(operand))?;
        if row.iter().any(|value| value.effect() >= Effect::Unknown) {
            self.binder.approximate("a volatile function in a row before IN");
        }
        let matches = list.iter().map(|other| self.rows_equal(&row, other)).collect::<Result<Vec<_>>>()?;
        Ok(not_if(negated, Expr::any(matches)))
    }

    /// Spark and DuckDB compare rows as structs, in which NULL equals NULL.
    fn note_rows(&mut self) {
        self.binder.differs("a comparison of rows with NULLs", |rules| rules.is_modelled);
        if !self.binder.rules().is_modelled {
            self.binder.approximate("a comparison of two rows");
        }
    }

    /// The planner's `LIKE` has a backslash as its escape character.
    fn like(
        &mut self,
        function: Function,
        text: &ast::Expr,
        pattern: &ast::Expr,
        escape: Option<&ast::Expr>,
    ) -> Result<Built> {
        let (text, mut pattern) = (self.expr(text)?, self.expr(pattern)?);
        match escape {
            Some(escape) if self.binder.rules().is_modelled && pattern.as_exact_value().is_some() => {
                pattern = literals::with_backslashes(&pattern, &self.expr(escape)?, escape)?;
            }
            Some(escape) => {
                let form =
                    Form::infix(text, if function == Function::Like { "LIKE" } else { "ILIKE" }, pattern);
                return Ok(form.text(" ESCAPE ").operand(self.expr(escape)?).opaque(DataType::Boolean));
            }
            None if pattern.as_value().is_some_and(|it| it.to_string().contains('\\')) => {
                self.binder.differs("a backslash in a LIKE pattern", |rules| rules.like_escapes);
            }
            None => {}
        }
        Ok(self.apply(function, vec![text, pattern]))
    }

    /// `(a, b) = (c, d)`.
    fn rows_equal(&mut self, row: &[Expr], other: &ast::Expr) -> Result<Expr> {
        let values = self.exprs(row_of(other))?;
        if values.len() != row.len() {
            return Err(SqlError::new(format!("expected a row of {} values", row.len()), other));
        }
        let terms = row.iter().zip(values).map(|(a, b)| self.compare(a.clone(), Comparison::Eq, b).at(other));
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
