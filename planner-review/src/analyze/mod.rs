//! Reviews a plan that an engine recorded.
//!
//! | Step | Works out |
//! |---|---|
//! | [`structure`] | what the tree implies: parents, fragments and layouts |
//! | [`parallelism`] | the hosts and instances that each node was planned for |
//! | [`hindsight`] | the best size at hand for each node |
//! | [`replay`] | each join's mode again, on the engine's estimates and in hindsight |
//! | [`totals`] | the bytes that are sent and built |
//! | [`time`] | where the run's time went |
//! | [`findings`] | what went wrong, worst first |
//! | [`verdict`], [`caveats`] | the conclusion, and what limits it |
//!
//! A node is named by its position in the plan's list, `at`. Its printed number is `id`.

mod better;
mod caveats;
mod compatibility;
mod findings;
mod hindsight;
mod parallelism;
mod phrases;
mod pricing;
mod replay;
mod snippets;
mod structure;
pub(crate) mod time;
mod totals;
mod verdict;

use std::cmp::Ordering;

use planner_core::QueryOptions;

pub use self::better::{Candidate, better_plan};
use self::hindsight::Hindsight;
use self::parallelism::Spreads;
pub use self::phrases::{percent as format_share, seconds as format_seconds};
pub(crate) use self::replay::replay_on;
use crate::model::{BetterPlan, Outcome, RecordedPlan, Review};

/// A broadcast is advised only up to this share of a process's memory, as its hash table takes several times its
/// bytes and others live beside it.
const SAFE_MEMORY_SHARE: f64 = 0.125;
const USUAL_MEMORY: f64 = (1 << 30) as f64;
const MAX_SAFE_BROADCAST: f64 = (512 << 20) as f64;

/// The options that a plan's text shows. Those that the planner does not know change no join's cost. For an engine
/// that goes by a threshold, `broadcast_bytes_limit` is the largest broadcast to advise.
pub fn recorded_options(plan: &RecordedPlan) -> QueryOptions {
    let mut options = QueryOptions::default();
    for (name, value) in &plan.options {
        _ = options.set(name, value);
    }
    if plan.advice().threshold.is_some() {
        options.broadcast_bytes_limit =
            (plan.memory_bytes.unwrap_or(USUAL_MEMORY) * SAFE_MEMORY_SHARE).min(MAX_SAFE_BROADCAST) as u64;
    }
    options
}

/// Replays and judges a plan. `hosts` is the size of the cluster, and counts only where the text shows none.
pub fn review(plan: RecordedPlan, hosts: Option<u32>, options: QueryOptions) -> Review {
    let (engine, pricing) = (plan.advice().release)(&plan);
    let given = plan.engine.clone().filter(|given| given.language.dialect == engine.language.dialect);
    let mut review = Review {
        plan,
        engine: given.unwrap_or_else(|| engine.into()),
        pricing,
        options,
        ..Review::default()
    };
    structure::derive(&mut review);
    let spreads = Spreads::new(&review, hosts);
    let hindsight = Hindsight::new(&review);
    spreads.record(&mut review);
    replay::replay(&mut review, &spreads, &hindsight);
    totals::add_up(&mut review);
    review.findings = findings::find(&review, &hindsight);
    review.verdict = verdict::verdict(&review);
    review.caveats = caveats::caveats(&review);
    review
}

/// Puts the reviews of one log in order: those that failed, those whose worst problem took longest, then the slowest.
pub fn rank(a: &Review, b: &Review) -> Ordering {
    let key = |review: &Review| {
        let has_failed = matches!(review.plan.outcome, Some(Outcome::Failed(_)));
        let at_stake = review.worst_problem().map(|worst| worst.seconds.or(review.plan.seconds));
        (has_failed, at_stake, review.plan.seconds)
    };
    key(b).partial_cmp(&key(a)).unwrap_or(Ordering::Equal)
}

/// Adds a better plan to a review, and to its verdict.
pub fn recommend(review: &mut Review, plan: BetterPlan) {
    review.better_plan = Some(plan);
    review.verdict = verdict::verdict(review);
}
