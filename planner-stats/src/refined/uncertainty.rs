//! How far the true rows may lie from an estimate.
//!
//! Each assumption may be off by some factor. Independent errors seldom all point one way, so their logarithms
//! add up as standard deviations do: two joins that may each be off by 2× may together be off by 2.7×, not 4×.

use planner_core::plan::{Estimate, RowRange};

use super::whole_rows;

/// The fraction by which a table may have grown since its statistics were computed.
pub(crate) const MAX_GROWTH: f64 = 0.25;

/// The logarithms of the factors by which the truth may be lower, and higher.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Uncertainty {
    below: f64,
    above: f64,
}

impl Uncertainty {
    /// Of a formula that takes values to be independent and uniform.
    pub const FORMULA: Self = Self { below: std::f64::consts::LN_2, above: std::f64::consts::LN_2 };
    /// Of a default that stands in for a statistic.
    pub const GUESS: Self = Self { below: std::f64::consts::LN_10, above: std::f64::consts::LN_10 };

    pub fn of_formula(is_guess: bool) -> Self {
        if is_guess { Self::GUESS } else { Self::FORMULA }
    }

    /// Of an estimate whose truth lies between `low` and `high`.
    pub fn between(low: f64, estimate: f64, high: f64) -> Self {
        let log = |more: f64, less: f64| (more.max(1.0) / less.max(1.0)).ln().max(0.0);
        Self { below: log(estimate, low), above: log(high, estimate) }
    }

    pub fn of(estimate: &Estimate) -> Self {
        let known = estimate.rows.zip(estimate.range);
        known.map_or(Self::GUESS, |(rows, range)| Self::between(range.low, rows, range.high))
    }

    /// With an independent error.
    pub fn and(self, other: Self) -> Self {
        Self { below: self.below.hypot(other.below), above: self.above.hypot(other.above) }
    }

    pub fn around(self, rows: f64) -> RowRange {
        if rows == 0.0 {
            return RowRange { low: 0.0, high: 0.0 };
        }
        RowRange { low: (rows / self.below.exp()).round(), high: whole_rows(rows * self.above.exp()) }
    }
}
