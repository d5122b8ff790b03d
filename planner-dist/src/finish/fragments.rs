//! Cuts a plan into fragments at its exchanges.

use planner_core::plan::{DistributedPlan, Fragment, NodeId, Operator, Partitioning};

use crate::draft::Draft;

pub(super) fn cut(draft: &Draft<'_>, order: &[NodeId], result: &mut DistributedPlan) {
    let plan = &draft.plan;
    let senders = order
        .iter()
        .filter(|&&id| matches!(plan[id].op, Operator::Exchange(_)))
        .map(|&id| plan[id].inputs[0]);
    for root in senders.chain([plan.root]) {
        let mut fragment = Fragment::default();
        (fragment.root, fragment.partitioning) = (root, draft.placements[root].partitioning());
        if fragment.partitioning != Partitioning::Single {
            fragment.parallelism = result.facts[root].parallelism;
        }
        result.facts[root].fragment = result.fragments.len();
        result.fragments.push(fragment);
    }
    for &id in order.iter().rev().filter(|&&id| !matches!(plan[id].op, Operator::Exchange(_))) {
        for &input in &plan[id].inputs {
            result.facts[input].fragment = result.facts[id].fragment;
        }
    }
}
