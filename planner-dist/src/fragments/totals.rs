//! Adds up what a plan sends and builds.

use planner_core::Engine;
use planner_core::plan::{DistributedPlan, Exchange, JoinMode, NodeId, Operator};

use crate::cost::{building, probing};

pub(crate) fn add_up(order: &[NodeId], engine: &Engine, result: &mut DistributedPlan) {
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
    result.totals.work = order.iter().map(|&id| work(result, id, engine)).sum();
}

/// What an exchange or a join costs its busiest host, as the global search counts it.
fn work(planned: &DistributedPlan, id: NodeId, engine: &Engine) -> Option<f64> {
    let (node, weights) = (&planned.plan[id], &engine.costs);
    let hosts = f64::from(planned.fragments[planned.facts[id].fragment].parallelism.hosts);
    let estimate = |id: NodeId| &planned.facts[id].estimate;
    Some(match &node.op {
        Operator::Exchange(Exchange::Broadcast) => weights.broadcast_byte * estimate(id).bytes()?,
        Operator::Exchange(_) => weights.shuffled_byte * estimate(id).bytes()? / hosts,
        Operator::Join(join) => {
            let (probe, build) = (estimate(node.inputs[0]), estimate(node.inputs[1]));
            let sharers = if join.mode == Some(JoinMode::Partitioned) { hosts } else { 1.0 };
            let looped = build.rows.filter(|_| join.keys.is_empty());
            building(weights, build.rows?, build.bytes()?) / sharers
                + probing(weights, probe.rows?, looped, estimate(id).rows?) / hosts
        }
        _ => 0.0,
    })
}
