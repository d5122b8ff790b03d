//! The global search: a [`JoinGraph`] goes in, and a [`JoinTree`] comes out, with its order, shape, build sides and
//! modes chosen together. It needs no catalog and no expressions, so an engine can call it on its own plans.
//! [`Search::Global`](planner_core::Search::Global) is this same search.
//!
//! ```
//! use planner_core::plan::JoinMode;
//! use planner_core::{Engine, Settings};
//! use planner_dist::search::{JoinGraph, Leaf, LeafColumn, NodeKind, Predicate, plan_joins};
//!
//! let store = |id| LeafColumn::new(id, 4.0).with_distinct(500.0);
//! let mut graph = JoinGraph::default();
//! graph.leaves = vec![Leaf::new(1, Some(500.0), [store(10)]), Leaf::new(2, Some(1e9), [store(20)])];
//! graph.predicates = vec![Predicate::equality(0, 10, 20)];
//!
//! let tree = plan_joins(&graph, &Settings::with_hosts(10).with_engine(Engine::datafusion()))?;
//! let NodeKind::Join(join) = &tree.nodes[2].kind else { unreachable!() };
//! assert_eq!((join.mode, join.keys[0].columns), (JoinMode::Broadcast, [20, 10]));
//! # Ok::<(), planner_dist::search::SearchError>(())
//! ```
//!
//! Inside, dynamic programming over the graph's connected sets keeps the best plan for each set and each
//! partitioning that something above could reuse. Only the winner becomes a tree.

mod cardinality;
mod columns;
mod cost;
mod filters;
mod graph;
mod greedy;
mod memo;
mod pairs;
mod problem;
mod sizes;
mod solve;
#[cfg(test)]
mod tests;
mod tree;
mod winner;

use planner_core::Settings;

pub use self::graph::{
    Cardinality, ColumnId, ComputedKey, DependentJoin, Grouping, JoinGraph, Leaf, LeafColumn, LeafId,
    Predicate, PredicateId, PredicateKind,
};
pub(crate) use self::solve::BUDGET;
pub use self::tree::{JoinTree, NodeKind, TreeJoin, TreeKey, TreeNode};
use self::{cardinality::Cardinalities, cost::Costing, memo::Memo, problem::Problem, sizes::Sizes};
use crate::cost::CostModel;

/// Gives the rows of two or more leaves joined on every predicate among them; `None` leaves that to the search.
///
/// If it declines a set that has dependent leaves, it is asked about the set's other leaves. The ids are ascending,
/// unless the graph keeps its order.
pub type SetEstimator<'a> = &'a dyn Fn(&[LeafId]) -> Option<Cardinality>;

/// Plans the joins of a graph for the hosts, the engine and the memory limits of `settings`.
///
/// # Errors
///
/// If the graph is malformed, or has a join that the engine cannot run on several hosts.
pub fn plan_joins(graph: &JoinGraph, settings: &Settings) -> Result<JoinTree, SearchError> {
    plan_joins_with(graph, settings, None, None)
}

/// [`plan_joins`] with an estimator or a cost model of one's own.
///
/// # Errors
///
/// As for [`plan_joins`].
pub fn plan_joins_with(
    graph: &JoinGraph,
    settings: &Settings,
    estimator: Option<SetEstimator<'_>>,
    cost_model: Option<&dyn CostModel>,
) -> Result<JoinTree, SearchError> {
    let _span = tracing::debug_span!("search", leaves = graph.leaves.len()).entered();
    if graph.leaves.len() < 2 {
        return Err(SearchError::TooFewLeaves);
    }
    let problem = Problem::new(graph, settings)?;
    let mut memo = memo(&problem, settings, estimator, cost_model)?;
    let solution = solve::solve(&mut memo, BUDGET).ok_or(SearchError::NoPlan)?;
    tracing::trace!(sets = memo.sets.len(), greedy_joins = solution.greedy_joins, "searched");
    winner::tree(&memo, solution.set, solution.greedy_joins).ok_or(SearchError::NoPlan)
}

fn memo<'a>(
    problem: &'a Problem<'a>,
    settings: &'a Settings,
    estimator: Option<SetEstimator<'a>>,
    cost_model: Option<&'a dyn CostModel>,
) -> Result<Memo<'a>, SearchError> {
    let sizes = Sizes::new(problem, Cardinalities::new(problem, estimator)?, settings.engine());
    Ok(Memo::new(problem, Costing::new(problem, settings, cost_model), sizes))
}

/// Why a graph has no tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SearchError {
    /// There is nothing to join.
    #[error("a join graph has at least two leaves")]
    TooFewLeaves,
    /// Two leaves have this id.
    #[error("two leaves have the id {0}")]
    DuplicateLeaf(LeafId),
    /// Two columns have this id.
    #[error("two columns have the id {0}")]
    DuplicateColumn(ColumnId),
    /// No leaf has this id.
    #[error("there is no leaf {0}")]
    UnknownLeaf(LeafId),
    /// No column has this id.
    #[error("there is no column {0}")]
    UnknownColumn(ColumnId),
    /// This leaf's join is of a kind that a [`DependentJoin`] cannot have.
    #[error(
        "leaf {0} must be the right side of a left join, or of a full join of two leaves; a mark needs a semi join"
    )]
    BadJoin(LeafId),
    /// Some join can be neither broadcast nor partitioned, or dependent joins wait for each other.
    #[error("no order of these joins can run on several hosts")]
    NoPlan,
}
