//! Reads a stored plan.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::PlanFile;
use crate::ReadError;
use crate::json::{self, Whole};

const MAX_BYTES: usize = 1 << 30;

#[derive(Deserialize)]
#[serde(expecting = "a plan: an object with `nodes`")]
struct Versioned {
    version: Option<Whole>,
}

pub(super) fn read(text: &str) -> Result<PlanFile, ReadError> {
    let json = json::Document::new(text, MAX_BYTES)?;
    json::check_version(text, json.read::<Versioned>()?.version)?;
    let plan = json.read()?;
    check_tree(&plan, text)?;
    Ok(plan)
}

/// The renderers rely on the nodes forming trees, each node after its inputs.
fn check_tree(plan: &PlanFile, text: &str) -> Result<(), ReadError> {
    let fail = |pointer: &str, message: String| Err(ReadError::new(message).at(json::span(text, pointer)));
    let (mut seen, mut unread) = (BTreeSet::new(), BTreeSet::new());
    for (position, node) in plan.nodes.iter().enumerate() {
        if let Some(input) = node.inputs.iter().find(|input| !unread.remove(*input)) {
            let fault = if seen.contains(input) { "already feeds a node" } else { "is not listed before it" };
            let message = format!("node {} reads node {input}, which {fault}", node.id);
            return fail(&format!("/nodes/{position}/inputs"), message);
        }
        if !seen.insert(node.id) {
            return fail(&format!("/nodes/{position}/id"), format!("two nodes have the id {}", node.id));
        }
        unread.insert(node.id);
    }
    if !unread.contains(&plan.root) {
        return fail("/root", format!("node {} is not the top of the plan", plan.root));
    }
    Ok(())
}
