//! What DataFusion knows of a scan, and the distinct values that its bounds suggest.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::common::stats::Precision;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{self, ColumnStatistics, ScalarValue};
use datafusion::physical_plan::statistics::{StatisticsArgs, StatisticsContext};
use planner_core::{Catalog, Table, Value};

use super::exprs::value;
use crate::Exec;

pub(super) struct Statistics<'a> {
    pub(super) catalog: &'a Catalog,
    /// Remembers each node's statistics.
    context: StatisticsContext,
    /// For each range of whole numbers that a scan's column spans, the fewest rows that span it.
    fewest_rows: HashMap<(i64, i64), u64>,
}

impl<'a> Statistics<'a> {
    pub(super) fn of(plan: &Exec, catalog: &'a Catalog) -> Self {
        let mut this = Self { catalog, context: StatisticsContext::new(), fewest_rows: HashMap::new() };
        let _never_fails = plan.apply(|exec| {
            if let Some(scan) = exec.children().is_empty().then(|| this.of_node(exec)).flatten()
                && let Some(rows) = count(&scan.num_rows)
            {
                for range in scan.column_statistics.iter().filter_map(range) {
                    this.fewest_rows
                        .entry(range)
                        .and_modify(|fewest| *fewest = rows.min(*fewest))
                        .or_insert(rows);
                }
            }
            Ok(TreeNodeRecursion::Continue)
        });
        this
    }

    fn of_node(&self, exec: &Exec) -> Option<Arc<common::Statistics>> {
        self.context.compute(&**exec, &StatisticsArgs::new()).ok()
    }

    pub(super) fn rows(&self, exec: &Exec) -> Option<u64> {
        count(&self.of_node(exec)?.num_rows)
    }

    /// Fills in the statistics of a table that has a node's columns.
    pub(super) fn describe(&self, exec: &Exec, table: &mut Table) {
        let Some(statistics) = self.of_node(exec) else { return };
        table.rows = count(&statistics.num_rows);
        for (column, statistics) in table.columns.iter_mut().zip(&statistics.column_statistics) {
            (column.min, column.max) = (bound(&statistics.min_value), bound(&statistics.max_value));
            (column.nulls, column.ndv) = (count(&statistics.null_count), self.distinct(statistics));
        }
    }

    /// An inexact count is that of one row group, so whole numbers are taken to fill their range instead. Columns with
    /// the very same range are taken to be a key and its references, which have no more values than the key has rows.
    fn distinct(&self, column: &ColumnStatistics) -> Option<u64> {
        let filled =
            range(column).filter(|_| column.distinct_count.is_exact() != Some(true)).map(|(min, max)| {
                let room = max.abs_diff(min).saturating_add(1);
                self.fewest_rows.get(&(min, max)).map_or(room, |&rows| rows.min(room))
            });
        filled.max(count(&column.distinct_count))
    }
}

fn range(column: &ColumnStatistics) -> Option<(i64, i64)> {
    match (bound(&column.min_value)?, bound(&column.max_value)?) {
        (Value::Integer(min), Value::Integer(max)) => Some((min, max)),
        (Value::Date(min), Value::Date(max)) => Some((min.into(), max.into())),
        _ => None,
    }
}

fn bound(bound: &Precision<ScalarValue>) -> Option<Value> {
    value(bound.get_value()?).filter(|value| !value.is_null())
}

fn count(count: &Precision<usize>) -> Option<u64> {
    count.get_value().map(|&count| count as u64)
}
