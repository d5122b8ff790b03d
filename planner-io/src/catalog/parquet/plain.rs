//! The layout of a table that has no log, from its paths and footers.

use std::path::{Path, PathBuf};

use planner_core::DataType;
use planner_core::plan::Warning;
use rustc_hash::{FxHashMap, FxHashSet};

use super::discover::FoundTable;
use super::layout::{Column, DataFile, Layout};
use super::open::Footer;
use super::types::{Field, have_same_cells};
use super::{DataError, ignored, partitions};

/// Partition columns come last, as in Hive.
pub(super) fn read(
    table: &FoundTable,
    paths: &[PathBuf],
    warnings: &mut Vec<Warning>,
) -> Result<Layout, DataError> {
    let (mut schema, mut files) = (Schema::default(), Vec::new());
    for path in paths {
        let footer = Footer::read(path)?;
        schema.add(path, footer.fields)?;
        let bytes = path.metadata().map_err(|error| DataError::new(path, error))?.len();
        files.push(DataFile::new(path.clone(), bytes, footer.rows));
    }
    let mut columns = schema.finish(&table.name, files.len(), warnings);
    partitions::assign(&table.folder, &mut files, &mut columns)?;
    Layout::new(&table.name, &table.folder, columns, files)
}

/// The fields of all files of a table, matched by name.
#[derive(Default)]
struct Schema<'a> {
    columns: Vec<MergedColumn<'a>>,
    by_name: FxHashMap<String, usize>,
}

struct MergedColumn<'a> {
    column: Column,
    first_file: &'a Path,
    files: usize,
}

impl<'a> Schema<'a> {
    fn add(&mut self, path: &'a Path, fields: Vec<Field>) -> Result<(), DataError> {
        let (known, mut in_file) = (self.columns.len(), FxHashSet::default());
        for Field { name, stored, .. } in fields {
            let position = *self.by_name.entry(name.to_lowercase()).or_insert(self.columns.len());
            if !in_file.insert(position) {
                let message = format!("two columns are named `{name}`, letter case aside");
                return Err(DataError::new(path, message));
            }
            let data_type = stored.as_ref().map_or(DataType::Opaque, |stored| stored.data_type);
            let column = Column { type_name: stored.err(), ..Column::new(&name, data_type) };
            match self.columns.get_mut(position) {
                Some(merged) => merged.widen(column, path)?,
                None => self.columns.push(MergedColumn { column, first_file: path, files: 1 }),
            }
        }
        match self.columns[..known].first() {
            Some(MergedColumn { first_file, .. }) if in_file.iter().all(|&position| position >= known) => {
                let message = format!("has no column in common with {}", first_file.display());
                Err(DataError::new(path, message).with_help("if they are two tables, name each on its own"))
            }
            _ => Ok(()),
        }
    }

    fn finish(self, table: &str, files: usize, warnings: &mut Vec<Warning>) -> Vec<Column> {
        let mut columns = Vec::new();
        for MergedColumn { mut column, files: having, .. } in self.columns {
            if column.name.trim().is_empty() {
                warnings.push(ignored(format!("a column of `{table}` is skipped: it has no name")));
                continue;
            }
            if having < files {
                let fact = format!("column `{table}.{}` is in {having} of {files} files", column.name);
                warnings.push(ignored(format!("{fact}; it counts as NULL in the others")));
            }
            if column.data_type == DataType::Null {
                column.data_type = DataType::String;
            }
            columns.push(column);
        }
        columns
    }
}

impl MergedColumn<'_> {
    fn widen(&mut self, other: Column, path: &Path) -> Result<(), DataError> {
        self.files += 1;
        let (own, theirs) = (self.column.data_type, other.data_type);
        let is_compatible = have_same_cells(own, theirs) || [own, theirs].contains(&DataType::Opaque);
        self.column.data_type = own.common(theirs).filter(|_| is_compatible).ok_or_else(|| {
            let (name, first) = (&self.column.name, self.first_file.display());
            DataError::new(path, format!("column `{name}` is {theirs} here, but {own} in {first}"))
                .with_help("write the table's files with one schema, or name each table on its own")
        })?;
        self.column.type_name = self.column.type_name.take().or(other.type_name);
        Ok(())
    }
}
