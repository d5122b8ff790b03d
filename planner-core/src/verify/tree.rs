//! Checks that a plan is a tree of well-formed nodes, which all other checks rely on.

use slotmap::SecondaryMap;

use super::{Rule, Violation};
use crate::plan::{Exchange, Node, NodeId, Operator, Plan};

pub(super) struct Tree {
    /// The nodes at and below the root, each after its inputs.
    pub post_order: Vec<NodeId>,
    pub parents: SecondaryMap<NodeId, NodeId>,
}

impl Tree {
    pub fn of(plan: &Plan) -> Result<Self, Violation> {
        let violation =
            |id, needed: &str, delivered: &str| Violation::new(plan, id, Rule::Shape, needed, delivered);
        if plan.get(plan.root).is_none() {
            return Err(violation(plan.root, "a root", "none"));
        }
        let (mut post_order, mut parents, mut pending) = (Vec::new(), SecondaryMap::new(), vec![plan.root]);
        while let Some(id) = pending.pop() {
            post_order.push(id);
            if let Some((needed, delivered)) = malformation(&plan[id]) {
                return Err(violation(id, &needed, &delivered));
            }
            for &input in &plan[id].inputs {
                if plan.get(input).is_none() {
                    return Err(violation(id, "inputs of this plan", "a node of another"));
                }
                if input == plan.root || parents.insert(input, id).is_some() {
                    return Err(violation(
                        id,
                        "inputs of its own",
                        "a node that is read twice, or is above it",
                    ));
                }
                pending.push(input);
            }
        }
        post_order.reverse();
        Ok(Self { post_order, parents })
    }
}

/// What a node needs and what it has, if they differ.
fn malformation(node: &Node) -> Option<(String, String)> {
    let inputs = match &node.op {
        Operator::Scan(_) | Operator::Empty(_) => 0,
        Operator::Join(_) => 2,
        Operator::Union(union) => {
            let width = union.columns.len();
            if let Some(row) = union.operands.iter().chain(&union.constants).find(|row| row.len() != width) {
                return Some((format!("{width} values from each operand"), row.len().to_string()));
            }
            union.operands.len()
        }
        Operator::Exchange(Exchange::Hash(keys)) if keys.is_empty() => {
            return Some(("a key to hash".to_owned(), "none".to_owned()));
        }
        _ => 1,
    };
    let needed = || format!("{inputs} input{}", if inputs == 1 { "" } else { "s" });
    (node.inputs.len() != inputs).then(|| (needed(), node.inputs.len().to_string()))
}
