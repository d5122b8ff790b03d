//! A review as text: the verdict, the other findings, then the figures behind them.

use std::io::{self, Write};

use itertools::Itertools;
use planner_core::internal::format_rows;
use planner_core::plan::Reason;
use planner_review::{Evidence, Finding, Outcome, Replay, Review, Severity, format_seconds, format_share};

use super::words::{bytes, clipped, count, printable};

/// The queries of a log that its ranking lists.
const MAX_RANKED: usize = 20;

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
        write_finding(finding, repeats, review.is_timed(), out)?;
        earlier = Some(finding);
    }
    for (position, caveat) in review.caveats.iter().enumerate() {
        writeln!(out, "{}Caveat: {}", if position == 0 { "\n" } else { "" }, printable(caveat))?;
    }
    if let Some(better) = &review.better_plan {
        writeln!(out, "\nA better plan. {}\n\n{}", better.comparison, better.sql.trim_end())?;
    }
    if !review.is_replayed() {
        return write_sizes(review, out);
    }
    write_joins(review, out)?;
    if review.plan.has_actual_rows() { write_rows(review, out) } else { Ok(()) }
}

/// Writes a line for each review of one log, in their order, and says where else the log's time went.
pub fn write_ranking(reviews: &[&Review], out: &mut impl Write) -> io::Result<()> {
    let rows = reviews.iter().filter(|_| reviews.len() > 1).take(MAX_RANKED).filter_map(|review| {
        let execution = review.plan.execution.as_ref()?;
        let worst = review.worst_problem().map(|worst| {
            let node = worst.node.map(|at| format!(" at {:02}", review.plan.nodes[at].id));
            format!("{}{}", worst.code.name(), node.unwrap_or_default())
        });
        let ending = match review.plan.outcome {
            Some(Outcome::Failed(_)) => Some("failed".to_owned()),
            Some(Outcome::Unfinished) => Some("unfinished".to_owned()),
            _ => None,
        };
        let verdict = ending.into_iter().chain(worst).join(", ");
        Some([
            execution.id.to_string(),
            format_seconds(execution.seconds),
            review.plan.share_of_log().map(format_share).unwrap_or_default(),
            if verdict.is_empty() { "nothing to change".to_owned() } else { verdict },
            printable(&execution.description).into_owned(),
        ])
    });
    let caption =
        "The log's executions with joins: those that failed, those with problems, then the slowest.";
    write_table(
        caption,
        ["execution", "time", "share", "verdict", "description"],
        rows.collect(),
        0..3,
        out,
    )?;
    if let Some(more @ 1..) = reviews.len().checked_sub(MAX_RANKED) {
        writeln!(out, "  and {more} more, which --format json lists")?;
    }
    let Some(application) = reviews.first().and_then(|review| review.plan.application.as_ref()) else {
        return Ok(());
    };
    // A command that writes a table is an execution of its own, as long as the query that it runs.
    let slowest = reviews.iter().filter_map(|review| review.plan.seconds).fold(0.0, f64::max);
    let others = application.without_joins.iter().filter(|it| it.has_failed || it.seconds > 2.0 * slowest);
    let others =
        others.sorted_by(|a, b| b.has_failed.cmp(&a.has_failed).then(b.seconds.total_cmp(&a.seconds)));
    for (position, other) in others.take(3).enumerate() {
        writeln!(
            out,
            "{}Execution {} ({}) has no join, but {} {} of the log's {}.",
            if position == 0 { "\n" } else { "" },
            other.id,
            printable(&other.description),
            if other.has_failed { "failed after" } else { "took" },
            format_seconds(other.seconds),
            format_seconds(application.seconds),
        )?;
    }
    Ok(())
}

fn write_finding(finding: &Finding, repeats: bool, is_timed: bool, out: &mut impl Write) -> io::Result<()> {
    let label = if finding.severity == Severity::Problem { "Problem" } else { "Note" };
    writeln!(out, "{label} ({}): {}", finding.code.name(), printable(&finding.message))?;
    if let Some((seconds, share)) = finding.seconds.zip(finding.share).filter(|_| is_timed) {
        writeln!(out, "  Time: {}, {} of the run.", format_seconds(seconds), format_share(share))?;
    }
    if !repeats {
        finding.cause.iter().try_for_each(|cause| writeln!(out, "  Cause: {}", printable(cause)))?;
        writeln!(out, "  Fix: {}", printable(&finding.advice))?;
    }
    finding.paste.iter().try_for_each(|line| writeln!(out, "    {}", printable(line)))
}

fn write_joins(review: &Review, out: &mut impl Write) -> io::Result<()> {
    let nodes = review.plan.nodes.iter().zip(&review.nodes).rev();
    let rows = nodes.filter_map(|(node, derived)| {
        let (join, replay) = (node.as_join().filter(|join| join.has_keys())?, derived.replay?);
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

/// For an engine whose choices cannot be replayed: what each join read and returned.
fn write_sizes(review: &Review, out: &mut impl Write) -> io::Result<()> {
    let rows = review.plan.nodes.iter().enumerate().rev().filter_map(|(at, node)| {
        let replay = review.nodes[at].replay?;
        let size = |side: usize, size: Option<f64>| match (size, replay.evidence[side]) {
            (None, _) => "unknown".to_owned(),
            (_, Evidence::ActualBytes) => bytes(size),
            _ => format!("~{}", bytes(size)),
        };
        let tables = |input: Option<usize>| {
            let names = input.into_iter().flat_map(|input| review.plan.scans(input)).map(|scan| scan.name());
            clipped(&printable(&names.unique().take(20).join(", ")), 32).into_owned()
        };
        Some([
            format!("{:02}", node.id),
            printable(node.name()).into_owned(),
            tables(node.first_input),
            tables(node.other_inputs.first().copied()),
            size(0, replay.hindsight.size.probe.bytes),
            size(1, replay.hindsight.size.build.bytes),
            node.actual.rows.map_or_else(|| "unknown".to_owned(), |rows| format_rows(Some(rows))),
        ])
    });
    let titles = ["join", "operator", "probe", "build", "probe size", "build size", "rows out"];
    write_table(
        "Joins. A size with `~` is derived or estimated; the others are measured.",
        titles,
        rows.collect(),
        4..7,
        out,
    )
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
