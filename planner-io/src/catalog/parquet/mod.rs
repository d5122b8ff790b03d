//! Makes a catalog from Parquet files, and from Delta and Iceberg tables of them.
//!
//! [`discover`] finds the tables. Each one's [`layout`] comes from its log ([`lake`]) or from its paths and
//! footers ([`plain`]), and [`footers`] makes what statistics it can of that. Or else [`scan`] streams every column
//! chunk through a [`sketch`], which [`summary`] turns into statistics. [`keys`] then reads the few columns
//! that may be unique again, and [`row_samples`] the join keys and the rows that it samples by them.
//!
//! Sketches merge in any order to the same result, and the rows to sample are drawn before the scan, so the
//! output does not depend on the threads.

mod cell;
mod chunk;
mod discover;
mod distinct;
mod domains;
mod footers;
mod key_sample;
mod keys;
mod lake;
mod layout;
mod names;
mod open;
mod partitions;
mod plain;
mod row_samples;
mod sample;
mod scan;
mod sketch;
mod summary;
mod transactional;
mod types;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

pub use discover::{is_parquet, is_stored_table};
use planner_core::plan::Warning;
use planner_core::{Catalog, Table};

use self::distinct::MinHash;
use self::keys::KeyFinder;
use self::layout::Layout;
use self::sample::SampleRows;
use self::scan::Scanner;
use super::check::ignored;

/// A data file or folder that cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: {message}", path.display())]
#[non_exhaustive]
pub struct DataError {
    /// The file or folder at fault.
    pub path: PathBuf,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
}

impl DataError {
    fn new(path: &Path, message: impl Display) -> Self {
        Self { path: path.to_owned(), message: message.to_string(), help: None }
    }

    fn with_help(self, help: &str) -> Self {
        Self { help: Some(help.to_owned()), ..self }
    }
}

/// How [`read_parquet`] works.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ParquetOptions {
    /// The threads that read; by default one for each core.
    pub threads: NonZeroUsize,
    /// Whether to copy values of the data into the catalog: samples, histograms, most common values, and
    /// the least and greatest string. On by default.
    pub values: bool,
    /// Whether to read only logs and footers. They give rows, sizes, partitions, NULLs and the bounds of
    /// numbers and dates, but seldom distinct values. Off by default.
    pub metadata_only: bool,
}

impl Default for ParquetOptions {
    fn default() -> Self {
        Self {
            threads: std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
            values: true,
            metadata_only: false,
        }
    }
}

/// Columns that are sketched at once. It bounds the memory that a wide table takes.
const COLUMNS_PER_PASS: usize = 32;

/// Computes the statistics of the tables at `paths`, each a Parquet file, a table's folder, or a folder of
/// such files and folders. Delta and Iceberg tables are read at their current snapshot. `progress` is told the values read so far and the values in all.
pub fn read_parquet(
    paths: &[PathBuf],
    options: &ParquetOptions,
    progress: impl Fn(u64, u64) + Sync,
) -> Result<(Catalog, Vec<Warning>), DataError> {
    let mut warnings = Vec::new();
    let found = discover::tables(paths, &mut warnings)?;
    let layouts: Vec<Layout> = found
        .into_iter()
        .map(|table| Layout::read(table, options, &mut warnings))
        .collect::<Result<_, _>>()?;

    let values = |layout: &Layout| layout.rows.saturating_mul(layout.columns.len() as u64);
    let (done, total) = (AtomicU64::new(0), layouts.iter().map(values).fold(0, u64::saturating_add));
    let advance = |read: u64| progress(done.fetch_add(read, Ordering::Relaxed) + read, total);
    let (mut tables, mut hashes) = (Vec::new(), BTreeMap::new());
    for (position, layout) in layouts.iter().enumerate() {
        let keep = |column, sketched| drop(hashes.insert((position, column), sketched));
        tables.push(table(layout, options, &advance, keep)?);
    }
    let scanners: Vec<_> =
        layouts.iter().map(|layout| Scanner { layout, threads: options.threads }).collect();
    row_samples::add(&mut tables, &scanners, &hashes)?;
    Ok((tables.into_iter().collect(), warnings))
}

fn table(
    layout: &Layout,
    options: &ParquetOptions,
    advance: &(dyn Fn(u64) + Sync),
    mut keep_hashes: impl FnMut(usize, MinHash),
) -> Result<Table, DataError> {
    let scanner = Scanner { layout, threads: options.threads };
    if options.metadata_only {
        return footers::table(&scanner, advance);
    }
    let sample = SampleRows::draw(&layout.name, layout.rows);
    let mut table = Table::new(&layout.name, []).with_rows(layout.rows);
    let mut keys = KeyFinder::new(layout.rows);
    for columns in layout.columns.chunks(COLUMNS_PER_PASS) {
        for (column, sketch) in columns.iter().zip(scanner.sketch(columns, &sample, advance)?) {
            let column = summary::summarize(column, &sketch, &sample, options.values);
            keys.consider(table.columns.len(), &column, &sketch);
            if domains::is_candidate(&column) {
                keep_hashes(table.columns.len(), sketch.distinct.min_hash());
            }
            table.columns.push(column);
        }
    }
    table.keys = keys.find(&scanner)?;
    for key in &table.keys {
        if let [unique] = key[..] {
            table.columns[unique].ndv = table.rows;
        }
    }
    footers::size_opaque_columns(&mut table, &scanner)?;
    layout.describe(&mut table);
    Ok(table)
}
