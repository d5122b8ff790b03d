//! Finds what went wrong with the joins of a plan that an engine recorded, and says what to do about it.
//!
//! | Step | Function | Gives |
//! |---|---|---|
//! | Read | [`read_plans`] | a [`RecordedPlan`] for each plan in a paste; what the text does not show is `None` |
//! | | `EventLog` | the same for an event log of Spark's on disk, which it streams; needs the feature `files` |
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
//! The model and the findings are the same for Impala and Spark. Each engine has a reader, and a table of its words
//! and remedies.
//!
//! The crate `planner-io` draws a review as text, JSON or HTML.

mod advice;
mod analyze;
mod error;
mod impala;
mod model;
mod paste;
mod spark;
mod whatif;

pub use analyze::{
    Candidate, better_plan, format_seconds, format_share, rank, recommend, recorded_options, review,
};
pub use error::ReadError;
pub use model::{
    Application, BetterPlan, Evidence, Execution, Failure, Figure, FilterRun, Finding, FindingCode,
    FragmentHeader, JoinAlgorithm, Measured, NodeReview, Outcome, RecordedJoin, RecordedNode, RecordedOp,
    RecordedPlan, RecordedScan, Recorder, Replay, Review, ReviewedFragment, Routing, Severity, Timing,
};
#[cfg(feature = "files")]
pub use spark::log::EventLog;
pub use whatif::{decide_again, decide_by_threshold, replay_notes, threshold_option};

/// The plans in a text, in order: Impala's EXPLAIN, profile or summary, or Spark's EXPLAIN or event log, told apart
/// by content. Of a log it gives the queries that have a join, which may be none.
pub fn read_plans(text: &str) -> Result<Vec<RecordedPlan>, ReadError> {
    if spark::log::is_log(text) {
        return spark::log::read_plans(text);
    }
    let of_spark = if text.contains("+-") || text.contains("==") {
        spark::explain::read_plans(text)
    } else {
        Vec::new()
    };
    if !of_spark.is_empty() {
        return Ok(of_spark);
    }
    let is_sparks = text.contains("Plan ==")
        || text.contains("+- Relation")
        || text.contains("WholeStageCodegen subtrees");
    impala::read::read_plans(text).map_err(|error| if is_sparks { ReadError::NoPhysicalPlan } else { error })
}
