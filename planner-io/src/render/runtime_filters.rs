//! Runtime filters in words.

use itertools::Itertools;
use planner_core::internal::format_rows;

use super::tree::Tree;
use super::words::{bytes, rows};
use crate::document::{Node, RuntimeFilter};

/// How many of a filter's scans are named before the rest are only counted.
const NAMED_TARGETS: usize = 4;

/// Such as `RF002[bloom]`.
pub(super) fn name(filter: &RuntimeFilter) -> String {
    format!("RF{:03}[{}]", filter.id, filter.kind)
}

/// A node's line in an EXPLAIN: the sources of a join's filters, or the targets of a scan's.
pub(super) fn explain_line(node: &Node) -> Option<String> {
    let item = |filter: &RuntimeFilter| match &filter.targets[..] {
        [target] if target.scan == node.id => format!("{} -> {}", name(filter), target.expr),
        _ => format!("{} <- {}", name(filter), filter.source),
    };
    (!node.runtime_filters.is_empty())
        .then(|| format!("runtime filters: {}", node.runtime_filters.iter().map(item).format(", ")))
}

/// A node's rows as an EXPLAIN prints them, such as `3.04K(filtered from 2.88M)`.
pub(super) fn cardinality(node: &Node) -> String {
    match node.filtered_rows {
        Some(_) => format!("{}(filtered from {})", format_rows(node.filtered_rows), format_rows(node.rows)),
        None => format_rows(node.rows),
    }
}

/// Where each of a join's filters goes, a line for each.
pub(super) fn sent(tree: &Tree<'_>, join: &Node) -> Option<String> {
    let line = |filter: &RuntimeFilter| {
        let size =
            if filter.bytes > 0 { format!(" of {}", bytes(filter.bytes as f64)) } else { String::new() };
        let mut targets = filter.targets.iter().take(NAMED_TARGETS).map(|target| {
            let scan = tree.node(target.scan).map(|scan| tree.name(scan)).unwrap_or_default();
            let skips = if target.on_partitions { ", skipping partitions" } else { "" };
            format!("{:02} scan {scan} ({}{skips})", target.scan, target.expr)
        });
        let rest = filter.targets.len().saturating_sub(NAMED_TARGETS);
        let rest = if rest > 0 { format!(" and {rest} more") } else { String::new() };
        format!("{}{size} on {} goes to {}{rest}", name(filter), filter.source, targets.join(", "))
    };
    (!join.runtime_filters.is_empty()).then(|| join.runtime_filters.iter().map(line).join("\n"))
}

/// What filters do to a node's rows, as a figure and its source.
pub(super) fn estimate_line(node: &Node) -> Option<(String, String)> {
    let received = node.runtime_filters.iter().filter(|filter| filter.join != node.id);
    let senders =
        received.map(|filter| format!("RF{:03} from join {:02}", filter.id, filter.join)).join(", ");
    let ranges = node
        .filtered_scan_ranges
        .map(|[read, all]| format!(", in {read} of {all} scan ranges"))
        .unwrap_or_default();
    match (node.filtered_rows, &*senders) {
        (None, "") => None,
        (None, _) => Some(("not counted".to_owned(), format!("runtime filters {senders}"))),
        (left, "") => Some((rows(left), "left by the runtime filters below".to_owned())),
        (left, _) => Some((rows(left), format!("left by runtime filters {senders}{ranges}"))),
    }
}
