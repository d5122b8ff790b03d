//! Writes a plan as SQL that makes an engine follow it.
//!
//! The plan is walked bottom-up. Each node adds a clause to the open `SELECT` of its input (a [`block::Block`]).
//! Where SQL's order of clauses does not allow that, the block is closed as a `WITH` view, and a new one
//! reads it. So a left-deep run of joins becomes one `FROM`, and the text never nests.

mod aggregates;
mod block;
mod dialect;
mod error;
mod expr;
mod factor;
mod functions;
mod joins;
mod liveness;
mod names;
mod select;
mod steering;
mod unions;
mod views;
mod writer;

use std::fmt;

use planner_core::plan::{DistributedPlan, NodeId, Warning};

use dialect::Dialect;
pub use error::WriteError;

/// A plan as SQL. It prints as a script: the settings, then the query.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct WrittenSql {
    /// The `SET` statements that must run before the query, without semicolons.
    pub settings: Vec<String>,
    /// The query, without a semicolon.
    pub query: String,
    /// The parts of the plan that the engine cannot be told to follow.
    pub warnings: Vec<Warning>,
}

impl fmt::Display for WrittenSql {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.settings.iter().chain([&self.query]).try_for_each(|statement| writeln!(f, "{statement};"))
    }
}

/// Writes a plan as a query with the original's rows and columns, and the plan's joins.
///
/// With `node`, the query returns that node's rows instead: those of all its instances together. A
/// broadcast exchange returns each row once, and a pre-aggregation each group once.
///
/// # Errors
///
/// If `node` is not of this plan, or the plan has an operator that SQL cannot express or is not valid.
pub fn write_sql(
    plan: &DistributedPlan,
    dialect: planner_core::Dialect,
    node: Option<NodeId>,
) -> Result<WrittenSql, WriteError> {
    let dialect = Dialect::of(dialect);
    let root = node.unwrap_or(plan.plan.root);
    plan.plan.get(root).ok_or(WriteError::NoSuchNode)?;
    let output = node.is_none().then_some(&plan.plan.output[..]);
    let (query, mut warnings) = writer::Writer::new(plan, dialect, root, output).write()?;
    warnings.extend(steering::warnings(plan, dialect, root));
    Ok(WrittenSql { settings: steering::settings(plan, dialect, root, &query), query, warnings })
}
