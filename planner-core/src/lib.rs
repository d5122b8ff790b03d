//! The vocabulary of the planner: catalogs, expressions, queries and plans.

mod catalog;
mod columns;
mod error;
pub mod expr;
mod limits;
pub mod plan;
pub mod query;
mod recorded;
mod rewrite;
mod settings;
mod suggest;
mod sweep;
mod types;
mod units;
mod value;
mod verify;

pub use catalog::{Catalog, FileFormat, Partition, Table, TableColumn};
pub use columns::{Column, Columns, Named, Origin, TableRef};
pub use error::QueryError;
pub use limits::Limit;
pub use settings::{EstimatorKind, QueryOptions, Search, SettingError, Settings, Target};
pub use types::DataType;
pub use value::Value;
pub use verify::{Rule, Violation, verify, verify_fragments};

/// Shared with the planner's other crates. Not part of the API: it may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::catalog::same_name;
    pub use crate::rewrite::{
        Rewritten, factor_common_conjuncts, is_partition_predicate, prune_partitions, rewrite,
    };
    pub use crate::settings::parse_bytes;
    pub use crate::suggest::nearest;
    pub use crate::units::{format_bytes, format_rows};

    /// Plans as Impala printed them, and their reviews.
    pub mod recorded {
        pub use crate::recorded::*;
    }

    /// The results of what-ifs.
    pub mod sweep {
        pub use crate::sweep::*;
    }
}
