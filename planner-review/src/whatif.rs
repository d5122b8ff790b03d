//! What-if on a plan that an engine recorded: its joins keep their order and sizes, and only their modes can change.

use planner_core::QueryOptions;
use planner_core::plan::{Decision, JoinMode, Reason};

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

/// The name of the option below whose size the engine broadcasts, if it chooses that way.
pub fn threshold_option(review: &Review) -> Option<&'static str> {
    Some(review.plan.advice().threshold.as_ref()?.option.0)
}

/// The mode that the join at this position would get if that option were so many bytes, and the engine knew the sizes.
pub fn decide_by_threshold(review: &Review, at: usize, bytes: f64) -> Option<Decision> {
    let mut decision = decide_again(review, at, None, &review.options)?;
    if decision.reason != Reason::JoinKind {
        let is_under = decision.size.build.bytes? <= bytes;
        decision.mode = if is_under { JoinMode::Broadcast } else { JoinMode::Partitioned };
    }
    Some(decision)
}

/// A mode that the costs do not explain comes from a hint, which would hold on any cluster.
fn is_forced(review: &Review, at: usize) -> bool {
    review.nodes[at].replay.is_some_and(|replay| replay.agrees == Some(false))
}

/// What limits the worth of [`decide_again`] on this plan, in sentences.
pub fn replay_notes(review: &Review, gives_hosts: bool) -> Vec<String> {
    let advice = review.plan.advice();
    let mut notes = vec![match review.is_replayed() {
        true => format!(
            "A pasted plan keeps its join order and its sizes, which {} printed rounded.",
            advice.name
        ),
        false => format!(
            "A recorded plan keeps its join order and its sizes. {} chooses by a threshold, not by cost: where \
             anything else varies, these are the modes that a hint should ask for.",
            advice.name
        ),
    }];
    let hash_joins = review
        .plan
        .nodes
        .iter()
        .enumerate()
        .filter(|(_, node)| node.as_join().is_some_and(|join| join.has_keys()));
    for (at, node) in hash_joins {
        let fault = match review.nodes[at].replay {
            None => "has no mode to change.".to_owned(),
            Some(_) if is_forced(review, at) => "keeps its mode, which looks like a hint's.".to_owned(),
            Some(replay) if replay.decision.costs.partitioned.is_none() => {
                format!("cannot be priced, as a size is missing. {}", advice.where_sizes_are)
            }
            Some(replay) if !replay.knows_hosts && !gives_hosts => {
                "is priced on guessed hosts: give --hosts.".to_owned()
            }
            Some(_) => continue,
        };
        notes.push(format!("Join {:02} {fault}", node.id));
    }
    if review.plan.is_cut_off {
        notes.push("The text is cut off, so joins may be missing.".to_owned());
    }
    notes
}
