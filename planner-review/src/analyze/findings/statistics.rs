//! Finds the tables whose statistics are missing or out of date.

use itertools::Itertools;

use super::{ALARM_BYTES, Weighed, problem};
use crate::analyze::hindsight::lacks_stats;
use crate::analyze::structure::names_match;
use crate::analyze::{phrases, snippets};
use crate::model::{Finding, FindingCode, RecordedPlan, RecordedScan, Review, Severity};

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

/// A table whose statistics cannot be trusted.
struct Fault<'a> {
    table: &'a str,
    /// Its scan, unless only the plan's header names it.
    scan: Option<usize>,
    file_bytes: Option<f64>,
    message: String,
}

pub(super) fn find(review: &Review) -> Vec<Weighed> {
    let plan = &review.plan;
    let faults = scanned(plan).chain(only_listed(plan)).unique_by(|fault| fault.table);
    let has_joins = plan.is_cut_off || plan.nodes.iter().any(|node| node.as_join().is_some());
    let findings = faults.map(|Fault { table, scan, file_bytes, message }| {
        let (severity, advice) = match file_bytes {
            _ if !has_joins => {
                (Severity::Note, "no join depends on them here, but compute them for other queries.")
            }
            Some(bytes) if bytes < ALARM_BYTES => {
                (Severity::Note, "harmless at this size; compute them before the table grows.")
            }
            _ => (Severity::Problem, "compute them: the joins' order, sides and modes all depend on them."),
        };
        let paste = Vec::from_iter(snippets::gather_statistics(review, table));
        let finding =
            Finding { severity, paste, ..problem(FindingCode::MissingStats, scan, message, advice) };
        Weighed::new(finding, file_bytes.filter(|_| severity == Severity::Problem).unwrap_or(0.0))
    });
    findings.collect()
}

fn scanned(plan: &RecordedPlan) -> impl Iterator<Item = Fault<'_>> {
    plan.nodes.iter().enumerate().filter_map(|(at, node)| {
        let scan = node.as_scan().filter(|scan| !scan.is_derived)?;
        let message = if node.rows_unavailable || lacks_stats(plan, scan) {
            missing(&scan.table, scan.bytes)
        } else {
            // Actual rows tell better whether the growth did harm, and a misestimate gives it as the cause.
            outgrown(scan).filter(|_| node.actual.rows.is_none())?
        };
        Some(Fault { table: &scan.table, scan: Some(at), file_bytes: scan.bytes, message })
    })
}

/// The tables that the header warns of, and whose scans are cut off.
fn only_listed(plan: &RecordedPlan) -> impl Iterator<Item = Fault<'_>> {
    let is_scanned = |table: &str| {
        plan.nodes.iter().filter_map(|node| node.as_scan()).any(|scan| names_match(&scan.table, table))
    };
    let tables = plan
        .tables_without_stats
        .iter()
        .filter(move |table| table.contains('.') && !table.contains('-') && !is_scanned(table));
    tables.map(|table| Fault { table, scan: None, file_bytes: None, message: missing(table, None) })
}

fn missing(table: &str, bytes: Option<f64>) -> String {
    let size = bytes.map(|bytes| format!("; its scan reads {} of files (measured)", phrases::bytes(bytes)));
    format!("{table} has missing or corrupt statistics{}.", size.unwrap_or_default())
}
