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
//! | To | Use |
//! |---|---|
//! | price one join, with no query | [`price_join`] |
//! | give row counts of your own | [`Estimator`] |
//! | choose join modes by a rule of your own | [`CostModel`] |
//! | add an operator | [`CustomOperator`](planner_core::query::CustomOperator) |
//! | check a plan that another engine made | [`planner_core::verify`] |

mod cost;
mod distribute;
mod draft;
mod finish;
mod invert;
mod lower;
mod planner;
mod reprice;
mod search;
mod small_query;
mod warnings;

pub use cost::{CostModel, price_join};
pub use planner::{PlanError, Planner};
pub use planner_stats::{Estimator, Question};
