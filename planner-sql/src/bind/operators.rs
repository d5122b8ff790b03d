//! SQL's operators over bound operands, in terms of the planner's functions. Constants are folded.

use planner_core::expr::{Annotation, Arithmetic, Comparison, Expr, Function, TimeUnit};
use planner_core::{DataType, QueryError};

/// An expression, or an error that has no place in the text yet.
pub(super) type Built = Result<Expr, QueryError>;

/// A call, or its value if its arguments are literals.
pub(super) fn call(function: Function, args: Vec<Expr>) -> Built {
    Expr::call(function, args).map(|call| call.folded().unwrap_or(call))
}

pub(super) fn named(name: &str, args: Vec<Expr>) -> Built {
    call(Function::named(name), args)
}

pub(super) fn case(args: Vec<Expr>) -> Built {
    call(Function::Case { has_operand: false }, args)
}

pub(super) fn is_null(value: Expr) -> Built {
    call(Function::IsNull { negated: false }, vec![value])
}

pub(super) fn is_not_null(value: Expr) -> Built {
    call(Function::IsNull { negated: true }, vec![value])
}

pub(super) fn not(condition: Expr) -> Built {
    call(Function::Not, vec![condition])
}

pub(super) fn not_if(negated: bool, condition: Expr) -> Built {
    if negated { not(condition) } else { Ok(condition) }
}

pub(super) fn compare(a: Expr, op: Comparison, b: Expr) -> Built {
    call(Function::Compare(op), vec![a, b])
}

/// A condition with `value` in place of NULL. `IS [NOT] TRUE` and `FALSE` are made of it, as every engine has it.
pub(super) fn null_as(value: bool, condition: Expr) -> Built {
    named("coalesce", vec![condition, Expr::literal(value)])
}

pub(super) fn between(value: Expr, low: Expr, high: Expr, negated: bool) -> Built {
    if negated {
        let outside =
            Expr::any([compare(value.clone(), Comparison::Lt, low)?, compare(value, Comparison::Gt, high)?]);
        return Ok(outside.clone().annotated(Annotation::Between(outside)));
    }
    let bounds = [compare(value.clone(), Comparison::GtEq, low)?, compare(value, Comparison::LtEq, high)?];
    let whole = Annotation::Between(Expr::all(bounds.clone()));
    Ok(Expr::all(bounds.map(|bound| bound.annotated(whole.clone()))).annotated(whole))
}

/// Also the standard's arithmetic on days. A string column may hold dates, as in Impala's benchmark schemas.
pub(super) fn arithmetic(a: Expr, op: Arithmetic, b: Expr) -> Built {
    let is_day =
        |value: &Expr| value.data_type().is_temporal() || value.data_type().is_text() && !value.is_constant();
    let add_days = |moment, days| call(Function::AddInterval(TimeUnit::Day), vec![moment, days]);
    match (op, a.data_type(), b.data_type()) {
        (Arithmetic::Add, _, days) if is_day(&a) && days.is_integer() => add_days(a, b),
        (Arithmetic::Add, days, _) if is_day(&b) && days.is_integer() => add_days(b, a),
        (Arithmetic::Subtract, _, days) if is_day(&a) && days.is_integer() => {
            add_days(a, call(Function::Negate, vec![b])?)
        }
        (Arithmetic::Subtract, DataType::Date, DataType::Date) => named("datediff", vec![a, b]),
        _ => call(Function::Arithmetic(op), vec![a, b]),
    }
}

/// `a || b`, which is `OR` between conditions.
pub(super) fn concat_or_or(a: Expr, b: Expr) -> Built {
    if a.data_type() == DataType::Boolean || b.data_type() == DataType::Boolean {
        return call(Function::Or, vec![a, b]);
    }
    let text = |value: Expr| match value.data_type() {
        found if found.is_numeric() || found.is_temporal() => {
            call(Function::Cast(DataType::String), vec![value])
        }
        _ => Ok(value),
    };
    named("concat", vec![text(a)?, text(b)?])
}
