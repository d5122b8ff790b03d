//! Gathers neighbouring joins of all kinds into one graph for the global search.

use itertools::Itertools;
use planner_core::engine::RowLayout;
use planner_core::expr::{Expr, Predicate};
use planner_core::internal::logical::{InnerJoin, Link, Logical, RelId};
use planner_core::internal::unite_classes;
use planner_core::plan::{Join, JoinKind, Node, NodeId, Operator};
use recursive::recursive;

use super::Lowering;
use crate::invert::swap_sides;
use crate::search::{FarSide, JoinGraph, search};

/// The joins as the query has them.
#[derive(Default)]
pub(super) struct Gathered<'a> {
    pub(super) inputs: Vec<RelId>,
    /// The links of all inputs, and the conditions and classes of all inner joins.
    pub(super) inner: InnerJoin,
    pub(super) others: Vec<OtherJoin<'a>>,
}

/// An outer, semi or anti join.
pub(super) struct OtherJoin<'a> {
    pub(super) id: RelId,
    pub(super) filter: &'a [Predicate],
    /// The position of its far side among the inputs, and those of its other side.
    pub(super) far: usize,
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
        let columns = (self.draft.settings.engine().rows.layout == RowLayout::LiveColumns)
            .then(|| self.carried_columns(id, &gathered, &far_sides));
        let graph = JoinGraph { region, far_sides, columns, grouping: self.grouping_above(id) };
        search(&mut self.draft, &graph).unwrap_or_else(|| self.as_written(graph))
    }

    /// Only a join that is searched by itself can have no plan. Distribution will say why.
    fn as_written(&mut self, graph: JoinGraph) -> NodeId {
        let far = graph.far_sides.into_iter().flatten().next();
        let is_written_left = far.as_ref().is_some_and(|far| far.is_written_left);
        let mut join = far.map_or_else(|| Join::new(JoinKind::Cross, Vec::new()), |far| far.join);
        if let Some(kind) = join.kind.inverted().filter(|_| is_written_left) {
            swap_sides(&mut join, kind);
        }
        self.draft.add(Node::new(Operator::Join(join), graph.region.inputs))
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
        let filter = self.predicates(other.filter);
        let conditions = || written.on.iter().chain(other.filter.iter().map(|predicate| &predicate.expr));
        let input_of = |column| self.layout.input_of(inputs, column).filter(|&input| input != other.far);
        let mut requires: Vec<usize> =
            conditions().flat_map(Expr::columns).filter_map(input_of).sorted().dedup().collect();
        if requires.is_empty() || !conditions().all(Expr::is_deterministic) {
            requires = other.near.clone().collect();
        }
        let mut far = FarSide { join, is_written_left, filter, requires, growth: None };
        let reads_only =
            |expr: &Expr, near| expr.columns().into_iter().filter_map(input_of).all(|i| i == near);
        let (near, trial) = trial_join(&far, nodes, far_node, reads_only)?;
        let rows = self.draft.estimates.candidate(&self.draft.plan, &trial).rows;
        let before = self.draft.estimates[near].rows;
        far.growth = rows.zip(before).map(|(after, before)| after.max(1.0) / before.max(1.0));
        Some(far)
    }
}

/// The one input that most of a far side's keys read, and a join with it on what can be tested there.
fn trial_join(
    far: &FarSide,
    nodes: &[NodeId],
    far_node: NodeId,
    reads_only: impl Fn(&Expr, usize) -> bool,
) -> Option<(NodeId, Node)> {
    let keys_on = |&near: &usize| far.join.keys.iter().filter(|key| reads_only(&key.probe, near)).count();
    let near = far.requires.iter().copied().max_by_key(keys_on)?;
    let mut join = far.join.clone();
    join.keys.retain(|key| reads_only(&key.probe, near));
    join.residual.retain(|condition| reads_only(condition, near));
    let mut node = Node::new(Operator::Join(join), [nodes[near], far_node]);
    node.filter = far.filter.iter().filter(|predicate| reads_only(&predicate.expr, near)).cloned().collect();
    Some((nodes[near], node))
}
