//! A table's statistics and samples, and what a filter has kept of them.

mod certain;
pub(super) mod hash;
mod rows_in;
pub(super) mod sample_estimate;
pub(super) mod sample_scan;
pub(super) mod selection;
pub(super) mod stats;
pub(super) mod summary;
pub(super) mod uniform;
pub(super) mod weighted;
