//! The global search: join order, tree shape, build sides and modes, chosen together.
//!
//! A [`JoinGraph`] is lifted into a [`problem::Problem`] of bits and numbers. Dynamic programming over its
//! connected sets keeps the best plan for each set and each useful partitioning. Only the winner becomes nodes.

mod cost;
mod graph;
mod lift;
mod memo;
mod pairs;
mod problem;
mod sizes;
mod solve;
#[cfg(test)]
mod tests;

use planner_core::plan::{Join, JoinKey, JoinKind, JoinMode, NodeId, Warning, WarningCode};
use recursive::recursive;

use self::memo::{Memo, Set, SetId, Step};
use crate::draft::Draft;
use crate::invert::swap_sides;
use crate::lower::add_join;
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
    let root = build(draft, graph, &sets, (solution.set, winner));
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

#[recursive]
fn build(draft: &mut Draft<'_>, graph: &JoinGraph, sets: &[Set], (set, plan): (SetId, usize)) -> NodeId {
    let Some(Step { sides, kind, mode }) = sets[set].plans[plan].step else {
        return graph.region.inputs[set];
    };
    let [probe, build] = sides.map(|side| build(draft, graph, sets, side));
    let holds = |side: usize, input: usize| sets[sides[side].0].members.contains(input);
    let mut join = inner_join(graph, &holds);
    let mut filter = Vec::new();
    if let Some((side, far)) =
        (0..2).find_map(|side| Some((side, graph.far_sides.get(sides[side].0)?.as_ref()?)))
    {
        filter = far.filter.iter().cloned().chain(join.residual.into_iter().map(Into::into)).collect();
        join = far.join.clone();
        if side == 0 {
            swap_sides(&mut join, kind);
        }
    } else {
        let [on_probe, on_build] =
            sides.map(|(set, _)| graph.region.links.get(set).and_then(|link| link.hint));
        join.hint = on_build.or(on_probe.filter(|&hint| hint == JoinMode::Partitioned));
        if on_probe.is_some() && on_probe != join.hint || on_probe == Some(JoinMode::Broadcast) {
            let message = format!(
                "the hint on {} is lost, because it conflicts with another",
                draft.plan.aliases(probe).join(", ")
            );
            draft.warnings.push(Warning::new(WarningCode::UnusedHint, message).at(probe));
        }
    }
    join.mode = Some(mode);
    let id = add_join(draft, join, probe, build);
    if !filter.is_empty() {
        draft.plan[id].filter = filter;
        draft.refresh(id);
    }
    id
}

/// The inner join of two sets: every condition that needs both, and one equality for each class that both have.
fn inner_join(graph: &JoinGraph, holds: &dyn Fn(usize, usize) -> bool) -> Join {
    let region = &graph.region;
    let mut join = Join::new(JoinKind::Inner, Vec::new());
    let mut connected = vec![false; region.classes.len()];
    for condition in &region.conditions {
        let reads = |side| condition.inputs.iter().any(|&input| holds(side, input));
        if !(reads(0) && reads(1) && condition.inputs.iter().all(|&input| holds(0, input) || holds(1, input)))
        {
            continue;
        }
        match condition
            .equality
            .as_ref()
            .and_then(|e| Some((e.key(|i| holds(0, i), |i| holds(1, i))?, e.class)))
        {
            Some((_, Some(class))) if std::mem::replace(&mut connected[class], true) => {}
            Some((key, _)) => join.keys.push(key),
            None => join.residual.push(condition.expr.clone()),
        }
    }
    for (members, _) in region.classes.iter().zip(connected).filter(|(_, is_connected)| !is_connected) {
        let [probe, build] = [0, 1].map(|side| members.iter().find(|member| holds(side, member.0)));
        join.keys.extend(probe.zip(build).map(|(probe, build)| JoinKey::new(probe.1, build.1)));
    }
    join.straight = region.straight;
    if join.keys.is_empty() && join.residual.is_empty() {
        join.kind = JoinKind::Cross;
    }
    join
}
