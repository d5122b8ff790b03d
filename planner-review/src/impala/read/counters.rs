//! The counters of a profile's fragment instances, summed for each node.

use std::collections::BTreeMap;

use super::filters::Filters;
use super::line::{after, field};
use super::numbers::counter;
use crate::model::{Figure, RecordedNode, RecordedOp, Routing};

#[derive(Default)]
pub(super) struct Counters {
    nodes: BTreeMap<usize, Sums>,
    filters: Filters,
    /// Whether the lines are those of instances, rather than their averages.
    in_instances: bool,
    /// The node whose section this is, and how many instances the section stands for.
    section: Option<(usize, u32)>,
    /// Only a section's first `RowsReturned` is the node's own; its subsections have others.
    awaits_rows: bool,
}

#[derive(Default)]
struct Sums {
    instances: u32,
    rows: f64,
    busiest_rows: f64,
    sent_bytes: Option<f64>,
    spilled: bool,
}

impl Counters {
    pub fn read(&mut self, text: &str) {
        if text.starts_with("Averaged Fragment") {
            (self.in_instances, self.section) = (false, None);
        } else if text.starts_with("Fragment F") || text.starts_with("Coordinator Fragment") {
            (self.in_instances, self.section) = (true, None);
        } else if self.in_instances {
            self.read_section(text)
                .or_else(|| self.filters.read_heading(text))
                .or_else(|| self.read_counter(text));
        }
    }

    /// `None` if the line opens no node's section.
    fn read_section(&mut self, text: &str) -> Option<()> {
        let own = field(text, "id").filter(|_| text.contains("_NODE"));
        let id =
            own.or_else(|| field(text, "dst_id")).or_else(|| field(text, "join_node_id"))?.parse().ok()?;
        let instances = text.split_once(" instances]").and_then(|(before, _)| before.rsplit('[').next());
        // A join's builder stands inside its section, or with `mt_dop` in a fragment of its own.
        self.awaits_rows = own.is_some();
        self.section = Some((id, instances.and_then(|count| count.parse().ok()).unwrap_or(1)));
        Some(())
    }

    fn read_counter(&mut self, text: &str) -> Option<()> {
        let ((id, instances), (name, value)) = (self.section?, text.split_once(": ")?);
        match name {
            "Runtime filters" => return self.filters.read_wait(id, value),
            "Rows processed" | "Rows rejected" | "Files rejected" | "RowGroups rejected"
            | "Splits rejected" => {
                return self.filters.add_counter(id, name, total_and_most(value, instances)?.0);
            }
            "RowsReturned" | "UncompressedRowBatchSize" | "SpilledPartitions" | "SpilledRuns" => {}
            _ => return None,
        }
        let (total, most) = total_and_most(value, instances)?;
        let sums = self.nodes.entry(id).or_default();
        match name {
            "RowsReturned" if !std::mem::take(&mut self.awaits_rows) => {}
            "RowsReturned" => {
                sums.instances = sums.instances.saturating_add(instances);
                sums.rows += total;
                sums.busiest_rows = sums.busiest_rows.max(most);
            }
            "UncompressedRowBatchSize" => *sums.sent_bytes.get_or_insert(0.0) += total,
            _ => sums.spilled |= most > 0.0,
        }
        Some(())
    }

    /// Adds the counters to what the summary says of a node, whose row count it gives as `rounded`.
    /// Returns whether all of the node's instances were there.
    pub fn apply(&self, node: &mut RecordedNode, rounded: Option<Figure>) -> bool {
        self.filters.apply(node);
        let Some(sums) = self.nodes.get(&node.id) else { return false };
        let actual = &mut node.actual;
        (actual.spilled, actual.sent_bytes) = (sums.spilled, sums.sent_bytes);
        if sums.instances == 0 || actual.instances.is_some_and(|instances| instances > sums.instances) {
            return false;
        }
        let is_copied = node.op == RecordedOp::Exchange(Some(Routing::Broadcast));
        let rows = if is_copied { sums.busiest_rows } else { sums.rows };
        if rounded.is_none_or(|rounded| rounded.admits(rows)) {
            actual.rows = Some(rows);
        }
        (actual.instances, actual.busiest_rows) = (Some(sums.instances), Some(sums.busiest_rows));
        actual.mean_rows = Some(sums.rows / f64::from(sums.instances));
        true
    }
}

/// Reads a counter that stands for so many instances: a value, or figures such as `mean=5 min=1 max=9`.
fn total_and_most(value: &str, instances: u32) -> Option<(f64, f64)> {
    let part = |label: &str| {
        let rest = after(&value[value.find(label)?..], label)?;
        let end = rest.find('=').and_then(|next| rest[..next].rfind(' ')).unwrap_or(rest.len());
        counter(&rest[..end])
    };
    let mean = if value.contains('=') { part("mean=")? } else { counter(value)? };
    Some((part("total=").unwrap_or(mean * f64::from(instances)), part("max=").unwrap_or(mean)))
}
