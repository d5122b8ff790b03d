//! Adds the planner to a session.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::catalog::Session;
use datafusion::common::Result;
use datafusion::common::display::{PlanType, StringifiedPlan};
use datafusion::execution::SessionStateBuilder;
use datafusion::execution::context::QueryPlanner;
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::explain::ExplainExec;
use datafusion::physical_planner::{DefaultPhysicalPlanner, PhysicalPlanner};

use crate::report::Report;
use crate::verify::VerifyPlan;
use crate::{Exec, JoinPlanner};

/// Adds a [`JoinPlanner`] to a [`SessionStateBuilder`].
pub trait JoinPlannerExt {
    /// Plans joins directly after the rule `join_selection`, and verifies the plan after all others.
    ///
    /// It wraps the builder's query planner, so call it after `with_query_planner` and `with_physical_optimizer_rules`.
    /// With the feature `distributed`, it plans for the workers of a resolver that the builder has by then.
    #[must_use]
    fn with_join_planner(self, planner: JoinPlanner) -> Self;
}

impl JoinPlannerExt for SessionStateBuilder {
    fn with_join_planner(mut self, planner: JoinPlanner) -> Self {
        #[cfg(feature = "distributed")]
        let planner = crate::distributed::for_workers_of(planner, self.config().as_ref());
        let rules = &mut self.physical_optimizers().get_or_insert_default().rules;
        rules.retain(|rule| ![JoinPlanner::NAME, VerifyPlan::NAME].contains(&rule.name()));
        match rules.iter().position(|rule| rule.name() == "join_selection") {
            Some(position) => rules.insert(position + 1, Arc::new(planner)),
            None => tracing::warn!("the session has no rule `join_selection`, so its joins are left alone"),
        }
        rules.push(Arc::new(VerifyPlan));
        let inner = self.query_planner().take();
        self.with_query_planner(Arc::new(WithFallback { inner }))
    }
}

/// Plans again without the join planner if a later rule or the verifier rejects its plan, and adds its notes to `EXPLAIN`.
#[derive(Debug)]
struct WithFallback {
    inner: Option<Arc<dyn QueryPlanner + Send + Sync>>,
}

#[async_trait]
impl QueryPlanner for WithFallback {
    async fn create_physical_plan(&self, logical: &LogicalPlan, session: &dyn Session) -> Result<Exec> {
        let plan = async || match &self.inner {
            Some(inner) => inner.create_physical_plan(logical, session).await,
            None => DefaultPhysicalPlanner::default().create_physical_plan(logical, session).await,
        };
        let notes = matches!(logical, LogicalPlan::Explain(_)).then(Vec::new);
        let (mut result, mut report) = Report { notes, ..Report::default() }.during(plan()).await;
        let fault = result.as_ref().err().map(|error| error.strip_backtrace()).or(report.violation.take());
        if let Some(fault) = fault.filter(|_| report.is_changed) {
            let note = format!("All joins are left alone, as their new plan was rejected: {fault}");
            tracing::warn!("{note}");
            report.notes = Some(vec![note]);
            (result, _) = Report { is_off: true, ..Report::default() }.during(plan()).await;
        }
        Ok(with_notes(result?, report.notes.unwrap_or_default()))
    }
}

fn with_notes(plan: Exec, notes: Vec<String>) -> Exec {
    let Some(explain) = plan.downcast_ref::<ExplainExec>().filter(|_| !notes.is_empty()) else { return plan };
    let shown = explain.stringified_plans().iter().filter(|row| row.should_display(explain.verbose()));
    let optimizer_name = format!("{}, estimated", JoinPlanner::NAME);
    let own = StringifiedPlan::new(PlanType::OptimizedPhysicalPlan { optimizer_name }, notes.join("\n"));
    // Only a verbose plan shows a rule's row.
    Arc::new(ExplainExec::new(explain.schema(), shown.cloned().chain([own]).collect(), true))
}
