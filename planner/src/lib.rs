//! A distributed join planner: all that the `planner` command does, for a program.
//!
//! A [`Session`] holds a catalog and settings, as the command's flags do. It binds a [`Source`] of SQL or a query
//! graph, and each [`BoundQuery`] gives a [`PlannedQuery`].
//!
//! ```
//! use planner::{Search, Session, Source};
//!
//! let session = Session::new().with_catalog_file("../examples/tpch-sf1.json").with_hosts(20);
//! let sql = Source::new("q", "SELECT count(*) FROM orders JOIN customer ON o_custkey = c_custkey");
//! for planned in session.with_search(Search::Global).plan(&sql)? {
//!     println!("{planned}{}", planned.why()?);
//!     println!("{}", planned.sql()?);
//! }
//! # Ok::<(), planner::Error>(())
//! ```
//!
//! | Command | Here |
//! |---|---|
//! | `plan`, `--why` | [`Session::plan`], [`PlannedQuery::why`] |
//! | `hint` | [`Session::hint`] |
//! | `sql` | [`PlannedQuery::sql`] |
//! | `whatif` | [`Session::what_if`] |
//! | `review` | [`Session::review`] |
//! | `catalog` | [`catalog()`] |
//! | `diff` | [`diff()`] |
//! | folders, `--keep-going`, `--summary` | [`Workload`], [`Summary`] |
//! | `engine`, `--engine` | [`engine()`], [`Session::with_engine`] |
//!
//! An [`Estimator`] or a [`CostModel`] that is given to a session is in force in every plan that the session makes.
//! Nothing here prints: a failure is an [`Error`] with a kind, and a warning is a [`Diagnostic`].

mod bind;
mod bucketing;
mod catalog;
mod diff;
mod engine;
mod error;
mod footprint;
mod hint;
mod load;
mod mistaken;
mod outline;
mod plan;
mod recorded;
mod review;
mod session;
mod source;
mod sql;
mod summary;
mod whatif;
mod workload;

pub use bind::BoundQuery;
pub use bucketing::BucketingAdvice;
pub use catalog::{CatalogOptions, catalog};
pub use diff::{DEFAULT_TOLERANCE, Diff, DiffStatus, QueryDiff, diff};
pub use engine::{engine, read_engine};
pub use error::{Diagnostic, Error, ErrorKind, Result};
pub use footprint::{Footprint, Position};
pub use hint::{HintNote, HintedScript, Saving, Script};
pub use load::read_catalog;
pub use plan::PlannedQuery;
pub use planner_core::{Catalog, Dialect, Engine, EstimatorKind, Search, Target};
pub use planner_dist::{CostModel, Estimator, Question};
pub use planner_io::{PlanDocument, write_catalog, write_engine, write_html};
pub use planner_sql::WrittenSql;
pub use review::ReviewedPlan;
pub use session::{Session, parse_hosts};
pub use source::Source;
pub use summary::{QuerySummary, Summary, TableSummary};
pub use whatif::{Variation, WhatIf};
pub use workload::{Results, Workload};
/// The crates below, for the types that the results hold.
pub use {planner_core, planner_io, planner_review};
