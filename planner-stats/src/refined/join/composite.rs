//! Corrects the independence assumption for joins on composite keys.
//!
//! A return matches a sale on item (1 in 18,000) and on ticket (1 in 240,000). But the sales have only 2.9M of those
//! 4.3G combinations, and every return has one of them: 1,500 times more pairs match than the product says.

use std::sync::Arc;

use itertools::Itertools;
use planner_core::expr::Expr;
use planner_core::{Column, Origin, TableRef};
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::refined::Context;
use crate::refined::connected::connected;
use crate::refined::histogram::Histogram;
use crate::refined::table::stats::{SKETCH_ERROR, TableStats};

/// The stored column that a column is a copy of.
struct KeyColumn<'a> {
    source: &'a Arc<TableRef>,
    position: usize,
    /// The selectivity of its equality.
    selectivity: f64,
}

/// How the columns of one side depend on each other.
struct Side {
    /// How many times fewer combinations they have than independent columns would.
    correlation_factor: f64,
    combinations: f64,
    has_key: bool,
}

/// How many times more pairs of rows match on all these pairs of columns than the product of their selectivities
/// says. As with a single column, the combinations of one side are taken to be contained in the other's.
pub(crate) fn correlation_factor(context: Context<'_>, pairs: &[(Column, Column, f64)]) -> f64 {
    let traced = pairs.iter().filter_map(|&(a, b, selectivity)| {
        trace(context, a, selectivity).zip(trace(context, b, selectivity))
    });
    let (a, b): (Vec<KeyColumn>, Vec<KeyColumn>) = traced.unzip();
    let distinct =
        |column: &KeyColumn| context.tables.get(&column.source.table).histogram(column.position).distinct();
    let has_more = |a: &[KeyColumn], b: &[KeyColumn]| {
        a.iter().zip(b).any(|(a, b)| distinct(a) > distinct(b) * (1.0 + 2.0 * SKETCH_ERROR))
    };
    let is_same = |(a, b): (&KeyColumn, &KeyColumn)| {
        Arc::ptr_eq(&a.source.table, &b.source.table) && a.position == b.position
    };
    let is_self_join = a.iter().zip(&b).all(is_same);
    let (side_a, side_b) = (side(context, &a, is_self_join), side(context, &b, is_self_join));
    // The side that the other refers to has more values; failing that, a key; failing that, fewer rows.
    let rank = |side: &Side, is_wider| {
        (side.correlation_factor > 1.0, is_wider, side.has_key, -side.combinations, side.correlation_factor)
    };
    let parent =
        if rank(&side_a, has_more(&a, &b)) >= rank(&side_b, has_more(&b, &a)) { side_a } else { side_b };
    // All columns together match no more often than any one.
    let selectivities = pairs.iter().map(|&(.., selectivity)| selectivity);
    parent
        .correlation_factor
        .min(selectivities.clone().fold(1.0, f64::min) / selectivities.product::<f64>())
        .clamp(1.0, f64::MAX)
}

fn trace(context: Context<'_>, mut column: Column, selectivity: f64) -> Option<KeyColumn<'_>> {
    loop {
        column = match context.columns.origin(column) {
            Origin::Stored(source, position) => {
                return Some(KeyColumn { source, position: *position, selectivity });
            }
            Origin::View(expr) | Origin::Key(expr) | Origin::SharedKey(expr) => expr.as_cast_column(),
            // The latest row of each key is one of the table's rows.
            Origin::Aggregate(call) if matches!(&*call.name, "min" | "max") => {
                call.args.first().and_then(Expr::as_cast_column)
            }
            Origin::Union(operands) => operands.first().copied(),
            _ => None,
        }
        .filter(|&earlier| earlier < column)?;
    }
}

fn side(context: Context<'_>, columns: &[KeyColumn], is_self_join: bool) -> Side {
    let mut side = Side { correlation_factor: 1.0, combinations: 1.0, has_key: false };
    for of_table in connected(columns.iter().map(|column| [Arc::as_ptr(column.source)])) {
        let mut seen = FxHashSet::with_capacity_and_hasher(of_table.len(), FxBuildHasher);
        let of_table = of_table.into_iter().map(|at| &columns[at]).filter(|it| seen.insert(it.position));
        if let of_table @ [first, _, ..] = &of_table.collect_vec()[..] {
            let table = in_table(&context.tables.get(&first.source.table), of_table, is_self_join);
            side.correlation_factor *= table.correlation_factor;
            side.combinations *= table.combinations;
            side.has_key |= table.has_key;
        }
    }
    side
}

fn in_table(stats: &TableStats, columns: &[&KeyColumn], is_self_join: bool) -> Side {
    let positions = columns.iter().map(|column| column.position).collect_vec();
    let histograms = positions.iter().map(|&position| stats.histogram(position)).collect_vec();
    let has_key = stats.keys.iter().any(|key| key.iter().all(|position| positions.contains(position)));
    // Columns without NULLs that have combinations enough may be a key that the catalog does not list.
    // In a join with itself a table needs no key: each row finds at least itself.
    let identifying = histograms.iter().filter(|histogram| histogram.nulls == 0.0 || is_self_join);
    let max_combinations: f64 = identifying.map(|histogram| histogram.distinct()).product();
    let sampled = if has_key { None } else { stats.combinations(&positions) };
    let Some(combinations) = sampled.or(stats.rows.filter(|&rows| has_key || max_combinations >= rows))
    else {
        return Side { correlation_factor: 1.0, combinations: 1.0, has_key };
    };
    // Filters and ranges that overlap in part move a selectivity beyond these bounds, for all combinations alike.
    let unfiltered = |(column, all): (&&KeyColumn, &Arc<Histogram>)| {
        column.selectivity.min(all.self_join_selectivity()).max(1.0 / all.distinct())
    };
    let if_independent: f64 = columns.iter().zip(&histograms).map(unfiltered).product();
    let agreeing = stats
        .sample
        .as_ref()
        .filter(|_| !has_key)
        .and_then(|sample| sample.self_join_selectivity(&positions));
    let together = agreeing.unwrap_or(0.0).max(1.0 / combinations);
    Side { correlation_factor: (together / if_independent).clamp(1.0, f64::MAX), combinations, has_key }
}
