//! What queries are planned with.

use std::fmt::{self, Display};
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use planner_core::{Catalog, Dialect, Engine, EstimatorKind, Limit, Search, SettingError, Settings, Target};
use planner_dist::{CostModel, Estimator, Planner};

use crate::load::{CatalogCache, CatalogSource};
use crate::{Diagnostic, Error, ErrorKind, Result};

/// A catalog and settings, for any number of queries on any number of threads.
///
/// Each `with_` method stands for a flag of the command. Those that take an `Option` leave the setting open on
/// `None`, to a query graph's own or to the default. A `SET` statement in SQL wins over them all.
#[derive(Debug, Default)]
#[must_use]
pub struct Session {
    pub(crate) catalog: Option<CatalogSource>,
    /// `None` is not Impala: SQL is then read as Impala's, whatever the target and the dialect.
    pub(crate) engine: Option<Arc<Engine>>,
    pub(crate) dialect: Option<Dialect>,
    hosts: Option<u32>,
    pub(crate) assignments: Vec<Assignment>,
    pub(crate) variables: Vec<(String, String)>,
    pub(crate) estimator: Option<EstimatorKind>,
    pub(crate) search: Option<Search>,
    pub(crate) target: Option<Target>,
    /// One for all queries, since it keeps what it learns of their tables.
    pub(crate) planner: Planner,
    /// Whether a catalog is read whole even where the settings do not call for it.
    pub(crate) reads_samples: AtomicBool,
    pub(crate) catalogs: CatalogCache,
    pub(crate) warnings: Arc<Mutex<Vec<Diagnostic>>>,
}

impl Session {
    /// The defaults: Impala 4.0 on three hosts, and no tables.
    pub fn new() -> Self {
        Self::default()
    }

    /// Tables and statistics. They win over a query graph's own.
    pub fn with_catalog(self, catalog: Catalog) -> Self {
        Self { catalog: Some(CatalogSource::Value(catalog)), catalogs: CatalogCache::default(), ..self }
    }

    /// The same from a file, which is read once, when it is first needed.
    pub fn with_catalog_file(self, path: impl Into<PathBuf>) -> Self {
        Self { catalog: Some(CatalogSource::File(path.into())), catalogs: CatalogCache::default(), ..self }
    }

    /// The engine: how SQL is read, what a plan must respect, and which dialect is written.
    pub fn with_engine(self, engine: impl Into<Option<Engine>>) -> Self {
        Self { engine: engine.into().map(Arc::new), ..self }
    }

    /// The dialect that is written, in place of the engine's. Without an engine, Spark's makes Spark the target.
    pub fn with_dialect(self, dialect: impl Into<Option<Dialect>>) -> Self {
        Self { dialect: dialect.into(), ..self }
    }

    /// The executor hosts of the cluster.
    pub fn with_hosts(self, hosts: impl Into<Option<u32>>) -> Self {
        Self { hosts: hosts.into(), ..self }
    }

    /// A query option such as `mt_dop`, or a statistic such as `orders.rows`. It is checked when it is used.
    pub fn with_setting(mut self, name: &str, value: impl Display) -> Self {
        let value = value.to_string().trim().to_owned();
        self.assignments.push(Assignment { name: name.trim().to_owned(), value });
        Self { catalogs: CatalogCache::default(), ..self }
    }

    /// A value for `${name}` and `${var:name}` in SQL, to plan with. Written SQL keeps the variable.
    pub fn with_variable(mut self, name: &str, value: impl Display) -> Self {
        self.variables.push((name.to_owned(), value.to_string()));
        self
    }

    /// The built-in estimator.
    pub fn with_estimator_kind(self, estimator: impl Into<Option<EstimatorKind>>) -> Self {
        Self { estimator: estimator.into(), ..self }
    }

    /// How join orders and modes are chosen.
    pub fn with_search(self, search: impl Into<Option<Search>>) -> Self {
        Self { search: search.into(), ..self }
    }

    /// The engine whose abilities and costs the plan must respect. SQL is read and written as before.
    pub fn with_target(self, target: impl Into<Option<Target>>) -> Self {
        Self { target: target.into(), ..self }
    }

    /// Adds an estimator, which is asked before the built-in one.
    pub fn with_estimator(self, estimator: impl Estimator + 'static) -> Self {
        Self { planner: self.planner.with_estimator(estimator), reads_samples: true.into(), ..self }
    }

    /// Lets a cost model choose the mode of each hash join that has a choice and no hint.
    pub fn with_cost_model(self, cost_model: impl CostModel + 'static) -> Self {
        Self { planner: self.planner.with_cost_model(cost_model), ..self }
    }

    /// The warnings about catalogs and settings since the last call. Those about a plan are in the plan.
    pub fn take_warnings(&self) -> Vec<Diagnostic> {
        std::mem::take(&mut locked(&self.warnings))
    }

    /// Threads add warnings in no fixed order.
    pub(crate) fn sort_warnings(&self) {
        locked(&self.warnings).sort_by(|a, b| a.message.cmp(&b.message));
    }

    pub(crate) fn warn(&self, warnings: impl IntoIterator<Item = Diagnostic>) {
        locked(&self.warnings).extend(warnings);
    }

    /// Puts the session's settings over `settings`.
    pub(crate) fn apply(&self, mut settings: Settings) -> Result<Settings> {
        for set in self.assignments.iter().filter(|set| !set.is_statistic()) {
            if set.is_hosts() {
                let hosts = parse_hosts(&set.value);
                settings.hosts = hosts.map_err(|cause| Error::about(ErrorKind::Setting, set, cause))?;
            } else {
                settings.options.set(&set.name, &set.value).map_err(|error| set.error(&error))?;
            }
        }
        settings.hosts = self.hosts.unwrap_or(settings.hosts);
        settings.estimator = self.estimator.or(settings.estimator);
        settings.search = self.search.unwrap_or(settings.search);
        let implied =
            (self.engine.is_none() && self.dialect == Some(Dialect::Spark)).then_some(Target::Spark);
        settings.target = self.target.or(implied).unwrap_or(settings.target);
        settings.engine = match (&self.engine, self.target) {
            (Some(named), Some(target)) => {
                let mut engine = target.engine().clone();
                engine.language.dialect = named.language.dialect;
                Some(Arc::new(engine))
            }
            (named, _) => named.clone(),
        };
        Ok(settings)
    }

    /// The hosts, if the session gives them.
    pub(crate) fn given_hosts(&self) -> Option<u32> {
        self.hosts.or_else(|| parse_hosts(&self.assignments.iter().rfind(|set| set.is_hosts())?.value).ok())
    }

    pub(crate) fn statistics(&self) -> impl Iterator<Item = &Assignment> {
        self.assignments.iter().filter(|set| set.is_statistic())
    }
}

/// Reads a number of hosts.
///
/// # Errors
///
/// Says what it takes.
pub fn parse_hosts(text: &str) -> Result<u32, String> {
    let hosts = text.trim().parse().ok().filter(|&hosts| hosts > 0 && hosts as usize <= Limit::HOSTS.most);
    hosts.ok_or_else(|| format!("it takes a whole number from 1 to {}", Limit::HOSTS.most))
}

/// What these mutexes guard is whole between any two statements, so a panic elsewhere does not spoil it.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// One `--set`.
#[derive(Clone, Debug)]
pub(crate) struct Assignment {
    pub name: String,
    pub value: String,
}

impl Assignment {
    fn is_statistic(&self) -> bool {
        self.name.contains('.')
    }

    fn is_hosts(&self) -> bool {
        self.name.eq_ignore_ascii_case("hosts")
    }

    pub fn error(&self, error: &SettingError) -> Error {
        let forms = "--set takes the options that decide a plan, and statistics such as TABLE.rows or TABLE.COLUMN.ndv";
        let forms = matches!(error, SettingError::Unknown { .. }).then_some(forms);
        Error::about(ErrorKind::Setting, self, error).with_help(forms).with_help(error.help())
    }
}

impl Display for Assignment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "--set {}={}", self.name, self.value)
    }
}
