//! SQL to queries and plans to SQL for the planner, a distributed join planner.

mod write;

pub use write::{Dialect, WriteError, WrittenSql, write_sql};
