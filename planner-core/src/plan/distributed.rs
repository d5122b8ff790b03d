//! A finished plan with everything that the planner worked out about it, as plain data.

use std::ops::Range;

use slotmap::SecondaryMap;

use super::{JoinKind, JoinMode, Node, NodeId, Plan, Warning};
use crate::expr::Expr;
use crate::settings::Settings;

/// What the planner returns.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DistributedPlan {
    /// The nodes.
    pub plan: Plan,
    /// The figures of each node.
    pub facts: SecondaryMap<NodeId, NodeFacts>,
    /// The fragments, by number; senders come before their receivers.
    pub fragments: Vec<Fragment>,
    /// Sums over the whole plan.
    pub totals: Totals,
    /// What the user should know.
    pub warnings: Vec<Warning>,
    /// What it was planned with.
    pub settings: Settings,
}

impl DistributedPlan {
    /// The nodes with their figures, each after its inputs.
    pub fn nodes(&self) -> impl Iterator<Item = (NodeId, &Node, &NodeFacts)> {
        let order = self.plan.get(self.plan.root).map(|_| self.plan.post_order(self.plan.root));
        order.into_iter().flatten().filter_map(|id| Some((id, &self.plan[id], self.facts.get(id)?)))
    }

    /// The decision of each join, from the leaves up.
    pub fn decisions(&self) -> impl Iterator<Item = Decision> {
        self.nodes().filter_map(|(.., facts)| facts.decision)
    }
}

/// The figures of one node.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct NodeFacts {
    /// Its number in a printed plan.
    pub number: usize,
    /// The fragment that runs it. An exchange belongs to the fragment that receives from it.
    pub fragment: usize,
    /// Its rows and their size.
    pub estimate: Estimate,
    /// The hosts and instances that it was planned for; an exchange has its senders'.
    pub parallelism: Parallelism,
    /// For a join of a distributed plan, its mode and the reason.
    pub decision: Option<Decision>,
    /// For a join, the memory that its build side takes on each host.
    pub build_bytes_per_host: Option<f64>,
    /// For an exchange, the bytes that it delivers to all receivers together.
    pub network_bytes: Option<f64>,
}

/// How many rows a node returns, and how large they are.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// The rows of all instances together.
    pub rows: Option<f64>,
    /// The average bytes of a row, without the 4 for each tuple that an exchange adds.
    pub row_size: f64,
    /// The tuples in a row.
    pub tuples: u32,
    /// How far `rows` can be trusted.
    pub basis: Basis,
    /// The rule that gave the rows before the node's filter, for a person.
    pub rule: &'static str,
    /// The rows before the node's filter and limit.
    pub unfiltered_rows: Option<f64>,
    /// The selectivity of each predicate of the node's filter; `None` where the default stands in.
    pub selectivities: Vec<Option<f64>>,
}

impl Estimate {
    /// The bytes of all rows as an exchange sends them.
    pub fn bytes(&self) -> Option<f64> {
        Some((self.rows? * (self.row_size + 4.0 * f64::from(self.tuples)) + 0.5).floor().min(i64::MAX as f64))
    }
}

/// Where an estimate comes from, from the most trustworthy to the least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Basis {
    /// A user's estimator gave it.
    Observed,
    /// It is a count from the catalog.
    Catalog,
    /// A formula gave it from statistics.
    #[default]
    Formula,
    /// A default stands in for a figure that is not known, here or below.
    Guess,
}

/// How widely something runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parallelism {
    /// The hosts.
    pub hosts: u32,
    /// The instances on all hosts together.
    pub instances: u32,
}

impl Default for Parallelism {
    fn default() -> Self {
        Self { hosts: 1, instances: 1 }
    }
}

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
    #[doc(hidden)]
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
        }
    }
}

/// The nodes between exchanges, which run together on each of a set of instances.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Fragment {
    /// Its topmost node.
    pub root: NodeId,
    /// How its rows lie across its instances.
    pub partitioning: Partitioning,
    /// The hosts and instances that it was planned for.
    pub parallelism: Parallelism,
    /// Where the scheduler puts its instances, in runs of hosts that get the same work, by ascending host.
    pub placement: Vec<HostShare>,
}

/// How a fragment's rows lie across its instances.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Partitioning {
    /// There is one instance.
    #[default]
    Single,
    /// In no known way.
    Random,
    /// By the hash of these keys.
    Hash(Vec<Expr>),
}

/// A fragment's work on each of a run of hosts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct HostShare {
    /// The hosts, counted from 0. Host 0 is also the coordinator.
    pub hosts: Range<u32>,
    /// Its instances on each of them.
    pub instances: u32,
    /// The scan ranges that each host reads; `None` if it has no scan, or the table's files are unknown.
    pub scan_ranges: Option<u64>,
}

/// Sums over a whole plan; `None` if a part is unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Totals {
    /// The bytes that all exchanges deliver.
    pub network_bytes: Option<f64>,
    /// The bytes that all joins put in hash tables, on all hosts.
    pub build_bytes: Option<f64>,
}
