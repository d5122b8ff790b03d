//! Replaces the costs with a size threshold, as Spark's `autoBroadcastJoinThreshold` is.

mod shop;

use std::error::Error;

use planner_core::Settings;
use planner_core::plan::{JoinMode, JoinSize};
use planner_core::query::QueryBuilder;
use planner_dist::{CostModel, Planner};

struct Threshold {
    bytes: f64,
}

impl CostModel for Threshold {
    fn choose(&self, join: &JoinSize) -> Option<JoinMode> {
        let is_small = join.build.bytes.is_some_and(|bytes| bytes <= self.bytes);
        Some(if is_small { JoinMode::Broadcast } else { JoinMode::Partitioned })
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut query = QueryBuilder::new();
    let root = shop::orders_of_good_customers(&mut query)?;
    let query = query.finish(root)?;

    let by_cost = Planner::new(Settings::with_hosts(10));
    let by_threshold = by_cost.clone().with_cost_model(Threshold { bytes: 10e6 });

    for planner in [by_cost, by_threshold] {
        for decision in planner.plan(&query)?.decisions() {
            println!("{} ({})", decision.mode.name(), decision.reason.name());
        }
    }
    Ok(())
}
