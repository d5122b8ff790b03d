//! All tests in one program, since each program links all of DataFusion.
#![allow(clippy::expect_used, clippy::unwrap_used, clippy::panic)]

#[cfg(feature = "distributed")]
mod command;
mod planning;
mod random;
mod support;
mod verifier;
