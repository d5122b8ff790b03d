//! The refined estimator: histograms that are carried through the plan, corrected by samples.
//!
//! Each node gets a [`Relation`](relation::Relation): its rows, the tuples that they are made of, and on demand the
//! [`Histogram`](histogram::Histogram) of any column. Adjacent inner joins are estimated together, by a
//! [`JoinEstimator`]. The formulas assume independence, uniformity and containment; wherever a sample differs from
//! them by more than its own error, the sample wins.

mod connected;
mod group;
mod histogram;
mod join;
mod math;
mod memo;
mod node_stats;
mod operators;
mod predicate;
mod relation;
mod scan;
mod table;
mod uncertainty;

use planner_core::expr::Expr;
use planner_core::plan::{Estimate, NodeId};
use planner_core::{Column, Columns, QueryOptions};
use slotmap::SecondaryMap;

use self::group::grouping::Groupings;
use self::join::correlation::SampleJoinCache;
pub use self::join::estimator::JoinEstimator;
use self::join::multi_join::MultiJoin;
use self::node_stats::NodeStats;
use self::operators::NodeEstimator;
pub use self::table::stats::TableCache;
use crate::Question;
use crate::impala::MAX_ROWS;

/// What every rule may look up.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    columns: &'a Columns,
    tables: &'a TableCache,
    sample_joins: &'a SampleJoinCache,
}

/// The refined estimator's knowledge of one plan.
pub(crate) struct Refined<'a> {
    columns: &'a Columns,
    options: &'a QueryOptions,
    tables: &'a TableCache,
    groupings: Groupings,
    sample_joins: SampleJoinCache,
    stats: SecondaryMap<NodeId, NodeStats>,
}

impl<'a> Refined<'a> {
    pub(crate) fn new(columns: &'a Columns, options: &'a QueryOptions, tables: &'a TableCache) -> Self {
        let (groupings, sample_joins, stats) = Default::default();
        Self { columns, options, tables, groupings, sample_joins, stats }
    }

    fn context(&self) -> Context<'_> {
        Context { columns: self.columns, tables: self.tables, sample_joins: &self.sample_joins }
    }

    /// Everything of a node's estimate but the size of its rows. With an `id`, it is kept for the node's parent.
    pub(crate) fn estimate(&mut self, question: &Question<'_>, id: Option<NodeId>) -> Estimate {
        let inputs =
            question.node.inputs.iter().map(|&input| self.stats(question.estimates, input)).collect();
        let step = NodeEstimator {
            context: self.context(),
            options: self.options,
            groupings: &self.groupings,
            question,
            inputs,
            is_candidate: id.is_none(),
        };
        let (estimate, stats) = step.run();
        match (id, stats) {
            (Some(id), Some(stats)) => drop(self.stats.insert(id, stats)),
            (Some(id), None) => drop(self.stats.remove(id)),
            (None, _) => {}
        }
        estimate
    }

    /// A node's statistics, brought into line with its estimate if a user's estimator gave that.
    fn stats(&self, estimates: &SecondaryMap<NodeId, Estimate>, id: NodeId) -> Option<NodeStats> {
        let rows = estimates.get(id)?.rows?;
        Some(match self.stats.get(id) {
            Some(stats) if stats.rows == rows => stats.clone(),
            Some(stats) => stats.corrected(self.context(), rows),
            None => NodeStats::opaque(rows),
        })
    }

    /// The estimator for the subsets of `inputs`, which are joined on equivalence `classes` and on other
    /// `predicates`.
    pub(crate) fn joins(
        &self,
        estimates: &SecondaryMap<NodeId, Estimate>,
        inputs: &[NodeId],
        classes: &[Vec<Column>],
        predicates: &[Expr],
    ) -> JoinEstimator {
        let context = self.context();
        let mut joins = MultiJoin { classes: classes.to_vec(), ..MultiJoin::default() };
        predicates.iter().for_each(|predicate| joins.add_condition(predicate.clone()));
        let mut add = |&input: &NodeId| {
            let first = joins.leaves.len();
            let uncertainty = self.stats(estimates, input)?.add_to(context, &estimates[input], &mut joins);
            Some((first..joins.leaves.len(), uncertainty))
        };
        let leaves = inputs.iter().map(&mut add).collect();
        let mut estimator = JoinEstimator::new(context, &joins);
        estimator.inputs = leaves;
        estimator
    }
}

/// A count as it is reported: an integer, finite, and 0 only if there can be no rows.
fn round_rows(rows: f64) -> f64 {
    if rows > 1.0 { rows.round().min(MAX_ROWS) } else { f64::from(rows != 0.0) }
}
