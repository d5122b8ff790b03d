//! How far the true rows may lie from an estimate.
//!
//! Each assumption may be off by some factor. Independent errors seldom all point one way, so their logarithms
//! add up as standard deviations do: two joins that may each be off by 2× may together be off by 2.7×, not 4×.

use planner_core::plan::{Estimate, RowRange};

use super::math::ratio;
use super::predicate::stale::NewRows;
use super::round_rows;
use super::table::sample_estimate::SampleEstimate;

/// The fraction by which a table may have grown since its statistics were computed.
pub(crate) const MAX_GROWTH: f64 = 0.25;

/// The logarithms of the factors by which the truth may be lower, and higher.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Uncertainty {
    below: f64,
    above: f64,
}

impl Uncertainty {
    /// A formula that assumes independence and uniformity: 2× either way.
    pub const FORMULA: Self = Self { below: std::f64::consts::LN_2, above: std::f64::consts::LN_2 };
    /// A count from the catalog, to which rows may have been added. The expression is near ln(1 + x).
    pub const GROWTH: Self = Self { below: 0.0, above: MAX_GROWTH / (1.0 + MAX_GROWTH / 2.0) };
    /// A join to a unique key of an unfiltered table. Some rows may find no match, but none finds two.
    pub const LOOKUP: Self = Self { below: Self::GROWTH.above, above: 0.0 };
    /// A default that stands in for a statistic: 10× either way.
    pub const GUESS: Self = Self { below: std::f64::consts::LN_10, above: std::f64::consts::LN_10 };

    pub fn of_formula(is_guess: bool) -> Self {
        if is_guess { Self::GUESS } else { Self::FORMULA }
    }

    /// For an estimate whose truth lies between `low` and `high`.
    pub fn between(low: f64, estimate: f64, high: f64) -> Self {
        let log = |more: f64, less: f64| (more.max(1.0) / less.max(1.0)).ln().max(0.0);
        Self { below: log(estimate, low), above: log(high, estimate) }
    }

    /// For an `estimate` that was weighed against a sample: two standard errors either way.
    pub fn of_sample(measured: SampleEstimate, estimate: f64) -> Self {
        if measured.rows == 0.0 {
            let above = (3.0 * measured.error / estimate).ln().clamp(0.0, Self::GUESS.above);
            return Self { above, ..Self::GUESS };
        }
        let width = (2.0 * measured.relative_error()).min(Self::FORMULA.above);
        Self { below: width, above: width }
    }

    /// Widened for a filter with this `selectivity`, which rows that are newer than the statistics may pass too.
    pub fn with_new_rows(self, selectivity: f64, new: NewRows) -> Self {
        let below = if new.expected > 0.0 { f64::INFINITY } else { self.below };
        Self { below, above: (self.above.exp() + ratio(new.most, selectivity)).ln() }
    }

    pub fn of(estimate: &Estimate) -> Self {
        let known = estimate.rows.zip(estimate.range);
        known.map_or(Self::GUESS, |(rows, range)| Self::between(range.low, rows, range.high))
    }

    /// With an independent error.
    pub fn and(self, other: Self) -> Self {
        let hypot = |a: f64, b: f64| (a * a + b * b).sqrt();
        Self { below: hypot(self.below, other.below), above: hypot(self.above, other.above) }
    }

    /// So many independent errors of this size.
    pub fn times(self, count: usize) -> Self {
        let factor = (count as f64).sqrt();
        Self { below: self.below * factor, above: self.above * factor }
    }

    pub fn around(self, rows: f64) -> RowRange {
        if rows == 0.0 {
            return RowRange { low: 0.0, high: 0.0 };
        }
        RowRange { low: (rows / self.below.exp()).round(), high: round_rows(rows * self.above.exp()) }
    }
}
