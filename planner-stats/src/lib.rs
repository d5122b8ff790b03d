//! How many rows each node of a plan returns, and how large they are.
//!
//! A node goes in, with the estimates of its inputs; an [`Estimate`] comes out.
//! Two models are built in: Impala 4.0's, and a refined one. An [`Estimator`] of your own is asked before
//! either, and may decline:
//!
//! ```
//! use planner_stats::{Estimator, Question};
//!
//! /// Knows what one scan returned the last time that the query ran.
//! struct LastRun;
//!
//! impl Estimator for LastRun {
//!     fn rows(&self, question: &Question<'_>) -> Option<f64> {
//!         let is_that_scan = question.node.op.as_scan().is_some() && question.aliases() == ["orders"];
//!         is_that_scan.then_some(42_000.0)
//!     }
//! }
//! ```
//!
//! A planner drives [`Estimates`]: it records its nodes bottom-up, and asks a [`JoinEstimator`] for the rows of any
//! set of a join's inputs. [`ColumnStats`], [`RowCount`] and [`RankBound`] are what Impala's own decisions read.

mod estimates;
mod impala;
mod refined;

use planner_core::plan::{Estimate, Node, NodeId, Plan};
use slotmap::SecondaryMap;

pub use crate::estimates::Estimates;
pub use crate::impala::{BaseColumn, ColumnStats, PreAggregation, RankBound, RowCount, scan_ranges};
pub use crate::refined::{JoinEstimator, TableCache};

/// A source of row counts that takes precedence over the built-in models.
pub trait Estimator: Send + Sync {
    /// The rows that a node returns after its filter and limit; `None` passes the question on.
    ///
    /// It is also asked about joins that a search only considers, but never about an exchange. The global
    /// search asks about a set of inputs joined in any order, as one inner join with all of them as inputs.
    fn rows(&self, question: &Question<'_>) -> Option<f64>;
}

/// A node to estimate, in the plan that is being built.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Question<'a> {
    /// The plan so far. It holds the node's inputs, but perhaps not the node.
    pub plan: &'a Plan,
    /// The node.
    pub node: &'a Node,
    pub(crate) estimates: &'a SecondaryMap<NodeId, Estimate>,
    /// The instances that run the node.
    pub(crate) instances: u32,
    /// Whether a search only considers the node.
    pub(crate) is_candidate: bool,
    pub(crate) pre_aggregation: impala::PreAggregation<'a>,
}

impl Question<'_> {
    /// The aliases of the scans at and below the node, sorted. They identify it from one plan to the next.
    pub fn aliases(&self) -> Vec<&str> {
        let own = self.node.op.as_scan().map(|scan| &*scan.source.alias);
        let mut aliases: Vec<&str> =
            self.node.inputs.iter().flat_map(|&input| self.plan.aliases(input)).chain(own).collect();
        aliases.sort_unstable();
        aliases
    }

    /// The estimate of one of the node's inputs, by position.
    pub fn input(&self, position: usize) -> Option<&Estimate> {
        self.estimates.get(*self.node.inputs.get(position)?)
    }

    pub(crate) fn input_rows(&self, position: usize) -> Option<f64> {
        self.input(position)?.rows
    }
}
