//! The words and the SQL that findings share.

use itertools::Itertools;
use planner_core::internal::recorded::{Evidence, RecordedNode, RecordedOp, RecordedPlan, RecordedScan};
use planner_core::internal::{format_bytes, format_rows};
use planner_core::plan::{JoinKind, JoinMode};

/// Such as `join 02`.
pub fn node(plan: &RecordedPlan, at: usize) -> String {
    let node = &plan.nodes[at];
    let kind = match node.op {
        RecordedOp::Scan(_) => "scan".to_owned(),
        RecordedOp::Join(_) => "join".to_owned(),
        _ => node.title.split(" [").next().unwrap_or_default().to_lowercase(),
    };
    format!("{kind} {:02}", node.id)
}

/// Such as `a, b and 3 more`.
pub fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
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
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn rows(rows: f64) -> String {
    format_rows(Some(rows))
}

pub fn bytes(bytes: f64) -> String {
    format_bytes(Some(bytes))
}

/// Says where a size comes from.
pub fn mark(evidence: Evidence) -> &'static str {
    match evidence {
        Evidence::ActualRows => "derived from actual rows",
        Evidence::Estimate => "derived from estimates",
        Evidence::AssumedRowSize => "guessed from rows alone",
        Evidence::BlindEstimate => "guessed without statistics",
        Evidence::FileSize => "guessed from file sizes",
    }
}

/// The scan that a node is, but for exchanges.
pub fn lone_scan(plan: &RecordedPlan, at: usize) -> Option<&RecordedScan> {
    let mut descent = std::iter::successors(Some(at), |&at| plan.nodes[at].first_input);
    plan.nodes[descent.find(|&at| !plan.nodes[at].is_exchange())?].as_scan()
}

/// A join's input: its table, or its top node and the tables below.
pub fn side(plan: &RecordedPlan, at: usize) -> String {
    let tables = list(plan.scans(at).map(RecordedScan::name).unique());
    match lone_scan(plan, at) {
        Some(scan) => scan.table.clone(),
        None if tables.is_empty() => node(plan, at),
        None => format!("{} (over {tables})", node(plan, at)),
    }
}

pub fn compute_stats<'a>(scans: impl IntoIterator<Item = &'a RecordedScan>) -> Vec<String> {
    let tables = scans.into_iter().map(|scan| &scan.table).unique().collect_vec();
    // One line, so that a verdict stays short however many tables there are.
    Vec::from_iter(
        (!tables.is_empty()).then(|| tables.iter().map(|table| format!("COMPUTE STATS {table};")).join(" ")),
    )
}

/// The outline of a query that makes Impala run a join with these sides and this mode. Without
/// `STRAIGHT_JOIN` a hint is lost when its table moves, or lands on the other table.
pub fn hinted(
    plan: &RecordedPlan,
    at: usize,
    [probe, build]: [usize; 2],
    kind: JoinKind,
    mode: JoinMode,
) -> String {
    let table = |at: usize, is_first: bool| {
        let is_join =
            |node: &RecordedNode| node.as_join().is_some() || node.as_scan().is_some() || node.is_exchange();
        let mut names = plan.scans(at).map(RecordedScan::name);
        match lone_scan(plan, at) {
            Some(scan) => [&scan.table].into_iter().chain(&scan.alias).join(" "),
            None if is_first && plan.nodes[plan.subtree(at)].iter().all(is_join) => {
                format!("<{}>", names.join(", then "))
            }
            None => format!("<a subquery over {}>", list(names.unique())),
        }
    };
    let keys = plan.nodes[at].as_join().map_or(&[][..], |join| &join.keys);
    let on = keys.iter().map(|[probe, build]| format!("{probe} = {build}")).join(" AND ");
    format!(
        "SELECT STRAIGHT_JOIN ... FROM {} {} /* +{} */ {}{}{on} ...",
        table(probe, true),
        if kind == JoinKind::Inner { "JOIN".to_owned() } else { kind.to_string() },
        if mode == JoinMode::Broadcast { "BROADCAST" } else { "SHUFFLE" },
        table(build, false),
        if on.is_empty() { "" } else { " ON " },
    )
}

/// A query that lists the most frequent keys of a join's input, if that is a table.
pub fn frequent_keys(plan: &RecordedPlan, input: usize, keys: &[&str]) -> Option<String> {
    let scan = lone_scan(plan, input).filter(|_| !keys.is_empty())?;
    let (table, keys) = ([&scan.table].into_iter().chain(&scan.alias).join(" "), keys.join(", "));
    Some(format!("SELECT {keys}, count(*) n FROM {table} GROUP BY {keys} ORDER BY n DESC LIMIT 10;"))
}
