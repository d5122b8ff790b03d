//! Evaluates expressions, for constant folding, partition pruning and tests.

use chrono::{Datelike, Months, TimeDelta, Timelike};
use recursive::recursive;

use super::{Arithmetic, Comparison, Expr, Function, TimeUnit, exact};
use crate::columns::Column;
use crate::types::DataType;
use crate::value::Value;

impl Expr {
    /// The value on a row. `None` if that cannot be told: a column is missing, a function is not
    /// implemented here, or the engine would raise an error.
    pub fn evaluate(&self, row: &dyn Fn(Column) -> Option<Value>) -> Option<Value> {
        self.value(row, false)
    }

    /// The same, but `None` also where engines may differ, or a literal is a guess. Only this may decide a result.
    pub fn evaluate_exactly(&self, row: &dyn Fn(Column) -> Option<Value>) -> Option<Value> {
        self.value(row, true)
    }

    #[recursive]
    fn value(&self, row: &dyn Fn(Column) -> Option<Value>, exactly: bool) -> Option<Value> {
        let (function, args) = match self {
            Self::Column(column) => return row(*column),
            Self::Literal(literal) => return (literal.is_exact || !exactly).then(|| literal.value.clone()),
            Self::Call(call) => (&call.function, &call.args[..]),
        };
        let result = |expr: &Expr| {
            let value = expr.value(row, exactly)?;
            value
                .cast(self.data_type())
                .filter(|cast| !exactly || exact::converts(&value, cast, self.data_type()))
        };
        let compare =
            |op, a: &Value, b: &Value| compare(op, a, b).filter(|_| !exactly || exact::compares(a, b));
        match (function, args) {
            (Function::And | Function::Or, [a, b]) => {
                let decisive = Some(Value::Boolean(*function == Function::Or));
                let a = a.value(row, exactly);
                let b = if a == decisive { return a } else { b.value(row, exactly) };
                if b == decisive { b } else { a.zip(b).map(|(a, b)| if a.is_null() { a } else { b }) }
            }
            (Function::Compare(op), [a, b]) => compare(*op, &a.value(row, exactly)?, &b.value(row, exactly)?),
            (Function::IsNull { negated }, [a]) => {
                Some((a.value(row, exactly)?.is_null() != *negated).into())
            }
            (Function::In { negated }, [needle, list @ ..]) => {
                let (needle, mut outcome) = (needle.value(row, exactly)?, Value::Boolean(*negated));
                for item in list {
                    match compare(Comparison::Eq, &needle, &item.value(row, exactly)?)? {
                        Value::Boolean(true) => return Some((!negated).into()),
                        Value::Null => outcome = Value::Null,
                        _ => {}
                    }
                }
                Some(outcome)
            }
            (&Function::Case { has_operand }, _) => {
                let (operand, branches) = args.split_at(has_operand.into());
                let operand =
                    operand.first().map_or(Some(true.into()), |operand| operand.value(row, exactly))?;
                for branch in branches.chunks(2) {
                    if branch.len() == 1
                        || compare(Comparison::Eq, &operand, &branch[0].value(row, exactly)?)? == true.into()
                    {
                        return result(branch.last()?);
                    }
                }
                Some(Value::Null)
            }
            _ if function.is_coalesce() => {
                args.iter().map(result).find(|value| *value != Some(Value::Null)).unwrap_or(Some(Value::Null))
            }
            (Function::Named(name), [test, a, b]) if &**name == "if" => {
                result(if test.value(row, exactly)? == true.into() { a } else { b })
            }
            (Function::Named(name), [a]) if &**name == "zeroifnull" => result(a)
                .and_then(|a| if a.is_null() { Value::Integer(0).cast(self.data_type()) } else { Some(a) }),
            (Function::Named(name), [a, b]) if &**name == "nullif" => {
                let equal =
                    compare(Comparison::Eq, &a.value(row, exactly)?, &b.value(row, exactly)?)? == true.into();
                if equal { Some(Value::Null) } else { result(a) }
            }
            _ => {
                let values: Vec<Value> =
                    args.iter().map(|arg| arg.value(row, exactly)).collect::<Option<_>>()?;
                if function.is_strict() && values.iter().any(Value::is_null) {
                    return Some(Value::Null);
                }
                let value = apply(function, &values, self.data_type())?;
                (!exactly || exact::applies(function, &values, &value)).then_some(value)
            }
        }
    }

    /// A literal in place of a call on literals. It keeps the call, which is what an engine is given.
    #[doc(hidden)]
    pub fn folded(&self) -> Option<Self> {
        let (function, args) = self.as_call()?;
        let values: Vec<&Value> = args.iter().map(Self::as_value).collect::<Option<_>>()?;
        let value = self.evaluate(&|_| None)?;
        let engines_differ = match (function, &values[..]) {
            (Function::Arithmetic(Arithmetic::Divide), _) => true,
            (Function::Cast(_), [Value::Null]) => true,
            (Function::Cast(target), [Value::Text(_)]) if !target.is_text() => value.is_null(),
            (Function::Cast(_), [input]) => value.compare(input) != Some(std::cmp::Ordering::Equal),
            _ => false,
        };
        let is_exact = self.evaluate_exactly(&|_| None).is_some();
        (!engines_differ)
            .then(|| Self::typed_literal(value, self.data_type()).folded_from(self.clone(), is_exact))
    }
}

fn compare(op: Comparison, a: &Value, b: &Value) -> Option<Value> {
    Some(match (a.is_null(), b.is_null()) {
        (false, false) => op.accepts(a.compare(b)?).into(),
        (a, b) if op.is_null_safe() => op.accepts(a.cmp(&b)).into(),
        _ => Value::Null,
    })
}

/// Applies a function to values that are not NULL.
fn apply(function: &Function, values: &[Value], result: DataType) -> Option<Value> {
    use Value::{Integer, Text};
    match (function, values) {
        (Function::Not, [Value::Boolean(a)]) => Some((!a).into()),
        (Function::Negate, [a]) => arithmetic(Arithmetic::Subtract, &Integer(0), a, result),
        (Function::Arithmetic(op), [a, b]) => arithmetic(*op, a, b, result),
        (Function::Cast(target), [a]) => a.cast(*target),
        (Function::Like, [Text(text), Text(pattern)]) => Some(like(text, pattern).into()),
        (Function::ILike, [Text(text), Text(pattern)]) => {
            Some(like(&text.to_lowercase(), &pattern.to_lowercase()).into())
        }
        (Function::AddInterval(unit), [moment, Integer(count)]) => shift(moment, *count, *unit)?.cast(result),
        (Function::Extract(unit), [moment]) => extract(*unit, moment),
        (Function::Named(name), _) => named(name, values)?.cast(result),
        _ => None,
    }
}

fn named(name: &str, values: &[Value]) -> Option<Value> {
    use Value::{Integer, Text};
    Some(match (name, values) {
        ("upper" | "ucase", [Text(text)]) if text.is_ascii() => Text(text.to_uppercase().into()),
        ("lower" | "lcase", [Text(text)]) if text.is_ascii() => Text(text.to_lowercase().into()),
        ("trim", [Text(text)]) => text.trim_matches(' ').into(),
        ("length", [Text(text)]) if text.is_ascii() => Integer(text.len() as i64),
        ("concat", _) => {
            let parts = values.iter().map(|value| if let Text(text) = value { Some(&**text) } else { None });
            // Views that double a text would fill the memory.
            const LONGEST_TEXT: usize = 1 << 16;
            Text(parts.collect::<Option<String>>().filter(|text| text.len() <= LONGEST_TEXT)?.into())
        }
        ("substr" | "substring", [Text(text), Integer(start @ 1..), length @ ..]) if text.is_ascii() => {
            let length = match length {
                [] => usize::MAX,
                [Integer(length)] => usize::try_from(*length).ok()?,
                _ => return None,
            };
            Text(text.chars().skip(*start as usize - 1).take(length).collect::<String>().into())
        }
        ("abs", [a]) if a.as_f64()? >= 0.0 => a.clone(),
        ("abs", [a]) => arithmetic(Arithmetic::Subtract, &Integer(0), a, DataType::Unknown)?,
        ("to_date", [moment]) => moment.cast(DataType::Date)?,
        ("date_add" | "days_add" | "adddate", [moment, Integer(days)]) => {
            shift(moment, *days, TimeUnit::Day)?
        }
        ("date_sub" | "days_sub" | "subdate", [moment, Integer(days)]) => {
            shift(moment, days.checked_neg()?, TimeUnit::Day)?
        }
        ("add_months" | "months_add", [moment, Integer(months)]) => shift(moment, *months, TimeUnit::Month)?,
        ("year" | "quarter" | "month" | "day", [moment]) => extract(TimeUnit::from_name(name)?, moment)?,
        _ => return None,
    })
}

fn arithmetic(op: Arithmetic, a: &Value, b: &Value, result: DataType) -> Option<Value> {
    let exact = a.aligned_with(b).filter(|_| op != Arithmetic::Divide);
    let value = match exact {
        Some((x, y, scale)) => match op {
            Arithmetic::Add => Value::Decimal { units: x.checked_add(y)?, scale },
            Arithmetic::Subtract => Value::Decimal { units: x.checked_sub(y)?, scale },
            Arithmetic::Multiply => Value::Decimal { units: x.checked_mul(y)?, scale: scale.checked_mul(2)? },
            Arithmetic::Remainder => Value::Decimal { units: x.checked_rem(y)?, scale },
            Arithmetic::Divide | Arithmetic::IntegerDivide => {
                Value::Decimal { units: x.checked_div(y)?, scale: 0 }
            }
        },
        None => {
            let (x, y) = (a.as_f64()?, b.as_f64()?);
            let float = match op {
                Arithmetic::Add => x + y,
                Arithmetic::Subtract => x - y,
                Arithmetic::Multiply => x * y,
                Arithmetic::Divide => x / y,
                Arithmetic::IntegerDivide => (x / y).trunc(),
                Arithmetic::Remainder => x % y,
            };
            float.is_finite().then_some(Value::Float(float))?
        }
    };
    value.cast(result)
}

fn shift(moment: &Value, count: i64, unit: TimeUnit) -> Option<Value> {
    let start = moment.as_date_time()?;
    let months = |per_unit: i64| {
        let months = Months::new(count.checked_mul(per_unit)?.unsigned_abs().try_into().ok()?);
        if count < 0 { start.checked_sub_months(months) } else { start.checked_add_months(months) }
    };
    let seconds =
        |per_unit: i64| start.checked_add_signed(TimeDelta::try_seconds(count.checked_mul(per_unit)?)?);
    let end = match unit {
        TimeUnit::Year => months(12),
        TimeUnit::Quarter => months(3),
        TimeUnit::Month => months(1),
        TimeUnit::Week => seconds(7 * 86_400),
        TimeUnit::Day => seconds(86_400),
        TimeUnit::Hour => seconds(3600),
        TimeUnit::Minute => seconds(60),
        TimeUnit::Second => seconds(1),
    }?;
    (1..=9999).contains(&end.year()).then(|| Value::Timestamp(end.and_utc().timestamp_micros()))
}

fn extract(unit: TimeUnit, moment: &Value) -> Option<Value> {
    let moment = moment.as_date_time()?;
    Some(Value::Integer(match unit {
        TimeUnit::Year => moment.year().into(),
        TimeUnit::Quarter => moment.quarter().into(),
        TimeUnit::Month => moment.month().into(),
        TimeUnit::Week => moment.iso_week().week().into(),
        TimeUnit::Day => moment.day().into(),
        TimeUnit::Hour => moment.hour().into(),
        TimeUnit::Minute => moment.minute().into(),
        TimeUnit::Second => moment.second().into(),
    }))
}

/// Matches without recursion, going back only to the latest `%`.
fn like(text: &str, pattern: &str) -> bool {
    let (mut text, mut pattern) = (text.chars(), pattern.chars());
    let mut retry = None;
    loop {
        let matched = match pattern.next() {
            Some('%') => {
                retry = Some((text.clone(), pattern.clone()));
                true
            }
            Some('_') => text.next().is_some(),
            Some('\\') => text.next() == pattern.next().or(Some('\\')),
            Some(wanted) => text.next() == Some(wanted),
            None if text.as_str().is_empty() => return true,
            None => false,
        };
        if !matched {
            let Some((skipped, rest)) = &mut retry else { return false };
            if skipped.next().is_none() {
                return false;
            }
            (text, pattern) = (skipped.clone(), rest.clone());
        }
    }
}
