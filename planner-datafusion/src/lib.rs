//! Chooses the order, sides and modes of [DataFusion](datafusion)'s joins, on one machine or on workers.
//!
//! ```
//! use datafusion::execution::SessionStateBuilder;
//! use datafusion::prelude::SessionContext;
//! use planner_datafusion::{JoinPlanner, JoinPlannerExt};
//!
//! let state = SessionStateBuilder::new().with_default_features().with_join_planner(JoinPlanner::new()).build();
//! let context = SessionContext::from(state);
//! ```
//!
//! A physical plan goes in, directly after DataFusion's `join_selection`, and one with the same schema and the same
//! rows comes out. What the planner cannot handle stays as it is, and `EXPLAIN` and [`tracing`] say why.
//!
//! | Step | From | To |
//! |---|---|---|
//! | `translate` | DataFusion's plan | the planner's, for its estimator and its verifier |
//! | `region` | joins that may be reordered | a [`JoinGraph`](planner_dist::search::JoinGraph) |
//! | `build` | the [`JoinTree`](planner_dist::search::JoinTree) that the search returns | DataFusion's joins |
//! | [`verify`] | the finished plan | a proof that its exchanges bring the right rows together |
//!
//! DataFusion's left input builds, where the planner's first input probes. `CollectLeft` is a broadcast.

mod build;
#[cfg(feature = "distributed")]
mod distributed;
mod estimates;
mod explain;
mod exprs;
mod join;
mod names;
mod region;
mod report;
mod rule;
mod session;
mod translate;
mod verify;

#[cfg(feature = "distributed")]
pub use distributed::Traffic;
pub use rule::JoinPlanner;
pub use session::JoinPlannerExt;
pub use verify::verify;

type Exec = std::sync::Arc<dyn datafusion::physical_plan::ExecutionPlan>;
