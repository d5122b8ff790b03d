//! The runtime filters that an engine makes, and where they reach.

use serde::{Deserialize, Serialize};

use super::description;

description! {
    /// The runtime filters that an engine makes, and where they reach.
    pub struct RuntimeFilterRules {
        /// The kinds that it has. Without any, it makes no filters.
        pub kinds: Vec<FilterKind>,
        /// What a filter can cross on its way from a join down to a scan.
        pub crosses: Vec<Crossing>,
        /// The rate of false positives that a bloom filter is sized for, unless `runtime_filter_error_rate` is set.
        pub error_rate: f64,
        /// A bloom filter is sized for its distinct keys in 32-byte blocks, not for its build side's rows in one bitmap.
        pub sized_by_blocks_of_distinct_keys: bool,
        /// `enabled_runtime_filter_types` decides which filters are made. If not, it only keeps min-max filters from scans.
        pub makes_only_enabled_kinds: bool,
        /// A comparison with a scalar subquery makes a min-max filter.
        pub from_scalar_subqueries: bool,
        /// A partition column can take a min-max filter.
        pub min_max_on_partition_columns: bool,
        /// A bloom filter is dropped if it is too full, and built from all keys of a table.
        pub drops_useless_filters: bool,
        /// Scans and the joins above them get a second estimate, of the rows that the filters leave.
        pub estimates_filtered_rows: bool,
        /// Dynamic partition pruning and no more: only the keys of a filtered broadcast make a filter, and only a
        /// partition column takes it.
        pub prunes_only_from_broadcasts: bool,
        /// The global search counts on the filters, and so prefers the plans that make them.
        pub steers_search: bool,
    }
}

/// What a runtime filter holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FilterKind {
    /// A bitmap of the keys' hashes, with false positives.
    Bloom,
    /// The least and the greatest key.
    MinMax,
    /// The keys themselves, if they are few.
    InList,
}

impl FilterKind {
    /// All kinds, in the order in which a join makes them.
    pub const ALL: [Self; 3] = [Self::Bloom, Self::MinMax, Self::InList];

    /// The name in plans, such as `min_max`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bloom => "bloom",
            Self::MinMax => "min_max",
            Self::InList => "in_list",
        }
    }
}

/// What may lie between a join and a scan that it filters. No filter crosses a top-n.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Crossing {
    /// An exchange.
    Exchange,
    /// An equality, so that a filter on `a.x` also applies to `b.x`.
    Equality,
    /// An outer or anti join.
    OuterJoin,
    /// An aggregate, on a grouping column.
    Aggregate,
    /// A union, into each operand.
    Union,
    /// A limit without an order, on the column that the join names.
    Limit,
    /// A window, on a partition key that is equal to the column that the join names.
    Window,
}

impl RuntimeFilterRules {
    pub(super) fn none() -> Self {
        Self { kinds: Vec::new(), ..Self::default() }
    }

    pub(super) fn impala_4_5() -> Self {
        Self {
            kinds: FilterKind::ALL.to_vec(),
            error_rate: 0.1,
            sized_by_blocks_of_distinct_keys: true,
            makes_only_enabled_kinds: true,
            from_scalar_subqueries: true,
            min_max_on_partition_columns: true,
            drops_useless_filters: true,
            estimates_filtered_rows: true,
            steers_search: true,
            ..Self::default()
        }
    }

    pub(super) fn spark() -> Self {
        Self {
            kinds: vec![FilterKind::InList],
            crosses: vec![Crossing::Exchange, Crossing::OuterJoin, Crossing::Aggregate, Crossing::Union],
            prunes_only_from_broadcasts: true,
            steers_search: true,
            ..Self::default()
        }
    }
}

impl Default for RuntimeFilterRules {
    fn default() -> Self {
        use Crossing::*;
        Self {
            kinds: vec![FilterKind::Bloom, FilterKind::MinMax],
            crosses: vec![Exchange, Equality, OuterJoin, Aggregate, Union, Limit, Window],
            error_rate: 0.75,
            sized_by_blocks_of_distinct_keys: false,
            makes_only_enabled_kinds: false,
            from_scalar_subqueries: false,
            min_max_on_partition_columns: false,
            drops_useless_filters: false,
            estimates_filtered_rows: false,
            prunes_only_from_broadcasts: false,
            steers_search: false,
        }
    }
}
