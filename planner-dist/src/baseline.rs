//! The plan that Impala would make, as a yardstick for another.

use planner_core::plan::DistributedPlan;
use planner_core::query::Query;
use planner_core::{EstimatorKind, Search, Settings};
use planner_stats::internal::Estimates;

use crate::finish::add_up;
use crate::{PlanError, Planner};

/// Plans a query with Impala's estimator and search, then estimates its nodes and totals again with the
/// estimator of `settings`. Two estimators disagree about one plan by more than two plans differ, so only such
/// totals can be set beside those of a plan made with `settings`. Its decisions keep Impala's figures.
pub fn impalas_plan(query: &Query, settings: &Settings) -> Result<DistributedPlan, PlanError> {
    let mut impalas = settings.clone();
    (impalas.search, impalas.estimator) = (Search::Greedy, Some(EstimatorKind::Impala));
    let planner = Planner::new(impalas);
    let mut planned = planner.plan(query)?;
    if settings.estimator_kind() == EstimatorKind::Impala {
        return Ok(planned);
    }
    let order = planned.plan.post_order(planned.plan.root);
    let mut estimates = Estimates::new(&planned.plan.columns, settings, &[], &planner.tables);
    for &id in &order {
        estimates.record(&planned.plan, id, planned.facts[id].parallelism.instances);
        planned.facts[id].estimate = estimates[id].clone();
    }
    drop(estimates);
    add_up(&order, &mut planned);
    Ok(planned)
}
