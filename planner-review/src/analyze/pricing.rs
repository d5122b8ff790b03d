//! A join's mode by the costs of the version that printed the plan.

use std::cmp::Ordering;

use planner_core::QueryOptions;
use planner_core::plan::{Decision, JoinMode, JoinSize, Reason};
use planner_dist::price_join;

use crate::advice::Pricing;

/// As [`price_join`], where a version's costs may differ from Impala 4.0's.
pub(super) fn price(size: &JoinSize, options: &QueryOptions, pricing: Pricing) -> Decision {
    let mut decision = price_join(size, options);
    let (Some(build), Some(partitioned), false) =
        (size.build.bytes, decision.costs.partitioned, pricing == Pricing::USUAL)
    else {
        return decision;
    };
    let hosts = f64::from(size.hosts.max(1));
    let (copies, built) = match pricing.shares_builds {
        true => (hosts, hosts * decision.costs.dop_factor),
        false => (hosts * f64::from(size.instances_per_host), hosts * f64::from(size.instances_per_host)),
    };
    let (broadcast, partitioned) = match pricing.counts_hash_tables {
        true => ((copies + built) * build * pricing.broadcast_scale, partitioned),
        false => (copies * build, partitioned - build),
    };
    let costs = &mut decision.costs;
    (costs.broadcast, costs.partitioned) = (Some(broadcast.trunc()), Some(partitioned));
    (costs.break_even_build_bytes, costs.most_broadcast_hosts) = (None, None);
    if matches!(decision.reason, Reason::JoinKind | Reason::Hint) {
        return decision;
    }
    (decision.mode, decision.reason) = match broadcast.total_cmp(&partitioned) {
        Ordering::Equal => (options.default_join_distribution_mode, Reason::Tie),
        Ordering::Greater => (JoinMode::Partitioned, Reason::Cheaper),
        // Against an endless probe input, only a limit keeps a join from being broadcast.
        Ordering::Less => {
            let mut endless = *size;
            (endless.probe.bytes, endless.probe.compatible) = (Some(f64::MAX), false);
            let limited = price_join(&endless, options);
            (limited.mode, limited.reason)
        }
    };
    decision
}
