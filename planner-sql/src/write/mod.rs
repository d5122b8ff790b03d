//! Writes a plan as SQL that makes an engine follow it.
//!
//! The plan is walked bottom-up. Each node adds a clause to the open `SELECT` of its input (a [`block::Block`]).
//! Where SQL's order of clauses does not allow that, the block is closed as a `WITH` view, and a new one
//! reads it. So a left-deep run of joins becomes one `FROM`, and the text never nests.

mod aggregates;
mod block;
mod clauses;
mod error;
mod expr;
mod factor;
mod functions;
mod joins;
mod liveness;
mod named_views;
mod names;
mod script;
mod select;
mod steering;
mod unions;
mod views;
mod words;
mod writer;

use std::fmt;

use planner_core::Dialect;
use planner_core::plan::{DistributedPlan, NodeId, Warning, WarningCode};

pub use error::WriteError;
pub(crate) use expr::direction;

use crate::dialect::Rules;

/// A plan as SQL. It prints as a script: the settings, then the query.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct WrittenSql {
    /// The `SET` statements that must run before the query, without semicolons.
    pub settings: Vec<String>,
    /// The query, or the statement that holds it, without a semicolon.
    pub query: String,
    /// What the engine cannot be told, what was left out, and what it might have read otherwise.
    pub warnings: Vec<Warning>,
    /// The rest of the user's script that goes before all this, as it was written.
    pub before: String,
    /// The same after it.
    pub after: String,
}

impl fmt::Display for WrittenSql {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let statements = self.settings.iter().chain([&self.query]).map(|statement| (statement, ";"));
        let parts = [(&self.before, "")].into_iter().chain(statements).chain([(&self.after, "")]);
        parts.filter(|(text, _)| !text.is_empty()).try_for_each(|(text, end)| writeln!(f, "{text}{end}"))
    }
}

/// Writes a plan as a query with the original's rows and columns, and the plan's joins.
///
/// With `node`, the query returns that node's rows instead: those of all its instances together. A
/// broadcast exchange returns each row once, and a pre-aggregation each group once.
///
/// # Errors
///
/// If `node` is not of this plan, or the plan has an operator that SQL cannot express, has only a likeness of
/// some construct of its query, or is not valid.
pub fn write_sql(
    plan: &DistributedPlan,
    dialect: Dialect,
    node: Option<NodeId>,
) -> Result<WrittenSql, WriteError> {
    let _span = tracing::debug_span!("print_sql", ?dialect).entered();
    let (rules, provenance) = (Rules::of(dialect), plan.plan.columns.provenance());
    let root = node.unwrap_or(plan.plan.root);
    plan.plan.get(root).ok_or(WriteError::NoSuchNode)?;
    if let Some(construct) = &provenance.approximation {
        return Err(WriteError::Approximation(construct.clone()));
    }
    let output = node.is_none().then_some(&plan.plan.output[..]);
    let (query, mut warnings) = writer::Writer::new(plan, rules, root, output).write()?;
    warnings.extend(steering::warnings(plan, rules, root));
    let (read, engine) = (Rules::of(provenance.dialect), format!("{dialect:?}").to_lowercase());
    let differences = provenance.differences.iter().filter(|(other, _)| *other == dialect).map(|(_, construct)| {
        format!("{construct} was read as in {}, and means something else in {}; name it with --engine {engine}", read.name, rules.name)
    });
    let untranslated = (!read.is_modelled && read.dialect != dialect)
        .then(|| format!("the expressions are {}'s, and were not translated for {}", read.name, rules.name));
    warnings
        .extend(differences.chain(untranslated).map(|message| Warning::new(WarningCode::Ignored, message)));
    let settings = steering::settings(plan, rules, root, &query);
    Ok(WrittenSql { settings, query, warnings, before: String::new(), after: String::new() })
}
