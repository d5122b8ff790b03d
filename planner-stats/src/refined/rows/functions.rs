//! What a function makes of its arguments' distributions.

use itertools::Itertools;
use planner_core::expr::{Arithmetic, Expr, Function, TimeUnit};
use planner_core::{DataType, Value};

use crate::refined::condition::formula::{constant, uncast};
use crate::refined::shares::bucket::Bucket;
use crate::refined::shares::distribution::Distribution;
use crate::refined::shares::overlap::united;
use crate::refined::shares::point::Point;
use crate::refined::shares::values::Values;

const DAYS_PER_YEAR: f64 = 365.2425;

/// A cast, or a shift or stretch by a constant.
pub(crate) fn linear(expr: &Expr, function: &Function, args: &[(&Expr, Values)]) -> Option<Distribution> {
    let number = |arg: &Expr| constant(arg)?.as_f64();
    let (operand, factor, shift) = match (function, args) {
        (Function::Cast(_), [(_, operand)]) if uncast(expr) != expr => match expr.data_type().is_text() {
            true => return Some(Distribution::clone(&operand.distribution)),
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
    let whole = operand.distribution.whole && factor == 1.0 && shift.fract() == 0.0;
    let mapped =
        (factor > 0.0 && factor.is_finite()).then(|| operand.distribution.mapped(|x| x * factor + shift));
    Some(Distribution { whole, ..mapped?? })
}

/// The day, the month or another period that a moment lies in.
pub(crate) fn truncated(expr: &Expr, function: &Function, args: &[(&Expr, Values)]) -> Option<Distribution> {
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
    let moments = &moments.distribution;
    let (low, high) = moments.extent()?;
    let period = |day: f64| (day / days).floor();
    let (first, last) = (period(low.coordinate()?), period(high.coordinate()?));
    let start = |period: f64| match expr.data_type().is_text() {
        true => Point::Text(Value::Date((period * days) as i32).to_string().into()),
        false => Point::Number(period * days),
    };
    let (low, high) = (start(first).before(), start(last).after());
    let distinct = (last - first + 1.0).min(moments.distinct()).max(1.0);
    let all = Bucket { low, high, share: 1.0 - moments.nulls, distinct };
    let whole = unit == TimeUnit::Day;
    Some(Distribution { nulls: moments.nulls, buckets: vec![all], whole, ..Distribution::default() })
}

/// What the kind of function tells about its results.
pub(crate) fn by_kind(function: &Function, args: &[(&Expr, Values)]) -> Option<Distribution> {
    let any_of = |outcomes: Vec<&Values>| {
        let share = 1.0 / outcomes.len() as f64;
        let outcomes = outcomes.iter().map(|values| Distribution::clone(&values.distribution).scaled(share));
        Some(Distribution { guessed: true, ..outcomes.tree_reduce(|a, b| united(&a, &b))? })
    };
    let name = if let Function::Named(name) = function { &**name } else { "" };
    let field = if let Function::Extract(unit) = function { Some(*unit) } else { TimeUnit::from_name(name) };
    match (function, name, args) {
        (&Function::Case { has_operand }, ..) => any_of(
            args.get(has_operand.into()..)?.chunks(2).filter_map(|branch| Some(&branch.last()?.1)).collect(),
        ),
        (_, "if", [_, (_, a), (_, b)]) => any_of(vec![a, b]),
        (.., [(_, first), (_, second), ..]) if function.is_coalesce() => {
            let otherwise = Distribution::clone(&second.distribution).scaled(first.distribution.nulls);
            Some(united(&Distribution { nulls: 0.0, ..Distribution::clone(&first.distribution) }, &otherwise))
        }
        (.., [(_, moment)]) => date_field(field?, &moment.distribution),
        _ => None,
    }
}

fn date_field(field: TimeUnit, moments: &Distribution) -> Option<Distribution> {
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
    let (low, high) = (Point::Number(first).before(), Point::Number(last).after());
    let all = Bucket { low, high, share: 1.0 - moments.nulls, distinct: last - first + 1.0 };
    Some(Distribution { nulls: moments.nulls, buckets: vec![all], whole: true, ..Distribution::default() })
}
