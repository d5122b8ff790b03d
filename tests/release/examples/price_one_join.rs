//! Prices one join from rows, widths and a cluster, with no catalog and no query.

use planner_core::QueryOptions;
use planner_core::plan::{JoinInput, JoinSize};
use planner_dist::price_join;

fn main() {
    let probe = JoinInput::new(600e6, 46.0);
    let build = JoinInput::new(15e6, 42.0);

    for hosts in [10, 40] {
        let decision = price_join(&JoinSize::new(probe, build, hosts), &QueryOptions::default());
        let gigabytes = |bytes: Option<f64>| bytes.map_or(f64::NAN, |bytes| bytes / 1e9);
        println!(
            "{hosts} hosts: {} (broadcast {:.1} GB, partitioned {:.1} GB; equal at a build side of {:.2} GB)",
            decision.mode.name(),
            gigabytes(decision.costs.broadcast),
            gigabytes(decision.costs.partitioned),
            gigabytes(decision.costs.break_even_build_bytes),
        );
    }
}
