//! Estimates a finished plan again.

use planner_core::plan::DistributedPlan;
use planner_stats::internal::Estimates;

use crate::Planner;
use crate::finish::add_up;

impl Planner {
    /// Gives a plan that another planner made this one's estimates and totals, so that it can be set beside this
    /// one's plans. Its nodes and decisions stay as they are.
    pub fn reprice(&self, mut planned: DistributedPlan) -> DistributedPlan {
        let order = Vec::from_iter(planned.nodes().map(|(id, ..)| id));
        let mut estimates =
            Estimates::new(&planned.plan.columns, &self.settings, &self.estimators, &self.tables);
        for &id in &order {
            estimates.record(&planned.plan, id, planned.facts[id].parallelism.instances);
            planned.facts[id].estimate = estimates[id].clone();
        }
        drop(estimates);
        add_up(&order, &mut planned);
        planned
    }
}
