//! The estimates of one plan, as it is being built.

use std::sync::Arc;

use planner_core::expr::Expr;
use planner_core::internal::tuples::{inputs_in_row, made_by};
use planner_core::plan::{Basis, Estimate, Node, NodeId, Operator, Plan, RowRange};
use planner_core::{Column, Columns, EstimatorKind, Settings};
use slotmap::SecondaryMap;

use crate::impala::{self, ColumnStats, PreAggregation};
use crate::refined::{JoinEstimator, Refined, TableCache};
use crate::{Estimator, Question};

/// Asks the user's estimators, then the chosen model, and remembers the answers by node.
pub struct Estimates<'a> {
    settings: &'a Settings,
    custom: &'a [Arc<dyn Estimator>],
    stats: ColumnStats<'a>,
    refined: Refined<'a>,
    known: SecondaryMap<NodeId, Estimate>,
}

impl<'a> Estimates<'a> {
    /// An empty table for a plan over these columns.
    pub fn new(
        columns: &'a Columns,
        settings: &'a Settings,
        custom: &'a [Arc<dyn Estimator>],
        tables: &'a TableCache,
    ) -> Self {
        let refined = Refined::new(columns, &settings.options, tables);
        let stats = ColumnStats::new(columns, &settings.engine().rules);
        Self { settings, custom, stats, refined, known: SecondaryMap::new() }
    }

    /// The statistics of columns, which no filter or join changes.
    pub fn stats(&self) -> &ColumnStats<'a> {
        &self.stats
    }

    /// Estimates a node that may never be part of the plan.
    pub fn candidate(&mut self, plan: &Plan, node: &Node) -> Estimate {
        self.estimate(plan, node, None, 1, PreAggregation::default())
    }

    /// Estimates a node of the plan, again if it has changed.
    pub fn record(&mut self, plan: &Plan, id: NodeId, instances: u32, context: PreAggregation<'_>) {
        let estimate = self.estimate(plan, &plan[id], Some(id), instances, context);
        self.known.insert(id, estimate);
    }

    /// The refined estimator's rows for any set of recorded `inputs`, which inner joins connect by `classes` of
    /// equal columns and by other `predicates`.
    pub fn joins(&self, inputs: &[NodeId], classes: &[Vec<Column>], predicates: &[Expr]) -> JoinEstimator {
        self.refined.joins(&self.known, inputs, classes, predicates)
    }

    /// Hands a node's estimate over to the finished plan.
    pub fn take(&mut self, id: NodeId) -> Estimate {
        self.known.remove(id).unwrap_or_default()
    }

    /// Whether there is a user's estimator to ask.
    pub fn has_custom(&self) -> bool {
        !self.custom.is_empty()
    }

    /// What a user's estimator says of a node, if one does.
    pub fn observed(&self, plan: &Plan, node: &Node) -> Option<f64> {
        let (estimates, pre_aggregation) = (&self.known, PreAggregation::default());
        let question = Question { plan, node, estimates, instances: 1, is_candidate: false, pre_aggregation };
        let mut answers = self.custom.iter().filter_map(|estimator| estimator.rows(&question));
        answers.find(|rows| *rows >= 0.0).map(|rows| rows.min(impala::MAX_ROWS))
    }

    fn estimate(
        &mut self,
        plan: &Plan,
        node: &Node,
        id: Option<NodeId>,
        instances: u32,
        pre_aggregation: PreAggregation<'_>,
    ) -> Estimate {
        let (estimates, is_candidate) = (&self.known, id.is_none());
        let question = Question { plan, node, estimates, instances, is_candidate, pre_aggregation };
        let mut estimate = match self.settings.estimator_kind() {
            EstimatorKind::Refined => self.refined.estimate(&question, id),
            _ => impala::estimate(&question, &self.stats, &self.settings.options),
        };
        (estimate.row_size, estimate.tuples) = self.row_shape(node);
        if !matches!(node.op, Operator::Exchange(_))
            && let Some(rows) = self.observed(plan, node)
        {
            (estimate.rows, estimate.basis, estimate.rule) =
                (Some(rows), Basis::Observed, "given by an estimator");
            estimate.range = estimate.range.and(Some(RowRange { low: rows, high: rows }));
        }
        estimate
    }

    /// The bytes and tuples of a row. Impala adds sizes up in `f32`, which shows in its costs.
    fn row_shape(&self, node: &Node) -> (f64, u32) {
        let inherited = inputs_in_row(node)
            .iter()
            .map(|&input| (self.known[input].row_size as f32, self.known[input].tuples));
        let own = made_by(&node.op).into_iter().map(|slots| (self.stats.tuple_size(&slots), 1));
        let row_count_slot = node.op.as_scan().filter(|scan| scan.reads_row_counts).map(|_| (8.0, 0));
        let (size, tuples) =
            inherited.chain(own).chain(row_count_slot).fold((0.0, 0), |a, b| (a.0 + b.0, a.1 + b.1));
        (f32::min(size, f32::MAX).into(), tuples)
    }
}

impl std::ops::Index<NodeId> for Estimates<'_> {
    type Output = Estimate;

    fn index(&self, id: NodeId) -> &Estimate {
        &self.known[id]
    }
}

impl std::ops::IndexMut<NodeId> for Estimates<'_> {
    fn index_mut(&mut self, id: NodeId) -> &mut Estimate {
        &mut self.known[id]
    }
}
