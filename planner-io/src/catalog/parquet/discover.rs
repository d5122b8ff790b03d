//! Decides which files make up which table.
//!
//! A folder is one table if it has a log or partition folders, or if its files are named as engines name the
//! parts of a table. Otherwise each file and each folder in it is a table, or a database of tables.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use planner_core::plan::Warning;
use walkdir::WalkDir;

use super::lake::Log;
use super::names::{EXTENSIONS, database, has_extension, is_hidden, is_part, is_partition, table_name};
use super::open::Footer;
use super::partitions::key_and_value;
use super::{DataError, ignored, transactional};
use crate::decode::{DESCRIBE_INSTEAD, other_data_format};

pub(super) struct FoundTable {
    pub name: String,
    /// The table's folder, or its only file. Folders below it may be partitions.
    pub folder: PathBuf,
    pub storage: Storage,
}

pub(super) enum Storage {
    /// In the order of their paths.
    Files(Vec<PathBuf>),
    Lake(Log),
}

/// Whether `path` is a regular file that is named as Parquet or starts as Parquet does.
pub fn is_parquet(path: &Path) -> bool {
    path.is_file() && (has_extension(path, &EXTENSIONS) || [b"PAR1", b"PARE"].contains(&&magic(path)))
}

/// Whether `path` is for [`read_parquet`](crate::read_parquet), and no text: a folder, a data file, or a
/// metadata file of Iceberg.
pub fn is_stored_table(path: &Path) -> bool {
    path.is_dir() || is_parquet(path) || Log::around(path).is_some()
}

fn magic(path: &Path) -> [u8; 4] {
    let mut magic = [0; 4];
    // Opening a pipe would wait for its writer.
    let is_read = path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok();
    if is_read { magic } else { [0; 4] }
}

/// Fails if `path` has data in a format that is not read, and names it.
pub(super) fn reject_other_format(path: &Path) -> Result<(), DataError> {
    other_data_format(&magic(path)).map_or(Ok(()), |format| {
        Err(DataError::new(path, format!("the file is {format}, which is not read"))
            .with_help(DESCRIBE_INSTEAD))
    })
}

/// The tables at `paths`, in the order of their names.
pub(super) fn tables(paths: &[PathBuf], warnings: &mut Vec<Warning>) -> Result<Vec<FoundTable>, DataError> {
    let mut finder = Finder { tables: BTreeMap::new(), skipped: Vec::new(), warnings };
    for path in paths {
        if let Some((folder, log)) = Log::around(path).or_else(|| Log::around(&enclosing_table(path))) {
            finder.add(folder, None, Storage::Lake(log));
        } else {
            let leaves = if path.is_dir() { finder.leaves_below(path)? } else { vec![path.clone()] };
            finder.group(path, &leaves, 0)?;
        }
    }
    let mut by_name: BTreeMap<String, FoundTable> = BTreeMap::new();
    for mut table in finder.tables.into_values() {
        let (name, folder) = (&table.name, &table.folder);
        if let Some(other) = by_name.get(&name.to_lowercase()) {
            let message = format!("table `{name}` is also at {}", other.folder.display());
            return Err(DataError::new(folder, message).with_help("leave one of them out, or rename it"));
        }
        if let Storage::Files(files) = &mut table.storage {
            // The rest of the table would give a wrong count.
            finder
                .skipped
                .iter()
                .filter(|it| it.starts_with(folder))
                .try_for_each(|it| reject_other_format(it))?;
            *files = transactional::current(folder, files.drain(..).sorted().dedup().collect())?;
        }
        by_name.insert(name.to_lowercase(), table);
    }
    Ok(by_name.into_values().collect())
}

struct Finder<'a> {
    /// By folder.
    tables: BTreeMap<PathBuf, FoundTable>,
    /// The first file of each folder that has data in another format.
    skipped: Vec<PathBuf>,
    warnings: &'a mut Vec<Warning>,
}

impl Finder<'_> {
    /// The Parquet files below `folder`, and the folders of tables that have a log.
    fn leaves_below(&mut self, folder: &Path) -> Result<Vec<PathBuf>, DataError> {
        let walk = WalkDir::new(folder).min_depth(1).follow_links(true).sort_by_file_name().into_iter();
        let mut walk = walk.filter_entry(|entry| !is_hidden(entry.path()));
        let (mut leaves, mut others) = (Vec::new(), Vec::new());
        while let Some(entry) = walk.next() {
            let entry = entry.map_err(|error| {
                let cause =
                    error.io_error().map_or_else(|| "the link leads in a circle".into(), |io| io.to_string());
                DataError::new(error.path().unwrap_or(folder), cause)
            })?;
            if !entry.file_type().is_dir() {
                if is_parquet(entry.path()) { &mut leaves } else { &mut others }.push(entry.into_path());
            } else if Log::in_folder(entry.path()).is_some() {
                walk.skip_current_dir();
                leaves.push(entry.into_path());
            }
        }
        if leaves.is_empty() {
            others.iter().try_for_each(|other| reject_other_format(other))?;
            let help = "name a text file of statistics or CREATE TABLE statements on its own; convert data to Parquet";
            return Err(DataError::new(folder, "the folder has no Parquet files").with_help(help));
        }
        let by_format = others.into_iter().into_group_map_by(|other| other_data_format(&magic(other)));
        for (format, files) in by_format.into_iter().sorted() {
            let (first, what) = (files[0].display(), format.unwrap_or("not Parquet"));
            self.warnings.push(ignored(match files.len() - 1 {
                0 => format!("{first} is skipped: it is {what}"),
                more => format!("{first} and {more} more are skipped: they are {what}"),
            }));
            let folders = files.into_iter().dedup_by(|a, b| a.parent() == b.parent());
            self.skipped.extend(folders.filter(|_| format.is_some()));
        }
        Ok(leaves)
    }

    /// Finds the tables in `path`, which lies `depth` folders below one that was named and has these `leaves`.
    fn group(&mut self, path: &Path, leaves: &[PathBuf], depth: usize) -> Result<(), DataError> {
        let entry = |leaf: &PathBuf| Some(path.join(leaf.strip_prefix(path).ok()?.iter().next()?));
        let groups = leaves.chunk_by(|a, b| entry(a) == entry(b));
        let entries = groups.filter_map(|leaves| Some((entry(&leaves[0])?, leaves))).collect_vec();
        if !entries.is_empty() && self.has_tables(path, &entries, depth)? {
            return entries.iter().try_for_each(|(entry, leaves)| self.group(entry, leaves, depth + 1));
        }
        let schema = path.parent().filter(|_| depth > 1).map(table_name);
        match Log::in_folder(path) {
            Some(log) => self.add(path.to_owned(), schema, Storage::Lake(log)),
            None if depth == 0 => self.add(enclosing_table(path), schema, Storage::Files(leaves.to_vec())),
            None => self.add(path.to_owned(), schema, Storage::Files(leaves.to_vec())),
        }
        Ok(())
    }

    /// Whether the `entries` of `folder`, each with its leaves, are tables and not the pieces of one.
    fn has_tables(
        &mut self,
        folder: &Path,
        entries: &[(PathBuf, &[PathBuf])],
        depth: usize,
    ) -> Result<bool, DataError> {
        let paths = || entries.iter().map(|(entry, _)| entry);
        let is_in_database = |leaf: &PathBuf| {
            let mut folders = leaf.ancestors().skip(1).take_while(|&above| above != folder);
            folders.any(|above| database(above).is_some() && key_and_value(above).is_none())
        };
        if entries.iter().flat_map(|(_, leaves)| *leaves).any(|leaf| leaf.is_dir() || is_in_database(leaf)) {
            return Ok(true);
        }
        if key_and_value(folder).is_some()
            || paths().any(|it| is_partition(it))
            || paths().all(|it| is_part(it))
        {
            return Ok(false);
        }
        if database(folder).is_some() {
            return Ok(true);
        }
        let have_same_columns = || {
            let columns = entries.iter().map(|(_, leaves)| column_names(&leaves[0]));
            columns.process_results(|mut all| all.all_equal())
        };
        if depth > 0 {
            // `sales/orders/` and `sales/items/` are two tables, and `events/eu/` and `events/us/` one.
            return Ok(paths().all(|entry| entry.is_dir()) && !have_same_columns()?);
        }
        // `trips_2023` and `trips_2024` may be one table or two.
        let pattern = |entry: &PathBuf| table_name(entry).replace(|c: char| c.is_ascii_digit(), "");
        let are_alike =
            entries.len() > 1 && paths().all(|it| it.is_file()) && paths().map(pattern).all_equal();
        if !are_alike || !have_same_columns()? {
            return Ok(true);
        }
        let (folder, count) = (folder.display(), entries.len());
        let fact = format!("the {count} files in {folder} are read as one table, having the same columns");
        self.warnings
            .push(ignored(format!("{fact}; for a table each, name the files instead of the folder")));
        Ok(false)
    }

    fn add(&mut self, folder: PathBuf, schema: Option<String>, storage: Storage) {
        match (self.tables.get_mut(&folder).map(|table| &mut table.storage), storage) {
            (Some(Storage::Files(files)), Storage::Files(more)) => files.extend(more),
            (_, storage) => {
                let schema = folder.parent().and_then(database).or(schema);
                let name = schema.into_iter().chain([table_name(&folder)]).join(".");
                self.tables.insert(folder.clone(), FoundTable { name, folder, storage });
            }
        }
    }
}

fn column_names(file: &Path) -> Result<Vec<String>, DataError> {
    Ok(Footer::read(file)?.fields.iter().map(|field| field.name.to_lowercase()).collect())
}

/// The table that `path` belongs to: itself, unless it is a part or a partition.
fn enclosing_table(path: &Path) -> PathBuf {
    let in_partition = path.parent().is_some_and(is_partition);
    let is_piece = is_partition(path) || !path.is_dir() && (in_partition || is_part(path));
    let above = path.ancestors().skip(1).find(|folder| !is_partition(folder));
    above.filter(|_| is_piece).unwrap_or(path).to_owned()
}
