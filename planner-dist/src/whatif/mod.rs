//! What-if: the values of one quantity at which a plan changes.
//!
//! A [`Variation`] says what varies. [`explore()`] picks the values to plan, each plan is reduced to an
//! [`outline`] of its joins, and [`summary`] lists how neighbouring outlines differ.

mod error;
mod explore;
mod fixed;
mod outline;
mod summary;
mod variation;

use std::sync::Arc;

use planner_core::internal::sweep::{Change, Sweep};
use planner_core::plan::DistributedPlan;
use planner_core::query::Query;
use planner_core::{Catalog, Settings};

pub use self::error::WhatIfError;
use self::explore::explore;
pub use self::fixed::{FixedNode, what_if_fixed};
use self::outline::Outline;
use self::summary::summarize;
pub use self::variation::Variation;
use crate::Planner;

/// Finds each value at which the plan of `query` changes. `catalog` is the one that it was bound to.
pub fn what_if(
    query: &Query,
    catalog: &Catalog,
    settings: &Settings,
    variation: &Variation,
) -> Result<Sweep, WhatIfError> {
    let _span = tracing::debug_span!("what_if").entered();
    let plan_at = |step| -> Result<DistributedPlan, WhatIfError> {
        let mut settings = settings.clone();
        if variation.is_statistic() {
            let catalog = variation.applied_to(catalog, step)?;
            return Ok(Planner::new(settings).plan(&query.with_statistics(&catalog))?);
        }
        variation.set(&mut settings, step)?;
        Ok(Planner::new(settings).plan(query)?)
    };
    // Planning the far end first also makes an error name the value that the user wrote.
    let last = plan_at(*variation.steps.end())?;
    let samples = explore(variation.steps.clone(), |step| plan_at(step).map(|plan| Outline::of(&plan)))?;
    let mut sweep = summarize(variation, &samples);
    sweep.notes.extend(idle_hosts(variation, &last).or_else(|| unread_table(variation, catalog, &last)));
    Ok(sweep)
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

/// How the joins of two plans of one query differ.
pub fn changes(from: &DistributedPlan, to: &DistributedPlan) -> Vec<Change> {
    Outline::of(from).changes_to(&Outline::of(to))
}
