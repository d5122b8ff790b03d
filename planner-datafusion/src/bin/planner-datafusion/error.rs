//! Why the command fails.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use datafusion::common::DataFusionError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {problem}", path.display())]
    File { path: PathBuf, problem: String },
    #[error("a worker did not start: {0}")]
    Worker(String),
    #[error("the rows differ for {0}")]
    Rows(String),
    #[error("plain DataFusion runs none of the queries")]
    NoQuery,
    #[error(transparent)]
    DataFusion(#[from] DataFusionError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Error {
    pub fn in_file<E: Display>(path: &Path) -> impl Fn(E) -> Self {
        move |problem| Self::File { path: path.to_owned(), problem: problem.to_string() }
    }
}
