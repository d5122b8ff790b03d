//! The rows of a node, and the values of any expression on them.

pub(super) mod derived;
pub(super) mod functions;
pub(super) mod part;
pub(super) mod relation;
pub(super) mod scope;
