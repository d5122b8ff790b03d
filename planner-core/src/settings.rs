//! What a query is planned with: the cluster, the strategy and Impala's query options.

use crate::catalog::{Catalog, Table};
use crate::limits::Limit;
use crate::plan::JoinMode;
use crate::suggest::nearest;

/// Everything besides the query that decides a plan.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// The executor hosts of the cluster; 3 by default.
    pub hosts: u32,
    /// Impala's query options.
    pub options: QueryOptions,
    /// The estimator; if `None`, Impala's for the greedy search and the refined one for the global search.
    pub estimator: Option<EstimatorKind>,
    /// How join orders and modes are chosen.
    pub search: Search,
    /// The engine whose abilities and costs the plan must respect.
    pub target: Target,
}

impl Default for Settings {
    fn default() -> Self {
        let options = QueryOptions::default();
        Self { hosts: 3, options, estimator: None, search: Search::Greedy, target: Target::Impala }
    }
}

impl Settings {
    /// The defaults, on a cluster of so many hosts.
    pub fn with_hosts(hosts: u32) -> Self {
        Self { hosts, ..Self::default() }
    }

    /// The estimator that applies.
    pub fn estimator_kind(&self) -> EstimatorKind {
        let default =
            if self.search == Search::Global { EstimatorKind::Refined } else { EstimatorKind::Impala };
        self.estimator.unwrap_or(default)
    }
}

/// The built-in estimators.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EstimatorKind {
    /// Impala 4.0's formulas.
    Impala,
    /// Uses ranges, histograms and keys, and gives one figure for each set of joined tables.
    Refined,
}

/// The ways to choose join orders and modes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Search {
    /// Impala's procedure: a greedy order, then sides, then each join's mode by itself.
    Greedy,
    /// Order, shape, sides and modes together.
    Global,
}

/// The engines that a plan can be made for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// Apache Impala.
    Impala,
    /// Apache Spark.
    Spark,
}

/// A setting that does not exist or cannot take a value.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum SettingError {
    /// There is no such option or statistic.
    #[error("unknown option `{name}`")]
    Unknown {
        /// The name as written.
        name: String,
        /// One with a similar name.
        nearest: Option<String>,
    },
    /// The value is not one that it takes.
    #[error("`{name}` cannot be `{value}`: it takes {expected}")]
    BadValue {
        /// The option or statistic.
        name: String,
        /// The value as written.
        value: String,
        /// What it takes.
        expected: &'static str,
    },
    /// A statistic names a table or a column that is not there.
    #[error(transparent)]
    Catalog(#[from] crate::error::QueryError),
}

impl SettingError {
    /// The likely fix, as a sentence for the user.
    pub fn help(&self) -> Option<String> {
        match self {
            Self::Unknown { nearest, .. } => nearest.as_ref().map(|name| format!("did you mean `{name}`?")),
            Self::BadValue { .. } => None,
            Self::Catalog(error) => error.help(),
        }
    }
}

/// Reads a value, or says what it should have been.
type Parsed<T> = Result<T, &'static str>;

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

impl Catalog {
    /// Sets a statistic from text: `orders.rows` or `orders.o_custkey.ndv`. -1 makes it unknown.
    pub fn set_statistic(&mut self, path: &str, value: &str) -> Result<(), SettingError> {
        const OF_TABLES: &[&str] = &["rows", "bytes", "files", "block_size", "hosts"];
        const OF_COLUMNS: &[&str] = &["ndv", "nulls", "avg_size", "max_size"];
        let (owner, statistic) = path.trim().rsplit_once('.').unwrap_or(("", path));
        let (statistic, value) = (statistic.to_lowercase(), unquoted(value));
        let is_unknown = value == "-1" || value.eq_ignore_ascii_case("null");
        let read = |parse: fn(&str) -> Parsed<u64>| {
            if is_unknown { Ok(None) } else { parse(value).map(Some).map_err(bad_value(path, value)) }
        };
        let table = if OF_TABLES.contains(&&*statistic) {
            let mut table = Table::clone(self.table(owner)?);
            match &*statistic {
                "rows" => table.resize(read(count)?),
                "bytes" => {
                    table.bytes = read(bytes)?;
                    table.partitions.iter_mut().for_each(|partition| partition.bytes = None);
                }
                "files" => {
                    table.files = read(count)?;
                    table.partitions.iter_mut().for_each(|partition| partition.files = None);
                }
                "block_size" => table.block_size = read(bytes)?.filter(|&size| size > 0),
                _ => table.hosts = read(count)?.map(|hosts| hosts.clamp(1, Limit::HOSTS.most as u64) as u32),
            }
            table
        } else if let (true, Some((table, column))) =
            (OF_COLUMNS.contains(&&*statistic), owner.rsplit_once('.'))
        {
            let mut table = Table::clone(self.table(table)?);
            let position = table.column_position(column)?;
            let column = &mut table.columns[position];
            match &*statistic {
                "ndv" => column.ndv = read(count)?,
                "nulls" => column.nulls = read(count)?,
                "max_size" => column.max_size = read(count)?,
                _ if is_unknown => column.avg_size = None,
                _ => {
                    column.avg_size = Some(
                        number(value)
                            .filter(|&n| n >= 0.0)
                            .ok_or("a length")
                            .map_err(bad_value(path, value))?,
                    )
                }
            }
            table
        } else {
            let nearest = nearest(&statistic, OF_TABLES.iter().chain(OF_COLUMNS).copied());
            let nearest = nearest.map(|near| {
                if near == statistic { format!("{owner}.COLUMN.{near}") } else { format!("{owner}.{near}") }
            });
            return Err(SettingError::Unknown { name: path.to_owned(), nearest });
        };
        self.insert(table);
        Ok(())
    }
}

impl Table {
    /// Sets the row count, and scales the partitions' rows and the columns' NULLs with it.
    fn resize(&mut self, rows: Option<u64>) {
        let listed = self.partitions.iter().try_fold(0u64, |sum, partition| sum.checked_add(partition.rows?));
        let (mut before, mut after) = (0u128, 0u128);
        for partition in &mut self.partitions {
            // Rounding the running sum keeps the total exact.
            partition.rows = listed.filter(|&total| total > 0).zip(rows).map(|(total, rows)| {
                before += u128::from(partition.rows.unwrap_or(0));
                let end = before * u128::from(rows) / u128::from(total);
                (end - std::mem::replace(&mut after, end)) as u64
            });
        }
        if let (Some(old @ 1..), Some(new)) = (self.rows, rows) {
            for nulls in self.columns.iter_mut().filter_map(|column| column.nulls.as_mut()) {
                *nulls = (*nulls as f64 * (new as f64 / old as f64)).round() as u64;
            }
        }
        self.rows = rows;
    }
}

fn unknown(name: &str, names: &[&str]) -> SettingError {
    SettingError::Unknown {
        name: name.to_owned(),
        nearest: nearest(name, names.iter().copied()).map(str::to_owned),
    }
}

fn bad_value(name: &str, value: &str) -> impl FnOnce(&'static str) -> SettingError {
    move |expected| SettingError::BadValue { name: name.to_owned(), value: value.to_owned(), expected }
}

fn unquoted(value: &str) -> &str {
    value.trim().trim_matches(['"', '\'']).trim()
}

fn number(text: &str) -> Option<f64> {
    text.replace('_', "").parse().ok().filter(|number: &f64| number.is_finite())
}

fn integer(text: &str) -> Parsed<i64> {
    let from_float =
        || number(text).filter(|n| n.fract() == 0.0 && n.abs() <= i64::MAX as f64).map(|n| n as i64);
    text.parse().ok().or_else(from_float).ok_or("a whole number")
}

fn whole(text: &str, least: u32, most: u32, expected: &'static str) -> Parsed<u32> {
    integer(text)
        .ok()
        .and_then(|n| u32::try_from(n).ok())
        .filter(|n| (least..=most).contains(n))
        .ok_or(expected)
}

fn count(text: &str) -> Parsed<u64> {
    integer(text).ok().and_then(|n| n.try_into().ok()).ok_or("a whole number from 0 up, or -1 for unknown")
}

fn factor(text: &str) -> Parsed<f64> {
    number(text).filter(|n| (0.0..=1000.0).contains(n)).ok_or("a number from 0 to 1000")
}

fn boolean(text: &str) -> Parsed<bool> {
    match &*text.to_lowercase() {
        "true" | "1" | "on" => Ok(true),
        "false" | "0" | "off" => Ok(false),
        _ => Err("true or false"),
    }
}

fn only_false(text: &str) -> Parsed<bool> {
    boolean(text).ok().filter(|on| !on).ok_or("only false")
}

fn join_mode(text: &str) -> Parsed<JoinMode> {
    match &*text.to_lowercase() {
        "broadcast" | "0" => Ok(JoinMode::Broadcast),
        "shuffle" | "1" => Ok(JoinMode::Partitioned),
        _ => Err("BROADCAST or SHUFFLE"),
    }
}

fn bytes(text: &str) -> Parsed<u64> {
    // Impala reads -1 as "no limit".
    if text == "-1" { Ok(0) } else { parse_bytes(text).ok_or("a size such as 1048576, 512mb or 32gb") }
}

/// Reads a size such as `1000`, `1e9`, `512m` or `1.5GB`. The units are powers of 1024.
pub fn parse_bytes(text: &str) -> Option<u64> {
    let lower = text.trim().to_lowercase();
    let digits = lower.trim_end_matches(char::is_alphabetic);
    let unit = lower[digits.len()..].trim_end_matches("ib").trim_end_matches('b');
    let power = ["", "k", "m", "g", "t", "p"].iter().position(|&known| known == unit)?;
    if let (Ok(exact), 0) = (digits.trim().parse::<i64>(), power) {
        return exact.try_into().ok();
    }
    let size = number(digits.trim())? * 1024f64.powi(power as i32);
    (0.0..=i64::MAX as f64).contains(&size).then_some(size as u64)
}
