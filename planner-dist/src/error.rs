//! Why a query has no plan.

use planner_core::plan::JoinKind;
use planner_core::{Limit, Violation};

/// Why a query has no plan.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PlanError {
    /// The cluster has no hosts, or more than the limit.
    #[error("a cluster has from 1 to {most} hosts, not {0}", most = Limit::HOSTS.most)]
    Hosts(u32),
    /// A join has no equality to partition by, and must not broadcast its build side.
    #[error("the {kind} of {} has no equality between its sides, so it cannot be distributed", .aliases.join(", "))]
    NoJoinKey {
        /// The kind of the join.
        kind: JoinKind,
        /// The scans below it.
        aliases: Vec<String>,
    },
    /// The verifier rejected the plan.
    #[error("the plan failed verification: {}", itertools::join(.0, "; "))]
    Unsound(Vec<Violation>),
}

impl PlanError {
    /// The likely fix, as a sentence for the user.
    pub fn help(&self) -> Option<String> {
        let help = match self {
            Self::Hosts(_) => return None,
            Self::NoJoinKey { kind: JoinKind::FullOuter, .. } => {
                "add an equality to its condition, or set num_nodes=1"
            }
            Self::NoJoinKey { .. } => {
                "add an equality to its condition, let the planner swap its sides, or set num_nodes=1"
            }
            Self::Unsound(_) => {
                "this is a fault in the planner; please report it with the query and the catalog"
            }
        };
        Some(help.to_owned())
    }
}
