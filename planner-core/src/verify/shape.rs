//! Checks that a plan is an acyclic graph of well-formed nodes, which all other checks rely on.

use slotmap::SecondaryMap;
use smallvec::SmallVec;

use super::{Rule, Violation};
use crate::plan::{Exchange, Node, NodeId, Operator, Plan};

pub(super) type Readers = SecondaryMap<NodeId, SmallVec<[NodeId; 1]>>;

pub(super) struct Shape {
    /// The nodes at and below the root, each after its inputs.
    pub post_order: Vec<NodeId>,
    /// The readers of each, once for each input that it is of theirs.
    pub readers: Readers,
}

impl Shape {
    pub fn of(plan: &Plan) -> Result<Self, Violation> {
        let violation =
            |id, needed: &str, delivered: &str| Violation::new(plan, id, Rule::Shape, needed, delivered);
        if plan.get(plan.root).is_none() {
            return Err(violation(plan.root, "a root", "none"));
        }
        let (post_order, mut readers) = (plan.post_order(plan.root), Readers::new());
        for (id, node) in post_order.iter().filter_map(|&id| Some((id, plan.get(id)?))) {
            if let Some((needed, delivered)) = malformation(node) {
                return Err(violation(id, &needed, &delivered));
            }
            for &input in &node.inputs {
                match (plan.get(input), readers.get_mut(input)) {
                    (None, _) => return Err(violation(id, "inputs of this plan", "a node of another")),
                    // Only a cycle puts an input after its reader.
                    (_, None) => {
                        return Err(violation(id, "inputs that are below it", "a node that is above it"));
                    }
                    (_, Some(readers)) => readers.push(id),
                }
            }
            readers.insert(id, SmallVec::new());
        }
        Ok(Self { post_order, readers })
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
