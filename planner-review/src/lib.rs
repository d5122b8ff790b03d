//! Finds what went wrong with the joins of a plan that an engine recorded, and says what to do about it.
//!
//! | Step | Function | Gives |
//! |---|---|---|
//! | Read | [`read_plans`] | a [`RecordedPlan`] for each plan in a paste; what the text does not show is `None` |
//! | Review | [`review`] | a [`Review`]: its [`Finding`]s, worst first, and a verdict |
//! | Vary | [`decide_again`] | the mode that a join would get on another cluster, or under other options |
//! | Plan again | [`better_plan`], [`recommend`] | a plan of the same query that moves fewer bytes |
//!
//! ```
//! let explain = "02:HASH JOIN [INNER JOIN, BROADCAST]
//! |  hash predicates: s.id = b.id
//! |
//! |--03:EXCHANGE [BROADCAST]
//! |  |
//! |  01:SCAN HDFS [db.big b]
//! |     row-size=80B cardinality=900.00M
//! |
//! 00:SCAN HDFS [db.small s]
//!    row-size=16B cardinality=1.00K";
//!
//! let plan = planner_review::read_plans(explain)?.remove(0);
//! let options = planner_review::recorded_options(&plan);
//! let review = planner_review::review(plan, Some(10), options);
//! assert_eq!(review.findings[0].code, planner_review::FindingCode::WrongSide);
//! # Ok::<(), planner_review::ReadError>(())
//! ```
//!
//! The crate `planner-io` draws a review as text, JSON or HTML.

mod analyze;
mod error;
mod impala;
mod model;
mod whatif;

pub use analyze::{Candidate, better_plan, recommend, recorded_options, review};
pub use error::ReadError;
pub use impala::read::read_plans;
pub use model::{
    BetterPlan, Distribution, Evidence, Figure, Finding, FindingCode, FragmentHeader, Layout, Measured,
    NodeReview, Outcome, RecordedJoin, RecordedNode, RecordedOp, RecordedPlan, RecordedScan, Replay, Review,
    ReviewedFragment, Severity,
};
pub use whatif::{decide_again, replay_notes};
