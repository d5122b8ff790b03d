//! Impala's words and remedies, and how its versions price a join.

use planner_core::Engine;

use crate::advice::{Advice, Pricing, Remedy};
use crate::model::{RecordedPlan, Severity};

/// Without `STRAIGHT_JOIN` a hint is lost when its table moves, or lands on the other table.
const SHUFFLE: &[&str] = &["SELECT STRAIGHT_JOIN ... FROM {probe} {join} /* +SHUFFLE */ {build}{on} ..."];

pub(crate) static ADVICE: Advice = Advice {
    name: "Impala",
    host: "host",
    instance: "instance",
    release,
    threshold: None,
    shows_numbers: true,
    assumed_hosts: 3,
    wrong_mode_factor: 1.25,
    skew_factor: 4.0,
    scan_skew: Severity::Problem,
    min_share: 0.0,
    broadcast: Remedy {
        advice: "broadcast the build side, so that the probe side stays where it is.",
        paste: &["SELECT STRAIGHT_JOIN ... FROM {probe} {join} /* +BROADCAST */ {build}{on} ..."],
    },
    partition: Remedy {
        advice: "partition the join, so that each host holds only its share.",
        paste: SHUFFLE,
    },
    swap: Remedy { advice: "put the larger side first, so that the smaller one builds.", paste: SHUFFLE },
    reorder: Remedy {
        advice: "do the selective join first.",
        paste: &["SELECT STRAIGHT_JOIN ... FROM {first} JOIN {selective}{on} JOIN ..."],
    },
    split_skew: None,
    spill: Remedy { advice: "raise MEM_LIMIT, or select fewer columns of its build side.", paste: &[] },
    filter_wait: Some("SET RUNTIME_FILTER_WAIT_TIME_MS={millis};"),
    filter_size: Some("SET RUNTIME_FILTER_MIN_SIZE=16mb;"),
    where_sizes_are: "A profile has it, as has an EXPLAIN after SET EXPLAIN_LEVEL=2 if the tables have statistics.",
    where_hosts_are: "Give --hosts N, or SET EXPLAIN_LEVEL=2 before the EXPLAIN.",
    assumed_row_sizes: "The text has no row sizes, so 64 bytes a row are assumed. A whole profile has them.",
};

fn release(plan: &RecordedPlan) -> (Engine, Pricing) {
    // An EXPLAIN names no version, but only 4.4 and later print what runtime filters leave.
    let shows_filtered_rows =
        plan.nodes.iter().flat_map(|node| &node.details).any(|line| line.contains("filtered from"));
    let version = plan.version.unwrap_or(if shows_filtered_rows { (4, 5) } else { (4, 0) });
    let scale = plan.option("broadcast_cost_scale_factor").and_then(|factor| factor.parse().ok());
    let pricing = Pricing {
        counts_hash_tables: version >= (2, 8),
        shares_builds: version >= (4, 0),
        broadcast_scale: scale.filter(|scale| (0.0..1e9).contains(scale)).unwrap_or(1.0),
    };
    (if version >= (4, 4) { Engine::impala_4_5() } else { Engine::impala() }, pricing)
}
