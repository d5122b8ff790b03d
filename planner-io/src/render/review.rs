//! A review as text: the verdict, the other findings, then the figures behind them.

use std::io::{self, Write};

use itertools::Itertools;
use planner_core::internal::format_rows;
use planner_core::plan::Reason;
use planner_review::{Evidence, Finding, Replay, Review, Severity};

use super::words::{bytes, clipped, count, printable};

/// Writes a review for a person. The verdict and the worst finding take the first lines.
pub fn write_review_text(review: &Review, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "Verdict: {}", printable(&review.verdict))?;
    let mut earlier: Option<&Finding> = None;
    for finding in &review.findings {
        // Findings with one cause and cure, such as those on several tables, share their lines.
        let repeats = earlier.is_some_and(|it| (&it.cause, &it.advice) == (&finding.cause, &finding.advice));
        if !repeats && earlier.is_none_or(|it| it.severity == Severity::Problem) {
            writeln!(out)?;
        }
        write_finding(finding, repeats, out)?;
        earlier = Some(finding);
    }
    for (position, caveat) in review.caveats.iter().enumerate() {
        writeln!(out, "{}Caveat: {}", if position == 0 { "\n" } else { "" }, printable(caveat))?;
    }
    if let Some(better) = &review.better_plan {
        writeln!(out, "\nA better plan. {}\n\n{}", better.comparison, better.sql.trim_end())?;
    }
    write_joins(review, out)?;
    if review.plan.has_actual_rows() { write_rows(review, out) } else { Ok(()) }
}

fn write_finding(finding: &Finding, repeats: bool, out: &mut impl Write) -> io::Result<()> {
    let label = if finding.severity == Severity::Problem { "Problem" } else { "Note" };
    writeln!(out, "{label} ({}): {}", finding.code.name(), printable(&finding.message))?;
    if !repeats {
        finding.cause.iter().try_for_each(|cause| writeln!(out, "  Cause: {}", printable(cause)))?;
        writeln!(out, "  Fix: {}", printable(&finding.advice))?;
    }
    finding.paste.iter().try_for_each(|line| writeln!(out, "    {}", printable(line)))
}

fn write_joins(review: &Review, out: &mut impl Write) -> io::Result<()> {
    let nodes = review.plan.nodes.iter().zip(&review.nodes).rev();
    let rows = nodes.filter_map(|(node, derived)| {
        let (join, replay) = (node.as_join().filter(|join| join.is_hash)?, derived.replay?);
        let (size, costs) = (replay.hindsight.size, replay.hindsight.costs);
        Some([
            format!("{:02}", node.id),
            join.mode?.name().to_owned(),
            replay.agrees.map_or("cannot tell", |agrees| if agrees { "yes" } else { "no" }).to_owned(),
            format!("{}{}", size.hosts, if replay.knows_hosts { "" } else { " (guessed)" }),
            bytes(size.probe.bytes),
            bytes(size.build.bytes),
            bytes(costs.broadcast),
            bytes(costs.partitioned),
            best_mode(&replay),
        ])
    });
    let titles =
        ["join", "mode", "follows", "hosts", "probe", "build", "broadcast", "partitioned", "best mode"];
    let caption = "Hash joins. A mode follows if Impala's costs yield it on Impala's estimates. \
                   Costs are bytes sent and built, not time.";
    write_table(caption, titles, rows.collect(), 3..8, out)
}

fn best_mode(replay: &Replay) -> String {
    let source = match replay.evidence {
        [probe, build] if probe.is_guess() || build.is_guess() => "guessed",
        [Evidence::ActualRows, Evidence::ActualRows] => "derived from actual rows",
        [Evidence::Estimate, Evidence::Estimate] => "derived from estimates",
        _ => "derived from actual rows and estimates",
    };
    match replay.hindsight.reason {
        Reason::UnknownStats => "cannot tell".to_owned(),
        Reason::JoinKind => format!("its kind allows no other (sizes {source})"),
        Reason::Cheaper if !replay.knows_hosts => match replay.hindsight.costs.most_broadcast_hosts {
            Some(hosts @ 1..) => format!("broadcast on up to {} ({source})", count(hosts, "host")),
            _ => format!("{} ({source})", replay.hindsight.mode.name()),
        },
        _ => format!("{} ({source})", replay.hindsight.mode.name()),
    }
}

fn write_rows(review: &Review, out: &mut impl Write) -> io::Result<()> {
    let known = |rows: Option<f64>| rows.map_or_else(|| "unknown".to_owned(), |rows| format_rows(Some(rows)));
    let nodes = review.plan.nodes.iter().enumerate().rev().filter(|(_, node)| !node.is_exchange());
    let rows = nodes.map(|(at, node)| {
        let findings = review.findings.iter().filter(|finding| finding.node == Some(at));
        let is_fewer =
            node.actual.rows.zip(node.rows).is_some_and(|(actual, rows)| actual < rows.value / 2.0);
        let is_thinned = is_fewer && node.as_scan().is_some() && !node.runtime_filters.is_empty();
        let table = node.as_scan().map(|scan| format!(" {}", scan.name())).unwrap_or_default();
        [
            clipped(&printable(&format!("{:02}:{}{table}", node.id, node.name())), 48).into_owned(),
            known(review.nodes[at].rows.map(|rows| rows.value)),
            known(node.actual.rows),
            findings
                .map(|finding| finding.code.name())
                .chain(is_thinned.then_some("runtime filters"))
                .join(", "),
        ]
    });
    let caption = "Rows, as estimated (derived by Impala) and as returned (measured).";
    write_table(caption, ["node", "estimated", "actual", "remarks"], rows.collect(), 1..3, out)
}

/// Writes nothing if there are no rows. The columns in `figures` are aligned to the right.
fn write_table<const N: usize>(
    caption: &str,
    titles: [&str; N],
    mut rows: Vec<[String; N]>,
    figures: std::ops::Range<usize>,
    out: &mut impl Write,
) -> io::Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    rows.insert(0, titles.map(str::to_owned));
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    writeln!(out, "\n{caption}")?;
    rows.iter().try_for_each(|row| {
        let mut cells = row.iter().zip(widths).enumerate().map(|(column, (cell, width))| {
            if figures.contains(&column) { format!("{cell:>width$}") } else { format!("{cell:width$}") }
        });
        writeln!(out, "  {}", cells.join("  ").trim_end())
    })
}
