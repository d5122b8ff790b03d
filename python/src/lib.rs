//! `joinplanner._native`: the crate `planner` for Python. Types and docs are in `joinplanner/`.

#![cfg(feature = "extension")]

mod catalog;
mod job;
mod results;
mod session;

use std::ffi::OsString;
use std::path::PathBuf;

use planner::{Diagnostic, Source};
use pyo3::prelude::*;

pyo3::import_exception!(joinplanner._messages, PlannerError);

/// A warning's message and code.
type Warning = (String, Option<&'static str>);

fn warnings(diagnostics: impl IntoIterator<Item = Diagnostic>) -> Vec<Warning> {
    diagnostics.into_iter().map(|warning| (warning.message, warning.code.map(|code| code.name()))).collect()
}

fn raise(error: planner::Error) -> PyErr {
    let message = error.to_string();
    PlannerError::new_err((
        message.strip_prefix("error: ").unwrap_or(&message).to_owned(),
        error.kind().name(),
    ))
}

/// A text with its name, or a file.
#[derive(FromPyObject)]
enum Input {
    Text(String, String),
    Path(PathBuf),
}

impl Input {
    fn read(self) -> planner::Result<Source> {
        match self {
            Self::Text(name, text) => Ok(Source::new(&name, &text)),
            Self::Path(path) => Source::read(path),
        }
    }
}

/// Compares two sets of plans, and returns the text and the JSON.
#[pyfunction]
fn diff(py: Python<'_>, old: Input, new: Input, tolerance: Option<f64>) -> PyResult<(String, String)> {
    job::run(py, move |_| {
        let tolerance = tolerance.map_or(planner::DEFAULT_TOLERANCE, |percent| percent / 100.0);
        let diff = planner::diff(&old.read()?, &new.read()?, tolerance)?;
        Ok((diff.to_string(), diff.json()))
    })
}

/// An engine's description, as JSON.
#[pyfunction]
fn engine(engine: Input) -> PyResult<String> {
    Ok(planner::write_engine(&session::engine(engine).map_err(raise)?))
}

/// Runs the command, and returns its exit code.
#[pyfunction]
fn main(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| planner_cli::run(arguments))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::catalog::Catalog;
    #[pymodule_export]
    use super::results::Outcome;
    #[pymodule_export]
    use super::session::Session;
    #[pymodule_export]
    use super::{diff, engine, main};
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
