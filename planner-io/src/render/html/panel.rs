//! The side panel: findings and warnings first, and then an article for each node, of which one shows at a time.

use std::io::{self, Write};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::escaped;
use super::remarks::{Remark, Remarks};
use super::traffic::{Traffic, is_finished};
use crate::document::{Decision, Hindsight, Join, Node, Op, PlanFile};
use crate::render::join_lines::JoinLines;
use crate::render::tree::Tree;
use crate::render::why::estimate_lines;
use crate::render::words::{self, bytes, count, rows};

/// `first` is the node that shows.
pub(super) fn write(
    tree: &Tree<'_>,
    remarks: &Remarks<'_>,
    first: usize,
    out: &mut impl Write,
) -> io::Result<()> {
    let plan = tree.plan;
    writeln!(out, "<aside>")?;
    if !remarks.all.is_empty() || plan.better_plan.is_some() {
        let kind = if plan.findings.is_some() { "findings" } else { "warnings" };
        writeln!(out, r#"<div class="remarks {kind}"><h3>{kind}: {}</h3>"#, remarks.all.len())?;
        let (problems, notes): (Vec<&Remark>, Vec<_>) =
            remarks.all.iter().partition(|remark| remark.is_problem);
        problems.iter().try_for_each(|remark| write_remark(remark, out))?;
        if let Some(better) = &plan.better_plan {
            write!(out, r#"<div class="remark"><b>a better plan</b><p>{}</p>"#, escaped(&better.comparison))?;
            write_statement(&better.sql, out)?;
            writeln!(out, "</div>")?;
        }
        notes.iter().try_for_each(|remark| write_remark(remark, out))?;
        writeln!(out, "</div>")?;
    }
    writeln!(out, r#"<div class="details">"#)?;
    let mergers = mergers(tree);
    for node in &plan.nodes {
        let (id, hidden) = (node.id, if node.id == first { "" } else { " hidden" });
        writeln!(out, r#"<article data-node="{id}"{hidden}><h2>{id:02}:{}</h2>"#, escaped(&node.title))?;
        write_node(tree, node, mergers.get(&id).copied(), out)?;
        writeln!(out, "</article>")?;
    }
    writeln!(out, "</div></aside>")
}

/// For each aggregate whose groups are sent on to be merged, the aggregate that merges them.
fn mergers<'a>(tree: &Tree<'a>) -> FxHashMap<usize, &'a Node> {
    let partial = |merger: &'a Node| {
        let exchange = tree.inputs(merger).next().filter(|input| input.op.as_exchange().is_some())?;
        tree.inputs(exchange)
            .next()
            .filter(|sender| sender.op == Op::Aggregate)
            .map(|sender| (sender.id, merger))
    };
    tree.plan.nodes.iter().filter(|node| node.op == Op::Aggregate).filter_map(partial).collect()
}

fn write_statement(sql: &str, out: &mut impl Write) -> io::Result<()> {
    if sql.is_empty() {
        return Ok(());
    }
    let lines = sql.lines().map(escaped).format("\n");
    write!(
        out,
        r#"<div class="statement"><pre>{lines}</pre><button data-copy aria-live="polite">Copy</button></div>"#
    )
}

fn write_remark(remark: &Remark<'_>, out: &mut impl Write) -> io::Result<()> {
    let class = if remark.is_problem { "remark" } else { "remark note" };
    write!(out, r#"<div class="{class}"><b>{}</b> "#, escaped(&remark.code.replace('_', " ")))?;
    if let Some(node) = remark.node {
        write!(out, r#"<button data-select="{node}">node {node:02}</button>"#)?;
    }
    write!(out, "<p>{}</p>", escaped(remark.message))?;
    let mut lines = remark.advice.lines();
    if let Some(advice) = lines.next() {
        write!(out, "<p><b>What to do:</b> {}</p>", escaped(advice))?;
    }
    for line in lines {
        // `SELECT ... FROM a JOIN b ...` shows where to edit, and would not run.
        if line.split_whitespace().contains(&"...") {
            write!(
                out,
                r#"<p class="pattern">In your query:</p><pre class="pattern">{}</pre>"#,
                escaped(line)
            )?;
        } else {
            write_statement(line, out)?;
        }
    }
    writeln!(out, "</div>")
}

fn write_node<'a>(
    tree: &'a Tree<'a>,
    node: &'a Node,
    merger: Option<&Node>,
    out: &mut impl Write,
) -> io::Result<()> {
    if let Some(lines) = JoinLines::new(tree, node) {
        let join = node.op.as_join().filter(|_| !matches!(node.op, Op::NestedLoopJoin(_)));
        let decided = join.and_then(|join| Some((join, join.decision.as_ref()?)));
        if let Some((join, Decision { hindsight: Some(hindsight), .. })) = decided {
            write_hindsight(join, hindsight, out)?;
        }
        if tree.plan.findings.is_some() {
            writeln!(out, "<h3>As the engine estimated it</h3>")?;
        }
        writeln!(
            out,
            "<p>The join of <b>{}</b>: {}.</p>",
            escaped(&lines.name()),
            escaped(&lines.verdict())
        )?;
        if let Some((join, decision)) = decided {
            let even = decision.break_even_right_bytes.map(|size| format!("a build side of {}", bytes(size)));
            let even = ("break-even", even.as_deref().unwrap_or("none"));
            write_costs(join, [decision.broadcast_cost, decision.partitioned_cost], &[even], out)?;
        }
        write_table(lines.lines().iter().map(|(label, text)| (*label, &**text)), out)?;
    }
    write_output(tree.plan, node, merger, out)?;
    let steps = estimate_lines(node);
    if !steps.is_empty() {
        writeln!(out, "<h3>How it was estimated</h3>")?;
        write_table(steps.iter().map(|(figure, text)| (&**figure, &**text)), out)?;
    }
    words::details(node).iter().try_for_each(|line| writeln!(out, "<code>{}</code>", escaped(line)))
}

/// The join decided again, if that knows more than the engine did.
fn write_hindsight(join: &Join, hindsight: &Hindsight, out: &mut impl Write) -> io::Result<()> {
    if hindsight.basis == ["estimate"; 2] {
        return Ok(());
    }
    let is_measured = hindsight.basis.iter().any(|basis| basis.starts_with("actual"));
    writeln!(
        out,
        "<h3>{}</h3>",
        if is_measured { "By what the run measured" } else { "By the best guess of its sizes" }
    )?;
    writeln!(out, "<p>The better mode is <b>{}</b>.</p>", escaped(&hindsight.mode.to_uppercase()))?;
    let side = |size, basis: &str| format!("{}, from {}", bytes(size), basis.replace('_', " "));
    let (probe, build) =
        (side(hindsight.left_bytes, &hindsight.basis[0]), side(hindsight.right_bytes, &hindsight.basis[1]));
    write_costs(
        join,
        [hindsight.broadcast_cost, hindsight.partitioned_cost],
        &[("probe", &probe), ("build", &build)],
        out,
    )
}

fn write_output(plan: &PlanFile, node: &Node, merger: Option<&Node>, out: &mut impl Write) -> io::Result<()> {
    let spread = |(hosts, instances)| format!("{}, {}", count(hosts, "host"), count(instances, "instance"));
    let until = if is_finished(plan) { "" } else { ", until the run stopped" };
    let counted = |node: &Node| Some(format!("{} from node {:02}{until}", rows(node.actual_rows?), node.id));
    let exchange = node.op.as_exchange();
    let sent = match Traffic::of(plan, node) {
        Some(Traffic::Measured(size)) => Some(format!("{}, measured{until}", bytes(size))),
        Some(Traffic::FromRows(size)) => Some(format!("{}, from its actual rows{until}", bytes(size))),
        _ => None,
    };
    let figures = [
        ("actual", counted(node)),
        ("once merged", merger.and_then(counted)),
        ("estimate", Some(format!("{}{}", rows(node.rows), words::guess_mark(node)))),
        ("row size", node.row_size.map(bytes)),
        ("sent", sent),
        (
            "network",
            exchange.map(|it| it.network_bytes.map_or("unknown".to_owned(), |it| bytes(it) + ", estimated")),
        ),
        ("spilled", node.spilled_bytes.filter(|&size| size > 0.0).map(bytes)),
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

/// A bar for the cost of each mode, and `lines` below them.
fn write_costs(
    join: &Join,
    costs: [Option<f64>; 2],
    lines: &[(&str, &str)],
    out: &mut impl Write,
) -> io::Result<()> {
    let [Some(broadcast), Some(partitioned)] = costs else { return Ok(()) };
    write!(out, r#"<div class="costs"><dl>"#)?;
    for (mode, cost) in [("broadcast", broadcast), ("partitioned", partitioned)] {
        let width = 50.0 * cost / broadcast.max(partitioned).max(1.0);
        let taken = if join.mode.as_deref() == Some(mode) { " (taken)" } else { "" };
        write!(
            out,
            r#"<dt>{mode}</dt><dd><i class="{mode}" style="width:{width:.1}%"></i>{}{taken}</dd>"#,
            bytes(cost)
        )?;
    }
    write!(out, "</dl>")?;
    write_table(lines.iter().copied(), out)?;
    writeln!(out, "</div>")
}
