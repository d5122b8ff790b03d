//! An engine as data: what it can run, what that costs, and the words that it uses.
//!
//! No other code asks which engine it plans for. A new engine is one more [`Engine`], in Rust or in a file:
//!
//! ```
//! use planner_core::{Engine, Settings};
//!
//! let mut engine = Engine::spark();
//! engine.name = "our-spark".to_owned();
//! engine.limits.broadcast_bytes = Some(1 << 30);
//! assert_eq!(Settings::with_hosts(20).with_engine(engine).engine().name, "our-spark");
//! ```

mod built_in;
mod costs;
mod hinting;
mod language;
mod legality;
mod rules;
mod runtime_filters;

use serde::{Deserialize, Serialize};

pub use costs::CostWeights;
pub use hinting::{Hinting, JoinRules};
pub use language::{Dialect, Language};
pub use legality::BroadcastLimit;
pub use rules::PlannerRules;
pub use runtime_filters::{Crossing, FilterKind, RuntimeFilterRules};

use crate::plan::JoinKind;

/// Declares a part of a description. A field that a file leaves out is Impala 4.0's.
macro_rules! description {
    ($(#[$meta:meta])* pub struct $name:ident $fields:tt) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[serde(default, deny_unknown_fields)]
        #[non_exhaustive]
        pub struct $name $fields
    };
}
use description;

description! {
    /// All that the planner knows about a query engine. The default is Impala 4.0.
    pub struct Engine {
        /// The name in plans and messages.
        pub name: String,
        /// The plans that it can run.
        pub abilities: Abilities,
        /// The sizes past which a query fails.
        pub limits: Limits,
        /// What its rows hold.
        pub rows: RowFormat,
        /// How many instances run a fragment.
        pub parallelism: Scheduling,
        /// The weights by which the global search compares plans.
        pub costs: CostWeights,
        /// Its SQL, and its words for a remedy.
        pub language: Language,
        /// The runtime filters that it makes, and where they reach.
        pub runtime_filters: RuntimeFilterRules,
        /// The rules in which the releases of Impala's planner differ.
        pub rules: PlannerRules,
        /// What it does without hints, and how far a hint may go.
        pub hinting: Hinting,
    }
}

description! {
    /// The plans that an engine can run.
    pub struct Abilities {
        /// The kinds of join that it has, with the build side on the right. Without `right_semi`, a semi join can
        /// only build on the side that it drops.
        pub joins: Vec<JoinKind>,
        /// Whether rows that are partitioned by `(a)` can stay where they are for a join on `(a, b)`.
        pub joins_on_partial_keys: bool,
        /// Whether rows that are partitioned by `(a)` can stay where they are for an aggregate or a window on `(a, b)`.
        pub groups_on_partial_keys: bool,
        /// Whether a partitioning is still known above the sort of a window function.
        pub keeps_partitioning_through_sorts: bool,
        /// Whether it always makes an outer join inner when a condition above drops the padded rows.
        pub simplifies_outer_joins: bool,
        /// Whether a hint on a table also makes that table the build side.
        pub hints_fix_sides: bool,
        /// Whether a join whose sizes are unknown may be broadcast. If not, it is partitioned and gets no hint.
        pub broadcasts_unknown_sizes: bool,
        /// Whether a join that needs a key to be distributed, such as a `FULL JOIN`, runs on one host if it has none.
        pub gathers_joins_without_keys: bool,
        /// The bucketing schemes, such as `spark`, whose tables it joins and groups bucket by bucket.
        pub reads_buckets: Vec<String>,
        /// Those of them that its exchanges can hash by, so that one side is sent to the other's buckets.
        pub sends_to_buckets: Vec<String>,
        /// Whether it runs two exchanges that deliver the same rows only once.
        pub reuses_exchanges: bool,
        /// Whether the global search may copy a selective join below an aggregate or another join, as a semi join.
        pub reduces_by_semi_joins: bool,
    }
}

description! {
    /// The sizes past which an engine fails a query. They bind even a join that has a hint. `null` is no limit.
    pub struct Limits {
        /// The largest hash table that it broadcasts.
        pub broadcast_bytes: Option<u64>,
        /// The most rows that it broadcasts.
        pub broadcast_rows: Option<u64>,
        /// The same, if the keys are not integers that fit in 8 bytes together.
        pub broadcast_rows_with_wide_keys: Option<u64>,
        /// The largest hash tables of one partitioned join, all together. A larger join sorts and merges, if it can.
        pub partitioned_bytes: Option<u64>,
        /// What a row adds to a broadcast hash table besides its values.
        pub hash_entry_bytes: u32,
    }
}

description! {
    /// What an engine's rows hold.
    pub struct RowFormat {
        /// The columns that are in a row.
        pub layout: RowLayout,
    }
}

/// The columns that are in a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RowLayout {
    /// A tuple from each scan or aggregate below, whole, and 4 bytes for each tuple in an exchange.
    WholeTuples,
    /// Only the columns that an operator above still reads.
    LiveColumns,
}

/// How many instances run a fragment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Scheduling {
    /// A scan has at most one instance for each scan range, and other fragments have as many as their first input.
    ScanRanges,
    /// Scans and hash exchanges use every host.
    WholeCluster,
}
