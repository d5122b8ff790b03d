//! What a scan's predicates say before any row is read: constants, contradictions and partitions to skip.

use rustc_hash::FxHashMap;

use super::placed::distinct;
use super::pushdown::constant_truth;
use super::simplify::simplify;
use crate::catalog::{Partition, Table};
use crate::columns::{Column, Columns, Origin};
use crate::expr::{Comparison, Expr, Function, Predicate};
use crate::plan::ScanExtent;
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
    let (Expr::Column(column), Comparison::Eq, Expr::Literal(literal)) = predicate.as_comparison()? else {
        return None;
    };
    let own = column.data_type();
    // Several strings are equal to one date, and several padded strings to one CHAR.
    let is_one_value = !own.is_text() || own.is_variable_length() && literal.data_type.is_text();
    let value = literal
        .value
        .cast(own)
        .filter(|value| value.compare(&literal.value).is_some_and(|order| order.is_eq()))?;
    is_one_value.then(|| (*column, Expr::typed_literal(value, own)))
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
        day.clone().compare(op, Expr::literal(bound.as_value()?.cast(target)?)).ok()
    };
    let ranges: Vec<Expr> =
        derived.flat_map(|pair| comparisons().filter_map(move |range| carried(pair, range))).collect();
    if !ranges.is_empty() {
        predicates.extend(ranges.into_iter().map(Predicate::from));
        *predicates = distinct(std::mem::take(predicates));
    }
}

/// Whether a scan's predicate can be settled for whole partitions, from the values that the catalog lists.
pub fn is_partition_predicate(table: &Table, columns: &Columns, predicate: &Expr) -> bool {
    let mut fits = !table.partitions.is_empty() && predicate.is_deterministic() && !predicate.is_constant();
    predicate.for_each_column(&mut |column| fits = fits && partition_key(table, columns, column).is_some());
    fits
}

fn partition_key(table: &Table, columns: &Columns, column: Column) -> Option<usize> {
    let Origin::Stored(_, position) = columns.origin(column) else { return None };
    table.partition_columns.iter().position(|key| key == position)
}

/// The partitions that may hold rows for which `predicates` are true, with their files and bytes.
pub fn prune_partitions(table: &Table, columns: &Columns, predicates: &[Expr]) -> ScanExtent {
    let all = &table.partitions;
    let may_match = |partition: &Partition| {
        let row = |column| partition.values.get(partition_key(table, columns, column)?).cloned();
        partition.files != Some(0)
            && predicates.iter().all(|p| p.evaluate(&row).is_none_or(|value| value == true.into()))
    };
    let is_whole = all.is_empty() || predicates.is_empty() && table.files.is_some() && table.bytes.is_some();
    if is_whole {
        return ScanExtent { partitions: None, files: table.files, bytes: table.bytes };
    }
    let kept: Vec<usize> = (0..all.len()).filter(|&position| may_match(&all[position])).collect();
    let kept_sum = |own: fn(&Partition) -> Option<u64>, total: Option<u64>, weight: fn(&Partition) -> f64| {
        // Partitions without a figure share what the others leave of the table's.
        let stated = |partitions: &mut dyn Iterator<Item = &Partition>| {
            partitions.fold((0u64, 0.0), |(sum, rest), p| {
                own(p).map_or((sum, rest + weight(p)), |n| (sum.saturating_add(n), rest))
            })
        };
        let (kept_stated, kept_weight) = stated(&mut kept.iter().map(|&position| &all[position]));
        let (all_stated, all_weight) = stated(&mut all.iter());
        let share = if kept_weight > 0.0 {
            total?.saturating_sub(all_stated) as f64 * (kept_weight / all_weight)
        } else {
            0.0
        };
        Some(kept_stated.saturating_add(share.ceil() as u64))
    };
    let files = kept_sum(|partition| partition.files, table.files, |_| 1.0);
    let has_rows = all.iter().all(|partition| partition.rows.is_some_and(|rows| rows > 0));
    let bytes =
        kept_sum(|p| p.bytes, table.bytes, if has_rows { |p| p.rows.unwrap_or(1) as f64 } else { |_| 1.0 });
    ScanExtent { partitions: (kept.len() < all.len()).then(|| kept.into()), files, bytes }
}
