//! What is said about each edit, and about each statement that is left alone.

use std::fmt::{self, Display};

use itertools::Itertools;
use planner_core::internal::format_bytes;
use planner_core::plan::{JoinMode, WarningCode};
use planner_sql::edit::{Obstacle, Outline};
use planner_sql::{SqlError, SqlErrorKind};

use super::analysis::HintSite;
use super::choose::{Costs, Refusal};
use super::follow::Arrangement;

/// An edit and what it should save, or why there is none. It displays as `file:line: message`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HintNote {
    /// The name of the script.
    pub file: String,
    /// The line of the `SELECT`, or of what could not be read, from 1.
    pub line: usize,
    /// For a person.
    pub message: String,
    /// For an edit, what it should save.
    pub saving: Option<Saving>,
    /// For a statement that could not be read or sized, the kind of warning that this is.
    pub code: Option<WarningCode>,
}

/// Estimates for the joins of one `SELECT`: as the engine runs them before the edit, and after it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Saving {
    /// The bytes that all hosts receive, uncompressed.
    pub network_bytes: [f64; 2],
    /// The work of the busiest host, in the unit of the engine's cost weights.
    pub work: [f64; 2],
    /// Whether the edit removes a broadcast that is over one of the engine's limits.
    pub averts_failure: bool,
}

impl Saving {
    pub(super) fn new(before: &Costs, after: &Costs) -> Self {
        let costs = [before.expected, after.expected];
        Self {
            network_bytes: costs.map(|cost| cost.network_bytes),
            work: costs.map(|cost| cost.work),
            averts_failure: costs[1].failures < costs[0].failures,
        }
    }
}

impl Display for Saving {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [before, after] = self.network_bytes.map(|bytes| format_bytes(Some(bytes)));
        write!(f, "expected to move {after} in place of {before}")?;
        match self.work[0] / self.work[1] {
            _ if self.averts_failure => write!(f, ", and no longer to fail on a broadcast that is too large"),
            factor => write!(f, ", with {factor:.1} times less work in the joins"),
        }
    }
}

impl Display for HintNote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = format!("{}:{}: {}", self.file, self.line, self.message);
        f.write_str(&line.replace(char::is_control, " "))?;
        self.saving.map_or(Ok(()), |saving| write!(f, ": {saving}"))
    }
}

/// Why a statement or a block is left alone.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Reason {
    Unread(SqlError),
    Unplanned(String),
    NoJoin,
    Obstacle(Obstacle),
    UnreadUse,
    Simplified,
    LimitWithoutOrder,
    NoStatistics {
        table: String,
        command: Option<String>,
    },
    /// With what fixes the order of its tables.
    Refused(Refusal, Option<Obstacle>),
    /// The edited text was read again, and did not hold up.
    Unconfirmed,
}

impl Reason {
    pub fn code(&self) -> Option<WarningCode> {
        match self {
            Self::Unread(error) if error.kind == SqlErrorKind::UnknownTable /*SHIM*/ => None,
            Self::Unread(_) | Self::Unplanned(_) => Some(WarningCode::Ignored),
            Self::NoStatistics { .. } => Some(WarningCode::MissingStats),
            _ => None,
        }
    }
}

impl Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unread(SqlError { message, help: Some(help), .. }) => write!(f, "{message}; {help}"),
            Self::Unread(error) => error.fmt(f),
            Self::Unplanned(cause) => cause.fmt(f),
            Self::NoJoin => f.write_str("it has no SELECT with a join"),
            Self::Obstacle(obstacle) => obstacle.fmt(f),
            Self::UnreadUse => f.write_str("a later statement that could not be read may use this view"),
            Self::Simplified => f.write_str("its joins do not reach the plan as they are written"),
            Self::LimitWithoutOrder => {
                f.write_str("its LIMIT has no ORDER BY, so other joins would return other rows")
            }
            Self::NoStatistics { table, command } => {
                write!(f, "the rows of `{table}` are not known")?;
                command
                    .as_ref()
                    .map_or(Ok(()), |command| write!(f, "; run `{command}`, and renew the catalog"))
            }
            Self::Refused(refusal, fixed_order) => {
                f.write_str(match refusal {
                    Refusal::NoGain => "no edit clearly beats what the engine does by itself",
                    Refusal::Risk => "a cheaper plan rests on an estimate that may be far too low",
                    Refusal::Pruning => "a cheaper plan would switch off dynamic partition pruning",
                })?;
                fixed_order
                    .as_ref()
                    .map_or(Ok(()), |why| write!(f, "; its tables keep their order, as {why}"))
            }
            Self::Unconfirmed => f.write_str("the edited text would not be read or planned as intended"),
        }
    }
}

/// What an edit changes, such as "ordered the tables b, a; broadcast a".
pub(super) fn describe(
    outline: &Outline,
    block: usize,
    sites: &[Option<HintSite>],
    written: &Arrangement,
    new: &Arrangement,
) -> String {
    let name =
        |(block, item): HintSite| outline.blocks()[block].items[item].name.as_deref().unwrap_or("a subquery");
    let mut parts = Vec::new();
    if new.order != written.order || outline.needs_keyword_to_keep_order(block) {
        parts.push(format!(
            "join in the order {}",
            new.order.iter().map(|&item| name((block, item))).join(", ")
        ));
    }
    let verbs = [
        (Some(JoinMode::Broadcast), "broadcast"),
        (Some(JoinMode::Partitioned), "shuffle"),
        (None, "drop the hint on"),
    ];
    for (hint, verb) in verbs {
        let inputs = new.order.iter().copied().chain(new.order.len()..sites.len());
        let changed = inputs.filter(|&input| new.hints[input] == hint && written.hints[input] != hint);
        let names = changed.filter_map(|input| sites[input]).map(name).join(", ");
        parts.extend((!names.is_empty()).then(|| format!("{verb} {names}")));
    }
    parts.join("; ")
}
