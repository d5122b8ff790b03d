//! The scans that a filter reaches, and the kinds of filter that each takes.

use itertools::Itertools;
use planner_core::engine::FilterKind;
use planner_core::expr::{Comparison, Expr, Function};
use planner_core::plan::{FilterTarget, Node, NodeId};
use planner_core::{Column, DataType, FileFormat, Origin, RuntimeFilterMode};

use super::Context;
use super::create::Candidate;
use super::transfer::Transfer;

/// The scans that may apply a join's condition. `None` if Impala makes no filter of it, not even one without targets.
pub(super) fn reached(
    candidate: &Candidate,
    transfer: &Transfer<'_>,
    context: &Context<'_>,
) -> Option<Vec<FilterTarget>> {
    let (Candidate { join, target, comparison, .. }, plan) = (candidate, &context.planned.plan);
    let columns = target.columns();
    let mut reached: Vec<Vec<(Column, NodeId)>> =
        columns.iter().map(|&column| transfer.reached(*join, column)).collect::<Option<_>>()?;
    // Filtering the padded side of an outer join turns its matches into NULLs, which the join must then drop.
    // `coalesce(x, 0)` would let them through, and so would `IS NOT DISTINCT FROM`.
    let is_padded = |id| transfer.is_padded(id, *join);
    let is_strict = columns.iter().all(|&column| target.is_null_when(&|null| null == column));
    let meets_padding = || reached.iter().flatten().any(|&(_, creator)| is_padded(creator));
    if !is_strict && meets_padding() || !columns.iter().all(|&column| transfer.reaches_any_table(column)) {
        return None;
    }
    for (&column, reached) in columns.iter().zip(&mut reached) {
        // A function may give other results on another type.
        let fits = |other: Column| target.as_column().is_some() || other.data_type() == column.data_type();
        reached.retain(|&(other, _)| plan.columns.stored(other).is_some() && fits(other));
        reached.sort_unstable_by_key(|&(other, scan)| (scan, other != column, other));
        reached.dedup_by_key(|&mut (_, scan)| scan);
    }
    let at_scan = |&(_, scan): &(Column, NodeId)| {
        let counterpart = |reached: &Vec<(Column, NodeId)>| {
            Some(reached[reached.binary_search_by_key(&scan, |it| it.1).ok()?].0)
        };
        let counterparts: Vec<Column> = reached.iter().map(counterpart).collect::<Option<_>>()?;
        let expr =
            target.replace_columns(|column| Some(counterparts[columns.binary_search(&column).ok()?].into()));
        let mut target = FilterTarget::new(scan, expr);
        target.on_partitions = counterparts.iter().all(|&column| match plan.columns.origin(column) {
            Origin::Stored(source, position) => source.table.partition_columns.contains(position),
            _ => false,
        });
        (!comparison.is_null_safe() || !is_padded(scan)).then_some(target)
    };
    Some(reached.first()?.iter().filter_map(at_scan).collect_vec())
}

/// Whether a scan takes a filter of this kind.
pub(super) fn takes(
    target: &FilterTarget,
    kind: FilterKind,
    candidate: &Candidate,
    context: &Context<'_>,
) -> bool {
    let Context { planned, rules, options, .. } = context;
    let node = &planned.plan[target.scan];
    let is_local = planned.facts[target.scan].fragment == planned.facts[candidate.join].fragment;
    if options.runtime_filter_mode == RuntimeFilterMode::Local && !is_local
        || options.disable_row_runtime_filtering && !target.on_partitions
    {
        return false;
    }
    if rules.prunes_only_from_broadcasts {
        let is_filtered = |id: NodeId| {
            let node = &planned.plan[id];
            !node.filter.is_empty() || node.op.as_scan().is_some_and(|scan| !scan.partition_filter.is_empty())
        };
        return target.on_partitions
            && planned.plan.post_order(context.build_of(candidate.join)).into_iter().any(is_filtered);
    }
    match (kind, node.op.as_scan().map(|scan| scan.source.table.format), target.expr.as_column()) {
        (FilterKind::Bloom, ..) | (FilterKind::InList, Some(FileFormat::Orc), _) => true,
        (FilterKind::MinMax, Some(FileFormat::Parquet), Some(column)) => {
            let is_wanted = match target.on_partitions {
                true => rules.min_max_on_partition_columns && options.minmax_filter_partition_columns,
                false => options.minmax_filter_threshold > 0.0 && !has_range_predicate(node, column),
            };
            is_wanted
                && options.parquet_read_statistics
                && options.enabled_runtime_filter_types.contains(&kind)
                && has_comparable_statistics(column.data_type(), candidate.data_type())
        }
        _ => false,
    }
}

/// Whether a file's least and greatest value of a column can be compared with keys of this type.
fn has_comparable_statistics(column: DataType, key: DataType) -> bool {
    use DataType::{Boolean, Date, Decimal, String, Timestamp};
    column.is_integer() && key.is_integer()
        || column.is_float() && key.is_float()
        || column == key && matches!(column, Boolean | String | Timestamp | Date | Decimal { .. })
}

/// Whether a scan already tests a column against those values.
fn has_range_predicate(scan: &Node, column: Column) -> bool {
    use Comparison::{Eq, Gt, GtEq, Lt, LtEq};
    let is_value = |expr: &Expr| expr.is_constant() && !expr.is_null_when(&|_| false);
    scan.filter.iter().any(|predicate| match predicate.expr.as_call() {
        Some((
            Function::Compare(Eq | Lt | LtEq | Gt | GtEq) | Function::In { negated: false },
            [operand, values @ ..],
        )) => operand.as_column() == Some(column) && values.iter().all(is_value),
        _ => false,
    })
}
