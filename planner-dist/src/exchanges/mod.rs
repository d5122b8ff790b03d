//! The third pass: decides each join's mode, and adds an exchange wherever an input does not lie as its reader needs.

mod aggregate;
mod hash_types;
mod join;

use planner_core::distribution::Distribution;
use planner_core::engine::Scheduling;
use planner_core::plan::{Decision, Exchange, JoinMode, Node, NodeId, Operator};
use recursive::recursive;
use slotmap::SecondaryMap;

use crate::cost::CostModel;
use crate::error::PlanError;
use crate::order::put_pass_through_first;
use crate::placement::{Placements, Route, after, gather, is_limited};
use crate::sized::SizedPlan;

/// A plan with its exchanges.
pub(crate) struct Distributed<'a> {
    pub(crate) sized: SizedPlan<'a>,
    pub(crate) placements: Placements,
    pub(crate) decisions: SecondaryMap<NodeId, Decision>,
}

/// Distributes the whole plan, and gathers its result.
pub(crate) fn add<'a>(
    ordered: SizedPlan<'a>,
    cost_model: Option<&dyn CostModel>,
) -> Result<Distributed<'a>, PlanError> {
    let mut distributed = Distributed::new(ordered);
    if !distributed.sized.plan.single_node {
        let top = distributed.place(distributed.sized.plan.root, None, cost_model)?;
        let is_gathered = distributed.placements[top].is_single();
        distributed.sized.plan.root = if is_gathered { top } else { distributed.exchange(top, gather()) };
        hash_types::hash_alike(&mut distributed.sized.plan);
    }
    Ok(distributed)
}

impl<'a> Distributed<'a> {
    fn new(sized: SizedPlan<'a>) -> Self {
        Self { placements: Placements::new(sized.plan.columns.len()), sized, decisions: SecondaryMap::new() }
    }

    /// A verified plan that has its exchanges already.
    pub(crate) fn as_it_is(sized: SizedPlan<'a>) -> Self {
        let mut this = Self::new(sized);
        let plan = &this.sized.plan;
        for id in plan.post_order(plan.root).into_iter().filter(|_| !plan.single_node) {
            let inputs = &plan[id].inputs;
            let distribution = match &plan[id].op {
                Operator::Scan(_) | Operator::Empty(_) | Operator::Exchange(_) | Operator::Union(_) => {
                    this.placements.route(&this.sized, id).1
                }
                Operator::Join(join) if join.kind.keeps_right() => this.placements[inputs[1]].clone(),
                _ => this.placements[inputs[0]].clone(),
            };
            this.placements.record(plan, id, distribution);
        }
        this
    }

    /// Distributes a subtree, and returns the node that now delivers its rows.
    #[recursive]
    fn place(
        &mut self,
        id: NodeId,
        reader: Option<NodeId>,
        cost_model: Option<&dyn CostModel>,
    ) -> Result<NodeId, PlanError> {
        for position in 0..self.sized.plan[id].inputs.len() {
            self.sized.plan[id].inputs[position] =
                self.place(self.sized.plan[id].inputs[position], Some(id), cost_model)?;
        }
        if let Some(join) = self.sized.plan[id].op.as_join() {
            let decision = self.decide(id, join, cost_model)?;
            let merges = decision.mode == JoinMode::Partitioned && self.merges(id, join, reader);
            self.decisions.insert(id, decision);
            if let Operator::Join(join) = &mut self.sized.plan[id].op {
                (join.mode, join.merges) = (Some(decision.mode), merges);
            }
        }
        let (route, distribution) = self.placements.route(&self.sized, id);
        let top = self.follow(id, route);
        let is_spread = !distribution.is_single();
        self.placements.record(&self.sized.plan, top, distribution);
        Ok(if is_spread && is_limited(&self.sized.plan[top]) { self.limit_again(top, gather()) } else { top })
    }

    /// Adds the nodes of a route, and returns the topmost.
    fn follow(&mut self, id: NodeId, route: Route) -> NodeId {
        match route {
            Route::Inputs(exchanges) => {
                for (position, exchange) in exchanges.into_iter().enumerate() {
                    let input = self.sized.plan[id].inputs[position];
                    self.sized.plan[id].inputs[position] =
                        exchange.map_or(input, |exchange| self.exchange(input, exchange));
                }
                self.after_exchanges(id);
                id
            }
            Route::TwoPhase(exchange) => self.split(id, exchange),
            Route::CutTwice(exchange) => {
                self.leave_with_input(id);
                let exchange = self.exchange(id, exchange);
                self.sized.add(Node::new(self.sized.plan[id].op.clone(), [exchange]))
            }
            Route::Merge(exchange) => {
                self.leave_with_input(id);
                self.sized.refresh(id);
                if is_limited(&self.sized.plan[id]) {
                    self.limit_again(id, exchange)
                } else {
                    self.exchange(id, exchange)
                }
            }
        }
    }

    /// Brings the figures of a node up to date that depend on the exchanges below it.
    fn after_exchanges(&mut self, id: NodeId) {
        let sized = &mut self.sized;
        match sized.plan[id].op {
            Operator::Union(_) => {
                put_pass_through_first(&mut sized.plan, id);
                sized.refresh(id);
            }
            Operator::Join(_) if sized.engine().parallelism == Scheduling::WholeCluster => {
                sized.parallelism.insert(id, sized.parallelism[sized.plan[id].inputs[0]]);
            }
            _ => {}
        }
    }

    fn leave_with_input(&mut self, id: NodeId) {
        let distribution = self.placements[self.sized.plan[id].inputs[0]].clone();
        self.placements.record(&self.sized.plan, id, distribution);
    }

    fn exchange(&mut self, input: NodeId, exchange: Exchange) -> NodeId {
        let distribution = after(&exchange);
        let id = self.sized.add(Node::new(Operator::Exchange(exchange), [input]));
        self.placements.record(&self.sized.plan, id, distribution);
        id
    }

    /// Gathers the rows that each instance has limited by itself, and limits them all together.
    fn limit_again(&mut self, id: NodeId, gather: Exchange) -> NodeId {
        let node = &mut self.sized.plan[id];
        let mut last = Node::new(Operator::Exchange(gather), [id]);
        (last.limit, last.offset) = (node.limit, std::mem::take(&mut node.offset));
        node.limit = node.limit.map(|limit| limit.saturating_add(last.offset));
        if last.offset > 0 {
            self.sized.refresh(id);
        }
        let last = self.sized.add(last);
        self.placements.record(&self.sized.plan, last, Distribution::Single);
        last
    }
}
