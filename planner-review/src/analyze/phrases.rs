//! The words that findings, verdicts and caveats share.

use itertools::Itertools;
use planner_core::internal::{format_bytes, format_rows};

use super::structure::lone_scan;
use crate::model::{Evidence, RecordedOp, RecordedPlan, RecordedScan};

/// Such as `join 02`.
pub(super) fn node(plan: &RecordedPlan, at: usize) -> String {
    let node = &plan.nodes[at];
    let kind = match node.op {
        RecordedOp::Scan(_) => "scan".to_owned(),
        RecordedOp::Join(_) => "join".to_owned(),
        _ => node.name().to_lowercase(),
    };
    format!("{kind} {:02}", node.id)
}

/// Such as `a, b and 3 more`.
pub(super) fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    let mut items = Vec::from_iter(items.into_iter().map(|item| item.to_string()));
    if items.len() > 4 {
        let more = items.drain(3..).count();
        items.push(format!("{more} more"));
    }
    match items.split_last() {
        Some((last, others @ [_, ..])) => format!("{} and {last}", others.join(", ")),
        _ => items.concat(),
    }
}

/// Such as `1 host` or `3 hosts`.
pub(super) fn hosts(count: impl Into<u64>) -> String {
    match count.into() {
        1 => "1 host".to_owned(),
        count => format!("{count} hosts"),
    }
}

pub(super) fn rows(rows: f64) -> String {
    format_rows(Some(rows))
}

pub(super) fn bytes(bytes: f64) -> String {
    format_bytes(Some(bytes))
}

/// Says where a size comes from.
pub(super) fn mark(evidence: Evidence) -> &'static str {
    match evidence {
        Evidence::ActualRows => "derived from actual rows",
        Evidence::Estimate => "derived from estimates",
        Evidence::AssumedRowSize => "guessed from rows alone",
        Evidence::BlindEstimate => "guessed without statistics",
        Evidence::FileSize => "guessed from file sizes",
    }
}

/// A join's input: its table, or its top node and the tables below.
pub(super) fn side(plan: &RecordedPlan, at: usize) -> String {
    let tables = list(plan.scans(at).map(RecordedScan::name).unique());
    match lone_scan(plan, at) {
        Some(scan) => scan.table.clone(),
        None if tables.is_empty() => node(plan, at),
        None => format!("{} (over {tables})", node(plan, at)),
    }
}
