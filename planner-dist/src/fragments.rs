//! Cuts a distributed plan at its exchanges, and adds up what it sends and builds.

use planner_core::DataType;
use planner_core::plan::{
    DistributedPlan, Exchange, Fragment, JoinMode, NodeFacts, NodeId, Operator, Parallelism, Partitioning,
    Plan,
};

use crate::draft::Draft;
use crate::memory;
use crate::schedule::place;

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
    cut(&draft, &order, &mut result);
    hash_alike(&mut draft.plan, &order);
    for &id in &order {
        let fragment = result.fragments[result.facts[id].fragment].parallelism;
        result.facts[id].build_bytes_per_host = memory::build_bytes_per_host(&draft, &result, id, fragment);
    }
    place(&draft, &order, &mut result);
    (result.plan, result.warnings) = (draft.plan, draft.warnings);
    add_up(&order, &mut result);
    result
}

fn cut(draft: &Draft<'_>, order: &[NodeId], result: &mut DistributedPlan) {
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

/// Equal values of different types hash differently, so all exchanges that meet at a fragment's joins take common types.
fn hash_alike(plan: &mut Plan, order: &[NodeId]) {
    let mut done = slotmap::SecondaryMap::new();
    for &top in order.iter().rev() {
        if done.contains_key(top)
            || plan[top].op.as_join().is_none_or(|join| join.mode != Some(JoinMode::Partitioned))
        {
            continue;
        }
        let (mut exchanges, mut types, mut pending) = (Vec::new(), Vec::<DataType>::new(), vec![top]);
        while let Some(id) = pending.pop() {
            done.insert(id, ());
            match &plan[id].op {
                Operator::Exchange(Exchange::Hash(keys)) => {
                    types.resize(types.len().max(keys.len()), DataType::Null);
                    types
                        .iter_mut()
                        .zip(keys)
                        .for_each(|(common, key)| *common = hashed_type(*common, key.data_type));
                    exchanges.push(id);
                }
                Operator::Exchange(_) => {}
                _ => pending.extend(&plan[id].inputs),
            }
        }
        for id in exchanges {
            if let Operator::Exchange(Exchange::Hash(keys)) = &mut plan[id].op {
                keys.iter_mut().zip(&types).for_each(|(key, common)| key.data_type = *common);
            }
        }
    }
}

/// A chain of joins can link two types that no one comparison could.
fn hashed_type(a: DataType, b: DataType) -> DataType {
    a.common(b).unwrap_or(DataType::Double)
}

pub(crate) fn add_up(order: &[NodeId], result: &mut DistributedPlan) {
    let (mut network, mut build) = (Some(0.0), Some(0.0));
    for &id in order {
        let hosts = f64::from(result.fragments[result.facts[id].fragment].parallelism.hosts);
        let node = &result.plan[id];
        let bytes = |id: NodeId, is_copied: bool| {
            Some(result.facts[id].estimate.bytes()? * if is_copied { hosts } else { 1.0 })
        };
        match &node.op {
            Operator::Join(join) => {
                build = build
                    .zip(bytes(node.inputs[1], join.mode == Some(JoinMode::Broadcast)))
                    .map(|(sum, own)| sum + own);
            }
            Operator::Exchange(exchange) => {
                let sent = bytes(id, *exchange == Exchange::Broadcast);
                network = network.zip(sent).map(|(sum, own)| sum + own);
                result.facts[id].network_bytes = sent;
            }
            _ => {}
        }
    }
    (result.totals.network_bytes, result.totals.build_bytes) = (network, build);
}
