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
        _ if plan.advice().shows_numbers => node.name().to_lowercase(),
        _ => node.name().to_owned(),
    };
    format!("{kind} {:02}", node.id)
}

/// Such as `join 02 (sales with stores)`, unless the number is enough to find it.
pub(super) fn named_node(plan: &RecordedPlan, at: usize) -> String {
    let inputs =
        plan.nodes[at].inputs().map(|input| tables(plan, input)).filter(|it| !it.is_empty()).join(" with ");
    match if inputs.is_empty() { tables(plan, at) } else { inputs } {
        tables if plan.advice().shows_numbers || tables.is_empty() => node(plan, at),
        tables => format!("{} ({tables})", node(plan, at)),
    }
}

/// The tables at and below a node.
pub(super) fn tables(plan: &RecordedPlan, at: usize) -> String {
    list(plan.scans(at).map(RecordedScan::name).unique())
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

/// Such as `1 task` or `3 tasks`.
pub(super) fn count(count: impl Into<u64>, noun: &str) -> String {
    match count.into() {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}

/// Such as `3 hosts`, in the engine's word for them.
pub(super) fn hosts(plan: &RecordedPlan, hosts: impl Into<u64>) -> String {
    count(hosts, plan.advice().host)
}

/// A time such as `0.48 s`, `20.3 s` or `12.5 min`.
pub fn seconds(seconds: f64) -> String {
    match seconds {
        ..9.995 => format!("{seconds:.2} s"),
        ..600.0 => format!("{seconds:.1} s"),
        ..36_000.0 => format!("{:.1} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}

/// A share such as `79%`, `0.2%` or `under 0.1%`.
pub fn percent(share: f64) -> String {
    match share * 100.0 {
        ..0.05 => "under 0.1%".to_owned(),
        percent @ ..0.95 => format!("{percent:.1}%"),
        percent => format!("{percent:.0}%"),
    }
}

/// A size as an option takes it, such as `12m`.
pub(super) fn megabytes(bytes: f64) -> String {
    format!("{:.0}m", (bytes / f64::from(1 << 20)).floor().max(1.0))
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
        Evidence::ActualBytes => "measured",
        Evidence::ActualRows => "derived from actual rows",
        Evidence::Estimate => "derived from estimates",
        Evidence::AssumedRowSize => "guessed from rows alone",
        Evidence::BlindEstimate => "guessed without statistics",
        Evidence::FileSize => "guessed from file sizes",
    }
}

/// A join's input: its table, or its top node and the tables below.
pub(super) fn side(plan: &RecordedPlan, at: usize) -> String {
    let tables = tables(plan, at);
    match lone_scan(plan, at) {
        Some(scan) => scan.table.clone(),
        None if tables.is_empty() => node(plan, at),
        None => format!("{} (over {tables})", node(plan, at)),
    }
}
