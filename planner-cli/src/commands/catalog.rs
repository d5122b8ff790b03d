//! `planner catalog`

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use planner::CatalogOptions;

use crate::output::Output;
use crate::report::{self, Failure};

/// Write a catalog from Parquet, Delta or Iceberg tables, or from what Spark or Impala printed
#[derive(Args)]
#[command(after_help = "Example:\n  planner catalog warehouse/ > catalog.json")]
pub struct Catalog {
    /// A Parquet file, a table's folder, or a folder of tables; or text with DESCRIBE EXTENDED, SHOW TABLE
    /// STATS, SHOW COLUMN STATS or CREATE TABLE, where `-` is standard input; or a catalog to include
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Copy no samples, histograms, common values or strings from Parquet files into the catalog
    #[arg(long)]
    no_values: bool,
    /// Read only logs and footers, for tables too large to scan; most distinct counts stay unknown
    #[arg(long)]
    metadata_only: bool,
    /// Threads that read Parquet files [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// How to print it
    #[arg(long, default_value = "json", value_parser = ["json"], ignore_case = true)]
    format: String,
}

impl Catalog {
    pub fn run(self, out: &mut Output) -> Result<(), Failure> {
        let mut options = CatalogOptions::default();
        (options.no_values, options.threads) = (self.no_values, self.threads);
        options.metadata_only = self.metadata_only;
        report::prompt(&self.paths);
        let bar = report::progress_bar("reading");
        // The Parquet decoder panics on some damaged pages. That comes back as an error which names the file.
        let usual_hook = std::panic::take_hook();
        std::panic::set_hook(Box::new(|panic| tracing::debug!("{panic}")));
        let tables = planner::catalog(self.paths, &options, |done, total| {
            bar.set_length(total);
            bar.set_position(done);
        });
        std::panic::set_hook(usual_hook);
        bar.finish_and_clear();
        let (catalog, warnings) = tables?;
        report::warn(warnings);
        Ok(out.write_all(planner::write_catalog(&catalog).as_bytes())?)
    }
}
