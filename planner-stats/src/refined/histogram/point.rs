//! Values on an ordered line, and the places between them.

use std::cmp::Ordering;
use std::sync::Arc;

use planner_core::{DataType, Value};

/// A value that is not NULL. Dates and timestamps are numbers of days.
#[derive(Clone, Debug)]
pub(crate) enum Point {
    Number(f64),
    Text(Arc<str>),
}

impl Point {
    pub const TRUE: Self = Self::Number(1.0);
    pub const FALSE: Self = Self::Number(0.0);

    #[inline]
    pub fn of(value: &Value) -> Option<Self> {
        match value {
            Value::Integer(integer) => Some(Self::Number(*integer as f64)),
            Value::Text(text) => Some(Self::Text(text.clone())),
            // Engines sort NaN last.
            _ => value
                .as_f64()
                .map(|number| Self::Number(if number.is_nan() { f64::INFINITY } else { number })),
        }
    }

    /// Where a constant lies among the values of a type: a date among strings, or a string among dates.
    pub fn among(value: &Value, data_type: DataType) -> Option<Self> {
        match value {
            Value::Text(_) if data_type.is_temporal() => Self::of(&value.cast(DataType::Timestamp)?),
            Value::Text(_) if data_type.is_numeric() => Self::of(&value.cast(DataType::Double)?),
            Value::Date(_) | Value::Timestamp(_) if data_type.is_text() => {
                Some(Self::Text(value.to_string().trim_end_matches(" 00:00:00").into()))
            }
            Value::Text(_) => Self::of(value),
            _ if data_type.is_text() => None,
            _ => Self::of(value),
        }
    }

    /// Its place on a number line, which a string has if it spells a date.
    pub fn coordinate(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number).filter(|number| number.is_finite()),
            Self::Text(text) if text.as_bytes().get(4) == Some(&b'-') => {
                Value::Text(text.clone()).cast(DataType::Timestamp)?.as_f64()
            }
            Self::Text(_) => None,
        }
    }

    /// A value of the same kind at another coordinate.
    pub fn moved_to(&self, coordinate: f64) -> Self {
        match self {
            Self::Number(_) => Self::Number(coordinate),
            Self::Text(_) => Self::Text(Value::Date(coordinate as i32).to_string().into()),
        }
    }

    /// How far it lies on the way from `low` to `high`, from 0 to 1.
    pub fn between(&self, low: &Self, high: &Self) -> Option<f64> {
        let (low, middle, high) = match (low.coordinate(), self.coordinate(), high.coordinate()) {
            (Some(low), Some(middle), Some(high)) => (low, middle, high),
            _ => {
                let (Self::Text(low), Self::Text(middle), Self::Text(high)) = (low, self, high) else {
                    return None;
                };
                let shared = low.bytes().zip(high.bytes()).take_while(|(a, b)| a == b).count();
                let digits = |text: &str| {
                    let bytes = text.bytes().skip(shared).take(6);
                    bytes.rev().fold(0.0, |rest, byte| (rest + f64::from(byte)) / 256.0)
                };
                (digits(low), digits(middle), digits(high))
            }
        };
        Some((middle - low) / (high - low)).filter(|way| way.is_finite()).map(|way| way.clamp(0.0, 1.0))
    }

    pub fn before(self) -> Bound {
        Bound::At(self, Side::Before)
    }

    pub fn after(self) -> Bound {
        Bound::At(self, Side::After)
    }
}

impl Ord for Point {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Number(a), Self::Number(b)) => a.partial_cmp(b).unwrap_or(Ordering::Equal),
            (Self::Text(a), Self::Text(b)) => a.cmp(b),
            (Self::Number(_), Self::Text(_)) => Ordering::Less,
            (Self::Text(_), Self::Number(_)) => Ordering::Greater,
        }
    }
}

impl PartialOrd for Point {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Point {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Point {}

/// A place between values, so that a range needs no flags for open and closed ends.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Bound {
    Min,
    At(Point, Side),
    Max,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Side {
    Before,
    After,
}

impl Bound {
    pub fn point(&self) -> Option<&Point> {
        if let Self::At(point, _) = self { Some(point) } else { None }
    }

    pub fn coordinate(&self) -> Option<f64> {
        self.point()?.coordinate()
    }

    pub fn is_after(&self) -> bool {
        matches!(self, Self::At(_, Side::After))
    }

    #[inline]
    pub fn precedes(&self, point: &Point) -> bool {
        match self {
            Self::Min => true,
            Self::At(own, side) => own.cmp(point).then(side.cmp(&Side::After)).is_lt(),
            Self::Max => false,
        }
    }

    /// As [`Self::precedes`], without making a point of the value.
    pub fn precedes_value(&self, value: &Value) -> bool {
        match (self, value) {
            (Self::At(Point::Text(own), side), Value::Text(text)) => {
                own.cmp(text).then(side.cmp(&Side::After)).is_lt()
            }
            _ => Point::of(value).is_some_and(|point| self.precedes(&point)),
        }
    }
}
