//! The rows of a join. The formulas are not symmetric, and only hashed equalities count.

use itertools::Itertools;
use planner_core::expr::Expr;
use planner_core::plan::{Basis, Join, JoinKey, JoinKind};
use planner_core::{Origin, QueryOptions};

use super::columns::BaseColumn;
use super::lineage::creator;
use super::{ColumnStats, Rows, round};
use crate::Question;

/// A key that is distinct in at least this share of its table's rows counts as a primary key.
const PRIMARY_KEY_SHARE: f64 = 0.95;

/// An equality between two tables' columns: the first input's, then the second's.
type Traced = (BaseColumn, BaseColumn);

pub(super) fn rows(
    join: &Join,
    question: &Question<'_>,
    stats: &ColumnStats<'_>,
    options: &QueryOptions,
) -> Rows {
    let (left, right) = (question.input_rows(0), question.input_rows(1));
    let at_least = |floor: Option<f64>| {
        let matches = matching_rows(join, question, stats, options).unwrap_or_else(|| {
            Rows::by("assumed to match each row of the first input once", left).with_basis(Basis::Guess)
        });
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

impl ColumnStats<'_> {
    /// The equalities from a foreign key to a primary key, which Impala prints as `fk/pk conjuncts`. It is empty if
    /// no equality is between tables' columns, which Impala assumes to be such a join, and `None` if it is not one.
    pub fn foreign_keys(&self, keys: &[JoinKey]) -> Option<Vec<(BaseColumn, BaseColumn)>> {
        let mut pairs: Vec<Traced> = keys.iter().filter_map(|key| self.traced(key)).collect();
        pairs.sort_by_key(|(l, r)| (l.scan, r.scan));
        let groups = pairs.chunk_by(|a, b| (a.0.scan, a.1.scan) == (b.0.scan, b.1.scan));
        let is_primary_key = |group: &&[Traced]| {
            group.iter().map(|(_, r)| r.ndv).product::<f64>() >= round(group[0].1.rows * PRIMARY_KEY_SHARE)
        };
        let found: Vec<Traced> = groups.filter(is_primary_key).flatten().copied().collect();
        (pairs.is_empty() || !found.is_empty()).then_some(found)
    }

    fn traced(&self, key: &JoinKey) -> Option<Traced> {
        self.base_of(&key.probe).zip(self.base_of(&key.build)).filter(|_| !key.null_safe)
    }
}

/// The pairs of rows that match; `None` if no formula applies.
fn matching_rows(
    join: &Join,
    question: &Question<'_>,
    stats: &ColumnStats<'_>,
    options: &QueryOptions,
) -> Option<Rows> {
    let (left, right) = (question.input_rows(0)?, question.input_rows(1)?);
    let ratio = |a: f64, b: f64| if b > 0.0 { a / b } else { 1.0 };
    let foreign_keys = stats.foreign_keys(&join.keys).into_iter().flatten();
    let by_key = foreign_keys.map(|(l, r)| (left * ratio(right, r.rows) * ratio(r.ndv, l.ndv)).ceil());
    if let Some(rows) = by_key.reduce(f64::min) {
        return Some(Rows::by("foreign key to primary key", Some(rows.min(left))));
    }
    let has_derived = stats.rules.estimates_derived_join_keys;
    let by_ndv = |key: &JoinKey| {
        let ndv = |side, expr| distinct_keys(side, expr, question, stats);
        Some(round(left / ndv(0, &key.probe)?.max(ndv(1, &key.build)?).max(1.0) * right))
    };
    let correlation =
        Some(options.join_selectivity_correlation_factor).filter(|&factor| has_derived && factor > 0.0);
    let combined = |estimates: Vec<f64>| {
        let least = estimates.iter().copied().reduce(f64::min)?;
        let selectivity: f64 = estimates.iter().map(|rows| rows / left / right).product();
        Some(correlation.map_or(least, |factor| least.min(selectivity * left * right / factor).trunc()))
    };
    let (traced, derived): (Vec<_>, Vec<_>) =
        join.keys.iter().filter(|key| !key.null_safe).partition(|key| stats.traced(key).is_some());
    let derived = combined(derived.into_iter().filter(|_| has_derived).filter_map(by_ndv).collect());
    let rows = match traced.is_empty() {
        true => derived,
        false => combined(traced.into_iter().filter_map(by_ndv).chain(derived).collect()),
    };
    Some(Rows::by("many to many, by distinct values", Some(rows?)))
}

/// The distinct values of a key in one input. Those of a table's column shrink with the share of the table that is left.
fn distinct_keys(side: usize, key: &Expr, question: &Question<'_>, stats: &ColumnStats<'_>) -> Option<f64> {
    let rows = question.input_rows(side)?;
    if let Some(base) = stats.base_of(key) {
        return Some(if rows < base.rows { base.ndv * (rows / base.rows) } else { base.ndv });
    }
    let (column, ndv) = (key.as_column()?, stats.ndv(key)?);
    // These count only once a sort has copied them to a slot of its own.
    let needs_copy =
        matches!(stats.columns.origin(column), Origin::Stored(..) | Origin::View(_) | Origin::Window(_));
    let is_copied =
        || creator(question.plan, question.node.inputs[side], column).is_some_and(|it| it.is_below_sort);
    (!needs_copy || is_copied()).then_some(ndv.min(rows))
}

fn semi_join(join: &Join, left: Option<f64>, right: Option<f64>, stats: &ColumnStats<'_>) -> Rows {
    let keeps_left = join.kind == JoinKind::LeftSemi;
    let ndv = |key| {
        if stats.rules.estimates_semi_joins_on_expressions { stats.ndv(key) } else { stats.slot_ndv(key) }
    };
    let shares = join.keys.iter().filter_map(|key| {
        let (l, r) = (ndv(&key.probe)?.min(left?), ndv(&key.build)?.min(right?));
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
