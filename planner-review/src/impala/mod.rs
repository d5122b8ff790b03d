//! What is Impala's alone.

pub(crate) mod read;
