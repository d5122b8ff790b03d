//! Impala's query options.

use super::SettingError;
use super::values::{bad_value, boolean, bytes, factor, integer, join_mode, only_false, unquoted, whole};
use crate::plan::JoinMode;
use crate::suggest::nearest;

/// Impala weighs a build side against its limits with a tenth added for the hash table.
pub const HASH_TABLE_OVERHEAD: f64 = 1.1;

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

            /// The options that are not at their defaults, each with a text that [`set`](Self::set) takes.
            pub fn changed(&self) -> Vec<(&'static str, String)> {
                let (default, mut changed) = (Self::default(), Vec::new());
                $(if self.$name != default.$name {
                    changed.push((stringify!($name), format!("{:?}", self.$name).replace("Partitioned", "shuffle")));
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
}

fn unknown(name: &str, names: &[&str]) -> SettingError {
    SettingError::Unknown {
        name: name.to_owned(),
        nearest: nearest(name, names.iter().copied()).map(str::to_owned),
    }
}
