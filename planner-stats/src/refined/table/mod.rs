//! A table's statistics and samples, and what a filter has kept of them.

pub(super) mod sample_estimate;
pub(super) mod sample_scan;
pub(super) mod selection;
pub(super) mod stats;
pub(super) mod summary;
pub(super) mod uniform;
pub(super) mod weighted;
