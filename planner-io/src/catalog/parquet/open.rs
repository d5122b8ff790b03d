//! Opens a data file: its footer, where each of the table's columns lies in it, and its row groups.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use planner_core::{DataType, Value};
use rustc_hash::FxHashMap;

use super::DataError;
use super::chunk::{Chunk, decoding};
use super::discover::reject_other_format;
use super::layout::{Column, DataFile};
use super::types::{Field, fields};

pub(super) struct Footer {
    pub metadata: ParquetMetaData,
    pub fields: Vec<Field>,
    pub rows: u64,
}

impl Footer {
    pub(super) fn read(path: &Path) -> Result<Self, DataError> {
        let file = File::open(path).map_err(|error| DataError::new(path, error))?;
        let metadata = decoding(path, || ParquetMetaDataReader::new().parse_and_finish(&file))
            .or_else(|error| reject_other_format(path).and(Err(error)))?;
        let rows =
            rows(&metadata).ok_or_else(|| DataError::new(path, "the footer's row counts are impossible"))?;
        Ok(Self { fields: fields(metadata.file_metadata().schema_descr()), metadata, rows })
    }
}

/// The rows of a file, if its row groups and its total agree on them.
fn rows(footer: &ParquetMetaData) -> Option<u64> {
    let mut groups = footer.row_groups().iter().map(|group| u64::try_from(group.num_rows()).ok());
    let sum = groups.try_fold(0u64, |sum, rows| sum.checked_add(rows?))?;
    // Some old writers leave the total at 0.
    [0, sum].contains(&footer.file_metadata().num_rows().try_into().ok()?).then_some(sum)
}

pub(super) struct OpenFile<'a> {
    file: &'a DataFile,
    pub footer: Footer,
    /// Positions in the footer's fields, by name in lower case and by id.
    by_name: FxHashMap<String, usize>,
    by_id: FxHashMap<i32, usize>,
}

impl<'a> OpenFile<'a> {
    pub(super) fn new(file: &'a DataFile) -> Result<Self, DataError> {
        let footer = Footer::read(&file.path)?;
        if footer.rows != file.stored_rows {
            let message = format!("has {} rows, where {} were recorded", footer.rows, file.stored_rows);
            return Err(
                DataError::new(&file.path, message).with_help("it was replaced; copy the table again")
            );
        }
        let fields = || footer.fields.iter().enumerate();
        let by_name = fields().map(|(i, field)| (field.name.to_lowercase(), i)).collect();
        let by_id = fields().filter_map(|(i, field)| Some((field.id?, i))).collect();
        Ok(Self { file, footer, by_name, by_id })
    }

    /// The field that holds `column`, unless the file lacks it.
    pub(super) fn field(&self, column: &Column) -> Option<&Field> {
        let position = match column.field_id {
            Some(id) if !self.by_id.is_empty() => self.by_id.get(&id),
            _ => column.stored_names.iter().find_map(|name| self.by_name.get(&name.to_lowercase())),
        };
        self.footer.fields.get(*position?)
    }
}

#[derive(Clone)]
pub(super) struct RowGroup<'a> {
    open: Arc<OpenFile<'a>>,
    index: usize,
    /// The stored rows before it in its file.
    offset: u64,
    /// The live rows before it in its table.
    pub first_row: u64,
    /// Live rows.
    pub rows: u64,
}

impl<'a> RowGroup<'a> {
    /// The values of `column` in the live rows. Those of an opaque column are not read, and come as NULL.
    pub(super) fn chunk(&self, column: &Column) -> Result<Chunk<'a>, ParquetError> {
        let (file, wanted) = (self.open.file, column.data_type);
        if let Some(level) = column.partition_level {
            return Ok(Chunk::Constant(file.partition[level].clone()));
        }
        let Some(field) = self.open.field(column) else { return Ok(Chunk::Constant(column.default.clone())) };
        let mismatch = |stored: &dyn std::fmt::Display| {
            ParquetError::General(format!(
                "column `{}` is {stored} here, but {wanted} in the table",
                column.name
            ))
        };
        let stored = match &field.stored {
            _ if wanted == DataType::Opaque => return Ok(Chunk::Constant(Value::Null)),
            Ok(stored) if stored.data_type == DataType::Null => return Ok(Chunk::Constant(Value::Null)),
            Ok(stored) => *stored,
            Err(opaque) => return Err(mismatch(opaque)),
        };
        let kinds = [DataType::is_numeric, DataType::is_temporal, DataType::is_text];
        if stored.data_type != wanted && !kinds.iter().any(|is| is(stored.data_type) && is(wanted)) {
            return Err(mismatch(&stored.data_type));
        }
        let group = self.open.footer.metadata.row_group(self.index);
        let chunk = Chunk::open(&file.path, group, field.leaves.start, stored)?;
        Ok(chunk.current(&file.deleted, self.offset, [stored.data_type, wanted]))
    }

    pub(super) fn decoding<T>(
        &self,
        decode: impl FnOnce() -> Result<T, ParquetError>,
    ) -> Result<T, DataError> {
        decoding(&self.open.file.path, decode)
    }
}

/// The row groups of `file` that have live rows.
pub(super) fn row_groups(file: &DataFile) -> Result<Vec<RowGroup<'_>>, DataError> {
    let open = Arc::new(OpenFile::new(file)?);
    let live_before = |offset: u64| offset - offset.checked_sub(1).map_or(0, |last| file.deleted.rank(last));
    let mut end = 0;
    let groups = open.footer.metadata.row_groups().iter().enumerate().map(|(index, group)| {
        let offset = end;
        end += group.num_rows().unsigned_abs();
        let (before, rows) = (live_before(offset), live_before(end) - live_before(offset));
        RowGroup { open: Arc::clone(&open), index, offset, first_row: file.first_row + before, rows }
    });
    Ok(groups.filter(|group| group.rows > 0).collect())
}
