//! Impala's join inversion: with the order settled, each join builds on whichever side looks cheaper.

use planner_core::plan::{Join, JoinKind, JoinMode, NodeId, Operator, Warning, WarningCode};

use crate::sized::SizedPlan;

pub(super) fn choose_sides(sized: &mut SizedPlan<'_>) {
    for id in sized.plan.post_order(sized.plan.root) {
        let (Operator::Join(join), &[probe, build]) = (&sized.plan[id].op, &sized.plan[id].inputs[..]) else {
            continue;
        };
        let Some(inverted) = inverted_kind(join, sized) else { continue };
        let is_fixed_by_hint = join.hint.is_some() && sized.engine().abilities.hints_fix_sides;
        if !can_run(join.kind, !join.keys.is_empty(), sized)
            || !is_fixed_by_hint && is_cheaper_inverted(sized, join, probe, build)
        {
            if join.hint == Some(JoinMode::Broadcast) && !inverted.keeps_right() && !join.keys.is_empty() {
                let [meant, sent] = [build, probe].map(|side| sized.plan.aliases(side).join(", "));
                let remedy = sized.engine().language.to_keep_order("them as written");
                let message = format!(
                    "the join's sides were swapped, so its broadcast sends {sent} instead of {meant}{remedy}"
                );
                sized.warnings.push(Warning::new(WarningCode::UnusedHint, message).at(id));
            }
            invert(sized, id);
        }
        // Only joins take their hosts again; the nodes between them keep what they had.
        sized.parallelism.insert(id, sized.parallelism[sized.plan[id].inputs[0]]);
    }
}

/// The join's kind with its sides swapped, if they may be.
fn inverted_kind(join: &Join, sized: &SizedPlan<'_>) -> Option<JoinKind> {
    join.kind.inverted().filter(|&kind| !join.straight && can_run(kind, !join.keys.is_empty(), sized))
}

/// On one node, a join needs no mode.
fn can_run(kind: JoinKind, has_keys: bool, sized: &SizedPlan<'_>) -> bool {
    let engine = sized.engine();
    if sized.plan.single_node {
        engine.abilities.joins.contains(&kind)
    } else {
        engine.can_distribute(kind, has_keys)
    }
}

fn is_cheaper_inverted(sized: &SizedPlan<'_>, join: &Join, probe: NodeId, build: NodeId) -> bool {
    // Impala multiplies these in `f32`.
    let bytes = |id| Some(f64::from(sized.estimates[id].rows? as f32 * sized.estimates[id].row_size as f32));
    let (Some(left), Some(right)) = (bytes(probe), bytes(build)) else { return false };
    if join.keys.is_empty() {
        return left < right;
    }
    let hosts = |id| if sized.plan.single_node { 1.0 } else { f64::from(sized.parallelism[id].hosts) };
    let cost = |probe: f64, build: f64| ((build + 1.0).log10() + 5.0) * (probe + 2.0 * build);
    cost(right, left) / hosts(build) < cost(left, right) / hosts(probe)
}

/// Swaps a join's inputs. Its estimate stays, although the formulas would now give another.
fn invert(sized: &mut SizedPlan<'_>, id: NodeId) {
    let node = &mut sized.plan[id];
    node.inputs.reverse();
    if let Operator::Join(join) = &mut node.op {
        join.swap_sides();
        join.swapped = true;
    }
}
