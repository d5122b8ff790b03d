//! Histograms of sums and averages, from the mean and the variance of their argument.
//!
//! If an order has 4 lines on average, with quantities of 25 ± 14, its `sum(quantity)` is about 100 ± 52, and `HAVING
//! sum(quantity) > 200` keeps the 3% that lie two deviations out.

use itertools::Itertools;
use planner_core::expr::Arithmetic;

use super::Histogram;
use super::bucket::Bucket;
use super::point::Point;

/// Standard deviations from the mean, each with the fraction of groups beyond it on one side: a bell curve,
/// with longer tails because the mean and the deviation are estimates themselves.
const TAIL: [(f64, f64); 7] =
    [(0.0, 0.5), (0.5, 0.309), (1.0, 0.159), (2.0, 0.025), (3.0, 0.003), (4.0, 0.0005), (16.0, 0.0)];

/// A longer log-normal tail would outweigh all other values in their mean.
const MAX_LOG_DEVIATION: f64 = 4.5;

#[derive(Clone, Copy)]
pub(crate) struct Moments {
    mean: f64,
    variance: f64,
    is_count: bool,
    never_negative: bool,
}

impl Moments {
    /// What one row adds to a count.
    pub const ONE: Self = Self { mean: 1.0, variance: 0.0, is_count: true, never_negative: true };

    /// One row's value, if all are numbers in a known range.
    pub fn of(values: &Histogram) -> Option<Self> {
        let ((mean, variance), (low, _)) = values.moments().zip(values.extent())?;
        Some(Self { mean, variance, is_count: false, never_negative: low.coordinate()? >= 0.0 })
    }

    /// Of `x op y`, if the two are independent.
    pub fn combined(self, op: Arithmetic, other: Self) -> Option<Self> {
        let (x, y, never_negative) = (self, other, self.never_negative && other.never_negative);
        let square = |it: Self| it.variance + it.mean.powi(2);
        let (mean, variance, never_negative) = match op {
            Arithmetic::Add => (x.mean + y.mean, x.variance + y.variance, never_negative),
            // A small part that is taken off, such as a discount, leaves something.
            Arithmetic::Subtract => {
                (x.mean - y.mean, x.variance + y.variance, never_negative && x.mean > 2.0 * y.mean)
            }
            Arithmetic::Multiply => {
                (x.mean * y.mean, square(x) * square(y) - (x.mean * y.mean).powi(2), never_negative)
            }
            Arithmetic::Divide if y.variance == 0.0 && y.mean != 0.0 => {
                (x.mean / y.mean, x.variance / y.mean.powi(2), never_negative)
            }
            _ => return None,
        };
        Some(Self { mean, variance: variance.max(0.0), is_count: false, never_negative })
    }

    /// The sum of a group that has one row and a Poisson number of further ones, with this `correlation` between
    /// them.
    pub fn summed(self, size: f64, correlation: f64) -> Self {
        let of_values = size * self.variance * (1.0 + correlation * (size - 1.0));
        Self { mean: size * self.mean, variance: of_values + (size - 1.0) * self.mean.powi(2), ..self }
    }

    pub fn averaged(self, size: f64, correlation: f64) -> Self {
        Self { variance: self.variance * (correlation + (1.0 - correlation) / size), ..self }
    }

    /// The values of so many groups.
    pub fn histogram(self, groups: f64) -> Option<Histogram> {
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
                let (low, high, fraction) =
                    (Point::Number(from).before(), Point::Number(to).before(), up_to - below);
                Bucket {
                    low,
                    high,
                    fraction,
                    distinct: if self.is_count { to - from } else { groups * fraction },
                }
            });
        let (buckets, is_discrete) = (buckets.collect(), self.is_count);
        Some(Histogram { buckets, is_discrete, ..Histogram::default() }.normalized())
    }

    /// The value so many standard deviations from the middle.
    fn value_at(self, z: f64, deviation: f64) -> f64 {
        let mean = self.mean;
        if self.never_negative && 0.0 < mean && mean < deviation {
            // So wide a spread above 0 is no bell: it is log-normal, with many small values and a few huge ones.
            let log_variance = (deviation / mean).powi(2).ln_1p();
            mean * (z.min(MAX_LOG_DEVIATION) * log_variance.sqrt() - log_variance / 2.0).exp()
        } else if z < 0.0 && deviation < 2.0 * mean {
            // What is mostly positive thins out towards 0 and does not cross it.
            mean * (z * deviation / mean).exp()
        } else {
            mean + z * deviation
        }
    }
}
