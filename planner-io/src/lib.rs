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
mod error;
mod graph;
mod json;
mod render;

#[cfg(feature = "parquet")]
pub use catalog::parquet::{DataError, ParquetOptions, is_parquet, read_parquet};
pub use catalog::{PastedTables, catalog_schema, read_catalog, write_catalog};
pub use decode::decode;
pub use document::{PlanDocument, plan_schema};
pub use error::ReadError;
pub use graph::{GraphCatalog, QueryGraph, graph_schema};

/// Shared with the planner's other crates. Not part of the API: it may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::catalog::{check_statistic, skim_catalog};
    pub use crate::document::review_document;
    pub use crate::json::is_json;
    pub use crate::render::{
        Comparison, write_html, write_review_text, write_sweep_html, write_sweep_json, write_sweep_text,
    };
}
