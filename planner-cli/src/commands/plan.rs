//! `planner plan`

use std::io::Write;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use planner::Source;

use crate::output::{self, Output};
use crate::planning::Planning;
use crate::report::{self, Failure};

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
        let session = self.planning.session()?;
        report::prompt(&self.queries);
        let (mut page, mut position) = (Vec::new(), 0);
        for path in &self.queries {
            let queries = report::with_warnings(&session, session.bind(&Source::read_query(path)?))?;
            let is_one_of_several = self.queries.len() > 1 || queries.len() > 1;
            for query in queries {
                let planned = query.plan()?;
                report::warn(planned.warnings());
                match self.format {
                    Format::Json => out.write_all(planned.json()?.as_bytes())?,
                    Format::Dot => planned.document().write_dot(out)?,
                    Format::Html => page.push((query.name(), planned.document())),
                    Format::Text => {
                        if is_one_of_several {
                            output::heading(out, position, &query.name())?;
                        }
                        write!(out, "{planned}")?;
                        if self.why {
                            out.write_all(planned.why()?.as_bytes())?;
                        }
                    }
                }
                position += 1;
            }
        }
        if self.format == Format::Html {
            planner::write_html(&page, out)?;
        }
        Ok(())
    }
}
