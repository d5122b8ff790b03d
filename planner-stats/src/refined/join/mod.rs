//! The rows of joins.

pub(super) mod composite;
pub(super) mod inner;
pub(super) mod outer;
pub(super) mod region;
