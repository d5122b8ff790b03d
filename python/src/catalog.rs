//! Catalogs that are read once and used for many calls.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use planner::CatalogOptions;
use pyo3::prelude::*;

use crate::{Input, Warning, job, warnings};

#[pyclass(frozen)]
pub struct Catalog(pub planner::Catalog);

#[pymethods]
impl Catalog {
    #[staticmethod]
    fn read(py: Python<'_>, input: Input) -> PyResult<(Self, Vec<Warning>)> {
        let (catalog, found) = job::run(py, |_| planner::read_catalog(&input.read()?))?;
        Ok((Self(catalog), warnings(found)))
    }

    #[staticmethod]
    fn gather(
        py: Python<'_>,
        paths: Vec<PathBuf>,
        no_values: bool,
        metadata_only: bool,
        threads: Option<NonZeroUsize>,
    ) -> PyResult<(Self, Vec<Warning>)> {
        let mut options = CatalogOptions::default();
        (options.no_values, options.metadata_only, options.threads) = (no_values, metadata_only, threads);
        let (catalog, found) =
            job::run(py, move |interrupt| planner::catalog(paths, &options, interrupt.progress()))?;
        Ok((Self(catalog), warnings(found)))
    }

    fn tables(&self) -> Vec<String> {
        self.0.tables().iter().map(|table| table.name.clone()).collect()
    }

    fn json(&self, py: Python<'_>) -> String {
        py.detach(|| planner::write_catalog(&self.0))
    }
}
