//! The side panel: findings and warnings, and an article for each node, of which one shows at a time.

use std::io::{self, Write};

use itertools::Itertools;

use super::escaped;
use super::remarks::{Remark, Remarks};
use crate::document::{Decision, Join, Node, Op};
use crate::render::join_lines::JoinLines;
use crate::render::tree::Tree;
use crate::render::why::estimate_lines;
use crate::render::words::{self, bytes, count, rows};

pub(super) fn write(tree: &Tree<'_>, remarks: &Remarks<'_>, out: &mut impl Write) -> io::Result<()> {
    let plan = tree.plan;
    // The page opens on the worst finding, or else on the join with the largest hash table.
    let memory = |node: &Node| Some((node.op.as_join()?.build_bytes_per_host.unwrap_or(0.0), node.id));
    let largest = plan.nodes.iter().filter_map(memory).max_by(|a, b| a.0.total_cmp(&b.0));
    let flagged = remarks.all.iter().find_map(|remark| remark.node);
    let first = flagged.or(largest.map(|(_, id)| id)).unwrap_or(plan.root);
    for node in &plan.nodes {
        writeln!(
            out,
            r#"<article data-node="{}"{}>"#,
            node.id,
            if node.id == first { "" } else { " hidden" }
        )?;
        write_node(tree, node, remarks.about(node.id), out)?;
        writeln!(out, "</article>")?;
    }
    if let Some(better) = &plan.better_plan {
        writeln!(out, "<h2>A better plan</h2><p>{}</p>", escaped(&better.comparison))?;
        write_sql(&better.sql, out)?;
    }
    if !remarks.all.is_empty() {
        writeln!(out, "<h2>{}</h2>", if plan.findings.is_some() { "All findings" } else { "All warnings" })?;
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
        if tree.plan.findings.is_some() {
            writeln!(out, "<h3>By Impala's estimates</h3>")?;
        }
        writeln!(out, "<p>The join of <b>{}</b>: {}.</p>", escaped(&join.name()), escaped(&join.verdict()))?;
        if let Op::HashJoin(Join { decision: Some(decision), .. })
        | Op::MergeJoin(Join { decision: Some(decision), .. }) = &node.op
        {
            write_cost_bars(decision, out)?;
        }
        write_table(join.lines().iter().map(|(label, text)| (*label, &**text)), out)?;
    }
    write_output(node, out)?;
    let steps = estimate_lines(node);
    if !steps.is_empty() {
        writeln!(out, "<h3>How it was estimated</h3>")?;
        write_table(steps.iter().map(|(figure, text)| (&**figure, &**text)), out)?;
    }
    words::details(node).iter().try_for_each(|line| writeln!(out, "<code>{}</code>", escaped(line)))
}

fn write_output(node: &Node, out: &mut impl Write) -> io::Result<()> {
    let spread = |(hosts, instances)| format!("{}, {}", count(hosts, "host"), count(instances, "instance"));
    let figures = [
        ("actual", node.actual_rows.map(rows)),
        ("estimate", Some(format!("{}{}", rows(node.rows), words::guess_mark(node)))),
        ("row size", node.row_size.map(bytes)),
        ("network", node.op.as_exchange().map(|exchange| bytes(exchange.network_bytes))),
        ("runs on", node.hosts.zip(node.instances).map(spread)),
    ];
    writeln!(out, "<h3>Output</h3>")?;
    write_table(figures.iter().filter_map(|(label, text)| Some((*label, text.as_deref()?))), out)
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
