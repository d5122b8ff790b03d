//! The second pass: turns a query into a plan for one node. Each region's joins get their order and their sides, views
//! dissolve, and every node is estimated as it is added.

mod analytic;
mod global;
mod greedy;
mod invert;
mod join_graph;
mod operators;
mod rank_limit;
mod scan;
mod semi_join;
mod small_query;
mod surroundings;
mod union;

use planner_core::Search;
use planner_core::expr::Expr;
use planner_core::internal::logical::QueryTree;
use planner_core::plan::{Join, JoinKey, Node, NodeId, Operator};
use planner_core::query::Output;

use crate::cost::CostModel;
use crate::placement::Placements;
use crate::regions::Regions;
use crate::sized::SizedPlan;
pub(crate) use small_query::may_have_one_node;
pub(crate) use union::put_pass_through_first;

/// Adds the query's nodes to an empty plan.
pub(crate) fn order<'a>(
    regions: &Regions<'_>,
    mut sized: SizedPlan<'a>,
    cost_model: Option<&dyn CostModel>,
) -> SizedPlan<'a> {
    let query = regions.query;
    (sized.plan.columns, sized.warnings) = (query.columns.clone(), query.warnings.clone());
    let placements = Placements::new(query.columns.len());
    let root = Lowering { regions, query, sized: &mut sized, cost_model, placements }.lower(query.root);
    let output =
        |output: &Output| Output { name: output.name.clone(), column: regions.column(output.column) };
    (sized.plan.root, sized.plan.output) = (root, query.output.iter().map(output).collect());
    sized.drop_dead_columns();
    if regions.search == Search::Greedy {
        sized.plan.single_node = small_query::has_one_node(&sized);
        tracing::debug_span!("inversion").in_scope(|| invert::choose_sides(&mut sized));
    }
    sized
}

struct Lowering<'r, 'a> {
    regions: &'r Regions<'r>,
    query: &'r QueryTree,
    sized: &'r mut SizedPlan<'a>,
    cost_model: Option<&'r dyn CostModel>,
    /// How the inputs of the global search will lie once they have their exchanges.
    placements: Placements,
}

/// Adds a join, with its conditions in Impala's order.
fn add_join(sized: &mut SizedPlan<'_>, mut join: Join, probe: NodeId, build: NodeId) -> NodeId {
    sized.estimates.stats().order_by_cost(&mut join.keys, JoinKey::condition);
    sized.estimates.stats().order_by_cost(&mut join.residual, Expr::clone);
    sized.add(Node::new(Operator::Join(join), [probe, build]))
}
