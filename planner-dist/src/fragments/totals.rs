//! Adds up what a plan sends and builds.

use planner_core::Engine;
use planner_core::plan::{DistributedPlan, Exchange, JoinMode, NodeId, Operator};

pub(crate) fn add_up(order: &[NodeId], engine: &Engine, result: &mut DistributedPlan) {
    let (mut network, mut build) = (Some(0.0), Some(0.0));
    for &id in order {
        let runs = if result.facts[id].reuses.is_some() { 0.0 } else { 1.0 };
        let hosts = f64::from(result.fragments[result.facts[id].fragment].parallelism.hosts);
        let node = &result.plan[id];
        let bytes = |id: NodeId, is_copied: bool| {
            Some(result.facts[id].estimate.bytes()? * if is_copied { hosts } else { 1.0 })
        };
        match &node.op {
            Operator::Join(join) if !join.merges => {
                build = build
                    .zip(bytes(node.inputs[1], join.mode == Some(JoinMode::Broadcast)))
                    .map(|(sum, own)| sum + runs * own);
            }
            Operator::Exchange(exchange) => {
                let sent = bytes(id, *exchange == Exchange::Broadcast);
                network = network.zip(sent).map(|(sum, own)| sum + runs * own);
                result.facts[id].network_bytes = sent;
            }
            _ => {}
        }
    }
    (result.totals.network_bytes, result.totals.build_bytes) = (network, build);
    let run = order.iter().filter(|&&id| result.facts[id].reuses.is_none());
    result.totals.work = run.map(|&id| work(result, id, engine)).sum();
}

/// What a node costs its busiest host. Exchanges and joins count as in the global search.
fn work(planned: &DistributedPlan, id: NodeId, engine: &Engine) -> Option<f64> {
    let (node, weights) = (&planned.plan[id], &engine.costs);
    let hosts = f64::from(planned.fragments[planned.facts[id].fragment].parallelism.hosts);
    let estimate = |id: NodeId| &planned.facts[id].estimate;
    Some(match &node.op {
        Operator::Exchange(Exchange::Broadcast) => weights.broadcasting(estimate(id).bytes()?),
        Operator::Exchange(_) => weights.shuffling_among(hosts, estimate(id).rows?, estimate(id).bytes()?),
        Operator::Join(join) => {
            let (probe, build) = (estimate(node.inputs[0]), estimate(node.inputs[1]));
            let sharers = if join.mode == Some(JoinMode::Partitioned) { hosts } else { 1.0 };
            let table_rows = if join.merges { 0.0 } else { build.rows? / sharers };
            let probing = weights.probing(probe.rows?, table_rows, !join.keys.is_empty());
            let prepared = match weights.sort_row.filter(|_| join.merges) {
                Some(sort_row) => sort_row * (probe.rows? + build.rows?),
                None => weights.building(build.rows?, build.bytes()?),
            };
            prepared / sharers + (probing + weights.output_row * estimate(id).rows?) / hosts
        }
        Operator::Aggregate(_) => {
            weights.building(estimate(node.inputs[0]).rows?, estimate(id).bytes()?) / hosts
        }
        Operator::Scan(_) => weights.probe_row * estimate(id).unfiltered_rows.unwrap_or(0.0) / hosts,
        _ => 0.0,
    })
}
