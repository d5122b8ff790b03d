//! The arithmetic behind a plan, for a person in a hurry: joins first, then row estimates.

use std::io::{self, Write};

use super::join_lines::JoinLines;
use super::runtime_filters;
use super::tree::Tree;
use super::words::{guess_mark, is_guess, percent, printable, rows};
use crate::document::{Node, Op, PlanFile};

pub(crate) fn write(plan: &PlanFile, out: &mut impl Write) -> io::Result<()> {
    let tree = Tree::new(plan);
    for node in &plan.nodes {
        if let Some(join) = JoinLines::new(&tree, node) {
            writeln!(out, "\nJoin {:02} of {}", node.id, printable(&join.name()))?;
            write_labelled(out, "mode", &join.verdict())?;
            join.lines().iter().try_for_each(|(label, text)| write_labelled(out, label, text))?;
        }
    }
    writeln!(out, "\nRow estimates")?;
    for node in plan.nodes.iter().filter(|node| is_worth_a_line(&tree, node)) {
        let subject = match &node.op {
            Op::Scan { alias, .. } => format!("scan {alias}"),
            _ => node.title.split(" [").next().unwrap_or_default().to_lowercase(),
        };
        writeln!(out, "  {:02} {}: {}{}", node.id, printable(&subject), rows(node.rows), guess_mark(node))?;
        for (figure, text) in estimate_lines(node) {
            writeln!(out, "    {figure:>14}  {}", printable(&text))?;
        }
    }
    if plan.nodes.iter().any(is_guess) {
        writeln!(out, "\nA guess rests on a default in place of a statistic, at that node or below it.")?;
    }
    Ok(())
}

fn write_labelled(out: &mut impl Write, label: &str, text: &str) -> io::Result<()> {
    let labels = std::iter::once(label).chain(std::iter::repeat(""));
    labels.zip(text.lines()).try_for_each(|(label, line)| writeln!(out, "  {label:<12} {}", printable(line)))
}

/// Exchanges and other nodes that only pass their input's rows on have nothing to explain.
fn is_worth_a_line<'a>(tree: &Tree<'a>, node: &'a Node) -> bool {
    node.inputs.len() != 1
        || !node.predicates.is_empty()
        || tree.inputs(node).any(|input| input.rows != node.rows)
}

/// The steps to a node's rows, each as a figure and its source.
pub(super) fn estimate_lines(node: &Node) -> Vec<(String, String)> {
    let Some(estimate) = &node.estimate else { return Vec::new() };
    let mut lines = Vec::new();
    if !estimate.rule.is_empty() {
        lines.push((rows(estimate.unfiltered_rows), estimate.rule.clone()));
    }
    lines.extend(node.predicates.iter().map(|predicate| {
        (predicate.selectivity.map_or_else(|| "guessed".to_owned(), percent), predicate.text.clone())
    }));
    let is_limited = node.limit.is_some_and(|limit| node.rows >= Some(limit as f64));
    let needs_total =
        node.predicates.len() > 1 || node.predicates.iter().any(|each| each.selectivity.is_none());
    match (node.rows, estimate.unfiltered_rows) {
        (Some(_), _) if is_limited => lines.push((rows(node.rows), "the limit".to_owned())),
        (Some(kept), Some(all)) if needs_total && all > 0.0 => {
            lines.push((percent(kept / all), "kept in all".to_owned()));
        }
        _ => {}
    }
    if let Some([low, high]) = estimate.range.filter(|[low, high]| low < high) {
        let [low, high] = [low, high].map(|bound| rows(Some(bound as f64)));
        lines.push(("plausible".to_owned(), format!("{low} to {high}")));
    }
    lines.extend(runtime_filters::estimate_line(node));
    lines
}
