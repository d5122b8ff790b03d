//! Drops the filters that are not worth their memory and their wait.

use planner_core::engine::FilterKind;
use planner_core::plan::{JoinMode, NodeId, Operator};

use super::{Context, SizedFilter};

/// A bloom filter with more false positives than this may be useless.
const USELESS_RATE: f64 = 0.9;

pub(super) fn prune(filters: &mut Vec<SizedFilter>, context: &Context<'_>) {
    // Dropping one can leave the build side of another unfiltered.
    while context.rules.drops_useless_filters
        && let Some(position) = filters.iter().position(|filter| is_useless(filter, filters, context))
    {
        filters.remove(position);
    }
    let limit = context.options.max_num_runtime_filters as usize;
    if filters.len() > limit {
        let selectivity = |sized: &SizedFilter| {
            let probe = context.rows(context.probe_of(sized.filter.join)).filter(|&rows| rows > 0.0);
            context.rows(sized.filter.join).zip(probe).map_or(f64::INFINITY, |(joined, probe)| joined / probe)
        };
        filters.sort_by(|a, b| selectivity(a).total_cmp(&selectivity(b)));
        let mut places = 0..limit;
        filters.retain(|sized| sized.filter.kind != FilterKind::Bloom || places.next().is_some());
    }
    let mode = |id: NodeId| context.planned.plan[id].op.as_join()?.mode;
    filters.retain(|sized| {
        sized.filter.kind != FilterKind::InList || mode(sized.filter.join) != Some(JoinMode::Partitioned)
    });
}

/// Whether a filter is nearly full, and holds every primary key that a foreign key can name.
fn is_useless(sized: &SizedFilter, all: &[SizedFilter], context: &Context<'_>) -> bool {
    let (id, plan) = (sized.filter.join, &context.planned.plan);
    if sized.false_positive_rate <= USELESS_RATE.max(context.error_rate())
        || context.tree.level(context.planned, id) > 1
    {
        return false;
    }
    let Some(join) =
        plan[id].op.as_join().filter(|join| join.kind.outputs_left() && join.kind.outputs_right())
    else {
        return false;
    };
    let mut as_estimated = join.clone();
    if join.swapped {
        as_estimated.swap_sides();
    }
    let is_filtered =
        |scan| all.iter().flat_map(|other| &other.filter.targets).any(|target| target.scan == scan);
    let keeps_all_rows = |id: NodeId| match plan[id].op {
        Operator::Scan(_) => plan[id].filter.is_empty() && !is_filtered(id),
        _ => matches!(plan[id].op, Operator::Exchange(_) | Operator::Union(_)),
    };
    context.stats.foreign_keys(&as_estimated.keys).is_some()
        && plan.post_order(context.build_of(id)).into_iter().all(keeps_all_rows)
}
