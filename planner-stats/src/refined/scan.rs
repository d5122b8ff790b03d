//! The rows that a scan reads.

use planner_core::Origin;
use planner_core::expr::Expr;
use planner_core::plan::Scan;

use super::Context;
use super::condition::filter::filtered;
use super::rows::part::{Maker, Source};
use super::rows::relation::Relation;

/// The relation of a scan that reads so many rows, after partition pruning and before its filter.
pub(super) fn scanned(
    context: Context<'_>,
    scan: &Scan,
    filter: &[Expr],
    read: f64,
    is_counted: bool,
) -> Relation {
    let stored = context.tables.get(&scan.source.table);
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
    let span = first.map_or(0..0, |first| first..first + stored.table.columns.len());
    let keys =
        stored.keys.iter().map(|key| key.iter().map(|position| span.start + position).collect()).collect();
    let is_pruned = !scan.partition_filter.is_empty();
    let rows = stored.rows.filter(|_| is_pruned).unwrap_or(read);
    let whole =
        Relation::of(Source { maker: Maker::Table(stored, span), inputs: Vec::new(), keys, rows }, rows);
    if !is_pruned {
        return whole;
    }
    let mut pruned = filtered(context, &whole, &scan.partition_filter).relation;
    if is_counted {
        pruned.rows = read;
        pruned.parts.iter_mut().for_each(|part| part.alive = read);
    }
    pruned
}
