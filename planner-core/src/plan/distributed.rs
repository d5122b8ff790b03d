//! A finished plan with everything that the planner worked out about it, as plain data.

use std::ops::Range;

use slotmap::SecondaryMap;

use super::{Decision, Estimate, Filtered, JoinMode, Node, NodeId, Plan, Reason, RuntimeFilter, Warning};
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
    /// The runtime filters, in the order in which joins and scans list them.
    pub runtime_filters: Vec<RuntimeFilter>,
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

    /// Whether a hint may force a join as it was planned. If not, the engine is better left to itself: it would refuse
    /// the broadcast, or the mode rests on a size that is unknown.
    pub fn is_safe_to_force(&self, join: NodeId) -> bool {
        let (engine, facts) = (self.settings.engine(), &self.facts);
        let parts = self.plan.get(join).and_then(|node| {
            let input = |side: usize| facts.get(*node.inputs.get(side)?);
            Some((node.op.as_join()?, input(0)?, input(1)?, facts.get(join)?))
        });
        parts.is_some_and(|(join, probe, build, own)| {
            let reason = own.decision.map(|decision| decision.reason);
            let is_guess = reason == Some(Reason::UnknownStats)
                || probe.estimate.rows.and(build.estimate.rows).is_none() && reason != Some(Reason::Hint);
            let is_refused = join.mode != Some(JoinMode::Partitioned)
                && engine.refuses_broadcast(join, &build.estimate).is_some();
            !is_refused && (!is_guess || engine.broadcasts_unweighed(&build.estimate))
        })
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
    /// What runtime filters leave of its rows, if the engine estimates that and it is fewer.
    pub filtered: Option<Filtered>,
    /// The hosts and instances that it was planned for; an exchange has its senders'.
    pub parallelism: Parallelism,
    /// For a join of a distributed plan, its mode and the reason.
    pub decision: Option<Decision>,
    /// For a join, the memory that its build side takes on each host.
    pub build_bytes_per_host: Option<f64>,
    /// For an exchange, the bytes that it delivers to all receivers together.
    pub network_bytes: Option<f64>,
    /// The earlier node that gives the same rows, if the engine runs that one in its place. The two have one `number`,
    /// count once in the totals, and are printed as one node with two readers.
    pub reuses: Option<NodeId>,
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
    /// What all scans, exchanges, joins and aggregates cost their busiest hosts, by the engine's [weights](crate::engine::CostWeights).
    pub work: Option<f64>,
}
