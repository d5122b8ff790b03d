//! `planner plan`

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use planner_io::PlanDocument;

use crate::failure::Failure;
use crate::loader::Loader;
use crate::output::Output;
use crate::planning::Planning;

/// Print the distributed plan of each query
#[derive(Args)]
#[command(after_help = "Example:\n  planner plan query.sql --catalog catalog.json --hosts 20 --why")]
pub struct Plan {
    /// SQL or a JSON query graph; `-` is standard input
    #[arg(required = true, value_name = "QUERY")]
    queries: Vec<PathBuf>,
    /// How to print it
    #[arg(long, default_value = "json", ignore_case = true)]
    format: Format,
    #[command(flatten)]
    planning: Planning,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Json,
}

impl Plan {
    pub fn run(self, out: &mut Output) -> Result<(), Failure> {
        let mut loader = Loader::new(&self.planning);
        for path in &self.queries {
            for job in loader.load(path)? {
                let document = PlanDocument::from(&job.plan()?);
                match self.format {
                    Format::Json => document.write_json(out)?,
                }
            }
        }
        Ok(())
    }
}
