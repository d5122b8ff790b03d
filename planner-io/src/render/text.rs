//! A plan as Impala's EXPLAIN draws it: the probe input below a join, the build input to its right.

use std::collections::{BTreeSet, VecDeque};
use std::io::{self, Write};

use planner_core::internal::format_bytes;

use super::runtime_filters::cardinality;
use super::tree::Tree;
use super::words::{self, printable};
use crate::document::{Node, Op, PlanFile};

/// A branch deeper than this is drawn further down by itself, or the margins would grow quadratically.
const MAX_DEPTH: usize = 64;

pub(crate) fn write(plan: &PlanFile, out: &mut impl Write) -> io::Result<()> {
    if let Some(settings) = words::settings(plan) {
        writeln!(out, "Planned with: {}", printable(&settings))?;
    }
    if let Some(options) = words::options(plan) {
        writeln!(out, "Query Options (set by configuration): {}", printable(&options))?;
    }
    writeln!(out, "Estimated bytes: {}", words::totals(plan))?;
    let tree = Tree::new(plan);
    let mut blocks: VecDeque<&Node> = tree.roots().collect();
    let mut drawn = BTreeSet::new();
    while let Some(top) = blocks.pop_front() {
        writeln!(out)?;
        let mut pending = vec![Place { node: top, depth: 0, is_branch: false }];
        while let Some(place) = pending.pop() {
            if place.node.id != top.id {
                // The spacer is in the column of the node's consumer.
                writeln!(out, "{}|", bars(place.depth - usize::from(place.is_branch)))?;
            }
            if !drawn.insert(place.node.id) && place.node.id != top.id {
                writeln!(out, "{}(node {:02} again)", place.lead(), place.node.id)?;
                continue;
            }
            if place.depth > MAX_DEPTH && !place.node.inputs.is_empty() {
                writeln!(out, "{}|--(node {:02} is drawn below)", bars(MAX_DEPTH), place.node.id)?;
                blocks.push_back(place.node);
                continue;
            }
            place.write(&tree, out)?;
            pending.extend(tree.inputs(place.node).enumerate().map(|(position, node)| Place {
                node,
                depth: place.depth + usize::from(position > 0),
                is_branch: position > 0,
            }));
        }
    }
    Ok(())
}

struct Place<'a> {
    node: &'a Node,
    depth: usize,
    /// Whether it hangs off its consumer by `|--`.
    is_branch: bool,
}

impl Place<'_> {
    /// What stands before its first line.
    fn lead(&self) -> String {
        if self.is_branch { bars(self.depth - 1) + "|--" } else { bars(self.depth) }
    }

    fn write(&self, tree: &Tree<'_>, out: &mut impl Write) -> io::Result<()> {
        let (node, margin) = (self.node, bars(self.depth));
        let mut lead = self.lead();
        if let Some(fragment) = tree.fragment_headed_by(node) {
            writeln!(out, "{lead}{}", printable(&words::fragment_header(fragment)))?;
            lead.clone_from(&margin);
        }
        if node.id == tree.plan.root {
            writeln!(out, "PLAN-ROOT SINK\n|")?;
        }
        writeln!(out, "{lead}{:02}:{}", node.id, printable(&node.title))?;
        let bar = if node.inputs.is_empty() { ' ' } else { '|' };
        for line in words::details(node) {
            writeln!(out, "{margin}{bar}  {}", printable(&line))?;
        }
        if let Some([read, all]) = node.filtered_scan_ranges {
            writeln!(out, "{margin}{bar}  est-scan-range={read}(filtered from {all})")?;
        }
        let (row_size, rows) = (format_bytes(node.row_size), cardinality(node));
        write!(out, "{margin}{bar}  row-size={row_size} cardinality={rows}")?;
        match &node.op {
            Op::HashJoin(join) | Op::MergeJoin(join) | Op::NestedLoopJoin(join) => {
                writeln!(out, " build-per-host={}", format_bytes(join.build_bytes_per_host))
            }
            Op::Exchange(exchange) => writeln!(out, " network={}", format_bytes(exchange.network_bytes)),
            _ => writeln!(out),
        }
    }
}

fn bars(depth: usize) -> String {
    "|  ".repeat(depth)
}
