//! Impala's estimate of the memory that a join's build side takes.

use planner_core::QueryOptions;
use planner_core::plan::{DistributedPlan, Estimate, JoinKind, JoinMode, NodeId, Parallelism};

use crate::cost::{index_bytes, power_of_two};
use crate::sized::SizedPlan;

/// A hash table is split into this many parts, each with a buffer, so that it can spill.
const PARTS: f64 = 16.0;

/// `None` if the node is no join, or if its build side's size is unknown.
pub(super) fn build_bytes_per_host(
    sized: &SizedPlan<'_>,
    result: &DistributedPlan,
    id: NodeId,
    fragment: Parallelism,
) -> Option<f64> {
    let join = sized.plan[id].op.as_join()?;
    let build = &result.facts[sized.plan[id].inputs[1]].estimate;
    if join.merges {
        return Some(0.0);
    }
    if join.keys.is_empty() {
        return row_bytes(build);
    }
    let rows = build.rows?;
    let ndvs =
        join.keys.iter().filter_map(|key| sized.estimates.stats().ndv(&key.build.as_cast_column()?.into()));
    let distinct = ndvs.map(|ndv| ndv.min(rows)).product();
    let data = row_bytes(build)? + index_bytes(rows, distinct, sized.engine());
    let options = sized.options();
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

fn reservation(data: f64, kind: JoinKind, options: &QueryOptions) -> f64 {
    let wanted = power_of_two((data / PARTS).floor());
    let buffer = wanted
        .max(options.min_spillable_buffer_size as f64)
        .min(options.default_spillable_buffer_size as f64);
    let buffers = if kind == JoinKind::NullAwareLeftAnti { PARTS } else { PARTS - 1.0 };
    buffers * buffer + 2.0 * buffer.max(options.max_row_size as f64)
}
