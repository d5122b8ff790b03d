//! The work that the parts of a join take. The searches and a plan's totals all price with these.

use serde::{Deserialize, Serialize};

use super::description;

description! {
    /// What the parts of a join cost the host that does them, in any one unit.
    pub struct CostWeights {
        /// A byte that it receives from a hash exchange.
        pub shuffled_byte: f64,
        /// A row that it receives from a hash exchange, besides its bytes.
        pub shuffled_row: f64,
        /// A hash exchange of any size, for which every host waits.
        pub shuffle_setup: f64,
        /// A byte that it receives from a broadcast.
        pub broadcast_byte: f64,
        /// A broadcast of any size.
        pub broadcast_setup: f64,
        /// A byte that it puts in a hash table.
        pub build_byte: f64,
        /// A row that it puts in a hash table.
        pub build_row: f64,
        /// A row that it looks up in a hash table.
        pub probe_row: f64,
        /// What that costs more in a table of over `cached_rows`.
        pub cache_miss: f64,
        /// The rows of a hash table that stay in the processor's caches.
        pub cached_rows: f64,
        /// What a lookup costs more where the join keeps build rows, and so must mark those that are matched.
        pub marking_row: f64,
        /// What a row of a hash join costs an aggregate on its keys more, among over `cached_rows` groups.
        pub group_miss: f64,
        /// A row that a join returns.
        pub output_row: f64,
        /// A pair of rows that a nested loop tests.
        pub nested_loop_pair: f64,
        /// A row that it sorts for a merge join; `null` if the engine has no such join.
        pub sort_row: Option<f64>,
        /// A byte that such a sort writes to disk and reads back, where the join does not fit in memory.
        pub spilled_byte: f64,
        /// The share of a hot key's rows that one host is left with: 1, or less if the engine splits such partitions.
        pub hot_key_share: f64,
    }
}

impl CostWeights {
    /// Receiving rows from a hash exchange, without its setup.
    pub fn shuffling(&self, rows: f64, bytes: f64) -> f64 {
        self.shuffled_row * rows + self.shuffled_byte * bytes
    }

    /// One host's part of a hash exchange that spreads its rows evenly, with its setup.
    pub fn shuffling_among(&self, hosts: f64, rows: f64, bytes: f64) -> f64 {
        self.shuffle_setup + self.shuffling(rows, bytes) / hosts
    }

    /// Receiving a broadcast.
    pub fn broadcasting(&self, bytes: f64) -> f64 {
        self.broadcast_setup + self.broadcast_byte * bytes
    }

    /// Putting rows in a hash table.
    pub fn building(&self, rows: f64, bytes: f64) -> f64 {
        self.build_row * rows + self.build_byte * bytes
    }

    /// Looking rows up among `build_rows`: in a hash table, or without keys by testing each pair.
    pub fn probing(&self, rows: f64, build_rows: f64, has_keys: bool) -> f64 {
        rows * if has_keys {
            self.probe_row + self.missed(build_rows) * self.cache_miss
        } else {
            self.nested_loop_pair * build_rows
        }
    }

    /// Sorting rows for a merge join, of which so many bytes spill; `None` if the engine has no such join.
    pub fn sorting(&self, rows: f64, spilled_bytes: f64) -> Option<f64> {
        Some(self.sort_row? * rows + self.spilled_byte * spilled_bytes)
    }

    /// What a host's `groups` cost more when their rows come in no order.
    pub fn regrouping(&self, rows: f64, groups: f64) -> f64 {
        rows * self.missed(groups) * self.group_miss
    }

    /// The share of lookups in a table of so many rows that miss the caches.
    fn missed(&self, table_rows: f64) -> f64 {
        (1.0 - self.cached_rows / table_rows.max(1.0)).max(0.0)
    }
}

/// In units of one byte sent.
impl Default for CostWeights {
    fn default() -> Self {
        Self {
            shuffled_byte: 1.0,
            shuffled_row: 0.0,
            shuffle_setup: 0.0,
            broadcast_byte: 1.0,
            broadcast_setup: 0.0,
            build_byte: 1.0,
            build_row: 16.0,
            probe_row: 16.0,
            cache_miss: 0.0,
            cached_rows: 64_000.0,
            marking_row: 0.0,
            group_miss: 0.0,
            // A joined row must be put together, and every estimate above it rests on their number.
            output_row: 64.0,
            nested_loop_pair: 2.0,
            sort_row: None,
            spilled_byte: 0.0,
            hot_key_share: 1.0,
        }
    }
}
