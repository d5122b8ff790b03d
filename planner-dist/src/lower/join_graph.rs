//! Gathers neighbouring joins of all kinds into one graph for the global search.

use itertools::Itertools;
use planner_core::expr::{Expr, Predicate};
use planner_core::internal::logical::{InnerJoin, Link, Logical, RelId};
use planner_core::internal::unite_classes;
use planner_core::plan::{Join, JoinKind, Node, NodeId, Operator};
use planner_core::{Column, Origin, Target};
use recursive::recursive;
use rustc_hash::FxHashMap;

use super::Lowering;
use crate::invert::swap_sides;
use crate::search::{CarriedColumn, FarSide, Grouping, JoinGraph, search};

/// The joins as the query has them.
#[derive(Default)]
struct Gathered<'a> {
    inputs: Vec<RelId>,
    /// The links of all inputs, and the conditions and classes of all inner joins.
    inner: InnerJoin,
    others: Vec<OtherJoin<'a>>,
}

struct OtherJoin<'a> {
    id: RelId,
    filter: &'a [Predicate],
    /// The position of its far side among the inputs, and those of its other side.
    far: usize,
    near: std::ops::Range<usize>,
}

impl<'a> Lowering<'a> {
    /// Plans the joins at and below `id` together. `id` is a join, or a filter on one.
    pub(super) fn search_joins(&mut self, id: RelId) -> NodeId {
        let mut gathered = Gathered::default();
        self.gather(id, Link::default(), true, &mut gathered);
        gathered.inner.classes = unite_classes(std::mem::take(&mut gathered.inner.classes));
        let mut nodes: Vec<NodeId> = gathered.inputs.iter().map(|&input| self.lower(input)).collect();
        let mut far_sides: Vec<Option<FarSide>> = nodes.iter().map(|_| None).collect();
        for other in &gathered.others {
            far_sides[other.far] = self.far_side(other, &gathered.inputs, &mut nodes);
        }
        // A subtree that cannot be distributed fails again, with its error, when the whole plan is.
        let nodes = nodes.into_iter().map(|node| self.draft.place(node).unwrap_or(node)).collect();
        let region = self.region(&gathered.inner, &gathered.inputs, nodes);
        let columns = (self.draft.settings.target == Target::Spark)
            .then(|| self.carried_columns(id, &gathered, &far_sides));
        let graph = JoinGraph { region, far_sides, columns, grouping: self.grouping_above(id) };
        search(&mut self.draft, &graph).unwrap_or_else(|| {
            // Only a join that is searched by itself can fail; distribution will say why.
            let (side, far) =
                graph.far_sides.into_iter().enumerate().find_map(|(side, far)| Some((side, far?))).unzip();
            let mut join = far.map_or_else(|| Join::new(JoinKind::Cross, Vec::new()), |far| far.join);
            if let (Some(0), Some(kind)) = (side, join.kind.inverted()) {
                swap_sides(&mut join, kind);
            }
            self.draft.add(Node::new(Operator::Join(join), graph.region.inputs))
        })
    }

    #[recursive]
    fn gather(&self, id: RelId, link: Link, is_top: bool, into: &mut Gathered<'a>) {
        let query = self.query;
        let (rel_id, filter) = match &query[id].op {
            Logical::Filter(predicates) => (query[id].inputs[0], &predicates[..]),
            _ => (id, &[][..]),
        };
        let inputs = &query[rel_id].inputs;
        let all_straight = self.draft.options().straight_join;
        let leaf = |id: RelId, link: Link, into: &mut Gathered<'a>| {
            into.inputs.push(id);
            into.inner.links.push(link);
        };
        // A hint on a join's result needs that result to exist.
        let may_merge = link.hint.is_none() && !into.inner.straight;
        match &query[rel_id].op {
            Logical::InnerJoin(run) if filter.is_empty() && (is_top || may_merge && !run.straight) => {
                into.inner.straight = run.straight || all_straight;
                into.inner.on.extend(run.on.iter().cloned());
                into.inner.classes.extend(run.classes.iter().cloned());
                inputs
                    .iter()
                    .zip(&run.links)
                    .for_each(|(&input, &link)| self.gather(input, link, false, into));
            }
            Logical::Join(join) => {
                let far_side = usize::from(!join.kind.keeps_right() || join.kind == JoinKind::FullOuter);
                let is_fixed = join.straight || all_straight || join.kind == JoinKind::FullOuter;
                if !is_top && (is_fixed || !may_merge || self.is_read_by(inputs[far_side], &into.inner)) {
                    return leaf(id, link, into);
                }
                let (start, mut far) = (into.inputs.len(), 0);
                for (side, &input) in inputs.iter().enumerate() {
                    far = if side == far_side { into.inputs.len() } else { far };
                    if side == far_side || is_fixed {
                        leaf(input, Link::default(), into)
                    } else {
                        self.gather(input, Link::default(), false, into)
                    }
                }
                let near = if far_side == 0 { start + 1..into.inputs.len() } else { start..far };
                into.others.push(OtherJoin { id: rel_id, filter, far, near });
            }
            _ => leaf(id, link, into),
        }
    }

    /// An inner join that reads padded columns must come after the outer join, which then keeps its place.
    fn is_read_by(&self, far_side: RelId, inner: &InnerJoin) -> bool {
        let mut read = inner.on.iter().flat_map(Expr::columns).chain(inner.classes.iter().flatten().copied());
        read.any(|column| self.layout.contains(far_side, column))
    }

    fn far_side(&mut self, other: &OtherJoin<'_>, inputs: &[RelId], nodes: &mut [NodeId]) -> Option<FarSide> {
        let rel = &self.query[other.id];
        let Logical::Join(written) = &rel.op else { return None };
        let is_written_left = rel.inputs[0] == inputs[other.far];
        let (mut join, far_node) = self.fixed_join(written, &rel.inputs, nodes[other.far]);
        nodes[other.far] = far_node;
        if let Some(kind) = join.kind.inverted().filter(|_| is_written_left) {
            swap_sides(&mut join, kind);
        }
        let mut filter = other.filter.to_vec();
        filter.iter_mut().for_each(|predicate| predicate.expr = self.expr(&predicate.expr));
        let conditions = || written.on.iter().chain(other.filter.iter().map(|predicate| &predicate.expr));
        let input_of = |column| self.layout.input_of(inputs, column).filter(|&input| input != other.far);
        let mut requires: Vec<usize> =
            conditions().flat_map(Expr::columns).filter_map(input_of).sorted().dedup().collect();
        if requires.is_empty() || !conditions().all(Expr::is_deterministic) {
            requires = other.near.clone().collect();
        }
        // The join is estimated against the one input that most of its keys read, with what it can test there.
        let reads_only = |expr: &Expr, near: usize| {
            expr.columns().into_iter().filter_map(input_of).all(|input| input == near)
        };
        let near = requires
            .iter()
            .copied()
            .max_by_key(|&near| join.keys.iter().filter(|key| reads_only(&key.probe, near)).count())?;
        let mut local = join.clone();
        local.keys.retain(|key| reads_only(&key.probe, near));
        local.residual.retain(|condition| reads_only(condition, near));
        let mut node = Node::new(Operator::Join(local), [nodes[near], far_node]);
        node.filter = filter.iter().filter(|predicate| reads_only(&predicate.expr, near)).cloned().collect();
        let rows = self.draft.estimates.candidate(&self.draft.plan, &node).rows;
        let growth = rows
            .zip(self.draft.estimates[nodes[near]].rows)
            .map_or(1.0, |(after, before)| after.max(1.0) / before.max(1.0));
        Some(FarSide { join, is_written_left, filter, requires, growth })
    }

    fn carried_columns(
        &self,
        top: RelId,
        gathered: &Gathered<'_>,
        far_sides: &[Option<FarSide>],
    ) -> Vec<Vec<CarriedColumn>> {
        let inputs_of = |columns: &[Column]| {
            columns.iter().filter_map(|&c| self.layout.input_of(&gathered.inputs, c)).collect::<Vec<_>>()
        };
        let mut readers = FxHashMap::<Column, Vec<usize>>::default();
        let mut read_by = |columns: &[Column], inputs: &[usize]| {
            columns.iter().for_each(|&c| readers.entry(c).or_default().extend(inputs))
        };
        for columns in
            gathered.inner.on.iter().map(Expr::columns).chain(gathered.inner.classes.iter().cloned())
        {
            read_by(&columns, &inputs_of(&columns));
        }
        for other in &gathered.others {
            let (Logical::Join(join), Some(far)) = (&self.query[other.id].op, &far_sides[other.far]) else {
                continue;
            };
            let conditions = join.on.iter().chain(other.filter.iter().map(|predicate| &predicate.expr));
            read_by(
                &conditions.flat_map(Expr::columns).collect::<Vec<_>>(),
                &[&far.requires[..], &[other.far]].concat(),
            );
        }
        let mut carried = |column: Column| {
            let last_reader = self.rewritten.last_readers.get(column.index()).copied().flatten();
            let needed_until = last_reader
                .filter(|&reader| self.layout.is_within(reader, top))
                .map(|_| readers.remove(&column).unwrap_or_default());
            CarriedColumn {
                bytes: self.draft.estimates.stats().tuple_size(&[column.into()]).into(),
                needed_until,
            }
        };
        gathered
            .inputs
            .iter()
            .map(|&input| self.query.columns_of(input).into_iter().map(&mut carried).collect())
            .collect()
    }

    fn grouping_above(&self, id: RelId) -> Option<Grouping> {
        let reader = self
            .ancestors(id)
            .find(|&above| !matches!(self.query[above].op, Logical::Project(_) | Logical::Filter(_)))?;
        let (keys, row_bytes): (Vec<&Expr>, _) = match &self.query[reader].op {
            Logical::Aggregate(aggregation) => {
                let slots: Vec<Expr> = aggregation.outputs().map(Expr::from).collect();
                let keys = aggregation.keys.iter().chain(aggregation.distinct_args.iter().flatten());
                (
                    keys.map(|key| &key.value).collect(),
                    Some(self.draft.estimates.stats().tuple_size(&slots).into()),
                )
            }
            Logical::Window(calls) => (calls.first()?.value.partition_by.iter().collect(), None),
            _ => return None,
        };
        // The views between here and there are not lowered yet, so their aliases are not known.
        let source = |column: Column| match self.query.columns.origin(column) {
            Origin::View(Expr::Column(source)) => Some(*source),
            _ => None,
        };
        let resolved = |key: &Expr| {
            key.replace_columns(|column| {
                std::iter::successors(source(column), |&c| source(c)).last().map(Expr::from)
            })
        };
        (!keys.is_empty()).then(|| Grouping { keys: keys.into_iter().map(resolved).collect(), row_bytes })
    }
}
