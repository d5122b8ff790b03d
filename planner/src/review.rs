//! Reviews the plans that an engine recorded.

use std::fmt;
use std::path::Path;

use planner_core::{Catalog, Search, Settings};
use planner_io::{PlanDocument, write_review_text};
use planner_review::{BetterPlan, RecordedPlan, Review};
use planner_sql::{Dialect, write_sql};

use crate::plan::written;
use crate::{Diagnostic, ErrorKind, Result, Session, Source, mistaken};

/// A recorded plan with what went wrong in it. It displays as `planner review` prints it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReviewedPlan {
    /// Its file, and its position if the file holds several.
    pub name: String,
    /// The findings and the verdict.
    pub review: Review,
    file: String,
    statement: usize,
}

impl ReviewedPlan {
    /// The plan with its findings, to be written as JSON or HTML.
    pub fn document(&self) -> PlanDocument {
        PlanDocument::from(&self.review).with_source(&self.file, self.statement)
    }

    /// The document as one line of JSON.
    pub fn json(&self) -> String {
        written(|out| self.document().write_json(out))
    }

    /// A page that draws the plan with its findings.
    pub fn html(&self) -> String {
        written(|out| self.document().write_html(&self.name, out))
    }
}

impl fmt::Display for ReviewedPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&written(|out| write_review_text(&self.review, out)))
    }
}

impl Session {
    /// Reviews each plan in a source. With a catalog, it also looks for a better plan of each one's query.
    pub fn review(&self, source: &Source) -> Result<Vec<ReviewedPlan>> {
        let plans = planner_review::read_plans(source.text()).map_err(|error| {
            source.error(ErrorKind::RecordedPlan, error.into()).with_help(mistaken::for_impala_plan(source))
        })?;
        let mut reviews = self.review_plans(source, plans)?;
        let mut global = Settings::default();
        global.search = Search::Global;
        let Some(catalog) = self.own_catalog(&global)? else {
            let ignored = |set| Diagnostic::ignored(format!("{set} has no effect without --catalog"));
            self.warn(self.statistics().map(ignored));
            return Ok(reviews);
        };
        for ReviewedPlan { review, .. } in &mut reviews {
            match self.better_plan(review, &catalog) {
                Ok(better) => planner_review::recommend(review, better),
                Err(why_not) => review.caveats.push(why_not),
            }
        }
        Ok(reviews)
    }

    /// Reviews each plan in a file.
    pub fn review_file(&self, path: impl AsRef<Path>) -> Result<Vec<ReviewedPlan>> {
        self.review(&Source::read(path)?)
    }

    /// Reviews and names each plan, with the session's settings over the options that its text shows.
    pub(crate) fn review_plans(
        &self,
        source: &Source,
        plans: Vec<RecordedPlan>,
    ) -> Result<Vec<ReviewedPlan>> {
        let (file, is_alone) = (source.name(), plans.len() == 1);
        let reviews = (1..).zip(plans).map(|(statement, plan)| {
            let name = match plan.line {
                _ if is_alone => file.to_owned(),
                Some(line) => format!("{file}, plan {statement} (line {line})"),
                None => format!("{file}, plan {statement}"),
            };
            let mut settings = Settings::default();
            settings.options = planner_review::recorded_options(&plan);
            let review = planner_review::review(plan, self.given_hosts(), self.apply(settings)?.options);
            Ok(ReviewedPlan { name, review, file: file.to_owned(), statement })
        });
        reviews.collect()
    }

    /// A better plan, or else a sentence that says why there is none. The review stands either way.
    fn better_plan(&self, review: &Review, catalog: &Catalog) -> Result<BetterPlan, String> {
        let failed = |cause: &dyn fmt::Display| format!("No better plan was sought: {cause}.");
        let sql = review
            .plan
            .sql
            .as_deref()
            .ok_or_else(|| failed(&"the text lacks the SQL, which a profile has"))?;
        let statements = planner_sql::parse(sql, catalog).map_err(|error| failed(&error.message))?;
        let query = &statements.last().ok_or_else(|| failed(&"the statement is no query"))?.query;
        let candidate = planner_review::better_plan(review, query, self.given_hosts(), &self.planner)
            .map_err(|error| failed(&error))?
            .ok_or("With this catalog, the global search finds no clearly better plan.")?;
        let written = write_sql(&candidate.plan, Dialect::Impala, None).map_err(|error| failed(&error))?;
        Ok(BetterPlan { comparison: candidate.comparison, sql: written.to_string() })
    }
}
