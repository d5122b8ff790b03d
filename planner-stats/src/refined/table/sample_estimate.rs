//! A count that a sample gives, with its standard error, and how far it overrules a formula.

use std::ops::{AddAssign, Mul};

/// The estimate, and as many replicates as fit two SIMD registers with it.
const LANES: usize = 8;
/// Within so many standard errors the formula stands. At twice as many the sample does.
const MAX_AGREEING_ERRORS: f64 = 2.0;

/// A weight or a sum of weights, and its replicates: the same with random noise of the size of its sampling error.
///
/// Sums and products are taken lane by lane, so the replicates of a whole join scatter as its estimate would over
/// other samples. This is the wild bootstrap.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Weight([f32; LANES]);

impl Weight {
    /// `weight × (1 + noise)`, with one noise for each replicate.
    pub fn new(weight: f32, noise: impl Fn(usize) -> f32) -> Self {
        Self(std::array::from_fn(|lane| if lane == 0 { weight } else { weight * (1.0 + noise(lane)) }))
    }

    pub fn rows(self) -> f64 {
        self.0[0].into()
    }

    /// For each replicate, the mean of the signs that [`sign`] takes from these seeds.
    pub fn mean_signs(seeds: impl ExactSizeIterator<Item = u64>) -> [f32; LANES] {
        let (count, mut sums) = (seeds.len() as f32, [0.0; LANES]);
        seeds.for_each(|seed| (0..LANES).for_each(|lane| sums[lane] += sign(seed, lane)));
        sums.map(|sum| sum / count)
    }
}

/// 1 or -1, by one bit of a hash.
pub(crate) fn sign(hash: u64, lane: usize) -> f32 {
    if hash >> lane & 1 == 0 { 1.0 } else { -1.0 }
}

impl Mul for Weight {
    type Output = Self;

    #[inline]
    fn mul(mut self, other: Self) -> Self {
        (0..LANES).for_each(|lane| self.0[lane] *= other.0[lane]);
        self
    }
}

impl AddAssign for Weight {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        (0..LANES).for_each(|lane| self.0[lane] += other.0[lane]);
    }
}

/// The rows that a sample stands for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SampleEstimate {
    pub rows: f64,
    /// The standard error. If no row was found, the rows that one would have stood for.
    pub error: f64,
}

impl SampleEstimate {
    /// From the total weight of the rows that were found, each of which stands for about `one_row`.
    pub fn new(total: Weight, one_row: f64) -> Self {
        let rows = total.rows();
        let squares: f64 = total.0.iter().map(|&lane| (f64::from(lane) - rows).powi(2)).sum();
        Self { rows, error: if rows > 0.0 { (squares / (LANES - 1) as f64).sqrt() } else { one_row } }
    }

    pub fn scaled(self, factor: f64) -> Self {
        Self { rows: self.rows * factor, error: self.error * factor }
    }

    pub fn relative_error(self) -> f64 {
        if self.rows > 0.0 { self.error / self.rows } else { f64::INFINITY }
    }

    /// A formula counts every row but assumes independence; a sample does the reverse. So the formula's `expected`
    /// rows stand unless chance cannot explain the difference: a sample's 100 ± 10 leaves 110 alone, and overrules
    /// 200. A sample that finds nothing allows half of what one sampled row stands for.
    pub fn weighed_against(self, expected: f64) -> f64 {
        if self.rows == 0.0 {
            return expected.min(self.error / 2.0);
        }
        // A sample that finds little has little error to show for it, and one lucky row proves little either. So the
        // distance is the lesser of two that agree near the sample's figure.
        let ratio = expected / self.rows;
        let errors =
            (2.0 * (1.0 - ratio.sqrt())).abs().min(ratio.ln().abs()) / self.relative_error().max(1e-9);
        let trust = (errors / MAX_AGREEING_ERRORS - 1.0).clamp(0.0, 1.0);
        if expected > 0.0 { expected * (self.rows / expected).powf(trust) } else { self.rows }
    }
}
