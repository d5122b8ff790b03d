//! A plan for Graphviz: fragments are boxes, and rows flow upwards.

use std::io::{self, Write};

use itertools::Itertools;

use super::runtime_filters::name;
use super::tree::Tree;
use super::words::{self, bytes, clipped, printable, rows};
use crate::document::{Node, Op, PlanFile};

/// The longest line of a label. Graphviz does not wrap.
const LABEL_WIDTH: usize = 60;
/// The most lines of details in a label.
const LABEL_LINES: usize = 8;

pub(crate) fn write(plan: &PlanFile, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "digraph plan {{\n  rankdir=BT;")?;
    writeln!(out, "  graph [fontname=Helvetica, fontsize=10, labeljust=l, labelloc=b, style=rounded];")?;
    writeln!(out, "  node [fontname=Helvetica, fontsize=10, shape=box];")?;
    writeln!(out, "  edge [fontname=Helvetica, fontsize=9];")?;
    for node in &plan.nodes {
        writeln!(out, "  n{} [label=\"{}\"];", node.id, label(node))?;
    }
    let members = plan.nodes.iter().map(|node| (node.fragment, node.id)).into_group_map();
    for fragment in &plan.fragments {
        let header = words::fragment_header(fragment);
        writeln!(
            out,
            "  subgraph cluster_{} {{\n    label=\"{}\";",
            fragment.id,
            quoted(&header, 2 * LABEL_WIDTH)
        )?;
        let ids = members.get(&Some(fragment.id)).into_iter().flatten();
        writeln!(out, "    {}\n  }}", ids.format_with(" ", |id, write| write(&format_args!("n{id};"))))?;
    }
    let tree = Tree::new(plan);
    for node in &plan.nodes {
        for (position, input) in tree.inputs(node).enumerate() {
            let attributes = match &node.op {
                Op::Exchange(exchange) => {
                    format!(" [label=\" {}\", penwidth=2]", bytes(exchange.network_bytes))
                }
                Op::HashJoin(_) | Op::MergeJoin(_) | Op::NestedLoopJoin(_) => {
                    format!(" [label=\" {}\"]", if position == 0 { "probe" } else { "build" })
                }
                _ => String::new(),
            };
            writeln!(out, "  n{} -> n{}{attributes};", input.id, node.id)?;
        }
        // A runtime filter flows against the rows, and must not move the nodes.
        for (join, filters) in &node
            .runtime_filters
            .iter()
            .filter(|it| it.join != node.id)
            .sorted_by_key(|it| it.join)
            .chunk_by(|it| it.join)
        {
            let label = quoted(&filters.map(name).join(" "), LABEL_WIDTH);
            writeln!(
                out,
                "  n{join} -> n{} [xlabel=\"{label}\", style=dashed, color=gray50, constraint=false];",
                node.id
            )?;
        }
    }
    writeln!(out, "}}")
}

fn label(node: &Node) -> String {
    let title = format!("{:02}:{}", node.id, node.title);
    let filtered = node.filtered_rows.map(|left| format!(", {} after runtime filters", rows(left)));
    let figures = format!("{} of {}{}", rows(node.rows), bytes(node.row_size), filtered.unwrap_or_default());
    let lines =
        [title].into_iter().chain(words::details(node).into_iter().take(LABEL_LINES)).chain([figures]);
    lines.map(|line| quoted(&line, LABEL_WIDTH) + "\\l").collect()
}

/// Text for the inside of a label, in which Graphviz reads backslashes and HTML entities.
fn quoted(text: &str, width: usize) -> String {
    printable(&clipped(text, width)).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}
