//! Impala's plan beside the global search's.

use std::io::{self, Write};

use crate::sweep::Change;
use itertools::Itertools;

use super::join_lines::JoinLines;
use super::sweep::describe;
use super::tree::Tree;
use super::words::{bytes, clipped, printable, significant};
use crate::document::PlanDocument;

/// The widest that Impala's column of joins gets.
const COLUMN_WIDTH: usize = 64;

/// Two plans of one query.
pub(crate) struct Comparison<'a> {
    /// What the global search found.
    pub ours: &'a PlanDocument,
    /// What Impala's procedure found, with the figures of the estimator that priced `ours`.
    pub impalas: &'a PlanDocument,
    /// The way from Impala's plan to ours.
    pub changes: &'a [Change],
}

impl Comparison<'_> {
    /// Writes the joins of both plans side by side, what changed, and the estimated saving.
    pub fn write_text(&self, out: &mut impl Write) -> io::Result<()> {
        if self.changes.is_empty() {
            return writeln!(
                out,
                "\nImpala's plan has the same joins, in the same order and the same modes."
            );
        }
        let column =
            |title: &str, document| [title.to_owned()].into_iter().chain(joins(document)).collect_vec();
        let (left, right) = (column("Impala's plan", self.impalas), column("This plan", self.ours));
        let width = left.iter().map(|line| line.chars().count()).max().unwrap_or(0).min(COLUMN_WIDTH);
        writeln!(out)?;
        for pair in left.iter().zip_longest(&right) {
            let (left, right) = pair.map_any(String::as_str, String::as_str).or_default();
            writeln!(out, "{}", format!("{:width$}   {right}", clipped(left, width)).trim_end())?;
        }
        writeln!(out, "\nWhat changed")?;
        for change in self.changes {
            writeln!(out, "  {}", printable(&describe(change)))?;
        }
        self.write_saving(out)
    }

    fn write_saving(&self, out: &mut impl Write) -> io::Result<()> {
        let estimator = self.ours.0.settings.as_ref().map_or("same", |settings| &settings.estimator);
        writeln!(out, "\nEstimated bytes, with the {estimator} estimator pricing both plans")?;
        writeln!(out, "  {:<12}{:>15}{:>12}", "", "Impala's plan", "this plan")?;
        let figures = |PlanDocument(plan): &PlanDocument| {
            let (network, build) = (plan.totals.network_bytes, plan.totals.build_bytes);
            [network, build, network.zip(build).map(|(network, build)| network + build)]
        };
        let labels = ["network", "hash tables", "together"];
        for (label, before, after) in itertools::izip!(labels, figures(self.impalas), figures(self.ours)) {
            let line =
                format!("  {label:<12}{:>15}{:>12}   {}", bytes(before), bytes(after), saving(before, after));
            writeln!(out, "{}", line.trim_end())?;
        }
        Ok(())
    }
}

/// A line for each join, in the order in which they run.
fn joins(PlanDocument(plan): &PlanDocument) -> Vec<String> {
    let tree = Tree::new(plan);
    let lines = plan.nodes.iter().filter_map(|node| {
        let mode = node.op.as_join()?.mode.as_deref().unwrap_or("local");
        Some(format!("  {mode:<11}  {}", printable(&JoinLines::new(&tree, node)?.name())))
    });
    lines.collect()
}

fn saving(before: Option<f64>, after: Option<f64>) -> String {
    match before.zip(after) {
        Some((before, after)) if after < before => {
            format!("saves {} ({}%)", bytes(before - after), significant(100.0 * (1.0 - after / before)))
        }
        Some((before, after)) if after > before => format!("adds {}", bytes(after - before)),
        _ => String::new(),
    }
}
