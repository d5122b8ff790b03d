//! Broadcast or partitioned: Impala's costs for one join, and the rules that pick between them.

use std::cmp::Ordering;

use planner_core::internal::HASH_TABLE_OVERHEAD;
use planner_core::plan::{Decision, JoinCosts, JoinInput, JoinKind, JoinMode, JoinSize, Reason};
use planner_core::{Engine, QueryOptions};

/// A rule of one's own for a join's mode.
pub trait CostModel: Send + Sync {
    /// The mode of a hash join that may take either and has no hint; `None` leaves it to the built-in costs.
    fn choose(&self, join: &JoinSize) -> Option<JoinMode>;
}

/// Prices one hash join both ways and picks its mode, as Impala 4.0 does.
///
/// ```
/// use planner_core::QueryOptions;
/// use planner_core::plan::{JoinInput, JoinMode, JoinSize};
///
/// let (probe, build) = (JoinInput::new(1e9, 96.0), JoinInput::new(1e6, 46.0));
/// let decision = planner_dist::price_join(&JoinSize::new(probe, build, 10), &QueryOptions::default());
/// assert_eq!(decision.mode, JoinMode::Broadcast);
/// assert_eq!(decision.costs.broadcast, Some(2.0 * 10.0 * 50e6));
/// ```
pub fn price_join(join: &JoinSize, options: &QueryOptions) -> Decision {
    let mut size = *join;
    // Without both sizes Impala never looks at how the inputs are partitioned.
    if size.probe.bytes.is_none() || size.build.bytes.is_none() {
        (size.probe.compatible, size.build.compatible) = (false, false);
    }
    let costs = costs(&size, options);
    let (mode, reason) =
        forced_mode(size.kind, true, size.hint).unwrap_or_else(|| cheaper_mode(&size, &costs, options));
    Decision::new(mode, reason, size, costs)
}

/// The mode of a join that has no choice, or whose choice the query made.
pub(crate) fn forced_mode(
    kind: JoinKind,
    has_keys: bool,
    hint: Option<JoinMode>,
) -> Option<(JoinMode, Reason)> {
    kind.only_mode(has_keys).map(|mode| (mode, Reason::JoinKind)).or(hint.map(|hint| (hint, Reason::Hint)))
}

fn cheaper_mode(size: &JoinSize, costs: &JoinCosts, options: &QueryOptions) -> (JoinMode, Reason) {
    let default = options.default_join_distribution_mode;
    match costs
        .broadcast
        .zip(costs.partitioned)
        .map(|(broadcast, partitioned)| broadcast.total_cmp(&partitioned))
    {
        None => (default, Reason::UnknownStats),
        Some(Ordering::Equal) => (default, Reason::Tie),
        Some(Ordering::Greater) => (JoinMode::Partitioned, Reason::Cheaper),
        Some(Ordering::Less) => match size.build.bytes.and_then(|bytes| broken_limit(bytes, options)) {
            Some((limit, _)) => (JoinMode::Partitioned, limit),
            None => (JoinMode::Broadcast, Reason::Cheaper),
        },
    }
}

/// The limit, and its size, that a broadcast of so many bytes would be over.
pub(crate) fn broken_limit(build_bytes: f64, options: &QueryOptions) -> Option<(Reason, u64)> {
    let limits =
        [(Reason::MemLimit, options.mem_limit), (Reason::BroadcastBytesLimit, options.broadcast_bytes_limit)];
    limits.into_iter().find(|&(_, limit)| limit > 0 && hash_table_bytes(build_bytes) > limit as f64)
}

pub(crate) fn hash_table_bytes(build_bytes: f64) -> f64 {
    (build_bytes * HASH_TABLE_OVERHEAD + 0.5).floor()
}

/// What a hash table takes besides its rows: the buckets, and the chains of rows with equal keys.
pub(crate) fn index_bytes(rows: f64, distinct: f64, engine: &Engine) -> f64 {
    let [bucket, duplicate] =
        [engine.rules.hash_bucket_bytes, engine.rules.hash_duplicate_bytes].map(f64::from);
    let duplicates = if distinct > 1.0 && distinct < rows { rows - distinct } else { 0.0 };
    bucket * power_of_two((3.0 * rows / 2.0).floor()) + duplicate * duplicates
}

pub(crate) fn power_of_two(at_least: f64) -> f64 {
    (at_least as u128).checked_next_power_of_two().map_or(at_least, |power| power as f64)
}

fn costs(size: &JoinSize, options: &QueryOptions) -> JoinCosts {
    let mut costs = JoinCosts::default();
    costs.dop_factor = if options.mt_dop > 1 && options.use_dop_for_costing {
        (options.broadcast_to_partition_factor * f64::from(size.instances_per_host).sqrt().max(1.0)).trunc()
    } else {
        1.0
    };
    // Each cost is linear in the build side: broadcast = copies × R, partitioned = probe sent + passes × R.
    let copies_per_host = 1.0 + costs.dop_factor;
    let copies = f64::from(size.hosts.max(1)) * copies_per_host;
    let passes = if size.build.compatible { 1.0 } else { 2.0 };
    let JoinInput { bytes: probe, compatible, .. } = size.probe;
    let probe_sent = probe.map(|bytes| if compatible { 0.0 } else { bytes });
    costs.broadcast = size.build.bytes.map(|build| copies * build);
    costs.partitioned =
        probe_sent.zip(size.build.bytes).map(|(sent, build)| (sent + passes * build).min(i64::MAX as f64));
    costs.break_even_build_bytes =
        probe_sent.filter(|&sent| sent > 0.0 && copies > passes).map(|sent| sent / (copies - passes));
    let hosts = costs
        .partitioned
        .zip(size.build.bytes)
        .map(|(partitioned, build)| partitioned / (build * copies_per_host));
    costs.most_broadcast_hosts =
        hosts.filter(|hosts| (1.0..f64::INFINITY).contains(hosts)).map(|hosts| hosts as u64);
    costs
}
