//! Support for the integration tests.

pub mod fixtures;
pub mod join_tree;
pub mod outline;
pub mod random;
pub mod rows;
pub mod trial;
