//! How rows are shared out among values.

pub(super) mod bell;
pub(super) mod bucket;
pub(super) mod chance;
pub(super) mod distribution;
pub(super) mod overlap;
pub(super) mod point;
pub(super) mod set;
pub(super) mod values;
