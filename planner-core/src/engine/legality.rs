//! Which joins an engine can run. Legality comes before cost: both searches and the review ask here.

use std::fmt;

use super::Engine;
use crate::distribution::{Alignment, Scheme};
use crate::plan::{Estimate, Join, JoinKind, JoinMode};
use crate::units::{format_bytes, format_rows};

/// One of an engine's [`Limits`](super::Limits) that a broadcast is over.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum BroadcastLimit {
    /// Its hash table is too large.
    Bytes {
        /// The size of the hash table.
        needed: f64,
        /// The limit.
        limit: u64,
    },
    /// It has too many rows.
    Rows {
        /// Its rows.
        needed: f64,
        /// The limit.
        limit: u64,
    },
}

/// Such as `600.00M rows, as its limit is 512.00M`.
impl fmt::Display for BroadcastLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (needed, limit) = match *self {
            Self::Bytes { needed, limit } => (format_bytes(Some(needed)), format_bytes(Some(limit as f64))),
            Self::Rows { needed, limit } => {
                (format_rows(Some(needed)) + " rows", format_rows(Some(limit as f64)))
            }
        };
        write!(f, "{needed}, as its limit is {limit}")
    }
}

impl JoinKind {
    /// Whether such a join returns the right rows in this mode, on any engine.
    ///
    /// `a RIGHT JOIN b` cannot broadcast `b`: each host would pad the rows of `b` that its own part of `a` does not
    /// match. `NOT IN` cannot be partitioned: one NULL matches on every host.
    pub fn allows(self, mode: JoinMode, has_keys: bool) -> bool {
        match mode {
            JoinMode::Broadcast => !self.keeps_right(),
            JoinMode::Partitioned => has_keys && !matches!(self, Self::NullAwareLeftAnti | Self::Cross),
        }
    }

    /// The mode of such a join, if it has exactly one.
    pub fn only_mode(self, has_keys: bool) -> Option<JoinMode> {
        match [JoinMode::Broadcast, JoinMode::Partitioned].map(|mode| self.allows(mode, has_keys)) {
            [true, false] => Some(JoinMode::Broadcast),
            [false, true] => Some(JoinMode::Partitioned),
            _ => None,
        }
    }
}

impl Engine {
    /// Whether it can run such a join on several hosts, in either mode.
    pub fn can_distribute(&self, kind: JoinKind, has_keys: bool) -> bool {
        self.abilities.joins.contains(&kind)
            && (kind.allows(JoinMode::Broadcast, has_keys) || kind.allows(JoinMode::Partitioned, has_keys))
    }

    /// Of the inputs of a partitioned join that each lie as the join needs, those that it can leave where they are.
    ///
    /// Buckets that do not line up serve only if the other input can be sent to them, and then the more numerous do.
    pub fn can_stay(&self, reusable: [Option<Alignment>; 2]) -> [Option<Alignment>; 2] {
        let is_shuffled = |own: &Alignment| *own.scheme() == Scheme::Shuffle;
        if reusable[0] == reusable[1] || reusable.iter().flatten().all(is_shuffled) {
            return reusable;
        }
        let partitions = |own: &Option<Alignment>| match own.as_ref()?.scheme() {
            Scheme::Shuffle => Some(u32::MAX),
            Scheme::Buckets { function, count } => {
                self.abilities.sends_to_buckets.iter().any(|name| **name == **function).then_some(*count)
            }
        };
        let [probe, build] = reusable;
        match (partitions(&probe), partitions(&build)) {
            (None, None) => [None, None],
            (of_probe, of_build) if of_probe >= of_build => [probe, None],
            _ => [None, build],
        }
    }

    /// Whether a partitioned join sorts and merges its inputs, because hash tables of so many rows and bytes would
    /// not fit: in its limit, or in `memory` on all hosts together.
    pub fn merges(&self, rows: f64, bytes: f64, memory: Option<f64>) -> bool {
        let needed = bytes + rows * f64::from(self.limits.hash_entry_bytes);
        let mut limits = self.limits.partitioned_bytes.map(|limit| limit as f64).into_iter().chain(memory);
        self.costs.sort_row.is_some() && limits.any(|limit| needed > limit)
    }

    /// Whether a join whose costs are unknown may broadcast this build side.
    pub fn broadcasts_unweighed(&self, build: &Estimate) -> bool {
        self.abilities.broadcasts_unknown_sizes
            || build.bytes().is_some_and(|bytes| bytes <= self.hinting.broadcast_threshold as f64)
    }

    /// The limit at which a join would fail to broadcast this build side.
    pub fn refuses_broadcast(&self, join: &Join, build: &Estimate) -> Option<BroadcastLimit> {
        let types = join.keys.iter().map(|key| key.build.data_type());
        let packed_bytes: Option<u32> = types.map(|key| key.is_integer().then(|| key.slot_size())).sum();
        self.broken_broadcast_limit(build.rows?, build.bytes()?, packed_bytes.is_none_or(|bytes| bytes > 8))
    }

    /// The limit at which a broadcast of so many rows and bytes would fail. Keys are wide unless they are integers
    /// that fit in 8 bytes together.
    pub fn broken_broadcast_limit(
        &self,
        rows: f64,
        bytes: f64,
        has_wide_keys: bool,
    ) -> Option<BroadcastLimit> {
        let limits = &self.limits;
        let needed = bytes + rows * f64::from(limits.hash_entry_bytes);
        let for_keys =
            limits.broadcast_rows_with_wide_keys.filter(|_| has_wide_keys).or(limits.broadcast_rows);
        match (for_keys, limits.broadcast_bytes) {
            (Some(limit), _) if rows >= limit as f64 => Some(BroadcastLimit::Rows { needed: rows, limit }),
            (_, Some(limit)) if needed >= limit as f64 => Some(BroadcastLimit::Bytes { needed, limit }),
            _ => None,
        }
    }
}
