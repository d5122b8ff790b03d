//! What a table's paths and footers say: its columns, its files, and their rows.

use std::path::{Path, PathBuf};

use parquet::file::metadata::ParquetMetaData;
use planner_core::plan::Warning;
use planner_core::{DataType, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::chunk::footer;
use super::discover::FoundTable;
use super::types::{fields, widened};
use super::{DataError, ignored, partitions};

pub(super) struct Layout {
    pub name: String,
    pub rows: u64,
    /// Partition columns come last, as in Hive.
    pub columns: Vec<Column>,
    pub files: Vec<DataFile>,
}

pub(super) struct Column {
    pub name: String,
    pub data_type: DataType,
    /// For a partition column, its position in [`DataFile::partition`].
    pub partition_level: Option<usize>,
}

pub(super) struct DataFile {
    pub path: PathBuf,
    pub bytes: u64,
    pub first_row: u64,
    pub rows: u64,
    pub partition: Vec<Value>,
}

impl Layout {
    pub(super) fn read(table: FoundTable, warnings: &mut Vec<Warning>) -> Result<Self, DataError> {
        let (mut schema, mut files, mut total) = (Schema::default(), Vec::new(), 0u64);
        for path in table.files {
            let footer = footer(&path)?;
            schema.add(&path, &footer)?;
            let bytes = path.metadata().map_err(|error| DataError::new(&path, error))?.len();
            let rows = rows(&footer).filter(|&rows| rows <= i64::MAX as u64 - total);
            let rows = rows.ok_or_else(|| DataError::new(&path, "the footer's row counts are impossible"))?;
            files.push(DataFile { path, bytes, first_row: total, rows, partition: Vec::new() });
            total += rows;
        }
        let mut columns = schema.finish(&table.name, files.len(), warnings);
        partitions::assign(&table.folder, &mut files, &mut columns)?;
        Ok(Self { name: table.name, rows: total, columns, files })
    }

    pub(super) fn partition_columns(&self) -> impl Iterator<Item = usize> {
        (0..self.columns.len()).filter(|&i| self.columns[i].partition_level.is_some())
    }
}

/// The rows of a file, if its row groups and its total agree on them.
pub(super) fn rows(footer: &ParquetMetaData) -> Option<u64> {
    let mut groups = footer.row_groups().iter().map(|group| u64::try_from(group.num_rows()).ok());
    let sum = groups.try_fold(0u64, |sum, rows| sum.checked_add(rows?))?;
    // Some old writers leave the total at 0.
    [0, sum].contains(&footer.file_metadata().num_rows().try_into().ok()?).then_some(sum)
}

/// The fields of all files of a table, matched by name.
#[derive(Default)]
struct Schema {
    fields: Vec<Field>,
    by_name: FxHashMap<String, usize>,
}

struct Field {
    name: String,
    /// The type, or the reason to skip the field.
    data_type: Result<DataType, &'static str>,
    first_file: PathBuf,
    files: usize,
}

impl Schema {
    fn add(&mut self, path: &Path, footer: &ParquetMetaData) -> Result<(), DataError> {
        let (known, mut in_file) = (self.fields.len(), FxHashSet::default());
        for (name, stored) in fields(footer.file_metadata().schema_descr()) {
            let (name, data_type) = (name.trim(), stored.map(|(_, stored)| stored.data_type));
            let data_type = if name.is_empty() { Err("it has no name") } else { data_type };
            let position = *self.by_name.entry(name.to_lowercase()).or_insert(self.fields.len());
            if !in_file.insert(position) {
                return Err(DataError::new(
                    path,
                    format!("two columns are named `{name}`, letter case aside"),
                ));
            }
            match self.fields.get_mut(position) {
                Some(field) => field.widen(data_type, path)?,
                None => self.fields.push(Field {
                    name: name.into(),
                    data_type,
                    first_file: path.into(),
                    files: 1,
                }),
            }
        }
        match self.fields[..known].first() {
            Some(Field { first_file, .. }) if in_file.iter().all(|&position| position >= known) => {
                let message = format!("has no column in common with {}", first_file.display());
                Err(DataError::new(path, message).with_help("if they are two tables, name each on its own"))
            }
            _ => Ok(()),
        }
    }

    fn finish(self, table: &str, files: usize, warnings: &mut Vec<Warning>) -> Vec<Column> {
        let mut columns = Vec::new();
        for Field { name, data_type, files: having, .. } in self.fields {
            match data_type {
                Err(reason) => {
                    warnings.push(ignored(format!("column `{table}.{name}` is skipped: {reason}")))
                }
                Ok(data_type) => {
                    if having < files {
                        let fact = format!("column `{table}.{name}` is in {having} of {files} files");
                        warnings.push(ignored(format!("{fact}; it counts as NULL in the others")));
                    }
                    let data_type = if data_type == DataType::Null { DataType::String } else { data_type };
                    columns.push(Column { name, data_type, partition_level: None });
                }
            }
        }
        columns
    }
}

impl Field {
    fn widen(&mut self, other: Result<DataType, &'static str>, path: &Path) -> Result<(), DataError> {
        self.files += 1;
        self.data_type = match (self.data_type, other) {
            (Err(reason), _) | (_, Err(reason)) => Err(reason),
            (Ok(own), Ok(other)) => Ok(widened(own, other).ok_or_else(|| {
                let (name, first) = (&self.name, self.first_file.display());
                DataError::new(path, format!("column `{name}` is {other} here, but {own} in {first}"))
                    .with_help("write the table's files with one schema, or name each table on its own")
            })?),
        };
        Ok(())
    }
}
