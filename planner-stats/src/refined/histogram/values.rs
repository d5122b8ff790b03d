//! A column's histogram, and how many of its values survive the predicates on other columns.
//!
//! Of 1,000 values with 5 rows each, a filter that keeps 10% of the rows leaves 1,000 × (1 − 0.9⁵) = 410.

use std::sync::Arc;

use super::Histogram;
use super::set::ValueSet;
use crate::refined::math::{ratio, survival_probability};

#[derive(Clone, Debug)]
pub(crate) struct ColumnValues {
    pub histogram: Arc<Histogram>,
    /// The rows that the histogram describes.
    pub rows: f64,
    /// The fraction of those that is left, after predicates that have nothing to do with this column.
    pub survival: f64,
    /// A bound on the distinct values from elsewhere, such as the other side of a join.
    pub most: f64,
}

impl ColumnValues {
    pub fn new(histogram: impl Into<Arc<Histogram>>, rows: f64) -> Self {
        Self { histogram: histogram.into(), rows, survival: 1.0, most: f64::INFINITY }
    }

    /// Other values in the same rows.
    pub fn with(&self, histogram: Histogram) -> Self {
        Self { histogram: Arc::new(histogram), ..*self }
    }

    /// With only a fraction of the rows left, picked at random.
    pub fn thinned(&self, fraction: f64) -> Self {
        Self { survival: self.survival * fraction.min(1.0), ..self.clone() }
    }

    pub fn at_most(self, distinct: f64) -> Self {
        Self { most: self.most.min(distinct), ..self }
    }

    pub fn occurrence_probability(&self, fraction: f64) -> f64 {
        survival_probability(fraction * self.rows, self.survival)
    }

    /// The values that still occur, NULL not counted.
    pub fn distinct(&self) -> f64 {
        let frequencies = self.histogram.frequencies();
        frequencies
            .map(|(fraction, count)| count * self.occurrence_probability(fraction))
            .sum::<f64>()
            .min(self.most)
    }

    /// How much the values' row counts vary (deviation ÷ mean), if no statistic shows that. Of all distributions with
    /// a known mean, the geometric assumes least: it gives 0 for a unique key, and nearly 1 for many rows a value.
    pub fn unseen_skew(&self) -> f64 {
        /// A column with fewer rows for each value may be a key whose count is stale.
        const MIN_FREQUENCY: f64 = 1.5;
        let Histogram { lacks_frequencies, is_ndv_guess, nulls, .. } = *self.histogram;
        if !lacks_frequencies || is_ndv_guess {
            return 0.0;
        }
        let frequency = ratio(self.rows * (1.0 - nulls), self.histogram.distinct());
        if frequency < MIN_FREQUENCY { 0.0 } else { (1.0 - 1.0 / frequency).sqrt() }
    }

    /// The groups that they make, of which NULL is one.
    pub fn groups(&self) -> f64 {
        (self.distinct() + self.occurrence_probability(self.histogram.nulls)).max(1.0)
    }

    /// One row for each value that occurs.
    pub fn deduplicated(&self) -> Self {
        let mut once =
            Histogram::clone(&self.histogram).map_fractions(|fraction| self.occurrence_probability(fraction));
        once.nulls = self.occurrence_probability(once.nulls);
        Self::new(once.normalized(), self.groups())
    }

    /// The rows whose value is in the set, and their fraction; `None` if there seem to be none.
    pub fn within(&self, set: &ValueSet) -> Option<(Self, f64)> {
        let within = self.histogram.within(set);
        let fraction = Some(within.total().min(1.0)).filter(|&fraction| fraction > 0.0)?;
        let kept = ratio(within.distinct(), self.histogram.distinct());
        let most = if self.most.is_finite() { (self.most * kept).max(1.0) } else { self.most };
        Some((Self { rows: self.rows * fraction, most, ..self.with(within.normalized()) }, fraction))
    }
}
