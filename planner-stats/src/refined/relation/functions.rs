//! What a function makes of its arguments' histograms.

use itertools::Itertools;
use planner_core::expr::{Arithmetic, Expr, Function, TimeUnit};
use planner_core::{DataType, Value};

use crate::refined::histogram::Histogram;
use crate::refined::histogram::bucket::Bucket;
use crate::refined::histogram::overlap::mixture;
use crate::refined::histogram::point::Point;
use crate::refined::histogram::values::ColumnValues;
use crate::refined::predicate::formula::{constant, uncast};

const DAYS_PER_YEAR: f64 = 365.2425;

/// A cast, or a shift or stretch by a constant.
pub(crate) fn linear(expr: &Expr, function: &Function, args: &[(&Expr, ColumnValues)]) -> Option<Histogram> {
    let number = |arg: &Expr| constant(arg)?.as_f64();
    let (operand, factor, shift) = match (function, args) {
        (Function::Cast(_), [(_, operand)]) if uncast(expr) != expr => match expr.data_type().is_text() {
            true => return Some(Histogram::clone(&operand.histogram)),
            false => (operand, 1.0, 0.0),
        },
        (
            Function::AddInterval(TimeUnit::Day) | Function::Arithmetic(Arithmetic::Add),
            [(_, operand), (by, _)],
        ) if by.is_constant() => (operand, 1.0, number(by)?),
        (Function::Arithmetic(op), [(left, a), (right, b)]) => match (op, number(left), number(right)) {
            (Arithmetic::Add, Some(shift), None) => (b, 1.0, shift),
            (Arithmetic::Subtract, None, Some(shift)) => (a, 1.0, -shift),
            (Arithmetic::Multiply, Some(factor), None) => (b, factor, 0.0),
            (Arithmetic::Multiply, None, Some(factor)) => (a, factor, 0.0),
            (Arithmetic::Divide, None, Some(divisor)) => (a, 1.0 / divisor, 0.0),
            _ => return None,
        },
        _ => return None,
    };
    let is_discrete = operand.histogram.is_discrete && factor == 1.0 && shift.fract() == 0.0;
    let mapped =
        (factor > 0.0 && factor.is_finite()).then(|| operand.histogram.mapped(|x| x * factor + shift));
    Some(Histogram { is_discrete, ..mapped?? })
}

/// The day, the month or another period that a moment lies in.
pub(crate) fn truncated(
    expr: &Expr,
    function: &Function,
    args: &[(&Expr, ColumnValues)],
) -> Option<Histogram> {
    let (unit, (_, moments)) = match (function, args) {
        (Function::Cast(DataType::Date), [moments]) => (TimeUnit::Day, moments),
        (Function::Named(name), [moments]) if matches!(&**name, "to_date" | "date") => {
            (TimeUnit::Day, moments)
        }
        (Function::Named(name), [(unit, _), moments]) if &**name == "date_trunc" => {
            (TimeUnit::from_name(&unit.as_value()?.to_string())?, moments)
        }
        _ => return None,
    };
    let days = match unit {
        TimeUnit::Year => DAYS_PER_YEAR,
        TimeUnit::Quarter => DAYS_PER_YEAR / 4.0,
        TimeUnit::Month => DAYS_PER_YEAR / 12.0,
        TimeUnit::Week => 7.0,
        TimeUnit::Day => 1.0,
        TimeUnit::Hour => 1.0 / 24.0,
        _ => return None,
    };
    let moments = &moments.histogram;
    let (low, high) = moments.extent()?;
    let period = |day: f64| (day / days).floor();
    let (first, last) = (period(low.coordinate()?), period(high.coordinate()?));
    let start = |period: f64| match expr.data_type().is_text() {
        true => Point::Text(Value::Date((period * days) as i32).to_string().into()),
        false => Point::Number(period * days),
    };
    let (low, high) = (start(first).before(), start(last).after());
    let distinct = (last - first + 1.0).min(moments.distinct()).max(1.0);
    let all = Bucket { low, high, fraction: 1.0 - moments.nulls, distinct };
    let is_discrete = unit == TimeUnit::Day;
    Some(Histogram { nulls: moments.nulls, buckets: vec![all], is_discrete, ..Histogram::default() })
}

/// What the kind of function tells about its results.
pub(crate) fn by_kind(function: &Function, args: &[(&Expr, ColumnValues)]) -> Option<Histogram> {
    let any_of = |outcomes: Vec<&ColumnValues>| {
        let fraction = 1.0 / outcomes.len() as f64;
        let outcomes = outcomes.iter().map(|values| Histogram::clone(&values.histogram).scaled(fraction));
        Some(Histogram { is_ndv_guess: true, ..outcomes.tree_reduce(|a, b| mixture(&a, &b))? })
    };
    let name = if let Function::Named(name) = function { &**name } else { "" };
    let field = if let Function::Extract(unit) = function { Some(*unit) } else { TimeUnit::from_name(name) };
    match (function, name, args) {
        (&Function::Case { has_operand }, ..) => any_of(
            args.get(has_operand.into()..)?.chunks(2).filter_map(|branch| Some(&branch.last()?.1)).collect(),
        ),
        (Function::Arithmetic(Arithmetic::Remainder), _, [dividend, (divisor, _)])
        | (_, "mod" | "pmod", [dividend, (divisor, _)]) => remainders(dividend, divisor, name == "pmod"),
        (_, "sign", [_]) => Some(Histogram::integers(-1.0, 1.0)),
        (_, "dayofweek" | "weekday" | "dayname", [_]) => Some(Histogram::uniform(7.0)),
        (_, "monthname", [_]) => Some(Histogram::uniform(12.0)),
        (_, "if", [_, (_, a), (_, b)]) => any_of(vec![a, b]),
        (.., [(_, first), (_, second), ..]) if function.is_coalesce() => {
            let otherwise = Histogram::clone(&second.histogram).scaled(first.histogram.nulls);
            Some(mixture(&Histogram { nulls: 0.0, ..Histogram::clone(&first.histogram) }, &otherwise))
        }
        (.., [(_, moment)]) => date_field(field?, &moment.histogram),
        _ => None,
    }
}

/// Whether different arguments mostly give different results. Any other function has at most its argument's
/// values, but `length(s)`, `k DIV 1000` or `my_udf(k)` may have only a handful.
pub(crate) fn is_injective(function: &Function, result: DataType) -> bool {
    match function {
        Function::Named(_) => result.is_text() || result.is_temporal(),
        Function::Arithmetic(op) => !matches!(op, Arithmetic::IntegerDivide | Arithmetic::Remainder),
        _ => true,
    }
}

/// `mod(x, 10)` is 0 to 9, or -9 to 9 if `x` may be negative.
fn remainders(
    (dividend, values): &(&Expr, ColumnValues),
    divisor: &Expr,
    is_positive: bool,
) -> Option<Histogram> {
    let last =
        Some(constant(divisor)?.as_f64()?.abs() - 1.0).filter(|&last| last >= 0.0 && last.fract() == 0.0)?;
    let least = values.histogram.extent().and_then(|(low, _)| low.coordinate());
    let first = if is_positive || least.is_none_or(|least| least >= 0.0) { 0.0 } else { -last };
    let has_fewer = dividend.data_type().is_integer() && last - first < values.histogram.distinct();
    has_fewer.then(|| Histogram::integers(first, last).null_extended(values.histogram.nulls))
}

fn date_field(field: TimeUnit, moments: &Histogram) -> Option<Histogram> {
    let (first, last) = match field {
        TimeUnit::Year => {
            let (low, high) = moments.extent()?;
            let year = |day: f64| (1970.0 + (day + 0.5) / DAYS_PER_YEAR).floor();
            (year(low.coordinate()?), year(high.coordinate()?))
        }
        TimeUnit::Quarter => (1.0, 4.0),
        TimeUnit::Month => (1.0, 12.0),
        TimeUnit::Week => (1.0, 53.0),
        TimeUnit::Day => (1.0, 31.0),
        TimeUnit::Hour => (0.0, 23.0),
        _ => (0.0, 59.0),
    };
    Some(Histogram::integers(first, last).null_extended(moments.nulls))
}
