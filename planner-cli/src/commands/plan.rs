//! `planner plan`

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use planner_core::plan::DistributedPlan;
use planner_core::{Limit, Search};
use planner_dist::internal::{changes, impalas_plan};
use planner_io::PlanDocument;
use planner_io::internal::{Comparison, write_html};

use crate::failure::{Failure, Problem};
use crate::loader::{Job, Loader};
use crate::output::{self, Output};
use crate::planning::Planning;

const EXAMPLES: &str = "Examples:
  planner plan query.sql --catalog catalog.json --hosts 20 --why
  planner plan graph.json --set orders.rows=1e9 --format html > plan.html";

/// Print the distributed plan of each query
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Plan {
    /// SQL or a JSON query graph; `-` is standard input
    #[arg(required = true, value_name = "QUERY")]
    queries: Vec<PathBuf>,
    /// Add to the text the arithmetic behind each join's mode and each estimate
    #[arg(long)]
    why: bool,
    /// How to print the plans
    #[arg(long, default_value = "text", ignore_case = true)]
    format: Format,
    #[command(flatten)]
    planning: Planning,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    Json,
    Dot,
    Html,
}

impl Plan {
    pub fn run(self, out: &mut Output) -> Result<(), Failure> {
        let mut loader = Loader::new(&self.planning);
        let (mut page, mut position) = (Vec::new(), 0);
        for path in &self.queries {
            let jobs = loader.load(path)?;
            let is_one_of_several = self.queries.len() > 1 || jobs.len() > 1;
            for job in jobs {
                let planned = job.plan()?;
                let document = PlanDocument::from(&planned);
                match self.format {
                    Format::Json => {
                        check_placements(&job, &planned)?;
                        document.write_json(out)?;
                    }
                    Format::Dot => document.write_dot(out)?,
                    Format::Html => page.push((job.name, document)),
                    Format::Text => {
                        if is_one_of_several {
                            output::heading(out, position, &job.name)?;
                        }
                        document.write_text(out)?;
                        if self.why {
                            write_why(&job, &planned, &document, out)?;
                        }
                    }
                }
                position += 1;
            }
        }
        if self.format == Format::Html {
            write_html(&page, out)?;
        }
        Ok(())
    }
}

fn check_placements(job: &Job, planned: &DistributedPlan) -> Result<(), Problem> {
    let placements = planned.fragments.iter().map(|fragment| fragment.parallelism.hosts as usize).sum();
    let help = "JSON lists every host of every fragment: use fewer hosts, or another format";
    Limit::PLACEMENTS.check(placements).map_err(|error| Problem::about(&job.name, error).help(help))
}

fn write_why(
    job: &Job,
    planned: &DistributedPlan,
    ours: &PlanDocument,
    out: &mut Output,
) -> Result<(), Failure> {
    ours.write_why(out)?;
    if job.settings.search == Search::Global {
        let impalas = impalas_plan(&job.query, &job.settings).map_err(|error| job.blame(&error))?;
        let changes = changes(&impalas, planned);
        Comparison { ours, impalas: &PlanDocument::from(&impalas), changes: &changes }.write_text(out)?;
    }
    Ok(())
}
