//! The vocabulary of the planner, a distributed join planner. It does no I/O and makes no estimates.
//!
//! | Term | Meaning |
//! |---|---|
//! | [`Catalog`] | tables with their statistics; an unknown one is `None` |
//! | [`Query`](query::Query) | relational operators as they were written, made by a [`QueryBuilder`](query::QueryBuilder) |
//! | [`Column`] | a value with one identity in a whole query, which [`Expr`](expr::Expr)s refer to |
//! | [`Plan`](plan::Plan) | a DAG of nodes with their algorithms and exchanges chosen |
//! | [`Engine`] | what a query engine can run, and what that costs |
//! | [`Distribution`](distribution::Distribution) | how a node's rows lie across instances |
//! | probe, build | a join's first input, which streams, and its second, which it holds in memory |
//! | fragment, instance | the nodes between exchanges, and one running copy of them |
//! | [`DistributedPlan`](plan::DistributedPlan) | a plan with its estimates, decisions and fragments |
//!
//! The crate `planner-dist` turns a query into a distributed plan. [`verify`] checks any plan, whoever made it:
//!
//! ```
//! use std::sync::Arc;
//!
//! use planner_core::plan::{Exchange, Node, Operator, Plan};
//! use planner_core::{DataType, Table, TableColumn, verify};
//!
//! let orders = Arc::new(Table::new("orders", [TableColumn::new("id", DataType::BigInt)]));
//! let mut plan = Plan::new();
//! let (scan, _columns) = plan.add_scan(&orders, "o");
//! assert!(verify(&plan).is_err(), "the result is spread over all instances");
//!
//! plan.add(Node::new(Operator::Exchange(Exchange::Gather(Vec::new())), [scan]));
//! assert!(verify(&plan).is_ok());
//! ```

mod catalog;
mod coded;
mod columns;
pub mod distribution;
pub mod engine;
mod error;
pub mod expr;
mod limits;
mod logical;
pub mod plan;
pub mod query;
mod rewrite;
mod sample;
mod settings;
mod suggest;
mod types;
mod units;
mod value;
mod verify;

pub use catalog::{Bucketing, Catalog, FileFormat, Partition, Table, TableColumn};
pub use columns::{Column, Columns, Named, Origin, TableRef};
pub use engine::{Dialect, Engine};
pub use error::QueryError;
pub use limits::Limit;
pub use petgraph;
pub use sample::{Packed, RowSample, SampleKey};
pub use settings::{EstimatorKind, QueryOptions, RuntimeFilterMode, Search, SettingError, Settings, Target};
pub use types::DataType;
pub use value::Value;
pub use verify::{Rule, Violation, verify, verify_fragments};

/// Shared with the planner's other crates. Not part of the API: it may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::catalog::same_name;
    pub use crate::coded::Coded;
    pub use crate::rewrite::{
        Rewritten, columns_read_by, factor_common_conjuncts, is_partition_predicate, prune_partitions,
        rewrite, unite_classes,
    };
    pub use crate::settings::{HASH_TABLE_OVERHEAD, parse_bytes};
    pub use crate::suggest::nearest;
    pub use crate::units::{format_bytes, format_rows};

    /// The operators of a query.
    pub mod logical {
        pub use crate::logical::*;
    }

    /// The tuples that make up a node's rows.
    pub mod tuples {
        pub use crate::plan::tuples::*;
    }
}
