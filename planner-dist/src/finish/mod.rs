//! Turns a distributed draft into the finished plan: fragments, their hosts, memory and totals.

mod fragments;
mod hash_types;
mod memory;
mod schedule;
mod totals;

use planner_core::plan::{DistributedPlan, NodeFacts, Parallelism};

use crate::draft::Draft;
pub(crate) use memory::index_bytes;
pub(crate) use totals::add_up;

pub(crate) fn finish(mut draft: Draft<'_>) -> DistributedPlan {
    let order = draft.plan.post_order(draft.plan.root);
    let mut result = DistributedPlan::default();
    result.settings = draft.settings.clone();
    // Ids rise in the order of creation, which gives Impala's: scans, joins, and then what distribution added.
    let mut by_age = order.clone();
    by_age.sort_unstable();
    for (number, id) in by_age.into_iter().enumerate() {
        let mut facts = NodeFacts::default();
        (facts.number, facts.estimate, facts.decision) =
            (number, draft.estimates.take(id), draft.decisions.remove(id));
        facts.parallelism =
            if draft.plan.single_node { Parallelism::default() } else { draft.parallelism[id] };
        result.facts.insert(id, facts);
    }
    fragments::cut(&draft, &order, &mut result);
    hash_types::hash_alike(&mut draft.plan, &order);
    for &id in &order {
        let fragment = result.fragments[result.facts[id].fragment].parallelism;
        result.facts[id].build_bytes_per_host = memory::build_bytes_per_host(&draft, &result, id, fragment);
    }
    schedule::place(&draft, &order, &mut result);
    (result.plan, result.warnings) = (draft.plan, draft.warnings);
    add_up(&order, &mut result);
    result
}
