//! What a table is made of: its columns, its files, and their live rows.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use planner_core::plan::Warning;
use planner_core::{Bucketing, DataType, FileFormat, Table, TableColumn, Value};
use roaring::RoaringTreemap;

use super::discover::{FoundTable, Storage};
use super::{DataError, ParquetOptions, lake, partitions, plain};

pub(super) struct Layout {
    pub name: String,
    /// Live rows.
    pub rows: u64,
    pub columns: Vec<Column>,
    pub files: Vec<DataFile>,
    pub format: FileFormat,
    pub bucketing: Option<Bucketing>,
    /// False if a log lists files that are elsewhere, or not Parquet.
    pub has_footers: bool,
}

pub(super) struct Column {
    pub name: String,
    pub data_type: DataType,
    /// The name of an opaque type.
    pub type_name: Option<String>,
    /// For a partition column, its position in [`DataFile::partition`].
    pub partition_level: Option<usize>,
    /// What finds it in a file whose fields have ids, however it has been renamed since.
    pub field_id: Option<i32>,
    /// What finds it in any other file.
    pub stored_names: Vec<String>,
    /// Its value in the files that lack it.
    pub default: Value,
}

#[derive(Default)]
pub(super) struct DataFile {
    pub path: PathBuf,
    pub bytes: u64,
    /// The live rows of the files before it.
    pub first_row: u64,
    /// Live rows.
    pub rows: u64,
    /// Live and deleted rows.
    pub stored_rows: u64,
    /// Positions among the stored rows. They may be left out if no row will be read.
    pub deleted: RoaringTreemap,
    pub partition: Vec<Value>,
}

impl Column {
    pub(super) fn new(name: &str, data_type: DataType) -> Self {
        Self {
            name: name.to_owned(),
            data_type,
            type_name: None,
            partition_level: None,
            field_id: None,
            stored_names: vec![name.to_owned()],
            default: Value::Null,
        }
    }

    pub(super) fn without_statistics(&self) -> TableColumn {
        let mut column = TableColumn::new(&self.name, self.data_type);
        column.type_name.clone_from(&self.type_name);
        column
    }
}

impl DataFile {
    pub(super) fn new(path: PathBuf, bytes: u64, rows: u64) -> Self {
        Self { path, bytes, rows, stored_rows: rows, ..Self::default() }
    }

    pub(super) fn delete(&mut self, positions: RoaringTreemap) -> Result<(), DataError> {
        if let Some(last) = positions.max().filter(|&last| last >= self.stored_rows) {
            let message = format!("has {} rows, but row {last} is marked as deleted", self.stored_rows);
            return Err(DataError::new(&self.path, message));
        }
        self.deleted |= positions;
        self.rows = self.stored_rows - self.deleted.len();
        Ok(())
    }
}

impl Layout {
    pub(super) fn read(
        table: FoundTable,
        options: &ParquetOptions,
        warnings: &mut Vec<Warning>,
    ) -> Result<Self, DataError> {
        match &table.storage {
            Storage::Files(files) => plain::read(&table, files, warnings),
            Storage::Lake(log) => lake::read(&table, log, options.metadata_only, warnings),
        }
    }

    /// Numbers the rows of `files`, which belong to the table at `folder`.
    pub(super) fn new(
        name: &str,
        folder: &Path,
        columns: Vec<Column>,
        mut files: Vec<DataFile>,
    ) -> Result<Self, DataError> {
        let mut rows = 0u64;
        for file in &mut files {
            file.first_row = rows;
            let sum = rows.checked_add(file.rows).filter(|&sum| sum <= i64::MAX as u64);
            rows = sum.ok_or_else(|| DataError::new(folder, "the files' row counts are impossible"))?;
        }
        let (name, format) = (name.to_owned(), FileFormat::Parquet);
        Ok(Self { name, rows, columns, files, format, bucketing: None, has_footers: true })
    }

    /// Fills in how `table` is stored.
    pub(super) fn describe(&self, table: &mut Table) {
        table.format = self.format;
        table.files = Some(self.files.len() as u64);
        table.bytes = Some(self.files.iter().map(|file| file.bytes).fold(0, u64::saturating_add));
        let levels = self.columns.iter().enumerate().filter_map(|(i, it)| Some((it.partition_level?, i)));
        table.partition_columns = levels.sorted().map(|(_, position)| position).collect();
        table.partitions = partitions::list(&self.files);
        table.bucketing.clone_from(&self.bucketing);
    }
}
