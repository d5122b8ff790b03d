//! What-if on a plan that Impala printed: its joins keep their order and sizes, and only their modes can change.

use planner_core::QueryOptions;
use planner_core::plan::Decision;

use crate::analyze::replay_on;
use crate::model::Review;

/// The mode that the join at this position would get under `options`, on `hosts` or else on the recorded cluster.
/// `None` if it is no join, or has no choice.
pub fn decide_again(
    review: &Review,
    at: usize,
    hosts: Option<u32>,
    options: &QueryOptions,
) -> Option<Decision> {
    review.nodes.get(at)?;
    replay_on(review, at, hosts, options).filter(|_| !is_forced(review, at))
}

/// A mode that the costs do not explain comes from a hint, which would hold on any cluster.
fn is_forced(review: &Review, at: usize) -> bool {
    review.nodes[at].replay.is_some_and(|replay| replay.agrees == Some(false))
}

/// What limits the worth of [`decide_again`] on this plan, in sentences.
pub fn replay_notes(review: &Review, gives_hosts: bool) -> Vec<String> {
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
