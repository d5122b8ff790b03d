//! The side panel: findings and warnings, and an article for each node, of which one shows at a time.

use std::collections::BTreeMap;
use std::io::{self, Write};

use itertools::Itertools;

use super::escaped;
use crate::document::{Decision, Join, Node, Op, PlanDocument};
use crate::render::join_lines::JoinLines;
use crate::render::tree::Tree;
use crate::render::why::estimate_lines;
use crate::render::words::{self, bytes, count, rows};

/// A finding or a warning.
#[derive(Clone, Copy)]
pub(super) struct Remark<'a> {
    node: Option<usize>,
    code: &'a str,
    message: &'a str,
    /// A sentence, and then any SQL to paste.
    advice: &'a str,
    /// Whether it is worth acting on.
    is_problem: bool,
}

pub(super) struct Remarks<'a> {
    all: Vec<Remark<'a>>,
    by_node: BTreeMap<usize, Vec<Remark<'a>>>,
}

impl<'a> Remarks<'a> {
    pub fn new(document: &'a PlanDocument) -> Self {
        let findings = document.findings.iter().flatten().map(|finding| Remark {
            node: finding.node,
            code: &finding.code,
            message: &finding.message,
            advice: &finding.advice,
            is_problem: finding.severity != "note",
        });
        let warnings = document.warnings.iter().map(|warning| Remark {
            node: warning.node,
            code: &warning.code,
            message: &warning.message,
            advice: "",
            is_problem: document.findings.is_none(),
        });
        let all: Vec<_> = findings.chain(warnings).collect();
        let mut by_node: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for remark in &all {
            if let Some(node) = remark.node {
                by_node.entry(node).or_default().push(*remark);
            }
        }
        Self { all, by_node }
    }

    /// The classes that mark a node in the drawing.
    pub fn classes(&self, node: usize) -> &'static str {
        match self.about(node) {
            [] => "",
            remarks if remarks.iter().any(|remark| remark.is_problem) => " flagged",
            _ => " flagged note",
        }
    }

    pub fn about(&self, node: usize) -> &[Remark<'a>] {
        self.by_node.get(&node).map_or(&[], Vec::as_slice)
    }
}

pub(super) fn write(tree: &Tree<'_>, remarks: &Remarks<'_>, out: &mut impl Write) -> io::Result<()> {
    let document = tree.document;
    // The page opens on the worst finding, or else on the join with the largest hash table.
    let memory = |node: &Node| Some((node.op.as_join()?.build_bytes_per_host.unwrap_or(0.0), node.id));
    let largest = document.nodes.iter().filter_map(memory).max_by(|a, b| a.0.total_cmp(&b.0));
    let flagged = remarks.all.iter().find_map(|remark| remark.node);
    let first = flagged.or(largest.map(|(_, id)| id)).unwrap_or(document.root);
    for node in &document.nodes {
        writeln!(
            out,
            r#"<article data-node="{}"{}>"#,
            node.id,
            if node.id == first { "" } else { " hidden" }
        )?;
        write_node(tree, node, remarks.about(node.id), out)?;
        writeln!(out, "</article>")?;
    }
    if let Some(better) = &document.better_plan {
        writeln!(out, "<h2>A better plan</h2><p>{}</p>", escaped(&better.comparison))?;
        write_sql(&better.sql, out)?;
    }
    if !remarks.all.is_empty() {
        writeln!(
            out,
            "<h2>{}</h2>",
            if document.findings.is_some() { "All findings" } else { "All warnings" }
        )?;
    }
    remarks.all.iter().try_for_each(|remark| write_remark(remark, remark.node, out))
}

fn write_sql(sql: &str, out: &mut impl Write) -> io::Result<()> {
    if sql.is_empty() {
        return Ok(());
    }
    write!(out, "<pre>{}</pre>", sql.lines().map(escaped).format("\n"))
}

fn write_remark(remark: &Remark<'_>, link: Option<usize>, out: &mut impl Write) -> io::Result<()> {
    let class = if remark.is_problem { "remark" } else { "remark note" };
    write!(out, r#"<div class="{class}"><b>{}</b> "#, escaped(&remark.code.replace('_', " ")))?;
    if let Some(node) = link {
        write!(out, r#"<button data-select="{node}">node {node:02}</button>"#)?;
    }
    write!(out, "<p>{}</p>", escaped(remark.message))?;
    if !remark.advice.is_empty() {
        let (advice, sql) = remark.advice.split_once('\n').unwrap_or((remark.advice, ""));
        write!(out, "<p><b>What to do:</b> {}</p>", escaped(advice))?;
        write_sql(sql, out)?;
    }
    writeln!(out, "</div>")
}

fn write_node<'a>(
    tree: &'a Tree<'a>,
    node: &'a Node,
    remarks: &[Remark<'_>],
    out: &mut impl Write,
) -> io::Result<()> {
    writeln!(out, "<h2>{:02}:{}</h2>", node.id, escaped(&node.title))?;
    remarks.iter().try_for_each(|remark| write_remark(remark, None, out))?;
    if let Some(join) = JoinLines::new(tree, node) {
        if tree.document.findings.is_some() {
            writeln!(out, "<h3>By Impala's estimates</h3>")?;
        }
        writeln!(out, "<p>The join of <b>{}</b>: {}.</p>", escaped(&join.name()), escaped(&join.verdict()))?;
        if let Op::HashJoin(Join { decision: Some(decision), .. }) = &node.op {
            write_cost_bars(decision, out)?;
        }
        write_table(join.lines().iter().map(|(label, text)| (*label, &**text)), out)?;
    }
    let spread = node.hosts.zip(node.instances);
    let figures = [
        ("actual", node.actual_rows.map(rows)),
        ("estimate", Some(format!("{}{}", rows(node.rows), words::guess_mark(node)))),
        ("row size", node.row_size.map(bytes)),
        (
            "network",
            if let Op::Exchange(exchange) = &node.op { Some(bytes(exchange.network_bytes)) } else { None },
        ),
        (
            "runs on",
            spread.map(|(hosts, instances)| {
                format!("{}, {}", count(hosts, "host"), count(instances, "instance"))
            }),
        ),
    ];
    writeln!(out, "<h3>Output</h3>")?;
    write_table(figures.iter().filter_map(|(label, text)| Some((*label, text.as_deref()?))), out)?;
    let steps = estimate_lines(node);
    if !steps.is_empty() {
        writeln!(out, "<h3>How it was estimated</h3>")?;
        write_table(steps.iter().map(|(figure, text)| (&**figure, &**text)), out)?;
    }
    words::details(node).iter().try_for_each(|line| writeln!(out, "<code>{}</code>", escaped(line)))
}

fn write_table<'a>(lines: impl Iterator<Item = (&'a str, &'a str)>, out: &mut impl Write) -> io::Result<()> {
    write!(out, "<dl>")?;
    for (label, text) in lines {
        write!(out, "<dt>{}</dt><dd>{}</dd>", escaped(label), escaped(&text.replace('\n', " ")))?;
    }
    writeln!(out, "</dl>")
}

fn write_cost_bars(decision: &Decision, out: &mut impl Write) -> io::Result<()> {
    let (Some(broadcast), Some(partitioned)) = (decision.broadcast_cost, decision.partitioned_cost) else {
        return Ok(());
    };
    write!(out, r#"<dl class="costs">"#)?;
    for (mode, cost) in [("broadcast", broadcast), ("partitioned", partitioned)] {
        let width = 66.0 * cost / broadcast.max(partitioned).max(1.0);
        write!(
            out,
            r#"<dt>{mode}</dt><dd><i class="{mode}" style="width:{width:.1}%"></i>{}</dd>"#,
            bytes(cost)
        )?;
    }
    let even = decision.break_even_right_bytes.map(|size| format!("a build side of {}", bytes(size)));
    writeln!(out, "<dt>break-even</dt><dd>{}</dd></dl>", even.as_deref().unwrap_or("none"))
}
