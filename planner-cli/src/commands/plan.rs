//! `planner plan`

use std::io::Write;
use std::mem::ManuallyDrop;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use planner::planner_core::plan::WarningCode;
use planner::{BoundQuery, Diagnostic, PlanDocument, Session, Summary, Workload};

use crate::batch::{Batch, BatchFlags};
use crate::output::{self, Output};
use crate::planning::Planning;
use crate::report::Failure;

const EXAMPLES: &str = "Examples:
  planner plan query.sql --catalog catalog.json --hosts 20 --why
  planner plan graph.json --set orders.rows=1e9 --format html > plan.html
  planner plan queries/ --catalog catalog.json --keep-going --summary";

/// Print the distributed plan of each query
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Plan {
    /// SQL, a JSON query graph, or a folder of them; `-` is standard input
    #[arg(required = true, value_name = "QUERY")]
    queries: Vec<PathBuf>,
    /// Add to the text the arithmetic behind each join's mode and each estimate
    #[arg(long)]
    why: bool,
    /// In place of the plans, rank the queries by bytes and memory, and the tables that lack statistics
    #[arg(long, conflicts_with = "why")]
    summary: bool,
    /// How to print the plans
    #[arg(long, default_value = "text", ignore_case = true)]
    format: Format,
    #[command(flatten)]
    planning: Planning,
    #[command(flatten)]
    batch: BatchFlags,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    Json,
    Dot,
    Html,
}

/// One plan, ready to be written. Printing is a good part of the work, so it too is done on all cores.
struct Printed {
    name: String,
    warnings: Vec<Diagnostic>,
    text: String,
    /// For the HTML page, which all plans share.
    document: Option<PlanDocument>,
}

impl Plan {
    pub fn run(self, out: &mut Output) -> Result<(), Failure> {
        let Self { format, why, .. } = self;
        if self.summary && !matches!(format, Format::Text | Format::Json) {
            return Err(Failure::usage("--summary is printed as text or json"));
        }
        // Freeing a large catalog value by value would only delay the exit.
        let session = ManuallyDrop::new(self.planning.session()?);
        let (mut batch, workload) = self.batch.start(self.queries);
        if self.summary {
            let summary = summarize(&mut batch, workload, &session, out)?;
            write!(out, "{}", if format == Format::Json { summary.json() } else { summary.to_string() })?;
            return batch.finish();
        }
        let mut page = Vec::new();
        let plans = workload.map_queries(&session, |query| print(&query, format, why));
        batch.for_each(&session, plans, out, |batch, out, plan, position| {
            batch.warn(plan.warnings);
            output::heading(out, position.filter(|_| format == Format::Text), &plan.name)?;
            page.extend(plan.document.map(|document| (plan.name, document)));
            out.write_all(plan.text.as_bytes())
        })?;
        if format == Format::Html {
            planner::write_html(&page, out)?;
        }
        batch.finish()
    }
}

fn print(query: &BoundQuery, format: Format, why: bool) -> planner::Result<Printed> {
    let planned = query.plan()?;
    let text = match format {
        Format::Text if why => planned.to_string() + &planned.why()?,
        Format::Text => planned.to_string(),
        Format::Json => planned.json()?,
        Format::Dot => planned.dot(),
        Format::Html => String::new(),
    };
    let document = (format == Format::Html).then(|| planned.document());
    Ok(Printed { name: query.name(), warnings: planned.warnings().collect(), text, document })
}

fn summarize(
    batch: &mut Batch,
    workload: Workload,
    session: &Session,
    out: &mut Output,
) -> Result<Summary, Failure> {
    let mut queries = Vec::new();
    batch.for_each(session, workload.summaries(session), out, |batch, _, mut query, _| {
        // The summary lists each such table once, and not once for each query.
        let is_listed = |warning: &mut Diagnostic| {
            matches!(warning.code, Some(WarningCode::MissingStats | WarningCode::CorruptStats))
        };
        query.warnings.extract_if(.., is_listed).for_each(|warning| batch.gate.see_warning(&warning));
        batch.warn(query.warnings.drain(..));
        queries.push(query);
        Ok(())
    })?;
    Ok(queries.into_iter().collect())
}
