//! Reads the values of one column of one row group.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;

use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::errors::ParquetError;
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::serialized_reader::SerializedPageReader;
use planner_core::{DataType, Value};
use roaring::RoaringTreemap;

use super::DataError;
use super::cell::Cell;
use super::types::{Stored, have_same_cells};

/// Rows that are decoded at a time.
pub(super) const BATCH_ROWS: usize = 1024;
/// Decoded strings keep their pages in memory, so a batch of long ones has fewer rows.
const BATCH_BYTES: u64 = 1 << 20;

/// Runs the Parquet decoder, and names the file if it fails. On some damaged pages it panics.
pub(super) fn decoding<T>(
    path: &Path,
    decode: impl FnOnce() -> Result<T, ParquetError>,
) -> Result<T, DataError> {
    let cause = match catch_unwind(AssertUnwindSafe(decode)) {
        Ok(Ok(decoded)) => return Ok(decoded),
        Ok(Err(ParquetError::General(cause) | ParquetError::EOF(cause))) => cause,
        Ok(Err(other)) => other.to_string(),
        Err(_) => "its contents contradict each other".to_owned(),
    };
    Err(DataError::new(path, format!("cannot be read as Parquet: {cause}"))
        .with_help("the file may be damaged, still being written, or have encrypted columns"))
}

/// The values of one column in one row group.
pub(super) enum Chunk<'a> {
    /// A partition's value, or that of a column that the file lacks.
    Constant(Value),
    Stored {
        reader: Box<ColumnReader>,
        stored: Stored,
        batch_rows: u64,
    },
    Outdated(Box<Outdated<'a>>),
}

/// A chunk of which rows were deleted, or whose column's type was widened, since it was written.
pub(super) struct Outdated<'a> {
    chunk: Chunk<'a>,
    deleted: &'a RoaringTreemap,
    /// Of the next stored row, in its file.
    position: u64,
    /// The stored type and the table's, if their cells differ.
    cast: Option<[DataType; 2]>,
}

impl Outdated<'_> {
    fn read(&mut self, mut rows: u64, visit: &mut dyn FnMut(Cell<&[u8]>)) -> Result<(), ParquetError> {
        while rows > 0 {
            self.chunk.read(rows, |cell| {
                if !self.deleted.contains(self.position) {
                    rows -= 1;
                    match self.cast {
                        None => visit(cell),
                        Some([from, to]) => {
                            let value = cell.keep().value(from).and_then(|value| value.cast(to));
                            visit(value.as_ref().map_or(Cell::Null, Cell::from));
                        }
                    }
                }
                self.position += 1;
            })?;
        }
        Ok(())
    }
}

impl<'a> Chunk<'a> {
    pub(super) fn open(
        path: &Path,
        group: &RowGroupMetaData,
        leaf: usize,
        stored: Stored,
    ) -> Result<Self, ParquetError> {
        // Clones of one handle would share its position between threads.
        let file = Arc::new(File::open(path)?);
        let mut column = group.column(leaf).clone();
        // Some writers put 0 for "no dictionary page", where the file's magic number lies.
        if column.dictionary_page_offset() == Some(0) {
            column = column.into_builder().set_dictionary_page_offset(None).build()?;
        }
        let pages = SerializedPageReader::new(file, &column, group.num_rows().try_into()?, None)?;
        let reader = Box::new(get_column_reader(column.column_descr_ptr(), Box::new(pages)));
        let row_bytes = column.uncompressed_size().unsigned_abs() / group.num_rows().unsigned_abs().max(1);
        let batch_rows = (BATCH_BYTES / row_bytes.max(1)).clamp(1, BATCH_ROWS as u64);
        Ok(Self::Stored { reader, stored, batch_rows })
    }

    /// The chunk as the table has it now: without the `deleted` rows of its file, in which it starts at
    /// `position`, and cast from the first of `types` to the second.
    pub(super) fn current(self, deleted: &'a RoaringTreemap, position: u64, types: [DataType; 2]) -> Self {
        match Some(types).filter(|&[from, to]| !have_same_cells(from, to)) {
            None if deleted.is_empty() => self,
            cast => Self::Outdated(Box::new(Outdated { chunk: self, deleted, position, cast })),
        }
    }

    /// Passes over the next `rows` values, which is quicker than to read them.
    pub(super) fn skip(&mut self, rows: u64) -> Result<(), ParquetError> {
        let Self::Stored { reader, .. } = self else { return self.read(rows, |_| ()) };
        let rows = rows.try_into()?;
        match &mut **reader {
            ColumnReader::BoolColumnReader(r) => r.skip_records(rows),
            ColumnReader::Int32ColumnReader(r) => r.skip_records(rows),
            ColumnReader::Int64ColumnReader(r) => r.skip_records(rows),
            ColumnReader::Int96ColumnReader(r) => r.skip_records(rows),
            ColumnReader::FloatColumnReader(r) => r.skip_records(rows),
            ColumnReader::DoubleColumnReader(r) => r.skip_records(rows),
            ColumnReader::ByteArrayColumnReader(r) => r.skip_records(rows),
            ColumnReader::FixedLenByteArrayColumnReader(r) => r.skip_records(rows),
        }
        .map(drop)
    }

    /// Passes the next `rows` values to `visit`.
    pub(super) fn read(&mut self, rows: u64, mut visit: impl FnMut(Cell<&[u8]>)) -> Result<(), ParquetError> {
        let (reader, stored, batch_rows) = match self {
            Self::Outdated(outdated) => return outdated.read(rows, &mut visit),
            Self::Stored { reader, stored, batch_rows } => (&mut **reader, *stored, *batch_rows),
            Self::Constant(value) => {
                (0..rows).for_each(|_| visit(Cell::from(&*value)));
                return Ok(());
            }
        };
        let batches =
            (0..rows).step_by(batch_rows as usize).map(|first| (rows - first).min(batch_rows) as usize);
        let is_decimal = matches!(stored.data_type, DataType::Decimal { .. });
        match reader {
            ColumnReader::BoolColumnReader(r) => read(r, batches, visit, |&b| Cell::Number(b.into())),
            ColumnReader::Int32ColumnReader(r) => read(r, batches, visit, |&n| stored.int32(n)),
            ColumnReader::Int64ColumnReader(r) => read(r, batches, visit, |&n| stored.int64(n)),
            ColumnReader::Int96ColumnReader(r) => read(r, batches, visit, |time| {
                // Nanoseconds alone wrap around outside the years 1677 to 2262.
                let micros = time.to_micros();
                let nanos = time.to_nanos().wrapping_sub(micros.wrapping_mul(1000));
                Cell::Number(i128::from(micros) * 1000 + i128::from(nanos))
            }),
            ColumnReader::FloatColumnReader(r) => read(r, batches, visit, |&x| Cell::float(x.into())),
            ColumnReader::DoubleColumnReader(r) => read(r, batches, visit, |&x| Cell::float(x)),
            ColumnReader::ByteArrayColumnReader(r) => {
                read(r, batches, visit, |b| bytes(b.data(), is_decimal))
            }
            ColumnReader::FixedLenByteArrayColumnReader(r) => {
                read(r, batches, visit, |b| bytes(b.data(), is_decimal))
            }
        }
    }
}

impl Stored {
    #[inline(always)]
    pub(super) fn int32(self, n: i32) -> Cell<&'static [u8]> {
        Cell::Number(if self.is_unsigned { (n as u32).into() } else { n.into() })
    }

    #[inline(always)]
    pub(super) fn int64(self, n: i64) -> Cell<&'static [u8]> {
        Cell::Number(if self.is_unsigned { (n as u64).into() } else { i128::from(n) * self.factor })
    }
}

fn read<T: parquet::data_type::DataType>(
    reader: &mut ColumnReaderImpl<T>,
    batches: impl Iterator<Item = usize>,
    mut visit: impl FnMut(Cell<&[u8]>),
    cell: impl Fn(&T::T) -> Cell<&[u8]>,
) -> Result<(), ParquetError> {
    let (mut levels, mut values) = (Vec::new(), Vec::new());
    for wanted in batches {
        levels.clear();
        values.clear();
        let (read, ..) = reader.read_records(wanted, Some(&mut levels), None, &mut values)?;
        if read != wanted {
            return Err(ParquetError::General("a column has fewer rows than the footer says".to_owned()));
        }
        if values.len() == read {
            values.iter().for_each(|value| visit(cell(value)));
        } else {
            let mut values = values.iter();
            for &level in &levels {
                visit(if level == 0 { Cell::Null } else { values.next().map_or(Cell::Null, &cell) });
            }
        }
    }
    Ok(())
}

/// A string, or a decimal in big-endian two's complement.
#[inline]
pub(super) fn bytes(bytes: &[u8], is_decimal: bool) -> Cell<&[u8]> {
    if !is_decimal {
        return Cell::Bytes(bytes);
    }
    let sign = if bytes.first() >= Some(&0x80) { -1 } else { 0 };
    Cell::Number(bytes.iter().fold(sign, |units, &byte| units << 8 | i128::from(byte)))
}
