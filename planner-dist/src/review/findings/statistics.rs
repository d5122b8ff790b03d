//! Finds the tables whose statistics are missing or out of date.

use itertools::Itertools;
use planner_core::internal::recorded::{Finding, FindingCode, RecordedScan, Review, Severity};

use super::{ALARM_BYTES, Weighed, phrases, problem};
use crate::review::hindsight::lacks_stats;

/// Statistics are out of date if a scan reads this many times the bytes that they were computed on.
const OUTGROWN: f64 = 4.0;

/// Says by how much a table has outgrown its statistics, if it has.
pub(super) fn outgrown(scan: &RecordedScan) -> Option<String> {
    let (then, now) = scan.bytes_in_stats.zip(scan.bytes).filter(|&(then, now)| now > OUTGROWN * then)?;
    let (table, then, now) = (&scan.table, phrases::bytes(then), phrases::bytes(now));
    Some(format!(
        "the statistics of {table} were computed on {then} of files, and its scan now reads {now} (measured)."
    ))
}

pub(super) fn find(review: &Review) -> Vec<Weighed> {
    let plan = &review.plan;
    let has_joins = plan.nodes.iter().any(|node| node.as_join().is_some());
    let faults = plan.nodes.iter().enumerate().filter_map(|(at, node)| {
        let scan = node.as_scan()?;
        if node.rows_unavailable || lacks_stats(plan, scan) {
            let size = scan
                .bytes
                .map(|bytes| format!("; its scan reads {} of files (measured)", phrases::bytes(bytes)));
            return Some((
                at,
                scan,
                format!("{} has missing or corrupt statistics{}.", scan.table, size.unwrap_or_default()),
            ));
        }
        // Actual rows tell better whether the growth did harm, and a misestimate gives it as the cause.
        Some((at, scan, outgrown(scan).filter(|_| node.actual.rows.is_none())?))
    });
    let findings = faults.unique_by(|(_, scan, _)| &scan.table).map(|(at, scan, message)| {
        let (severity, advice) = match scan.bytes {
            _ if !has_joins => {
                (Severity::Note, "no join depends on them here, but compute them for other queries.")
            }
            Some(bytes) if bytes < ALARM_BYTES => {
                (Severity::Note, "harmless at this size; compute them before the table grows.")
            }
            _ => (Severity::Problem, "compute them: the joins' order, sides and modes all depend on them."),
        };
        let paste = phrases::compute_stats([scan]);
        let finding = Finding { severity, paste, ..problem(FindingCode::MissingStats, at, message, advice) };
        Weighed(finding, scan.bytes.filter(|_| severity == Severity::Problem).unwrap_or(0.0))
    });
    findings.collect()
}
