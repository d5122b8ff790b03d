//! Reviews the plans that an engine recorded.

use std::fmt;
use std::path::Path;

use planner_core::{Catalog, Search, Settings};
use planner_io::{PlanDocument, write_ranking, write_review_text};
use planner_review::{BetterPlan, RecordedPlan, Review};
use planner_sql::write_sql;

use crate::plan::written;
use crate::recorded::{self, Input};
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
    /// For the first review of a log, the table of all of them.
    ranking: Option<String>,
}

impl ReviewedPlan {
    /// Whether it is the worst or the slowest query of a log, and so speaks for the log.
    pub fn leads_log(&self) -> bool {
        self.ranking.is_some()
    }

    /// Whether it is a later query of a log with nothing to act on, of which the log's ranking says enough.
    pub fn is_minor(&self) -> bool {
        let has_ended_well =
            self.review.plan.execution.as_ref().is_some_and(|execution| !execution.has_failed);
        has_ended_well && !self.leads_log() && self.review.worst_problem().is_none()
    }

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
        f.write_str(&written(|out| write_review_text(&self.review, out)))?;
        f.write_str(self.ranking.as_deref().unwrap_or_default())
    }
}

impl Session {
    /// Reviews each plan in a source. With a catalog, it also looks for a better plan of each one's query.
    /// The queries of an event log come worst first.
    pub fn review(&self, source: &Source) -> Result<Vec<ReviewedPlan>> {
        let plans = planner_review::read_plans(source.text()).map_err(|error| {
            source.error(ErrorKind::RecordedPlan, error.into()).with_help(mistaken::for_impala_plan(source))
        })?;
        self.review_with_catalog(source, plans)
    }

    fn review_with_catalog(&self, source: &Source, plans: Vec<RecordedPlan>) -> Result<Vec<ReviewedPlan>> {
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

    /// Reviews each plan in a file, or in the folder of a rolling event log. A log is streamed, whatever its size.
    pub fn review_file(&self, path: impl AsRef<Path>) -> Result<Vec<ReviewedPlan>> {
        self.review_with_progress(path.as_ref(), &|_, _| ())
    }

    pub(crate) fn review_with_progress(
        &self,
        path: &Path,
        progress: &dyn Fn(u64, u64),
    ) -> Result<Vec<ReviewedPlan>> {
        match recorded::open(path, progress)? {
            Input::Text(source) => self.review(&source),
            Input::Log(source, plans) => self.review_with_catalog(&source, plans),
        }
    }

    /// Reviews and names each plan, with the session's settings over the options that its text shows.
    pub(crate) fn review_plans(
        &self,
        source: &Source,
        plans: Vec<RecordedPlan>,
    ) -> Result<Vec<ReviewedPlan>> {
        let (file, is_alone) = (source.name(), plans.len() == 1);
        if plans.is_empty() {
            self.warn([Diagnostic::ignored(format!(
                "{file}: nothing to change, as no SQL execution in this log has a join"
            ))]);
        }
        let reviews = (1..).zip(plans).map(|(statement, mut plan)| {
            let name = match (&plan.execution, plan.line) {
                (Some(execution), _) => format!("{file}, execution {}", execution.id),
                _ if is_alone => file.to_owned(),
                (None, Some(line)) => format!("{file}, plan {statement} (line {line})"),
                (None, None) => format!("{file}, plan {statement}"),
            };
            let mut settings = Settings::default();
            settings.options = planner_review::recorded_options(&plan);
            let settings = self.apply(settings)?;
            plan.engine = settings.engine;
            let review = planner_review::review(plan, self.given_hosts(), settings.options);
            Ok(ReviewedPlan { name, review, file: file.to_owned(), statement, ranking: None })
        });
        let mut reviews = reviews.collect::<Result<Vec<_>>>()?;
        if reviews.iter().any(|it| it.review.plan.execution.is_some()) {
            reviews.sort_by(|a, b| planner_review::rank(&a.review, &b.review));
            let ranking =
                written(|out| write_ranking(&Vec::from_iter(reviews.iter().map(|it| &it.review)), out));
            reviews[0].ranking = Some(ranking);
        }
        Ok(reviews)
    }

    /// A better plan, or else a sentence that says why there is none. The review stands either way.
    fn better_plan(&self, review: &Review, catalog: &Catalog) -> Result<BetterPlan, String> {
        let failed = |cause: &dyn fmt::Display| format!("No better plan was sought: {cause}.");
        let sql = review.plan.sql.as_deref().ok_or_else(|| failed(&"the input lacks the SQL"))?;
        let statements = planner_sql::parse(sql, catalog).map_err(|error| failed(&error.message))?;
        let query = &statements.last().ok_or_else(|| failed(&"the statement is no query"))?.query;
        let candidate = planner_review::better_plan(review, query, self.given_hosts(), &self.planner)
            .map_err(|error| failed(&error))?
            .ok_or("With this catalog, the global search finds no clearly better plan.")?;
        let written = write_sql(&candidate.plan, review.engine.language.dialect, None)
            .map_err(|error| failed(&error))?;
        Ok(BetterPlan { comparison: candidate.comparison, sql: written.to_string() })
    }
}
