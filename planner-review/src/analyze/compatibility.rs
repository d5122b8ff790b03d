//! Whether a join's input was already partitioned by its keys, as far as printed names can tell.

use std::collections::BTreeSet;

use planner_core::plan::JoinMode;

use super::structure::{names_match, sides};
use crate::model::{RecordedOp, Review};

/// What the text says about one input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Compatible {
    No,
    /// Equalities lower down tie the names together. But one name can stand for several columns.
    Probably,
    Yes,
}

/// The answers for a join's probe and build inputs.
pub(super) fn compatibility(review: &Review, at: usize) -> [Compatible; 2] {
    let node = &review.plan.nodes[at];
    let Some(join) = node.as_join() else { return [Compatible::No; 2] };
    let inputs = [node.first_input, node.other_inputs.first().copied()];
    let stays = inputs.map(|input| input.is_some_and(|input| !review.plan.nodes[input].is_exchange()));
    let below = sides(&review.plan, at);
    [0, 1].map(|side| {
        let by_name = || below[side].map_or(Compatible::No, |input| by_name(review, input, &join.keys, side));
        match join.planned_mode() {
            Some(JoinMode::Partitioned) if stays[side] => Compatible::Yes,
            // Two compatible inputs whose keys differ in order: the build input is moved all the same.
            Some(JoinMode::Partitioned) if side == 1 && stays[0] => by_name().min(Compatible::Probably),
            Some(JoinMode::Partitioned) => Compatible::No,
            _ => by_name(),
        }
    })
}

fn by_name(review: &Review, input: usize, keys: &[[String; 2]], side: usize) -> Compatible {
    let Some(layout) = &review.nodes[input].layout else { return Compatible::No };
    let abilities = &review.engine.abilities;
    let below = review.plan.subtree(input);
    // The sort below an analytic renames every column, which hides the partition from what follows.
    let is_sorted = below.clone().any(|at| {
        review.plan.nodes[at].op == RecordedOp::Analytic
            && review.nodes[at].fragment == review.nodes[input].fragment
    });
    if layout.as_hash().is_none() || (is_sorted && !abilities.keeps_partitioning_through_sorts) {
        return Compatible::No;
    }
    let lines_up = |equalities: &[&[String; 2]]| {
        let are_equal = |key: &String, hashed: &String| {
            equals_of(hashed, equalities).iter().any(|name| names_match(name, key))
        };
        let keys = keys.iter().map(|key| (&key[side], false));
        layout.alignment(keys, &are_equal, abilities.joins_on_partial_keys).is_some()
    };
    if lines_up(&[]) {
        return Compatible::Yes;
    }
    let joins = review.plan.nodes[below].iter().filter_map(|node| node.as_join());
    if lines_up(&Vec::from_iter(joins.flat_map(|join| &join.keys))) {
        Compatible::Probably
    } else {
        Compatible::No
    }
}

fn equals_of<'a>(name: &'a str, equalities: &[&'a [String; 2]]) -> BTreeSet<&'a str> {
    let (mut class, mut pending) = (BTreeSet::new(), vec![name]);
    while let Some(name) = pending.pop() {
        if class.insert(name) {
            let pairs = equalities.iter().flat_map(|[a, b]| [(a, b), (b, a)]);
            pending.extend(pairs.filter(|(from, _)| names_match(from, name)).map(|(_, to)| &**to));
        }
    }
    class
}
