//! A value of a sample or a histogram. Those are most of a large catalog, so their numbers are read in one pass,
//! as JSON's own; one with more digits than those hold is written as a string.

use std::borrow::Cow;
use std::fmt;

use planner_core::{DataType, Value};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::Visitor;
use serde::{Deserialize, Deserializer, Serialize};

use super::literal::{Literal, parse_value};

#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Sampled<'a> {
    Null,
    Boolean(bool),
    Integer(i64),
    Float(f64),
    Text(Cow<'a, str>),
}

impl Sampled<'_> {
    pub(super) fn new(value: &Value) -> Self {
        let text = value.to_string();
        match (value, serde_json::from_str::<f64>(&text)) {
            (Value::Null, _) => Self::Null,
            (&Value::Boolean(truth), _) => Self::Boolean(truth),
            (&Value::Integer(integer), _) => Self::Integer(integer),
            (Value::Decimal { .. }, Ok(float)) if text.len() <= f64::DIGITS as usize => Self::Float(float),
            (&Value::Float(exact), Ok(float)) if float == exact => Self::Float(float),
            _ => Self::Text(text.into()),
        }
    }

    /// The value as `data_type`; `None` if it is none.
    pub(super) fn value(&self, data_type: DataType) -> Option<Value> {
        match *self {
            Self::Null => Some(Value::Null),
            Self::Integer(integer) if data_type.is_integer() => {
                Some(Value::Integer(integer)).filter(|value| value.data_type() <= data_type)
            }
            Self::Float(float) if data_type.is_numeric() && !data_type.is_integer() => {
                Value::Float(float).cast(data_type)
            }
            Self::Text(ref text) => parse_value(text, data_type),
            _ => parse_value(&self.to_string(), data_type),
        }
    }
}

impl fmt::Display for Sampled<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Sampled<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Scalar)
    }
}

struct Scalar;

impl<'de> Visitor<'de> for Scalar {
    type Value = Sampled<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number, a string, true, false or null")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Sampled::Null)
    }

    fn visit_bool<E>(self, truth: bool) -> Result<Self::Value, E> {
        Ok(Sampled::Boolean(truth))
    }

    fn visit_i64<E>(self, integer: i64) -> Result<Self::Value, E> {
        Ok(Sampled::Integer(integer))
    }

    fn visit_u64<E>(self, integer: u64) -> Result<Self::Value, E> {
        Ok(integer.try_into().map_or_else(|_| Sampled::Text(integer.to_string().into()), Sampled::Integer))
    }

    fn visit_f64<E>(self, float: f64) -> Result<Self::Value, E> {
        Ok(Sampled::Float(float))
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(Sampled::Text(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Sampled::Text(text.to_owned().into()))
    }
}

impl JsonSchema for Sampled<'_> {
    fn schema_name() -> Cow<'static, str> {
        Literal::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Literal::json_schema(generator)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_come_back_as_they_were_written() {
        let cases = [
            ("DECIMAL(12,2)", "-9999999999.99"),
            ("DECIMAL(38,10)", "1234567890123456789012345678.0123456789"),
            ("DECIMAL(38,30)", "0.1"),
            ("DOUBLE", "0.30000000000000004"),
            ("BIGINT", "9223372036854775807"),
            ("STRING", "1.5"),
            ("DATE", "2024-02-29"),
        ];
        for (data_type, text) in cases {
            let data_type = data_type.parse().unwrap();
            let value = parse_value(text, data_type).unwrap();
            let json = serde_json::to_string(&Sampled::new(&value)).unwrap();
            assert_eq!(
                serde_json::from_str::<Sampled>(&json).unwrap().value(data_type),
                Some(value),
                "{json}"
            );
        }
    }
}
