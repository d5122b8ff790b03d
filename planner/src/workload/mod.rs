//! Many files at once: on all cores, with the results in the order of the inputs.

mod files;
mod results;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use itertools::Either;
use planner_review::EventLog;

use self::files::{Wanted, files};
pub use self::results::Results;
use crate::recorded::{self, Input};
use crate::{
    BoundQuery, HintedScript, QuerySummary, Result, ReviewedPlan, Script, Session, Source, Variation, WhatIf,
};

/// Files and folders to work through.
///
/// ```
/// use planner::{Session, Workload};
///
/// let session = Session::new().with_catalog_file("../examples/tpch-sf1.json");
/// let workload = Workload::new(["../examples/tpch-q03.sql", "no-such.sql"]).keep_going(true);
/// let plans: Vec<_> = workload.map_queries(&session, |query| query.plan()).collect();
/// assert!(matches!(plans[..], [Ok(_), Err(_)]));
/// ```
#[must_use]
pub struct Workload {
    paths: Vec<PathBuf>,
    keep_going: bool,
    threads: Option<NonZeroUsize>,
    progress: Arc<dyn Fn(u64, u64) + Send + Sync>,
}

impl Workload {
    /// Each path is a file, `-` for standard input, or a folder, which stands for the fitting files in and below it.
    pub fn new(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        let paths = paths.into_iter().map(Into::into).collect();
        Self { paths, keep_going: false, threads: None, progress: Arc::new(|_, _| ()) }
    }

    /// Whether results go on after an error. If not, a file with a bad statement gives only its first error.
    pub fn keep_going(self, keep_going: bool) -> Self {
        Self { keep_going, ..self }
    }

    /// The threads that work; by default one for each core.
    pub fn with_threads(self, threads: impl Into<Option<NonZeroUsize>>) -> Self {
        Self { threads: threads.into(), ..self }
    }

    /// `progress` is told the steps that are done, and the steps that are known so far. Those of a lone event log are
    /// its bytes.
    pub fn with_progress(self, progress: impl Fn(u64, u64) + Send + Sync + 'static) -> Self {
        Self { progress: Arc::new(progress), ..self }
    }

    /// Binds each query of the `.sql`, `.hql` and graph files, and gives it to `work`.
    pub fn map_queries<'a, T: Send + 'a>(
        self,
        session: &'a Session,
        work: impl Fn(BoundQuery) -> Result<T> + Sync + 'a,
    ) -> Results<'a, T> {
        self.run(session, Wanted::Queries, |path| Ok(session.bind_each(&Source::read_query(path)?)), work)
    }

    /// Tunes the joins of each `.sql` and `.hql` file. It writes none.
    pub fn hints(self, session: &Session) -> Results<'_, HintedScript> {
        self.run(
            session,
            Wanted::Scripts,
            |path| Ok(vec![Script::read(path)]),
            |script| session.hint(&script),
        )
    }

    /// What each query costs, to be collected into a [`Summary`](crate::Summary).
    pub fn summaries(self, session: &Session) -> Results<'_, QuerySummary> {
        // The global search reads them, whichever search the session has.
        session.reads_samples.store(true, Relaxed);
        self.map_queries(session, |query| query.summary())
    }

    /// Reviews each plan of the plans, profiles and logs.
    pub fn reviews(self, session: &Session) -> Results<'_, ReviewedPlan> {
        let progress = self.log_progress();
        let open = move |path: &Path| {
            Ok(session.review_with_progress(path, &*progress)?.into_iter().map(Ok).collect())
        };
        self.run(session, Wanted::RecordedPlans, open, Ok)
    }

    /// Varies each query, and each recorded plan in a file that is named itself.
    pub fn what_ifs<'a>(self, session: &'a Session, variation: &'a Variation) -> Results<'a, WhatIf> {
        let progress = self.log_progress();
        let open = move |path: &Path| {
            let source = match recorded::open(path, &*progress)? {
                Input::Text(source) => source,
                Input::Log(source, plans) => {
                    let answers = session.vary_plans(&source, plans, variation)?;
                    return Ok(answers.into_iter().map(|answer| Ok(Either::Right(answer))).collect());
                }
            };
            let queries = session.bind_each(&source);
            if queries.iter().all(Result::is_err)
                && let Some(answers) = session.what_if_recorded(&source, variation)
            {
                return Ok(answers?.into_iter().map(|answer| Ok(Either::Right(answer))).collect());
            }
            Ok(queries.into_iter().map(|query| query.map(Either::Left)).collect())
        };
        self.run(session, Wanted::Queries, open, |job| job.either(|query| query.what_if(variation), Ok))
    }

    fn log_progress(&self) -> Arc<dyn Fn(u64, u64) + Send + Sync> {
        match &self.paths[..] {
            [path] if EventLog::at(path).is_some() => self.progress.clone(),
            _ => Arc::new(|_, _| ()),
        }
    }

    fn run<'a, J: Send + 'a, T: Send + 'a>(
        mut self,
        session: &'a Session,
        wanted: Wanted,
        open: impl Fn(&Path) -> Result<Vec<Result<J>>> + Sync + 'a,
        work: impl Fn(J) -> Result<T> + Sync + 'a,
    ) -> Results<'a, T> {
        let files = self.paths.drain(..).flat_map(|path| files(path, wanted)).collect();
        Results::new(self, session, files, open, work)
    }
}

impl std::fmt::Debug for Workload {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Workload").field("paths", &self.paths).finish_non_exhaustive()
    }
}
