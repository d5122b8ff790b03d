//! Allows for rows that were added after the statistics were computed.
//!
//! If `day` ends on 31 December, the statistics say that no row has `day >= '2025-01-01'`. But people ask for the
//! newest rows, which are the very ones that the statistics lack.

use super::conjuncts::Conjuncts;
use super::formula::Formula;
use crate::refined::histogram::Histogram;
use crate::refined::histogram::bucket::Bucket;
use crate::refined::histogram::point::Bound;
use crate::refined::histogram::set::ValueSet;
use crate::refined::relation::Relation;
use crate::refined::uncertainty::MAX_GROWTH;

/// The least selectivity of a test that no known value passes, but that new values would.
const NEW_VALUE_SELECTIVITY: f64 = 0.001;

/// What new rows may add to a filter's result, as fractions of its input.
#[derive(Clone, Copy, Default)]
pub(crate) struct NewRows {
    /// Above 0 only if no known value passes some test.
    pub expected: f64,
    pub most: f64,
}

pub(crate) fn new_rows(input: &Relation, conditions: &Conjuncts) -> NewRows {
    let (mut passing, mut others) = (Vec::new(), Vec::new());
    let all = Formula::all(conditions.new.iter().cloned());
    let terms = if let Formula::And(terms) = all { terms } else { vec![all] };
    for term in terms {
        match test(input, conditions, &term) {
            Some(new) => passing.push(new),
            None => others.push(term),
        }
    }
    let Some(most) = passing.iter().map(|new| new.most).reduce(f64::min) else { return NewRows::default() };
    let expected = passing.iter().map(|new| new.expected).fold(0.0, f64::max).min(most);
    let others = conditions.probability(&Formula::all(others));
    NewRows { expected: expected * others, most: most * others }
}

/// For a test of one stored column, if new rows may pass it more often than the known ones.
fn test(input: &Relation, conditions: &Conjuncts, term: &Formula) -> Option<NewRows> {
    let Formula::Test(variable, set) = term else { return None };
    let column = conditions.variables.exprs[*variable].as_column()?;
    let tuple = &input.tuples[input.tuple_of(column)?];
    let (stats, span) = tuple.source.table().filter(|_| tuple.restricted_columns().all(|it| it != column))?;
    let (position, known) = (column.index() - span.start, &stats.histogram(column.index() - span.start));
    let is_unseen = known.selectivity(set) == 0.0;
    let (low, high) = known.extent()?;
    let ascends = column.data_type().is_temporal()
        || column.data_type().is_text() && high.coordinate().is_some()
        || known.is_discrete
            && (stats.is_unique(position) || stats.table.partition_columns.contains(&position));
    let new = match continuation(known, &low, &high) {
        Some(later) if ascends || is_unseen => later.selectivity(set),
        Some(_) => 0.0,
        // A new status may be any that the test names.
        None => f64::from(is_unseen && set.extent().is_some()),
    };
    let one_value = if ascends { 1.0 / known.distinct().max(1.0) } else { 0.0 };
    let expected = if is_unseen { one_value.max(NEW_VALUE_SELECTIVITY) } else { 0.0 };
    (new > 0.0).then_some(NewRows { expected, most: new * MAX_GROWTH })
}

/// The values of new rows if they go on from the greatest known one, as densely as the known ones lie.
fn continuation(known: &Histogram, low: &Bound, high: &Bound) -> Option<Histogram> {
    let (first, last) = (low.coordinate()?, high.coordinate()?);
    let end = high.point()?.moved_to(last + ((last - first) * MAX_GROWTH).max(1.0).ceil()).after();
    let distinct = (known.distinct() * MAX_GROWTH).ceil();
    let later =
        known.with(0.0, Vec::new(), vec![Bucket { low: high.clone(), high: end, fraction: 1.0, distinct }]);
    Some(later).filter(|later| later.selectivity(&ValueSet::everything()) > 0.0)
}
