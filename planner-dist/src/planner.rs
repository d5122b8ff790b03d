//! The one entry point, which runs the passes in order.

use std::sync::Arc;

use planner_core::internal::{Rewritten, rewrite};
use planner_core::plan::{DistributedPlan, JoinKind};
use planner_core::query::Query;
use planner_core::{Limit, Search, Settings, Violation, verify, verify_fragments};
use planner_stats::Estimator;
use planner_stats::internal::TableCache;
use tracing::debug_span;

use crate::cost::CostModel;
use crate::distribute::distribute;
use crate::draft::Draft;
use crate::finish::finish;
use crate::{invert, lower, small_query, warnings};

/// Turns queries into distributed plans.
///
/// It keeps what it works out from a table's statistics, and shares that with its clones. So one planner, on any
/// number of threads, is quicker for many queries than one for each, and gives the same plans.
#[derive(Clone, Default)]
#[must_use]
pub struct Planner {
    pub(crate) settings: Settings,
    pub(crate) estimators: Vec<Arc<dyn Estimator>>,
    pub(crate) cost_model: Option<Arc<dyn CostModel>>,
    pub(crate) tables: Arc<TableCache>,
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
        if !(1..=Limit::HOSTS.most).contains(&(self.settings.hosts as usize)) {
            return Err(PlanError::Hosts(self.settings.hosts));
        }
        let rewritten = debug_span!("rewrite").in_scope(|| rewrite(query, &self.settings));
        let draft = self.place(&rewritten)?;
        let mut plan = debug_span!("fragments").in_scope(|| finish(draft));
        debug_span!("warnings").in_scope(|| warnings::add(&mut plan));
        verify(&plan.plan).and_then(|()| verify_fragments(&plan)).map_err(PlanError::Unsound)?;
        Ok(plan)
    }

    fn place<'a>(&'a self, rewritten: &'a Rewritten) -> Result<Draft<'a>, PlanError> {
        let order = |search| {
            debug_span!("join order")
                .in_scope(|| lower::lower(rewritten, Draft::new(self, &rewritten.query), search))
        };
        let Settings { options, search, .. } = &self.settings;
        let has_one_node = options.num_nodes == 1;
        let is_greedy = *search == Search::Greedy;
        // The global search is about moving rows, so a plan for one node is always Impala's.
        let mut draft = None;
        if is_greedy || has_one_node || small_query::may_be_small(&rewritten.query, options) {
            let mut greedy = order(Search::Greedy);
            greedy.plan.single_node = has_one_node || small_query::is_small(&greedy);
            debug_span!("inversion").in_scope(|| invert::choose_sides(&mut greedy));
            draft = (is_greedy || greedy.plan.single_node).then_some(greedy);
        }
        let mut draft = draft.unwrap_or_else(|| order(*search));
        debug_span!("distribution").in_scope(|| distribute(&mut draft))?;
        Ok(draft)
    }
}

impl std::fmt::Debug for Planner {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Planner").field("settings", &self.settings).finish_non_exhaustive()
    }
}

/// Why a query has no plan.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PlanError {
    /// The cluster has no hosts, or more than the limit.
    #[error("a cluster has from 1 to {most} hosts, not {0}", most = Limit::HOSTS.most)]
    Hosts(u32),
    /// A join has no equality to partition by, and must not broadcast its build side.
    #[error("the {kind} of {} has no equality between its sides, so it cannot be distributed", .aliases.join(", "))]
    NoJoinKey {
        /// The kind of the join.
        kind: JoinKind,
        /// The scans below it.
        aliases: Vec<String>,
    },
    /// The verifier rejected the plan.
    #[error("the plan failed verification: {}", itertools::join(.0, "; "))]
    Unsound(Vec<Violation>),
}

impl PlanError {
    /// The likely fix, as a sentence for the user.
    pub fn help(&self) -> Option<String> {
        let help = match self {
            Self::Hosts(_) => return None,
            Self::NoJoinKey { kind: JoinKind::FullOuter, .. } => {
                "add an equality to its condition, or set num_nodes=1"
            }
            Self::NoJoinKey { .. } => {
                "add an equality to its condition, let the planner swap its sides, or set num_nodes=1"
            }
            Self::Unsound(_) => {
                "this is a fault in the planner; please report it with the query and the catalog"
            }
        };
        Some(help.to_owned())
    }
}
