//! Answers questions about where nodes and columns lie in a plan, each in constant time.

use std::ops::RangeInclusive;

use planner_core::Column;
use planner_core::plan::{DistributedPlan, NodeId, Operator};
use slotmap::SecondaryMap;

pub(super) struct Tree {
    /// Each node after its inputs.
    pub(super) post_order: Vec<NodeId>,
    places: SecondaryMap<NodeId, Place>,
    /// For each column, the node that creates it.
    creators: Vec<Option<NodeId>>,
    /// For each fragment, 1 more than the height of its highest sender.
    heights: Vec<u32>,
}

struct Place {
    /// The positions in `post_order` of the node and those below it.
    span: RangeInclusive<usize>,
    readers: usize,
    parent: Option<NodeId>,
}

impl Tree {
    pub(super) fn new(planned: &DistributedPlan) -> Self {
        let DistributedPlan { plan, facts, .. } = planned;
        let post_order = plan.post_order(plan.root);
        let mut places = SecondaryMap::<NodeId, Place>::with_capacity(post_order.len());
        let (mut creators, mut heights) =
            (vec![None::<NodeId>; plan.columns.len()], vec![1; planned.fragments.len()]);
        for (position, &id) in post_order.iter().enumerate() {
            let (node, mut first) = (&plan[id], position);
            for &input in &node.inputs {
                let place = &mut places[input];
                if place.parent.is_none() {
                    (place.parent, first) = (Some(id), first.min(*place.span.start()));
                }
                place.readers += 1;
            }
            places.insert(id, Place { span: first..=position, readers: 0, parent: None });
            let mut create =
                |column: Column| _ = creators.get_mut(column.index()).map(|it| it.get_or_insert(id));
            node.computed.iter().for_each(|computed| create(computed.column));
            match &node.op {
                Operator::Scan(scan) => scan.columns.iter().copied().for_each(create),
                Operator::Union(union) => union.columns.iter().copied().for_each(create),
                Operator::Aggregate(aggregate) => aggregate.aggregation.outputs().for_each(create),
                Operator::Analytic(calls) => calls.iter().for_each(|call| create(call.column)),
                Operator::Empty(columns) | Operator::Custom(_, columns) => {
                    columns.iter().copied().for_each(create)
                }
                Operator::Exchange(_) => {
                    let (receiver, sender) = (facts[id].fragment, facts[node.inputs[0]].fragment);
                    heights[receiver] = u32::max(heights[receiver], heights[sender] + 1);
                }
                _ => {}
            }
        }
        Self { post_order, places, creators, heights }
    }

    /// Whether `id` is at or below `top`.
    pub(super) fn contains(&self, top: NodeId, id: NodeId) -> bool {
        self.places[top].span.contains(self.places[id].span.end())
    }

    /// Whether several nodes read this one, so that no one of them may filter it.
    pub(super) fn is_shared(&self, id: NodeId) -> bool {
        self.places[id].readers > 1
    }

    pub(super) fn parent(&self, id: NodeId) -> Option<NodeId> {
        self.places[id].parent
    }

    /// The nodes above `id`, nearest first.
    pub(super) fn ancestors(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(self.parent(id), |&id| self.parent(id))
    }

    pub(super) fn creator(&self, column: Column) -> Option<NodeId> {
        *self.creators.get(column.index())?
    }

    /// How many fragments must run, one after another, before a join's filters are complete.
    pub(super) fn level(&self, planned: &DistributedPlan, join: NodeId) -> u32 {
        let (plan, own) = (&planned.plan, planned.facts[join].fragment);
        let build = std::iter::successors(Some(plan[join].inputs[1]), |&id| plan[id].inputs.first().copied());
        self.heights
            [build.map(|id| planned.facts[id].fragment).find(|&fragment| fragment != own).unwrap_or(own)]
    }
}
