//! `planner whatif`

use std::path::PathBuf;

use clap::Args;
use planner_core::internal::sweep::Sweep;
use planner_dist::internal::{Variation, WhatIfError, what_if};
use planner_io::internal::{write_sweep_html, write_sweep_json, write_sweep_text};
use planner_review::{RecordedPlan, read_plans};

use crate::failure::{Failure, Problem};
use crate::loader::{Job, Loader};
use crate::output::{self, Format, Output};
use crate::pasted;
use crate::planning::Planning;
use crate::source::Source;

const EXAMPLES: &str = "Examples:
  planner whatif query.sql --catalog catalog.json --vary orders.rows=1e3..1e10
  planner whatif explain.txt --vary hosts=1..200";

/// Find each value of one quantity at which the plan changes
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct WhatIf {
    /// SQL, a JSON query graph, or an Impala EXPLAIN or profile; `-` is standard input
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
        let variation = Variation::new(name, from, to).map_err(|error| self.refused(&error).usage())?;
        let (mut loader, mut sweeps) = (Loader::new(&self.planning), Vec::new());
        for path in &self.queries {
            let source = Source::read(path)?;
            sweeps.extend(match loader.jobs(&source, path) {
                Ok(jobs) => self.on_queries(jobs, &variation)?,
                Err(no_query) => {
                    let plans = read_plans(&source.text).map_err(|_| no_query)?;
                    self.on_paste(&source, plans, &variation)?
                }
            });
        }
        match self.format {
            Format::Text => output::write_each(out, &sweeps, write_sweep_text)?,
            Format::Json => sweeps.iter().try_for_each(|(_, sweep)| write_sweep_json(sweep, out))?,
            Format::Html => write_sweep_html(&sweeps, out)?,
        }
        Ok(())
    }

    fn on_queries(&self, jobs: Vec<Job>, variation: &Variation) -> Result<Vec<(String, Sweep)>, Problem> {
        let sweeps = jobs.into_iter().map(|job| {
            // For its errors and warnings.
            job.plan()?;
            let sweep = what_if(&job.query, &job.catalog, &job.settings, variation);
            Ok((job.name, sweep.map_err(|error| self.refused(&error))?))
        });
        sweeps.collect()
    }

    fn on_paste(
        &self,
        source: &Source,
        plans: Vec<RecordedPlan>,
        variation: &Variation,
    ) -> Result<Vec<(String, Sweep)>, Problem> {
        for flag in self.planning.needing_a_query() {
            Problem::about(&source.name, format!("{flag} has no effect on a pasted plan")).warn();
        }
        let sweeps = pasted::reviews(source, plans, &self.planning)?.into_iter().map(|(name, review)| {
            let sweep = planner_review::what_if(&review, self.planning.given_hosts(), variation);
            Ok((name, sweep.map_err(|error| self.refused(&error))?))
        });
        sweeps.collect()
    }

    fn refused(&self, error: &WhatIfError) -> Problem {
        Problem::about(format!("--vary {}", self.vary.name), error).maybe_help(error.help())
    }
}
