//! Impala's join inversion: with the order settled, each join builds on whichever side looks cheaper.

use planner_core::plan::{Join, JoinKind, JoinMode, NodeId, Operator, Warning, WarningCode};

use crate::draft::Draft;

pub(crate) fn choose_sides(draft: &mut Draft<'_>) {
    for id in draft.plan.post_order(draft.plan.root) {
        let (Operator::Join(join), &[probe, build]) = (&draft.plan[id].op, &draft.plan[id].inputs[..]) else {
            continue;
        };
        let Some(inverted) = inverted_kind(join, draft) else { continue };
        if !can_run(join.kind, !join.keys.is_empty(), draft) || is_cheaper_inverted(draft, join, probe, build)
        {
            if join.hint == Some(JoinMode::Broadcast) && !inverted.keeps_right() && !join.keys.is_empty() {
                let [meant, sent] = [build, probe].map(|side| draft.plan.aliases(side).join(", "));
                let message = format!(
                    "the join's sides were swapped, so its broadcast sends {sent} instead of {meant}; \
                     add STRAIGHT_JOIN to keep them as written"
                );
                draft.warnings.push(Warning::new(WarningCode::UnusedHint, message).at(id));
            }
            invert(draft, id, inverted);
        }
        // Only joins take their hosts again; the nodes between them keep what they had.
        draft.parallelism.insert(id, draft.parallelism[draft.plan[id].inputs[0]]);
    }
}

/// The join's kind with its sides swapped, if they may be.
fn inverted_kind(join: &Join, draft: &Draft<'_>) -> Option<JoinKind> {
    join.kind.inverted().filter(|&kind| !join.straight && can_run(kind, !join.keys.is_empty(), draft))
}

/// Whether the target engine has a way to run such a join.
pub(crate) fn can_run(kind: JoinKind, has_keys: bool, draft: &Draft<'_>) -> bool {
    // Spark builds a semi or anti join only on the side that it drops.
    let is_known = draft.settings.engine().abilities.joins.contains(&kind);
    is_known && (has_keys || !kind.keeps_right() || draft.plan.single_node)
}

fn is_cheaper_inverted(draft: &Draft<'_>, join: &Join, probe: NodeId, build: NodeId) -> bool {
    // Impala multiplies these in `f32`.
    let bytes = |id| Some(f64::from(draft.estimates[id].rows? as f32 * draft.estimates[id].row_size as f32));
    let (Some(left), Some(right)) = (bytes(probe), bytes(build)) else { return false };
    if join.keys.is_empty() {
        return left < right;
    }
    let hosts = |id| if draft.plan.single_node { 1.0 } else { f64::from(draft.parallelism[id].hosts) };
    let cost = |probe: f64, build: f64| ((build + 1.0).log10() + 5.0) * (probe + 2.0 * build);
    cost(right, left) / hosts(build) < cost(left, right) / hosts(probe)
}

/// Swaps a join's inputs. Its estimate stays, although the formulas would now give another.
fn invert(draft: &mut Draft<'_>, id: NodeId, kind: JoinKind) {
    let node = &mut draft.plan[id];
    node.inputs.reverse();
    if let Operator::Join(join) = &mut node.op {
        swap_sides(join, kind);
    }
}

pub(crate) fn swap_sides(join: &mut Join, inverted: JoinKind) {
    join.kind = inverted;
    join.keys.iter_mut().for_each(|key| std::mem::swap(&mut key.probe, &mut key.build));
}
