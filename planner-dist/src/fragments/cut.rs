//! Cuts a plan into fragments at its exchanges.

use itertools::Itertools;
use planner_core::distribution::Distribution;
use planner_core::plan::{DistributedPlan, Fragment, NodeId, Operator, Partitioning, Plan};

use crate::placement::Placements;

/// A node that several exchanges read heads one fragment, which sends to them all.
pub(super) fn at_exchanges(
    plan: &Plan,
    placements: &Placements,
    order: &[NodeId],
    result: &mut DistributedPlan,
) {
    let senders = order
        .iter()
        .filter(|&&id| matches!(plan[id].op, Operator::Exchange(_)))
        .map(|&id| plan[id].inputs[0]);
    for root in senders.unique().chain([plan.root]) {
        let mut fragment = Fragment::default();
        fragment.root = root;
        fragment.partitioning = match &placements[root] {
            Distribution::Single => Partitioning::Single,
            Distribution::Hash(hashing) => Partitioning::Hash(hashing.keys().to_vec()),
            _ => Partitioning::Random,
        };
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
