//! A range of values that are equally frequent.

use super::point::{Bound, Point};

/// The fraction of rows that one bound of a range keeps, where the column's own range is unknown.
pub(crate) const DEFAULT_RANGE_SELECTIVITY: f64 = 1.0 / 3.0;

/// Equally frequent values, evenly spaced between two bounds.
#[derive(Clone, Debug)]
pub(crate) struct Bucket {
    pub low: Bound,
    pub high: Bound,
    pub fraction: f64,
    pub distinct: f64,
}

impl Bucket {
    /// Values of which only the number is known.
    pub fn anywhere(fraction: f64, distinct: f64) -> Self {
        Self { low: Bound::Min, high: Bound::Max, fraction, distinct }
    }

    pub fn is_bounded(&self) -> bool {
        self.low.point().is_some() && self.high.point().is_some()
    }

    /// The fraction of its values between two bounds. `is_discrete` says that values are integers or days.
    pub fn fraction_between(&self, low: &Bound, high: &Bound, is_discrete: bool) -> f64 {
        if let Some((start, end)) = self.below_number(low).zip(self.below_number(high)) {
            return end - start;
        }
        let (low, high) = (low.max(&self.low), high.min(&self.high));
        if low >= high {
            return 0.0;
        }
        if let Some((start, end)) = self.below(low).zip(self.below(high)) {
            // Words crowd into a tiny part of all strings, so a narrow range holds somewhere between one and all.
            let are_words = self.low.coordinate().is_none();
            let least = if are_words { self.distinct.sqrt() } else { self.distinct };
            return (end - start).max(1.0 / least.max(1.0));
        }
        match integers_between(low, high).filter(|_| is_discrete) {
            Some(count) => (count / self.distinct).min(1.0),
            None => DEFAULT_RANGE_SELECTIVITY.powi(i32::from(*low > self.low) + i32::from(*high < self.high)),
        }
    }

    fn below(&self, bound: &Bound) -> Option<f64> {
        if *bound <= self.low || *bound >= self.high {
            return Some(f64::from(*bound >= self.high));
        }
        Some(self.up_to(bound.point()?.between(self.low.point()?, self.high.point()?)?, bound))
    }

    /// As [`Self::below`], but quick, for a bucket of finite numbers.
    #[inline]
    fn below_number(&self, bound: &Bound) -> Option<f64> {
        let (Bound::At(Point::Number(low), start), Bound::At(Point::Number(high), end)) =
            (&self.low, &self.high)
        else {
            return None;
        };
        match bound {
            Bound::Min => Some(0.0),
            Bound::At(Point::Number(x), side) if (x, side) <= (low, start) => Some(0.0),
            Bound::At(Point::Number(x), side) if (x, side) < (high, end) => {
                (high - low).is_finite().then(|| self.up_to((x - low) / (high - low), bound))
            }
            _ => Some(1.0),
        }
    }

    /// The fraction of its values before a bound that lies so far on the way through it.
    fn up_to(&self, way: f64, bound: &Bound) -> f64 {
        let count = self.distinct.max(1.0);
        let (open_low, open_high) = (f64::from(self.low.is_after()), f64::from(!self.high.is_after()));
        let gaps = count - 1.0 + open_low + open_high;
        ((way * gaps - open_low + f64::from(bound.is_after())) / count).clamp(0.0, 1.0)
    }
}

/// How many integers lie between two bounds.
pub(crate) fn integers_between(low: &Bound, high: &Bound) -> Option<f64> {
    let next =
        |bound: &Bound| bound.coordinate().map(|x| if bound.is_after() { x.floor() + 1.0 } else { x.ceil() });
    Some((next(high)? - next(low)?).max(0.0))
}
