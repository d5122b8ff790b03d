//! What the verifier reports.

use crate::plan::{NodeId, Plan};

/// A node that does not get what it needs.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{operator} needs {needed}, but gets {delivered}")]
#[non_exhaustive]
pub struct Violation {
    /// The node.
    pub node: NodeId,
    /// The name of its operator, such as `hash_join`.
    pub operator: String,
    /// The rule that is broken.
    pub rule: Rule,
    /// What the node needs, for a person.
    pub needed: String,
    /// What the plan gives it, for a person.
    pub delivered: String,
}

impl Violation {
    pub(super) fn new(
        plan: &Plan,
        node: NodeId,
        rule: Rule,
        needed: impl Into<String>,
        delivered: impl Into<String>,
    ) -> Self {
        let operator = plan.get(node).map_or("the plan", |node| node.op.name()).to_owned();
        Self { node, operator, rule, needed: needed.into(), delivered: delivered.into() }
    }
}

/// The rules that every plan keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Rule {
    /// The nodes form no cycle, and each has the inputs that its operator takes.
    Shape,
    /// A node reads only columns that its inputs return.
    Columns,
    /// Rows that a join may match are on one instance, and a union's operands run on the same instances.
    Colocation,
    /// Broadcast rows go only into the build side of a join that does not keep that side's rows.
    Broadcast,
    /// Each group or window partition is whole on one instance.
    Grouping,
    /// The steps of an aggregation are all there, in order, with only exchanges between them.
    Aggregation,
    /// Window functions and merging exchanges get sorted rows.
    Order,
    /// Sorts, limits and the result are finished on one instance.
    Gathering,
    /// The fragments are the parts between the exchanges, and have instances to run on.
    Fragments,
}
