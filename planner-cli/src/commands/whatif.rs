//! `planner whatif`

use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use planner::Variation;
use planner::planner_io::sweep;

use crate::batch::BatchFlags;
use crate::output::{self, Format, Output};
use crate::planning::Planning;
use crate::report::Failure;

const EXAMPLES: &str = "Examples:
  planner whatif query.sql --catalog catalog.json --vary orders.rows=1e3..1e10
  planner whatif explain.txt --vary hosts=1..200";

/// Find each value of one quantity at which the plan changes
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct WhatIf {
    /// SQL, a JSON query graph, a folder of them, or what `planner review` reads; `-` is standard input
    #[arg(required = true, value_name = "QUERY")]
    queries: Vec<PathBuf>,
    /// `hosts`, or a numeric option or statistic, and its range with both ends
    #[arg(long, value_name = "NAME=FROM..TO", value_parser = range)]
    vary: Range,
    /// How to print the changes
    #[arg(long, default_value = "text", ignore_case = true)]
    format: Format,
    #[command(flatten)]
    planning: Planning,
    #[command(flatten)]
    batch: BatchFlags,
}

#[derive(Clone)]
struct Range {
    name: String,
    from: String,
    to: String,
}

fn range(text: &str) -> Result<Range, &'static str> {
    let parts = text.split_once('=').and_then(|(name, range)| Some((name, range.split_once("..")?)));
    let (name, (from, to)) = parts.ok_or("write it as NAME=FROM..TO, such as hosts=1..100")?;
    Ok(Range { name: name.to_owned(), from: from.to_owned(), to: to.trim_start_matches('=').to_owned() })
}

impl WhatIf {
    pub fn run(self, out: &mut Output) -> Result<(), Failure> {
        let Range { name, from, to } = &self.vary;
        let variation = Variation::new(name, from, to).map_err(Failure::Usage)?;
        let (session, mut page) = (self.planning.session()?, Vec::new());
        let (mut batch, workload) = self.batch.start(self.queries);
        batch.for_each(
            &session,
            workload.what_ifs(&session, &variation),
            out,
            |batch, out, mut answer, position| {
                batch.warn(answer.warnings.drain(..));
                match self.format {
                    Format::Text => {
                        output::heading(out, position, &answer.name).and_then(|()| write!(out, "{answer}"))?
                    }
                    Format::Json => sweep::write_json(&answer.sweep, out)?,
                    Format::Html => page.push((answer.name, answer.sweep)),
                }
                Ok(())
            },
        )?;
        if self.format == Format::Html {
            sweep::write_html(&page, out)?;
        }
        batch.finish()
    }
}
