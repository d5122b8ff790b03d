//! Joins on several columns, of which the later ones often add little to what the first ones say.

use std::sync::Arc;

use itertools::Itertools;
use planner_core::expr::Expr;
use planner_core::{Column, Origin, TableRef};

use crate::refined::Context;
use crate::refined::shares::distribution::Distribution;
use crate::refined::table::stored::{SKETCH_ERROR, Stored};

/// The stored column that a column is a copy of.
struct Traced<'a> {
    source: &'a Arc<TableRef>,
    position: usize,
    /// The chance that it matches its partner.
    chance: f64,
}

/// How the columns of one side depend on each other.
struct Side {
    /// How many times fewer combinations they have than independent columns would.
    redundancy: f64,
    combinations: f64,
    has_key: bool,
}

/// How many times more pairs of rows match on all these pairs of columns than if each matched independently,
/// with the chance that is given beside it.
///
/// As with a single column, the combinations of one side are taken to be among those of the other.
pub(crate) fn redundancy(context: Context<'_>, pairs: &[(Column, Column, f64)]) -> f64 {
    let traced =
        pairs.iter().filter_map(|&(a, b, chance)| trace(context, a, chance).zip(trace(context, b, chance)));
    let (a, b): (Vec<Traced>, Vec<Traced>) = traced.unzip();
    let distinct =
        |column: &Traced| context.tables.get(&column.source.table).distribution(column.position).distinct();
    let has_more = |a: &[Traced], b: &[Traced]| {
        a.iter().zip(b).any(|(a, b)| distinct(a) > distinct(b) * (1.0 + 2.0 * SKETCH_ERROR))
    };
    let is_same = |(a, b): (&Traced, &Traced)| {
        Arc::ptr_eq(&a.source.table, &b.source.table) && a.position == b.position
    };
    let is_self_join = a.iter().zip(&b).all(is_same);
    let (side_a, side_b) = (side(context, &a, is_self_join), side(context, &b, is_self_join));
    // The side that the other refers to has more values; failing that, a key; failing that, fewer rows.
    let rank = |side: &Side, is_wider| {
        (side.redundancy > 1.0, is_wider, side.has_key, -side.combinations, side.redundancy)
    };
    let parent =
        if rank(&side_a, has_more(&a, &b)) >= rank(&side_b, has_more(&b, &a)) { side_a } else { side_b };
    // All columns together match no more often than any one.
    let chances = pairs.iter().map(|&(.., chance)| chance);
    parent.redundancy.min(chances.clone().fold(1.0, f64::min) / chances.product::<f64>()).clamp(1.0, f64::MAX)
}

fn trace(context: Context<'_>, mut column: Column, chance: f64) -> Option<Traced<'_>> {
    loop {
        column = match context.columns.origin(column) {
            Origin::Stored(source, position) => return Some(Traced { source, position: *position, chance }),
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

fn side(context: Context<'_>, columns: &[Traced], is_self_join: bool) -> Side {
    let mut side = Side { redundancy: 1.0, combinations: 1.0, has_key: false };
    for source in columns.iter().map(|column| column.source).unique_by(|&source| Arc::as_ptr(source)) {
        let of_table = columns.iter().filter(|column| Arc::ptr_eq(column.source, source));
        let of_table = of_table.unique_by(|column| column.position).collect_vec();
        if of_table.len() > 1 {
            let table = in_table(&context.tables.get(&source.table), &of_table, is_self_join);
            side.redundancy *= table.redundancy;
            side.combinations *= table.combinations;
            side.has_key |= table.has_key;
        }
    }
    side
}

fn in_table(stored: &Stored, columns: &[&Traced], is_self_join: bool) -> Side {
    let positions = columns.iter().map(|column| column.position).collect_vec();
    let distributions = positions.iter().map(|&position| stored.distribution(position)).collect_vec();
    let has_key = stored.keys.iter().any(|key| key.iter().all(|position| positions.contains(position)));
    // Columns without NULLs that have combinations enough may be a key that the catalog does not list.
    // In a join with itself a table needs no key: each row finds at least itself.
    let identifying = distributions.iter().filter(|distribution| distribution.nulls == 0.0 || is_self_join);
    let could_tell_apart: f64 = identifying.map(|distribution| distribution.distinct()).product();
    let sampled = if has_key { None } else { stored.combinations(&positions) };
    let Some(combinations) = sampled.or(stored.rows.filter(|&rows| has_key || could_tell_apart >= rows))
    else {
        return Side { redundancy: 1.0, combinations: 1.0, has_key };
    };
    // Filters and ranges that overlap in part move a chance beyond these bounds, for all combinations alike.
    let unfiltered = |(column, all): (&&Traced, &Arc<Distribution>)| {
        column.chance.min(all.concentration()).max(1.0 / all.distinct())
    };
    let by_chance: f64 = columns.iter().zip(&distributions).map(unfiltered).product();
    let agreeing =
        stored.sample.as_ref().filter(|_| !has_key).and_then(|sample| sample.concentration(&positions));
    let together = agreeing.unwrap_or(0.0).max(1.0 / combinations);
    Side { redundancy: (together / by_chance).clamp(1.0, f64::MAX), combinations, has_key }
}
