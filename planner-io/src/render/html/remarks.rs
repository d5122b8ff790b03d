//! The findings and warnings of a plan, which the drawing marks and the panel lists.

use std::collections::HashMap;

use itertools::Itertools;

use crate::document::PlanFile;

/// A finding or a warning.
#[derive(Clone, Copy)]
pub(super) struct Remark<'a> {
    pub node: Option<usize>,
    pub code: &'a str,
    pub message: &'a str,
    /// A sentence, and then any SQL to paste.
    pub advice: &'a str,
    /// Whether it is worth acting on.
    pub is_problem: bool,
}

pub(super) struct Remarks<'a> {
    pub all: Vec<Remark<'a>>,
    by_node: HashMap<usize, Vec<Remark<'a>>>,
}

impl<'a> Remarks<'a> {
    pub fn new(plan: &'a PlanFile) -> Self {
        let findings = plan.findings.iter().flatten().map(|finding| Remark {
            node: finding.node,
            code: &finding.code,
            message: &finding.message,
            advice: &finding.advice,
            is_problem: finding.severity != "note",
        });
        let warnings = plan.warnings.iter().map(|warning| Remark {
            node: warning.node,
            code: &warning.code,
            message: &warning.message,
            advice: "",
            is_problem: plan.findings.is_none(),
        });
        let all: Vec<_> = findings.chain(warnings).collect();
        let by_node = all.iter().filter_map(|remark| Some((remark.node?, *remark))).into_group_map();
        Self { all, by_node }
    }

    /// The classes that mark a node in the drawing.
    pub fn classes(&self, node: usize) -> &'static str {
        match self.about(node) {
            [] => "",
            remarks if remarks.iter().any(|remark| remark.is_problem) => " flagged",
            _ => " flagged note",
        }
    }

    pub fn about(&self, node: usize) -> &[Remark<'a>] {
        self.by_node.get(&node).map_or(&[], Vec::as_slice)
    }
}
