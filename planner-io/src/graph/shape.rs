//! Checks what needs no catalog: each operator's fields, the references between nodes, cycles and the root.

use std::collections::HashMap;

use itertools::Itertools;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use planner_core::Limit;
use planner_core::internal::nearest;
use planner_core::plan::{JoinKind, JoinMode};

use super::at;
use super::file::{NodeEntry, texts};
use crate::ReadError;

/// The nodes of a graph, in the order of the file.
#[derive(Clone, Debug)]
pub(super) struct Shape {
    pub(super) nodes: Vec<Node>,
    pub(super) root: usize,
}

#[derive(Clone, Debug)]
pub(super) struct Node {
    pub(super) entry: NodeEntry,
    pub(super) op: Op,
    pub(super) kind: JoinKind,
    pub(super) hint: Option<JoinMode>,
    pub(super) inputs: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Op {
    Scan,
    HashJoin,
    Join,
    Exchange,
    Filter,
    Project,
    Aggregate,
    Sort,
    Union,
}

/// An operator, the fields that it needs, and those that it may have.
type Form = (Op, &'static [&'static str], &'static [&'static str]);

const FORMS: [(&str, Form); 9] = [
    ("scan", (Op::Scan, &["table"], &["filter"])),
    ("hash_join", (Op::HashJoin, &["left", "right"], &["on", "kind", "hint"])),
    ("join", (Op::Join, &["inputs"], &["on", "kind", "hint"])),
    ("exchange", (Op::Exchange, &["input", "keys"], &[])),
    ("filter", (Op::Filter, &["input", "filter"], &[])),
    ("project", (Op::Project, &["input", "columns"], &[])),
    ("aggregate", (Op::Aggregate, &["input"], &["group_by", "aggregates"])),
    ("sort", (Op::Sort, &["input", "order_by"], &["limit"])),
    ("union", (Op::Union, &["inputs"], &[])),
];

/// How many ids an error lists.
const MOST_LISTED: usize = 8;

impl Shape {
    pub(super) fn of(text: &str, entries: Vec<NodeEntry>) -> Result<Self, ReadError> {
        Limit::NODES.check(entries.len()).map_err(|error| at(text, "/nodes", error))?;
        let mut ids = Ids { positions: HashMap::new(), written: Vec::new() };
        for (position, entry) in entries.iter().enumerate() {
            ids.add(&entry.id.0).map_err(|error| at(text, &format!("/nodes/{position}/id"), error))?;
        }
        let node = |(position, entry)| {
            Node::of(entry, &ids)
                .map_err(|(field, error)| at(text, &format!("/nodes/{position}/{field}"), error))
        };
        let nodes: Vec<Node> = entries.into_iter().enumerate().map(node).try_collect()?;
        let root = check_acyclic(&nodes).and_then(|()| root(&nodes));
        let root = root.map_err(|(position, error)| at(text, &format!("/nodes/{position}/id"), error))?;
        Ok(Self { nodes, root })
    }
}

/// Like every name in SQL, an id matches in any letter case.
struct Ids {
    positions: HashMap<String, usize>,
    written: Vec<String>,
}

impl Ids {
    fn add(&mut self, id: &str) -> Result<(), ReadError> {
        if id.trim().is_empty() {
            return Err(ReadError::new("a node's id is empty"));
        }
        if self.positions.insert(id.to_lowercase(), self.written.len()).is_some() {
            let help = "give each an id of its own; letter case does not tell them apart".to_owned();
            return Err(ReadError::new(format!("two nodes have the id `{id}`")).with_help(help));
        }
        self.written.push(id.to_owned());
        Ok(())
    }

    fn position(&self, id: &str) -> Result<usize, ReadError> {
        self.positions
            .get(&id.to_lowercase())
            .copied()
            .ok_or_else(|| unknown("node", id, &self.written.iter().map(String::as_str).collect_vec()))
    }
}

impl Node {
    /// An error comes with the field at fault.
    fn of(entry: NodeEntry, ids: &Ids) -> Result<Self, (String, ReadError)> {
        let of = |field: &'static str| move |error| (field.to_owned(), error);
        let (op, required, optional) = choose("op", &entry.op, &FORMS).map_err(of("op"))?;
        let (id, present) = (&entry.id.0, entry.fields());
        let takes = || format!("`{}` takes `{}`", entry.op, required.iter().chain(optional).join("`, `"));
        if let Some(field) =
            present.iter().find(|field| !required.contains(field) && !optional.contains(field))
        {
            let error = ReadError::new(format!("node `{id}` cannot have the field `{field}`"));
            return Err(of(field)(error.with_help(takes())));
        }
        if let Some(field) = required.iter().find(|field| !present.contains(field)) {
            return Err(of("id")(
                ReadError::new(format!("node `{id}` lacks the field `{field}`")).with_help(takes()),
            ));
        }
        let kinds = JoinKind::ALL.map(|kind| (kind.name(), kind));
        let kind = entry.kind.as_ref().map_or(Ok(JoinKind::Inner), |name| choose("kind", name, &kinds));
        let hints = [("broadcast", JoinMode::Broadcast), ("shuffle", JoinMode::Partitioned)];
        let hint = entry.hint.as_ref().map(|name| choose("hint", name, &hints)).transpose();
        let mut inputs = Vec::new();
        for (field, id) in [("input", &entry.input), ("left", &entry.left), ("right", &entry.right)] {
            inputs.extend(id.as_ref().map(|id| ids.position(&id.0)).transpose().map_err(of(field))?);
        }
        for (position, id) in texts(&entry.inputs).iter().enumerate() {
            inputs.push(ids.position(id).map_err(|error| (format!("inputs/{position}"), error))?);
        }
        let node =
            Self { op, kind: kind.map_err(of("kind"))?, hint: hint.map_err(of("hint"))?, inputs, entry };
        match node.fault() {
            None => Ok(node),
            Some((field, problem)) => {
                Err(of(field)(ReadError::new(format!("node `{}` {problem}", node.entry.id.0))))
            }
        }
    }

    /// The field that does not fit the others, and why.
    fn fault(&self) -> Option<(&'static str, &'static str)> {
        let Self { entry, op, kind, hint, inputs } = self;
        let needs_condition = *kind != JoinKind::Cross && (*op == Op::HashJoin || *kind != JoinKind::Inner);
        Some(match (op, inputs.len()) {
            (Op::Join, 0 | 1) => ("inputs", "needs at least two inputs"),
            (Op::Union, 0) => ("inputs", "has no inputs"),
            (Op::Join, 3..) if hint.is_some() => ("hint", "has a hint, so it needs exactly two inputs"),
            (Op::Join, 3..) if *kind != JoinKind::Inner => {
                ("kind", "is no inner join, so it needs exactly two inputs")
            }
            _ if needs_condition && texts(&entry.on).is_empty() => {
                ("id", "lacks its condition, the field `on`")
            }
            (Op::Project, _) if texts(&entry.columns).is_empty() => ("columns", "has no columns"),
            (Op::Aggregate, _)
                if texts(&entry.group_by).is_empty() && texts(&entry.aggregates).is_empty() =>
            {
                ("id", "needs `group_by`, `aggregates` or both")
            }
            _ if entry.limit.is_some_and(|limit| limit.0 < 0) => ("limit", "has a negative limit"),
            _ => return None,
        })
    }
}

/// The choice of this name, in any letter case and with a space or a dash for an underscore.
fn choose<T: Copy>(what: &str, name: &str, choices: &[(&str, T)]) -> Result<T, ReadError> {
    let plain = name.trim().to_lowercase().replace([' ', '-'], "_");
    let found = choices.iter().find(|(known, _)| *known == plain).map(|&(_, choice)| choice);
    found.ok_or_else(|| unknown(what, name, &choices.iter().map(|&(known, _)| known).collect_vec()))
}

fn unknown(what: &str, name: &str, known: &[&str]) -> ReadError {
    // As in SQL, `left` most likely means `left_outer`.
    let outer = known.iter().copied().find(|kind| kind.eq_ignore_ascii_case(&format!("{name}_outer")));
    let near = outer.or_else(|| nearest(name, known.iter().copied())).filter(|_| name.len() > 1);
    let help = match near {
        Some(near) => Some(format!("did you mean `{near}`?")),
        None => {
            (known.len() <= JoinKind::ALL.len()).then(|| format!("write one of `{}`", known.join("`, `")))
        }
    };
    ReadError::new(format!("unknown {what} `{name}`")).with_help(help)
}

fn listed(nodes: &[Node], positions: &[usize]) -> String {
    let ids = positions.iter().take(MOST_LISTED).map(|&position| format!("`{}`", nodes[position].entry.id.0));
    ids.chain((positions.len() > MOST_LISTED).then(|| "…".to_owned())).join(", ")
}

fn check_acyclic(nodes: &[Node]) -> Result<(), (usize, ReadError)> {
    let edges =
        (0..).zip(nodes).flat_map(|(from, node)| node.inputs.iter().map(move |&to| (from, to as u32)));
    let components = kosaraju_scc(&DiGraph::<(), ()>::from_edges(edges));
    let members = components.into_iter().map(|members| members.into_iter().map(NodeIndex::index).sorted());
    let is_cycle = |members: &Vec<usize>| members.len() > 1 || nodes[members[0]].inputs.contains(&members[0]);
    let Some(cycle) = members.map(Vec::from_iter).filter(is_cycle).min() else { return Ok(()) };
    let error = ReadError::new(format!("the graph has a cycle through {}", listed(nodes, &cycle)));
    Err((cycle[0], error.with_help("no node can read itself, directly or through others".to_owned())))
}

fn root(nodes: &[Node]) -> Result<usize, (usize, ReadError)> {
    let mut is_read = vec![false; nodes.len()];
    nodes.iter().flat_map(|node| &node.inputs).for_each(|&input| is_read[input] = true);
    match &is_read.iter().positions(|is_read| !is_read).collect_vec()[..] {
        [] => Err((0, ReadError::new("the graph has no nodes"))),
        [root] => Ok(*root),
        roots => {
            let error =
                ReadError::new(format!("the graph has {} roots: {}", roots.len(), listed(nodes, roots)));
            Err((roots[0], error.with_help("every node but one must be an input of another".to_owned())))
        }
    }
}
