//! Decides which files make up which table.
//!
//! A folder is one table if it has partition folders, or if its files are named as engines name the parts of
//! a table. Otherwise each file and each folder in it is a table.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use planner_core::plan::Warning;
use walkdir::WalkDir;

use super::chunk::footer;
use super::partitions::key_and_value;
use super::types::fields;
use super::{DataError, ignored};

const EXTENSIONS: [&str; 3] = ["parquet", "parq", "pq"];
const CODECS: [&str; 7] = ["snappy", "gz", "gzip", "zst", "zstd", "lz4", "br"];

pub(super) struct FoundTable {
    pub name: String,
    /// The table's folder, or its only file. Folders below it may be partitions.
    pub folder: PathBuf,
    /// In the order of their paths.
    pub files: Vec<PathBuf>,
}

/// Whether `path` is a regular file that is named as Parquet or starts as Parquet does.
pub fn is_parquet(path: &Path) -> bool {
    let starts_as_parquet = || {
        let mut magic = [0; 4];
        File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok() && magic == *b"PAR1"
    };
    path.is_file() && (has_extension(path, &EXTENSIONS) || starts_as_parquet())
}

/// The tables at `paths`, in the order of their names.
pub(super) fn tables(paths: &[PathBuf], warnings: &mut Vec<Warning>) -> Result<Vec<FoundTable>, DataError> {
    let mut by_folder: BTreeMap<PathBuf, Vec<PathBuf>> = BTreeMap::new();
    for path in paths {
        let files = if path.is_dir() { files_below(path, warnings)? } else { vec![path.clone()] };
        let is_one_table = !path.is_dir() || is_one_table(path, &files, warnings)?;
        for file in files {
            let folder = match file.strip_prefix(path).ok().and_then(|below| below.iter().next()) {
                Some(entry) if !is_one_table => path.join(entry),
                _ => enclosing_table(path),
            };
            by_folder.entry(folder).or_default().push(file);
        }
    }
    let mut by_name: BTreeMap<String, FoundTable> = BTreeMap::new();
    for (folder, files) in by_folder {
        let name = table_name(&folder);
        if let Some(other) = by_name.get(&name.to_lowercase()) {
            let message = format!("table `{name}` is also at {}", other.folder.display());
            return Err(DataError::new(&folder, message).with_help("leave one of them out, or rename it"));
        }
        if ["_delta_log", ".hoodie", "metadata"].iter().any(|log| folder.join(log).is_dir()) {
            let fact = format!("the log of table `{name}` (Delta, Hudi or Iceberg) is not read");
            warnings.push(ignored(format!("{fact}, so files of its earlier versions are counted too")));
        }
        let files = files.into_iter().sorted().dedup().collect();
        by_name.insert(name.to_lowercase(), FoundTable { name, folder, files });
    }
    Ok(by_name.into_values().collect())
}

/// The Parquet files below `folder`. Names that start with `.` or `_` are markers and work in progress.
fn files_below(folder: &Path, warnings: &mut Vec<Warning>) -> Result<Vec<PathBuf>, DataError> {
    let is_hidden = |name: &OsStr| name.as_encoded_bytes().first().is_some_and(|first| b"._".contains(first));
    let walk = WalkDir::new(folder).min_depth(1).follow_links(true).sort_by_file_name().into_iter();
    let (mut files, mut others) = (Vec::new(), Vec::new());
    for entry in
        walk.filter_entry(|entry| !is_hidden(entry.file_name()) || key_and_value(entry.path()).is_some())
    {
        let entry = entry.map_err(|error| {
            let cause =
                error.io_error().map_or_else(|| "the link leads in a circle".into(), |io| io.to_string());
            DataError::new(error.path().unwrap_or(folder), cause)
        })?;
        if !entry.file_type().is_dir() {
            if is_parquet(entry.path()) { &mut files } else { &mut others }.push(entry.into_path());
        }
    }
    if files.is_empty() {
        let help =
            "name a text file of statistics or CREATE TABLE statements on its own; convert data to Parquet";
        return Err(DataError::new(folder, "the folder has no Parquet files").with_help(help));
    }
    match &others[..] {
        [] => {}
        [only] => warnings.push(ignored(format!("{} is skipped: it is not Parquet", only.display()))),
        [first, more @ ..] => {
            let (first, more) = (first.display(), more.len());
            warnings.push(ignored(format!("{first} and {more} more are skipped: they are not Parquet")));
        }
    }
    Ok(files)
}

fn is_one_table(folder: &Path, files: &[PathBuf], warnings: &mut Vec<Warning>) -> Result<bool, DataError> {
    let entries =
        files.iter().filter_map(|file| Some(folder.join(file.strip_prefix(folder).ok()?.iter().next()?)));
    let entries = entries.dedup().collect_vec();
    if key_and_value(folder).is_some() || entries.iter().any(|entry| is_partition(entry)) {
        return Ok(true);
    }
    if entries.iter().all(|entry| is_part(entry)) {
        return Ok(true);
    }
    // `trips_2023` and `trips_2024` may be one table or two.
    let pattern = |entry: &PathBuf| table_name(entry).replace(|c: char| c.is_ascii_digit(), "");
    if entries.len() < 2 || entries != files || !entries.iter().map(pattern).all_equal() {
        return Ok(false);
    }
    let same_columns =
        files.iter().map(|file| column_names(file)).process_results(|mut all| all.all_equal())?;
    if same_columns {
        let (folder, count) = (folder.display(), files.len());
        let fact = format!("the {count} files in {folder} are read as one table, having the same columns");
        warnings.push(ignored(format!("{fact}; for a table each, name the files instead of the folder")));
    }
    Ok(same_columns)
}

fn column_names(file: &Path) -> Result<Vec<String>, DataError> {
    Ok(fields(footer(file)?.file_metadata().schema_descr()).map(|(name, _)| name.to_lowercase()).collect())
}

fn is_partition(path: &Path) -> bool {
    key_and_value(path).is_some() && path.is_dir()
}

/// Whether `path` is named like `part-00000-…`, `data_0`, `000000_0` or a UUID, and not like a table.
fn is_part(path: &Path) -> bool {
    let name = table_name(path).to_lowercase();
    let numbered = ["part", "data", "chunk"].iter().find_map(|word| name.strip_prefix(word)).unwrap_or(&name);
    let id = numbered.split(|c: char| !c.is_ascii_hexdigit() && !"-_.".contains(c)).next().unwrap_or("");
    let is_number = id == numbered && !id.contains(char::is_alphabetic);
    let is_generated = id.contains(|c: char| c.is_ascii_digit()) && (is_number || id.len() >= 16);
    is_generated || name == "data" || name.starts_with("part-") && name.contains(|c: char| c.is_ascii_digit())
}

/// The table that `path` belongs to: itself, unless it is a part or a partition.
fn enclosing_table(path: &Path) -> PathBuf {
    let in_partition = path.parent().is_some_and(is_partition);
    let is_piece = is_partition(path) || !path.is_dir() && (in_partition || is_part(path));
    let above = path.ancestors().skip(1).find(|folder| !is_partition(folder));
    above.filter(|_| is_piece).unwrap_or(path).to_owned()
}

/// The name of the file or folder, without `.snappy.parquet` and the like.
fn table_name(path: &Path) -> String {
    // `.`, `..` and the empty parent of a bare file name have no name of their own.
    let resolved =
        path.file_name().is_none().then(|| Path::new(".").join(path).canonicalize().ok()).flatten();
    let mut name = Path::new(resolved.as_deref().unwrap_or(path).file_name().unwrap_or("table".as_ref()));
    while has_extension(name, &EXTENSIONS) || has_extension(name, &CODECS) {
        name = Path::new(name.file_stem().unwrap_or_default());
    }
    name.to_string_lossy().into_owned()
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|known| own.eq_ignore_ascii_case(known)))
}

#[cfg(test)]
mod tests {
    use super::is_part;

    #[test]
    fn parts_are_told_from_tables() {
        let parts = [
            "part-00000-5e1c9a7b-c000.snappy.parquet",
            "part-r-00001.gz.parquet",
            "part.0.parquet",
            "data_12.parquet",
            "data.parquet",
            "000000_0",
            "2024-01.parquet",
            "e54b1c9f0d2a4b17-9c3e1f2a00000000_1203948_data.0.parq",
            "20240101_120000_00042_abcde_5e1c9a7b",
        ];
        let tables =
            ["part.parquet", "partsupp.parquet", "data_sources.parquet", "b2b.parquet", "2024_sales.parquet"];
        parts.iter().for_each(|name| assert!(is_part(name.as_ref()), "{name}"));
        tables.iter().for_each(|name| assert!(!is_part(name.as_ref()), "{name}"));
    }
}
