//! Numbers that may be written as `1000`, `1e3`, `1000.0` or `"1000"`.

use std::fmt;

use planner_core::internal::parse_bytes;
use schemars::JsonSchema;
use serde::de::{Error, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

/// A whole number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(inline, description = "", extend("type" = ["integer", "string"]))]
pub(crate) struct Whole(pub(crate) i64);

/// A number of bytes, which may have a unit, as in `"128mb"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(inline, description = "", extend("type" = ["integer", "string"]))]
pub(crate) struct Size(pub(crate) i64);

/// A finite number.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[schemars(inline, description = "", extend("type" = ["number", "string"]))]
pub(crate) struct Real(pub(crate) f64);

trait Notation: Sized {
    const EXPECTED: &str;

    fn from_float(number: f64) -> Option<Self>;

    fn from_integer(number: i64) -> Self;

    fn from_text(text: &str) -> Option<Self> {
        text.parse().ok().map(Self::from_integer).or_else(|| Self::from_float(text.parse().ok()?))
    }
}

impl Notation for Whole {
    const EXPECTED: &str = "a whole number below 2^63, such as 1500000 or 1.5e6";

    fn from_float(number: f64) -> Option<Self> {
        (number.fract() == 0.0 && number.abs() < i64::MAX as f64).then_some(Self(number as i64))
    }

    fn from_integer(number: i64) -> Self {
        Self(number)
    }
}

impl Notation for Size {
    const EXPECTED: &str = "a whole number of bytes below 2^63, such as 1500000 or \"128mb\"";

    fn from_float(number: f64) -> Option<Self> {
        Whole::from_float(number).map(|whole| Self(whole.0))
    }

    fn from_integer(number: i64) -> Self {
        Self(number)
    }

    fn from_text(text: &str) -> Option<Self> {
        Whole::from_text(text).map(|whole| whole.0).or_else(|| parse_bytes(text)?.try_into().ok()).map(Self)
    }
}

impl Notation for Real {
    const EXPECTED: &str = "a number, such as 48.5";

    fn from_float(number: f64) -> Option<Self> {
        number.is_finite().then_some(Self(number))
    }

    fn from_integer(number: i64) -> Self {
        Self(number as f64)
    }
}

struct AnyNotation<T>(std::marker::PhantomData<T>);

impl<T: Notation> Visitor<'_> for AnyNotation<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(T::EXPECTED)
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<T, E> {
        Ok(T::from_integer(number))
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<T, E> {
        let read = number.try_into().ok().map(T::from_integer).or_else(|| T::from_float(number as f64));
        read.ok_or_else(|| E::invalid_value(Unexpected::Unsigned(number), &self))
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<T, E> {
        T::from_float(number)
            .ok_or_else(|| E::invalid_value(Unexpected::Other(&format!("{number:?}")), &self))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<T, E> {
        T::from_text(text.trim()).ok_or_else(|| E::invalid_value(Unexpected::Str(text), &self))
    }
}

macro_rules! deserialize_any_notation {
    ($($number:ty),*) => {$(
        impl<'de> Deserialize<'de> for $number {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_any(AnyNotation(std::marker::PhantomData))
            }
        }
    )*};
}

deserialize_any_notation!(Whole, Size, Real);
