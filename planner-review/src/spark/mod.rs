//! What is Spark's alone.
//!
//! An [`explain`] text and an event [`log`] both give a tree of [`operator`]s as Spark names them, which
//! [`convert`] turns into a recorded plan.

pub(crate) mod advice;
mod convert;
pub(crate) mod explain;
mod failure;
pub(crate) mod log;
mod operator;
mod record;
