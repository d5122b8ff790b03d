//! `planner review`

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use planner_core::internal::recorded::{self, BetterPlan};
use planner_core::{Catalog, Settings};
use planner_dist::internal::{better_plan, recommend, recorded_options};
use planner_io::internal::{read_recorded_plans, review_document, write_html, write_review_text};
use planner_sql::{Dialect, write_sql};

use crate::failure::Failure;
use crate::loader::Loader;
use crate::output::{self, Output};
use crate::planning::{self, Planning};
use crate::source::Source;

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
    set: Vec<(String, String)>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    Json,
    Html,
}

impl Review {
    pub fn run(self, out: &mut Output) -> Result<(), Failure> {
        let mut flags = Planning::searching_globally();
        (flags.hosts, flags.set) = (self.hosts, self.set);
        let source = Source::read(&self.file)?;
        let mut reviews = reviews(&source, &flags)?;
        if let Some(path) = &self.catalog {
            let catalog = Loader::new(&flags).catalog(path)?;
            for review in &mut reviews {
                match search(review, &catalog, flags.given_hosts()) {
                    Ok(better) => recommend(review, better),
                    Err(why_not) => review.caveats.push(why_not),
                }
            }
        }
        let name = |position: usize, review: &recorded::Review| match review.plan.line {
            _ if reviews.len() == 1 => source.name.to_string(),
            Some(line) => format!("{}, plan {} (line {line})", source.name, position + 1),
            None => format!("{}, plan {}", source.name, position + 1),
        };
        let mut page = Vec::new();
        for (position, review) in reviews.iter().enumerate() {
            match self.format {
                Format::Json => review_document(review).write_json(out)?,
                Format::Html => page.push((name(position, review), review_document(review))),
                Format::Text => {
                    if reviews.len() > 1 {
                        output::heading(out, position, &name(position, review))?;
                    }
                    write_review_text(review, out)?;
                }
            }
        }
        if self.format == Format::Html {
            write_html(&page, out)?;
        }
        Ok(())
    }
}

/// Reviews each plan of a paste, with the flags put over the options that its text shows.
pub fn reviews(source: &Source, flags: &Planning) -> Result<Vec<recorded::Review>, Failure> {
    let plans = read_recorded_plans(&source.text).map_err(|error| source.blame(error))?;
    let review = |plan| {
        let mut settings = Settings::default();
        settings.options = recorded_options(&plan);
        flags.apply(&mut settings)?;
        Ok(planner_dist::internal::review(plan, flags.given_hosts(), settings.options))
    };
    plans.into_iter().map(review).collect()
}

/// A better plan, or else a sentence that says why there is none. The review stands either way.
fn search(review: &recorded::Review, catalog: &Catalog, hosts: Option<u32>) -> Result<BetterPlan, String> {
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
