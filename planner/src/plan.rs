//! Plans a query, and says why the plan is what it is.

use std::fmt;
use std::io;

use planner_core::plan::{Decision, DistributedPlan};
use planner_core::{EstimatorKind, Limit, Search, Settings};
use planner_io::PlanDocument;

use crate::outline::{Outline, Sides};
use crate::{BoundQuery, Diagnostic, Error, ErrorKind, Result, Session, Source};

const USUAL_JSON_BYTES_PER_NODE: usize = 800;

/// A query with its plan. It displays in the form of Impala's EXPLAIN.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PlannedQuery {
    /// What was planned.
    pub query: BoundQuery,
    /// The plan, which has passed the verifier.
    pub plan: DistributedPlan,
}

impl Session {
    /// Binds and plans each query of a source.
    pub fn plan(&self, source: &Source) -> Result<Vec<PlannedQuery>> {
        self.bind(source)?.iter().map(BoundQuery::plan).collect()
    }
}

impl BoundQuery {
    /// Plans it.
    pub fn plan(&self) -> Result<PlannedQuery> {
        let _span = tracing::debug_span!("plan", query = self.name()).entered();
        let plan = self.plan_with(self.settings.clone())?;
        if tracing::enabled!(tracing::Level::TRACE) {
            trace(&plan);
        }
        Ok(PlannedQuery { plan, query: self.clone() })
    }

    pub(crate) fn plan_with(&self, settings: Settings) -> Result<DistributedPlan> {
        let plan = self.planner(settings).plan(&self.query);
        plan.map_err(|error| Error::about(ErrorKind::Plan, self.name(), &error).with_help(error.help()))
    }
}

fn trace(planned: &DistributedPlan) {
    for (_, node, facts) in planned.nodes() {
        let (id, estimate) = (facts.number, &facts.estimate);
        tracing::trace!(id, op = node.op.name(), rows = estimate.rows, rule = estimate.rule, "estimate");
        if let Some(Decision { mode, reason, costs, .. }) = facts.decision {
            let (broadcast, partitioned) = (costs.broadcast, costs.partitioned);
            tracing::trace!(
                id,
                mode = mode.name(),
                reason = reason.name(),
                broadcast,
                partitioned,
                "decision"
            );
        }
    }
}

impl PlannedQuery {
    /// What the user should know about the plan, each with the query's name.
    pub fn warnings(&self) -> impl Iterator<Item = Diagnostic> {
        self.plan.warnings.iter().map(|warning| Diagnostic::about(self.query.name(), warning))
    }

    /// The plan with the figures behind it, to be written as text, JSON, DOT or HTML.
    pub fn document(&self) -> PlanDocument {
        PlanDocument::from(&self.plan).with_source(self.query.source.name(), self.query.statement)
    }

    /// The document as one line of JSON.
    ///
    /// # Errors
    ///
    /// If its fragments have too many hosts to list.
    pub fn json(&self) -> Result<String> {
        let placements = self.plan.fragments.iter().map(|fragment| fragment.parallelism.hosts as usize).sum();
        Limit::PLACEMENTS.check(placements).map_err(|error| {
            let help = "JSON lists every host of every fragment: use fewer hosts, or another format";
            Error::about(ErrorKind::Write, self.query.name(), error).with_help(Some(help))
        })?;
        Ok(written(|out| {
            out.reserve(USUAL_JSON_BYTES_PER_NODE * self.plan.facts.len());
            self.document().write_json(out)
        }))
    }

    /// The plan in Graphviz's DOT language.
    pub fn dot(&self) -> String {
        written(|out| self.document().write_dot(out))
    }

    /// A page that draws the plan, and loads nothing from the network.
    pub fn html(&self) -> String {
        written(|out| self.document().write_html(&self.query.name(), out))
    }

    /// The arithmetic behind each join's mode and each estimate. A plan of the global search is also set beside
    /// the greedy search's.
    pub fn why(&self) -> Result<String> {
        let document = self.document();
        let mut why = written(|out| document.write_why(out));
        if self.plan.settings.search == Search::Global {
            let baseline = self.baseline()?;
            let changes = Outline::of(&baseline).changes_to(&Outline::of(&self.plan), Sides::AsOrder);
            why += &written(|out| document.write_comparison(&(&baseline).into(), &changes, out));
        }
        Ok(why)
    }

    /// The plan that Impala's estimator and search make. Two estimators disagree about one plan by more than two
    /// plans differ, so it is priced by this plan's.
    pub(crate) fn baseline(&self) -> Result<DistributedPlan> {
        let mut greedy = self.query.settings.clone();
        (greedy.search, greedy.estimator) = (Search::Greedy, Some(EstimatorKind::Impala));
        let (baseline, settings) = (self.query.plan_with(greedy)?, &self.query.settings);
        let is_priced_alike = settings.estimator_kind() == EstimatorKind::Impala;
        Ok(if is_priced_alike { baseline } else { self.query.planner(settings.clone()).reprice(baseline) })
    }
}

impl fmt::Display for PlannedQuery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&written(|out| self.document().write_text(out)))
    }
}

/// What a renderer writes. Renderers write UTF-8, and a write to memory cannot fail.
pub(crate) fn written(write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> String {
    let _span = tracing::debug_span!("print").entered();
    let mut bytes = Vec::new();
    _ = write(&mut bytes);
    String::from_utf8(bytes).unwrap_or_default()
}
