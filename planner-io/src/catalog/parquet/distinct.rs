//! Sketches of a column's distinct values, each in a fixed space.

use std::collections::BTreeSet;

const MIN_HASHES: usize = 512;
const INDEX_BITS: u32 = 16;
/// The standard error is 1.04 / sqrt(REGISTERS) = 0.41%, so 2% is five of them.
const REGISTERS: usize = 1 << INDEX_BITS;

/// The least hashes of the distinct values: a sample of them that is the same in every column.
#[derive(Clone)]
pub(super) struct MinHash {
    hashes: BTreeSet<u64>,
    /// Every hash up to this one is listed.
    threshold: u64,
}

impl MinHash {
    #[inline]
    pub(super) fn add(&mut self, hash: u64) {
        if hash <= self.threshold && self.hashes.insert(hash) && self.hashes.len() > MIN_HASHES {
            self.threshold = self.hashes.pop_last().map_or(0, |last| last - 1);
        }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        other.hashes.iter().for_each(|&hash| self.add(hash));
        self.threshold = self.threshold.min(other.threshold);
    }

    /// The fraction of its values that the other has too; `None` if none of them can be looked up there.
    pub(super) fn containment(&self, other: &Self) -> Option<f64> {
        let comparable = self.hashes.range(..=other.threshold);
        let (all, found) =
            (comparable.clone().count(), comparable.filter(|it| other.hashes.contains(it)).count());
        (all > 0).then(|| found as f64 / all as f64)
    }
}

impl FromIterator<u64> for MinHash {
    fn from_iter<I: IntoIterator<Item = u64>>(hashes: I) -> Self {
        let mut sketch = Self { hashes: BTreeSet::new(), threshold: u64::MAX };
        hashes.into_iter().for_each(|hash| sketch.add(hash));
        sketch
    }
}

/// Counts distinct values, with the estimator of Ertl, "New cardinality estimation algorithms for HyperLogLog
/// sketches" (2017), which has no bias at any count.
pub(super) struct HyperLogLog(Box<[u8; REGISTERS]>);

impl HyperLogLog {
    #[inline]
    pub(super) fn add(&mut self, hash: u64) {
        let register = &mut self.0[hash as usize % REGISTERS];
        *register = (*register).max(hash.leading_zeros() as u8 + 1);
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0.iter()).for_each(|(own, other)| *own = (*own).max(*other));
    }

    pub(super) fn estimate(&self) -> f64 {
        let m = REGISTERS as f64;
        let empty = self.0.iter().filter(|&&rank| rank == 0).count() as f64;
        let filled: f64 =
            self.0.iter().filter(|&&rank| rank > 0).map(|&rank| 1.0 / (1u128 << rank) as f64).sum();
        m * m / (2.0 * std::f64::consts::LN_2) / (m * sigma(empty / m) + filled)
    }
}

impl FromIterator<u64> for HyperLogLog {
    fn from_iter<I: IntoIterator<Item = u64>>(hashes: I) -> Self {
        let mut sketch = Self(Box::new([0; REGISTERS]));
        hashes.into_iter().for_each(|hash| sketch.add(hash));
        sketch
    }
}

/// x + the sum over k >= 1 of x^(2^k) * 2^(k-1): the weight of the empty registers.
fn sigma(x: f64) -> f64 {
    let terms =
        std::iter::successors(Some((x * x, 1.0)), |(power, weight)| Some((power * power, weight * 2.0)));
    x + terms.take(64).map(|(power, weight)| power * weight).sum::<f64>()
}

#[cfg(test)]
mod tests {
    use super::super::cell::Cell;
    use super::HyperLogLog;

    #[test]
    fn is_within_two_percent_at_every_size() {
        let mut sketch = HyperLogLog::from_iter([]);
        let mut next_check = 10_000;
        for count in 1..=3_000_000 {
            sketch.add(Cell::Number(count * 100).hash());
            if count == next_check {
                let error = sketch.estimate() / count as f64 - 1.0;
                assert!(error.abs() < 0.02, "{error} at {count}");
                next_check += next_check / 5;
            }
        }
    }
}
