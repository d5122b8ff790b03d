//! The rows of a join. The formulas are not symmetric, and only hashed equalities count.

use itertools::Itertools;
use planner_core::plan::{Basis, Join, JoinKind};

use super::columns::BaseColumn;
use super::{ColumnStats, Rows, round};

/// A key that is distinct in at least this share of its table's rows counts as a primary key.
const PRIMARY_KEY_SHARE: f64 = 0.95;

pub(super) fn rows(join: &Join, left: Option<f64>, right: Option<f64>, stats: &ColumnStats<'_>) -> Rows {
    let at_least = |floor: Option<f64>| {
        let matches = matching_rows(join, left, right, stats);
        Rows { count: matches.count.into_iter().chain(floor).reduce(f64::max).map(round), ..matches }
    };
    match join.kind {
        JoinKind::Cross => Rows::by("the product of its inputs", left.zip(right).map(|(l, r)| l * r)),
        JoinKind::LeftOuter => at_least(left),
        JoinKind::RightOuter => at_least(right),
        JoinKind::FullOuter => at_least(left.zip(right).map(|(l, r)| l + r)),
        JoinKind::LeftSemi | JoinKind::RightSemi => semi_join(join, left, right, stats),
        JoinKind::LeftAnti | JoinKind::NullAwareLeftAnti => {
            Rows::by("an anti join keeps every row", left).with_basis(Basis::Guess)
        }
        JoinKind::RightAnti => Rows::by("an anti join keeps every row", right).with_basis(Basis::Guess),
        _ => at_least(None),
    }
}

fn matching_rows(join: &Join, left: Option<f64>, right: Option<f64>, stats: &ColumnStats<'_>) -> Rows {
    let usable = join.keys.iter().filter(|key| !key.null_safe);
    let mut pairs: Vec<(BaseColumn, BaseColumn)> =
        usable.filter_map(|key| stats.base_of(&key.probe).zip(stats.base_of(&key.build))).collect();
    let (Some(left), Some(right), false) = (left, right, pairs.is_empty()) else {
        return Rows::by("assumed to match each row of the first input once", left).with_basis(Basis::Guess);
    };
    pairs.sort_by_key(|(l, r)| (l.scan, r.scan));
    let groups = pairs.chunk_by(|a, b| (a.0.scan, a.1.scan) == (b.0.scan, b.1.scan));
    let is_foreign_key = |group: &&[(BaseColumn, BaseColumn)]| {
        group.iter().map(|(_, r)| r.ndv).product::<f64>() >= round(group[0].1.rows * PRIMARY_KEY_SHARE)
    };
    let ratio = |a: f64, b: f64| if b > 0.0 { a / b } else { 1.0 };
    let by_key = groups
        .filter(is_foreign_key)
        .flatten()
        .map(|(l, r)| (left * ratio(right, r.rows) * ratio(r.ndv, l.ndv)).ceil());
    if let Some(rows) = by_key.reduce(f64::min) {
        return Rows::by("foreign key to primary key", Some(rows.min(left)));
    }
    let scaled = |base: &BaseColumn, rows: f64| {
        if rows < base.rows { base.ndv * (rows / base.rows) } else { base.ndv }
    };
    let by_ndv =
        pairs.iter().map(|(l, r)| round(left / scaled(l, left).max(scaled(r, right)).max(1.0) * right));
    Rows::by("many to many, by distinct values", by_ndv.reduce(f64::min))
}

fn semi_join(join: &Join, left: Option<f64>, right: Option<f64>, stats: &ColumnStats<'_>) -> Rows {
    let keeps_left = join.kind == JoinKind::LeftSemi;
    let shares = join.keys.iter().filter_map(|key| {
        let (l, r) = (stats.slot_ndv(&key.probe)?.min(left?), stats.slot_ndv(&key.build)?.min(right?));
        let preserved = if keeps_left { l } else { r };
        Some(if preserved > 0.0 { l.min(r) / preserved } else { 1.0 })
    });
    let preserved = if keeps_left { left } else { right };
    match shares.sorted_by(f64::total_cmp).next() {
        Some(share) => {
            Rows::by("the share of keys that have a match", preserved.map(|rows| round(rows * share)))
        }
        None => Rows::by("assumed to keep every row", preserved).with_basis(Basis::Guess),
    }
}
