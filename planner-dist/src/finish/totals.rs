//! Adds up what a plan sends and builds.

use planner_core::plan::{DistributedPlan, Exchange, JoinMode, NodeId, Operator};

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
