//! Makes a catalog from data files, printed statistics and other catalogs.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use planner_core::Catalog;
use planner_core::plan::Warning;
use planner_io::{PastedTables, is_json};

use crate::{Diagnostic, Error, ErrorKind, Result, Source, mistaken};

/// How [`catalog()`] reads data files.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CatalogOptions {
    /// Whether to keep samples, histograms, common values and strings of the data out of the catalog.
    pub no_values: bool,
    /// Whether to read only logs and footers, and no rows.
    pub metadata_only: bool,
    /// The threads that read; by default one for each core.
    pub threads: Option<NonZeroUsize>,
}

/// Tables from one kind of source, with what is to be said about them.
type Tables = (Catalog, Vec<Warning>);

/// The tables at `paths`. Each is a Parquet file, a table's folder, a folder of tables, a text with listings or
/// `CREATE TABLE` statements, or a catalog. `progress` is told the values read so far and the values in all.
pub fn catalog(
    paths: impl IntoIterator<Item = impl Into<PathBuf>>,
    options: &CatalogOptions,
    progress: impl Fn(u64, u64) + Sync,
) -> Result<(Catalog, Vec<Diagnostic>)> {
    let (data, texts): (Vec<PathBuf>, Vec<_>) =
        paths.into_iter().map(Into::into).partition(|path| is_data(path));
    let mut sources = read_texts(&texts)?;
    if !data.is_empty() {
        sources.push(read_data(&data, options, progress)?);
    }
    let (mut merged, mut all_warnings) = (Catalog::default(), Vec::new());
    for (catalog, warnings) in sources {
        all_warnings.extend(warnings.iter().map(Diagnostic::from));
        if let Some(twice) = catalog.tables().iter().find_map(|table| merged.insert((**table).clone())) {
            let error =
                Error::new(ErrorKind::Catalog, format!("table `{}` is in two of the inputs", twice.name));
            return Err(error.with_help(Some("leave one of them out")));
        }
    }
    Ok((merged, all_warnings))
}

#[cfg(feature = "parquet")]
fn read_data(
    paths: &[PathBuf],
    options: &CatalogOptions,
    progress: impl Fn(u64, u64) + Sync,
) -> Result<Tables> {
    let mut parquet = planner_io::ParquetOptions::default();
    parquet.values = !options.no_values;
    parquet.metadata_only = options.metadata_only;
    parquet.threads = options.threads.unwrap_or(parquet.threads);
    planner_io::read_parquet(paths, &parquet, progress)
        .map_err(|error| Error::new(ErrorKind::Catalog, &error).with_help(error.help))
}

#[cfg(not(feature = "parquet"))]
fn read_data(_: &[PathBuf], _: &CatalogOptions, _: impl Fn(u64, u64)) -> Result<Tables> {
    let help = "build it with the `parquet` feature, which is on by default";
    Err(Error::new(ErrorKind::Catalog, "this build of the planner cannot read Parquet").with_help(Some(help)))
}

fn is_data(path: &Path) -> bool {
    #[cfg(feature = "parquet")]
    if planner_io::is_stored_table(path) {
        return true;
    }
    path.is_dir()
}

/// Each catalog among `paths`, and then the tables that the other texts describe together.
fn read_texts(paths: &[PathBuf]) -> Result<Vec<Tables>> {
    let (mut sources, mut pasted) = (Vec::new(), PastedTables::default());
    for path in paths {
        let source = Source::read(path)?;
        let is_named_json = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
        if (is_named_json || is_json(source.text())) && !PastedTables::has_json(source.text()) {
            sources.push(planner_io::read_catalog(source.text()).map_err(|error| {
                source.error(ErrorKind::Catalog, error).with_help(mistaken::for_catalog(&source))
            })?);
        } else {
            // A terminal's log has the codes for its colours.
            let source = Source::new(source.name(), &anstream::adapter::strip_str(source.text()).to_string());
            let table = path.file_stem().and_then(|stem| stem.to_str()).filter(|&stem| stem != "-");
            pasted.add(source.text(), table).map_err(|error| source.error(ErrorKind::Catalog, error))?;
        }
    }
    sources.push(pasted.finish());
    Ok(sources)
}
