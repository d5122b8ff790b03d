//! `planner catalog`

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;

use crate::failure::{Failure, Problem};
use crate::output::Output;

/// Write a catalog from Parquet files, or from statistics that Impala printed
#[derive(Args)]
#[command(after_help = "Example:\n  planner catalog warehouse/ > catalog.json")]
pub struct Catalog {
    /// A Parquet file, a table's folder, or a folder of tables; or text with SHOW TABLE STATS, SHOW COLUMN
    /// STATS or CREATE TABLE, where `-` is standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Copy no samples, histograms, common values or strings from Parquet files into the catalog
    #[arg(long)]
    no_values: bool,
    /// Threads that read Parquet files [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// How to print it
    #[arg(long, default_value = "json", value_parser = ["json"], ignore_case = true)]
    format: String,
}

impl Catalog {
    pub fn run(self, out: &mut Output) -> Result<(), Failure> {
        let mut options = planner_io::ParquetOptions::default();
        options.values = !self.no_values;
        options.threads = self.threads.unwrap_or(options.threads);
        let (catalog, warnings) = planner_io::read_parquet(&self.paths, &options, |_, _| {})
            .map_err(|error| Problem::new(&error).help(error.help))?;
        warnings.iter().for_each(|warning| Problem::new(&warning.message).warn());
        Ok(out.write_all(planner_io::write_catalog(&catalog).as_bytes())?)
    }
}
