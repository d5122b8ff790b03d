//! The options of one call, and the workflows that take them.

use std::path::PathBuf;
use std::sync::Arc;

use planner::{
    BoundQuery, Dialect, Engine, Error, ErrorKind, EstimatorKind, Script, Search, Source, Summary, Target,
    Variation, Workload,
};
use pyo3::prelude::*;

use crate::catalog::Catalog;
use crate::job::{self, Interrupt};
use crate::results::{Outcome, Value};
use crate::{Input, Warning, raise, warnings};

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Options {
    engine: Option<Input>,
    hosts: Option<String>,
    search: Option<String>,
    estimator: Option<String>,
    target: Option<String>,
    dialect: Option<String>,
    set: Vec<(String, String)>,
    variables: Vec<(String, String)>,
}

/// A text with its name, or files and folders.
#[derive(FromPyObject)]
enum Inputs {
    Text(String, String),
    Paths(Vec<PathBuf>),
}

/// The results, and under `keep_going` the errors between them.
type Found<T> = (Vec<T>, Vec<Error>);

#[pyclass(frozen)]
pub struct Session(Arc<planner::Session>);

#[pymethods]
impl Session {
    #[new]
    fn new(catalog: Option<&Catalog>, options: Options) -> PyResult<Self> {
        let session = options.session().map_err(raise)?;
        Ok(Self(Arc::new(match catalog {
            Some(catalog) => session.with_catalog(catalog.0.clone()),
            None => session,
        })))
    }

    fn take_warnings(&self) -> Vec<Warning> {
        warnings(self.0.take_warnings())
    }

    fn plan(&self, py: Python<'_>, inputs: Inputs, keep_going: bool) -> PyResult<(Vec<Outcome>, Vec<PyErr>)> {
        let (plans, errors) = self.run(py, move |session, interrupt| {
            inputs.map_queries(session, interrupt, keep_going, |query| query.plan())
        })?;
        let plans = plans.into_iter().map(|plan| Outcome(Value::Plan(Arc::new(plan))));
        Ok((plans.collect(), errors.into_iter().map(raise).collect()))
    }

    /// The text, the JSON and the errors.
    fn summary(
        &self,
        py: Python<'_>,
        inputs: Inputs,
        keep_going: bool,
    ) -> PyResult<(String, String, Vec<PyErr>)> {
        let (queries, errors) = self.run(py, move |session, interrupt| match inputs {
            Inputs::Paths(paths) => {
                split(workload(paths, interrupt, keep_going).summaries(session), keep_going)
            }
            text => text.map_queries(session, interrupt, keep_going, |query| query.summary()),
        })?;
        let summary = Summary::from_iter(queries);
        Ok((summary.to_string(), summary.json(), errors.into_iter().map(raise).collect()))
    }

    fn review(
        &self,
        py: Python<'_>,
        inputs: Inputs,
        keep_going: bool,
    ) -> PyResult<(Vec<Outcome>, Vec<PyErr>)> {
        let (reviews, errors) = self.run(py, move |session, interrupt| match inputs {
            Inputs::Text(name, text) => Ok((session.review(&Source::new(&name, &text))?, Vec::new())),
            Inputs::Paths(paths) => {
                split(workload(paths, interrupt, keep_going).reviews(session), keep_going)
            }
        })?;
        let reviews = reviews.into_iter().map(|review| Outcome(Value::Review(Box::new(review))));
        Ok((reviews.collect(), errors.into_iter().map(raise).collect()))
    }

    /// The script or its diff, and the notes.
    fn hint(&self, py: Python<'_>, input: Input, diff: bool) -> PyResult<(String, Vec<String>)> {
        self.run(py, move |session, _| {
            let script = match input {
                Input::Text(name, text) => Script::new(&name, &text),
                Input::Path(path) => Script::read(path)?,
            };
            let hinted = session.hint(&script)?;
            let notes = hinted.notes.iter().map(ToString::to_string).collect();
            Ok((if diff { hinted.diff() } else { hinted.text }, notes))
        })
    }

    fn what_if(
        &self,
        py: Python<'_>,
        inputs: Inputs,
        name: &str,
        from: &str,
        to: &str,
    ) -> PyResult<Vec<Outcome>> {
        let variation = Variation::new(name, from, to).map_err(raise)?;
        self.run(py, move |session, interrupt| {
            let answers = match inputs {
                Inputs::Text(name, text) => session.what_if(&Source::new(&name, &text), &variation),
                Inputs::Paths(paths) => {
                    workload(paths, interrupt, false).what_ifs(session, &variation).collect()
                }
            };
            Ok(answers?.into_iter().map(|answer| Outcome(Value::WhatIf(answer))).collect())
        })
    }
}

impl Session {
    fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&planner::Session, Interrupt) -> planner::Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let session = self.0.clone();
        job::run(py, move |interrupt| work(&session, interrupt))
    }
}

fn split<T>(
    results: impl Iterator<Item = planner::Result<T>>,
    keep_going: bool,
) -> planner::Result<Found<T>> {
    let (mut values, mut errors) = (Vec::new(), Vec::new());
    for result in results {
        match result {
            Ok(value) => values.push(value),
            Err(error) if keep_going => errors.push(error),
            Err(error) => return Err(error),
        }
    }
    Ok((values, errors))
}

impl Inputs {
    fn map_queries<T: Send>(
        self,
        session: &planner::Session,
        interrupt: Interrupt,
        keep_going: bool,
        work: impl Fn(BoundQuery) -> planner::Result<T> + Sync,
    ) -> planner::Result<Found<T>> {
        match self {
            Self::Text(name, text) => {
                let (queries, stop_if_interrupted) =
                    (session.bind_each(&Source::new(&name, &text)), interrupt.progress());
                let queries = queries.into_iter().inspect(|_| stop_if_interrupted(0, 0));
                split(queries.map(|query| query.and_then(&work)), keep_going)
            }
            Self::Paths(paths) => {
                split(workload(paths, interrupt, keep_going).map_queries(session, work), keep_going)
            }
        }
    }
}

fn workload(paths: Vec<PathBuf>, interrupt: Interrupt, keep_going: bool) -> Workload {
    Workload::new(paths).keep_going(keep_going).with_progress(interrupt.progress())
}

impl Options {
    fn session(self) -> planner::Result<planner::Session> {
        let searches = [("greedy", Search::Greedy), ("global", Search::Global)];
        let estimators = [("impala", EstimatorKind::Impala), ("refined", EstimatorKind::Refined)];
        let targets = [("impala", Target::Impala), ("spark", Target::Spark)];
        let hosts = self.hosts.map(|hosts| {
            planner::parse_hosts(&hosts).map_err(|cause| {
                Error::new(ErrorKind::Setting, format!("`hosts` cannot be `{hosts}`: {cause}"))
            })
        });
        let session = planner::Session::new()
            .with_engine(self.engine.map(engine).transpose()?)
            .with_hosts(hosts.transpose()?)
            .with_search(choose("search", self.search, &searches)?)
            .with_estimator_kind(choose("estimator", self.estimator, &estimators)?)
            .with_target(choose("target", self.target, &targets)?)
            .with_dialect(choose("dialect", self.dialect, DIALECTS)?);
        let session =
            self.variables.iter().fold(session, |session, (name, value)| session.with_variable(name, value));
        Ok(self.set.iter().fold(session, |session, (name, value)| session.with_setting(name, value)))
    }
}

pub const DIALECTS: &[(&str, Dialect)] = &[
    ("impala", Dialect::Impala),
    ("spark", Dialect::Spark),
    ("duckdb", Dialect::DuckDb),
    ("datafusion", Dialect::DataFusion),
];

pub fn choose<T: Copy>(
    option: &str,
    given: Option<String>,
    values: &[(&str, T)],
) -> planner::Result<Option<T>> {
    let Some(given) = given else { return Ok(None) };
    let found = values.iter().find(|(name, _)| name.eq_ignore_ascii_case(&given));
    found.map(|&(_, value)| Some(value)).ok_or_else(|| {
        let names = Vec::from_iter(values.iter().map(|&(name, _)| name)).join(" or ");
        Error::new(ErrorKind::Setting, format!("`{option}` cannot be `{given}`: it takes {names}"))
    })
}

pub fn engine(input: Input) -> planner::Result<Engine> {
    match input {
        Input::Path(name_or_path) => planner::engine(name_or_path),
        text => planner::read_engine(&text.read()?),
    }
}
