//! Carries the constants in a scan's predicates into the others, which may show that no row can meet them.

use rustc_hash::FxHashMap;

use super::placed::distinct;
use super::simplify::{constant_truth, simplify};
use crate::columns::Column;
use crate::expr::{Comparison, Expr, Function, Predicate};
use crate::types::DataType;

/// Substitutes each `column = constant` into the other predicates. Returns false if no row can meet them all.
pub(super) fn propagate_constants(predicates: &mut Vec<Predicate>) -> bool {
    let mut changed = predicates.len() > 1;
    while std::mem::take(&mut changed) {
        let mut constants = FxHashMap::default();
        for (position, predicate) in predicates.iter().enumerate() {
            if let Some((column, value)) = fixed_value(&predicate.expr) {
                constants.entry(column).or_insert((position, value));
            }
        }
        let mut next = Vec::with_capacity(predicates.len());
        for (position, predicate) in predicates.drain(..).enumerate() {
            let mut is_affected = false;
            let substituted = predicate.expr.replace_columns(|column| {
                let (_, value) = constants.get(&column).filter(|(source, _)| *source != position)?;
                is_affected = true;
                Some(value.clone())
            });
            if is_affected {
                changed = true;
                next.extend(simplify(&substituted).conjuncts().into_iter().map(Predicate::from));
            } else {
                next.push(predicate);
            }
        }
        next.retain(|predicate| constant_truth(&predicate.expr) != Some(true));
        *predicates = if changed { distinct(next) } else { next };
    }
    carry_date_ranges(predicates);
    !predicates.iter().any(|predicate| constant_truth(&predicate.expr) == Some(false))
}

/// The column and its only possible value, as a literal of its own type.
fn fixed_value(predicate: &Expr) -> Option<(Column, Expr)> {
    let (Expr::Column(column), Comparison::Eq, literal @ Expr::Literal(_)) = predicate.as_comparison()?
    else {
        return None;
    };
    let own = column.data_type();
    // Several strings are equal to one date, and several padded strings to one CHAR.
    let is_one_value = !own.is_text() || own.is_variable_length() && literal.data_type().is_text();
    let cast = Expr::call(Function::Cast(own), vec![literal.clone()]).ok()?;
    // A DOUBLE that equals 0 may be -0.
    let value = literal
        .as_exact_value()?
        .cast(own)
        .filter(|value| own != DataType::Double || value.as_f64() != Some(0.0))?;
    let is_exact = own == DataType::Double || cast.evaluate_exactly(&|_| None).is_some();
    let is_same = value.compare(literal.as_value()?).is_some_and(|order| order.is_eq());
    let written =
        if own.is_text() || own == literal.data_type() && own.is_temporal() { literal.clone() } else { cast };
    (is_one_value && is_exact && is_same)
        .then(|| (*column, Expr::typed_literal(value, own).folded_from(written, true)))
}

/// With `d = CAST(t AS DATE)`, a range on `t` is one on `d` too, which may prune partitions.
fn carry_date_ranges(predicates: &mut Vec<Predicate>) {
    let comparisons = || predicates.iter().filter_map(|predicate| predicate.expr.as_comparison());
    let derived = comparisons().filter_map(|(day, op, cast)| match cast.as_call()? {
        (Function::Cast(target), [moment @ Expr::Column(_)])
            if op == Comparison::Eq && target.is_temporal() =>
        {
            (day.as_column().is_some() && moment.data_type().is_temporal()).then_some((day, *target, moment))
        }
        _ => None,
    });
    let carried = |(day, target, moment): (&Expr, DataType, &Expr),
                   (column, op, bound): (&Expr, Comparison, &Expr)| {
        let op = match op {
            Comparison::Lt | Comparison::LtEq if column == moment => Comparison::LtEq,
            Comparison::Gt | Comparison::GtEq if column == moment => Comparison::GtEq,
            _ => return None,
        };
        day.clone().compare(op, Expr::literal(bound.as_exact_value()?.cast(target)?)).ok()
    };
    let ranges: Vec<Expr> =
        derived.flat_map(|pair| comparisons().filter_map(move |range| carried(pair, range))).collect();
    if !ranges.is_empty() {
        predicates.extend(ranges.into_iter().map(Predicate::from));
        *predicates = distinct(std::mem::take(predicates));
    }
}
