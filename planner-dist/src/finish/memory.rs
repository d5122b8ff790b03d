//! Impala's estimate of the memory that a join's build side takes.

use planner_core::QueryOptions;
use planner_core::plan::{DistributedPlan, Estimate, JoinKind, JoinMode, NodeId, Parallelism};

use crate::draft::Draft;

const BUCKET_BYTES: f64 = 16.0;
const DUPLICATE_BYTES: f64 = 24.0;
/// A hash table is split into this many parts, each with a buffer, so that it can spill.
const PARTS: f64 = 16.0;

/// `None` if the node is no join, or if its build side's size is unknown.
pub(super) fn build_bytes_per_host(
    draft: &Draft<'_>,
    result: &DistributedPlan,
    id: NodeId,
    fragment: Parallelism,
) -> Option<f64> {
    let join = draft.plan[id].op.as_join()?;
    let build = &result.facts[draft.plan[id].inputs[1]].estimate;
    if join.keys.is_empty() {
        return row_bytes(build);
    }
    let rows = build.rows?;
    let ndvs =
        join.keys.iter().filter_map(|key| draft.estimates.stats().ndv(&key.build.as_cast_column()?.into()));
    let distinct = ndvs.map(|ndv| ndv.min(rows)).product();
    let data = row_bytes(build)? + index_bytes(rows, distinct);
    let options = draft.options();
    Some(if join.mode == Some(JoinMode::Partitioned) {
        let data = (data / f64::from(fragment.instances)).floor();
        data.max(reservation(data, join.kind, options))
            * f64::from(fragment.instances.div_ceil(fragment.hosts))
    } else {
        // The instances on a host share one table, but each needs its buffers.
        let sharers = if join.mode.is_some() { options.mt_dop.max(1) } else { 1 };
        data.max(reservation(data, join.kind, options) * f64::from(sharers))
    })
}

/// Impala multiplies this in `f32`.
fn row_bytes(build: &Estimate) -> Option<f64> {
    Some(f64::from((build.rows? as f32 * build.row_size as f32).min(f32::MAX)).ceil())
}

/// What a hash table takes besides its rows: the buckets, and the chains of rows with equal keys.
pub(crate) fn index_bytes(rows: f64, distinct: f64) -> f64 {
    let duplicates = if distinct > 1.0 && distinct < rows { rows - distinct } else { 0.0 };
    BUCKET_BYTES * power_of_two((3.0 * rows / 2.0).floor()) + DUPLICATE_BYTES * duplicates
}

fn reservation(data: f64, kind: JoinKind, options: &QueryOptions) -> f64 {
    let wanted = power_of_two((data / PARTS).floor());
    let buffer = wanted
        .max(options.min_spillable_buffer_size as f64)
        .min(options.default_spillable_buffer_size as f64);
    let buffers = if kind == JoinKind::NullAwareLeftAnti { PARTS } else { PARTS - 1.0 };
    buffers * buffer + 2.0 * buffer.max(options.max_row_size as f64)
}

fn power_of_two(at_least: f64) -> f64 {
    (at_least as u128).checked_next_power_of_two().map_or(at_least, |power| power as f64)
}
