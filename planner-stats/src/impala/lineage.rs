//! Where a column of a plan comes from. Impala copies a column into a new slot at each sort, and some rules treat
//! such a copy differently from the original.

use planner_core::plan::{NodeId, Operator, Plan};
use planner_core::{Column, Columns, Origin};

/// The node that creates a column.
#[derive(Clone, Copy)]
pub(super) struct Creator {
    pub(super) node: NodeId,
    /// Whether a sort lies between it and the reader.
    pub(super) is_below_sort: bool,
}

/// Finds the scan, union, analytic or view that creates a column, at or below `root`.
pub(super) fn creator(plan: &Plan, root: NodeId, column: Column) -> Option<Creator> {
    let mut pending = vec![Creator { node: root, is_below_sort: false }];
    while let Some(candidate) = pending.pop() {
        let node = plan.get(candidate.node)?;
        let creates = match &node.op {
            Operator::Scan(scan) => scan.columns.contains(&column),
            Operator::Union(union) => union.columns.contains(&column),
            Operator::Analytic(calls) => calls.iter().any(|call| call.column == column),
            _ => false,
        };
        if creates || node.computed.iter().any(|computed| computed.column == column) {
            return Some(candidate);
        }
        let is_below_sort = candidate.is_below_sort || matches!(node.op, Operator::Sort(_));
        pending.extend(node.inputs.iter().map(|&node| Creator { node, is_below_sort }));
    }
    None
}

/// The table's or union's column that a view's column or a grouping key only passes on.
pub(super) fn passed_on(columns: &Columns, mut column: Column) -> Option<Column> {
    loop {
        column = match columns.origin(column) {
            Origin::View(expr) | Origin::Key(expr) => expr.as_column()?,
            Origin::Stored(..) | Origin::Union(_) => return Some(column),
            _ => return None,
        };
    }
}
