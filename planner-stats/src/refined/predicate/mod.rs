//! The selectivity of predicates.

pub(super) mod conjuncts;
pub(super) mod filter;
pub(super) mod formula;
mod on_sample;
pub(super) mod probability;
pub(super) mod stale;
