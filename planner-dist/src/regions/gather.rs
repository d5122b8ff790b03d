//! Gathers neighbouring joins of all kinds into one region for the global search.

use std::ops::Range;

use itertools::Itertools;
use planner_core::expr::{Expr, Predicate};
use planner_core::internal::logical::{InnerJoin, Link, Logical, RelId};
use planner_core::internal::unite_classes;
use planner_core::plan::JoinKind;
use recursive::recursive;

use super::{Dependent, Region, Regions};

/// The joins as the query has them.
#[derive(Default)]
struct Gathered<'a> {
    inputs: Vec<RelId>,
    /// The links of all inputs, and the conditions and classes of all inner joins.
    inner: InnerJoin,
    others: Vec<OtherJoin<'a>>,
}

/// An outer, semi or anti join.
struct OtherJoin<'a> {
    id: RelId,
    filter: &'a [Predicate],
    /// The position among the inputs of the side whose unmatched rows are dropped.
    dependent: usize,
    other_side: Range<usize>,
}

impl<'a> Regions<'a> {
    /// The region of the joins at and below `id`, which is a join or a filter on one.
    pub(super) fn widest_region(&mut self, id: RelId) -> Region {
        let mut gathered = Gathered::default();
        self.gather(id, Link::default(), true, &mut gathered);
        gathered.inner.classes = unite_classes(std::mem::take(&mut gathered.inner.classes));
        gathered.inputs.iter().for_each(|&input| self.visit(input));
        let dependents =
            gathered.others.iter().filter_map(|other| self.dependent(other, &gathered.inputs)).collect();
        Region { dependents, ..self.region(&gathered.inner, &gathered.inputs) }
    }

    #[recursive]
    fn gather(&self, id: RelId, link: Link, is_top: bool, into: &mut Gathered<'a>) {
        let query = self.query;
        let (rel_id, filter) = match &query[id].op {
            Logical::Filter(predicates) => (query[id].inputs[0], &predicates[..]),
            _ => (id, &[][..]),
        };
        let inputs = &query[rel_id].inputs;
        let leaf = |id: RelId, link: Link, into: &mut Gathered<'a>| {
            into.inputs.push(id);
            into.inner.links.push(link);
        };
        // A hint on a join's result needs that result to exist.
        let may_merge = link.hint.is_none() && !into.inner.straight;
        match &query[rel_id].op {
            Logical::InnerJoin(run) if filter.is_empty() && (is_top || may_merge && !run.straight) => {
                into.inner.straight = run.straight || self.is_all_straight;
                into.inner.on.extend(run.on.iter().cloned());
                into.inner.classes.extend(run.classes.iter().cloned());
                inputs
                    .iter()
                    .zip(&run.links)
                    .for_each(|(&input, &link)| self.gather(input, link, false, into));
            }
            Logical::Join(join) => {
                let dependent_side =
                    usize::from(!join.kind.keeps_right() || join.kind == JoinKind::FullOuter);
                let is_fixed = join.straight || self.is_all_straight || join.kind == JoinKind::FullOuter;
                if !is_top && (is_fixed || !may_merge || self.is_read_by(inputs[dependent_side], &into.inner))
                {
                    return leaf(id, link, into);
                }
                let (start, mut dependent) = (into.inputs.len(), 0);
                for (side, &input) in inputs.iter().enumerate() {
                    dependent = if side == dependent_side { into.inputs.len() } else { dependent };
                    if side == dependent_side || is_fixed {
                        leaf(input, Link::default(), into)
                    } else {
                        self.gather(input, Link::default(), false, into)
                    }
                }
                let other_side =
                    if dependent_side == 0 { start + 1..into.inputs.len() } else { start..dependent };
                into.others.push(OtherJoin { id: rel_id, filter, dependent, other_side });
            }
            _ => leaf(id, link, into),
        }
    }

    /// An inner join that reads padded columns must come after the outer join, which then keeps its place.
    fn is_read_by(&self, dependent_side: RelId, inner: &InnerJoin) -> bool {
        let mut read = inner.on.iter().flat_map(Expr::columns).chain(inner.classes.iter().flatten().copied());
        read.any(|column| self.layout.contains(dependent_side, column))
    }

    fn dependent(&self, other: &OtherJoin<'_>, inputs: &[RelId]) -> Option<Dependent> {
        let rel = &self.query[other.id];
        let Logical::Join(written) = &rel.op else { return None };
        let is_written_left = rel.inputs[0] == inputs[other.dependent];
        let mut join = self.fixed_join(written, &rel.inputs);
        if is_written_left {
            join.swap_sides();
        }
        let conditions = || written.on.iter().chain(other.filter.iter().map(|predicate| &predicate.expr));
        let input_of =
            |column| self.layout.input_of(inputs, column).filter(|&input| input != other.dependent);
        let mut requires: Vec<usize> =
            conditions().flat_map(Expr::columns).filter_map(input_of).sorted().dedup().collect();
        if requires.is_empty() || !conditions().all(Expr::is_deterministic) {
            requires = other.other_side.clone().collect();
        }
        Some(Dependent {
            input: other.dependent,
            join,
            is_written_left,
            filter: self.predicates(other.filter),
            requires,
        })
    }
}
