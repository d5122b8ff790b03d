//! The choice between broadcasting and partitioning: what is weighed, what it costs, and why one wins.

use super::{Estimate, JoinKind, JoinMode};

/// One input of a join, as its cost sees it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct JoinInput {
    /// Its bytes as an exchange would send them.
    pub bytes: Option<f64>,
    /// Whether it is already partitioned by the join's keys.
    pub compatible: bool,
}

impl JoinInput {
    /// An input of so many rows, each one tuple of `row_size` bytes.
    pub fn new(rows: f64, row_size: f64) -> Self {
        Self::from_bytes(Estimate { rows: Some(rows), row_size, tuples: 1, ..Estimate::default() }.bytes())
    }

    /// An input of so many bytes.
    pub fn from_bytes(bytes: Option<f64>) -> Self {
        Self { bytes, compatible: false }
    }

    /// Says whether it is already partitioned by the join's keys.
    #[must_use]
    pub fn compatible(self, compatible: bool) -> Self {
        Self { compatible, ..self }
    }
}

/// Everything that the choice of a join's mode depends on, besides the query options.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct JoinSize {
    /// The input that probes.
    pub probe: JoinInput,
    /// The input that builds.
    pub build: JoinInput,
    /// The hosts of the probe input's fragment.
    pub hosts: u32,
    /// The probe input's instances on each host, rounded down.
    pub instances_per_host: u32,
    /// Which rows the join returns.
    pub kind: JoinKind,
    /// The mode that the query asked for.
    pub hint: Option<JoinMode>,
}

impl JoinSize {
    /// An inner join without a hint, with one instance on each host.
    pub fn new(probe: JoinInput, build: JoinInput, hosts: u32) -> Self {
        Self { probe, build, hosts, instances_per_host: 1, kind: JoinKind::Inner, hint: None }
    }
}

/// What each mode of a join costs, in bytes sent plus bytes put in hash tables.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct JoinCosts {
    /// The cost of broadcasting the build input.
    pub broadcast: Option<f64>,
    /// The cost of partitioning both inputs.
    pub partitioned: Option<f64>,
    /// How many times a broadcast's hash table counts on each host; above 1 only with `mt_dop`.
    pub dop_factor: f64,
    /// The size of the build input at which the costs are equal, if they ever are.
    pub break_even_build_bytes: Option<f64>,
    /// The most hosts on which a broadcast costs no more, if there are any.
    pub most_broadcast_hosts: Option<u64>,
}

/// A join's mode, with the figures and the rule that decided it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Decision {
    /// The mode.
    pub mode: JoinMode,
    /// The rule that decided.
    pub reason: Reason,
    /// What was weighed.
    pub size: JoinSize,
    /// What each mode costs.
    pub costs: JoinCosts,
}

impl Decision {
    /// Records a decision.
    pub fn new(mode: JoinMode, reason: Reason, size: JoinSize, costs: JoinCosts) -> Self {
        Self { mode, reason, size, costs }
    }
}

/// The rule that decided a join's mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// It costs less than the other mode.
    Cheaper,
    /// The costs are equal, so the default mode applies.
    Tie,
    /// A size is unknown, so the default mode applies.
    UnknownStats,
    /// The query asked for it.
    Hint,
    /// The kind of join, or its lack of keys, allows no other.
    JoinKind,
    /// A broadcast costs less, but is over `broadcast_bytes_limit`.
    BroadcastBytesLimit,
    /// A broadcast costs less, but is over `mem_limit`.
    MemLimit,
    /// The global search chose it for the plan as a whole.
    Search,
    /// A user's cost model chose it.
    CostModel,
    /// It would be broadcast, but the engine refuses a broadcast of that size.
    EngineLimit,
}

impl Reason {
    /// The name in JSON files, such as `unknown_stats`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cheaper => "cheaper",
            Self::Tie => "tie",
            Self::UnknownStats => "unknown_stats",
            Self::Hint => "hint",
            Self::JoinKind => "join_kind",
            Self::BroadcastBytesLimit => "broadcast_bytes_limit",
            Self::MemLimit => "mem_limit",
            Self::Search => "search",
            Self::CostModel => "cost_model",
            Self::EngineLimit => "engine_limit",
        }
    }
}
