//! A value of a sample or a histogram. Those are most of a large catalog, so their numbers are read in one pass,
//! as JSON's own; one with more digits than those hold is written as a string.

use std::borrow::Cow;
use std::fmt;

use planner_core::{DataType, Value};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::literal::{Literal, parse_value};

/// The value as JSON has it, until its column's type is known. A list of them becomes that list of values in place.
pub(crate) struct Sampled(Value);

impl Sampled {
    pub(super) fn new(value: &Value) -> Self {
        let text = value.to_string();
        Self(match (value, serde_json::from_str::<f64>(&text)) {
            (Value::Null | Value::Boolean(_) | Value::Integer(_), _) => value.clone(),
            (Value::Decimal { .. }, Ok(float)) if text.len() <= f64::DIGITS as usize => Value::Float(float),
            (&Value::Float(exact), Ok(float)) if float == exact => Value::Float(float),
            _ => Value::Text(text.into()),
        })
    }

    /// The value as `data_type`, or itself if it is none.
    pub(super) fn into_value(self, data_type: DataType) -> Result<Value, Self> {
        let converted = match &self.0 {
            Value::Null => return Ok(self.0),
            Value::Text(_) if data_type.is_text() => return Ok(self.0),
            Value::Integer(_) if data_type.is_integer() && self.0.data_type() <= data_type => {
                return Ok(self.0);
            }
            Value::Float(_) if data_type.is_numeric() && !data_type.is_integer() => self.0.cast(data_type),
            Value::Text(text) => parse_value(text, data_type),
            _ => parse_value(&self.to_string(), data_type),
        };
        converted.ok_or(self)
    }
}

impl fmt::Display for Sampled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

impl Serialize for Sampled {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0 {
            Value::Null => serializer.serialize_unit(),
            &Value::Boolean(truth) => serializer.serialize_bool(truth),
            &Value::Integer(integer) => serializer.serialize_i64(integer),
            &Value::Float(float) => serializer.serialize_f64(float),
            other => serializer.collect_str(other),
        }
    }
}

impl<'de> Deserialize<'de> for Sampled {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Scalar).map(Self)
    }
}

#[derive(Default, Serialize, JsonSchema)]
#[schemars(inline, transparent)]
pub(crate) struct Listed(pub Vec<Sampled>);

impl<'de> Deserialize<'de> for Listed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de> Visitor<'de> for Listed {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a sequence")
    }

    /// Room for a whole sample from the start saves copying it as it grows.
    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        const USUAL_SAMPLE: usize = 1000;
        self.0.reserve_exact(USUAL_SAMPLE);
        while let Some(item) = items.next_element()? {
            self.0.push(item);
        }
        self.0.shrink_to_fit();
        Ok(self)
    }
}

struct Scalar;

impl Visitor<'_> for Scalar {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number, a string, true, false or null")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, truth: bool) -> Result<Value, E> {
        Ok(Value::Boolean(truth))
    }

    fn visit_i64<E>(self, integer: i64) -> Result<Value, E> {
        Ok(Value::Integer(integer))
    }

    fn visit_u64<E>(self, integer: u64) -> Result<Value, E> {
        Ok(integer.try_into().map_or_else(|_| Value::Text(integer.to_string().into()), Value::Integer))
    }

    fn visit_f64<E>(self, float: f64) -> Result<Value, E> {
        Ok(Value::Float(float))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }
}

impl JsonSchema for Sampled {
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
                serde_json::from_str::<Sampled>(&json).unwrap().into_value(data_type).ok(),
                Some(value),
                "{json}"
            );
        }
    }
}
