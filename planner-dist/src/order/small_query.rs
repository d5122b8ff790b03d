//! Impala runs a query on one node when every operator sees only a few rows.

use planner_core::QueryOptions;
use planner_core::internal::logical::{Logical, QueryTree};
use planner_core::plan::{NodeId, Operator};
use planner_stats::RowCount;

use crate::sized::SizedPlan;

/// Whether one node is asked for or every table is small, which can be told before the query is planned.
pub(crate) fn may_have_one_node(query: &QueryTree, options: &QueryOptions) -> bool {
    let is_small = |rows: u64| i128::from(rows) < options.exec_single_node_rows_threshold.into();
    options.num_nodes == 1
        || query.post_order().into_iter().all(|id| match &query[id].op {
            Logical::Scan { source, .. } => source.table.rows.is_some_and(is_small),
            _ => true,
        })
}

pub(super) fn has_one_node(sized: &SizedPlan<'_>) -> bool {
    let threshold = sized.options().exec_single_node_rows_threshold as f64;
    let nodes = sized.plan.post_order(sized.plan.root);
    sized.options().num_nodes == 1
        || nodes.into_iter().all(|id| rows_seen(sized, id).is_some_and(|rows| rows < threshold))
}

fn rows_seen(sized: &SizedPlan<'_>, id: NodeId) -> Option<f64> {
    let node = &sized.plan[id];
    match &node.op {
        Operator::Scan(scan) => {
            let read = if let RowCount::Good(rows) = RowCount::of_scan(scan) { Some(rows) } else { None };
            let read = read.map(|rows| scan.extent.files.filter(|_| scan.reads_footers).unwrap_or(rows));
            let bare_limit = node.limit.filter(|_| node.filter.is_empty());
            read.into_iter().chain(bare_limit).min().map(|rows| rows as f64)
        }
        // The query asks for an exchange, so it asks for a distributed plan.
        Operator::Exchange(_) => None,
        _ => {
            let input: f64 =
                node.inputs.iter().map(|&input| sized.estimates[input].rows).sum::<Option<f64>>()?;
            Some(input.max(sized.estimates[id].rows?))
        }
    }
}
