//! What-if on a plan that an engine printed: its joins keep their order and sizes, and only their modes can change.

use itertools::Itertools;
use planner_core::Settings;
use planner_core::plan::Decision;
use planner_io::sweep::Sweep;
use planner_review::{Review, decide_again, decide_by_threshold, replay_notes, threshold_option};

use super::variation::refused;
use super::{Variation, explore, summarize};
use crate::Result;
use crate::outline::{Choice, Outline, Step};

/// The quantities that the choice of a mode reads besides the sizes.
const VARIABLE: &[&str] =
    &["hosts", "mt_dop", "broadcast_to_partition_factor", "broadcast_bytes_limit", "mem_limit"];

/// Finds each value at which a join of a reviewed plan would change its mode. `hosts` replaces the recorded
/// cluster while something else varies.
pub(super) fn what_if(review: &Review, hosts: Option<u32>, variation: &Variation) -> Result<Sweep> {
    let threshold = threshold_option(review);
    let is_threshold = threshold.is_some_and(|name| name.eq_ignore_ascii_case(&variation.name));
    if !is_threshold && !VARIABLE.contains(&&*variation.name) {
        let cause = format!(
            "a pasted plan cannot vary this, only {}",
            VARIABLE.iter().copied().chain(threshold).join(", ")
        );
        return Err(refused(&variation.name, cause).with_help(Some("give the query itself, with --catalog")));
    }
    let outline_at = |step| {
        if is_threshold {
            return Ok(outline(review, |at| decide_by_threshold(review, at, variation.value(step))));
        }
        let mut settings = Settings::default();
        settings.options = review.options.clone();
        variation.set(&mut settings, step)?;
        let hosts = if variation.is_hosts() { Some(settings.hosts) } else { hosts };
        Result::<_>::Ok(outline(review, |at| decide_again(review, at, hosts, &settings.options)))
    };
    // The far end comes first, so that an error names the value that the user wrote.
    outline_at(*variation.steps.end())?;
    let mut sweep = summarize(variation, &explore(variation.steps.clone(), outline_at)?);
    let recorded_hosts = review.nodes.iter().filter_map(|node| node.hosts).max();
    sweep.today = variation.setting(hosts.or(recorded_hosts), &review.options);
    sweep.notes.extend(replay_notes(review, hosts.is_some() || variation.is_hosts()));
    Ok(sweep)
}

fn outline(review: &Review, decide: impl Fn(usize) -> Option<Decision>) -> Outline {
    let (mut outline, mut positions) = (Outline::default(), Vec::new());
    for (at, node) in review.plan.nodes.iter().enumerate() {
        let decision = decide(at);
        let step = Step {
            inputs: node.inputs().map(|input| positions[input]).collect(),
            scan: review
                .plan
                .scans(at)
                .next()
                .filter(|_| node.first_input.is_none())
                .map(|scan| (scan.name().into(), at)),
            join: node.as_join().map(|join| Choice {
                mode: decision.map(|it| it.mode).or(join.mode),
                decision,
                number: Some(node.id),
            }),
            ..Step::default()
        };
        positions.push(outline.add(step));
    }
    outline
}
