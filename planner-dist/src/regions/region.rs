//! The joins that one search orders together: their inputs, and the conditions between them.

use itertools::Itertools;
use planner_core::Column;
use planner_core::expr::{Comparison, Expr, Predicate};
use planner_core::internal::logical::{self, InnerJoin, Link, Logical, RelId};
use planner_core::plan::{Join, JoinKey, JoinKind};
use rustc_hash::FxHashMap;

use super::Regions;

pub(crate) struct Region {
    /// The inputs, in written order. Everything else names them by position.
    pub(crate) inputs: Vec<RelId>,
    pub(crate) links: Vec<Link>,
    /// The conditions of the inner joins, in written order.
    pub(crate) conditions: Vec<Condition>,
    /// The equivalence classes: sets of equal columns, each with its input. Those of one input are equal there already.
    pub(crate) classes: Vec<Vec<(usize, Column)>>,
    /// The outer, semi and anti joins, which only the global search orders.
    pub(crate) dependents: Vec<Dependent>,
    pub(crate) straight: bool,
    /// Whether the first input is an outer, semi or anti join of the same `FROM` clause.
    pub(crate) starts_with_fixed_join: bool,
}

/// An outer, semi or anti join, seen from its side whose unmatched rows are dropped.
pub(crate) struct Dependent {
    /// That side.
    pub(crate) input: usize,
    /// The join, with that side building.
    pub(crate) join: Join,
    pub(crate) is_written_left: bool,
    /// The predicates that wait for this join.
    pub(crate) filter: Vec<Predicate>,
    /// The inputs that must be joined before it.
    pub(crate) requires: Vec<usize>,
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

impl Regions<'_> {
    /// An outer, semi or anti join, with its sides as they were written.
    pub(crate) fn fixed_join(&self, written: &logical::Join, inputs: &[RelId]) -> Join {
        let mut join = Join::new(written.kind, Vec::new());
        (join.hint, join.straight) = (written.hint, written.straight || self.is_all_straight);
        for condition in &written.on {
            let may_hash = written.kind != JoinKind::NullAwareLeftAnti || join.keys.is_empty();
            match self.key(condition, inputs).filter(|_| may_hash) {
                Some(key) => join.keys.push(key),
                None => join.residual.push(self.expr(condition)),
            }
        }
        join
    }

    fn key(&self, condition: &Expr, inputs: &[RelId]) -> Option<JoinKey> {
        let (a, b, null_safe) = as_equality(condition)?;
        let mut key = match (self.layout.sole_input(inputs, a)?, self.layout.sole_input(inputs, b)?) {
            (0, 1) => JoinKey::new(self.expr(a), self.expr(b)),
            (1, 0) => JoinKey::new(self.expr(b), self.expr(a)),
            _ => return None,
        };
        key.null_safe = null_safe;
        Some(key)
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

    pub(super) fn region(&self, run: &InnerJoin, inputs: &[RelId]) -> Region {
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
            inputs: inputs.to_vec(),
            dependents: Vec::new(),
            links: run.links.clone(),
            conditions: run.on.iter().map(condition).collect(),
            classes: run.classes.iter().map(members).collect(),
            straight: run.straight || self.is_all_straight,
            starts_with_fixed_join: matches!(first.op, Logical::Join(_)),
        }
    }
}

/// The operands of a condition that a hash join can look up, and whether NULL matches NULL.
fn as_equality(condition: &Expr) -> Option<(&Expr, &Expr, bool)> {
    let (a, op, b) = condition.as_comparison().filter(|_| condition.is_deterministic())?;
    matches!(op, Comparison::Eq | Comparison::NotDistinct).then_some((a, b, op == Comparison::NotDistinct))
}
