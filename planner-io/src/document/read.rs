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
    check_order(&plan, text)?;
    Ok(plan)
}

/// The renderers rely on each node coming after its inputs.
fn check_order(plan: &PlanFile, text: &str) -> Result<(), ReadError> {
    let fail = |pointer: &str, message: String| Err(ReadError::new(message).at(json::span(text, pointer)));
    let (mut seen, mut unread) = (BTreeSet::new(), BTreeSet::new());
    for (position, node) in plan.nodes.iter().enumerate() {
        if let Some(input) = node.inputs.iter().find(|input| !seen.contains(*input)) {
            let message = format!("node {} reads node {input}, which is not listed before it", node.id);
            return fail(&format!("/nodes/{position}/inputs"), message);
        }
        node.inputs.iter().for_each(|input| _ = unread.remove(input));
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
