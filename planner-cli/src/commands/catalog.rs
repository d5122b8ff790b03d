//! `planner catalog`

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::Args;
use planner_core::plan::Warning;
use planner_io::PastedTables;

use crate::failure::{Failure, Problem};
use crate::mistaken;
use crate::output::Output;
use crate::source::Source;

/// Write a catalog from Parquet files, or from statistics that Impala printed
#[derive(Args)]
#[command(after_help = "Example:\n  planner catalog warehouse/ > catalog.json")]
pub struct Catalog {
    /// A Parquet file, a table's folder, or a folder of tables; or text with SHOW TABLE STATS, SHOW COLUMN
    /// STATS or CREATE TABLE, where `-` is standard input; or a catalog to include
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

/// Tables from one kind of source, with what is to be said about them.
type Tables = (planner_core::Catalog, Vec<Warning>);

impl Catalog {
    pub fn run(self, out: &mut Output) -> Result<(), Failure> {
        let (data, texts): (Vec<_>, Vec<_>) = self.paths.iter().cloned().partition(|path| is_data(path));
        let mut sources = read_texts(&texts)?;
        if !data.is_empty() {
            sources.push(self.read_data(&data)?);
        }
        let mut merged = planner_core::Catalog::default();
        for (catalog, warnings) in sources {
            warnings.iter().for_each(|warning| Problem::new(&warning.message).warn());
            if let Some(twice) = catalog.tables().iter().find_map(|table| merged.insert((**table).clone())) {
                let problem = Problem::new(format!("table `{}` is in two of the inputs", twice.name));
                return Err(problem.help("leave one of them out").into());
            }
        }
        Ok(out.write_all(planner_io::write_catalog(&merged).as_bytes())?)
    }

    #[cfg(feature = "parquet")]
    fn read_data(&self, paths: &[PathBuf]) -> Result<Tables, Problem> {
        use indicatif::{ProgressBar, ProgressStyle};

        let mut options = planner_io::ParquetOptions::default();
        options.values = !self.no_values;
        options.threads = self.threads.unwrap_or(options.threads);
        // The bar draws nothing unless standard error is a terminal.
        let style = ProgressStyle::with_template("reading {wide_bar} {percent}%, {eta} left");
        let bar = ProgressBar::no_length().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        // The Parquet decoder panics on some damaged pages. That comes back as an error which names the file.
        let usual_hook = std::panic::take_hook();
        std::panic::set_hook(Box::new(|panic| tracing::debug!("{panic}")));
        let tables = planner_io::read_parquet(paths, &options, |done, total| {
            bar.set_length(total);
            bar.set_position(done);
        });
        std::panic::set_hook(usual_hook);
        bar.finish_and_clear();
        tables.map_err(|error| Problem::new(&error).maybe_help(error.help))
    }

    #[cfg(not(feature = "parquet"))]
    fn read_data(&self, _: &[PathBuf]) -> Result<Tables, Problem> {
        let help = "build it with the `parquet` feature, which is on by default";
        Err(Problem::new("this build of the planner cannot read Parquet").help(help))
    }
}

fn is_data(path: &Path) -> bool {
    #[cfg(feature = "parquet")]
    if planner_io::is_parquet(path) {
        return true;
    }
    path.is_dir()
}

/// Each catalog among `paths`, and then the tables that the other texts describe together.
fn read_texts(paths: &[PathBuf]) -> Result<Vec<Tables>, Problem> {
    let (mut sources, mut pasted) = (Vec::new(), PastedTables::default());
    for path in paths {
        let mut source = Source::read(path)?;
        let is_json = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
        if is_json || planner_io::internal::is_json(&source.text) {
            let read = planner_io::read_catalog(&source.text);
            sources
                .push(read.map_err(|error| source.blame(error).maybe_help(mistaken::for_catalog(&source)))?);
        } else {
            // A terminal's log has the codes for its colours.
            source.text = anstream::adapter::strip_str(&source.text).to_string().into();
            let table = path.file_stem().and_then(|stem| stem.to_str()).filter(|&stem| stem != "-");
            pasted.add(&source.text, table).map_err(|error| source.blame(error))?;
        }
    }
    sources.push(pasted.finish());
    Ok(sources)
}
