//! The SQL that a review offers to paste.

use itertools::Itertools;
use planner_core::plan::{JoinKind, JoinMode};

use super::phrases;
use super::structure::lone_scan;
use crate::model::{RecordedNode, RecordedPlan, RecordedScan};

/// The statements for these tables on one line, so that a finding stays short however many there are.
pub(super) fn compute_stats<'a>(scans: impl IntoIterator<Item = &'a RecordedScan>) -> Option<String> {
    let tables = scans.into_iter().map(|scan| &scan.table).unique();
    Some(tables.map(|table| format!("COMPUTE STATS {table};")).join(" ")).filter(|line| !line.is_empty())
}

/// The outline of a query that makes Impala run a join with these sides and this mode. Without
/// `STRAIGHT_JOIN` a hint is lost when its table moves, or lands on the other table.
pub(super) fn hinted(
    plan: &RecordedPlan,
    at: usize,
    [probe, build]: [usize; 2],
    kind: JoinKind,
    mode: JoinMode,
) -> String {
    let keys = plan.nodes[at].as_join().map_or(&[][..], |join| &join.keys);
    let on = keys.iter().map(|[probe, build]| format!("{probe} = {build}")).join(" AND ");
    format!(
        "SELECT STRAIGHT_JOIN ... FROM {} {} /* +{} */ {}{}{on} ...",
        joined_tables(plan, probe).unwrap_or_else(|| from_item(plan, probe)),
        if kind == JoinKind::Inner { "JOIN".to_owned() } else { kind.to_string() },
        if mode == JoinMode::Broadcast { "BROADCAST" } else { "SHUFFLE" },
        from_item(plan, build),
        if on.is_empty() { "" } else { " ON " },
    )
}

/// A query that lists the most frequent keys of a join's input, if that is a table.
pub(super) fn frequent_keys(plan: &RecordedPlan, input: usize, keys: &[&str]) -> Option<String> {
    let scan = lone_scan(plan, input).filter(|_| !keys.is_empty())?;
    let (table, keys) = (aliased(scan), keys.join(", "));
    Some(format!("SELECT {keys}, count(*) n FROM {table} GROUP BY {keys} ORDER BY n DESC LIMIT 10;"))
}

/// Such as `<a, then b>`, for an input that only joins tables. At the start of a `FROM` it needs no subquery.
fn joined_tables(plan: &RecordedPlan, input: usize) -> Option<String> {
    let only_joins =
        |node: &RecordedNode| node.as_join().is_some() || node.as_scan().is_some() || node.is_exchange();
    let is_join = lone_scan(plan, input).is_none() && plan.nodes[plan.subtree(input)].iter().all(only_joins);
    is_join.then(|| format!("<{}>", plan.scans(input).map(RecordedScan::name).join(", then ")))
}

fn from_item(plan: &RecordedPlan, input: usize) -> String {
    match lone_scan(plan, input) {
        Some(scan) => aliased(scan),
        None => {
            format!("<a subquery over {}>", phrases::list(plan.scans(input).map(RecordedScan::name).unique()))
        }
    }
}

fn aliased(scan: &RecordedScan) -> String {
    [&scan.table].into_iter().chain(&scan.alias).join(" ")
}
