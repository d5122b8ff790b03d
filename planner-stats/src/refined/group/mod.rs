//! The groups of aggregates, and the results of their functions.

pub(super) mod grouping;
pub(super) mod groups;
pub(super) mod results;
pub(super) mod sampled;
