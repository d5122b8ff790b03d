//! Sets of values, as ranges on an ordered line.

use itertools::Itertools;
use planner_core::Value;
use planner_core::expr::Comparison;

use super::point::{Bound, Point};

/// The values that a predicate accepts.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ValueSet {
    /// Strictly ascending; each pair is a range.
    bounds: Vec<Bound>,
    pub null: bool,
}

impl ValueSet {
    pub fn everything() -> Self {
        Self { bounds: vec![Bound::Min, Bound::Max], null: true }
    }

    pub fn only_null() -> Self {
        Self { bounds: Vec::new(), null: true }
    }

    pub fn range(low: Bound, high: Bound) -> Self {
        Self { bounds: if low < high { vec![low, high] } else { Vec::new() }, null: false }
    }

    /// The values in ranges that ascend and do not touch.
    pub fn ranges(ranges: impl IntoIterator<Item = (Bound, Bound)>) -> Self {
        Self { bounds: ranges.into_iter().flat_map(<[Bound; 2]>::from).collect(), null: false }
    }

    pub fn of(points: impl IntoIterator<Item = Point>) -> Self {
        let points = points.into_iter().sorted_unstable().dedup();
        Self {
            bounds: points.flat_map(|point| [point.clone().before(), point.after()]).collect(),
            null: false,
        }
    }

    /// The values `x` for which `x op point` is true.
    pub fn compared(op: Comparison, point: Point) -> Self {
        match op {
            Comparison::Eq | Comparison::NotDistinct => Self::of([point]),
            Comparison::NotEq => Self::of([point]).others(),
            Comparison::Distinct => Self::of([point]).complement(),
            Comparison::Lt => Self::range(Bound::Min, point.before()),
            Comparison::LtEq => Self::range(Bound::Min, point.after()),
            Comparison::Gt => Self::range(point.after(), Bound::Max),
            Comparison::GtEq => Self::range(point.before(), Bound::Max),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.bounds.is_empty() && !self.null
    }

    pub fn contains(&self, point: &Point) -> bool {
        self.bounds.partition_point(|bound| bound.precedes(point)) % 2 == 1
    }

    /// The start and the end of each range.
    pub fn bounds(&self) -> &[Bound] {
        &self.bounds
    }

    /// The least range that holds all its values.
    pub fn extent(&self) -> Option<(&Bound, &Bound)> {
        self.bounds.first().zip(self.bounds.last())
    }

    pub fn contains_value(&self, value: &Value) -> bool {
        match (value, &self.bounds[..]) {
            (Value::Null, _) => self.null,
            (Value::Text(_), bounds) => bounds.partition_point(|bound| bound.precedes_value(value)) % 2 == 1,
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
        let (mut bounds, mut in_self, mut in_other) = (Vec::new(), false, false);
        for step in self.bounds.iter().merge_join_by(&other.bounds, Ord::cmp) {
            in_self ^= step.has_left();
            in_other ^= step.has_right();
            if keeps(in_self, in_other) != (bounds.len() % 2 == 1) {
                bounds.push(step.into_left().clone());
            }
        }
        Self { bounds, null: keeps(self.null, other.null) }
    }

    /// The single values that it adds or leaves out, and the ranges that remain without them.
    pub fn points_and_ranges(&self) -> (Vec<&Point>, Vec<(&Bound, &Bound)>) {
        let (mut points, mut bounds) = (Vec::new(), Vec::<&Bound>::new());
        for bound in &self.bounds {
            match bound.point().filter(|&point| bounds.last().and_then(|last| last.point()) == Some(point)) {
                Some(point) => {
                    bounds.pop();
                    points.push(point);
                }
                None => bounds.push(bound),
            }
        }
        (points, bounds.into_iter().tuples().collect())
    }
}
