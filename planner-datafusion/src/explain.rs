//! Writes a region's tree with its estimates and reasons.

use std::fmt::Write;

use planner_core::plan::{JoinMode, Plan, Reason};
use planner_dist::search::{JoinTree, NodeKind, TreeJoin};

use crate::join::join_type;
use crate::region::Region;

/// One line for each node. As in DataFusion's plans, the build side comes first.
pub(crate) fn tree(region: &Region<'_>, tree: &JoinTree, plan: &Plan) -> String {
    let (mut text, mut pending) = (String::new(), vec![(tree.nodes.len() - 1, 0)]);
    while let Some((position, depth)) = pending.pop() {
        let node = &tree.nodes[position];
        let (name, reason) = match &node.kind {
            NodeKind::Leaf(leaf) => (region.leaves[*leaf].tables(plan), String::new()),
            NodeKind::Join(join) => {
                pending.extend(join.inputs.map(|input| (input, depth + 1)));
                let mark = join.dependent.and_then(|leaf| region.graph.leaves[leaf].join.as_ref()?.mark);
                (format!("{} join", join_type(join.kind, mark.is_some())), format!(", {}", reason(join)))
            }
        };
        let (indent, rows, bytes) = ("  ".repeat(depth), node.rows.unwrap_or(f64::NAN), node.row_size);
        let _never_fails = writeln!(text, "{indent}{name}: rows={rows:.0}, row_bytes={bytes:.0}{reason}");
    }
    text
}

fn reason(join: &TreeJoin) -> String {
    let (mode, other, costs) = match join.mode {
        JoinMode::Broadcast => ("CollectLeft", "Partitioned", join.partitioned_cost.zip(join.broadcast_cost)),
        _ => ("Partitioned", "CollectLeft", join.broadcast_cost.zip(join.partitioned_cost)),
    };
    match (join.reason, costs.map(|(other, own)| other / own)) {
        (_, None) if join.keys.is_empty() => "a nested loop, as it has no keys".to_owned(),
        (_, None) => format!("{mode}, as it returns rows of its build side"),
        (Reason::Cheaper | Reason::Tie, Some(ratio)) => {
            format!("{mode}, as {other} costs {ratio:.2}x as much")
        }
        (Reason::Search, Some(_)) => format!("{mode}, as that spares an exchange above"),
        (_, Some(_)) => format!("{mode}, as {other} may need too much memory"),
    }
}
