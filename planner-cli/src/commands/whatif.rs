//! `planner whatif`

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use planner_core::internal::sweep::Sweep;
use planner_dist::internal::{Variation, WhatIfError, what_if, what_if_recorded};
use planner_io::internal::{read_recorded_plans, write_sweep_html, write_sweep_json, write_sweep_text};

use super::review::reviews;
use crate::failure::{Failure, Problem};
use crate::loader::Loader;
use crate::output::Output;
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

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    Json,
    Html,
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
        let sweeps = self.sweeps()?;
        if self.format == Format::Html {
            return Ok(write_sweep_html(&sweeps, out)?);
        }
        for (position, (name, sweep)) in sweeps.iter().enumerate() {
            if self.format == Format::Json {
                write_sweep_json(sweep, out)?;
                continue;
            }
            if sweeps.len() > 1 {
                crate::output::heading(out, position, name)?;
            }
            write_sweep_text(sweep, out)?;
        }
        Ok(())
    }

    fn sweeps(&self) -> Result<Vec<(String, Sweep)>, Failure> {
        let Range { name, from, to } = &self.vary;
        let refused = |error: WhatIfError| Problem::new(format!("--vary {name}: {error}")).help(error.help());
        let variation = Variation::new(name, from, to).map_err(|error| refused(error).usage())?;
        let (mut loader, mut sweeps) = (Loader::new(&self.planning), Vec::new());
        for path in &self.queries {
            let source = Source::read(path)?;
            match loader.jobs(&source, path) {
                Ok(jobs) => {
                    for job in jobs {
                        // For its errors and warnings.
                        job.plan()?;
                        let sweep = what_if(&job.query, &job.catalog, &job.settings, &variation);
                        sweeps.push((job.name, sweep.map_err(refused)?));
                    }
                }
                Err(failure) if read_recorded_plans(&source.text).is_err() => return Err(failure),
                Err(_) => {
                    for (position, review) in (1..).zip(reviews(&source, &self.planning)?) {
                        let sweep = what_if_recorded(&review, self.planning.given_hosts(), &variation);
                        sweeps.push((format!("{}, plan {position}", source.name), sweep.map_err(refused)?));
                    }
                }
            }
        }
        Ok(sweeps)
    }
}
