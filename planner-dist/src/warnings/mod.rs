//! Points out where a plan, correct as it is, rests on guesses or may run out of memory.

mod joins;
mod skew;
mod statistics;

use planner_core::plan::{DistributedPlan, Warning, WarningCode};

pub(crate) fn add(plan: &mut DistributedPlan) {
    let mut nodes = plan.plan.post_order(plan.plan.root);
    let skewed = skew::check(plan, &nodes);
    nodes.sort_unstable_by_key(|&id| plan.facts[id].number);
    let mut found = statistics::check(plan, &nodes);
    for &id in &nodes {
        found.extend(joins::over_limit(plan, id));
        found.extend(joins::unused_hint(plan, id));
    }
    found.extend(skewed);
    if plan.settings.options.compute_processing_cost {
        let message = "compute_processing_cost is not modelled: Impala makes the same joins, on other numbers of instances";
        found.push(Warning::new(WarningCode::Ignored, message));
    }
    plan.warnings.append(&mut found);
}
