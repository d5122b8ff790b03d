//! What-if: the values of one quantity at which a plan changes.
//!
//! A [`Variation`] says what varies. [`explore()`] picks the values to plan, each plan is reduced to an
//! [`Outline`] of its joins, and [`summary`] lists how neighbouring outlines differ.

mod explore;
mod recorded;
mod summary;
mod variation;

use std::fmt;
use std::sync::Arc;

use planner_core::Catalog;
use planner_core::plan::DistributedPlan;
use planner_io::sweep::{self, Sweep};
use planner_review::RecordedPlan;

use self::explore::explore;
use self::summary::summarize;
pub use self::variation::Variation;
use crate::bind::Input;
use crate::outline::Outline;
use crate::plan::written;
use crate::{BoundQuery, Diagnostic, Result, Session, Source};

/// How the plan of one query changes over a range. It displays as `planner whatif` prints it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WhatIf {
    /// The query's file, and its position if the file holds several.
    pub name: String,
    /// The changes and the costs.
    pub sweep: Sweep,
    /// The warnings of the plan in which nothing is varied.
    pub warnings: Vec<Diagnostic>,
}

impl WhatIf {
    /// The changes as one line of JSON.
    pub fn json(&self) -> String {
        written(|out| sweep::write_json(&self.sweep, out))
    }

    /// A page that charts the costs.
    pub fn html(&self) -> String {
        written(|out| sweep::write_html(&[(self.name.clone(), self.sweep.clone())], out))
    }
}

impl fmt::Display for WhatIf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&written(|out| sweep::write_text(&self.sweep, out)))
    }
}

impl Session {
    /// Finds each value at which a plan changes, for each query or recorded plan of a source.
    pub fn what_if(&self, source: &Source, variation: &Variation) -> Result<Vec<WhatIf>> {
        match self.bind(source) {
            Ok(queries) => queries.iter().map(|query| query.what_if(variation)).collect(),
            Err(no_query) => self.what_if_recorded(source, variation).unwrap_or(Err(no_query)),
        }
    }

    /// `None` if the source holds no recorded plan.
    pub(crate) fn what_if_recorded(
        &self,
        source: &Source,
        variation: &Variation,
    ) -> Option<Result<Vec<WhatIf>>> {
        Some(self.vary_plans(source, planner_review::read_plans(source.text()).ok()?, variation))
    }

    pub(crate) fn vary_plans(
        &self,
        source: &Source,
        plans: Vec<RecordedPlan>,
        variation: &Variation,
    ) -> Result<Vec<WhatIf>> {
        let flags = [
            self.catalog.as_ref().map(|_| "--catalog"),
            self.estimator.map(|_| "--estimator"),
            self.search.map(|_| "--search"),
            self.target.map(|_| "--target"),
        ];
        let unused =
            flags.into_iter().flatten().map(str::to_owned).chain(self.statistics().map(ToString::to_string));
        self.warn(unused.map(|flag| {
            Diagnostic::ignored(format!("{}: {flag} has no effect on a pasted plan", source.name()))
        }));
        let answers = self.review_plans(source, plans)?.into_iter().map(|reviewed| {
            let sweep = recorded::what_if(&reviewed.review, self.given_hosts(), variation)?;
            Ok(WhatIf { name: reviewed.name, sweep, warnings: Vec::new() })
        });
        answers.collect()
    }
}

impl BoundQuery {
    /// Finds each value at which its plan changes.
    pub fn what_if(&self, variation: &Variation) -> Result<WhatIf> {
        let _span = tracing::debug_span!("what-if").entered();
        let warnings = self.plan()?.warnings().collect();
        let plan_at = |step| {
            let mut varied = self.clone();
            if variation.is_statistic() {
                let query = self.query.with_statistics(&variation.applied_to(&self.catalog, step)?);
                varied.query = Arc::new(Input::Bare(query.into()));
            } else {
                variation.set(&mut varied.settings, step)?;
            }
            varied.plan().map(|planned| planned.plan)
        };
        // Planning the far end first also makes an error name the value that the user wrote.
        let last = plan_at(*variation.steps.end())?;
        let samples = explore(variation.steps.clone(), |step| plan_at(step).map(|plan| Outline::of(&plan)))?;
        let mut sweep = summarize(variation, &samples);
        let setting = variation.setting(Some(self.settings.hosts), &self.settings.options);
        sweep.today = setting.or_else(|| variation.statistic(&self.catalog));
        sweep
            .notes
            .extend(idle_hosts(variation, &last).or_else(|| unread_table(variation, &self.catalog, &last)));
        Ok(WhatIf { name: self.name(), sweep, warnings })
    }
}

/// Says so if the largest cluster of the range has more hosts than the plan can use.
fn idle_hosts(variation: &Variation, last: &DistributedPlan) -> Option<String> {
    let widest = last.fragments.iter().map(|fragment| fragment.parallelism.hosts).max().unwrap_or(1);
    (variation.is_hosts() && widest < last.settings.hosts)
        .then(|| format!("No fragment runs on more hosts than {widest}: the tables' files feed no more."))
}

/// Says so if a statistic varies that cannot matter, which is likely a slip.
fn unread_table(variation: &Variation, catalog: &Catalog, last: &DistributedPlan) -> Option<String> {
    let varied = variation.applied_to(catalog, *variation.steps.end()).ok()?;
    let (table, _) =
        catalog.tables().iter().zip(varied.tables()).find(|(old, new)| !Arc::ptr_eq(old, new))?;
    let plan = &last.plan;
    let mut scans = plan.post_order(plan.root).into_iter().filter_map(|id| plan[id].op.as_scan());
    let is_read = scans.any(|scan| scan.source.table.name == table.name);
    (!is_read).then(|| format!("The plan does not read `{}`.", table.name))
}
