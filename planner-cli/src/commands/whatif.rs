//! `planner whatif`

use std::path::PathBuf;

use clap::Args;
use planner::planner_io::sweep;
use planner::{Source, Variation};

use crate::output::{self, Format, Output};
use crate::planning::Planning;
use crate::report::{self, Failure};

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
        let variation = Variation::new(name, from, to).map_err(Failure::Usage)?;
        let (session, mut answers) = (self.planning.session()?, Vec::new());
        report::prompt(&self.queries);
        for path in &self.queries {
            for answer in report::with_warnings(&session, session.what_if(&Source::read(path)?, &variation))?
            {
                report::warn(answer.warnings.clone());
                answers.push(answer);
            }
        }
        match self.format {
            Format::Text => output::write_each(out, answers.iter().map(|answer| (&answer.name, answer)))?,
            Format::Json => answers.iter().try_for_each(|answer| sweep::write_json(&answer.sweep, out))?,
            Format::Html => {
                sweep::write_html(&Vec::from_iter(answers.into_iter().map(|it| (it.name, it.sweep))), out)?;
            }
        }
        Ok(())
    }
}
