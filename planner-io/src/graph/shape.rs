//! Checks what needs no catalog: each operator's fields, the references between nodes, cycles and the root.

use std::collections::HashMap;
use std::fmt::Display;

use itertools::Itertools;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use planner_core::Limit;
use planner_core::internal::nearest;
use planner_core::plan::{JoinKind, JoinMode};

use super::fault::Fault;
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

/// An operator with its fields, besides `id` and `op`.
#[derive(Clone, Copy)]
struct Form {
    op: Op,
    needs: &'static [&'static str],
    allows: &'static [&'static str],
}

const FORMS: [(&str, Form); 9] = [
    ("scan", Form { op: Op::Scan, needs: &["table"], allows: &["filter"] }),
    ("hash_join", Form { op: Op::HashJoin, needs: &["left", "right"], allows: &["on", "kind", "hint"] }),
    ("join", Form { op: Op::Join, needs: &["inputs"], allows: &["on", "kind", "hint"] }),
    ("exchange", Form { op: Op::Exchange, needs: &["input", "keys"], allows: &[] }),
    ("filter", Form { op: Op::Filter, needs: &["input", "filter"], allows: &[] }),
    ("project", Form { op: Op::Project, needs: &["input", "columns"], allows: &[] }),
    ("aggregate", Form { op: Op::Aggregate, needs: &["input"], allows: &["group_by", "aggregates"] }),
    ("sort", Form { op: Op::Sort, needs: &["input", "order_by"], allows: &["limit"] }),
    ("union", Form { op: Op::Union, needs: &["inputs"], allows: &[] }),
];

const HINTS: [(&str, JoinMode); 2] = [("broadcast", JoinMode::Broadcast), ("shuffle", JoinMode::Partitioned)];

/// How many ids an error lists.
const MOST_LISTED: usize = 8;
/// How many choices a help lists: enough for all kinds of join.
const MOST_CHOICES: usize = JoinKind::ALL.len();

impl Shape {
    pub(super) fn of(entries: Vec<NodeEntry>) -> Result<Self, Fault> {
        Limit::NODES.check(entries.len()).map_err(|error| Fault::in_field("nodes", error))?;
        let mut ids = Ids { positions: HashMap::new(), written: Vec::new() };
        for (position, entry) in entries.iter().enumerate() {
            ids.add(&entry.id.0).map_err(|error| at_id(position, error))?;
        }
        let node = |(position, entry)| Node::of(entry, &ids).map_err(|fault| fault.of_node(position));
        let nodes: Vec<Node> = entries.into_iter().enumerate().map(node).try_collect()?;
        check_acyclic(&nodes)?;
        Ok(Self { root: root(&nodes)?, nodes })
    }
}

fn at_id(position: usize, error: ReadError) -> Fault {
    Fault::in_field("id", error).of_node(position)
}

impl Form {
    fn check_fields(self, entry: &NodeEntry) -> Result<(), Fault> {
        let (id, present) = (&entry.id.0, entry.fields());
        let fail = |field: &str, message: String| {
            let help =
                format!("`{}` takes `{}`", entry.op, self.needs.iter().chain(self.allows).join("`, `"));
            Err(Fault::in_field(field, ReadError::new(message).with_help(help)))
        };
        if let Some(field) =
            present.iter().find(|field| !self.needs.contains(field) && !self.allows.contains(field))
        {
            return fail(field, format!("node `{id}` cannot have the field `{field}`"));
        }
        match self.needs.iter().find(|field| !present.contains(field)) {
            Some(field) => fail("id", format!("node `{id}` lacks the field `{field}`")),
            None => Ok(()),
        }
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

    /// The positions of the nodes that an entry reads, in order.
    fn inputs(&self, entry: &NodeEntry) -> Result<Vec<usize>, Fault> {
        let named = [("input", &entry.input), ("left", &entry.left), ("right", &entry.right)];
        let named = named.into_iter().filter_map(|(field, id)| Some(self.position(&id.as_ref()?.0, field)));
        let listed = texts(&entry.inputs).iter().enumerate();
        named.chain(listed.map(|(at, id)| self.position(id, format_args!("inputs/{at}")))).collect()
    }

    fn position(&self, id: &str, field: impl Display) -> Result<usize, Fault> {
        self.positions.get(&id.to_lowercase()).copied().ok_or_else(|| {
            let known = self.written.iter().map(String::as_str).collect_vec();
            Fault::in_field(&field.to_string(), unknown("node", id, &known))
        })
    }
}

impl Node {
    fn of(entry: NodeEntry, ids: &Ids) -> Result<Self, Fault> {
        let form = choose("op", &entry.op, &FORMS)?;
        form.check_fields(&entry)?;
        let inputs = ids.inputs(&entry)?;
        let kinds = JoinKind::ALL.map(|kind| (kind.name(), kind));
        let kind = entry.kind.as_ref().map_or(Ok(JoinKind::Inner), |name| choose("kind", name, &kinds))?;
        let hint = entry.hint.as_ref().map(|name| choose("hint", name, &HINTS)).transpose()?;
        let node = Self { entry, op: form.op, kind, hint, inputs };
        match node.misfit() {
            None => Ok(node),
            Some((field, problem)) => {
                Err(Fault::in_field(field, ReadError::new(format!("node `{}` {problem}", node.entry.id.0))))
            }
        }
    }

    /// The field that does not fit the others, and why.
    fn misfit(&self) -> Option<(&'static str, &'static str)> {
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
fn choose<T: Copy>(field: &str, name: &str, choices: &[(&str, T)]) -> Result<T, Fault> {
    let plain = name.trim().to_lowercase().replace([' ', '-'], "_");
    let found = choices.iter().find(|(known, _)| *known == plain).map(|&(_, choice)| choice);
    let known = || choices.iter().map(|&(known, _)| known).collect_vec();
    found.ok_or_else(|| Fault::in_field(field, unknown(field, name, &known())))
}

fn unknown(what: &str, name: &str, known: &[&str]) -> ReadError {
    // As in SQL, `left` most likely means `left_outer`.
    let outer = known.iter().copied().find(|kind| kind.eq_ignore_ascii_case(&format!("{name}_outer")));
    let near = outer.or_else(|| nearest(name, known.iter().copied())).filter(|_| name.len() > 1);
    let help = match near {
        Some(near) => Some(format!("did you mean `{near}`?")),
        None => (known.len() <= MOST_CHOICES).then(|| format!("write one of `{}`", known.join("`, `"))),
    };
    ReadError::new(format!("unknown {what} `{name}`")).with_help(help)
}

fn listed(nodes: &[Node], positions: &[usize]) -> String {
    let ids = positions.iter().take(MOST_LISTED).map(|&position| format!("`{}`", nodes[position].entry.id.0));
    ids.chain((positions.len() > MOST_LISTED).then(|| "…".to_owned())).join(", ")
}

fn check_acyclic(nodes: &[Node]) -> Result<(), Fault> {
    let edges =
        (0..).zip(nodes).flat_map(|(from, node)| node.inputs.iter().map(move |&to| (from, to as u32)));
    let components = kosaraju_scc(&DiGraph::<(), ()>::from_edges(edges));
    let members = components.into_iter().map(|members| members.into_iter().map(NodeIndex::index).sorted());
    let is_cycle = |members: &Vec<usize>| members.len() > 1 || nodes[members[0]].inputs.contains(&members[0]);
    let Some(cycle) = members.map(Vec::from_iter).filter(is_cycle).min() else { return Ok(()) };
    let error = ReadError::new(format!("the graph has a cycle through {}", listed(nodes, &cycle)));
    Err(at_id(cycle[0], error.with_help("no node can read itself, directly or through others".to_owned())))
}

fn root(nodes: &[Node]) -> Result<usize, Fault> {
    let mut is_read = vec![false; nodes.len()];
    nodes.iter().flat_map(|node| &node.inputs).for_each(|&input| is_read[input] = true);
    match &is_read.iter().positions(|is_read| !is_read).collect_vec()[..] {
        [] => Err(at_id(0, ReadError::new("the graph has no nodes"))),
        [root] => Ok(*root),
        roots => {
            let error =
                ReadError::new(format!("the graph has {} roots: {}", roots.len(), listed(nodes, roots)));
            Err(at_id(roots[0], error.with_help("every node but one must be an input of another".to_owned())))
        }
    }
}
