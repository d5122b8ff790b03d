//! A distributed join planner: join order, broadcast or partitioned, fragments and instances.

mod cost;
mod distribute;
mod draft;
mod fragments;
mod invert;
mod lower;
mod memory;
mod planner;
mod small_query;
mod warnings;

pub use cost::{CostModel, price_join};
pub use planner::{PlanError, Planner};
