//! File formats and renderers of the planner, a distributed join planner.

mod catalog;
mod decode;
mod document;
mod error;
mod json;

pub use catalog::{catalog_schema, read_catalog, write_catalog};
pub use decode::decode;
pub use document::PlanDocument;
pub use error::ReadError;
