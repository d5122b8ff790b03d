//! Turns the plan that the search chose into nodes.

use planner_core::plan::{Join, JoinKey, JoinKind, JoinMode, NodeId, Warning, WarningCode};
use recursive::recursive;

use super::graph::JoinGraph;
use super::memo::{Set, SetId, Step};
use crate::draft::Draft;
use crate::invert::swap_sides;
use crate::lower::{Region, add_join};

/// Adds the joins of one plan of a set, and returns the topmost.
#[recursive]
pub(super) fn add_nodes(
    draft: &mut Draft<'_>,
    graph: &JoinGraph,
    sets: &[Set],
    (set, plan): (SetId, usize),
) -> NodeId {
    let Some(Step { sides, kind, mode }) = sets[set].plans[plan].step else {
        return graph.region.inputs[set];
    };
    let [probe, build] = sides.map(|side| add_nodes(draft, graph, sets, side));
    let sides = sides.map(|(set, _)| set);
    let mut join = inner_join(&graph.region, sides.map(|set| &sets[set]));
    let mut filter = Vec::new();
    match sides.map(|set| graph.far_sides.get(set).and_then(Option::as_ref)) {
        [None, None] => join.hint = hint(draft, &graph.region, sides, probe),
        [probing @ Some(far), _] | [probing @ None, Some(far)] => {
            // What an inner join would test waits for the padded rows.
            filter = far.filter.iter().cloned().chain(join.residual.into_iter().map(Into::into)).collect();
            join = far.join.clone();
            if probing.is_some() {
                swap_sides(&mut join, kind);
            }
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

/// The hint that an inner join follows. A table that probes cannot be broadcast, and the build side's hint wins.
fn hint(draft: &mut Draft<'_>, region: &Region, sides: [SetId; 2], probe: NodeId) -> Option<JoinMode> {
    let [on_probe, on_build] = sides.map(|set| region.links.get(set).and_then(|link| link.hint));
    let hint = on_build.or(on_probe.filter(|&hint| hint == JoinMode::Partitioned));
    if on_probe.is_some_and(|own| own == JoinMode::Broadcast || Some(own) != hint) {
        let tables = draft.plan.aliases(probe).join(", ");
        let message = format!("the hint on {tables} is lost, because it conflicts with another");
        draft.warnings.push(Warning::new(WarningCode::UnusedHint, message).at(probe));
    }
    hint
}

/// The inner join of two sets: every condition that needs both, and one equality for each class that both have.
fn inner_join(region: &Region, [probe, build]: [&Set; 2]) -> Join {
    let (in_probe, in_build) = (|input| probe.members.contains(input), |input| build.members.contains(input));
    let mut join = Join::new(JoinKind::Inner, Vec::new());
    let mut connected = vec![false; region.classes.len()];
    for condition in &region.conditions {
        let inputs = || condition.inputs.iter().copied();
        if !(inputs().any(in_probe) && inputs().any(in_build) && inputs().all(|i| in_probe(i) || in_build(i)))
        {
            continue;
        }
        let equality = condition.equality.as_ref();
        match equality.and_then(|equality| Some((equality.key(in_probe, in_build)?, equality.class))) {
            Some((_, Some(class))) if std::mem::replace(&mut connected[class], true) => {}
            Some((key, _)) => join.keys.push(key),
            None => join.residual.push(condition.expr.clone()),
        }
    }
    for (members, _) in region.classes.iter().zip(connected).filter(|(_, is_connected)| !is_connected) {
        let column_in = |set: &Set| members.iter().find(|(input, _)| set.members.contains(*input));
        let columns = column_in(probe).zip(column_in(build));
        join.keys.extend(columns.map(|(&(_, probe), &(_, build))| JoinKey::new(probe, build)));
    }
    join.straight = region.straight;
    if join.keys.is_empty() && join.residual.is_empty() {
        join.kind = JoinKind::Cross;
    }
    join
}
