//! What an engine does with a query that has no hints, and how far a hint may go.

use serde::{Deserialize, Serialize};

use super::description;

description! {
    /// What `planner hint` must beat, and how far it may go.
    pub struct Hinting {
        /// The rules of an engine that joins without row counts; `null` if it plans as the greedy search does.
        pub rules: Option<JoinRules>,
        /// The largest input that is broadcast without weighing the other side of its join.
        pub broadcast_threshold: u64,
        /// The largest hash table that a new hint may broadcast, if its rows are as many as is plausible.
        pub max_broadcast_bytes: u64,
        /// The least bytes of files that a scan must read to get a runtime filter on its rows.
        pub min_filtered_scan_bytes: u64,
    }
}

description! {
    /// How an engine joins without row counts: in the written order but for needless cross joins, with each
    /// subquery as low as it can go, and with a broadcast only where an input's files are within the threshold. Its
    /// other joins sort and merge, if it can.
    #[derive(Default)]
    pub struct JoinRules {
        /// The option by which a script sets the threshold.
        pub threshold_option: Option<String>,
        /// Whether it also broadcasts an input that turns out to be that small once it is shuffled.
        pub is_adaptive: bool,
    }
}

impl Default for Hinting {
    fn default() -> Self {
        Self {
            rules: None,
            broadcast_threshold: 10 << 20,
            max_broadcast_bytes: 2 << 30,
            min_filtered_scan_bytes: 0,
        }
    }
}

impl Hinting {
    pub(super) fn spark() -> Self {
        let threshold_option = Some("spark.sql.autoBroadcastJoinThreshold".to_owned());
        Self {
            rules: Some(JoinRules { threshold_option, is_adaptive: true }),
            // The driver collects the rows and builds the table, often in a heap of a few gigabytes.
            max_broadcast_bytes: 512 << 20,
            min_filtered_scan_bytes: 10 << 30,
            ..Self::default()
        }
    }
}
