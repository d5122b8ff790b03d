//! A plan as a graph for petgraph's algorithms.
//!
//! A node's `inputs` are the only record of its edges, so that changing them changes the graph. Finding the readers of
//! a node therefore looks at every node.

use std::iter::{Copied, Rev};
use std::slice::Iter;

use fixedbitset::FixedBitSet;
use petgraph::visit::{
    Data, EdgeRef, GraphBase, GraphProp, IntoEdgeReferences, IntoEdges, IntoEdgesDirected, IntoNeighbors,
    IntoNeighborsDirected, IntoNodeIdentifiers, IntoNodeReferences, NodeCompactIndexable, NodeCount,
    NodeIndexable, VisitMap, Visitable,
};
use petgraph::{Directed, Direction};
use slotmap::Key;

use super::{Node, NodeId, Plan};

/// A node's reading of one of its inputs. Its weight is the position of that input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    reader: NodeId,
    input: NodeId,
    position: usize,
}

impl EdgeRef for Edge {
    type NodeId = NodeId;
    type EdgeId = (NodeId, usize);
    type Weight = usize;

    fn source(&self) -> NodeId {
        self.reader
    }

    fn target(&self) -> NodeId {
        self.input
    }

    fn weight(&self) -> &usize {
        &self.position
    }

    fn id(&self) -> (NodeId, usize) {
        (self.reader, self.position)
    }
}

/// The nodes that a walk over a plan has seen.
#[derive(Clone, Debug, Default)]
pub struct Visited(FixedBitSet);

/// The low half of a key is its slot, which no two nodes of a plan share.
fn slot(id: NodeId) -> usize {
    if id.is_null() { 0 } else { id.data().as_ffi() as u32 as usize }
}

impl VisitMap<NodeId> for Visited {
    fn visit(&mut self, id: NodeId) -> bool {
        let slot = slot(id);
        if slot >= self.0.len() {
            self.0.grow(2 * slot + 64);
        }
        !self.0.put(slot)
    }

    fn is_visited(&self, id: &NodeId) -> bool {
        self.0.contains(slot(*id))
    }

    fn unvisit(&mut self, id: NodeId) -> bool {
        let was_visited = self.is_visited(&id);
        if was_visited {
            self.0.remove(slot(id));
        }
        was_visited
    }
}

type Boxed<'a, T> = Box<dyn Iterator<Item = T> + 'a>;

impl GraphBase for Plan {
    type NodeId = NodeId;
    type EdgeId = (NodeId, usize);
}

impl GraphProp for Plan {
    type EdgeType = Directed;
}

impl Data for Plan {
    type NodeWeight = Node;
    type EdgeWeight = usize;
}

impl Visitable for Plan {
    type Map = Visited;

    fn visit_map(&self) -> Visited {
        Visited::default()
    }

    fn reset_map(&self, map: &mut Visited) {
        map.0.clear();
    }
}

impl NodeCount for Plan {
    fn node_count(&self) -> usize {
        self.ids.len()
    }
}

impl NodeIndexable for Plan {
    fn node_bound(&self) -> usize {
        self.ids.len()
    }

    fn to_index(&self, id: NodeId) -> usize {
        self.nodes[id].0
    }

    fn from_index(&self, index: usize) -> NodeId {
        self.ids[index]
    }
}

impl NodeCompactIndexable for Plan {}

impl<'a> IntoNodeIdentifiers for &'a Plan {
    type NodeIdentifiers = Copied<Iter<'a, NodeId>>;

    fn node_identifiers(self) -> Self::NodeIdentifiers {
        self.ids.iter().copied()
    }
}

impl<'a> IntoNodeReferences for &'a Plan {
    type NodeRef = (NodeId, &'a Node);
    type NodeReferences = Boxed<'a, Self::NodeRef>;

    fn node_references(self) -> Self::NodeReferences {
        Box::new(self.node_identifiers().map(move |id| (id, &self[id])))
    }
}

/// The last input comes first, as in petgraph's own graphs, so that a depth-first walk takes a join's probe side first.
impl<'a> IntoNeighbors for &'a Plan {
    type Neighbors = Copied<Rev<Iter<'a, NodeId>>>;

    fn neighbors(self, id: NodeId) -> Self::Neighbors {
        self.get(id).map_or(&[][..], |node| &node.inputs).iter().rev().copied()
    }
}

impl<'a> IntoNeighborsDirected for &'a Plan {
    type NeighborsDirected = Boxed<'a, NodeId>;

    fn neighbors_directed(self, id: NodeId, direction: Direction) -> Self::NeighborsDirected {
        let other_end =
            move |edge: Edge| if direction == Direction::Outgoing { edge.input } else { edge.reader };
        Box::new(self.edges_directed(id, direction).map(other_end))
    }
}

impl<'a> IntoEdgeReferences for &'a Plan {
    type EdgeRef = Edge;
    type EdgeReferences = Boxed<'a, Edge>;

    fn edge_references(self) -> Self::EdgeReferences {
        Box::new(self.node_identifiers().flat_map(move |id| edges_of(self, id)))
    }
}

impl<'a> IntoEdges for &'a Plan {
    type Edges = Boxed<'a, Edge>;

    fn edges(self, id: NodeId) -> Self::Edges {
        Box::new(edges_of(self, id))
    }
}

impl<'a> IntoEdgesDirected for &'a Plan {
    type EdgesDirected = Boxed<'a, Edge>;

    fn edges_directed(self, id: NodeId, direction: Direction) -> Self::EdgesDirected {
        match direction {
            Direction::Outgoing => self.edges(id),
            Direction::Incoming => Box::new(self.edge_references().filter(move |edge| edge.input == id)),
        }
    }
}

fn edges_of(plan: &Plan, reader: NodeId) -> impl Iterator<Item = Edge> {
    let inputs = plan.get(reader).into_iter().flat_map(|node| node.inputs.iter().enumerate().rev());
    inputs.map(move |(position, &input)| Edge { reader, input, position })
}
