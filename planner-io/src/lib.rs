//! File formats and renderers of the planner, a distributed join planner.
//!
//! Text goes in and values come out, or the other way round. Only the Parquet reader, behind the feature
//! `parquet`, opens files. Every reader of text fails with a [`ReadError`] that has the place, the cause and
//! a likely fix.
//!
//! | Format | Read | Write | JSON Schema |
//! |---|---|---|---|
//! | Catalog | [`read_catalog`], [`PastedTables`], `read_parquet` | [`write_catalog`] | [`catalog_schema`] |
//! | Query graph | [`QueryGraph`] | | [`graph_schema`] |
//! | Engine | [`read_engine`] | [`write_engine`] | [`engine_schema`] |
//! | Plan | [`PlanDocument::parse`] | [`PlanDocument`], as JSON, text, DOT or HTML | [`plan_schema`] |
//!
//! [`decode()`] turns the bytes of a file into the text that a reader takes.
//!
//! ```
//! let catalog = r#"{"tables": [{"name": "t", "rows": 1e6, "columns": [{"name": "k", "type": "INT"}]}]}"#;
//! let graph = r#"{"nodes": [{"id": "a", "op": "scan", "table": "t", "filter": "k > 5"}]}"#;
//!
//! let (catalog, _warnings) = planner_io::read_catalog(catalog)?;
//! let query = planner_io::QueryGraph::parse(graph)?.bind(&catalog)?;
//! assert_eq!(query.output()[0].name, "k");
//! # Ok::<(), planner_io::ReadError>(())
//! ```

mod catalog;
mod decode;
mod document;
mod engine;
mod error;
mod graph;
mod json;
mod render;
pub mod sweep;

#[cfg(feature = "parquet")]
pub use catalog::parquet::{DataError, ParquetOptions, is_parquet, is_stored_table, read_parquet};
pub use catalog::{
    PastedTables, TableSpan, catalog_schema, check_statistic, index_catalog, read_catalog, skim_catalog,
    write_catalog,
};
pub use decode::{Encoding, decode};
pub use document::{PlanDocument, plan_schema};
pub use engine::{built_in_engine, engine_schema, read_engine, write_engine};
pub use error::ReadError;
pub use graph::{GraphCatalog, QueryGraph, graph_schema};
pub use json::is_json;
pub use render::{write_html, write_ranking, write_review_text};
