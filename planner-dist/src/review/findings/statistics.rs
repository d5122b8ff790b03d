//! Finds the tables whose statistics are missing or out of date.

use itertools::Itertools;
use planner_core::internal::recorded::{Finding, FindingCode, RecordedScan, Review, Severity};

use super::{ALARM_BYTES, Weighed, phrases, problem};
use crate::review::compatibility::same_name;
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
    let scans = plan.nodes.iter().enumerate().filter_map(|(at, node)| Some((at, node, node.as_scan()?)));
    let shown = scans.clone().filter_map(|(at, node, scan)| {
        let message = match node.rows_unavailable || lacks_stats(plan, scan) {
            true => missing(&scan.table, scan.bytes),
            // Actual rows tell better whether the growth did harm, and a misestimate gives it as the cause.
            false => outgrown(scan).filter(|_| node.actual.rows.is_none())?,
        };
        Some((Some(at), &scan.table, scan.bytes, message))
    });
    let is_shown = |table: &str| scans.clone().any(|(_, _, scan)| same_name(&scan.table, table));
    let listed = plan.tables_without_stats.iter().filter(|table| table.contains('.') && !is_shown(table));
    let faults = shown.chain(listed.map(|table| (None, table, None, missing(table, None))));
    let has_joins = plan.is_cut_off || plan.nodes.iter().any(|node| node.as_join().is_some());
    let findings = faults.unique_by(|&(_, table, ..)| table).map(|(at, table, bytes, message)| {
        let (severity, advice) = match bytes {
            _ if !has_joins => {
                (Severity::Note, "no join depends on them here, but compute them for other queries.")
            }
            Some(bytes) if bytes < ALARM_BYTES => {
                (Severity::Note, "harmless at this size; compute them before the table grows.")
            }
            _ => (Severity::Problem, "compute them: the joins' order, sides and modes all depend on them."),
        };
        let paste = vec![format!("COMPUTE STATS {table};")];
        let finding = Finding { severity, paste, ..problem(FindingCode::MissingStats, at, message, advice) };
        Weighed(finding, bytes.filter(|_| severity == Severity::Problem).unwrap_or(0.0))
    });
    findings.collect()
}

fn missing(table: &str, bytes: Option<f64>) -> String {
    let size = bytes.map(|bytes| format!("; its scan reads {} of files (measured)", phrases::bytes(bytes)));
    format!("{table} has missing or corrupt statistics{}.", size.unwrap_or_default())
}
