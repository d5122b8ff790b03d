//! Distributes an `ORDER BY`, and the sorts below analytics.

use planner_core::expr::Expr;
use planner_core::internal::tuples::inputs_in_row;
use planner_core::plan::{Exchange, HashKey, Node, NodeId, Operator, Plan};

use super::spread::{Spread, Use};
use crate::draft::Draft;

impl Draft<'_> {
    pub(super) fn place_sort(&mut self, id: NodeId) -> NodeId {
        let (input, wanted) = (self.plan[id].inputs[0], self.partition_by.remove(id));
        self.stay(id);
        let Operator::Sort(sort) = &self.plan[id].op else { return id };
        let is_cut = sort.partition_limit.is_some();
        let top = match wanted {
            _ if self.placements[input] == Spread::Single
                && sort.partition_keys.is_none_or(|keys| keys == 0) =>
            {
                id
            }
            Some(keys) if self.serves_analytic(input, &keys) => id,
            Some(keys) if is_cut => {
                self.cut_twice(id, Exchange::Hash(keys.into_iter().map(HashKey::new).collect()))
            }
            Some(keys) => {
                self.repartition(id, 0, keys);
                self.stay(id)
            }
            None if sort.partition_keys.is_some_and(|keys| keys > 0) => id,
            None if is_cut => self.cut_twice(id, Exchange::Gather(Vec::new())),
            None => {
                let merge = Exchange::Gather(sort.keys.clone());
                self.refresh(id);
                let is_limited = self.plan[id].limit.is_some() || self.plan[id].offset > 0;
                if is_limited { self.finish_limit(id, merge) } else { self.exchange(id, merge) }
            }
        };
        if self.settings.engine().abilities.keeps_partitioning_through_sorts {
            return top;
        }
        // Impala loses track of a partitioning when an analytic's sort copies its columns.
        self.settle(top, self.placements[top].clone().good_for(Use::None))
    }

    fn serves_analytic(&self, input: NodeId, keys: &[Expr]) -> bool {
        match &self.placements[input] {
            _ if self.settings.engine().abilities.keeps_partitioning_through_sorts => {
                self.placements.groups(input, keys, true)
            }
            Spread::Hash(hashed, Use::Any) if has_padded_tuple(&self.plan, input) => hashed == keys,
            _ => self.placements.groups(input, keys, false),
        }
    }

    /// Each instance cuts its own rows before the exchange, and a copy of the top-n cuts them again after it.
    fn cut_twice(&mut self, id: NodeId, exchange: Exchange) -> NodeId {
        let exchange = self.exchange(id, exchange);
        let copy = self.add(Node::new(self.plan[id].op.clone(), [exchange]));
        self.stay(copy)
    }
}

fn has_padded_tuple(plan: &Plan, root: NodeId) -> bool {
    let mut pending = vec![root];
    while let Some(id) = pending.pop() {
        if plan[id].op.as_join().is_some_and(|join| join.kind.pads_left() || join.kind.pads_right()) {
            return true;
        }
        pending.extend(inputs_in_row(&plan[id]));
    }
    false
}
