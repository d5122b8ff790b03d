//! What-if on a plan that Impala printed: its joins keep their order and sizes, and only their modes can change.

use planner_core::Settings;
use planner_core::internal::sweep::Sweep;
use planner_dist::{FixedNode, Variation, WhatIfError, what_if_fixed};

use crate::analyze::replay_on;
use crate::model::Review;

/// Finds each value at which a join of a reviewed plan would change its mode. `hosts` replaces the recorded
/// cluster while something else varies.
pub fn what_if(review: &Review, hosts: Option<u32>, variation: &Variation) -> Result<Sweep, WhatIfError> {
    let mut settings = Settings::default();
    settings.options = review.options.clone();
    let mut sweep = what_if_fixed(&settings, variation, |settings| {
        let hosts = if variation.is_hosts() { Some(settings.hosts) } else { hosts };
        (0..review.nodes.len()).map(|at| fixed_node(review, at, hosts, settings)).collect()
    })?;
    sweep.notes.extend(notes(review, hosts.is_some() || variation.is_hosts()));
    Ok(sweep)
}

fn fixed_node(review: &Review, at: usize, hosts: Option<u32>, settings: &Settings) -> FixedNode {
    let (node, mut fixed) = (&review.plan.nodes[at], FixedNode::default());
    fixed.inputs = node.inputs().collect();
    fixed.alias = node.as_scan().map(|scan| scan.name().to_owned());
    if let Some(join) = node.as_join() {
        fixed.join_number = Some(node.id);
        fixed.decision = replay_on(review, at, hosts, &settings.options).filter(|_| !is_forced(review, at));
        fixed.mode = fixed.decision.map(|decision| decision.mode).or(join.mode);
    }
    fixed
}

/// A mode that the costs do not explain comes from a hint, which would hold on any cluster.
fn is_forced(review: &Review, at: usize) -> bool {
    review.nodes[at].replay.is_some_and(|replay| replay.agrees == Some(false))
}

fn notes(review: &Review, gives_hosts: bool) -> Vec<String> {
    let mut notes =
        vec!["A pasted plan keeps its join order and its sizes, which Impala printed rounded.".to_owned()];
    let hash_joins = review
        .plan
        .nodes
        .iter()
        .enumerate()
        .filter(|(_, node)| node.as_join().is_some_and(|join| join.is_hash));
    for (at, node) in hash_joins {
        let fault = match review.nodes[at].replay {
            None => "has no mode to change",
            Some(_) if is_forced(review, at) => "keeps its mode, which looks like a hint's",
            Some(replay) if replay.decision.costs.partitioned.is_none() => {
                "cannot be priced: the text lacks its sizes. SET EXPLAIN_LEVEL=2 shows them, for tables with statistics"
            }
            Some(replay) if !replay.knows_hosts && !gives_hosts => "is priced on guessed hosts: give --hosts",
            Some(_) => continue,
        };
        notes.push(format!("Join {:02} {fault}.", node.id));
    }
    if review.plan.is_cut_off {
        notes.push("The text is cut off, so joins may be missing.".to_owned());
    }
    notes
}
