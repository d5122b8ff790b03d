//! Drops the columns and functions that nothing reads.

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rustc_hash::FxHashSet;
use slotmap::SecondaryMap;

use super::{Rewritten, is_partition_predicate};
use crate::columns::Column;
use crate::expr::Expr;
use crate::logical::{Logical, QueryTree, Rel, RelId};
use crate::query::{CustomOperator, Need};

pub(super) fn drop_unused_columns(mut query: QueryTree) -> Rewritten {
    let mut used = FixedBitSet::with_capacity(query.columns.len());
    used.extend(query.output.iter().map(|output| output.column.index()));
    let (mut sort_outputs, mut last_readers) = (SecondaryMap::new(), vec![None; query.columns.len()]);
    let order = query.post_order();
    let sources = column_sources(&query, &order);
    for id in order.into_iter().rev() {
        drop_unused(&mut query, id, &mut used);
        let mut read = Vec::new();
        let Rel { op, inputs } = &query[id];
        match op {
            Logical::Project(items) => {
                let is_limit = matches!(query[inputs[0]].op, Logical::Limit { .. });
                let below = if is_limit { query[inputs[0]].inputs[0] } else { inputs[0] };
                if let Logical::Sort(_) = query[below].op {
                    sort_outputs.insert(below, items.iter().map(|item| item.value.clone()).collect());
                }
            }
            Logical::Sort(_) if !sort_outputs.contains_key(id) => {
                let passed =
                    query.columns_of(sources[id]).into_iter().filter(|column| used.contains(column.index()));
                sort_outputs.insert(id, passed.map(Expr::from).collect());
            }
            Logical::InnerJoin(run) => read.extend(run.classes.iter().flatten()),
            Logical::Union { operands, .. } => read.extend(operands.iter().flatten()),
            Logical::Custom(operator, _) => read.extend(columns_read_by(&**operator)),
            _ => {}
        }
        let scanned = match (op, inputs.first().map(|&input| &query[input].op)) {
            (Logical::Filter(_), Some(Logical::Scan { source, .. })) => Some(source.table.clone()),
            _ => None,
        };
        for expr in query.rels[id].op.exprs_mut() {
            if !scanned.as_ref().is_some_and(|table| is_partition_predicate(table, &query.columns, expr)) {
                expr.for_each_column(&mut |column| read.push(column));
            }
        }
        for column in read {
            if let Some(reader) =
                last_readers.get_mut(column.index()).filter(|_| !used.contains(column.index()))
            {
                used.insert(column.index());
                *reader = Some(id);
            }
        }
    }
    Rewritten { query, sort_outputs, last_readers }
}

/// For each operator, the lowest one with the same columns, so that a stack of sorts is not walked once for each.
fn column_sources(query: &QueryTree, post_order: &[RelId]) -> SecondaryMap<RelId, RelId> {
    let mut sources = SecondaryMap::with_capacity(post_order.len());
    for &id in post_order {
        let source = match query[id].visible_inputs() {
            &[input] if query[id].op.defines().is_empty() => sources[input],
            _ => id,
        };
        sources.insert(id, source);
    }
    sources
}

/// The columns that a user's operator reads, or needs its input grouped by.
pub fn columns_read_by(operator: &dyn CustomOperator) -> Vec<Column> {
    let grouped = if let Need::GroupedBy(columns) = operator.needs() { columns } else { Vec::new() };
    operator.reads().into_iter().chain(grouped).unique().collect()
}

fn drop_unused(query: &mut QueryTree, id: RelId, used: &mut FixedBitSet) {
    let is_distinct_union = |id: &RelId| matches!(query[*id].op, Logical::Union { distinct: true, .. });
    if let Rel { op: Logical::Union { columns, .. }, inputs } = &query[id]
        && inputs.iter().chain([&id]).any(is_distinct_union)
    {
        used.extend(columns.iter().map(|column| column.index()));
    }
    let is_used = |column: &Column| used.contains(column.index());
    match &mut query.rels[id].op {
        Logical::Scan { columns, .. } | Logical::Empty(columns) => columns.retain(is_used),
        Logical::Project(items) => items.retain(|item| is_used(&item.column)),
        Logical::Window(calls) => calls.retain(|call| is_used(&call.column)),
        Logical::Aggregate(aggregation) => {
            aggregation.calls.retain(|call| is_used(&call.column));
            let calls = aggregation.calls.iter().filter(|call| call.value.distinct);
            let lists: FxHashSet<Vec<&Expr>> = calls.map(|call| call.value.args.iter().collect()).collect();
            let mut seen = FxHashSet::default();
            aggregation.distinct_args.retain(|list| {
                let args = list.iter().map(|arg| &arg.value).collect_vec();
                lists.contains(&args) && seen.insert(args.into_iter().cloned().collect_vec())
            });
        }
        Logical::Union { columns, operands, .. } => {
            for operand in operands {
                let mut targets = columns.iter();
                operand.retain(|_| targets.next().is_some_and(is_used));
            }
            columns.retain(is_used);
        }
        _ => {}
    }
}
