//! Edits to the joins of a user's own script. Every other byte stays as it is.
//!
//! An [`Outline`] cuts each `SELECT` of a text into the pieces that may change: its hints, and the tables and `ON`
//! clauses of its `FROM`. A [`Binding`] ties one such [`Block`] to the columns of a bound query, and so to the scans
//! of its plans. [`Edits`] say what is to change. Nothing here estimates or chooses.
//!
//! ```
//! use planner_core::plan::JoinMode;
//! use planner_core::{Catalog, DataType, Dialect, Table, TableColumn};
//! use planner_sql::edit::{Edits, Outline};
//!
//! let table = |name| Table::new(name, [TableColumn::new("k", DataType::Int)]);
//! let catalog = Catalog::from_iter([table("a"), table("b")]);
//! let sql = "/* daily */ select a.k from a join b on a.k = b.k";
//! let outline = Outline::new(sql, Dialect::Spark);
//! let bindings = outline.bindings(&planner_sql::parse(sql, &catalog)?[0]);
//!
//! let mut edits = Edits::default();
//! edits.reorder(&bindings[0], &[1, 0]);
//! edits.hint(bindings[0].block, 0, Some(JoinMode::Broadcast));
//! assert_eq!(outline.apply(&edits).text, "/* daily */ select /*+ BROADCAST(a) */ a.k from b join a on a.k = b.k");
//! # Ok::<(), planner_sql::SqlError>(())
//! ```

mod apply;
mod binding;
mod from;
mod hints;
mod obstacle;
mod outline;
mod splice;
mod tokens;

pub use apply::{Edited, Edits};
pub use binding::{Binding, TableSet};
pub use from::FromItem;
pub use hints::has_hints;
pub use obstacle::Obstacle;
pub use outline::{Block, Outline};
