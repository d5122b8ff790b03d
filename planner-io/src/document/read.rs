//! Reads a stored plan.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::PlanDocument;
use crate::ReadError;
use crate::json::{self, Whole};

const MAX_BYTES: usize = 1 << 30;

/// The JSON Schema of a plan.
pub fn plan_schema() -> String {
    format!("{:#}\n", schemars::schema_for!(PlanDocument).as_value())
}

#[derive(Deserialize)]
#[serde(expecting = "a plan: an object with `nodes`")]
struct Versioned {
    version: Option<Whole>,
}

impl PlanDocument {
    /// Reads what [`write_json`](Self::write_json) wrote. Fields that a later release added are passed over.
    pub fn parse(text: &str) -> Result<Self, ReadError> {
        let json = json::Document::new(text, MAX_BYTES)?;
        json::check_version(text, json.read::<Versioned>()?.version)?;
        let document: Self = json.read()?;
        document
            .check_tree()
            .map_err(|(pointer, message)| ReadError::new(message).at(json::span(text, &pointer)))?;
        Ok(document)
    }

    /// Fails with a JSON pointer and a message unless the nodes form trees, each node after its inputs.
    fn check_tree(&self) -> Result<(), (String, String)> {
        let (mut seen, mut unread) = (BTreeSet::new(), BTreeSet::new());
        for (position, node) in self.nodes.iter().enumerate() {
            if let Some(input) = node.inputs.iter().find(|input| !unread.remove(*input)) {
                let fault =
                    if seen.contains(input) { "already feeds a node" } else { "is not listed before it" };
                let message = format!("node {} reads node {input}, which {fault}", node.id);
                return Err((format!("/nodes/{position}/inputs"), message));
            }
            if !seen.insert(node.id) {
                return Err((format!("/nodes/{position}/id"), format!("two nodes have the id {}", node.id)));
            }
            unread.insert(node.id);
        }
        if unread.contains(&self.root) {
            Ok(())
        } else {
            Err(("/root".to_owned(), format!("node {} is not the top of the plan", self.root)))
        }
    }
}
