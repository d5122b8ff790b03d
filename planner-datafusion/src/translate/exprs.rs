//! Types, values and expressions.

use datafusion::arrow::datatypes::DataType as Arrow;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::expressions::{
    BinaryExpr, CaseExpr, CastExpr, InListExpr, IsNotNullExpr, IsNullExpr, LikeExpr, Literal, NegativeExpr,
    NotExpr, TryCastExpr,
};
use datafusion::physical_expr::{PhysicalExprRef, ScalarFunctionExpr};
use itertools::Itertools;
use planner_core::expr::{Arithmetic, Comparison, Expr, Function, TimeUnit};
use planner_core::{DataType, Value};
use recursive::recursive;

use crate::exprs::as_column;

pub(super) fn data_type(arrow: &Arrow) -> DataType {
    match arrow {
        Arrow::Null => DataType::Null,
        Arrow::Boolean => DataType::Boolean,
        Arrow::Int8 => DataType::TinyInt,
        Arrow::Int16 | Arrow::UInt8 => DataType::SmallInt,
        Arrow::Int32 | Arrow::UInt16 => DataType::Int,
        Arrow::Int64 | Arrow::UInt32 | Arrow::UInt64 => DataType::BigInt,
        Arrow::Float16 | Arrow::Float32 => DataType::Float,
        Arrow::Float64 => DataType::Double,
        &(Arrow::Decimal32(precision, scale)
        | Arrow::Decimal64(precision, scale)
        | Arrow::Decimal128(precision, scale)) => {
            DataType::Decimal { precision, scale: scale.max(0).unsigned_abs() }
        }
        Arrow::Utf8 | Arrow::LargeUtf8 | Arrow::Utf8View => DataType::String,
        Arrow::Date32 | Arrow::Date64 => DataType::Date,
        Arrow::Timestamp(..) => DataType::Timestamp,
        Arrow::Dictionary(_, values) => data_type(values),
        _ => DataType::Opaque,
    }
}

pub(super) fn value(scalar: &ScalarValue) -> Option<Value> {
    if scalar.is_null() {
        return Some(Value::Null);
    }
    if let Some(text) = scalar.try_as_str() {
        return Some(Value::Text(text?.into()));
    }
    Some(match *scalar {
        ScalarValue::Boolean(truth) => Value::Boolean(truth?),
        ScalarValue::Int64(number) => Value::Integer(number?),
        ScalarValue::Float64(number) => Value::Float(number.filter(|number| number.is_finite())?),
        ScalarValue::Decimal128(units, _, scale) => {
            Value::Decimal { units: units?, scale: scale.try_into().ok()? }
        }
        ScalarValue::Date32(days) => Value::Date(days?),
        ScalarValue::TimestampSecond(time, _) => Value::Timestamp(time?.checked_mul(1_000_000)?),
        ScalarValue::TimestampMillisecond(time, _) => Value::Timestamp(time?.checked_mul(1000)?),
        ScalarValue::TimestampMicrosecond(time, _) => Value::Timestamp(time?),
        ScalarValue::TimestampNanosecond(time, _) => Value::Timestamp(time? / 1000),
        _ => {
            let wider = match scalar.data_type() {
                narrow if narrow.is_integer() => Arrow::Int64,
                narrow if narrow.is_numeric() => Arrow::Float64,
                _ => return None,
            };
            value(&scalar.cast_to(&wider).ok()?)?
        }
    })
}

/// `column` gives what stands for the input's column at a position.
#[recursive]
pub(crate) fn expr(physical: &PhysicalExprRef, column: &dyn Fn(usize) -> Option<Expr>) -> Expr {
    let literal = || Some(Expr::literal(value(physical.downcast_ref::<Literal>()?.value())?));
    if let Some(plain) = as_column(physical).and_then(column).or_else(literal) {
        return plain;
    }
    let args = physical.children().into_iter().map(|arg| expr(arg, column)).collect_vec();
    let opaque = || Expr::call(Function::named(&opaque_name(physical)), args.clone()).ok();
    call(physical, &args).or_else(opaque).unwrap_or_else(|| Expr::literal(Value::Null))
}

/// A name that tells unknown functions apart, and says nothing of their arguments' positions.
fn opaque_name(physical: &PhysicalExprRef) -> String {
    if let Some(binary) = physical.downcast_ref::<BinaryExpr>() {
        binary.op().to_string()
    } else if let Some(function) = physical.downcast_ref::<ScalarFunctionExpr>() {
        format!("opaque {}", function.name())
    } else if physical.children().is_empty() {
        format!("opaque {physical}")
    } else {
        "opaque".to_owned()
    }
}

fn call(physical: &PhysicalExprRef, args: &[Expr]) -> Option<Expr> {
    let cast_type = physical.downcast_ref::<CastExpr>().map(CastExpr::cast_type);
    let function = if let Some(binary) = physical.downcast_ref::<BinaryExpr>() {
        operator(*binary.op())?
    } else if let Some(to) = cast_type.or_else(|| Some(physical.downcast_ref::<TryCastExpr>()?.cast_type())) {
        let (from, to) = (args.first()?.data_type(), data_type(to));
        // DataFusion spells out the casts that the planner leaves implicit.
        if from.common(to) == Some(to) || from.is_integer() && to.is_numeric() {
            return args.first().cloned();
        }
        Function::Cast(to)
    } else if let Some(like) = physical.downcast_ref::<LikeExpr>() {
        let matches =
            Expr::call(if like.case_insensitive() { Function::ILike } else { Function::Like }, args.into())
                .ok()?;
        return if like.negated() { Expr::call(Function::Not, vec![matches]).ok() } else { Some(matches) };
    } else if let Some(function) = physical.downcast_ref::<ScalarFunctionExpr>() {
        if let ("date_part", [unit, moment]) = (function.name(), args) {
            return Expr::call(Function::Extract(time_unit(unit.as_value()?)?), vec![moment.clone()]).ok();
        }
        Function::named(function.name())
    } else if let Some(list) = physical.downcast_ref::<InListExpr>() {
        Function::In { negated: list.negated() }
    } else if let Some(case) = physical.downcast_ref::<CaseExpr>() {
        Function::Case { has_operand: case.expr().is_some() }
    } else if physical.is::<IsNullExpr>() || physical.is::<IsNotNullExpr>() {
        Function::IsNull { negated: physical.is::<IsNotNullExpr>() }
    } else if physical.is::<NotExpr>() {
        Function::Not
    } else {
        physical.is::<NegativeExpr>().then_some(Function::Negate)?
    };
    Expr::call(function, args.into()).ok()
}

fn operator(op: Operator) -> Option<Function> {
    Some(match op {
        Operator::And => Function::And,
        Operator::Or => Function::Or,
        Operator::Eq => Function::Compare(Comparison::Eq),
        Operator::NotEq => Function::Compare(Comparison::NotEq),
        Operator::Lt => Function::Compare(Comparison::Lt),
        Operator::LtEq => Function::Compare(Comparison::LtEq),
        Operator::Gt => Function::Compare(Comparison::Gt),
        Operator::GtEq => Function::Compare(Comparison::GtEq),
        Operator::IsDistinctFrom => Function::Compare(Comparison::Distinct),
        Operator::IsNotDistinctFrom => Function::Compare(Comparison::NotDistinct),
        Operator::Plus => Function::Arithmetic(Arithmetic::Add),
        Operator::Minus => Function::Arithmetic(Arithmetic::Subtract),
        Operator::Multiply => Function::Arithmetic(Arithmetic::Multiply),
        Operator::Divide => Function::Arithmetic(Arithmetic::Divide),
        Operator::Modulo => Function::Arithmetic(Arithmetic::Remainder),
        Operator::StringConcat => Function::named("concat"),
        _ => return None,
    })
}

fn time_unit(name: &Value) -> Option<TimeUnit> {
    let Value::Text(name) = name else { return None };
    let units = [
        ("year", TimeUnit::Year),
        ("month", TimeUnit::Month),
        ("day", TimeUnit::Day),
        ("hour", TimeUnit::Hour),
    ];
    units.into_iter().find(|(known, _)| name.eq_ignore_ascii_case(known)).map(|(_, unit)| unit)
}
