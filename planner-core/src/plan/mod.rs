//! Physical plans: operators with their algorithms and exchanges chosen.

mod aggregate;
mod decision;
mod distributed;
mod estimate;
mod graph;
mod join;
mod liveness;
mod operator;
mod runtime_filter;
pub(crate) mod tuples;
mod warning;

use std::sync::Arc;

use petgraph::visit::{DfsPostOrder, Walker};
use slotmap::SlotMap;

pub use aggregate::{Aggregate, Class, Part, Stage};
pub use decision::{Decision, JoinCosts, JoinInput, JoinSize, Reason};
pub use distributed::{DistributedPlan, Fragment, HostShare, NodeFacts, Parallelism, Partitioning, Totals};
pub use estimate::{Basis, Estimate, RowRange};
pub use graph::{Edge, Visited};
pub use join::{Join, JoinKey, JoinKind, JoinMode};
pub use operator::{Exchange, HashKey, Operator, PartitionLimit, Scan, ScanExtent, Sort, Union};
pub use runtime_filter::{FilterTarget, Filtered, RuntimeFilter};
pub use warning::{Warning, WarningCode};

use crate::catalog::Table;
use crate::columns::{Column, Columns, Named};
use crate::expr::{Expr, Predicate};
use crate::query::Output;

slotmap::new_key_type! {
    /// Identifies a node of a [`Plan`].
    pub struct NodeId;
}

/// One step of a plan. Its rows pass through `op`, `computed`, `filter`, `offset` and `limit`, in that order,
/// on each instance by itself.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Node {
    /// What it does.
    pub op: Operator,
    /// What it reads. A join's inputs are probe, then build.
    pub inputs: Vec<NodeId>,
    /// Columns of inline views, each computed from the operator's columns and the earlier ones.
    pub computed: Vec<Named<Expr>>,
    /// Conditions that an output row meets.
    pub filter: Vec<Predicate>,
    /// The rows to skip.
    pub offset: u64,
    /// The most rows to return.
    pub limit: Option<u64>,
}

impl Node {
    /// A node that returns all rows of its operator.
    pub fn new(op: Operator, inputs: impl Into<Vec<NodeId>>) -> Self {
        Self { op, inputs: inputs.into(), computed: Vec::new(), filter: Vec::new(), offset: 0, limit: None }
    }
}

/// A directed acyclic graph of nodes. The planner makes one from a query; an engine builder can make one for the verifier.
///
/// A node may have several readers, each of which gets all of its rows. `&Plan` has [`petgraph`]'s traits, with an
/// [`Edge`] from each node to each of its inputs:
///
/// ```
/// use std::sync::Arc;
///
/// use planner_core::petgraph::algo::{has_path_connecting, toposort};
/// use planner_core::plan::{Node, Operator, Plan};
/// use planner_core::Table;
///
/// let mut plan = Plan::new();
/// let (scan, _) = plan.add_scan(&Arc::new(Table::new("orders", [])), "o");
/// let filter = plan.add(Node::new(Operator::Filter, [scan]));
/// assert!(has_path_connecting(&plan, filter, scan, None));
/// assert_eq!(toposort(&plan, None), Ok(vec![filter, scan]));
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Plan {
    /// Each node with its position in `ids`.
    nodes: SlotMap<NodeId, (usize, Node)>,
    /// In the order in which the nodes were added.
    ids: Vec<NodeId>,
    /// The topmost node.
    pub root: NodeId,
    /// The names and origins of all columns.
    pub columns: Columns,
    /// The columns of the result, in order.
    pub output: Vec<Output>,
    /// Whether all of it runs on one instance, scans included, so that it needs no exchange.
    pub single_node: bool,
}

impl Plan {
    /// A plan without nodes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a node, which becomes the root.
    pub fn add(&mut self, node: Node) -> NodeId {
        self.root = self.nodes.insert((self.ids.len(), node));
        self.ids.push(self.root);
        self.root
    }

    /// Adds a scan of a whole table, and returns it with the table's columns, in order.
    pub fn add_scan(&mut self, table: &Arc<Table>, alias: &str) -> (NodeId, Vec<Column>) {
        let (source, columns) = self.columns.add_table(table, alias);
        (self.add(Node::new(Operator::Scan(Scan::new(source, columns.clone())), [])), columns)
    }

    /// A node, if it is of this plan.
    pub fn get(&self, id: NodeId) -> Option<&Node> {
        Some(&self.nodes.get(id)?.1)
    }

    /// The nodes at and below `root`, each once and after its inputs.
    pub fn post_order(&self, root: NodeId) -> Vec<NodeId> {
        DfsPostOrder::new(self, root).iter(self).collect()
    }

    /// The aliases of the scans at and below a node, sorted.
    pub fn aliases(&self, root: NodeId) -> Vec<&str> {
        let scans = self.post_order(root).into_iter().filter_map(|id| self[id].op.as_scan());
        let mut aliases: Vec<&str> = scans.map(|scan| &*scan.source.alias).collect();
        aliases.sort_unstable();
        aliases
    }
}

impl std::ops::Index<NodeId> for Plan {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id].1
    }
}

impl std::ops::IndexMut<NodeId> for Plan {
    fn index_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.nodes[id].1
    }
}

/// Walks a tree without recursion, since a plan may be thousands of nodes deep.
pub(crate) fn post_order<'a, Id: Copy + 'a>(root: Id, inputs: impl Fn(Id) -> &'a [Id]) -> Vec<Id> {
    let (mut order, mut pending) = (Vec::new(), vec![root]);
    while let Some(id) = pending.pop() {
        order.push(id);
        pending.extend(inputs(id));
    }
    order.reverse();
    order
}
