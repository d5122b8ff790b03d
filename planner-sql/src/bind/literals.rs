//! Literals, casts, intervals and `LIKE` patterns.
//!
//! A literal keeps the user's text wherever the usual text of its value might mean something else: `10L`, `.5`,
//! `'\d'`, `'${day}'`.

use itertools::Itertools;
use planner_core::expr::{Effect, Expr, Function, TimeUnit};
use planner_core::plan::WarningCode;
use planner_core::{DataType, Value};
use sqlparser::ast::{self, CastKind};

use super::context::Context;
use super::operators::call;
use super::spelled::{Form, standard, template};
use crate::error::{At, Result, SqlError};
use crate::parse::Locate;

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
    /// A literal. `sign` goes before the digits of a number.
    pub(super) fn literal(&mut self, written: &ast::ValueWithSpan, sign: &str) -> Result<Expr> {
        let (session, place) = (self.binder.session, &written.span);
        let value: Value = match &written.value {
            ast::Value::Number(digits, _) => {
                let number = if sign.is_empty() { digits } else { &format!("{sign}{digits}") };
                Value::parse_number(number)
                    .ok_or_else(|| SqlError::new("this number is out of range", place))?
            }
            ast::Value::DoubleQuotedString(text) => self.note_double_quotes(text),
            ast::Value::SingleQuotedString(text) => text.as_str().into(),
            ast::Value::Boolean(value) => (*value).into(),
            ast::Value::Null => Value::Null,
            _ => return Form::new(self.binder.source(place)).opaque(DataType::Unknown).at(place),
        };
        let (mentions, text) =
            (session.marks.mentions(&place.locate()), session.text.get(place.locate()).unwrap_or_default());
        let literal = Expr::literal(value.clone());
        let is_plain = match &value {
            _ if !mentions.is_empty() => false,
            // Impala's escapes are known in full, and the others' in part.
            Value::Text(value) if text.len() != value.len() + "''".len() => {
                if text.contains('\\') {
                    self.binder.differs("a backslash in a string", |rules| rules.backslash_escapes);
                }
                session.rules.is_modelled && text.starts_with(['\'', '"'])
            }
            Value::Integer(_) => text.bytes().all(|byte| byte.is_ascii_digit()),
            Value::Decimal { scale, .. } => *scale > 0 && value.to_string() == format!("{sign}{text}"),
            Value::Float(_) => false,
            _ => true,
        };
        if is_plain || text.is_empty() || mentions.iter().any(|mention| !mention.is_one_token) {
            return Ok(literal);
        }
        let mut form = Form::new(sign).text(self.binder.source(place));
        form.spelling.is_operator = text.starts_with(['$', '{']) || !sign.is_empty();
        let own_text = form.opaque(literal.data_type()).at(place)?;
        if mentions.iter().any(|mention| mention.unset.is_some()) {
            return Ok(own_text);
        }
        // A suffix or an exponent gives a number a type that its digits do not.
        Ok(literal.folded_from(own_text, mentions.is_empty() && session.rules.is_modelled))
    }

    fn note_double_quotes(&mut self, text: &str) -> Value {
        self.binder.differs("a string in double quotes", |rules| rules.double_quotes_are_names);
        if !matches!(self.scope.find(&[ast::Ident::new(text)], self.binder.builder.columns()), Ok(None)) {
            let engine = self.binder.rules().name;
            let message =
                format!("\"{text}\" is read as a string, as in {engine}; for the column write `{text}`");
            self.binder.warn(WarningCode::Ignored, message);
        }
        text.into()
    }

    /// `DATE '2024-01-31'` and the like.
    pub(super) fn typed_literal(&mut self, written: &ast::TypedString) -> Result<Expr> {
        let (place, name) = (&written.value.span, written.data_type.to_string());
        let (target, text) = (name.parse().unwrap_or(DataType::Opaque), self.literal(&written.value, "")?);
        let form = Form::new(&format!("{name} ")).argument(text.clone());
        if target == DataType::Opaque {
            return form.opaque(target).at(place);
        }
        let is_checked = self.binder.rules().is_modelled && text.as_exact_value().is_some();
        let value = call(Function::Cast(target), vec![text]).at(place)?;
        if is_checked && target.is_temporal() && value.as_value().is_none() {
            let error = SqlError::new(format!("{} is not a valid {target}", written.value), place);
            return Err(error.help("write a day that exists, as in '2024-01-31' or '2024-01-31 23:59:00'"));
        }
        Ok(value.spelled(if target == DataType::Date { form.spelling } else { standard(form.spelling) }))
    }

    pub(super) fn cast(
        &mut self,
        whole: &ast::Expr,
        kind: &CastKind,
        operand: &ast::Expr,
        data_type: &ast::DataType,
        format: Option<&ast::CastFormat>,
    ) -> Result<Expr> {
        let ast::DataType::Custom(place, _) = data_type else {
            return Err(SqlError::unsupported("this type", whole));
        };
        let (value, name, is_modelled) =
            (self.expr(operand)?, self.binder.source(place), self.binder.rules().is_modelled);
        let target = DataType::from_any_name(name)
            .or_else(|error| if is_modelled { Err(error) } else { Ok(DataType::Opaque) });
        let target = target.at(place)?;
        let may_fail = matches!(kind, CastKind::Cast | CastKind::DoubleColon);
        let usual =
            name.split_whitespace().join("").to_uppercase().replace("INTEGER", "INT") == target.to_string();
        let form = Form::new(if may_fail { "CAST(" } else { "TRY_CAST(" }).argument(value.clone());
        let form = form.text(" AS ").text(&if usual { target.to_string() } else { name.to_owned() });
        if let Some(ast::CastFormat::Value(format) | ast::CastFormat::ValueAtTimeZone(format, _)) = format {
            return form
                .text(" FORMAT ")
                .argument(self.literal(format, "")?)
                .text(")")
                .opaque(target)
                .at(whole);
        }
        let form = form.text(")");
        let cast = match target {
            DataType::Opaque => return form.opaque(target).at(whole),
            _ if is_modelled || value.is_constant() || target.is_text() => {
                call(Function::Cast(target), vec![value])
            }
            _ => Expr::foreign_call(
                Function::Cast(target),
                vec![value],
                target,
                if may_fail { Effect::MayFail } else { Effect::None },
            ),
        };
        let cast = cast.at(whole)?;
        // Engines differ in what `DECIMAL` and `REAL` are.
        Ok(match usual && may_fail {
            true => cast,
            false => cast
                .folded_from(
                    cast.as_written().clone(),
                    target.is_integer() && cast.as_exact_value().is_some(),
                )
                .spelled(standard(form.spelling)),
        })
    }

    /// An interval as it was written. Only Impala has an expression as its count.
    pub(super) fn interval(&mut self, interval: &ast::Interval) -> Result<Expr> {
        let (count, form) = (self.expr(&interval.value)?, Form::new("INTERVAL "));
        let form = match &*interval.value {
            ast::Expr::Nested(_) => form.text("(").argument(count).text(")"),
            _ => form.argument(count),
        };
        let unit = interval.leading_field.as_ref().map(|unit| format!(" {unit}")).unwrap_or_default();
        form.text(&unit).call(Function::Opaque, DataType::Unknown, Effect::None).at(&*interval.value)
    }

    /// `moment ± INTERVAL 3 days`, where the interval may also be written `'3' day` or `'3 days'`.
    pub(super) fn add_interval(
        &mut self,
        moment: &ast::Expr,
        interval: &ast::Interval,
        subtracts: bool,
    ) -> Result<Expr> {
        let (place, sign) = (&&[moment, &*interval.value][..], if subtracts { "-" } else { "+" });
        let (mut start, written) = (self.expr(moment)?, self.interval(interval)?);
        let is_modelled = self.binder.rules().is_modelled;
        let is_moment = start.data_type().is_temporal() || start.data_type().is_text();
        let parts = count_and_unit(&written.args()[0], interval)
            .filter(|(count, _)| is_modelled || is_moment && count.as_value().is_some());
        let Some((mut count, unit)) = parts else {
            let data_type = if is_moment { start.data_type().max(DataType::Date) } else { DataType::Unknown };
            return Form::infix(start, sign, written).opaque(data_type).at(place);
        };
        if !is_modelled {
            count = if subtracts { call(Function::Negate, vec![count]).at(place)? } else { count };
            let count = count.evaluate(&|_| None).map_or(Expr::literal(0), Expr::literal);
            let sum = call(Function::AddInterval(unit), vec![start, count.folded_from(written, false)])
                .at(place)?;
            return Ok(sum.spelled(template(&format!("#1 {sign} #2"))));
        }
        // A day has no time to hold the sum. Spark and DuckDB make a timestamp of it, and Impala asks for the cast.
        if start.data_type() == DataType::Date
            && matches!(unit, TimeUnit::Hour | TimeUnit::Minute | TimeUnit::Second)
        {
            start = call(Function::Cast(DataType::Timestamp), vec![start]).at(moment)?;
        }
        if subtracts {
            count = call(Function::Negate, vec![count]).at(&*interval.value)?;
        }
        call(Function::AddInterval(unit), vec![start, count]).at(place)
    }
}

/// The count and the unit of an interval, if it has one of each and the planner knows that unit.
fn count_and_unit(count: &Expr, interval: &ast::Interval) -> Option<(Expr, TimeUnit)> {
    let unit = interval.leading_field.as_ref().map(ToString::to_string);
    let (count, unit) = match count.as_value() {
        Some(Value::Text(text)) => {
            let (number, unit) = match text.split_whitespace().collect_vec()[..] {
                [number] => (number, unit),
                [number, written] if unit.is_none() => (number, Some(written.to_owned())),
                _ => return None,
            };
            (Expr::literal(number.parse::<i64>().ok().filter(|_| count.as_exact_value().is_some())?), unit)
        }
        _ if count.data_type().is_text()
            || count.as_value().is_some() && count.as_exact_value().is_none() =>
        {
            return None;
        }
        _ => (count.clone(), unit),
    };
    let is_whole = count.as_value().is_none() || count.data_type().is_integer();
    Some((count, TimeUnit::from_name(&unit?).filter(|_| is_whole)?))
}
