//! The cardinality of joins.

pub(super) mod composite;
pub(super) mod correlation;
pub(super) mod estimator;
pub(super) mod multi_join;
pub(super) mod outer;
mod sample_join;
