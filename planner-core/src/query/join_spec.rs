//! The description of one join that a builder takes.

use crate::error::QueryError;
use crate::expr::Expr;
use crate::plan::{JoinKind, JoinMode};

/// How two relations are joined.
#[derive(Clone, Debug)]
#[must_use]
pub struct JoinSpec {
    pub(super) kind: JoinKind,
    pub(super) on: Vec<Expr>,
    pub(super) hint: Option<JoinMode>,
    pub(super) left_hint: Option<JoinMode>,
    pub(super) straight: bool,
}

impl JoinSpec {
    /// A join without a condition, whose order, sides and mode the planner picks.
    pub fn new(kind: JoinKind) -> Self {
        Self { kind, on: Vec::new(), hint: None, left_hint: None, straight: false }
    }

    /// Adds a condition.
    pub fn on(mut self, condition: Expr) -> Self {
        self.on.push(condition);
        self
    }

    /// Asks for a mode.
    pub fn hint(self, mode: impl Into<Option<JoinMode>>) -> Self {
        Self { hint: mode.into(), ..self }
    }

    /// Asks for a mode for the left relation, should it become a build side. It counts in a first inner join only.
    pub fn left_hint(self, mode: impl Into<Option<JoinMode>>) -> Self {
        Self { left_hint: mode.into(), ..self }
    }

    /// Whether to keep the join as written: the left relation probes and the right one builds.
    pub fn straight(self, straight: bool) -> Self {
        Self { straight, ..self }
    }

    pub(super) fn check_hint(&self) -> Result<(), QueryError> {
        let reason = match self.hint {
            Some(JoinMode::Broadcast) if self.kind.keeps_right() => {
                "every host would return its own copy of the right side's rows"
            }
            Some(JoinMode::Partitioned) if self.kind == JoinKind::Cross => "it has no key to partition by",
            _ => return Ok(()),
        };
        let hint = if self.hint == Some(JoinMode::Broadcast) { "broadcast" } else { "shuffle" };
        Err(QueryError::invalid(
            format!("a {} cannot take a {hint} hint: {reason}", self.kind),
            "remove the hint",
        ))
    }
}
