//! Runs the planner's verifier on DataFusion's finished plans.

use datafusion::common::Result;
use datafusion::common::tree_node::TreeNode;
use datafusion::config::ConfigOptions;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use planner_core::Violation;
use planner_core::plan::{Exchange, Node, Operator};

use crate::Exec;
use crate::join::AnyJoin;
use crate::report::Report;
use crate::translate::{Stage, Translation, translate};

/// Checks that a finished plan brings together the rows that each join, aggregate, window and limit needs together.
///
/// It works the partitioning out afresh from the exchanges, and takes DataFusion's word only for scans, unions and
/// operators that it does not know. It does not check sort orders.
///
/// # Errors
///
/// Every violation.
pub fn verify(plan: &Exec) -> Result<(), Vec<Violation>> {
    let Translation { mut plan, root, detached } = translate(plan, Stage::Finished, None);
    let mut violations = Vec::new();
    for node in detached.into_iter().chain([root.node]) {
        plan.add(Node::new(Operator::Exchange(Exchange::Gather(Vec::new())), [node]));
        violations.extend(planner_core::verify(&plan).err().unwrap_or_default());
    }
    if violations.is_empty() { Ok(()) } else { Err(violations) }
}

/// The last rule. It reports a violation, and fails no query.
#[derive(Debug)]
pub(crate) struct VerifyPlan;

impl VerifyPlan {
    pub(crate) const NAME: &str = "verify_plan";
}

impl PhysicalOptimizerRule for VerifyPlan {
    fn optimize(&self, plan: Exec, _: &ConfigOptions) -> Result<Exec> {
        if plan.exists(|exec| Ok(AnyJoin::of(exec).is_some()))? {
            for violation in verify(&plan).err().unwrap_or_default() {
                tracing::warn!("the verifier rejects a plan: {violation}");
                Report::note(|| format!("The verifier rejects this plan: {violation}"));
                Report::with(|report| report.violation = Some(violation.to_string()));
            }
        }
        Ok(plan)
    }

    fn name(&self) -> &str {
        Self::NAME
    }

    fn schema_check(&self) -> bool {
        true
    }
}
