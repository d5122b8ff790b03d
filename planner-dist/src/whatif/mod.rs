//! What-if: the values of one quantity at which a plan changes.

mod outline;
mod pasted;
mod search;
mod variation;

use itertools::Itertools;
use planner_core::internal::sweep::{Change, Curve, Flip, Point, Sweep};
use planner_core::plan::DistributedPlan;
use planner_core::query::Query;
use planner_core::{Catalog, SettingError, Settings};

use crate::{PlanError, Planner};
use outline::Outline;
pub use pasted::what_if_recorded;
use search::Samples;
pub use variation::Variation;

/// The most joins whose costs are kept for charts.
const MOST_CURVES: usize = 24;

/// A what-if that cannot be answered.
#[derive(Debug, thiserror::Error)]
pub enum WhatIfError {
    /// An end of the range is not a value of the quantity.
    #[error("`{0}` cannot be an end of the range")]
    NotANumber(String),
    /// The range ends before it starts.
    #[error("the range {from}..{to} is empty")]
    Backwards {
        /// Its start as written.
        from: String,
        /// Its end as written.
        to: String,
    },
    /// A pasted plan can vary only these quantities.
    #[error("a pasted plan cannot vary this, only {}", .0.join(", "))]
    NeedsQuery(&'static [&'static str]),
    /// There is no such quantity, or it cannot take a value of the range.
    #[error(transparent)]
    Setting(#[from] SettingError),
    /// The query cannot be planned.
    #[error(transparent)]
    Plan(#[from] PlanError),
}

impl WhatIfError {
    /// The likely fix, as a sentence for the user.
    pub fn help(&self) -> Option<String> {
        match self {
            Self::NotANumber(_) => Some(
                "write a whole number from 0 to 9e15, such as 500 or 1e9; bytes also take 2gb".to_owned(),
            ),
            Self::Backwards { from, to } => Some(format!("write {to}..{from}")),
            Self::NeedsQuery(_) => Some("give the query itself, with --catalog".to_owned()),
            Self::Setting(error) => error.help(),
            Self::Plan(error) => error.help(),
        }
    }
}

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
            let mut catalog = catalog.clone();
            variation.set_statistic(&mut catalog, step)?;
            return Ok(Planner::new(settings).plan(&query.with_statistics(&catalog))?);
        }
        variation.set(&mut settings, step)?;
        Ok(Planner::new(settings).plan(query)?)
    };
    // Planning the far end first also makes an error name the value that the user wrote.
    let last = plan_at(*variation.steps.end())?;
    let samples =
        search::explore(variation.steps.clone(), |step| plan_at(step).map(|plan| Outline::of(&plan)))?;
    let mut sweep = summary(variation, &samples);
    let widest = last.fragments.iter().map(|fragment| fragment.parallelism.hosts).max().unwrap_or(1);
    if variation.name == "hosts" && widest < last.settings.hosts {
        sweep
            .notes
            .push(format!("No fragment runs on more hosts than {widest}: the tables' files feed no more."));
    }
    Ok(sweep)
}

/// How the joins of two plans of one query differ.
pub fn changes(from: &DistributedPlan, to: &DistributedPlan) -> Vec<Change> {
    Outline::of(from).changes_to(&Outline::of(to))
}

fn summary(variation: &Variation, samples: &Samples) -> Sweep {
    let (from, to) = variation.steps.clone().into_inner();
    let mut sweep = Sweep {
        name: variation.name.clone(),
        from: variation.value(from),
        to: variation.value(to),
        is_exhaustive: samples.len() as u64 > to - from,
        ..Sweep::default()
    };
    for ((&low, before), (&high, after)) in samples.iter().tuple_windows() {
        if before.is_same_plan(after) {
            continue;
        }
        if high - low > 1 {
            sweep.is_cut_short = true;
            let last = variation.value(low);
            sweep
                .notes
                .push(format!("The plan changes so often that the changes after {last} are not listed."));
            break;
        }
        let at = variation.value(high);
        sweep.flips.extend(before.changes_to(after).into_iter().map(|change| Flip { at, change }));
    }
    sweep.curves = curves(variation, samples, &sweep.flips);
    sweep
}

/// The costs of each hash join over the range; those of joins that change come first.
fn curves(variation: &Variation, samples: &Samples, flips: &[Flip]) -> Vec<Curve> {
    let joins = samples.values().flat_map(|outline| outline.joins().map(move |join| (outline, join)));
    let joins =
        joins.filter(|(_, (_, _, join))| join.decision.is_some()).unique_by(|(_, (_, step, _))| step.leaves);
    let named = joins.map(|(outline, (at, step, _))| (outline.aliases(at), step.leaves));
    let is_steady = |aliases: &Vec<String>| flips.iter().all(|flip| flip.change.join != *aliases);
    let chosen = named.sorted_by_cached_key(|(aliases, _)| is_steady(aliases)).take(MOST_CURVES);
    let curves = chosen.map(|(join, leaves)| {
        let points = samples.iter().map(|(&step, outline)| {
            let decision = outline.joins().find(|(_, step, _)| step.leaves == leaves)?.2.decision?;
            let (broadcast, partitioned) = (decision.costs.broadcast?, decision.costs.partitioned?);
            Some(Point { at: variation.value(step), broadcast, partitioned, mode: decision.mode })
        });
        let points = points.collect_vec();
        let runs = points.split(Option::is_none).filter(|run| !run.is_empty());
        Curve { join, runs: runs.map(|run| run.iter().flatten().copied().collect()).collect() }
    });
    curves.filter(|curve| !curve.runs.is_empty()).collect()
}
