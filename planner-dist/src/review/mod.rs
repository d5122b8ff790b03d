//! Reviews a plan that Impala printed.
//!
//! ```text
//! recorded plan ─► structure ─► widths ─► replay ─► findings ─► verdict
//!                  (fragments,  (hosts,   (each join, on estimates
//!                   layouts)    instances) and in hindsight)
//! ```

mod better;
mod compatibility;
mod findings;
mod hindsight;
mod replay;
mod structure;
mod verdict;
mod width;

use planner_core::QueryOptions;
use planner_core::internal::recorded::{BetterPlan, RecordedPlan, Review};

pub use self::better::{Candidate, better_plan};
use self::hindsight::Hindsight;
pub use self::replay::replay_on;
use self::width::Widths;

/// The options that a plan's text shows. Those that the planner does not know change no join's cost.
pub fn recorded_options(plan: &RecordedPlan) -> QueryOptions {
    let mut options = QueryOptions::default();
    for (name, value) in &plan.options {
        _ = options.set(name, value);
    }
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
    let widths = Widths::new(&review, hosts);
    let hindsight = Hindsight::new(&review);
    widths.record(&mut review);
    replay::replay(&mut review, &widths, &hindsight);
    review.findings = findings::find(&review, &hindsight);
    (review.verdict, review.caveats) = (verdict::verdict(&review), verdict::caveats(&review));
    review
}

/// Adds a better plan to a review, and to its verdict.
pub fn recommend(review: &mut Review, plan: BetterPlan) {
    review.better_plan = Some(plan);
    review.verdict = verdict::verdict(review);
}
