//! Catalogs: the JSON file, and the sources from which one is made.

mod check;
mod file;
mod index;
mod literal;
#[cfg(feature = "parquet")]
pub(crate) mod parquet;
mod pasted;
mod read;
mod type_name;
mod write;

pub use check::check_statistic;
pub(crate) use file::CatalogFile;
pub use file::catalog_schema;
pub use index::{TableSpan, index_catalog, read_catalog, skim_catalog};
pub use pasted::PastedTables;
pub use write::write_catalog;
