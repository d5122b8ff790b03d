//! The joins of a plan as one line, so that two plans of different texts can be compared.

use itertools::Itertools;
use planner_core::plan::{JoinKind, JoinMode, NodeId, Operator, Plan};

/// The tables, and each join's kind, algorithm, mode and sides.
pub fn join_tree(plan: &Plan) -> String {
    tree(plan, plan.root)
}

fn tree(plan: &Plan, id: NodeId) -> String {
    let inputs = plan[id].inputs.iter().map(|&input| tree(plan, input));
    match &plan[id].op {
        Operator::Scan(scan) => scan.source.table.name.clone(),
        Operator::Join(join) => {
            let kind = if join.kind == JoinKind::Cross { JoinKind::Inner } else { join.kind };
            let (algorithm, mode) = (plan[id].op.name(), join.mode.map_or("local", JoinMode::name));
            format!("({})", inputs.format(&format!(" <{} {algorithm} {mode}> ", kind.name())))
        }
        // Impala orders the operands of a union by the layout of their tuples.
        Operator::Union(_) if plan[id].inputs.len() > 1 => format!("[{}]", inputs.sorted().format(", ")),
        _ => inputs.collect(),
    }
}
