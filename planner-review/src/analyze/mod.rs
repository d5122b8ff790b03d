//! Reviews a plan that Impala printed.
//!
//! | Step | Works out |
//! |---|---|
//! | [`structure`] | what the tree implies: parents, fragments and layouts |
//! | [`parallelism`] | the hosts and instances that each node was planned for |
//! | [`hindsight`] | the best size at hand for each node |
//! | [`replay`] | each join's mode again, on Impala's estimates and in hindsight |
//! | [`totals`] | the bytes that are sent and built |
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
mod replay;
mod snippets;
mod structure;
mod totals;
mod verdict;

use planner_core::QueryOptions;

pub use self::better::{Candidate, better_plan};
use self::hindsight::Hindsight;
use self::parallelism::Spreads;
pub(crate) use self::replay::replay_on;
use crate::model::{BetterPlan, RecordedPlan, Review};

/// The options that a plan's text shows. Those that the planner does not know change no join's cost.
pub fn recorded_options(plan: &RecordedPlan) -> QueryOptions {
    let mut options = QueryOptions::default();
    for (name, value) in &plan.options {
        _ = options.set(name, value);
    }
    // Only a plan made with `mt_dop` has join builds; its fragments then tell the value.
    if options.mt_dop == 0 && plan.has_join_builds {
        let headers = plan.nodes.iter().filter_map(|node| node.fragment);
        let per_host = headers.filter_map(|header| Some(header.instances?.div_ceil(header.hosts?)));
        options.mt_dop = per_host.max().unwrap_or(1).min(64);
    }
    options
}

/// Replays and judges a plan. `hosts` is the size of the cluster, and counts only where the text shows none.
pub fn review(plan: RecordedPlan, hosts: Option<u32>, options: QueryOptions) -> Review {
    let mut review = Review { plan, options, ..Review::default() };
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

/// Adds a better plan to a review, and to its verdict.
pub fn recommend(review: &mut Review, plan: BetterPlan) {
    review.better_plan = Some(plan);
    review.verdict = verdict::verdict(review);
}
