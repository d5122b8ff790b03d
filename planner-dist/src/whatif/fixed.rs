//! What-if on a plan whose joins keep their order, such as one that an engine printed.

use planner_core::Settings;
use planner_core::internal::sweep::Sweep;
use planner_core::plan::{Decision, JoinMode};

use super::outline::{Choice, Outline, Step};
use super::{Variation, WhatIfError, explore, summarize};

/// The quantities that the choice of a mode reads besides the sizes.
const VARIABLE: &[&str] =
    &["hosts", "mt_dop", "broadcast_to_partition_factor", "broadcast_bytes_limit", "mem_limit"];

/// A node of a plan whose order is fixed.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct FixedNode {
    /// The positions of its inputs, which come before it.
    pub inputs: Vec<usize>,
    /// For a scan, its alias.
    pub alias: Option<String>,
    /// For a join, its printed number.
    pub join_number: Option<usize>,
    /// For a join, its mode.
    pub mode: Option<JoinMode>,
    /// For a join whose mode was chosen by cost, that choice.
    pub decision: Option<Decision>,
}

/// Finds each value at which a join changes its mode. `nodes_at` gives the plan under a copy of `settings` in
/// which the quantity has been set.
pub fn what_if_fixed(
    settings: &Settings,
    variation: &Variation,
    nodes_at: impl Fn(&Settings) -> Vec<FixedNode>,
) -> Result<Sweep, WhatIfError> {
    if !VARIABLE.contains(&&*variation.name) {
        return Err(WhatIfError::NeedsQuery(VARIABLE));
    }
    let outline_at = |step| {
        let mut settings = settings.clone();
        variation.set(&mut settings, step)?;
        Ok::<_, WhatIfError>(outline(nodes_at(&settings)))
    };
    // The far end comes first, so that an error names the value that the user wrote.
    outline_at(*variation.steps.end())?;
    Ok(summarize(variation, &explore(variation.steps.clone(), outline_at)?))
}

fn outline(nodes: Vec<FixedNode>) -> Outline {
    let (mut outline, mut positions) = (Outline::default(), Vec::new());
    for (at, FixedNode { inputs, alias, join_number, mode, decision }) in nodes.into_iter().enumerate() {
        let step = Step {
            inputs: inputs.iter().filter_map(|&input| positions.get(input).copied()).collect(),
            scan: alias.map(|alias| (alias.into(), at)),
            join: join_number.map(|number| Choice { mode, decision, number: Some(number) }),
            ..Step::default()
        };
        positions.push(outline.add(step));
    }
    outline
}
