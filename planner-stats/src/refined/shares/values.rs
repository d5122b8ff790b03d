//! The values that a column has in some rows: its domain, and how much of that has survived.

use std::sync::Arc;

use super::chance::{chance_to_stay, ratio};
use super::distribution::Distribution;
use super::set::ValueSet;

#[derive(Clone, Debug)]
pub(crate) struct Values {
    pub distribution: Arc<Distribution>,
    /// The rows that the distribution describes.
    pub rows: f64,
    /// The share of those that is left, after conditions that have nothing to do with this column.
    pub survival: f64,
    /// A bound on the distinct values from elsewhere, such as the other side of a join.
    pub most: f64,
}

impl Values {
    pub fn new(distribution: impl Into<Arc<Distribution>>, rows: f64) -> Self {
        Self { distribution: distribution.into(), rows, survival: 1.0, most: f64::INFINITY }
    }

    /// Other values in the same rows.
    pub fn with(&self, distribution: Distribution) -> Self {
        Self { distribution: Arc::new(distribution), ..*self }
    }

    /// With only a share of the rows left, picked at random.
    pub fn thinned(&self, share: f64) -> Self {
        Self { survival: self.survival * share.min(1.0), ..self.clone() }
    }

    pub fn at_most(self, distinct: f64) -> Self {
        Self { most: self.most.min(distinct), ..self }
    }

    pub fn chance_to_occur(&self, share: f64) -> f64 {
        chance_to_stay(share * self.rows, self.survival)
    }

    /// The values that still occur, NULL not counted.
    pub fn distinct(&self) -> f64 {
        let frequencies = self.distribution.frequencies();
        frequencies.map(|(share, count)| count * self.chance_to_occur(share)).sum::<f64>().min(self.most)
    }

    /// The groups that they make, of which NULL is one.
    pub fn groups(&self) -> f64 {
        (self.distinct() + self.chance_to_occur(self.distribution.nulls)).max(1.0)
    }

    /// One row for each value that occurs.
    pub fn deduplicated(&self) -> Self {
        let mut once = Distribution::clone(&self.distribution).reshared(|share| self.chance_to_occur(share));
        once.nulls = self.chance_to_occur(once.nulls);
        Self::new(once.normalized(), self.groups())
    }

    /// The rows whose value is in the set, and their share; `None` if there seem to be none.
    pub fn within(&self, set: &ValueSet) -> Option<(Self, f64)> {
        let within = self.distribution.within(set);
        let share = Some(within.total().min(1.0)).filter(|&share| share > 0.0)?;
        let kept = ratio(within.distinct(), self.distribution.distinct());
        let most = if self.most.is_finite() { (self.most * kept).max(1.0) } else { self.most };
        Some((Self { rows: self.rows * share, most, ..self.with(within.normalized()) }, share))
    }
}
