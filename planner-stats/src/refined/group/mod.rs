//! The groups of aggregates, and their totals.

pub(super) mod aggregate;
pub(super) mod groups;
pub(super) mod totals;
