//! How rows lie across instances, and whether that serves a join or a grouping.
//!
//! Both searches, the placing of exchanges and the review reason with this one property. Each names values in its own
//! way, so the property is generic over the key `K`, and asks an [`Equivalence`] which keys hold the same value.
//! The verifier alone works placement out afresh.
//!
//! ```
//! use planner_core::distribution::{Distribution, Repartitioning};
//!
//! // `orders` is hashed by its customer already. It joins `visits` on (day, customer).
//! let orders = Distribution::hashed(["customer"]);
//! let keys = [(&"day", false), (&"customer", false)];
//! assert!(orders.alignment(keys, &PartialEq::eq, false).is_none(), "some engines need all the keys");
//!
//! let reusable = orders.alignment(keys, &PartialEq::eq, true);
//! let repartitioning = Repartitioning::new([reusable, None], keys.len());
//! assert_eq!(repartitioning.stays, [true, false]);
//! assert_eq!(repartitioning.alignment.keys(), [1], "`visits` is sent by its customer alone");
//! ```

use std::sync::Arc;

use smallvec::SmallVec;

use crate::catalog::Bucketing;
use crate::plan::JoinKind;

/// How the rows of a node lie across its instances.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Distribution<K> {
    /// There is one instance.
    Single,
    /// In no known way.
    #[default]
    Random,
    /// By a hash of some keys.
    Hash(Hashing<K>),
}

/// A partitioning by hash.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hashing<K> {
    keys: SmallVec<[K; 2]>,
    scheme: Scheme,
    guarantee: Guarantee,
}

impl<K> Hashing<K> {
    /// The values that are hashed, in order.
    pub fn keys(&self) -> &[K] {
        &self.keys
    }

    /// What hashed them.
    pub fn scheme(&self) -> &Scheme {
        &self.scheme
    }

    /// The rows that still lie where their keys hash to.
    pub fn guarantee(&self) -> Guarantee {
        self.guarantee
    }
}

/// What maps keys to instances. Two schemes send equal keys to different places.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scheme {
    /// The engine's own hash exchange.
    #[default]
    Shuffle,
    /// The buckets of a stored table.
    Buckets {
        /// The name of the hash function, such as `spark` or `iceberg`.
        function: Arc<str>,
        /// The number of buckets.
        count: u32,
    },
}

impl From<&Bucketing> for Scheme {
    fn from(bucketing: &Bucketing) -> Self {
        Self::Buckets { function: bucketing.scheme.as_str().into(), count: bucketing.buckets }
    }
}

/// The rows that lie where their keys hash to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Guarantee {
    /// All rows.
    AllRows,
    /// Those whose keys are not NULL. After `a LEFT JOIN b`, a padded `b.k` is NULL on any instance. That will do
    /// for a join on `b.k`, in which NULL matches nothing, but not for `GROUP BY b.k`.
    NonNullKeys,
    /// None that the engine knows of.
    Lost,
}

/// Says which keys hold the same value. A function of two keys is one.
pub trait Equivalence<K> {
    /// Whether two keys are equal, or both NULL, on every row.
    fn are_equal(&self, a: &K, b: &K) -> bool;

    /// Whether `key` equals `source` on every row on which it is not NULL.
    fn follows(&self, key: &K, source: &K) -> bool {
        self.are_equal(key, source)
    }
}

impl<K, F: Fn(&K, &K) -> bool> Equivalence<K> for F {
    fn are_equal(&self, a: &K, b: &K) -> bool {
        self(a, b)
    }
}

impl<K> Distribution<K> {
    /// The rows after a hash exchange on these keys.
    pub fn hashed(keys: impl IntoIterator<Item = K>) -> Self {
        Self::hashed_by(Scheme::Shuffle, keys)
    }

    /// Rows that a scheme has placed by these keys; `Random` if there are no keys.
    pub fn hashed_by(scheme: Scheme, keys: impl IntoIterator<Item = K>) -> Self {
        let keys = SmallVec::from_iter(keys);
        if keys.is_empty() {
            Self::Random
        } else {
            Self::Hash(Hashing { keys, scheme, guarantee: Guarantee::AllRows })
        }
    }

    /// Whether there is one instance.
    pub fn is_single(&self) -> bool {
        matches!(self, Self::Single)
    }

    /// The hashing, if there is one.
    pub fn as_hash(&self) -> Option<&Hashing<K>> {
        if let Self::Hash(hashing) = self { Some(hashing) } else { None }
    }

    /// The same layout with another guarantee.
    #[must_use]
    pub fn with_guarantee(self, guarantee: Guarantee) -> Self {
        match self {
            Self::Hash(hashing) => Self::Hash(Hashing { guarantee, ..hashing }),
            other => other,
        }
    }

    /// The same distribution under other names; `Random` if a key has none.
    pub fn rename<L>(&self, name: impl FnMut(&K) -> Option<L>) -> Distribution<L> {
        match self {
            Self::Single => Distribution::Single,
            Self::Random => Distribution::Random,
            Self::Hash(Hashing { keys, scheme, guarantee }) => match keys.iter().map(name).collect() {
                Some(keys) => {
                    Distribution::Hash(Hashing { keys, scheme: scheme.clone(), guarantee: *guarantee })
                }
                None => Distribution::Random,
            },
        }
    }

    /// Whether the hashing puts each group of `keys` on one instance, and so spares an aggregate its exchange.
    /// It must be by exactly these keys, or with `or_fewer` by some of them.
    pub fn groups(&self, keys: &[K], equivalence: &impl Equivalence<K>, or_fewer: bool) -> bool {
        let Self::Hash(Hashing { keys: hashed, guarantee: Guarantee::AllRows, .. }) = self else {
            return false;
        };
        let all_in = |these: &[K], those: &[K]| {
            these.iter().all(|a| those.iter().any(|b| equivalence.are_equal(a, b)))
        };
        all_in(hashed, keys) && (or_fewer || all_in(keys, hashed))
    }

    /// How a join's other input must be hashed to meet these rows where they are; `None` if they have to move.
    ///
    /// `keys` is this input's side of each join key, and whether NULL matches NULL in it. The hashing must be by all
    /// of them, or with `or_fewer` by some.
    pub fn alignment<'k>(
        &self,
        keys: impl IntoIterator<Item = (&'k K, bool), IntoIter: Clone>,
        equivalence: &impl Equivalence<K>,
        or_fewer: bool,
    ) -> Option<Alignment>
    where
        K: 'k,
    {
        let Hashing { keys: hashed, scheme, guarantee } = self.as_hash()?;
        let mut keys = keys.into_iter();
        let serves = |hashed: &K, (key, null_safe): (&K, bool)| match (guarantee, null_safe) {
            (Guarantee::AllRows, true) => equivalence.are_equal(key, hashed),
            (Guarantee::AllRows | Guarantee::NonNullKeys, false) => equivalence.follows(key, hashed),
            _ => false,
        };
        let positions = hashed.iter().map(|hashed| keys.clone().position(|key| serves(hashed, key)));
        let alignment = Alignment { keys: positions.collect::<Option<_>>()?, scheme: scheme.clone() };
        (or_fewer || keys.all(|key| hashed.iter().any(|hashed| serves(hashed, key)))).then_some(alignment)
    }
}

/// How both inputs of a partitioned join are hashed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Alignment {
    keys: SmallVec<[usize; 2]>,
    scheme: Scheme,
}

impl Alignment {
    /// By the join keys at these positions, in this order.
    pub fn new(scheme: Scheme, keys: impl IntoIterator<Item = usize>) -> Self {
        Self { keys: keys.into_iter().collect(), scheme }
    }

    /// The position of the join key behind each hashed value.
    pub fn keys(&self) -> &[usize] {
        &self.keys
    }

    /// What hashes them.
    pub fn scheme(&self) -> &Scheme {
        &self.scheme
    }
}

/// What moves for a partitioned join.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Repartitioning {
    /// How both inputs end up hashed.
    pub alignment: Alignment,
    /// Whether the probe input, and the build input, lie so already.
    pub stays: [bool; 2],
}

impl Repartitioning {
    /// Moves as little as it can, given each input's [`alignment`](Distribution::alignment) and the number of keys.
    ///
    /// Co-location is pairwise. Inputs that are hashed by `(a, b)` and by `(b, a)`, or into 8 buckets and into 16,
    /// each suit the join, but do not meet. The probe input then stays, and the build input is sent to match it.
    pub fn new(reusable: [Option<Alignment>; 2], keys: usize) -> Self {
        let (stays, alignment) = match reusable {
            [Some(probe), build] => ([true, build.as_ref() == Some(&probe)], probe),
            [None, Some(build)] => ([false, true], build),
            [None, None] => ([false, false], Alignment::new(Scheme::Shuffle, 0..keys)),
        };
        Self { alignment, stays }
    }

    /// How the join's rows lie, given how its `inputs` did. `key` gives one side (0 probes) of the key at a position.
    pub fn output<K: Clone>(
        &self,
        kind: JoinKind,
        inputs: [&Distribution<K>; 2],
        key: impl Fn(usize, usize) -> K,
    ) -> Distribution<K> {
        let Alignment { keys, scheme } = &self.alignment;
        let (side, layout) = match self.stays.iter().position(|&stays| stays) {
            Some(side) => (side, inputs[side].clone()),
            None if kind == JoinKind::FullOuter => return Distribution::Random,
            None => {
                let side = usize::from(kind.keeps_right());
                (
                    side,
                    Distribution::hashed_by(scheme.clone(), keys.iter().map(|&position| key(side, position))),
                )
            }
        };
        if [kind.pads_left(), kind.pads_right()][side] {
            layout.with_guarantee(Guarantee::NonNullKeys)
        } else if kind.needs_match() {
            layout.with_guarantee(Guarantee::AllRows)
        } else {
            layout
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn positions(
        distribution: &Distribution<char>,
        keys: &str,
        null_safe: bool,
        or_fewer: bool,
    ) -> Option<Vec<usize>> {
        let keys = Vec::from_iter(keys.chars());
        let alignment =
            distribution.alignment(keys.iter().map(|key| (key, null_safe)), &PartialEq::eq, or_fewer);
        alignment.map(|alignment| alignment.keys().to_vec())
    }

    #[test]
    fn a_hashing_serves_its_keys_in_any_order_and_more_keys_where_the_engine_allows() {
        let by_ab = Distribution::hashed("ab".chars());
        for (keys, exactly, or_fewer) in [
            ("ab", Some(vec![0, 1]), Some(vec![0, 1])),
            ("ba", Some(vec![1, 0]), Some(vec![1, 0])),
            ("cab", None, Some(vec![1, 2])),
            ("a", None, None),
        ] {
            let grouping = Vec::from_iter(keys.chars());
            for (expected, or_fewer) in [(exactly, false), (or_fewer, true)] {
                assert_eq!(by_ab.groups(&grouping, &PartialEq::eq, or_fewer), expected.is_some(), "{keys}");
                assert_eq!(positions(&by_ab, keys, false, or_fewer), expected, "{keys}");
            }
        }
    }

    #[test]
    fn padded_keys_serve_only_joins_in_which_null_matches_nothing() {
        let padded = Distribution::hashed(['a']).with_guarantee(Guarantee::NonNullKeys);
        assert_eq!(positions(&padded, "a", false, false), Some(vec![0]));
        assert_eq!(positions(&padded, "a", true, false), None);
        assert!(!padded.groups(&['a'], &PartialEq::eq, true));
    }

    #[test]
    fn both_inputs_stay_only_with_one_order_and_one_scheme() {
        let buckets = |count| Scheme::Buckets { function: "spark".into(), count };
        let probe = Alignment::new(buckets(8), [0, 1]);
        for (build, stays) in [
            (Alignment::new(buckets(8), [0, 1]), true),
            (Alignment::new(buckets(8), [1, 0]), false),
            (Alignment::new(buckets(16), [0, 1]), false),
            (Alignment::new(Scheme::Shuffle, [0, 1]), false),
        ] {
            let repartitioning = Repartitioning::new([Some(probe.clone()), Some(build)], 2);
            assert_eq!((repartitioning.stays, &repartitioning.alignment), ([true, stays], &probe));
        }
    }
}
