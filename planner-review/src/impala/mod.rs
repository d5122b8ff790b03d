//! What is Impala's alone.

pub(crate) mod advice;
pub(crate) mod read;
