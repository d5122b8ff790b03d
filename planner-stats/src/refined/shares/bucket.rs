//! A range of values that are equally frequent.

use super::point::{Cut, Point};

/// The share of rows that one bound of a range keeps, where the column's own range is unknown.
pub(crate) const BOUND_GUESS: f64 = 1.0 / 3.0;

/// Equally frequent values, evenly spaced between two cuts.
#[derive(Clone, Debug)]
pub(crate) struct Bucket {
    pub low: Cut,
    pub high: Cut,
    pub share: f64,
    pub distinct: f64,
}

impl Bucket {
    /// Values of which only the number is known.
    pub fn anywhere(share: f64, distinct: f64) -> Self {
        Self { low: Cut::Start, high: Cut::End, share, distinct }
    }

    pub fn is_bounded(&self) -> bool {
        self.low.point().is_some() && self.high.point().is_some()
    }

    /// The fraction of its values between two cuts. `whole` says that values are whole numbers or days.
    pub fn fraction(&self, low: &Cut, high: &Cut, whole: bool) -> f64 {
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
        match whole_numbers(low, high).filter(|_| whole) {
            Some(count) => (count / self.distinct).min(1.0),
            None => BOUND_GUESS.powi(i32::from(*low > self.low) + i32::from(*high < self.high)),
        }
    }

    fn below(&self, cut: &Cut) -> Option<f64> {
        if *cut <= self.low || *cut >= self.high {
            return Some(f64::from(*cut >= self.high));
        }
        Some(self.up_to(cut.point()?.between(self.low.point()?, self.high.point()?)?, cut))
    }

    /// As [`Self::below`], but quick, for a bucket of finite numbers.
    #[inline]
    fn below_number(&self, cut: &Cut) -> Option<f64> {
        let (Cut::At(Point::Number(low), start), Cut::At(Point::Number(high), end)) = (&self.low, &self.high)
        else {
            return None;
        };
        match cut {
            Cut::Start => Some(0.0),
            Cut::At(Point::Number(x), side) if (x, side) <= (low, start) => Some(0.0),
            Cut::At(Point::Number(x), side) if (x, side) < (high, end) => {
                (high - low).is_finite().then(|| self.up_to((x - low) / (high - low), cut))
            }
            _ => Some(1.0),
        }
    }

    /// The fraction of its values before a cut that lies so far on the way through it.
    fn up_to(&self, way: f64, cut: &Cut) -> f64 {
        let count = self.distinct.max(1.0);
        let (open_low, open_high) = (f64::from(self.low.is_after()), f64::from(!self.high.is_after()));
        let gaps = count - 1.0 + open_low + open_high;
        ((way * gaps - open_low + f64::from(cut.is_after())) / count).clamp(0.0, 1.0)
    }
}

/// How many whole numbers lie between two cuts.
pub(crate) fn whole_numbers(low: &Cut, high: &Cut) -> Option<f64> {
    let next = |cut: &Cut| cut.coordinate().map(|x| if cut.is_after() { x.floor() + 1.0 } else { x.ceil() });
    Some((next(high)? - next(low)?).max(0.0))
}
