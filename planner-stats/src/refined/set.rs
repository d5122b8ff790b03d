//! Sets of values, as ranges on an ordered line.

use std::cmp::Ordering;
use std::sync::Arc;

use itertools::Itertools;
use planner_core::expr::Comparison;
use planner_core::{DataType, Value};

/// A value that is not NULL. Dates and timestamps are numbers of days.
#[derive(Clone, Debug)]
pub(super) enum Point {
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

    pub fn before(self) -> Cut {
        Cut::At(self, Side::Before)
    }

    pub fn after(self) -> Cut {
        Cut::At(self, Side::After)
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
pub(super) enum Cut {
    Start,
    At(Point, Side),
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Side {
    Before,
    After,
}

impl Cut {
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
            Self::Start => true,
            Self::At(own, side) => own.cmp(point).then(side.cmp(&Side::After)).is_lt(),
            Self::End => false,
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

/// The values that a condition accepts.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct ValueSet {
    /// Strictly ascending; each pair is a range.
    cuts: Vec<Cut>,
    pub null: bool,
}

impl ValueSet {
    pub fn everything() -> Self {
        Self { cuts: vec![Cut::Start, Cut::End], null: true }
    }

    pub fn only_null() -> Self {
        Self { cuts: Vec::new(), null: true }
    }

    pub fn range(low: Cut, high: Cut) -> Self {
        Self { cuts: if low < high { vec![low, high] } else { Vec::new() }, null: false }
    }

    /// The values in ranges that ascend and do not touch.
    pub fn ranges(ranges: impl IntoIterator<Item = (Cut, Cut)>) -> Self {
        Self { cuts: ranges.into_iter().flat_map(<[Cut; 2]>::from).collect(), null: false }
    }

    pub fn of(points: impl IntoIterator<Item = Point>) -> Self {
        let points = points.into_iter().sorted_unstable().dedup();
        Self { cuts: points.flat_map(|point| [point.clone().before(), point.after()]).collect(), null: false }
    }

    /// The values `x` for which `x op point` is true.
    pub fn compared(op: Comparison, point: Point) -> Self {
        match op {
            Comparison::Eq | Comparison::NotDistinct => Self::of([point]),
            Comparison::NotEq => Self::of([point]).others(),
            Comparison::Distinct => Self::of([point]).complement(),
            Comparison::Lt => Self::range(Cut::Start, point.before()),
            Comparison::LtEq => Self::range(Cut::Start, point.after()),
            Comparison::Gt => Self::range(point.after(), Cut::End),
            Comparison::GtEq => Self::range(point.before(), Cut::End),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.cuts.is_empty() && !self.null
    }

    pub fn contains(&self, point: &Point) -> bool {
        self.cuts.partition_point(|cut| cut.precedes(point)) % 2 == 1
    }

    /// Keeps the rows whose value is in the set. Samples spend their time here, so the usual tests are unrolled.
    pub fn keep_rows(&self, values: &[Value], rows: &mut Vec<usize>) {
        match &self.cuts[..] {
            [low, high] if let Some((low, high)) = whole_range(low, high) => {
                rows.retain(|&row| match &values[row] {
                    Value::Integer(number) => (low <= *number) & (*number <= high),
                    Value::Date(day) => (low..=high).contains(&i64::from(*day)),
                    other => self.contains_value(other),
                })
            }
            _ if let (points, ranges) = self.points_and_ranges()
                && ranges.is_empty()
                && points.len() <= 8 =>
            {
                let is = |point: &&Point, value: &Value| match (point, value) {
                    (Point::Text(own), Value::Text(text)) => {
                        own.len() == text.len() && own.bytes().eq(text.bytes())
                    }
                    (Point::Number(own), Value::Integer(number)) => *own == *number as f64,
                    _ => Point::of(value).as_ref() == Some(point),
                };
                rows.retain(|&row| {
                    if values[row].is_null() {
                        self.null
                    } else {
                        points.iter().any(|point| is(point, &values[row]))
                    }
                });
            }
            _ => rows.retain(|&row| self.contains_value(&values[row])),
        }
    }

    /// The least range that holds all its values.
    pub fn extent(&self) -> Option<(&Cut, &Cut)> {
        self.cuts.first().zip(self.cuts.last())
    }

    pub fn contains_value(&self, value: &Value) -> bool {
        match (value, &self.cuts[..]) {
            (Value::Null, _) => self.null,

            (Value::Text(_), cuts) => cuts.partition_point(|cut| cut.precedes_value(value)) % 2 == 1,
            _ => Point::of(value).is_some_and(|point| self.contains(&point)),
        }
    }

    pub fn complement(&self) -> Self {
        Self::everything().combine(self, |all, own| all && !own)
    }

    /// The complement without NULL, as `NOT` gives it for a comparison.
    pub fn others(&self) -> Self {
        Self { null: false, ..self.complement() }
    }

    pub fn intersection(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a && b)
    }

    pub fn union(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a || b)
    }

    fn combine(&self, other: &Self, keeps: impl Fn(bool, bool) -> bool) -> Self {
        let (mut cuts, mut in_self, mut in_other) = (Vec::new(), false, false);
        for step in self.cuts.iter().merge_join_by(&other.cuts, Ord::cmp) {
            in_self ^= step.has_left();
            in_other ^= step.has_right();
            if keeps(in_self, in_other) != (cuts.len() % 2 == 1) {
                cuts.push(step.into_left().clone());
            }
        }
        Self { cuts, null: keeps(self.null, other.null) }
    }

    /// The single values that it adds or leaves out, and the ranges that remain without them.
    pub fn points_and_ranges(&self) -> (Vec<&Point>, Vec<(&Cut, &Cut)>) {
        let (mut points, mut cuts) = (Vec::new(), Vec::<&Cut>::new());
        for cut in &self.cuts {
            match cut.point().filter(|&point| cuts.last().and_then(|last| last.point()) == Some(point)) {
                Some(point) => {
                    cuts.pop();
                    points.push(point);
                }
                None => cuts.push(cut),
            }
        }
        (points, cuts.into_iter().tuples().collect())
    }
}

/// The least and the greatest integer between two cuts, unless one of them is at a string.
fn whole_range(low: &Cut, high: &Cut) -> Option<(i64, i64)> {
    let next = |cut: &Cut| match cut {
        Cut::Start => Some(i64::MIN),
        Cut::At(Point::Number(x), Side::Before) => Some(x.ceil() as i64),
        Cut::At(Point::Number(x), Side::After) => Some((x.floor() as i64).saturating_add(1)),
        Cut::At(Point::Text(_), _) => None,
        Cut::End => Some(i64::MAX),
    };
    Some((next(low)?, next(high)?.saturating_sub(1)))
}
