//! What comes out of the search.

use planner_core::distribution::Repartitioning;
use planner_core::plan::{JoinKind, JoinMode, Reason};

use super::graph::{ColumnId, LeafId, PredicateId};

/// The joins of a [`JoinGraph`](super::JoinGraph), in the order that costs least.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct JoinTree {
    /// Each node after its inputs, so the root is the last.
    pub nodes: Vec<TreeNode>,
    /// The work of the busiest host, by the engine's weights, with that of the grouping above.
    pub cost: f64,
    /// The joins that were fixed greedily because the graph was past the budget; 0 if the search was exact.
    pub greedy_joins: usize,
    /// Each column that something reads, with the node that makes it and the last that reads it.
    pub(super) lifetimes: Vec<(ColumnId, usize, usize)>,
}

impl JoinTree {
    /// The columns that a node must return, because something above it reads them. They are in ascending order.
    pub fn live_columns(&self, node: usize) -> Vec<ColumnId> {
        let mut first = node;
        while let Some(NodeKind::Join(join)) = self.nodes.get(first).map(|node| &node.kind) {
            first = join.inputs[0];
        }
        let live =
            self.lifetimes.iter().filter(|&&(_, made, read)| (first..=node).contains(&made) && read > node);
        live.map(|&(column, ..)| column).collect()
    }
}

/// A leaf or a join, with its estimate.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TreeNode {
    /// What it is.
    pub kind: NodeKind,
    /// Its rows; `None` if a leaf's size is unknown.
    pub rows: Option<f64>,
    /// The bytes of one of its rows.
    pub row_size: f64,
}

/// What a [`TreeNode`] is.
#[derive(Clone, Debug)]
pub enum NodeKind {
    /// A leaf of the graph.
    Leaf(LeafId),
    /// A join of two earlier nodes.
    Join(Box<TreeJoin>),
}

/// A hash join, or a nested-loop join if it has no keys.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TreeJoin {
    /// The positions of the node that probes and of the node that builds.
    pub inputs: [usize; 2],
    /// Which rows it returns, with the probe input as left.
    pub kind: JoinKind,
    /// The leaf whose [`DependentJoin`](super::DependentJoin) this is, and so whose mark it makes, if any.
    pub dependent: Option<LeafId>,
    /// The equalities that it hashes.
    pub keys: Vec<TreeKey>,
    /// The other predicates that a pair of rows must meet to match.
    pub residual: Vec<PredicateId>,
    /// The predicates on its result, which are those that wait for padded rows or a mark.
    pub filter: Vec<PredicateId>,
    /// How its inputs meet.
    pub mode: JoinMode,
    /// If it is partitioned: the keys that both inputs are hashed by, and which of them needs no exchange.
    pub repartitioning: Option<Repartitioning>,
    /// Why it has this mode: `Search` if the other costs less by itself, but more in the plan as a whole.
    pub reason: Reason,
    /// Its own work if it is broadcast; `None` if its kind forbids that.
    pub broadcast_cost: Option<f64>,
    /// Its own work if it is partitioned; `None` if its kind, or its lack of keys, forbids that.
    pub partitioned_cost: Option<f64>,
}

/// An equality that a join hashes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TreeKey {
    /// The probe input's column or computed key, and the build input's.
    pub columns: [ColumnId; 2],
    /// Whether NULL matches NULL.
    pub null_safe: bool,
    /// The predicate that it is; `None` if it only follows from others. One that follows from the keys has no place.
    pub predicate: Option<PredicateId>,
}
