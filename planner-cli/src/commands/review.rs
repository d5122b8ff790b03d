//! `planner review`

use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use planner::parse_hosts;
use planner::planner_review::EventLog;

use crate::batch::BatchFlags;
use crate::output::{self, Format, Output};
use crate::planning::{self, Planning};
use crate::report::Failure;

const EXAMPLES: &str = "Examples:
  planner review profile.txt
  planner review eventlog_v2_app-20260101120000-0001
  impala-shell -q 'EXPLAIN SELECT ...' | planner review --hosts 20";

/// Say what went wrong with the joins of a Spark or Impala query, and what to do
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Review {
    /// Spark's event log or EXPLAIN; Impala's EXPLAIN, profile or shell log; or a folder of them; `-` is standard input
    #[arg(default_value = "-", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// How to print the reviews
    #[arg(long, default_value = "text", ignore_case = true)]
    format: Format,
    /// Tables and statistics, to look for a better plan of a profile's query
    #[arg(long, value_name = "FILE")]
    catalog: Option<PathBuf>,
    /// The description to replay by, in place of the one for the engine and version that the input shows
    #[arg(long, value_name = "NAME|FILE")]
    engine: Option<PathBuf>,
    /// Executor hosts, for a text that does not show them
    #[arg(long, value_name = "N", value_parser = parse_hosts)]
    hosts: Option<u32>,
    /// A query option that the text does not show (mt_dop=12), or a statistic of the catalog; repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = planning::assignment)]
    set: Vec<(String, String)>,
    #[command(flatten)]
    batch: BatchFlags,
}

impl Review {
    pub fn run(self, out: &mut Output) -> Result<(), Failure> {
        let Self { files, format, catalog, engine, hosts, set, batch } = self;
        let session = Planning { catalog, engine, hosts, set, ..Planning::default() }.session()?;
        let is_one_log = matches!(&files[..], [path] if !path.is_dir() || EventLog::at(path).is_some());
        let ((mut batch, workload), mut page) = (batch.start(files), Vec::new());
        batch.for_each(&session, workload.reviews(&session), out, |batch, out, reviewed, position| {
            for finding in &reviewed.review.findings {
                batch.gate.see(finding.code.name());
                batch.gate.see(finding.severity.name());
            }
            match format {
                Format::Text if reviewed.is_minor() => {}
                Format::Text => {
                    // The verdict on a lone log is the first line.
                    let position =
                        position.filter(|&position| position > 0 || !is_one_log || !reviewed.leads_log());
                    output::heading(out, position, &reviewed.name)
                        .and_then(|()| write!(out, "{reviewed}"))?;
                }
                Format::Json => reviewed.document().write_json(out)?,
                Format::Html => page.push((reviewed.name.clone(), reviewed.document())),
            }
            Ok(())
        })?;
        if format == Format::Html {
            planner::write_html(&page, out)?;
        }
        batch.finish()
    }
}
