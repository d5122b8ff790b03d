//! The lines below a node's title.

use super::line::{Line, after, field, items, split_outside};
use super::numbers;
use crate::model::{RecordedNode, RecordedOp, RecordedScan};

const MEGABYTE: f64 = (1 << 20) as f64;

/// Adds what a line says to its node. Lines that are not understood are only kept for display.
pub(super) fn read(node: &mut RecordedNode, line: Line) {
    let text = line.text;
    if line.has_margin {
        node.details.push(text.to_owned());
    }
    let Some((label, value)) = text.split_once(':').filter(|(label, _)| !label.contains('=')) else {
        return read_figures(node, text);
    };
    let (label, value) = (label.trim().to_lowercase(), value.trim());
    match (&*label, &mut node.op) {
        ("limit", _) => node.limit = value.parse().ok(),
        ("predicates" | "kudu predicates" | "other predicates" | "having", _) => node.has_predicates = true,
        ("runtime filters", _) => {
            node.runtime_filters = items(value).into_iter().filter_map(filter).collect()
        }
        ("hash predicates", RecordedOp::Join(join)) => {
            join.keys = items(value).into_iter().filter_map(equality).collect();
        }
        ("group by", RecordedOp::Aggregate { keys, .. }) if keys.is_empty() => {
            *keys = items(value).into_iter().map(str::to_owned).collect();
        }
        ("table" | "table stats", RecordedOp::Scan(scan)) => {
            scan.lacks_stats |= field(value, "rows").unwrap_or(value).starts_with("unavailable");
            scan.bytes_in_stats = field(value, "size").and_then(numbers::bytes).map(|size| size.value);
        }
        ("columns" | "column stats", RecordedOp::Scan(scan)) => scan.lacks_stats |= value == "unavailable",
        ("columns missing stats", RecordedOp::Scan(scan)) => scan.lacks_stats = true,
        _ => {}
    }
}

fn read_figures(node: &mut RecordedNode, text: &str) {
    if let Some(count) = field(text, "cardinality") {
        let before_filters =
            text.split_once("filtered from ").and_then(|(_, rest)| rest.split([' ', ')']).next());
        let count = before_filters.unwrap_or(count);
        node.rows = numbers::rows(count);
        node.rows_unavailable = matches!(count, "unavailable" | "-1");
    }
    if let Some(size) = field(text, "row-size") {
        node.row_size = numbers::bytes(size).map(|size| size.widened(0.5));
    }
    if let Some(ids) = field(text, "tuple-ids") {
        node.tuples = ids.split(',').filter(|id| !id.is_empty()).count().try_into().ok();
    }
    node.hosts = field(text, "hosts").and_then(numbers::positive).or(node.hosts);
    match &mut node.op {
        RecordedOp::Scan(scan) if field(text, "partitions").is_some() => add_files(scan, text),
        // Rows that are extrapolated from the files' bytes keep up with the table's growth.
        RecordedOp::Scan(scan) if field(text, "extrapolated-rows").and_then(numbers::rows).is_some() => {
            scan.bytes_in_stats = None;
        }
        // A filter leaves at least one row, so this count is corrupt; even empty files have a few bytes.
        RecordedOp::Scan(scan) if node.rows.is_some_and(|rows| rows.value == 0.0) => {
            scan.lacks_stats |= scan.bytes.is_some_and(|bytes| bytes >= MEGABYTE);
        }
        RecordedOp::Aggregate { classes, .. } if after(text, "Class ").is_some() => *classes += 1,
        _ => {}
    }
}

/// A scan prints one such line for each file system.
fn add_files(scan: &mut RecordedScan, text: &str) {
    if let Some(files) = field(text, "files").and_then(|files| files.parse().ok()) {
        scan.files = Some(scan.files.unwrap_or(0).saturating_add(files));
    }
    if let Some(size) = field(text, "size").and_then(numbers::bytes) {
        scan.bytes = Some(scan.bytes.unwrap_or(0.0) + size.value);
    }
}

fn filter(item: &str) -> Option<u32> {
    after(item, "RF")?.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

fn equality(item: &str) -> Option<[String; 2]> {
    let mut operators = [" IS NOT DISTINCT FROM ", " <=> ", " = ", "="].into_iter();
    let (probe, build) = operators.find_map(|operator| split_outside(item, operator))?;
    Some([probe.to_owned(), build.to_owned()])
}
