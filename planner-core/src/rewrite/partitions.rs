//! Skips the partitions of a table that a scan's predicates rule out.

use std::cmp::Ordering;

use crate::catalog::{Partition, Table};
use crate::columns::{Column, Columns, Origin};
use crate::expr::{Expr, Function};
use crate::plan::ScanExtent;
use crate::value::Value;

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
    let tests: Vec<Test> = predicates.iter().map(Test::new).collect();
    let may_match = |partition: &Partition| {
        let row = |column| partition.values.get(partition_key(table, columns, column)?).cloned();
        partition.files != Some(0) && tests.iter().all(|test| test.may_hold(&row))
    };
    let is_whole = all.is_empty() || predicates.is_empty() && table.files.is_some() && table.bytes.is_some();
    if is_whole {
        return ScanExtent { partitions: None, files: table.files, bytes: table.bytes };
    }
    let kept: Vec<usize> = (0..all.len()).filter(|&position| may_match(&all[position])).collect();
    let files = kept_sum(all, &kept, table.files, |partition| partition.files, |_| 1.0);
    let has_rows = all.iter().all(|partition| partition.rows.is_some_and(|rows| rows > 0));
    let by_rows = |partition: &Partition| partition.rows.filter(|_| has_rows).unwrap_or(1) as f64;
    let bytes = kept_sum(all, &kept, table.bytes, |partition| partition.bytes, by_rows);
    ScanExtent { partitions: (kept.len() < all.len()).then(|| kept.into()), files, bytes }
}

/// A predicate that is to be tested on many partitions.
struct Test<'a> {
    predicate: &'a Expr,
    /// If it is an `IN` of literals, those as the operand's type, in order.
    list: Option<Vec<Value>>,
}

impl<'a> Test<'a> {
    fn new(predicate: &'a Expr) -> Self {
        let sorted = || {
            let (Function::In { .. }, [operand, items @ ..]) = predicate.as_call()? else { return None };
            let item = |item: &Expr| {
                let value = item.as_value()?;
                value
                    .cast(operand.data_type())
                    .filter(|cast| cast.compare(value).is_some_and(Ordering::is_eq))
            };
            // Several texts are one date, and an unknown type has no order.
            let is_text = |item: &Expr| item.data_type().is_text();
            let is_ordered =
                !operand.data_type().is_untyped() && (!is_text(operand) || items.iter().all(is_text));
            let mut list: Vec<Value> =
                items.iter().map(item).collect::<Option<_>>().filter(|_| is_ordered)?;
            list.sort_by(order);
            Some(list)
        };
        Self { predicate, list: sorted() }
    }

    fn may_hold(&self, row: &dyn Fn(Column) -> Option<Value>) -> bool {
        let (Some(list), Some((&Function::In { negated }, [operand, ..]))) =
            (&self.list, self.predicate.as_call())
        else {
            return self.predicate.evaluate(row).is_none_or(|value| value == true.into());
        };
        let is_listed = |value: &Value| list.binary_search_by(|item| order(item, value)).is_ok();
        operand.evaluate(row).is_none_or(|value| !value.is_null() && is_listed(&value) != negated)
    }
}

fn order(a: &Value, b: &Value) -> Ordering {
    a.compare(b).unwrap_or(Ordering::Equal)
}

/// Adds up a figure of the kept partitions. Those that lack it share, by weight, what the others leave of `total`.
fn kept_sum(
    all: &[Partition],
    kept: &[usize],
    total: Option<u64>,
    figure: fn(&Partition) -> Option<u64>,
    weight: impl Fn(&Partition) -> f64,
) -> Option<u64> {
    let add = |(stated, unstated): (u64, f64), partition: &Partition| match figure(partition) {
        Some(own) => (stated.saturating_add(own), unstated),
        None => (stated, unstated + weight(partition)),
    };
    let (kept_stated, kept_weight) = kept.iter().map(|&position| &all[position]).fold((0, 0.0), add);
    if kept_weight == 0.0 {
        return Some(kept_stated);
    }
    let (all_stated, all_weight) = all.iter().fold((0, 0.0), add);
    let share = total?.saturating_sub(all_stated) as f64 * (kept_weight / all_weight);
    Some(kept_stated.saturating_add(share.ceil() as u64))
}
