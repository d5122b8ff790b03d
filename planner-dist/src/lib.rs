//! A distributed join planner: join order, broadcast or partitioned, fragments and instances.

mod baseline;
mod cost;
mod distribute;
mod draft;
mod fragments;
mod invert;
mod lower;
mod memory;
mod planner;
mod review;
mod search;
mod small_query;
mod warnings;
mod whatif;

pub use cost::{CostModel, price_join};
pub use planner::{PlanError, Planner};

/// Shared with the planner's other crates. Not part of the API: it may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::baseline::impalas_plan;
    pub use crate::review::{Candidate, better_plan, recorded_options, replay_on, review};
    pub use crate::whatif::{Variation, WhatIfError, changes, what_if, what_if_recorded};
}
