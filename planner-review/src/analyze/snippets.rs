//! The SQL that a review offers to paste.

use itertools::Itertools;
use planner_core::plan::JoinKind;

use super::phrases;
use super::structure::lone_scan;
use crate::advice::{Remedy, fill};
use crate::model::{RecordedNode, RecordedPlan, RecordedScan, Review};

/// The statements for these tables on one line, so that a finding stays short however many there are.
pub(super) fn compute_stats<'a>(
    review: &Review,
    scans: impl IntoIterator<Item = &'a RecordedScan>,
) -> Option<String> {
    let tables = scans.into_iter().filter(|scan| !scan.is_derived).map(|scan| &*scan.table).unique();
    Some(tables.filter_map(|table| gather_statistics(review, table)).join(" "))
        .filter(|line| !line.is_empty())
}

pub(super) fn gather_statistics(review: &Review, table: &str) -> Option<String> {
    Some(fill(review.engine.language.gather_statistics.as_ref()?, &[("table", table)]) + ";")
}

/// What makes the engine run a join with these sides, as a remedy words it.
pub(super) fn hinted(
    plan: &RecordedPlan,
    at: usize,
    [probe, build]: [usize; 2],
    kind: JoinKind,
    remedy: Remedy,
) -> Vec<String> {
    let keys = plan.nodes[at].as_join().map_or(&[][..], |join| &join.keys);
    let on = keys.iter().map(|[probe, build]| format!("{probe} = {build}")).join(" AND ");
    remedy.lines(&[
        ("probe", &joined_tables(plan, probe).unwrap_or_else(|| from_item(plan, probe))),
        ("join", &if kind == JoinKind::Inner { "JOIN".to_owned() } else { kind.to_string() }),
        ("build", &from_item(plan, build)),
        ("on", &if on.is_empty() { on } else { format!(" ON {on}") }),
        (
            "name",
            &lone_scan(plan, build).map_or_else(|| from_item(plan, build), |scan| scan.name().to_owned()),
        ),
    ])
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

pub(super) fn from_item(plan: &RecordedPlan, input: usize) -> String {
    match lone_scan(plan, input) {
        Some(scan) => aliased(scan),
        None => format!("<a subquery over {}>", phrases::tables(plan, input)),
    }
}

fn aliased(scan: &RecordedScan) -> String {
    [&scan.table].into_iter().chain(&scan.alias).join(" ")
}
