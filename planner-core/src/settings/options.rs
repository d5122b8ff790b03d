//! Impala's query options.

use super::SettingError;
use super::values::{
    OptionValue, bad_value, boolean, bytes, factor, filter_ids, filter_kinds, filter_mode, filter_size,
    fraction, integer, join_mode, only_false, unquoted, whole,
};
use crate::engine::FilterKind;
use crate::plan::JoinMode;
use crate::suggest::nearest;

/// Impala weighs a build side against its limits with a tenth added for the hash table.
pub const HASH_TABLE_OVERHEAD: f64 = 1.1;

/// The scans that a runtime filter may be sent to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RuntimeFilterMode {
    /// None.
    Off,
    /// Those in its join's fragment.
    Local,
    /// All.
    Global,
}

macro_rules! query_options {
    ($($(#[$doc:meta])* $name:ident: $type:ty = $default:expr, $parse:expr;)*) => {
        /// Impala's query options, with its names and defaults. A byte limit of 0 is no limit.
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub struct QueryOptions {
            $($(#[$doc])* pub $name: $type,)*
        }

        impl Default for QueryOptions {
            fn default() -> Self {
                Self { $($name: $default,)* }
            }
        }

        impl QueryOptions {
            /// The names of all options.
            pub const NAMES: &[&str] = &[$(stringify!($name)),*];

            /// Sets an option from text, as Impala's `SET` does. An empty value restores the default.
            pub fn set(&mut self, name: &str, value: &str) -> Result<(), SettingError> {
                let (name, value) = (name.trim().to_lowercase(), unquoted(value));
                match &*name {
                    $(stringify!($name) if value.is_empty() => self.$name = $default,)*
                    $(stringify!($name) => self.$name = $parse(value).map_err(bad_value(&name, value))?,)*
                    _ => return Err(unknown(&name, Self::NAMES)),
                }
                Ok(())
            }

            /// The value of the option of this name in lower case, as a text that [`set`](Self::set) takes.
            pub fn get(&self, name: &str) -> Option<String> {
                match name {
                    $(stringify!($name) => Some(self.$name.text()),)*
                    _ => None,
                }
            }

            /// The options that are not at their defaults, each with a text that [`set`](Self::set) takes.
            pub fn changed(&self) -> Vec<(&'static str, String)> {
                let (default, mut changed) = (Self::default(), Vec::new());
                $(if self.$name != default.$name {
                    changed.push((stringify!($name), self.$name.text()));
                })*
                changed
            }
        }
    };
}

query_options! {
    /// Instances of a fragment on each host; 0 means one.
    mt_dop: u32 = 0, |v| whole(v, 0, 64, "a whole number from 0 to 64");
    /// Whether `mt_dop` raises the cost of a broadcast.
    use_dop_for_costing: bool = true, boolean;
    /// How much it does.
    broadcast_to_partition_factor: f64 = 1.0, factor;
    /// The mode of a join whose costs are equal or unknown.
    default_join_distribution_mode: JoinMode = JoinMode::Broadcast, join_mode;
    /// The largest hash table that a join may choose to broadcast.
    broadcast_bytes_limit: u64 = 32 << 30, bytes;
    /// The memory of a query on each host.
    mem_limit: u64 = 0, bytes;
    /// 1 asks for a single-node plan.
    num_nodes: i64 = 0, integer;
    /// A query in which every node has fewer rows gets a single-node plan.
    exec_single_node_rows_threshold: i64 = 100, integer;
    /// Whether a table without a row count stays unknown, rather than being estimated from its bytes.
    disable_hdfs_num_rows_estimate: bool = false, boolean;
    /// Whether a scan's rows are extrapolated from the bytes that it reads.
    enable_stats_extrapolation: bool = false, boolean;
    /// Whether every block keeps its written join order and sides.
    straight_join: bool = false, boolean;
    /// Whether a DISTINCT aggregate first partitions by its arguments as well as by the grouping keys.
    shuffle_distinct_exprs: bool = true, boolean;
    /// Only removes the `STREAMING` tag of a pre-aggregation.
    disable_streaming_preaggregations: bool = false, boolean;
    /// The longest scan range.
    max_scan_range_length: u64 = 0, bytes;
    /// The scan range of a Parquet file in an object store. A catalog gives it as `block_size`.
    parquet_object_store_split_size: u64 = 256 << 20, |v| bytes(v).ok().filter(|&n| n >= 1 << 20).ok_or("a size of at least 1mb");
    /// A sort with a limit is a top-n if its rows take fewer bytes.
    topn_bytes_limit: u64 = 512 << 20, bytes;
    /// The largest rank that is pushed into the sort below an analytic.
    analytic_rank_pushdown_threshold: i64 = 1000, integer;
    /// Rows in a batch; 0 means 1024. It changes no plan.
    batch_size: u32 = 0, |v| whole(v, 0, 65536, "a whole number from 0 to 65536");
    /// Whether expressions are simplified.
    enable_expr_rewrites: bool = true, boolean;
    /// Whether a condition on several tables is turned into conjunctive normal form.
    enable_cnf_rewrites: bool = true, boolean;
    /// How many such steps a statement may take.
    max_cnf_exprs: i64 = 200, integer;
    /// Whether an outer join becomes an inner join when a condition above rejects its NULLs.
    enable_outer_join_to_inner_transformation: bool = false, boolean;
    /// Whether the build side of a semi or anti join is made distinct when that shrinks it enough.
    enable_distinct_semi_join_optimization: bool = true, boolean;
    /// Impala's current decimal rules; only `true` is supported.
    decimal_v2: bool = true, |v| boolean(v).ok().filter(|&on| on).ok_or("only true");
    /// Impala's shortcut for partition keys; only `false` is supported.
    optimize_partition_key_scans: bool = false, only_false;
    /// Impala's shortcut for bare limits; only `false` is supported.
    optimize_simple_limit: bool = false, only_false;
    /// The largest buffer of a hash table.
    default_spillable_buffer_size: u64 = 2 << 20, bytes;
    /// The smallest buffer of a hash table.
    min_spillable_buffer_size: u64 = 64 << 10, bytes;
    /// The largest row.
    max_row_size: u64 = 512 << 10, bytes;
    /// Whether the grouping keys of one table are capped at its rows, where the engine has that rule.
    enable_tuple_analysis_in_aggregate: bool = true, boolean;
    /// Whether a pre-aggregation counts a group on each instance, where the engine has that rule.
    estimate_duplicate_in_preagg: bool = true, boolean;
    /// Above 0, the selectivities of a join's equalities are multiplied and then divided by this, since Impala 4.3.
    join_selectivity_correlation_factor: f64 = 0.0, fraction;
    /// Whether Impala resets instance counts by CPU costs. That is not modelled, and changes no join.
    compute_processing_cost: bool = false, boolean;
    /// Whether scans use the statistics in Parquet files.
    parquet_read_statistics: bool = true, boolean;
    /// Whether scans use the statistics in ORC files.
    orc_read_statistics: bool = true, boolean;
    /// The scans that a runtime filter may be sent to.
    runtime_filter_mode: RuntimeFilterMode = RuntimeFilterMode::Global, filter_mode;
    /// The kinds of runtime filter to make, of those that the engine has.
    enabled_runtime_filter_types: Vec<FilterKind> = vec![FilterKind::Bloom, FilterKind::MinMax], filter_kinds;
    /// The most bloom filters in a query.
    max_num_runtime_filters: u32 = 10, |v| whole(v, 0, u32::MAX, "a whole number from 0 up");
    /// Whether runtime filters apply to partition columns only.
    disable_row_runtime_filtering: bool = false, boolean;
    /// The smallest bloom filter.
    runtime_filter_min_size: u64 = 1 << 20, filter_size;
    /// The largest bloom filter.
    runtime_filter_max_size: u64 = 16 << 20, filter_size;
    /// The size of a bloom filter whose keys have no estimate.
    runtime_bloom_filter_size: u64 = 1 << 20, filter_size;
    /// The rate of false positives that a bloom filter is sized for; 0 means the engine's own.
    runtime_filter_error_rate: f64 = 0.0, fraction;
    /// The most keys in an in-list filter.
    runtime_in_list_filter_entry_limit: u32 = 1024, |v| whole(v, 0, u32::MAX, "a whole number from 0 up");
    /// The runtime filters that get no targets.
    runtime_filter_ids_to_skip: Vec<u32> = Vec::new(), filter_ids;
    /// How much of what runtime filters should save is taken off the estimates.
    runtime_filter_cardinality_reduction_scale: f64 = 1.0, fraction;
    /// How long a scan waits for its filters; 0 means a second. It changes no plan.
    runtime_filter_wait_time_ms: u32 = 0, |v| whole(v, 0, u32::MAX, "a whole number from 0 up");
    /// Above 0, the ordinary columns of Parquet files take min-max filters.
    minmax_filter_threshold: f64 = 0.0, fraction;
    /// Whether partition columns take min-max filters, where the engine allows that.
    minmax_filter_partition_columns: bool = true, boolean;
    /// Whether the columns of a table's `SORT BY` take min-max filters. Catalogs do not record those.
    minmax_filter_sorted_columns: bool = true, boolean;
}

fn unknown(name: &str, names: &[&str]) -> SettingError {
    SettingError::Unknown {
        name: name.to_owned(),
        nearest: nearest(name, names.iter().copied()).map(str::to_owned),
    }
}
