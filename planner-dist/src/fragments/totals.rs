//! Adds up what a plan sends and builds.

use planner_core::Settings;
use planner_core::plan::{DistributedPlan, Exchange, Join, JoinMode, NodeId, Operator};

use crate::matching::{Matching, groups_by_keys};

pub(crate) fn add_up(order: &[NodeId], settings: &Settings, result: &mut DistributedPlan) {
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
    result.totals.work = run.map(|&id| work(result, id, settings)).sum();
}

/// What a node costs its busiest host. Exchanges and joins count as in the global search.
fn work(planned: &DistributedPlan, id: NodeId, settings: &Settings) -> Option<f64> {
    let (node, weights) = (&planned.plan[id], &settings.engine().costs);
    let hosts = f64::from(planned.fragments[planned.facts[id].fragment].parallelism.hosts);
    let estimate = |id: NodeId| &planned.facts[id].estimate;
    Some(match &node.op {
        Operator::Exchange(Exchange::Broadcast) => weights.broadcasting(estimate(id).bytes()?),
        Operator::Exchange(_) => weights.shuffling_among(hosts, estimate(id).rows?, estimate(id).bytes()?),
        Operator::Join(join) => {
            let [probe, build] = [0, 1].map(|side| estimate(node.inputs[side]));
            let output = weights.output_row * estimate(id).rows?;
            if join.mode == Some(JoinMode::Partitioned) {
                let matching = Matching::of(settings, join, [probe, build], hosts as u32)?;
                let matched =
                    matching.merging().filter(|_| join.merges).unwrap_or_else(|| matching.hashing());
                (matched[0] + matched[1] + output) / hosts
            } else {
                let probing = weights.probing(probe.rows?, build.rows?, !join.keys.is_empty());
                weights.building(build.rows?, build.bytes()?) + (probing + output) / hosts
            }
        }
        Operator::Aggregate(_) => {
            let (input, groups) = (node.inputs[0], estimate(id));
            let is_scattered = |join: &Join| !join.merges && groups_by_keys(node, join);
            let rows = estimate(input).rows?;
            let scattered =
                if planned.plan[input].op.as_join().is_some_and(is_scattered) { rows } else { 0.0 };
            (weights.building(rows, groups.bytes()?) + weights.regrouping(scattered, groups.rows? / hosts))
                / hosts
        }
        Operator::Scan(_) => weights.probe_row * estimate(id).unfiltered_rows.unwrap_or(0.0) / hosts,
        _ => 0.0,
    })
}
