//! The joins of a plan without the rest, and how two such outlines differ.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use planner_core::plan::{Decision, DistributedPlan, JoinMode, Operator};
use planner_io::sweep::{Change, Difference};
use rustc_hash::{FxHashMap, FxHashSet};
use slotmap::SecondaryMap;

/// The leaves, joins and unions of a plan, each after its inputs.
#[derive(Clone, Debug, Default)]
pub(crate) struct Outline {
    pub steps: Vec<Step>,
    /// The steps that another one reads.
    read: FxHashSet<usize>,
}

/// A leaf, a join or a union.
#[derive(Clone, Debug, Default)]
pub(crate) struct Step {
    /// Stands for the set of leaves at and below it: the sum of their hashes.
    pub leaves: u64,
    /// The positions of its inputs.
    pub inputs: Vec<usize>,
    /// For a scan, its alias and a number that tells it from others of that alias.
    pub scan: Option<(Arc<str>, usize)>,
    pub join: Option<Choice>,
    pub rows: Option<f64>,
}

/// What was decided for a join.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Choice {
    pub mode: Option<JoinMode>,
    /// `None` where no costs were weighed.
    pub decision: Option<Decision>,
    /// Its number in a pasted plan.
    pub number: Option<usize>,
}

/// A step that is a join.
#[derive(Clone, Copy)]
pub(crate) struct Join<'a> {
    /// Its position among the steps.
    pub at: usize,
    pub leaves: u64,
    pub choice: &'a Choice,
}

/// How a join whose inputs changed places is reported.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sides {
    /// As another order of the joins at and below it.
    AsOrder,
    /// By itself.
    Apart,
}

impl Outline {
    pub fn of(planned: &DistributedPlan) -> Self {
        let plan = &planned.plan;
        // Aliases repeat from block to block, but each scan has columns of its own.
        let mut first_columns = FxHashMap::default();
        for column in plan.columns.iter() {
            if let Some((source, _)) = plan.columns.stored(column) {
                first_columns.entry(Arc::as_ptr(source)).or_insert(column.index());
            }
        }
        let (mut outline, mut positions) = (Self::default(), SecondaryMap::new());
        for id in plan.post_order(plan.root) {
            let (node, facts) = (&plan[id], &planned.facts[id]);
            let inputs = node.inputs.iter().map(|&input| positions[input]).collect();
            let mut step = Step { inputs, rows: facts.estimate.rows, ..Step::default() };
            match &node.op {
                Operator::Scan(scan) => {
                    let number = first_columns.get(&Arc::as_ptr(&scan.source)).copied().unwrap_or(0);
                    step.scan = Some((scan.source.alias.clone(), number));
                }
                Operator::Join(join) => {
                    let decision = facts.decision.filter(|_| !join.keys.is_empty());
                    step.join = Some(Choice { mode: join.mode, decision, number: None });
                }
                _ => {}
            }
            positions.insert(id, outline.add(step));
        }
        outline
    }

    /// Adds a step and returns its position. One that only passes a single input on stands for that input.
    pub fn add(&mut self, mut step: Step) -> usize {
        if step.inputs.len() > 1 {
            step.inputs.iter_mut().for_each(|input| *input = self.read_once(*input));
        }
        step.leaves = match step.inputs[..] {
            [] => {
                let mut hasher = DefaultHasher::new();
                step.scan.hash(&mut hasher);
                hasher.finish()
            }
            [only] => return only,
            _ => step.inputs.iter().fold(0, |sum, &input| sum.wrapping_add(self.steps[input].leaves)),
        };
        self.steps.push(step);
        self.steps.len() - 1
    }

    /// An outline is a tree, so the second reader of a subplan gets a leaf in its place.
    fn read_once(&mut self, at: usize) -> usize {
        if self.read.insert(at) {
            return at;
        }
        let alias = self.steps[at].scan.as_ref().map_or("subplan", |(alias, _)| alias);
        let scan = Some((format!("reused {alias}").into(), 0));
        self.steps.push(Step { leaves: self.steps[at].leaves, scan, ..Step::default() });
        self.steps.len() - 1
    }

    pub fn joins(&self) -> impl Iterator<Item = Join<'_>> {
        let steps = self.steps.iter().enumerate();
        steps.filter_map(|(at, step)| Some(Join { at, leaves: step.leaves, choice: step.join.as_ref()? }))
    }

    fn probe_leaves(&self, at: usize) -> Option<u64> {
        self.steps[at].inputs.first().map(|&probe| self.steps[probe].leaves)
    }

    /// Whether both have the same joins, with the same sides and modes.
    pub fn is_same_plan(&self, other: &Self) -> bool {
        let key = |step: &Step| (step.leaves, step.join.map(|join| join.mode));
        self.steps.iter().map(key).eq(other.steps.iter().map(key))
    }

    /// The way from this plan to `other`: each topmost join whose inputs differ, then each mode that does.
    pub fn changes_to(&self, other: &Self, sides: Sides) -> Vec<Change> {
        let counterparts: FxHashMap<u64, _> = other.joins().map(|join| (join.leaves, join)).collect();
        let (mut orders, mut modes) = (Vec::new(), Vec::new());
        let mut is_reported = vec![false; self.steps.len()];
        for (at, step) in self.steps.iter().enumerate().rev() {
            if let (Some(old), Some(new)) = (step.join, counterparts.get(&step.leaves)) {
                let (inputs, new_inputs) = (&step.inputs[..], &other.steps[new.at].inputs[..]);
                if is_reported[at] || self.probe_leaves(at) == other.probe_leaves(new.at) {
                    // Its inputs are as they were, or a change above it shows them.
                } else if let (Sides::Apart, &[_, build], &[probe, new_build]) = (sides, inputs, new_inputs)
                    && self.steps[build].leaves == other.steps[probe].leaves
                {
                    let difference =
                        Difference::Sides { from: self.order(build), to: other.order(new_build) };
                    orders.push(Change { join: self.aliases(at), number: None, difference });
                } else {
                    is_reported[at] = true;
                    orders.push(self.reordering(at, other, new.at));
                }
                if old.mode != new.choice.mode {
                    let difference = Difference::Mode { from: old.mode, to: new.choice.mode };
                    modes.push(Change { join: self.aliases(at), number: old.number, difference });
                }
            }
            step.inputs.iter().for_each(|&input| is_reported[input] = is_reported[at]);
        }
        let has_same_joins = self.joins().count() == other.joins().count()
            && self.joins().all(|join| counterparts.contains_key(&join.leaves));
        let has_reordering =
            orders.iter().any(|change| matches!(change.difference, Difference::Order { .. }));
        if !has_reordering && !has_same_joins {
            orders.push(self.reordering(self.steps.len() - 1, other, other.steps.len() - 1));
        }
        orders.into_iter().rev().chain(modes.into_iter().rev()).collect()
    }

    fn reordering(&self, at: usize, other: &Self, other_at: usize) -> Change {
        let difference = Difference::Order { from: self.order(at), to: other.order(other_at) };
        Change { join: self.aliases(at), number: None, difference }
    }

    /// The scans at and below a step, sorted.
    fn scans(&self, top: usize) -> Vec<(&str, usize)> {
        let (mut scans, mut pending) = (Vec::new(), vec![top]);
        while let Some(step) = pending.pop().map(|at| &self.steps[at]) {
            scans.extend(step.scan.iter().map(|(alias, number)| (&**alias, *number)));
            pending.extend(&step.inputs);
        }
        scans.sort_unstable();
        scans
    }

    pub fn aliases(&self, top: usize) -> Vec<String> {
        self.scans(top).into_iter().map(|(alias, _)| alias.to_owned()).collect()
    }

    /// The tree at a step, as `((probe, build), build)`. A second scan of one alias is `alias#2`.
    fn order(&self, top: usize) -> String {
        enum Piece {
            Step(usize),
            Text(&'static str),
        }
        let (scans, mut text, mut pending) = (self.scans(top), String::new(), vec![Piece::Step(top)]);
        while let Some(piece) = pending.pop() {
            let step = match piece {
                Piece::Step(at) => &self.steps[at],
                Piece::Text(piece) => {
                    text.push_str(piece);
                    continue;
                }
            };
            if let Some((alias, number)) = &step.scan {
                let position = |number| scans.partition_point(|&scan| scan < (&**alias, number));
                match position(*number) - position(0) {
                    0 => text.push_str(alias),
                    earlier => text.push_str(&format!("{alias}#{}", earlier + 1)),
                }
            } else if let Some((&first, rest)) = step.inputs.split_first() {
                text.push_str(if step.join.is_some() { "(" } else { "union(" });
                pending.push(Piece::Text(")"));
                pending.extend(rest.iter().rev().flat_map(|&input| [Piece::Step(input), Piece::Text(", ")]));
                pending.push(Piece::Step(first));
            } else {
                text.push_str("constants");
            }
        }
        text
    }
}
