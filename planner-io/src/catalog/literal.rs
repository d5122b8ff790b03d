//! A value in a catalog file. It stays text until its column's type is known, so that no digit is lost.

use std::borrow::Cow;
use std::cmp::Ordering;

use planner_core::{DataType, Value};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use crate::json::string_end;

/// A JSON value as it is written.
#[derive(Serialize)]
pub(crate) struct Literal<'a>(Cow<'a, RawValue>);

impl Literal<'_> {
    pub(super) fn new(value: &Value) -> Self {
        let raw = match value {
            Value::Null => Ok(RawValue::NULL.to_owned()),
            Value::Float(x) if x.is_finite() => to_raw_value(x),
            Value::Float(_) | Value::Text(_) | Value::Date(_) | Value::Timestamp(_) => {
                to_raw_value(&value.to_string())
            }
            _ => RawValue::from_string(value.to_string()),
        };
        Self(raw.map_or(Cow::Borrowed(RawValue::NULL), Cow::Owned))
    }

    pub(super) fn written(&self) -> &str {
        self.0.get()
    }

    /// The value as `data_type`; `None` if it is none.
    pub(super) fn value(&self, data_type: DataType) -> Option<Value> {
        parse_written(self.written(), data_type)
    }
}

fn parse_written(written: &str, data_type: DataType) -> Option<Value> {
    match written.as_bytes().first()? {
        b'n' => (written == "null").then_some(Value::Null),
        b'"' if written.contains('\\') => {
            parse_value(&serde_json::from_str::<String>(written).ok()?, data_type)
        }
        b'"' => parse_value(written[1..].strip_suffix('"')?, data_type),
        b'-' | b'0'..=b'9' => parse_value(written, data_type),
        _ => parse_value(written, data_type).filter(|_| matches!(written, "true" | "false")),
    }
}

/// The items of a JSON list, without its brackets, as `data_type`. Such lists are most of a large catalog.
pub(super) fn parse_list(items: &str, data_type: DataType) -> Option<Vec<Value>> {
    let (mut rest, mut values) = (items.trim_ascii(), Vec::new());
    values.reserve_exact(1 + memchr::memchr_iter(b',', rest.as_bytes()).count());
    while !rest.is_empty() {
        let (value, length) = parse_plain(rest.as_bytes(), data_type).or_else(|| {
            let end = if rest.starts_with('"') {
                string_end(rest.as_bytes(), 0)
            } else {
                rest.find(',').unwrap_or(rest.len())
            };
            Some((parse_written(rest.get(..end)?.trim_ascii_end(), data_type)?, end))
        })?;
        values.push(value);
        rest = rest.get(length..)?;
        if !rest.is_empty() {
            rest = Some(rest.trim_ascii_start().strip_prefix(',')?.trim_ascii_start())
                .filter(|next| !next.is_empty())?;
        }
    }
    Some(values)
}

/// Reads `text` as `data_type`. Unlike a cast, it refuses to round to a whole number.
pub(super) fn parse_value(text: &str, data_type: DataType) -> Option<Value> {
    match data_type {
        _ if data_type.is_text() || data_type == DataType::Opaque => Some(text.into()),
        _ if data_type.is_float() => text.trim().parse().ok().map(Value::Float),
        _ if let Some((value, length)) = parse_plain(text.as_bytes(), data_type)
            && length == text.len() =>
        {
            Some(value)
        }
        _ if data_type.is_numeric() => {
            let number = Value::parse_number(text.trim())?;
            let is_exact = |value: &Value| value.compare(&number) == Some(Ordering::Equal);
            number.cast(data_type).filter(|value| !data_type.is_integer() || is_exact(value))
        }
        DataType::Boolean if matches!(text, "0" | "1") => Some(Value::Boolean(text == "1")),
        _ => Value::from(text).cast(data_type),
    }
}

/// The short number that a text has before its first comma, and its length, if its type holds it as it is.
#[inline(always)]
fn parse_plain(text: &[u8], data_type: DataType) -> Option<(Value, usize)> {
    const MAX_LENGTH: usize = 18;
    let start = usize::from(text.first() == Some(&b'-'));
    let (mut end, mut units, mut point) = (start, 0i64, None);
    while let Some(&byte) = text.get(end).filter(|&&byte| byte != b',') {
        match byte {
            b'0'..=b'9' if end < MAX_LENGTH => units = units * 10 + i64::from(byte - b'0'),
            b'.' if point.is_none() && end > start => point = Some(end),
            _ => return None,
        }
        end += 1;
    }
    let units = (end > start).then_some(if start == 0 { units } else { -units })?;
    let value = match data_type {
        DataType::Decimal { precision, scale } => {
            let missing = u32::from(scale).checked_sub(point.map_or(0, |point| (end - point - 1) as u32))?;
            let units = units.checked_mul(10i64.checked_pow(missing)?)?;
            let fits = units.unsigned_abs().checked_ilog10() < Some(precision.into());
            fits.then_some(Value::Decimal { units: units.into(), scale })?
        }
        _ if point.is_some() => return None,
        DataType::BigInt => Value::Integer(units),
        _ => Some(Value::Integer(units)).filter(|n| data_type.is_integer() && n.data_type() <= data_type)?,
    };
    Some((value, end))
}

/// Reads a partition's value as a path or a listing spells it.
pub(super) fn parse_partition_value(text: &str, data_type: DataType) -> Option<Value> {
    let is_null = matches!(text, "__HIVE_DEFAULT_PARTITION__" | "NULL" | "");
    if is_null { Some(Value::Null) } else { parse_value(text, data_type) }
}

/// The type of a partition column of which only the values are known.
pub(super) fn partition_type<'a>(texts: impl Iterator<Item = &'a str> + Clone) -> DataType {
    let fits = |text: &str, data_type| match parse_partition_value(text, data_type) {
        // As a number `01` would lose its zero, which `mon LIKE '0%'` asks for.
        Some(value @ (Value::Integer(_) | Value::Date(_))) => value.to_string() == text,
        value => value.is_some(),
    };
    let types = [DataType::Int, DataType::BigInt, DataType::Date];
    types
        .into_iter()
        .find(|&data_type| texts.clone().all(|text| fits(text, data_type)))
        .unwrap_or(DataType::String)
}

impl<'de: 'a, 'a> Deserialize<'de> for Literal<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&RawValue>::deserialize(deserializer).map(|raw| Self(Cow::Borrowed(raw)))
    }
}

impl JsonSchema for Literal<'_> {
    fn schema_name() -> Cow<'static, str> {
        "Value".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "A value of the column's type. Dates and timestamps are strings, such as \"1995-03-15\".",
            "type": ["number", "string", "boolean", "null"],
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_numbers_are_read_as_a_cast_reads_them() {
        let texts =
            ["0.00", "-0.05", "999.99", "1000.00", "-12.30", "1.+5", "1.5", ".50", "127", "128", "é.é"];
        for data_type in [DataType::Decimal { precision: 5, scale: 2 }, DataType::TinyInt] {
            let plain =
                texts.iter().filter_map(|&text| Some((text, parse_plain(text.as_bytes(), data_type)?.0)));
            let checked =
                plain.map(|(text, value)| assert_eq!(Value::from(text).cast(data_type), Some(value)));
            assert_eq!(checked.count(), if data_type.is_integer() { 1 } else { 7 });
        }
    }

    #[test]
    fn a_list_is_read_as_its_items_are() {
        let cases = [
            ("DECIMAL(12,2)", "-9999999999.99, 1.5 ,\n7,null,1e2,\"0.25\",0.125"),
            ("DECIMAL(38,10)", "1234567890123456789012345678.0123456789,1"),
            ("DOUBLE", "0.30000000000000004,-1E3"),
            ("BIGINT", "9223372036854775807,-9223372036854775808,2.0"),
            ("STRING", r#""a,b", "\"é,", "", 1.50, true"#),
            ("DATE", r#""2024-02-29""#),
            ("BOOLEAN", "true,0"),
            ("INT", " "),
        ];
        for (data_type, items) in cases {
            let (data_type, json) = (data_type.parse().unwrap(), format!("[{items}]"));
            let literals: Vec<Literal> = serde_json::from_str(&json).unwrap();
            let each = literals.iter().map(|literal| literal.value(data_type).unwrap());
            assert_eq!(parse_list(items, data_type), Some(each.collect()), "{items}");
        }
        for items in ["1,", ",1", "1 2", "nul", "1.5", "3000000000", "\"1", "[1]", "\"1\"2", "é"] {
            assert_eq!(parse_list(items, DataType::Int), None, "{items}");
        }
    }
}
