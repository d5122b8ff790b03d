//! A rounded number, with the true values that print like it.

/// A printed number and the range in which the true one lies.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Figure {
    /// The number as printed, or the likeliest value.
    pub value: f64,
    /// The least true value.
    pub low: f64,
    /// The greatest true value.
    pub high: f64,
}

impl Figure {
    /// A number that was not rounded.
    pub fn exact(value: f64) -> Self {
        Self { value, low: value, high: value }
    }

    /// The same number with `slack` more room on each side, but none below zero.
    #[must_use]
    pub fn widened(self, slack: f64) -> Self {
        Self { low: (self.low - slack).max(0.0), high: self.high + slack, ..self }
    }

    /// Whether `value` can be the true one.
    pub fn admits(self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }

    /// Combines two figures by a function that never falls as either argument grows.
    #[must_use]
    pub fn with(self, other: Self, rising: impl Fn(f64, f64) -> f64) -> Self {
        let value = rising(self.value, other.value);
        Self { value, low: rising(self.low, other.low), high: rising(self.high, other.high) }
    }
}
