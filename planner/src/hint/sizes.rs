//! The rows of any set of a block's inputs, by the refined estimator, and the size that files alone suggest.

use planner_core::plan::{Estimate, Node, NodeId, Operator, Plan};
use planner_core::{Column, DataType, Table};
use planner_dist::Planner;
use planner_stats::{Estimates, PreAggregation};

/// The refined estimates of one statement's plan, to which joins can be added.
pub(super) struct Sizer<'a> {
    plan: Plan,
    estimates: Estimates<'a>,
}

impl<'a> Sizer<'a> {
    pub fn new(plan: &'a Plan, planner: &'a Planner) -> Self {
        let mut estimates = planner.estimates(&plan.columns);
        for id in plan.post_order(plan.root) {
            estimates.record(plan, id, 1, PreAggregation::default());
        }
        Self { plan: plan.clone(), estimates }
    }

    pub fn add(&mut self, node: Node) -> NodeId {
        let id = self.plan.add(node);
        self.estimates.record(&self.plan, id, 1, PreAggregation::default());
        id
    }

    pub fn estimate(&self, id: NodeId) -> &Estimate {
        &self.estimates[id]
    }

    pub fn width(&self, column: Column) -> f64 {
        self.estimates.stats().tuple_size(&[column.into()]).into()
    }

    pub fn distinct_values<'e>(
        &self,
        keys: impl Iterator<Item = &'e planner_core::expr::Expr>,
    ) -> Option<f64> {
        keys.map(|key| self.estimates.stats().ndv(key)).product()
    }

    /// A table at or below a node whose rows are not known.
    pub fn table_without_rows(&self, id: NodeId) -> Option<&Table> {
        let scans = self.plan.post_order(id).into_iter().filter_map(|id| self.plan[id].op.as_scan());
        let is_counted = |table: &Table| {
            table.rows.is_some()
                || !table.partitions.is_empty() && table.partitions.iter().all(|it| it.rows.is_some())
        };
        scans.map(|scan| &*scan.source.table).find(|table| !is_counted(table))
    }

    /// The bytes that an engine without row counts assumes for these columns of a node: the files' bytes, by the
    /// columns' share of a row. No filter or grouping makes that less, and a join multiplies its inputs.
    pub fn assumed_bytes(&self, id: NodeId, columns: impl Iterator<Item = Column>) -> f64 {
        self.assumed_rows(id) * nominal_width(columns.map(Column::data_type))
    }

    #[recursive::recursive]
    fn assumed_rows(&self, id: NodeId) -> f64 {
        let node = &self.plan[id];
        let mut inputs = node.inputs.iter().map(|&input| self.assumed_rows(input));
        let rows = match &node.op {
            Operator::Scan(scan) => match scan.extent.bytes {
                Some(bytes) => {
                    bytes as f64 / nominal_width(scan.source.table.columns.iter().map(|it| it.data_type))
                }
                None => scan.source.table.rows.map_or(f64::INFINITY, |rows| rows as f64),
            },
            Operator::Join(join) if !join.kind.outputs_right() => inputs.next().unwrap_or(1.0),
            Operator::Join(join) if !join.kind.outputs_left() => inputs.next_back().unwrap_or(1.0),
            Operator::Join(_) => inputs.product::<f64>() * nominal_width([]),
            Operator::Aggregate(aggregate) if aggregate.aggregation.keys.is_empty() => 1.0,
            Operator::CardinalityCheck => 1.0,
            _ => inputs.sum(),
        };
        node.limit.map_or(rows, |limit| rows.min(limit as f64)).max(1.0)
    }
}

/// A row's size by its types alone.
fn nominal_width(types: impl IntoIterator<Item = DataType>) -> f64 {
    const ROW: f64 = 8.0;
    const STRING: u32 = 20;
    let width =
        |data_type: DataType| if data_type.is_variable_length() { STRING } else { data_type.slot_size() };
    ROW + types.into_iter().map(width).map(f64::from).sum::<f64>()
}
