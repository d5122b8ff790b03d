//! Sets of values, as ranges on an ordered line.

use itertools::Itertools;
use planner_core::Value;
use planner_core::expr::Comparison;

use super::point::{Cut, Point, Side};

/// The values that a condition accepts.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ValueSet {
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
