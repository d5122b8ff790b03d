//! The steps of an evaluation on which all engines agree.
//!
//! They do on `1 + 1` and `'a' < 'b'`. They do not on `add_months('2020-02-29', 1)`, on a float's digits, or on whether
//! a day is less than a text with a time in it. Such a value is good for an estimate, and for nothing else.

use super::{Arithmetic, Function, TimeUnit};
use crate::types::DataType;
use crate::value::Value;

/// Whether they compare two values alike.
pub(super) fn compares(a: &Value, b: &Value) -> bool {
    use Value::{Date, Decimal, Integer, Null, Text, Timestamp};
    match (a, b) {
        (Null, _) | (_, Null) | (Integer(_) | Decimal { .. }, Integer(_) | Decimal { .. }) => true,
        (Date(_) | Timestamp(_), Date(_) | Timestamp(_)) => true,
        (Date(_), Text(text)) | (Text(text), Date(_)) => text.len() == "2020-01-31".len(),
        (Timestamp(_), Text(text)) | (Text(text), Timestamp(_)) => is_moment(text),
        _ => std::mem::discriminant(a) == std::mem::discriminant(b),
    }
}

/// Whether a text is a day or a time in the usual form, to the microsecond at most.
fn is_moment(text: &str) -> bool {
    text.len() == "2020-01-31".len() || (19..=26).contains(&text.len()) && text.as_bytes()[10] == b' '
}

/// Whether they make the same of a value as `target`, namely `cast`.
pub(super) fn converts(value: &Value, cast: &Value, target: DataType) -> bool {
    match (value, target) {
        (Value::Null, _) | (Value::Timestamp(_), DataType::Date) => true,
        (_, DataType::Char(_) | DataType::Float | DataType::Unknown | DataType::Opaque) => false,
        (Value::Text(text), _) if target.is_integer() => **text == cast.to_string(),
        (Value::Integer(_), DataType::Double) => true,
        _ => compares(value, cast) && value.compare(cast).is_some_and(std::cmp::Ordering::is_eq),
    }
}

/// Whether they all get `result` from a function of values that are not NULL.
pub(super) fn applies(function: &Function, values: &[Value], result: &Value) -> bool {
    let is_plain_moment = |value: &Value| !matches!(value, Value::Text(text) if !is_moment(text));
    // They differ at the end of a month.
    let is_early =
        |value: &Value| value.as_date_time().is_some_and(|moment| chrono::Datelike::day(&moment) < 28);
    match (function, values) {
        (Function::Not, _) => true,
        (Function::Arithmetic(Arithmetic::Divide), _) => false,
        (Function::Arithmetic(_) | Function::Negate, _) => match *result {
            Value::Integer(number) => i32::try_from(number).is_ok(),
            Value::Decimal { units, .. } => i64::try_from(units).is_ok(),
            _ => false,
        },
        (Function::Cast(target), [value]) => converts(value, result, *target),
        (Function::Like | Function::ILike, _) => values
            .iter()
            .all(|value| matches!(value, Value::Text(text) if text.is_ascii() && !text.contains('\\'))),
        (Function::AddInterval(TimeUnit::Year | TimeUnit::Quarter | TimeUnit::Month), [moment, _]) => {
            is_plain_moment(moment) && is_early(moment)
        }
        (Function::AddInterval(_), [moment, _]) => is_plain_moment(moment),
        (Function::Extract(unit), [moment]) => *unit != TimeUnit::Second && is_plain_moment(moment),
        (Function::Named(name), [first, ..]) => match &**name {
            "add_months" | "months_add" => matches!(first, Value::Date(_)) && is_early(first),
            // Spark drops the time of day.
            "date_add" | "date_sub" | "days_add" | "days_sub" | "adddate" | "subdate" => {
                matches!(first, Value::Date(_))
            }
            "to_date" => false,
            _ => true,
        },
        _ => false,
    }
}
