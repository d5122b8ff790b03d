//! Literals, intervals and `LIKE` patterns.

use itertools::Itertools;
use planner_core::expr::{Expr, Function, TimeUnit};
use planner_core::{DataType, Value};
use sqlparser::ast;

use super::context::Context;
use super::operators::call;
use crate::error::{At, Result, SqlError};

/// A literal. `sign` goes before the digits of a number.
pub(super) fn plain(written: &ast::ValueWithSpan, sign: &str) -> Result<Expr> {
    Ok(Expr::literal(match &written.value {
        ast::Value::Number(digits, _) => {
            let number = if sign.is_empty() { digits } else { &format!("{sign}{digits}") };
            Value::parse_number(number)
                .ok_or_else(|| SqlError::new("this number is out of range", &written.span))?
        }
        ast::Value::SingleQuotedString(text) | ast::Value::DoubleQuotedString(text) => text.as_str().into(),
        ast::Value::Boolean(value) => (*value).into(),
        ast::Value::Null => Value::Null,
        _ => {
            let error = SqlError::unsupported("a placeholder", &written.span);
            return Err(error.help("put the value in its place"));
        }
    }))
}

/// `DATE '2024-01-31'` and the like.
pub(super) fn typed(written: &ast::TypedString) -> Result<Expr> {
    let place = &written.value.span;
    let target: DataType = written.data_type.to_string().parse().at(place)?;
    let value = call(Function::Cast(target), vec![plain(&written.value, "")?]).at(place)?;
    if target.is_temporal() && value.as_value().is_none() {
        let error = SqlError::new(format!("{} is not a valid {target}", written.value), place);
        return Err(error.help("write a day that exists, as in '2024-01-31' or '2024-01-31 23:59:00'"));
    }
    Ok(value)
}

/// A `LIKE` pattern with a backslash in place of its own escape character.
pub(super) fn with_backslashes(pattern: &Expr, escape: &Expr, place: &ast::Expr) -> Result<Expr> {
    let (Some(Value::Text(pattern)), Some(Value::Text(escape))) = (pattern.as_value(), escape.as_value())
    else {
        return Err(SqlError::unsupported("ESCAPE with anything but literal strings", &place));
    };
    let escape =
        escape.chars().exactly_one().map_err(|_| SqlError::new("ESCAPE takes one character", &place))?;
    let (mut rewritten, mut rest) = (String::new(), pattern.chars());
    while let Some(next) = rest.next() {
        let (literal, is_escaped) =
            if next == escape { (rest.next().unwrap_or(next), true) } else { (next, false) };
        if literal == '\\' || is_escaped && matches!(literal, '%' | '_') {
            rewritten.push('\\');
        }
        rewritten.push(literal);
    }
    Ok(Expr::literal(rewritten.as_str()))
}

impl Context<'_, '_> {
    /// `moment ± INTERVAL 3 days`, where the interval may also be written `'3' day` or `'3 days'`.
    pub(super) fn add_interval(
        &mut self,
        moment: &ast::Expr,
        interval: &ast::Interval,
        subtracts: bool,
    ) -> Result<Expr> {
        let place = &&*interval.value;
        let unreadable = || {
            SqlError::new("cannot read this interval", place)
                .help("write one count and one unit: INTERVAL 3 days")
        };
        let (mut start, mut count) = (self.expr(moment)?, self.expr(&interval.value)?);
        let mut unit = interval.leading_field.as_ref().map(ToString::to_string);
        if let Some(Value::Text(text)) = count.clone().as_value() {
            let (number, written_unit) = match text.split_whitespace().collect_vec()[..] {
                [number] => (number, unit),
                [number, written] if unit.is_none() => (number, Some(written.to_owned())),
                _ => return Err(unreadable()),
            };
            (count, unit) = (Expr::literal(number.parse::<i64>().map_err(|_| unreadable())?), written_unit);
        }
        let unit = unit.and_then(|unit| TimeUnit::from_name(&unit)).filter(|_| interval.last_field.is_none());
        let unit = unit.ok_or_else(unreadable)?;
        // A day has no time to hold the sum. Spark and DuckDB make a timestamp of it, and Impala asks for the cast.
        if start.data_type() == DataType::Date
            && matches!(unit, TimeUnit::Hour | TimeUnit::Minute | TimeUnit::Second)
        {
            start = call(Function::Cast(DataType::Timestamp), vec![start]).at(moment)?;
        }
        if subtracts {
            count = call(Function::Negate, vec![count]).at(place)?;
        }
        call(Function::AddInterval(unit), vec![start, count]).at(&&[moment, *place][..])
    }
}
