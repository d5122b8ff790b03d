//! SQL to queries and plans to SQL for the planner, a distributed join planner.
//!
//! [`parse()`] reads Impala's SQL, and a [`Reader`] that of any [`Dialect`], against a catalog.
//! What comes out has no subqueries
//! and no `WITH`: each has become a view and a join. [`write_sql`] goes the other way, from a plan.
//! No other crate sees the SQL parser's types.
//!
//! ```
//! use planner_core::{Catalog, DataType, Table, TableColumn};
//!
//! let orders = Table::new("orders", [TableColumn::new("customer", DataType::BigInt)]);
//! let catalog = Catalog::from_iter([orders]);
//!
//! let statements = planner_sql::parse("SET mt_dop=4; SELECT count(*) AS n FROM orders", &catalog)?;
//! assert_eq!(statements[0].query.output()[0].name, "n");
//! assert_eq!(statements[0].options, [("mt_dop".to_owned(), "4".to_owned())]);
//!
//! let error = planner_sql::parse("SELECT custmer FROM orders", &catalog).unwrap_err();
//! assert_eq!(error.span, 7..14);
//! assert_eq!(error.help.as_deref(), Some("did you mean `customer`?"));
//! # Ok::<(), planner_sql::SqlError>(())
//! ```

mod bind;
mod dialect;
pub mod edit;
mod error;
mod parse;
mod statement;
mod write;

pub use bind::{Scope, SqlBuilder, TextError};
pub use error::{SqlError, SqlErrorKind};
pub use planner_core::Dialect;
pub use statement::{Reader, Statement, parse};
pub use write::{WriteError, WrittenSql, write_sql};
