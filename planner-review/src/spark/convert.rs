//! Turns Spark's operators into the nodes of a recorded plan.
//!
//! - Wrappers, projections and the sorts of a sort-merge join go, and leave their figures to a node that stays.
//! - A subquery or a cached plan becomes a tree of its own, listed before the main one.
//! - What Spark computes once is listed once. Its other readers read a leaf that stands for it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use itertools::Itertools;
use planner_core::plan::{JoinKind, JoinMode};

use super::operator::{Operator, Role, column_ids};
use super::record::record;
use crate::model::{JoinAlgorithm, Measured, RecordedNode, RecordedOp, RecordedPlan, Recorder, Routing};

/// A reused subplan is named by at most this many of its tables.
const MAX_REUSED_SCANS: usize = 8;

/// The plan of the trees at `roots`, of which the first is the main one, and the stages that ran each node.
pub(super) fn convert(operators: Vec<Operator>, roots: &[usize]) -> (RecordedPlan, Vec<Vec<u64>>) {
    let roles = operators.iter().map(Operator::role).collect();
    let mut forest =
        Forest { operators, roles, subplans: roots.iter().copied().collect(), ..Forest::default() };
    let mut tops = Vec::new();
    while let Some(root) = forest.subplans.pop_front() {
        tops.extend(forest.simplify(root));
    }
    let order = forest.post_order(&tops);
    let mut plan = RecordedPlan { recorder: Recorder::Spark, ..RecordedPlan::default() };
    let positions = BTreeMap::from_iter(order.iter().enumerate().map(|(position, &at)| (at, position)));
    for &at in &order {
        let operator = &forest.operators[at];
        let mut inputs = operator.children.iter().map(|child| positions[child]);
        let mut node = record(operator, forest.roles[at], forest.mirrored.contains(&at));
        (node.first_input, node.other_inputs) = (inputs.next(), inputs.collect());
        plan.is_cut_off |= node.inputs().count() < inputs_needed(forest.roles[at]);
        inherit_figures(&mut node, &plan.nodes);
        plan.nodes.push(node);
    }
    number(&mut plan.nodes, order.iter().map(|&at| forest.operators[at].number));
    let operators = Vec::from_iter(order.iter().map(|&at| &forest.operators[at]));
    for (position, operator) in operators.iter().enumerate() {
        if plan.nodes[position].as_join().is_some() {
            finish_join(&mut plan, position, &operators, forest.mirrored.contains(&order[position]));
        } else if matches!(plan.nodes[position].op, RecordedOp::Reused(_)) {
            let source = operator.identity.and_then(|identity| positions.get(forest.seen.get(&identity)?));
            source.into_iter().for_each(|&source| copy_source(&mut plan, position, source));
        }
    }
    let stages = operators.iter().map(|operator| {
        let reading = operator.children.iter().flat_map(|&input| &forest.operators[input].reading_stages);
        operator.stages.iter().chain(reading).copied().unique().collect()
    });
    (plan, stages.collect())
}

#[derive(Default)]
struct Forest {
    operators: Vec<Operator>,
    roles: Vec<Role>,
    /// The trees that have yet to be simplified.
    subplans: VecDeque<usize>,
    /// The first operator of each identity.
    seen: BTreeMap<u64, usize>,
    /// The joins whose right input is the probe side.
    mirrored: BTreeSet<usize>,
}

impl Forest {
    /// Leaves only inputs that stay as the children in a tree. Returns its top, unless all of it is a repeat.
    fn simplify(&mut self, root: usize) -> Option<usize> {
        let top = self.unwrap(root, None);
        let mut pending = vec![top];
        while let Some(at) = pending.pop() {
            let inputs = self.inputs(at).into_iter().map(|input| self.unwrap(input, Some(at)));
            self.operators[at].children = inputs.collect();
            self.orient(at);
            if let (Role::Shuffle | Role::Broadcast, &[input]) =
                (self.roles[at], &self.operators[at].children[..])
            {
                self.pass_size(at, input, self.roles[at] == Role::Shuffle);
            }
            pending.extend(self.operators[at].children.iter().rev());
        }
        Some(top).filter(|&top| !matches!(self.roles[top], Role::Reuse | Role::Subplan))
    }

    /// Takes an operator's inputs, and sets its other children aside as trees of their own.
    fn inputs(&mut self, at: usize) -> Vec<usize> {
        let is_input = |child: &usize| {
            self.roles[at] != Role::Scan
                && self.roles[*child] != Role::Subplan
                && !self.operators[*child].name.contains("Subquery")
        };
        let (inputs, others): (Vec<_>, Vec<_>) =
            self.operators[at].children.iter().copied().partition(is_input);
        self.operators[at].children.clear();
        self.subplans.extend(others);
        inputs
    }

    /// The first operator at or below `at` that stays.
    fn unwrap(&mut self, mut at: usize, reader: Option<usize>) -> usize {
        let merge_join = reader.filter(|&it| matches!(self.roles[it], Role::Join(JoinAlgorithm::Merge, _)));
        loop {
            if self.is_repeat(at) {
                (self.roles[at], self.operators[at].children) = (Role::Reuse, Vec::new());
            }
            let sorted_for = merge_join.filter(|_| self.roles[at] == Role::Sort);
            if sorted_for.is_none() && !matches!(self.roles[at], Role::Wrapper | Role::Subplan | Role::Reuse)
            {
                return at;
            }
            if self.roles[at] != Role::Wrapper && sorted_for.is_none() {
                // `ReusedSubquery` stands above a `Subquery`, which must not be set aside again.
                let Some(&child) = self.operators[at].children.first() else { return at };
                at = child;
                continue;
            }
            let Some(&input) = self.inputs(at).first() else { return at };
            if let Some(join) = sorted_for {
                let (sort, join) = (self.operators[at].actual, &mut self.operators[join].actual);
                let sum = |a: Option<f64>, b| [a, b].into_iter().flatten().reduce(|a, b| a + b);
                join.spilled_bytes = sum(join.spilled_bytes, sort.spilled_bytes);
                join.peak_bytes = sum(join.peak_bytes, sort.peak_bytes);
            }
            self.pass_down(at, input);
            at = input;
        }
    }

    fn is_repeat(&mut self, at: usize) -> bool {
        let identity =
            self.operators[at].identity.filter(|_| !matches!(self.roles[at], Role::Wrapper | Role::Reuse));
        identity.is_some_and(|identity| *self.seen.entry(identity).or_insert(at) != at)
    }

    /// Gives an input the figures of the wrapper above it, where it has none of its own.
    fn pass_down(&mut self, wrapper: usize, input: usize) {
        self.pass_size(wrapper, input, true);
        let above = &self.operators[wrapper];
        let projected = || Some(above.output().filter(|_| above.name.contains("Project"))?.len() as u32);
        let (columns, read) = (above.columns.or_else(projected), above.actual);
        let input = &mut self.operators[input];
        input.columns = columns;
        if input.actual.busiest_rows.is_none() {
            let Measured { busiest_rows, mean_rows, instances, seconds, .. } = read;
            input.actual = Measured { busiest_rows, mean_rows, instances, seconds, ..input.actual };
        }
    }

    /// A broadcast's measured bytes are those of its hash table, and so not its input's.
    fn pass_size(&mut self, from: usize, to: usize, with_bytes: bool) {
        let (estimate, actual) = (self.operators[from].estimate, self.operators[from].actual);
        let to = &mut self.operators[to];
        (to.estimate.rows, to.estimate.bytes) =
            (estimate.rows.or(to.estimate.rows), estimate.bytes.or(to.estimate.bytes));
        to.actual.rows = to.actual.rows.or(actual.rows);
        to.actual.bytes = to.actual.bytes.or(actual.bytes.filter(|_| with_bytes));
        to.actual.is_complete |= actual.is_complete;
    }

    /// Puts a join's build side second. A sort-merge join has none, so there it is the side to broadcast.
    fn orient(&mut self, at: usize) {
        let join = &self.operators[at];
        let (Role::Join(algorithm, _), &[left, right]) = (self.roles[at], &join.children[..]) else { return };
        let bytes =
            |input: usize| self.operators[input].actual.bytes.or(self.operators[input].estimate.bytes);
        let is_left_better = bytes(left).zip(bytes(right)).is_some_and(|(left, right)| left < right)
            && matches!(join.join_kind(), Some(JoinKind::Inner | JoinKind::Cross | JoinKind::RightOuter));
        if join.builds_left()
            || (algorithm == JoinAlgorithm::Merge && is_left_better)
            || self.roles[left] == Role::Broadcast
        {
            self.operators[at].children.reverse();
            self.mirrored.insert(at);
        }
    }

    /// Each operator after its inputs, with the first tree last.
    fn post_order(&self, tops: &[usize]) -> Vec<usize> {
        let (mut order, mut pending) = (Vec::new(), Vec::from_iter(tops.iter().rev().copied()));
        while let Some(at) = pending.pop() {
            order.push(at);
            pending.extend(&self.operators[at].children);
        }
        order.reverse();
        order
    }
}

fn inputs_needed(role: Role) -> usize {
    match role {
        Role::Join(..) => 2,
        Role::Scan | Role::Reuse | Role::Other => 0,
        _ => 1,
    }
}

/// Fills in what follows from a node's inputs.
fn inherit_figures(node: &mut RecordedNode, nodes: &[RecordedNode]) {
    let keeps_rows = matches!(node.op, RecordedOp::Sort | RecordedOp::Union | RecordedOp::Exchange(_));
    if keeps_rows && node.actual.rows.is_none() && node.first_input.is_some() {
        node.actual.rows = node.inputs().map(|input| nodes[input].actual.rows).sum();
    }
    let inputs = if node.as_join().is_some() { 2 } else { 1 };
    let columns = node.inputs().take(inputs).map(|input| nodes[input].columns);
    node.columns = node.columns.or(columns.reduce(|a, b| a?.checked_add(b?)).flatten());
}

/// Keeps the printed numbers, and gives the other nodes unused ones.
fn number(nodes: &mut [RecordedNode], printed: impl Iterator<Item = Option<usize>> + Clone) {
    let (mut unused, mut used) = (printed.clone().flatten().max().unwrap_or(0) + 1.., BTreeSet::new());
    for (node, printed) in nodes.iter_mut().zip(printed) {
        node.id = printed.filter(|&number| used.insert(number)).or_else(|| unused.next()).unwrap_or_default();
    }
}

/// Adds what only a join's inputs tell about it.
fn finish_join(plan: &mut RecordedPlan, at: usize, operators: &[&Operator], is_mirrored: bool) {
    let (Some(probe), Some(&build)) = (plan.nodes[at].first_input, plan.nodes[at].other_inputs.first())
    else {
        return;
    };
    let mut keys = operators[at].join_keys();
    if is_mirrored {
        keys.reverse();
    }
    let key_scans = [(probe, &keys[0]), (build, &keys[1])].map(|(input, keys)| {
        let returns = |scan: usize, id: u64| {
            plan.nodes[scan].as_scan().is_some()
                && operators[scan].output().into_iter().flatten().flat_map(column_ids).any(|it| it == id)
        };
        let scans = keys
            .iter()
            .flat_map(|key| column_ids(key))
            .map(|id| plan.subtree(input).find(|&scan| returns(scan, id)));
        scans.collect::<Option<_>>().unwrap_or_default()
    });
    let is_broadcast = plan.nodes[at].as_join().is_some_and(|join| join.mode == Some(JoinMode::Broadcast));
    // Databricks broadcasts by a shuffle to one partition, which every executor then reads.
    if is_broadcast && plan.nodes[build].op == RecordedOp::Exchange(Some(Routing::Gather)) {
        plan.nodes[build].op = RecordedOp::Exchange(Some(Routing::Broadcast));
    }
    let is_join_shuffle = |at: usize| {
        matches!(plan.nodes[at].op, RecordedOp::Exchange(None | Some(Routing::Hash(_))))
            && !operators[at].text.contains("REPARTITION")
    };
    let was_shuffled = is_join_shuffle(probe)
        && [Some(build), plan.nodes[build].first_input].into_iter().flatten().any(is_join_shuffle)
        && plan.nodes[build].is_exchange();
    let is_null_aware = operators[build].text.contains("),true)");
    if let RecordedOp::Join(join) = &mut plan.nodes[at].op {
        (join.key_scans, join.switched_to_broadcast) = (key_scans, is_broadcast && was_shuffled);
        if is_null_aware && join.kind == Some(JoinKind::LeftAnti) {
            join.kind = Some(JoinKind::NullAwareLeftAnti);
        }
    }
}

/// Gives a reuse the tables and the size of its source.
fn copy_source(plan: &mut RecordedPlan, reuse: usize, source: usize) {
    let scans = plan.scans(source).take(MAX_REUSED_SCANS).cloned().collect();
    let (id, sent) = (plan.nodes[source].id, plan.nodes[plan.below_exchanges(source)].clone());
    let Measured { rows, bytes, is_complete, .. } = sent.actual;
    let node = &mut plan.nodes[reuse];
    (node.op, node.title) = (RecordedOp::Reused(scans), format!("ReusedExchange [of {id:02}]"));
    (node.rows, node.bytes, node.columns) =
        (node.rows.or(sent.rows), node.bytes.or(sent.bytes), sent.columns);
    node.actual = Measured { rows, bytes, is_complete, ..Measured::default() };
}
