//! Turns the outlines at the planned values into a list of changes, and into curves for charts.

use itertools::Itertools;
use planner_io::sweep::{Curve, Flip, Point, Sweep};

use super::Variation;
use super::explore::Samples;
use crate::outline::Sides;

/// The most joins whose costs are kept for charts.
const MAX_CURVES: usize = 24;

pub(super) fn summarize(variation: &Variation, samples: &Samples) -> Sweep {
    let (from, to) = variation.steps.clone().into_inner();
    let mut sweep = Sweep::default();
    (sweep.name, sweep.from, sweep.to) = (variation.name.clone(), variation.value(from), variation.value(to));
    sweep.is_in_bytes = variation.is_in_bytes;
    sweep.is_exhaustive = samples.len() as u64 > to - from;
    for ((&low, before), (&high, after)) in samples.iter().tuple_windows() {
        if before.is_same_plan(after) {
            continue;
        }
        if high - low > 1 {
            let last = variation.value(low);
            sweep
                .notes
                .push(format!("The plan changes so often that the changes after {last} are not listed."));
            sweep.is_cut_short = true;
            break;
        }
        let at = variation.value(high);
        sweep
            .flips
            .extend(before.changes_to(after, Sides::AsOrder).into_iter().map(|change| Flip { at, change }));
    }
    sweep.curves = curves(variation, samples, &sweep.flips);
    sweep
}

/// The costs of each hash join over the range; those of joins that change come first.
fn curves(variation: &Variation, samples: &Samples, flips: &[Flip]) -> Vec<Curve> {
    let is_steady = |aliases: &Vec<String>| flips.iter().all(|flip| flip.change.join != *aliases);
    samples
        .values()
        .flat_map(|outline| outline.joins().map(move |join| (outline, join)))
        .filter(|(_, join)| join.choice.decision.is_some())
        .unique_by(|(_, join)| join.leaves)
        .map(|(outline, join)| (outline.aliases(join.at), join.leaves))
        .sorted_by_cached_key(|(aliases, _)| is_steady(aliases))
        .take(MAX_CURVES)
        .map(|(aliases, leaves)| Curve { join: aliases, runs: runs(variation, samples, leaves) })
        .filter(|curve| !curve.runs.is_empty())
        .collect()
}

/// The costs of the join of these leaves, for each stretch of the range in which the plan has that join.
fn runs(variation: &Variation, samples: &Samples, leaves: u64) -> Vec<Vec<Point>> {
    let points = samples.iter().map(|(&step, outline)| {
        let decision = outline.joins().find(|join| join.leaves == leaves)?.choice.decision?;
        let (broadcast, partitioned) = (decision.costs.broadcast?, decision.costs.partitioned?);
        Some(Point { at: variation.value(step), broadcast, partitioned, mode: decision.mode })
    });
    let points = points.collect_vec();
    let runs = points.split(Option::is_none).filter(|run| !run.is_empty());
    runs.map(|run| run.iter().flatten().copied().collect()).collect()
}
