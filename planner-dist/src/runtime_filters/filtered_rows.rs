//! The rows that filters leave at a scan, and at the joins above it, as Impala has estimated them since 4.4.
//!
//! Every input is an ordinary estimate: one filtered figure never feeds another.

use itertools::Itertools;
use planner_core::FileFormat;
use planner_core::expr::Expr;
use planner_core::plan::{FilterTarget, Filtered, JoinKind, NodeId, Operator};
use planner_stats::scan_ranges;

use super::{Context, SizedFilter};

/// A filter that waits for more fragments than this is taken to come too late.
const MAX_LEVEL: u32 = 3;
const MAX_FALSE_POSITIVE_RATE: f64 = 0.33;

/// A filter at one of its scans.
type Applied<'a> = (&'a SizedFilter, &'a FilterTarget);

pub(super) fn estimate(filters: &[SizedFilter], context: &Context<'_>) -> Vec<(NodeId, Filtered)> {
    if !context.rules.estimates_filtered_rows {
        return Vec::new();
    }
    let applied =
        filters.iter().flat_map(|sized| sized.filter.targets.iter().map(move |target| (sized, target)));
    let by_scan =
        applied.filter(|&applied| counts(applied, context)).into_group_map_by(|(_, target)| target.scan);
    let mut found = Vec::new();
    for (&scan, applied) in context.tree.post_order.iter().filter_map(|id| by_scan.get_key_value(id)) {
        let chain = chain(scan, context);
        let Some(filtered) = at_scan(scan, &chain, applied, context) else { continue };
        found.push((scan, filtered));
        // The topmost join's own estimate is the floor, so it never has a second one.
        let above = chain.into_iter().take_while(|&id| context.rows(id) > Some(filtered.rows));
        found.extend(above.map(|id| (id, Filtered::new(filtered.rows))));
    }
    found
}

/// Whether a filter comes in time, is sharp enough, and spares the scan work.
fn counts((sized, target): Applied<'_>, context: &Context<'_>) -> bool {
    let format = context.planned.plan[target.scan].op.as_scan().map(|scan| scan.source.table.format);
    (target.on_partitions || matches!(format, Some(FileFormat::Parquet | FileFormat::Orc)))
        && sized.false_positive_rate < MAX_FALSE_POSITIVE_RATE
        && context.tree.level(context.planned, sized.filter.join) <= MAX_LEVEL
}

/// The hash joins that a scan's rows probe one after another without growing, and the exchanges between them.
fn chain(scan: NodeId, context: &Context<'_>) -> Vec<NodeId> {
    use JoinKind::{Inner, LeftAnti, LeftOuter, LeftSemi, NullAwareLeftAnti};
    let plan = &context.planned.plan;
    let continues = |&(below, id): &(NodeId, NodeId)| match &plan[id].op {
        Operator::Join(join) => {
            let rows = [id, below, context.build_of(id)].map(|id| context.rows(id));
            matches!(join.kind, Inner | LeftOuter | LeftSemi | LeftAnti | NullAwareLeftAnti)
                && !join.keys.is_empty()
                && context.probe_of(id) == below
                && matches!(rows, [Some(joined), Some(probe), Some(_)] if probe > 0.0 && joined <= probe)
        }
        op => matches!(op, Operator::Exchange(_)),
    };
    let steps = [scan].into_iter().chain(context.tree.ancestors(scan)).tuple_windows();
    let mut chain = steps.take_while(continues).map(|(_, id)| id).collect_vec();
    while chain.pop_if(|id| plan[*id].op.as_join().is_none()).is_some() {}
    chain
}

fn at_scan(id: NodeId, chain: &[NodeId], applied: &[Applied<'_>], context: &Context<'_>) -> Option<Filtered> {
    let (floor, unfiltered) = (context.rows(*chain.last()?)?, context.rows(id)?);
    let read = context.planned.facts[id].estimate.unfiltered_rows.filter(|&rows| rows > 0.0)?;
    let (mut rows, mut partitions_kept) = (unfiltered, Vec::<(&Expr, f64)>::new());
    for &join in chain {
        let before = rows;
        for &(sized, target) in applied.iter().filter(|(sized, _)| sized.filter.join == join) {
            let (Some(ndv), Some(keys)) = (context.stats.ndv(&target.expr), sized.keys) else { continue };
            let build = context.rows(context.build_of(join))?;
            let shrunk =
                |count: f64, left: f64, all: f64| if left < all { count * (left / all) } else { count };
            rows = rows.min(by_foreign_key(before, build, (sized, target), context).unwrap_or_else(|| {
                let source_table = source_table_rows(sized, context).unwrap_or(build);
                let distinct = shrunk(ndv, before, read).max(shrunk(keys, build, source_table)).max(1.0);
                (before / distinct * build + 0.5).floor()
            }));
            match partitions_kept.iter_mut().find(|(expr, _)| **expr == target.expr) {
                Some((_, share)) => *share = share.min(keys / ndv),
                None => partitions_kept
                    .extend(target.on_partitions.then_some((&target.expr, f64::min(keys / ndv, 1.0)))),
            }
        }
    }
    let scale = context.options.runtime_filter_cardinality_reduction_scale;
    let mut filtered = Filtered::new(floor.max(unfiltered - ((unfiltered - rows) * scale).trunc()));
    let share = 1.0 - (1.0 - partitions_kept.iter().map(|(_, share)| share).product::<f64>()) * scale;
    let ranges = scan_ranges(context.planned.plan[id].op.as_scan()?, context.options);
    let kept = |all: u64| ((all as f64 * share).ceil().max(1.0) as u64, all);
    filtered.scan_ranges = ranges.filter(|&all| share < 1.0 && all > 1).map(kept);
    (filtered.rows < unfiltered).then_some(filtered)
}

/// The join's own formula, where the target is a partition column that refers to the source's primary key.
fn by_foreign_key(rows: f64, build: f64, (sized, target): Applied<'_>, context: &Context<'_>) -> Option<f64> {
    // Impala lists a join's foreign keys before it swaps the sides.
    let join = context.planned.plan[sized.filter.join]
        .op
        .as_join()
        .filter(|join| target.on_partitions && !join.swapped)?;
    let columns = (target.expr.as_column()?, sized.filter.source.as_column()?);
    source_table_rows(sized, context).filter(|_| join.kind.outputs_right())?;
    let (foreign, primary) =
        context.stats.foreign_keys(&join.keys)?.into_iter().find(|(l, r)| (l.column, r.column) == columns)?;
    let ratio = |a: f64, b: f64| if b > 0.0 { a / b } else { 1.0 };
    Some((rows * ratio(build, primary.rows) * ratio(primary.ndv, foreign.ndv)).ceil())
}

/// The rows of the source's table, if the source is a scan's own column and not a copy that a sort or an aggregate made.
fn source_table_rows(SizedFilter { filter, .. }: &SizedFilter, context: &Context<'_>) -> Option<f64> {
    let (plan, column) = (&context.planned.plan, filter.source.as_column()?);
    let rows = plan.columns.stored(column)?.0.table.rows?;
    let mut between =
        context.tree.ancestors(context.tree.creator(column)?).take_while(|&id| id != filter.join);
    between
        .all(|id| !matches!(plan[id].op, Operator::Sort(_) | Operator::Aggregate(_)))
        .then_some(rows as f64)
}
