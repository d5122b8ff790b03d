//! Reads footers, and the values of one column of one row group.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;

use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;
use planner_core::{DataType, Value};

use super::DataError;
use super::cell::Cell;
use super::types::Stored;

/// Rows that are decoded at a time.
pub(super) const BATCH_ROWS: usize = 1024;
/// Decoded strings keep their pages in memory, so a batch of long ones has fewer rows.
const BATCH_BYTES: u64 = 1 << 20;

pub(super) fn footer(path: &Path) -> Result<ParquetMetaData, DataError> {
    let file = File::open(path).map_err(|error| DataError::new(path, error))?;
    decoding(path, || ParquetMetaDataReader::new().parse_and_finish(&file))
}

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
        .with_help("the file may be damaged, or still being written; copy it again or move it away"))
}

/// The values of one column in one row group.
pub(super) enum Chunk<'a> {
    /// A partition's value, or NULL for a column that the file lacks.
    Constant(&'a Value),
    Stored {
        reader: Box<ColumnReader>,
        stored: Stored,
        batch_rows: u64,
    },
}

impl Chunk<'_> {
    pub(super) fn open(
        path: &Path,
        group: &RowGroupMetaData,
        leaf: usize,
        stored: Stored,
    ) -> Result<Self, ParquetError> {
        // Clones of one handle would share its position between threads.
        let file = Arc::new(File::open(path)?);
        let column = group.column(leaf);
        let pages = SerializedPageReader::new(file, column, group.num_rows().try_into()?, None)?;
        let reader = Box::new(get_column_reader(column.column_descr_ptr(), Box::new(pages)));
        let row_bytes = column.uncompressed_size().unsigned_abs() / group.num_rows().unsigned_abs().max(1);
        let batch_rows = (BATCH_BYTES / row_bytes.max(1)).clamp(1, BATCH_ROWS as u64);
        Ok(Self::Stored { reader, stored, batch_rows })
    }

    /// Passes the next `rows` values to `visit`.
    pub(super) fn read(&mut self, rows: u64, mut visit: impl FnMut(Cell<&[u8]>)) -> Result<(), ParquetError> {
        let (reader, Stored { data_type, is_unsigned, factor }, batch_rows) = match self {
            Self::Stored { reader, stored, batch_rows } => (&mut **reader, *stored, *batch_rows),
            Self::Constant(value) => {
                (0..rows).for_each(|_| visit(Cell::from(*value)));
                return Ok(());
            }
        };
        let batches =
            (0..rows).step_by(batch_rows as usize).map(|first| (rows - first).min(batch_rows) as usize);
        let is_decimal = matches!(data_type, DataType::Decimal { .. });
        match reader {
            ColumnReader::BoolColumnReader(r) => read(r, batches, visit, |&b| Cell::Number(b.into())),
            ColumnReader::Int32ColumnReader(r) => read(r, batches, visit, |&n| {
                Cell::Number(if is_unsigned { (n as u32).into() } else { n.into() })
            }),
            ColumnReader::Int64ColumnReader(r) => read(r, batches, visit, |&n| {
                Cell::Number(if is_unsigned { (n as u64).into() } else { i128::from(n) * factor })
            }),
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
fn bytes(bytes: &[u8], is_decimal: bool) -> Cell<&[u8]> {
    if !is_decimal {
        return Cell::Bytes(bytes);
    }
    let sign = if bytes.first() >= Some(&0x80) { -1 } else { 0 };
    Cell::Number(bytes.iter().fold(sign, |units, &byte| units << 8 | i128::from(byte)))
}
