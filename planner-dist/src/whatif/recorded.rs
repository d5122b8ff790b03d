//! What-if on a plan that Impala printed: its joins keep their order and sizes, and only their modes can change.

use planner_core::internal::recorded::Review;
use planner_core::internal::sweep::Sweep;
use planner_core::{QueryOptions, Settings};

use super::outline::{Choice, Outline, Step};
use super::{Variation, WhatIfError, explore, summarize};
use crate::review::replay_on;

/// The quantities that the choice of a mode reads besides the sizes.
const VARIABLE: &[&str] =
    &["hosts", "mt_dop", "broadcast_to_partition_factor", "broadcast_bytes_limit", "mem_limit"];

/// Finds each value at which a join of a reviewed plan would change its mode. `hosts` replaces the recorded
/// cluster while something else varies.
pub fn what_if_recorded(
    review: &Review,
    hosts: Option<u32>,
    variation: &Variation,
) -> Result<Sweep, WhatIfError> {
    if !VARIABLE.contains(&&*variation.name) {
        return Err(WhatIfError::NeedsQuery(VARIABLE));
    }
    let outline_at = |step| {
        let mut settings = Settings::default();
        settings.options = review.options.clone();
        variation.set(&mut settings, step)?;
        let hosts = if variation.is_hosts() { Some(settings.hosts) } else { hosts };
        Ok::<_, WhatIfError>(outline(review, hosts, &settings.options))
    };
    // The far end comes first, so that an error names the value that the user wrote.
    outline_at(*variation.steps.end())?;
    let mut sweep = summarize(variation, &explore(variation.steps.clone(), outline_at)?);
    sweep.notes.extend(notes(review, hosts.is_some() || variation.is_hosts()));
    Ok(sweep)
}

fn outline(review: &Review, hosts: Option<u32>, options: &QueryOptions) -> Outline {
    let (mut outline, mut positions) = (Outline::default(), Vec::new());
    for (at, node) in review.plan.nodes.iter().enumerate() {
        let decision = replay_on(review, at, hosts, options).filter(|_| !is_forced(review, at));
        let step = Step {
            inputs: node.inputs().map(|input| positions[input]).collect(),
            scan: node.as_scan().map(|scan| (scan.name().into(), at)),
            join: node.as_join().map(|join| Choice {
                mode: decision.map(|it| it.mode).or(join.mode),
                decision,
                number: Some(node.id),
            }),
            ..Step::default()
        };
        positions.push(outline.add(step));
    }
    outline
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
