//! Finds the nodes of a plan by id, and names them.

use std::collections::{BTreeMap, BTreeSet};

use planner_core::QueryOptions;

use crate::document::{Fragment, Node, Op, PlanFile};

/// How many aliases name an input before the rest are only counted.
const NAMED_ALIASES: usize = 3;

pub(super) struct Tree<'a> {
    pub plan: &'a PlanFile,
    /// The options that it was planned with, if it says.
    pub options: Option<QueryOptions>,
    nodes: BTreeMap<usize, (&'a Node, Scans<'a>)>,
    fragments_by_root: BTreeMap<usize, &'a Fragment>,
}

/// The first few scans at and below a node, and the number of all of them.
#[derive(Default)]
struct Scans<'a> {
    first: Vec<&'a str>,
    count: usize,
}

impl<'a> Tree<'a> {
    pub fn new(plan: &'a PlanFile) -> Self {
        let mut nodes: BTreeMap<usize, (&Node, Scans)> = BTreeMap::new();
        for node in &plan.nodes {
            let mut scans = match &node.op {
                Op::Scan { alias, .. } => Scans { first: vec![alias], count: 1 },
                _ => Scans::default(),
            };
            for (_, below) in node.inputs.iter().filter_map(|input| nodes.get(input)) {
                scans.first.extend(&below.first);
                scans.first.truncate(NAMED_ALIASES);
                scans.count = scans.count.saturating_add(below.count);
            }
            nodes.insert(node.id, (node, scans));
        }
        let fragments_by_root = plan.fragments.iter().map(|fragment| (fragment.root, fragment)).collect();
        let options = plan.settings.as_ref().map(|settings| {
            let mut options = QueryOptions::default();
            // A stored plan may name an option that only a later release knows.
            settings.options.iter().for_each(|(name, value)| drop(options.set(name, value)));
            options
        });
        Self { plan, options, nodes, fragments_by_root }
    }

    /// The root, then the tops of any parts that a cut-off text left without a consumer.
    pub fn roots(&self) -> impl Iterator<Item = &'a Node> {
        let consumed: BTreeSet<usize> =
            self.plan.nodes.iter().flat_map(|node| &node.inputs).copied().collect();
        self.plan.nodes.iter().rev().filter(move |node| !consumed.contains(&node.id))
    }

    pub fn node(&self, id: usize) -> Option<&'a Node> {
        Some(self.nodes.get(&id)?.0)
    }

    pub fn inputs(&self, node: &'a Node) -> impl DoubleEndedIterator<Item = &'a Node> {
        node.inputs.iter().filter_map(|&input| self.node(input))
    }

    /// The fragment whose topmost node this is.
    pub fn fragment_headed_by(&self, node: &Node) -> Option<&'a Fragment> {
        self.fragments_by_root.get(&node.id).copied()
    }

    /// A node by the scans below it, such as `orders` or `(l, o, c and 2 more)`.
    pub fn name(&self, node: &Node) -> String {
        match self.nodes.get(&node.id).map(|(_, scans)| scans) {
            None | Some(Scans { count: 0, .. }) => format!("node {:02}", node.id),
            Some(Scans { first, count: 1 }) => first.concat(),
            Some(Scans { first, count }) if *count == first.len() => format!("({})", first.join(", ")),
            Some(Scans { first, count }) => {
                format!("({} and {} more)", first.join(", "), count - first.len())
            }
        }
    }
}
