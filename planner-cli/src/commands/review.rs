//! `planner review`

use std::path::PathBuf;

use clap::Args;
use planner_core::Catalog;
use planner_io::internal::{review_document, write_html, write_review_text};
use planner_review::{BetterPlan, better_plan, read_plans, recommend};
use planner_sql::{Dialect, write_sql};

use crate::failure::{Failure, Problem};
use crate::loader::Loader;
use crate::output::{self, Format, Output};
use crate::planning::{self, Assignment, Planning};
use crate::source::Source;
use crate::{mistaken, pasted};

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
    #[arg(long, value_name = "N", value_parser = planning::hosts)]
    hosts: Option<u32>,
    /// A query option that the text does not show (mt_dop=12), or a statistic of the catalog; repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = planning::assignment)]
    set: Vec<Assignment>,
}

impl Review {
    pub fn run(self, out: &mut Output) -> Result<(), Failure> {
        let flags = Planning::searching_globally(self.hosts, self.set);
        let source = Source::read(&self.file)?;
        let plans = read_plans(&source.text)
            .map_err(|error| source.blame(error.into()).maybe_help(mistaken::for_impala_plan(&source)))?;
        let mut reviews = pasted::reviews(&source, plans, &flags)?;
        if let Some(path) = &self.catalog {
            let catalog = Loader::new(&flags).catalog(path)?;
            for (_, review) in &mut reviews {
                match search(review, &catalog, flags.given_hosts()) {
                    Ok(better) => recommend(review, better),
                    Err(why_not) => review.caveats.push(why_not),
                }
            }
        } else {
            for statistic in flags.statistics() {
                Problem::new(format!("{statistic} has no effect without --catalog")).warn();
            }
        }
        let documents = || reviews.iter().map(|(name, review)| (name.clone(), review_document(review)));
        match self.format {
            Format::Text => output::write_each(out, &reviews, write_review_text)?,
            Format::Json => documents().try_for_each(|(_, document)| document.write_json(out))?,
            Format::Html => write_html(&Vec::from_iter(documents()), out)?,
        }
        Ok(())
    }
}

/// A better plan, or else a sentence that says why there is none. The review stands either way.
fn search(
    review: &planner_review::Review,
    catalog: &Catalog,
    hosts: Option<u32>,
) -> Result<BetterPlan, String> {
    let failed = |cause: &dyn std::fmt::Display| format!("No better plan was sought: {cause}.");
    let sql =
        review.plan.sql.as_deref().ok_or_else(|| failed(&"the text lacks the SQL, which a profile has"))?;
    let statements = planner_sql::parse(sql, catalog).map_err(|error| failed(&error.message))?;
    let statement = statements.last().ok_or_else(|| failed(&"the statement is no query"))?;
    let candidate = better_plan(review, &statement.query, hosts).map_err(|error| failed(&error))?;
    let candidate = candidate.ok_or("With this catalog, the global search finds no clearly better plan.")?;
    let written = write_sql(&candidate.plan, Dialect::Impala, None).map_err(|error| failed(&error))?;
    Ok(BetterPlan { comparison: candidate.comparison, sql: written.to_string() })
}
