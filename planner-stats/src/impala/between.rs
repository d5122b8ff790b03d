//! The selectivity of a narrow `BETWEEN` on a nearly unique column, which Impala has since 4.5.
//!
//! `id BETWEEN 101 AND 200` keeps 100 rows. The same range written with `>=` and `<=` has no estimate.

use planner_core::expr::{Annotation, Expr, Function, Predicate};
use planner_core::{Column, DataType, Origin, Value};

use super::ColumnStats;
use super::columns::stored_ndv;

/// A column is nearly unique if this share of its values are distinct.
const UNIQUE_SHARE: f64 = 0.9;
const MAX_SELECTIVITY: f64 = 0.1;

impl ColumnStats<'_> {
    /// The selectivity of the whole `BETWEEN` that a condition is, or is a half of.
    pub(super) fn between_selectivity(&self, condition: &Expr) -> Option<f64> {
        let Annotation::Between(whole) = condition.annotation().filter(|_| self.rules.estimates_between)?
        else {
            return None;
        };
        let (connective, [low, high]) = whole.as_call()? else { return None };
        let ((operand, _, low), (_, _, high)) = (low.as_comparison()?, high.as_comparison()?);
        let Origin::Stored(source, position) = self.columns.origin(operand.as_column()?) else { return None };
        let (column, rows) = (source.table.columns.get(*position)?, source.table.rows? as f64);
        let point = |value: &Value| match (column.data_type, value) {
            (DataType::Date, Value::Date(_) | Value::Text(_)) => value.cast(DataType::Date)?.as_f64(),
            (data_type, Value::Integer(_)) if data_type.is_integer() => value.as_f64(),
            _ => None,
        };
        let bound = |expr: &Expr| point(&expr.evaluate(&|_| None)?);
        let low = column.min.iter().filter_map(point).fold(bound(low)?, f64::max);
        let high = column.max.iter().filter_map(point).fold(bound(high)?, f64::min);
        let inside = (high - low + 1.0) / rows;
        let share = if *connective == Function::Or { 1.0 - inside } else { inside };
        let unique_share = stored_ndv(&source.table, *position)? / (rows - column.nulls.unwrap_or(0) as f64);
        (unique_share >= UNIQUE_SHARE && high >= low && share > 0.0 && share <= MAX_SELECTIVITY)
            .then_some(share)
    }

    /// Counts all the `BETWEEN`s on one column once, as the narrowest of them.
    pub(super) fn merge_betweens(&self, predicates: &[Predicate], selectivities: &mut [Option<f64>]) {
        let mut counted: Vec<(Vec<Column>, usize)> = Vec::new();
        for (position, Predicate { expr, .. }) in predicates.iter().enumerate() {
            let Some(share) = self.between_selectivity(expr) else { continue };
            let columns = expr.columns();
            match counted.iter().find(|(other, _)| *other == columns) {
                Some(&(_, first)) => {
                    selectivities[first] = selectivities[first].map(|narrowest| narrowest.min(share));
                    selectivities[position] = Some(1.0);
                }
                None => {
                    selectivities[position] = Some(share);
                    counted.push((columns, position));
                }
            }
        }
    }
}
