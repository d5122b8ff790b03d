//! The rows that meet conditions.

pub(super) mod conditions;
pub(super) mod filter;
pub(super) mod formula;
pub(super) mod probability;
pub(super) mod trial;
