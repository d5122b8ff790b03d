//! The rows that a scan reads.

use planner_core::Origin;
use planner_core::expr::Expr;
use planner_core::plan::Scan;

use super::Context;
use super::predicate::filter::{Filtered, filtered};
use super::relation::Relation;
use super::relation::tuple::{Source, SourceKind};
use super::uncertainty::Uncertainty;

/// The relation of a scan that reads so many rows, after partition pruning and before its filter, and the
/// uncertainty of the pruning.
pub(super) fn scanned(
    context: Context<'_>,
    scan: &Scan,
    filter: &[Expr],
    read: f64,
    is_counted: bool,
) -> (Relation, Uncertainty) {
    let stats = context.tables.get(&scan.source.table);
    // A table's columns have consecutive indexes.
    let mentioned = scan
        .columns
        .iter()
        .copied()
        .chain(scan.partition_filter.iter().chain(filter).flat_map(Expr::columns));
    let first = { mentioned }.find_map(|column| match context.columns.origin(column) {
        Origin::Stored(_, position) => column.index().checked_sub(*position),
        _ => None,
    });
    let span = first.map_or(0..0, |first| first..first + stats.table.columns.len());
    let keys =
        stats.keys.iter().map(|key| key.iter().map(|position| span.start + position).collect()).collect();
    let is_pruned = !scan.partition_filter.is_empty();
    let rows = stats.rows.filter(|_| is_pruned).unwrap_or(read);
    let whole =
        Relation::of(Source { kind: SourceKind::Table(stats, span), inputs: Vec::new(), keys, rows }, rows);
    if !is_pruned {
        return (whole, Uncertainty::default());
    }
    let Filtered { relation: mut pruned, uncertainty, .. } =
        filtered(context, &whole, &scan.partition_filter);
    // If no listed partition passes, the filter's allowance for new ones stands.
    if is_counted && read > 0.0 || read == 0.0 && pruned.rows <= 1.0 {
        pruned.rows = read;
        pruned.tuples.iter_mut().for_each(|tuple| tuple.surviving = read);
    }
    (pruned, uncertainty)
}
