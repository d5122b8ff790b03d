//! `planner diff`

use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use clap::builder::PossibleValuesParser;
use planner::{DEFAULT_TOLERANCE, DiffStatus, Source};

use crate::output::Output;
use crate::report::{self, Failure, Gate};

const EXAMPLES: &str = "Example:
  planner plan queries/ --catalog catalog.json --format json > new.json
  planner diff old.json new.json --fail-on regression";

/// Compare two outputs of `plan --format json`, query by query
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Diff {
    /// The plans before a change; `-` is standard input
    old: PathBuf,
    /// The plans after it
    new: PathBuf,
    /// How to print the differences
    #[arg(long, default_value = "text", value_parser = ["text", "json"], ignore_case = true)]
    format: String,
    /// Exit 3 on a query of one of these kinds; `regression` is a clearly worse plan
    #[arg(long, value_name = "WHAT,...", value_delimiter = ',', ignore_case = true, value_parser = statuses())]
    fail_on: Vec<String>,
    /// The growth in bytes or memory beyond which a plan is clearly worse
    #[arg(long, value_name = "PERCENT", default_value_t = 100.0 * DEFAULT_TOLERANCE, value_parser = percent)]
    tolerance: f64,
}

fn statuses() -> PossibleValuesParser {
    let differing = DiffStatus::ALL.iter().filter(|&&status| status != DiffStatus::Unchanged);
    PossibleValuesParser::new(differing.map(|status| status.name()))
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let percent = text.trim_end_matches('%').parse().ok();
    percent
        .filter(|percent: &f64| percent.is_finite() && *percent >= 0.0)
        .ok_or("it takes a number from 0 up")
}

impl Diff {
    pub fn run(self, out: &mut Output) -> Result<(), Failure> {
        report::prompt(&[&self.old, &self.new]);
        let diff = planner::diff(&Source::read(self.old)?, &Source::read(self.new)?, self.tolerance / 100.0)?;
        let mut gate = Gate::new(self.fail_on);
        for query in &diff.queries {
            gate.see(query.status.name());
            if !query.changes.is_empty() && query.status != DiffStatus::Changed {
                gate.see(DiffStatus::Changed.name());
            }
        }
        let text = if self.format.eq_ignore_ascii_case("json") { diff.json() } else { diff.to_string() };
        // A reader that stops early, such as `head`, must not hide a regression.
        let written = out.write_all(text.as_bytes());
        gate.check()?;
        Ok(written?)
    }
}
