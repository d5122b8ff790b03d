//! The last pass: cuts a plan into fragments, and works out their hosts, memory and totals.

mod cut;
mod memory;
mod schedule;
mod totals;

use planner_core::plan::{DistributedPlan, NodeFacts, Parallelism};

use crate::exchanges::Distributed;
pub(crate) use totals::add_up;

pub(crate) fn cut(Distributed { mut sized, placements, mut decisions }: Distributed<'_>) -> DistributedPlan {
    let order = sized.plan.post_order(sized.plan.root);
    let mut result = DistributedPlan::default();
    result.settings = sized.settings.clone();
    // Ids rise in the order of creation, which gives Impala's: scans, joins, and then what distribution added.
    let mut by_age = order.clone();
    by_age.sort_unstable();
    for (number, id) in by_age.into_iter().enumerate() {
        let mut facts = NodeFacts::default();
        (facts.number, facts.estimate, facts.decision) =
            (number, sized.estimates.take(id), decisions.remove(id));
        facts.parallelism =
            if sized.plan.single_node { Parallelism::default() } else { sized.parallelism[id] };
        result.facts.insert(id, facts);
    }
    cut::at_exchanges(&sized.plan, &placements, &order, &mut result);
    for &id in &order {
        let fragment = result.fragments[result.facts[id].fragment].parallelism;
        result.facts[id].build_bytes_per_host = memory::build_bytes_per_host(&sized, &result, id, fragment);
    }
    schedule::place(&sized, &order, &mut result);
    (result.plan, result.warnings) = (sized.plan, sized.warnings);
    add_up(&order, sized.settings, &mut result);
    result
}
