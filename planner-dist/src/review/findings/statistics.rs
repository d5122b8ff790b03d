//! Finds the tables that lack statistics.

use itertools::Itertools;
use planner_core::internal::recorded::{Finding, FindingCode, Review, Severity};

use super::{ALARM_BYTES, Weighed, phrases, problem};
use crate::review::hindsight::lacks_stats;

pub(super) fn find(review: &Review) -> Vec<Weighed> {
    let plan = &review.plan;
    let has_joins = plan.nodes.iter().any(|node| node.as_join().is_some());
    let scans = plan.nodes.iter().enumerate().filter_map(|(at, node)| Some((at, node.as_scan()?)));
    let lacking = scans.filter(|&(at, scan)| plan.nodes[at].rows_unavailable || lacks_stats(plan, scan));
    let findings = lacking.unique_by(|(_, scan)| &scan.table).map(|(at, scan)| {
        let size =
            scan.bytes.map(|bytes| format!(" (its scan reads {} of files, measured)", phrases::bytes(bytes)));
        let message = format!("{} lacks usable statistics{}.", scan.table, size.unwrap_or_default());
        let (severity, advice) = match scan.bytes {
            _ if !has_joins => {
                (Severity::Note, "no join depends on them here, but compute them for other queries.")
            }
            Some(bytes) if bytes < ALARM_BYTES => {
                (Severity::Note, "harmless at this size; compute them before it grows.")
            }
            _ => (
                Severity::Problem,
                "compute them: without them, Impala guesses the joins' order, sides and modes.",
            ),
        };
        let paste = phrases::compute_stats([scan]);
        let finding = Finding { severity, paste, ..problem(FindingCode::MissingStats, at, message, advice) };
        Weighed(finding, scan.bytes.filter(|_| severity == Severity::Problem).unwrap_or(0.0))
    });
    findings.collect()
}
