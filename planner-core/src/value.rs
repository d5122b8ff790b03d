//! Single SQL values: literals, statistics and partition keys.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime};

use crate::types::DataType;

pub(crate) const MICROS_PER_DAY: i64 = 86_400_000_000;

/// One SQL value. `==` compares the representation; [`Value::compare`] compares as SQL does.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Value {
    /// SQL's `NULL`.
    Null,
    /// True or false.
    Boolean(bool),
    /// An integer of any width.
    Integer(i64),
    /// The exact number `units / 10^scale`.
    Decimal {
        /// The digits, without the point.
        units: i128,
        /// Digits after the point.
        scale: u8,
    },
    /// A float of any width.
    Float(f64),
    /// Text.
    Text(Arc<str>),
    /// Days since 1970-01-01.
    Date(i32),
    /// Microseconds since 1970-01-01 00:00:00.
    Timestamp(i64),
}

impl Value {
    /// Reads a number as SQL does: an integer if it is whole, a decimal up to 38 digits, else a float.
    #[doc(hidden)]
    pub fn parse_number(text: &str) -> Option<Self> {
        if let Ok(integer) = text.parse() {
            return Some(Self::Integer(integer));
        }
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        match format!("{whole}{fraction}").parse::<i128>() {
            Ok(units) if units.unsigned_abs() < 10u128.pow(38) && fraction.len() <= 38 => {
                Some(Self::Decimal { units, scale: fraction.len() as u8 })
            }
            _ => text.parse().ok().filter(|float: &f64| float.is_finite()).map(Self::Float),
        }
    }

    /// Whether this is `NULL`.
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// The smallest type that holds this value.
    pub fn data_type(&self) -> DataType {
        match *self {
            Self::Null => DataType::Null,
            Self::Boolean(_) => DataType::Boolean,
            Self::Integer(n) if i8::try_from(n).is_ok() => DataType::TinyInt,
            Self::Integer(n) if i16::try_from(n).is_ok() => DataType::SmallInt,
            Self::Integer(n) if i32::try_from(n).is_ok() => DataType::Int,
            Self::Integer(_) => DataType::BigInt,
            Self::Decimal { units, scale } => {
                DataType::decimal(units.unsigned_abs().checked_ilog10().unwrap_or(0) as i32 + 1, scale.into())
            }
            Self::Float(_) => DataType::Double,
            Self::Text(_) => DataType::String,
            Self::Date(_) => DataType::Date,
            Self::Timestamp(_) => DataType::Timestamp,
        }
    }

    /// The value on a number line: numbers as they are, dates and timestamps in days.
    #[doc(hidden)]
    pub fn as_f64(&self) -> Option<f64> {
        Some(match *self {
            Self::Boolean(b) => f64::from(u8::from(b)),
            Self::Integer(n) => n as f64,
            Self::Decimal { units, scale } => units as f64 / 10f64.powi(scale.into()),
            Self::Float(x) => x,
            Self::Date(days) => days.into(),
            Self::Timestamp(micros) => micros as f64 / MICROS_PER_DAY as f64,
            Self::Null | Self::Text(_) => return None,
        })
    }

    /// SQL's comparison; `None` if either is `NULL` or the two cannot be compared.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => Some(a.cmp(b)),
            (Self::Text(a), Self::Text(b)) => Some(a.cmp(b)),
            (Self::Date(_) | Self::Timestamp(_), _) | (_, Self::Date(_) | Self::Timestamp(_)) => {
                Some(self.as_micros()?.cmp(&other.as_micros()?))
            }
            _ => match self.aligned_with(other) {
                Some((a, b, _)) => Some(a.cmp(&b)),
                None => self.as_f64()?.partial_cmp(&other.as_f64()?),
            },
        }
    }

    /// The value as `target`; `None` if it does not convert or does not fit.
    pub fn cast(&self, target: DataType) -> Option<Self> {
        Some(match (self, target) {
            (Self::Null, _) | (_, DataType::Unknown | DataType::Opaque) => self.clone(),
            (Self::Text(_), DataType::String) => self.clone(),
            (Self::Text(text), DataType::Varchar(length) | DataType::Char(length)) => {
                Self::Text(text.chars().take(length.into()).collect::<String>().into())
            }
            (_, _) if target.is_text() => Self::Text(self.to_string().into()).cast(target)?,
            (_, DataType::Date) => Self::Date(self.as_micros()?.div_euclid(MICROS_PER_DAY).try_into().ok()?),
            (_, DataType::Timestamp) => Self::Timestamp(self.as_micros()?),
            (Self::Date(_) | Self::Timestamp(_), _) | (_, DataType::Null) => return None,
            (Self::Text(text), DataType::Boolean) => Self::Boolean(text.trim().to_lowercase().parse().ok()?),
            (Self::Text(text), _) => Self::parse_number(text.trim())?.cast(target)?,
            (_, DataType::Boolean) => Self::Boolean(self.as_f64()? != 0.0),
            (_, DataType::Float | DataType::Double) => Self::Float(self.as_f64()?),
            (_, DataType::Decimal { precision, scale }) => {
                let units = self.rounded_to(scale)?;
                let fits = units.unsigned_abs() < 10u128.checked_pow(precision.into())?;
                fits.then_some(Self::Decimal { units, scale })?
            }
            _ => Some(Self::Integer(self.rounded_to(0)?.try_into().ok()?))
                .filter(|n| n.data_type() <= target)?,
        })
    }

    /// Two exact numbers as units of one scale.
    pub(crate) fn aligned_with(&self, other: &Self) -> Option<(i128, i128, u8)> {
        let scale = self.as_exact()?.1.max(other.as_exact()?.1);
        Some((self.rounded_to(scale)?, other.rounded_to(scale)?, scale))
    }

    pub(crate) fn as_exact(&self) -> Option<(i128, u8)> {
        match *self {
            Self::Boolean(b) => Some((b.into(), 0)),
            Self::Integer(n) => Some((n.into(), 0)),
            Self::Decimal { units, scale } => Some((units, scale)),
            _ => None,
        }
    }

    fn rounded_to(&self, target: u8) -> Option<i128> {
        let Some((units, scale)) = self.as_exact() else {
            let units = (self.as_f64()? * 10f64.powi(target.into())).round();
            return (units.abs() < 1e38).then_some(units as i128);
        };
        let factor = 10i128.checked_pow(target.abs_diff(scale).into())?;
        if target >= scale {
            units.checked_mul(factor)
        } else {
            Some(units.checked_add(units.signum() * (factor / 2))? / factor)
        }
    }

    pub(crate) fn as_micros(&self) -> Option<i64> {
        match self {
            Self::Date(days) => i64::from(*days).checked_mul(MICROS_PER_DAY),
            Self::Timestamp(micros) => Some(*micros),
            Self::Text(text) => {
                let (day, time) = NaiveDate::parse_and_remainder(text.trim(), "%Y-%m-%d").ok()?;
                let time = match time.strip_prefix([' ', 'T']) {
                    Some(time) => time.parse().ok()?,
                    None => time.is_empty().then_some(NaiveTime::MIN)?,
                };
                Some(day.and_time(time).and_utc().timestamp_micros())
            }
            _ => None,
        }
    }

    pub(crate) fn as_date_time(&self) -> Option<NaiveDateTime> {
        Some(DateTime::from_timestamp_micros(self.as_micros()?)?.naive_utc())
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Boolean(a), Self::Boolean(b)) => a == b,
            (Self::Integer(a), Self::Integer(b)) | (Self::Timestamp(a), Self::Timestamp(b)) => a == b,
            (Self::Decimal { units: a, scale: s }, Self::Decimal { units: b, scale: t }) => (a, s) == (b, t),
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits(),
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::Date(a), Self::Date(b)) => a == b,
            _ => false,
        }
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Null => state.write_i64(i64::MIN),
            Self::Boolean(truth) => truth.hash(state),
            Self::Integer(number) | Self::Timestamp(number) => number.hash(state),
            Self::Decimal { units, .. } => units.hash(state),
            Self::Float(float) => float.to_bits().hash(state),
            Self::Text(text) => text.hash(state),
            Self::Date(days) => days.hash(state),
        }
    }
}

/// The bare value, without quotes or a type name.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("NULL"),
            Self::Boolean(b) => write!(f, "{b}"),
            Self::Integer(n) => write!(f, "{n}"),
            Self::Decimal { units, scale: 0 } => write!(f, "{units}"),
            Self::Decimal { units, scale } => {
                let digits = format!("{:0>1$}", units.unsigned_abs(), usize::from(*scale) + 1);
                let (whole, fraction) = digits.split_at(digits.len() - usize::from(*scale));
                write!(f, "{}{whole}.{fraction}", if *units < 0 { "-" } else { "" })
            }
            Self::Float(x) => write!(f, "{x:?}"),
            Self::Text(text) => f.write_str(text),
            Self::Date(_) | Self::Timestamp(_) => match self.as_date_time() {
                Some(moment) if matches!(self, Self::Date(_)) => write!(f, "{}", moment.date()),
                Some(moment) => write!(f, "{moment}"),
                None => f.write_str("out of range"),
            },
        }
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Boolean(value)
    }
}

impl From<i64> for Value {
    fn from(value: i64) -> Self {
        Self::Integer(value)
    }
}

impl From<&str> for Value {
    fn from(value: &str) -> Self {
        Self::Text(value.into())
    }
}
