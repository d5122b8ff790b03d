//! An engine's SQL, and its words for a remedy.

use serde::{Deserialize, Serialize};

use super::description;

/// The rules by which SQL is read and written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Dialect {
    /// Apache Impala, with `STRAIGHT_JOIN` and a hint on each hash join.
    Impala,
    /// Apache Spark 3.5 or later, with a hint on each join.
    Spark,
    /// DuckDB, which has no hints.
    DuckDb,
    /// Apache DataFusion, which has no hints.
    DataFusion,
}

description! {
    /// An engine's SQL, and its words for a remedy. `null` is a remedy that the engine does not have.
    pub struct Language {
        /// The dialect of its SQL.
        pub dialect: Dialect,
        /// The command that gathers statistics, in which `{table}` stands for a table's name.
        pub gather_statistics: Option<String>,
        /// What to write for a partitioned join.
        pub partitioned_join: Option<String>,
        /// What to write to keep a join's order and sides.
        pub keep_join_order: Option<String>,
    }
}

impl Language {
    /// The end of a warning, such as `; add STRAIGHT_JOIN to keep the written order`. It is empty if there is no way to.
    pub fn to_keep_order(&self, kept: &str) -> String {
        self.keep_join_order.as_ref().map(|words| format!("; add {words} to keep {kept}")).unwrap_or_default()
    }
}
