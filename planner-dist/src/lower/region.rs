//! A run of inner joins, lifted out of the query for a search to order.

use itertools::Itertools;
use planner_core::Column;
use planner_core::expr::Expr;
use planner_core::internal::logical::{InnerJoin, Link, Logical, RelId};
use planner_core::plan::{JoinKey, NodeId};
use rustc_hash::FxHashMap;

use super::join::as_equality;
use super::{Lowering, greedy};

pub(crate) struct Region {
    /// The planned inputs, in written order. Everything else names them by position.
    pub(crate) inputs: Vec<NodeId>,
    pub(crate) links: Vec<Link>,
    /// In written order.
    pub(crate) conditions: Vec<Condition>,
    /// Sets of equal columns, each with its input. The columns of one input are equal there already.
    pub(crate) classes: Vec<Vec<(usize, Column)>>,
    pub(crate) straight: bool,
    /// Whether the first input is an outer, semi or anti join of the same `FROM` clause.
    pub(crate) follows_fence: bool,
}

pub(crate) struct Condition {
    pub(crate) expr: Expr,
    /// The inputs that it reads.
    pub(crate) inputs: Vec<usize>,
    pub(crate) equality: Option<Equality>,
}

/// A condition that a hash join could look up.
pub(crate) struct Equality {
    /// Each operand with the inputs that it reads.
    pub(crate) sides: [(Expr, Vec<usize>); 2],
    pub(crate) null_safe: bool,
    /// The class that it helps to form, if it is between two of its columns.
    pub(crate) class: Option<usize>,
    /// Its operand that an outer join of the same `FROM` clause pads with NULLs, if it has one.
    pub(crate) padded: Option<Column>,
}

impl Equality {
    /// The key for a join whose sides hold these inputs, if each operand lies on one of them.
    pub(crate) fn key(
        &self,
        in_probe: impl Fn(usize) -> bool,
        in_build: impl Fn(usize) -> bool,
    ) -> Option<JoinKey> {
        let [a, b] = &self.sides;
        let fits = |probe: &[usize], build: &[usize]| {
            probe.iter().all(|&i| in_probe(i)) && build.iter().all(|&i| in_build(i))
        };
        let (probe, build) = [(a, b), (b, a)].into_iter().find(|(probe, build)| fits(&probe.1, &build.1))?;
        let mut key = JoinKey::new(probe.0.clone(), build.0.clone());
        key.null_safe = self.null_safe;
        Some(key)
    }
}

impl Lowering<'_> {
    pub(super) fn inner_join(&mut self, run: &InnerJoin, inputs: &[RelId]) -> NodeId {
        let nodes = inputs.iter().map(|&input| self.lower(input)).collect();
        let region = self.region(run, inputs, nodes);
        greedy::order(&mut self.draft, &region)
    }

    /// Whether an outer join at or below `top` pads a column with NULLs.
    fn is_padded(&self, column: Column, top: RelId) -> bool {
        let Some(owner) = self.layout.owner(column).filter(|&owner| self.layout.is_within(owner, top)) else {
            return false;
        };
        self.ancestors(owner).take_while(|&id| self.layout.is_within(id, top)).any(|id| {
            let Logical::Join(join) = &self.query[id].op else { return false };
            let is_left = self.layout.contains(self.query[id].inputs[0], column);
            if is_left { join.kind.pads_left() } else { join.kind.pads_right() }
        })
    }

    pub(super) fn region(&self, run: &InnerJoin, inputs: &[RelId], nodes: Vec<NodeId>) -> Region {
        let input_of = |column| self.layout.input_of(inputs, column);
        let inputs_of = |expr: &Expr| {
            expr.columns().into_iter().filter_map(input_of).sorted().dedup().collect::<Vec<_>>()
        };
        let class_of: FxHashMap<Column, usize> = run
            .classes
            .iter()
            .enumerate()
            .flat_map(|(class, columns)| columns.iter().map(move |&column| (column, class)))
            .collect();
        let equality = |condition: &Expr| {
            let (a, b, null_safe) = as_equality(condition)?;
            let sides = [a, b].map(|side| (self.expr(side), inputs_of(side)));
            let class = condition
                .as_column_equality()
                .and_then(|(a, b)| class_of.get(&a).filter(|&c| Some(c) == class_of.get(&b)));
            sides.iter().all(|(_, inputs)| !inputs.is_empty()).then_some(Equality {
                sides,
                null_safe,
                class: class.copied(),
                padded: condition.columns().into_iter().find(|&column| self.is_padded(column, inputs[0])),
            })
        };
        let condition = |expr: &Expr| {
            // Without columns, as `rand() < 0.5` is, it waits for the last join.
            let read = Some(inputs_of(expr))
                .filter(|read| !read.is_empty())
                .unwrap_or_else(|| (0..inputs.len()).collect());
            Condition { expr: self.expr(expr), inputs: read, equality: equality(expr) }
        };
        let members = |class: &Vec<Column>| {
            class.iter().filter_map(|&c| Some((input_of(c)?, self.column(c)))).collect()
        };
        let first = &self.query[inputs[0]];
        let first = if let Logical::Filter(_) = first.op { &self.query[first.inputs[0]] } else { first };
        Region {
            inputs: nodes,
            links: run.links.clone(),
            conditions: run.on.iter().map(condition).collect(),
            classes: run.classes.iter().map(members).collect(),
            straight: run.straight || self.draft.options().straight_join,
            follows_fence: matches!(first.op, Logical::Join(_)),
        }
    }
}
