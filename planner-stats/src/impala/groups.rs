//! The groups that a list of keys forms.
//!
//! Impala 4.0 multiplies the keys' distinct values. Since 4.5, the keys of one scan or union form no more groups than
//! it has rows: 8 store names and 6 store ids from a table of 12 stores are 12 groups, not 48.

use itertools::Itertools;
use planner_core::expr::{Comparison, Expr, Function};
use planner_core::plan::{Node, NodeId};
use planner_core::{Column, DataType, FileFormat, Origin, QueryOptions};

use super::lineage::{creator, passed_on};
use super::{ColumnStats, MAX_ROWS, least};
use crate::Question;

/// A grouping key.
pub(super) struct Key {
    pub(super) value: Expr,
    /// Whether the aggregate names the column itself, with no view in between.
    pub(super) is_direct: bool,
}

/// The product of the keys' distinct values, up to the input.
pub(super) fn by_product<'k>(
    keys: impl IntoIterator<Item = &'k Key>,
    input: Option<f64>,
    stats: &ColumnStats<'_>,
) -> Option<f64> {
    least(stats.combined_ndv(keys.into_iter().map(|key| &key.value)), input)
}

/// The same, with the keys of each scan or union capped at its rows. `question` is about the aggregate.
pub(super) fn by_source(
    keys: &[Key],
    input: Option<f64>,
    question: &Question<'_>,
    stats: &ColumnStats<'_>,
    options: &QueryOptions,
) -> Option<f64> {
    let below = *question.node.inputs.first()?;
    let mut sources: Vec<(NodeId, Vec<(&Key, bool)>)> = Vec::new();
    let mut others = Vec::new();
    for key in keys {
        let column = key.value.as_column().and_then(|column| passed_on(stats.columns, column));
        let Some(source) = column.and_then(|column| creator(question.plan, below, column)) else {
            others.push(key);
            continue;
        };
        let member = (key, key.is_direct && !source.is_below_sort);
        match sources.iter_mut().find(|(node, _)| *node == source.node) {
            Some((_, members)) => members.push(member),
            None => sources.push((source.node, vec![member])),
        }
    }
    let mut product = 1.0;
    for (id, members) in sources {
        let (node, estimate) = (&question.plan[id], question.estimates.get(id)?);
        let bound = match node.op.as_scan() {
            Some(_) => least(estimate.unfiltered_rows, node.limit.map(|limit| limit as f64)),
            None => estimate.rows,
        };
        let values = |&(key, is_own): &(&Key, bool)| {
            let column = key.value.as_column().filter(|_| is_own)?;
            Some((column, values_allowed(node, column, stats, options)?))
        };
        let fixed: f64 = members.iter().filter_map(values).unique().map(|(_, count)| count as f64).product();
        let free = members.iter().filter(|member| values(member).is_none()).map(|member| member.0);
        match least(bound, by_product(free, input, stats).map(|groups| groups * fixed)) {
            Some(groups) => product *= groups,
            None => others.extend(members.iter().map(|member| member.0)),
        }
    }
    least(Some(MAX_ROWS.min(by_product(others, input, stats)? * product)), input)
}

/// The values of a column that a scan's predicates let through: 1 for `= 5`, and 2 for `IN (5, 6)`. Impala looks only
/// at the predicates that it can test against the statistics in Parquet and ORC files.
fn values_allowed(
    node: &Node,
    column: Column,
    stats: &ColumnStats<'_>,
    options: &QueryOptions,
) -> Option<usize> {
    let table = &node.op.as_scan()?.source.table;
    let is_orc = match table.format {
        FileFormat::Parquet if options.parquet_read_statistics => false,
        FileFormat::Orc if options.orc_read_statistics => true,
        _ => return None,
    };
    let Origin::Stored(_, position) = stats.columns.origin(column) else { return None };
    if table.partition_columns.contains(position) {
        return None;
    }
    let has_range = !(is_orc
        && matches!(column.data_type(), DataType::Char(_) | DataType::Varchar(_) | DataType::Timestamp));
    let is_value = |expr: &Expr| expr.is_constant() && !expr.as_value().is_some_and(|value| value.is_null());
    node.filter.iter().find_map(|predicate| match predicate.expr.as_call()? {
        (_, [operand, ..]) if operand.as_column() != Some(column) => None,
        (Function::Compare(Comparison::Eq) | Function::In { negated: false }, [_, values @ ..]) => {
            (has_range && values.iter().all(is_value)).then_some(values.len())
        }
        (Function::IsNull { .. }, _) => is_orc.then_some(1),
        _ => None,
    })
}
