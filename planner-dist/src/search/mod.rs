//! The global search: join order, tree shape, build sides and modes, chosen together.
//!
//! A [`JoinGraph`] is lifted into a [`problem::Problem`] of bits and numbers. Dynamic programming over its
//! connected sets keeps the best plan for each set and each useful partitioning. Only the winner becomes nodes.

mod cost;
mod graph;
mod groups;
mod lift;
mod memo;
mod pairs;
mod problem;
mod sizes;
mod solve;
#[cfg(test)]
mod tests;
mod winner;

use planner_core::plan::{NodeId, Warning, WarningCode};

use self::memo::Memo;
use crate::draft::Draft;
pub(crate) use cost::spreads_evenly;
pub(crate) use graph::{CarriedColumn, FarSide, Grouping, JoinGraph};

/// Adds the best joins for a graph to the plan; `None` if some join cannot run in any way.
pub(crate) fn search(draft: &mut Draft<'_>, graph: &JoinGraph) -> Option<NodeId> {
    let _span = tracing::debug_span!("search", inputs = graph.region.inputs.len()).entered();
    let problem = lift::lift(draft, graph);
    let sizes = sizes::Sizes::new(draft, graph);
    let engine = cost::Engine::new(draft.settings, draft.cost_model, &problem.distinct);
    let sizer = |members: &[usize]| sizes.of(members);
    let mut memo = Memo::new(&problem, &engine, &sizer);
    let solution = solve::solve(&mut memo, solve::BUDGET)?;
    let (winner, _) = memo.winner(solution.set)?;
    let sets = memo.sets;
    let root = winner::add_nodes(draft, graph, &sets, (solution.set, winner));
    if solution.fixed_joins > 0 {
        let message = format!(
            "{} tables have more than {} pairs of sets to try, so {} of their joins were chosen greedily and the rest exactly",
            problem.inputs.len(),
            solve::BUDGET,
            solution.fixed_joins,
        );
        draft.warnings.push(Warning::new(WarningCode::SearchCutShort, message).at(root));
    }
    Some(root)
}
