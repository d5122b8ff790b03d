//! Sums and averages of many values, of which only the mean and the variance are known.

use itertools::Itertools;

use super::bucket::Bucket;
use super::distribution::Distribution;
use super::point::Point;

/// Standard deviations from the mean, each with the share of groups beyond it on one side: a bell curve,
/// with longer tails because the mean and the deviation are estimates themselves.
const TAIL: [(f64, f64); 7] =
    [(0.0, 0.5), (0.5, 0.309), (1.0, 0.159), (2.0, 0.025), (3.0, 0.003), (4.0, 0.0005), (16.0, 0.0)];

/// A longer log-normal tail would outweigh all other values in their mean.
const FARTHEST_LOG_DEVIATION: f64 = 4.5;

#[derive(Clone, Copy)]
pub(crate) struct Bell {
    mean: f64,
    variance: f64,
    is_count: bool,
    never_negative: bool,
}

impl Bell {
    /// What one row adds to a count.
    pub const ONE: Self = Self { mean: 1.0, variance: 0.0, is_count: true, never_negative: true };

    /// One row's value, if all are numbers in a known range.
    pub fn of(values: &Distribution) -> Option<Self> {
        let ((mean, variance), (low, _)) = values.moments().zip(values.extent())?;
        Some(Self { mean, variance, is_count: false, never_negative: low.coordinate()? >= 0.0 })
    }

    /// The sum of a group that has one row, and more that arrive at random. `alike` is their correlation.
    pub fn summed(self, size: f64, alike: f64) -> Self {
        let of_values = size * self.variance * (1.0 + alike * (size - 1.0));
        Self { mean: size * self.mean, variance: of_values + (size - 1.0) * self.mean.powi(2), ..self }
    }

    pub fn averaged(self, size: f64, alike: f64) -> Self {
        Self { variance: self.variance * (alike + (1.0 - alike) / size), ..self }
    }

    /// The values of so many groups.
    pub fn distribution(self, groups: f64) -> Option<Distribution> {
        // Even where all groups seem alike, the estimate of their mean may be wrong.
        let deviation = Some(self.variance.sqrt().max(self.mean.abs() / 4.0))
            .filter(|deviation| deviation.is_normal() && self.value_at(1e2, *deviation).is_finite())?;
        let edge = |z: f64| match self.value_at(z, deviation) {
            count if self.is_count => count.round().max(1.0),
            value => value,
        };
        let lower = TAIL.iter().rev().map(|&(z, beyond)| (edge(-z), beyond));
        let edges = lower.chain(TAIL.iter().skip(1).map(|&(z, beyond)| (edge(z), 1.0 - beyond)));
        let buckets =
            edges.dedup_by(|a, b| a.0 == b.0).tuple_windows().map(|((from, below), (to, up_to))| {
                let (low, high, share) =
                    (Point::Number(from).before(), Point::Number(to).before(), up_to - below);
                Bucket { low, high, share, distinct: if self.is_count { to - from } else { groups * share } }
            });
        let (buckets, whole) = (buckets.collect(), self.is_count);
        Some(Distribution { buckets, whole, ..Distribution::default() }.normalized())
    }

    /// The value so many standard deviations from the middle.
    fn value_at(self, z: f64, deviation: f64) -> f64 {
        let mean = self.mean;
        if self.never_negative && 0.0 < mean && mean < deviation {
            // So wide a spread above 0 is no bell: it is log-normal, with many small values and a few huge ones.
            let log_variance = (deviation / mean).powi(2).ln_1p();
            mean * (z.min(FARTHEST_LOG_DEVIATION) * log_variance.sqrt() - log_variance / 2.0).exp()
        } else if z < 0.0 && deviation < 2.0 * mean {
            // What is mostly positive thins out towards 0 and does not cross it.
            mean * (z * deviation / mean).exp()
        } else {
            mean + z * deviation
        }
    }
}
