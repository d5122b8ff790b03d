//! The refined estimator's figures for a translated plan, in the form that the search takes.

use std::collections::HashSet;

use datafusion::arrow::datatypes::DataType;
use planner_core::Settings;
use planner_core::expr::Expr;
use planner_core::plan::{Node, NodeId, Operator, Plan};
use planner_dist::search::{Cardinality, ColumnId, LeafColumn};
use planner_stats::{Estimates, PreAggregation, TableCache};
use recursive::recursive;

/// It estimates a node only when a question needs it.
pub(crate) struct PlanEstimates<'a> {
    plan: &'a Plan,
    estimates: Estimates<'a>,
    /// The parts into which an aggregate is split.
    partitions: u32,
    recorded: HashSet<NodeId>,
}

impl<'a> PlanEstimates<'a> {
    pub(crate) fn new(
        plan: &'a Plan,
        settings: &'a Settings,
        tables: &'a TableCache,
        partitions: usize,
    ) -> Self {
        let estimates = Estimates::new(&plan.columns, settings, &[], tables);
        Self { plan, estimates, partitions: partitions as u32, recorded: HashSet::new() }
    }

    pub(crate) fn rows(&mut self, node: NodeId) -> Option<Cardinality> {
        self.record(node);
        let estimate = &self.estimates[node];
        let rows = estimate.rows?;
        Some(Cardinality::new(rows).up_to(estimate.range.map_or(rows, |range| range.high)))
    }

    /// The share of a node's rows that meet a condition.
    pub(crate) fn selectivity(&mut self, node: NodeId, condition: Expr) -> Option<f64> {
        let all = self.rows(node)?.rows;
        let mut filter = Node::new(Operator::Filter, [node]);
        filter.filter.push(condition.into());
        Some(self.estimates.candidate(self.plan, &filter).rows?.max(1.0) / all.max(1.0))
    }

    /// The distinct values of a column or an expression, and its width in Arrow.
    pub(crate) fn column(&self, id: ColumnId, expr: &Expr, arrow: &DataType) -> LeafColumn {
        let stats = self.estimates.stats();
        let average = || stats.tuple_size(std::slice::from_ref(expr)).into();
        let mut column =
            LeafColumn::new(id, arrow.primitive_width().map_or_else(average, |bytes| bytes as f64));
        column.distinct = stats.ndv(expr);
        column
    }

    /// Gives the rows of any of `inputs`, by position, inner-joined on all the `conditions` among them.
    pub(crate) fn joins(
        &mut self,
        inputs: &[NodeId],
        conditions: &[Expr],
    ) -> impl Fn(&[usize]) -> Option<Cardinality> + use<> {
        inputs.iter().for_each(|&input| self.record(input));
        let joins = self.estimates.joins(inputs, &[], conditions);
        move |set| joins.rows(set).map(|rows| Cardinality::new(rows).up_to(joins.range(set, rows).high))
    }

    #[recursive]
    fn record(&mut self, node: NodeId) {
        if self.recorded.insert(node) {
            self.plan[node].inputs.iter().for_each(|&input| self.record(input));
            self.estimates.record(self.plan, node, self.partitions, PreAggregation::default());
        }
    }
}
