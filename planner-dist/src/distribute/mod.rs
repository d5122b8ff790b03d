//! Adds the exchanges: each operator gets its input spread over instances in the way that it needs.

mod aggregate;
mod join;
mod sort;
mod spread;

use planner_core::expr::Expr;
use planner_core::plan::{Exchange, HashKey, Node, NodeId, Operator};
use planner_core::query::Need;
use recursive::recursive;

use crate::PlanError;
use crate::draft::Draft;
use crate::lower::put_pass_through_first;
pub(crate) use spread::{Placements, Spread, Use};

/// Distributes the whole plan, and gathers its result.
pub(crate) fn distribute(draft: &mut Draft<'_>) -> Result<(), PlanError> {
    if !draft.plan.single_node {
        let top = draft.place(draft.plan.root)?;
        draft.plan.root = draft.gathered(top);
    }
    Ok(())
}

impl Draft<'_> {
    /// Distributes a subtree, unless that was done, and returns the node that now delivers its rows.
    #[recursive]
    pub(crate) fn place(&mut self, id: NodeId) -> Result<NodeId, PlanError> {
        if self.placements.is_placed(id) {
            return Ok(id);
        }
        for position in 0..self.plan[id].inputs.len() {
            self.plan[id].inputs[position] = self.place(self.plan[id].inputs[position])?;
        }
        let top = match &self.plan[id].op {
            Operator::Scan(_) => self.settle(id, Spread::Random),
            Operator::Empty(_) => self.settle(id, Spread::Single),
            Operator::Exchange(exchange) => self.settle(id, Spread::after(exchange)),
            Operator::Join(_) => self.place_join(id)?,
            Operator::Aggregate(aggregate) => self.place_aggregate(id, &aggregate.clone()),
            Operator::Sort(_) => self.place_sort(id),
            Operator::Union(_) => self.place_union(id),
            Operator::Analytic(calls)
                if calls.iter().all(|call| call.value.partition_by.iter().all(Expr::is_constant)) =>
            {
                self.supply(id, &Need::Single)
            }
            Operator::CardinalityCheck => self.supply(id, &Need::Single),
            Operator::Custom(operator, _) => {
                let keeps_partitioning = operator.keeps_partitioning();
                self.supply(id, &operator.needs());
                let scatters = !keeps_partitioning && self.placements[id] != Spread::Single;
                if scatters { self.settle(id, Spread::Random) } else { id }
            }
            _ => self.stay(id),
        };
        self.placements.learn(&self.plan, top);
        Ok(self.finish_limit(top, Exchange::Gather(Vec::new())))
    }

    fn settle(&mut self, id: NodeId, spread: Spread) -> NodeId {
        self.placements.set(id, spread);
        id
    }

    /// Leaves a node in its first input's fragment.
    fn stay(&mut self, id: NodeId) -> NodeId {
        self.settle(id, self.placements[self.plan[id].inputs[0]].clone())
    }

    fn exchange(&mut self, input: NodeId, exchange: Exchange) -> NodeId {
        let spread = Spread::after(&exchange);
        let id = self.add(Node::new(Operator::Exchange(exchange), [input]));
        self.settle(id, spread)
    }

    /// Puts a hash exchange between a node and one of its inputs.
    fn repartition(&mut self, id: NodeId, position: usize, keys: Vec<Expr>) {
        let exchange = Exchange::Hash(keys.into_iter().map(HashKey::new).collect());
        self.plan[id].inputs[position] = self.exchange(self.plan[id].inputs[position], exchange);
    }

    fn gathered(&mut self, id: NodeId) -> NodeId {
        if self.placements[id] == Spread::Single {
            id
        } else {
            self.exchange(id, Exchange::Gather(Vec::new()))
        }
    }

    fn supply(&mut self, id: NodeId, need: &Need) -> NodeId {
        let input = self.plan[id].inputs[0];
        match need {
            Need::Any => {}
            Need::GroupedBy(columns) if !columns.is_empty() => {
                let keys: Vec<Expr> = columns.iter().map(|&column| column.into()).collect();
                if self.placements[input] != Spread::Single && !self.placements.groups(input, &keys, true) {
                    self.repartition(id, 0, keys);
                }
            }
            _ => self.plan[id].inputs[0] = self.gathered(input),
        }
        self.stay(id)
    }

    /// Each instance can only apply a limit to its own rows, so one instance applies it again to all of them.
    fn finish_limit(&mut self, id: NodeId, gather: Exchange) -> NodeId {
        let node = &mut self.plan[id];
        if node.limit.is_none() && node.offset == 0 || self.placements[id] == Spread::Single {
            return id;
        }
        let mut last = Node::new(Operator::Exchange(gather), [id]);
        (last.limit, last.offset) = (node.limit, std::mem::take(&mut node.offset));
        node.limit = node.limit.map(|limit| limit.saturating_add(last.offset));
        if last.offset > 0 {
            self.refresh(id);
        }
        let last = self.add(last);
        self.settle(last, Spread::Single)
    }

    /// A union runs where its operands do. One that has a single instance must spread its rows first.
    fn place_union(&mut self, id: NodeId) -> NodeId {
        let inputs = self.plan[id].inputs.clone();
        let is_spread = inputs.iter().any(|&input| self.placements[input] != Spread::Single);
        for (position, input) in inputs.into_iter().enumerate() {
            if is_spread && self.placements[input] == Spread::Single {
                self.plan[id].inputs[position] = self.exchange(input, Exchange::Random);
            }
        }
        put_pass_through_first(&mut self.plan, id);
        self.refresh(id);
        self.settle(id, if is_spread { Spread::Random } else { Spread::Single })
    }
}
