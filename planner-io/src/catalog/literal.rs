//! A value in a catalog file. It stays text until its column's type is known, so that no digit is lost.

use std::borrow::Cow;
use std::cmp::Ordering;

use planner_core::{DataType, Value};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::{RawValue, to_raw_value};

/// A JSON value as it is written.
#[derive(Serialize)]
pub(crate) struct Literal<'a>(Cow<'a, RawValue>);

impl Literal<'_> {
    pub(super) fn new(value: &Value) -> Self {
        let raw = match value {
            Value::Null => Ok(RawValue::NULL.to_owned()),
            Value::Float(x) if !x.is_finite() => to_raw_value(&value.to_string()),
            Value::Text(_) | Value::Date(_) | Value::Timestamp(_) => to_raw_value(&value.to_string()),
            _ => RawValue::from_string(value.to_string()),
        };
        Self(raw.map_or(Cow::Borrowed(RawValue::NULL), Cow::Owned))
    }

    pub(super) fn written(&self) -> &str {
        self.0.get()
    }

    /// The value as `data_type`; `None` if it is none.
    pub(super) fn value(&self, data_type: DataType) -> Option<Value> {
        let written = self.written();
        match written.as_bytes().first()? {
            b'n' => Some(Value::Null),
            b'[' | b'{' => None,
            b'"' if written.contains('\\') => {
                parse_value(&serde_json::from_str::<String>(written).ok()?, data_type)
            }
            b'"' => parse_value(written.get(1..written.len() - 1)?, data_type),
            _ => parse_value(written, data_type),
        }
    }
}

/// Reads `text` as `data_type`. Unlike a cast, it refuses to round to a whole number.
pub(super) fn parse_value(text: &str, data_type: DataType) -> Option<Value> {
    match data_type {
        _ if data_type.is_text() || data_type == DataType::Opaque => Some(text.into()),
        _ if data_type.is_float() => text.trim().parse().ok().map(Value::Float),
        _ if let Some(value) = parse_plain(text, data_type) => Some(value),
        _ if data_type.is_numeric() => {
            let number = Value::parse_number(text.trim())?;
            let is_exact = |value: &Value| value.compare(&number) == Some(Ordering::Equal);
            number.cast(data_type).filter(|value| !data_type.is_integer() || is_exact(value))
        }
        DataType::Boolean if matches!(text, "0" | "1") => Some(Value::Boolean(text == "1")),
        _ => Value::from(text).cast(data_type),
    }
}

/// A short number with just the digits after the point that its type has. Most of a large catalog is such
/// numbers, and they need no cast.
fn parse_plain(text: &str, data_type: DataType) -> Option<Value> {
    match data_type {
        DataType::Decimal { precision, scale } => {
            let (whole, fraction) = text.split_at_checked(text.len().checked_sub(scale.into())?)?;
            let whole: i64 = whole.strip_suffix('.')?.parse().ok()?;
            let fraction: u64 = fraction.parse().ok().filter(|_| !fraction.starts_with('+'))?;
            let units =
                whole.unsigned_abs().checked_mul(10u64.checked_pow(scale.into())?)?.checked_add(fraction)?;
            let sign = if text.starts_with('-') { -1 } else { 1 };
            (units.checked_ilog10() < Some(precision.into()))
                .then_some(Value::Decimal { units: sign * i128::from(units), scale })
        }
        _ if data_type.is_integer() => {
            text.parse().ok().map(Value::Integer).filter(|n| n.data_type() <= data_type)
        }
        _ => None,
    }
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
            let plain = texts.iter().filter_map(|&text| Some((text, parse_plain(text, data_type)?)));
            let checked =
                plain.map(|(text, value)| assert_eq!(Value::from(text).cast(data_type), Some(value)));
            assert_eq!(checked.count(), if data_type.is_integer() { 1 } else { 4 });
        }
    }
}
