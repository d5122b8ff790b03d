//! File formats and renderers of the planner, a distributed join planner.

mod catalog;
mod decode;
mod document;
mod error;
mod explain;
mod graph;
mod json;
mod render;

#[cfg(feature = "parquet")]
pub use catalog::parquet::{DataError, ParquetOptions, is_parquet, read_parquet};
pub use catalog::{PastedTables, catalog_schema, read_catalog, write_catalog};
pub use decode::decode;
pub use document::PlanDocument;
pub use document::plan_schema;
pub use error::ReadError;
pub use graph::{GraphCatalog, QueryGraph, graph_schema};

/// Shared with the planner's other crates. Not part of the API: it may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::catalog::skim_catalog;
    pub use crate::document::review_document;
    pub use crate::explain::read_recorded_plans;
    pub use crate::render::write_review_text;
    pub use crate::render::{Comparison, write_html, write_sweep_html, write_sweep_json, write_sweep_text};
}
