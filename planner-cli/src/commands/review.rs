//! `planner review`

use std::path::PathBuf;

use clap::Args;
use planner::{Source, parse_hosts};

use crate::output::{self, Format, Output};
use crate::planning::{self, Planning};
use crate::report::{self, Failure};

const EXAMPLES: &str = "Examples:
  planner review profile.txt
  impala-shell -q 'EXPLAIN SELECT ...' | planner review --hosts 20";

/// Say what went wrong in an Impala EXPLAIN or profile, and what to do
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Review {
    /// An EXPLAIN, a text or JSON profile, or a shell log; `-` is standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// How to print the reviews
    #[arg(long, default_value = "text", ignore_case = true)]
    format: Format,
    /// Tables and statistics, to look for a better plan of a profile's query
    #[arg(long, value_name = "FILE")]
    catalog: Option<PathBuf>,
    /// Executor hosts, for a text that does not show them
    #[arg(long, value_name = "N", value_parser = parse_hosts)]
    hosts: Option<u32>,
    /// A query option that the text does not show (mt_dop=12), or a statistic of the catalog; repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = planning::assignment)]
    set: Vec<(String, String)>,
}

impl Review {
    pub fn run(self, out: &mut Output) -> Result<(), Failure> {
        let Self { file, format, catalog, hosts, set } = self;
        let session = Planning { catalog, hosts, set, ..Planning::default() }.session()?;
        report::prompt(&[&file]);
        let reviews = report::with_warnings(&session, session.review(&Source::read(file)?))?;
        let mut documents = reviews.iter().map(|review| (review.name.clone(), review.document()));
        match format {
            Format::Text => output::write_each(out, reviews.iter().map(|review| (&review.name, review)))?,
            Format::Json => documents.try_for_each(|(_, document)| document.write_json(out))?,
            Format::Html => planner::write_html(&Vec::from_iter(documents), out)?,
        }
        Ok(())
    }
}
