//! What a query is planned with: the cluster, the strategy and Impala's query options.

mod options;
mod statistics;
mod values;

use std::sync::{Arc, LazyLock};

pub use options::{HASH_TABLE_OVERHEAD, QueryOptions, RuntimeFilterMode};
pub use values::parse_bytes;

use crate::engine::Engine;

/// Everything besides the query that decides a plan.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// The executor hosts of the cluster; 3 by default.
    pub hosts: u32,
    /// Impala's query options.
    pub options: QueryOptions,
    /// The estimator; if `None`, Impala's for the greedy search and the refined one for the global search.
    pub estimator: Option<EstimatorKind>,
    /// How join orders and modes are chosen.
    pub search: Search,
    /// The engine whose abilities and costs the plan must respect, unless `engine` describes one.
    pub target: Target,
    /// The description of the engine, if one was given. [`engine()`](Self::engine()) is the one that applies.
    pub engine: Option<Arc<Engine>>,
}

impl Default for Settings {
    fn default() -> Self {
        let options = QueryOptions::default();
        Self {
            hosts: 3,
            options,
            estimator: None,
            search: Search::Greedy,
            target: Target::Impala,
            engine: None,
        }
    }
}

impl Settings {
    /// The defaults, on a cluster of so many hosts.
    pub fn with_hosts(hosts: u32) -> Self {
        Self { hosts, ..Self::default() }
    }

    /// The same settings for another engine.
    #[must_use]
    pub fn with_engine(self, engine: impl Into<Arc<Engine>>) -> Self {
        Self { engine: Some(engine.into()), ..self }
    }

    /// The engine that applies.
    pub fn engine(&self) -> &Engine {
        self.engine.as_deref().unwrap_or_else(|| self.target.engine())
    }

    /// The estimator that applies.
    pub fn estimator_kind(&self) -> EstimatorKind {
        let default =
            if self.search == Search::Global { EstimatorKind::Refined } else { EstimatorKind::Impala };
        self.estimator.unwrap_or(default)
    }
}

/// The built-in estimators.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EstimatorKind {
    /// Impala 4.0's formulas.
    Impala,
    /// Uses ranges, histograms and keys, and gives one figure for each set of joined tables.
    Refined,
}

/// The ways to choose join orders and modes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Search {
    /// Impala's procedure: a greedy order, then sides, then each join's mode by itself.
    Greedy,
    /// Order, shape, sides and modes together.
    Global,
}

/// Short names for two of the built-in [`Engine`]s.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// Apache Impala.
    Impala,
    /// Apache Spark.
    Spark,
}

impl Target {
    /// Its description.
    pub fn engine(self) -> &'static Engine {
        static IMPALA: LazyLock<Engine> = LazyLock::new(Engine::impala);
        static SPARK: LazyLock<Engine> = LazyLock::new(Engine::spark);
        match self {
            Self::Impala => &IMPALA,
            Self::Spark => &SPARK,
        }
    }
}

/// A setting that does not exist or cannot take a value.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum SettingError {
    /// There is no such option or statistic.
    #[error("unknown option `{name}`")]
    Unknown {
        /// The name as written.
        name: String,
        /// One with a similar name.
        nearest: Option<String>,
    },
    /// The value is not one that it takes.
    #[error("`{name}` cannot be `{value}`: it takes {expected}")]
    BadValue {
        /// The option or statistic.
        name: String,
        /// The value as written.
        value: String,
        /// What it takes.
        expected: &'static str,
    },
    /// A statistic names a table or a column that is not there.
    #[error(transparent)]
    Catalog(#[from] crate::error::QueryError),
}

impl SettingError {
    /// The likely fix, as a sentence for the user.
    pub fn help(&self) -> Option<String> {
        match self {
            Self::Unknown { nearest, .. } => nearest.as_ref().map(|name| format!("did you mean `{name}`?")),
            Self::BadValue { .. } => None,
            Self::Catalog(error) => error.help(),
        }
    }
}
