//! A table's statistics and sample, and what a filter has kept of them.

pub(super) mod listing;
pub(super) mod sample;
pub(super) mod selection;
pub(super) mod stored;
pub(super) mod summary;
