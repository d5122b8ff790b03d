//! Checks that a plan's fragments are the parts between its exchanges.

use super::shape::Shape;
use super::{Rule, Violation};
use crate::plan::{DistributedPlan, Exchange, Fragment, NodeId, Operator, Partitioning};

/// Checks that the plan is cut into fragments at the exchanges and nowhere else, and that each has the instances
/// that [`verify`](super::verify) takes it to have. The readers of a node are all in its fragment, or all exchanges.
///
/// # Errors
///
/// Every violation, from the leaves up.
pub fn verify_fragments(planned: &DistributedPlan) -> Result<(), Vec<Violation>> {
    let plan = &planned.plan;
    let shape = Shape::of(plan).map_err(|violation| vec![violation])?;
    let fragment_of = |id: NodeId| {
        let number = planned.facts.get(id)?.fragment;
        Some((number, planned.fragments.get(number)?))
    };
    let (mut violations, mut roots) = (Vec::new(), 0);
    let mut object = |id, needed: &str, delivered: String| {
        violations.push(Violation::new(plan, id, Rule::Fragments, needed, delivered));
    };
    for &id in &shape.post_order {
        let Some((number, fragment)) = fragment_of(id) else {
            object(id, "a fragment", "none".to_owned());
            continue;
        };
        let readers = &shape.readers[id];
        let is_exchange = |&reader: &NodeId| matches!(plan[reader].op, Operator::Exchange(_));
        let is_root = readers.iter().all(is_exchange);
        roots += usize::from(is_root);
        let mut above = readers.iter().filter_map(|&reader| Some(fragment_of(reader)?.0));
        let place = || format!("a place in fragment {number}");
        if !is_root && readers.iter().any(is_exchange) {
            object(id, "an exchange to each of its readers or to none", "a reader of each kind".to_owned());
        } else if is_root && fragment.root != id {
            object(id, "to be the root of its fragment", place());
        } else if is_root && above.any(|receiver| receiver <= number) {
            object(id, "a fragment that comes before its receiver", place());
        } else if !is_root && above.any(|consumer| consumer != number) {
            object(id, "the fragment of the node that reads it", place());
        }
        let Fragment { parallelism, placement, .. } = fragment;
        let placed: u64 =
            placement.iter().map(|share| share.hosts.len() as u64 * u64::from(share.instances)).sum();
        let size = || {
            format!("{} planned on {} hosts, and {placed} placed", parallelism.instances, parallelism.hosts)
        };
        if is_root && (parallelism.hosts == 0 || parallelism.instances < parallelism.hosts || placed == 0) {
            object(id, "a host, and an instance on each host", size());
        }
        let is_gather = matches!(plan[id].op, Operator::Exchange(Exchange::Gather(_)));
        let wants_one =
            readers.is_empty() || is_gather || is_root && fragment.partitioning == Partitioning::Single;
        if wants_one && (parallelism.instances > 1 || placed > 1) {
            object(id, "a fragment of one instance", size());
        }
    }
    if roots != planned.fragments.len() {
        object(plan.root, &format!("{roots} fragments"), planned.fragments.len().to_string());
    }
    if violations.is_empty() { Ok(()) } else { Err(violations) }
}
