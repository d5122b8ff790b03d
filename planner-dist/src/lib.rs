//! A distributed join planner: join order, broadcast or partitioned, fragments and instances.
//!
//! A [`Query`](planner_core::query::Query) goes in, and a
//! [`DistributedPlan`](planner_core::plan::DistributedPlan) that has passed the verifier comes out. By default
//! it is the plan that Apache Impala 4.0 would make. The crate does no I/O, and the same input always gives the
//! same plan.
//!
//! ```
//! use std::sync::Arc;
//!
//! use planner_core::plan::{JoinKind, JoinMode};
//! use planner_core::query::{JoinSpec, QueryBuilder};
//! use planner_core::{DataType, Settings, Table, TableColumn};
//! use planner_dist::Planner;
//!
//! let store = || TableColumn::new("store", DataType::Int).with_ndv(500);
//! let sales = Arc::new(Table::new("sales", [store()]).with_rows(1_000_000_000));
//! let stores = Arc::new(Table::new("stores", [store()]).with_rows(500));
//!
//! let mut query = QueryBuilder::new();
//! let (sales, stores) = (query.scan(&sales, "sales"), query.scan(&stores, "stores"));
//! let same_store = query.column(&sales, "store")?.equals(query.column(&stores, "store")?)?;
//! let joined = query.join(sales, stores, JoinSpec::new(JoinKind::Inner).on(same_store))?;
//!
//! let planned = Planner::new(Settings::with_hosts(10)).plan(&query.finish(joined)?)?;
//! assert!(planned.decisions().all(|decision| decision.mode == JoinMode::Broadcast));
//! assert_eq!(planned.fragments.len(), 3);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The passes each go from one value to the next, and none imports a later one:
//!
//! | Pass | From | To |
//! |---|---|---|
//! | `regions` | the rewritten query | the graphs of joins that may be reordered |
//! | `order` | those | a plan for one node, with estimates |
//! | `exchanges` | that | the plan with each join's mode, and its exchanges |
//! | `fragments` | that | fragments, instances and totals |
//! | `runtime_filters` | that | the filters that joins send to scans, and the rows that they leave |
//! | `reuse` | that | the subplans that the engine runs once for several readers |
//!
//! | To | Use |
//! |---|---|
//! | order an engine's own joins, with no query | [`search::plan_joins`] |
//! | price one join, with no query | [`price_join`] |
//! | give row counts of your own | [`Estimator`] |
//! | choose join modes by a rule of your own | [`CostModel`] |
//! | add an operator | [`CustomOperator`](planner_core::query::CustomOperator) |
//! | check a plan that another engine made | [`planner_core::verify`], [`Planner::complete`] |

mod cost;
mod error;
mod exchanges;
mod fragments;
mod frequencies;
mod matching;
mod order;
mod placement;
mod planner;
mod regions;
mod reuse;
mod runtime_filters;
pub mod search;
mod sized;
mod warnings;

pub use cost::{CostModel, price_join};
pub use error::PlanError;
pub use planner::Planner;
pub use planner_stats::{Estimator, Question};
