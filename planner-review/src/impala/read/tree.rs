//! Puts the nodes of one drawing together into a tree.
//!
//! A node's first input continues below it at the same depth, and its other inputs branch off before that,
//! the last one first. At level 3 each fragment is a block of its own, tied to an exchange by its sink.

use std::collections::BTreeMap;

use super::heading::Heading;
use super::line::Line;
use crate::model::{FragmentHeader, RecordedNode, RecordedOp, Routing};

/// The nodes read so far, in the order of the text.
#[derive(Default)]
pub(super) struct Tree {
    nodes: Vec<RecordedNode>,
    positions: BTreeMap<usize, usize>,
    roots: Vec<usize>,
    /// The depth of the latest root.
    root_depth: usize,
    /// The nodes that wait for their first input.
    open: Vec<Open>,
    restarts: Vec<Restart>,
    /// Where the next node goes, if a sink or a fragment header has said so.
    next: Option<Place>,
    fragment: Option<FragmentHeader>,
    /// Whether this block is the second printing of a join build.
    is_repeat: bool,
    /// The node that detail lines belong to.
    current: Option<usize>,
    has_root_sink: bool,
    pub has_join_builds: bool,
}

struct Open {
    at: usize,
    depth: usize,
}

/// A join build that level 3 prints inside its join, with the indentation restarted.
struct Restart {
    /// How many nodes were open when it began.
    open_nodes: usize,
    /// The depth that it really has.
    depth: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Branch,
    /// Below the exchange with this id.
    Sender(usize),
}

impl Tree {
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    pub fn current(&mut self) -> Option<&mut RecordedNode> {
        self.nodes.get_mut(self.current?)
    }

    pub fn end_details(&mut self) {
        self.current = None;
    }

    pub fn node(&self, id: usize) -> Option<&RecordedNode> {
        self.nodes.get(*self.positions.get(&id)?)
    }

    /// Whether a heading cannot belong to this tree, and so opens another plan.
    pub fn is_ended_by(&self, heading: &Heading, line: Line) -> bool {
        match heading {
            _ if self.is_empty() => false,
            Heading::RootSink => true,
            Heading::Node(node) if !self.is_repeat => {
                let is_placed = !self.open.is_empty() || self.next.is_some() || line.is_branch;
                self.positions.contains_key(&node.id) || (!is_placed && line.depth >= self.root_depth)
            }
            _ => false,
        }
    }

    /// An empty tree for the next plan, which takes over a fragment header that no node has claimed.
    pub fn successor(&mut self) -> Self {
        Self { fragment: self.fragment.take(), ..Self::default() }
    }

    pub fn add(&mut self, heading: Heading, line: Line) {
        self.current = None;
        if line.is_branch {
            self.next = Some(Place::Branch);
        }
        match heading {
            Heading::Fragment(header) => self.fragment = Some(header),
            Heading::RootSink => (self.has_root_sink, self.next) = (true, None),
            Heading::JoinBuild => self.add_join_build(),
            Heading::Sender(exchange) => {
                self.open.clear();
                self.restarts.clear();
                (self.is_repeat, self.next) = (false, Some(Place::Sender(exchange)));
            }
            Heading::Node(_) if self.is_repeat => {}
            Heading::Node(node) => self.add_node(*node, line.depth),
        }
    }

    fn add_join_build(&mut self) {
        // The build's fragment runs beside the join's, and counts as part of it.
        (self.has_join_builds, self.fragment) = (true, None);
        if self.next == Some(Place::Branch) || self.is_repeat {
            return;
        }
        match self.open.last() {
            Some(&Open { at, depth })
                if self.nodes[at].as_join().is_some() && self.nodes[at].other_inputs.is_empty() =>
            {
                self.restarts.push(Restart { open_nodes: self.open.len(), depth: depth + 1 });
                self.next = Some(Place::Branch);
            }
            _ => self.is_repeat = self.roots.iter().any(|&root| self.nodes[root].fragment.is_some()),
        }
    }

    fn add_node(&mut self, mut node: RecordedNode, depth: usize) {
        let at = self.nodes.len();
        let depth = depth + self.restarts.last().map_or(0, |restart| restart.depth);
        self.attach(at, depth);
        // Inside a restarted build, an exchange's sender is in a block of its own.
        if is_leaf(&node) || (node.is_exchange() && !self.restarts.is_empty()) {
            while self.restarts.pop_if(|restart| restart.open_nodes >= self.open.len()).is_some() {}
        } else {
            self.open.push(Open { at, depth });
        }
        node.fragment = self.fragment.take();
        self.positions.insert(node.id, at);
        self.nodes.push(node);
        self.current = Some(at);
    }

    /// Makes the next node an input of the node that reads it, or else a root.
    fn attach(&mut self, at: usize, depth: usize) {
        let place = self.next.take();
        let deepest_parent = if place == Some(Place::Branch) { depth.saturating_sub(1) } else { depth };
        while self.open.pop_if(|open| open.depth > deepest_parent).is_some() {}
        let parent = match place {
            Some(Place::Branch) => self.open.last().map(|open| open.at),
            Some(Place::Sender(id)) => {
                self.positions.get(&id).copied().filter(|&parent| self.nodes[parent].first_input.is_none())
            }
            None => self.open.pop().map(|open| open.at),
        };
        match parent {
            Some(parent) if place == Some(Place::Branch) => self.nodes[parent].other_inputs.push(at),
            Some(parent) => self.nodes[parent].first_input = Some(at),
            None => {
                self.roots.push(at);
                self.root_depth = depth;
            }
        }
    }

    /// Whether the text has the plan's top, and every input that a node must have.
    pub fn is_whole(&self) -> bool {
        let [root] = self.roots[..] else { return false };
        let has_inputs = |node: &RecordedNode| match node.op {
            RecordedOp::Join(_) | RecordedOp::Subplan => node.inputs().count() > 1,
            RecordedOp::Union | RecordedOp::Other => {
                node.first_input.is_some() || node.other_inputs.is_empty()
            }
            _ => is_leaf(node) || node.first_input.is_some(),
        };
        let is_gather = |node: &RecordedNode| node.op == RecordedOp::Exchange(Some(Routing::Gather));
        let has_top = self.has_root_sink
            || self.nodes[root].fragment.is_some_and(|header| header.is_single)
            || self.nodes.iter().any(is_gather)
            || !self.nodes.iter().any(RecordedNode::is_exchange);
        let scans = || self.nodes.iter().filter(|node| node.as_scan().is_some());
        let has_estimate = |node: &RecordedNode| node.rows.is_some() || node.rows_unavailable;
        has_top
            && self.nodes.iter().all(has_inputs)
            && (scans().all(has_estimate) || !self.nodes.iter().any(has_estimate))
    }

    /// Puts the branches in order where they were drawn from the last to the first, as in an EXPLAIN.
    pub fn reverse_branches(&mut self) {
        self.nodes.iter_mut().for_each(|node| node.other_inputs.reverse());
    }

    /// The nodes, each after its inputs.
    pub fn into_nodes(mut self) -> Vec<RecordedNode> {
        // The first tree of the text ends up last, as the root.
        let (mut order, mut pending) = (Vec::new(), Vec::from_iter(self.roots.iter().rev().copied()));
        while let Some(at) = pending.pop() {
            order.push(at);
            pending.extend(self.nodes[at].inputs());
        }
        order.reverse();
        let mut moved_to = vec![0; self.nodes.len()];
        order.iter().enumerate().for_each(|(to, &from)| moved_to[from] = to);
        let relink = |from: usize| {
            let mut node = std::mem::take(&mut self.nodes[from]);
            node.first_input.iter_mut().chain(&mut node.other_inputs).for_each(|at| *at = moved_to[*at]);
            node
        };
        order.into_iter().map(relink).collect()
    }
}

fn is_leaf(node: &RecordedNode) -> bool {
    matches!(node.op, RecordedOp::Scan(_) | RecordedOp::Empty) || node.title == "SINGULAR ROW SRC"
}
