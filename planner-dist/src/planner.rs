//! The one entry point, which runs the passes in order.

use std::sync::Arc;

use planner_core::internal::{Rewritten, rewrite};
use planner_core::plan::{DistributedPlan, Plan};
use planner_core::query::Query;
use planner_core::{Columns, EstimatorKind, Limit, Search, Settings, verify, verify_fragments};
use planner_stats::Estimator;
use planner_stats::{Estimates, TableCache};
use tracing::debug_span;

use crate::cost::CostModel;
use crate::error::PlanError;
use crate::exchanges::Distributed;
use crate::sized::SizedPlan;
use crate::{exchanges, fragments, order, regions, reuse, runtime_filters, warnings};

/// Each semi-join reduction is tried in a plan of its own, so only so many are.
const MAX_REDUCTIONS: usize = 4;
/// It stays if it leaves at most this share of the work: the plan must also wait for its second scan.
const WORTHWHILE_WORK: f64 = 0.8;

/// Turns queries into distributed plans.
///
/// It keeps what it works out from a table's statistics, and shares that with its clones. So one planner, on any
/// number of threads, is quicker for many queries than one for each, and gives the same plans.
#[derive(Clone, Default)]
#[must_use]
pub struct Planner {
    settings: Settings,
    estimators: Vec<Arc<dyn Estimator>>,
    cost_model: Option<Arc<dyn CostModel>>,
    tables: Arc<TableCache>,
}

impl Planner {
    /// A planner with the built-in estimator and costs.
    pub fn new(settings: Settings) -> Self {
        Self { settings, ..Self::default() }
    }

    /// The same planner with other settings.
    pub fn with_settings(self, settings: Settings) -> Self {
        Self { settings, ..self }
    }

    /// Adds an estimator. Estimators are asked in the order in which they were added, and the built-in one last.
    pub fn with_estimator(mut self, estimator: impl Estimator + 'static) -> Self {
        self.estimators.push(Arc::new(estimator));
        self
    }

    /// Lets a cost model choose the mode of each hash join that has a choice and no hint.
    pub fn with_cost_model(self, cost_model: impl CostModel + 'static) -> Self {
        Self { cost_model: Some(Arc::new(cost_model)), ..self }
    }

    /// Plans a query. The plan has passed the verifier.
    pub fn plan(&self, query: &Query) -> Result<DistributedPlan, PlanError> {
        let planned = self.run_passes(query)?;
        if (self.settings.search, self.settings.estimator_kind()) != (Search::Global, EstimatorKind::Impala) {
            return Ok(planned);
        }
        // Impala's estimate of a join depends on the order below it, so the search had to rank its trees by other
        // figures. Its winner stays only if Impala's figures bear it out.
        let mut greedily = self.clone();
        (greedily.settings.search, greedily.settings.estimator) =
            (Search::Greedy, Some(EstimatorKind::Impala));
        let is_better = |greedy: &DistributedPlan| {
            let works = greedy.totals.work.zip(planned.totals.work);
            works.is_some_and(|(greedy, global)| greedy < global)
                && greedy.warnings.len() <= planned.warnings.len()
        };
        let mut best = greedily.run_passes(query).ok().filter(is_better).unwrap_or(planned);
        best.settings = self.settings.clone();
        Ok(best)
    }

    fn run_passes(&self, query: &Query) -> Result<DistributedPlan, PlanError> {
        self.check_hosts()?;
        let mut rewritten = debug_span!("rewrite").in_scope(|| rewrite(query, &self.settings));
        let mut best = self.plan_rewritten(&rewritten)?;
        if self.settings.search == Search::Global && self.settings.engine().abilities.reduces_by_semi_joins {
            for reduction in rewritten.reductions().into_iter().take(MAX_REDUCTIONS) {
                let Some(reduced) = rewritten.reduced(reduction) else { continue };
                let planned = self.plan_rewritten(&reduced)?;
                if planned
                    .totals
                    .work
                    .zip(best.totals.work)
                    .is_some_and(|(new, old)| new < WORTHWHILE_WORK * old)
                {
                    (rewritten, best) = (reduced, planned);
                }
            }
        }
        Ok(best)
    }

    fn plan_rewritten(&self, rewritten: &Rewritten) -> Result<DistributedPlan, PlanError> {
        let ordered = self.order(rewritten);
        let distributed =
            debug_span!("distribution").in_scope(|| exchanges::add(ordered, self.cost_model.as_deref()))?;
        let planned = finish(distributed)?;
        verify(&planned.plan).map_err(PlanError::Unsound)?;
        Ok(planned)
    }

    fn order<'a>(&'a self, rewritten: &'a Rewritten) -> SizedPlan<'a> {
        let by = |search| {
            let regions =
                debug_span!("join graph").in_scope(|| regions::find(rewritten, &self.settings, search));
            let empty = SizedPlan::new(&self.settings, self.estimates(&rewritten.query.columns), Plan::new());
            debug_span!("join order").in_scope(|| order::order(&regions, empty, self.cost_model.as_deref()))
        };
        // The global search is about moving rows, so a plan for one node is always Impala's.
        let search = self.settings.search;
        let may_have_one_node =
            search != Search::Greedy && order::may_have_one_node(&rewritten.query, &self.settings.options);
        may_have_one_node
            .then(|| by(Search::Greedy))
            .filter(|greedy| greedy.plan.single_node)
            .unwrap_or_else(|| by(search))
    }

    /// Estimates a plan that has its exchanges already, such as another engine's, and cuts it into fragments.
    /// A node may have several readers.
    ///
    /// # Errors
    ///
    /// If the verifier rejects the plan.
    pub fn complete(&self, plan: Plan) -> Result<DistributedPlan, PlanError> {
        self.check_hosts()?;
        verify(&plan).map_err(PlanError::Unsound)?;
        let columns = plan.columns.clone();
        finish(Distributed::as_it_is(self.estimated(&columns, plan)))
    }

    /// Gives a plan that another planner made this one's estimates and totals, so that it can be set beside this
    /// one's plans. Its nodes and decisions stay as they are.
    pub fn reprice(&self, mut planned: DistributedPlan) -> DistributedPlan {
        let order = Vec::from_iter(planned.nodes().map(|(id, ..)| id));
        let columns = planned.plan.columns.clone();
        let mut sized = self.estimated(&columns, planned.plan);
        order.iter().for_each(|&id| planned.facts[id].estimate = sized.estimates.take(id));
        planned.facts.values_mut().for_each(|facts| facts.filtered = None);
        planned.plan = sized.plan;
        fragments::add_up(&order, &self.settings, &mut planned);
        planned
    }

    fn estimated<'a>(&'a self, columns: &'a Columns, plan: Plan) -> SizedPlan<'a> {
        let mut sized = SizedPlan::new(&self.settings, self.estimates(columns), plan);
        sized.plan.post_order(sized.plan.root).into_iter().for_each(|id| sized.refresh(id));
        sized.drop_dead_columns();
        sized
    }

    /// An empty table that asks this planner's estimators.
    #[doc(hidden)]
    pub fn estimates<'a>(&'a self, columns: &'a Columns) -> Estimates<'a> {
        Estimates::new(columns, &self.settings, &self.estimators, &self.tables)
    }

    fn check_hosts(&self) -> Result<(), PlanError> {
        let hosts = self.settings.hosts;
        if (1..=Limit::HOSTS.most).contains(&(hosts as usize)) {
            Ok(())
        } else {
            Err(PlanError::Hosts(hosts))
        }
    }
}

fn finish(distributed: Distributed<'_>) -> Result<DistributedPlan, PlanError> {
    let mut planned = debug_span!("fragments").in_scope(|| fragments::cut(distributed));
    debug_span!("runtime filters").in_scope(|| runtime_filters::add(&mut planned));
    debug_span!("reuse").in_scope(|| reuse::mark(&mut planned));
    debug_span!("warnings").in_scope(|| warnings::add(&mut planned));
    verify_fragments(&planned).map_err(PlanError::Unsound)?;
    Ok(planned)
}

impl std::fmt::Debug for Planner {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Planner").field("settings", &self.settings).finish_non_exhaustive()
    }
}
