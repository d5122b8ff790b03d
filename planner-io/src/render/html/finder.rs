//! The search, and the lists that it narrows: joins by cost, tables by rows, and all other nodes.

use std::io::{self, Write};

use itertools::Itertools;

use super::escaped;
use super::remarks::Remarks;
use super::traffic::has_measurements;
use crate::document::{Join, Node, Op, PlanFile};
use crate::render::join_lines::JoinLines;
use crate::render::tree::Tree;
use crate::render::words::{self, bytes, rows};

/// The bytes that a join sends and builds in the mode that it has.
#[derive(Clone, Copy)]
pub(super) struct Cost {
    bytes: f64,
    is_measured: bool,
}

fn cost(join: &Join) -> Option<Cost> {
    let decision = join.decision.as_ref();
    let taken = |broadcast, partitioned| {
        if join.mode.as_deref() == Some("partitioned") { partitioned } else { broadcast }
    };
    let in_hindsight = decision.and_then(|it| it.hindsight.as_ref()).and_then(|it| {
        let is_measured = it.basis.iter().any(|basis| basis.starts_with("actual"));
        Some(Cost { bytes: taken(it.broadcast_cost, it.partitioned_cost)?, is_measured })
    });
    let estimate =
        decision.and_then(|it| taken(it.broadcast_cost, it.partitioned_cost)).or(join.build_bytes_per_host);
    in_hindsight.or(estimate.map(|bytes| Cost { bytes, is_measured: false }))
}

/// Those of unknown cost come last.
pub(super) fn joins_by_cost(plan: &PlanFile) -> Vec<(&Node, Option<Cost>)> {
    let size = |cost: &Option<Cost>| cost.map_or(-1.0, |cost| cost.bytes);
    let joins = plan.nodes.iter().filter_map(|node| Some((node, cost(node.op.as_join()?))));
    joins.sorted_by(|a, b| size(&b.1).total_cmp(&size(&a.1))).collect()
}

pub(super) fn write(
    tree: &Tree<'_>,
    joins: &[(&Node, Option<Cost>)],
    remarks: &Remarks<'_>,
    out: &mut impl Write,
) -> io::Result<()> {
    let plan = tree.plan;
    let mark = |is_measured: bool| if is_measured || !has_measurements(plan) { "" } else { "est. " };
    let entry = |node: &Node, name: &str, figure: &str, bar: &str| {
        let words = [&node.title].into_iter().chain(&words::details(node)).join(" ");
        format!(
            r#"<button class="entry{}" data-select="{id}" data-words="{}"><span>{id:02} {}</span><b>{figure}</b>{bar}</button>"#,
            remarks.classes(node.id),
            escaped(&words),
            escaped(name),
            id = node.id,
        )
    };
    let most = joins.first().and_then(|(_, cost)| *cost).map_or(1.0, |cost| cost.bytes.max(1.0));
    let joins = joins.iter().map(|&(node, cost)| {
        let name = JoinLines::new(tree, node).map_or_else(|| node.title.clone(), |join| join.name());
        let Some(cost) = cost else { return entry(node, &name, "unknown", "") };
        let mode = node.op.as_join().and_then(|join| join.mode.as_deref()).unwrap_or_default();
        let bar =
            format!(r#"<i class="{}" style="width:{:.1}%"></i>"#, escaped(mode), 100.0 * cost.bytes / most);
        entry(node, &name, &format!("{}{}", mark(cost.is_measured), bytes(cost.bytes)), &bar)
    });
    let (scans, others): (Vec<_>, Vec<_>) = plan
        .nodes
        .iter()
        .filter(|node| node.op.as_join().is_none())
        .partition(|node| matches!(node.op, Op::Scan { .. }));
    let actual = |node: &Node| {
        node.actual_rows.filter(|&rows| super::traffic::is_finished(plan) || Some(rows) > node.rows)
    };
    let size = |node: &Node| actual(node).or(node.rows);
    let scans =
        scans.into_iter().sorted_by(|a, b| size(b).unwrap_or(-1.0).total_cmp(&size(a).unwrap_or(-1.0)));
    let with_rows = |node: &Node| {
        let name = match &node.op {
            Op::Scan { table, alias } => super::drawing::table_and_alias(table, alias),
            _ => node.title.clone(),
        };
        let figure = size(node).map(|size| format!("{}{}", mark(actual(node).is_some()), rows(size)));
        entry(node, &name, figure.as_deref().unwrap_or("unknown"), "")
    };
    let search =
        r#"<input type="search" placeholder="Find a table or column" aria-label="Find a table or column">"#;
    writeln!(
        out,
        r#"<nav class="finder" aria-label="Nodes">{search}<div class="lists"><p role="status"></p>"#
    )?;
    write_list("list", "Joins by bytes sent and built", joins, out)?;
    write_list("list", "Tables", scans.map(with_rows), out)?;
    write_list("list others", "Other nodes", others.into_iter().map(with_rows), out)?;
    writeln!(out, "</div></nav>")
}

fn write_list(
    class: &str,
    title: &str,
    entries: impl Iterator<Item = String>,
    out: &mut impl Write,
) -> io::Result<()> {
    writeln!(
        out,
        r#"<div class="{class}" role="group" aria-label="{title}"><h3>{title}</h3>{}</div>"#,
        entries.format("\n")
    )
}
