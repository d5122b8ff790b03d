//! Column statistics from footers alone, without a look at any row.

use std::sync::Mutex;

use itertools::Itertools;
use parquet::basic::Type as Physical;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::{Statistics, ValueStatistics};
use planner_core::{DataType, Table, TableColumn, Value};

use super::DataError;
use super::cell::Cell;
use super::chunk::bytes;
use super::layout::{Column, DataFile};
use super::open::OpenFile;
use super::scan::{Scanner, lock};
use super::types::Stored;

/// The table as its log and its footers describe it. `advance` is told of the values that are covered.
pub(super) fn table(scanner: &Scanner, advance: &(dyn Fn(u64) + Sync)) -> Result<Table, DataError> {
    let layout = scanner.layout;
    let mut table = Table::new(&layout.name, columns(scanner, advance)?).with_rows(layout.rows);
    layout.describe(&mut table);
    Ok(table)
}

/// Gives the opaque columns of a scanned table their size, which is all that they have.
pub(super) fn size_opaque_columns(table: &mut Table, scanner: &Scanner) -> Result<(), DataError> {
    let is_opaque = |column: &TableColumn| column.data_type == DataType::Opaque;
    if table.columns.iter().any(is_opaque) {
        let pairs = table.columns.iter_mut().zip(columns(scanner, &|_| {})?);
        pairs.filter(|(_, sized)| is_opaque(sized)).for_each(|(scanned, sized)| *scanned = sized);
    }
    Ok(())
}

fn columns(scanner: &Scanner, advance: &(dyn Fn(u64) + Sync)) -> Result<Vec<TableColumn>, DataError> {
    let layout = scanner.layout;
    let files = || layout.files.iter().filter(|file| file.rows > 0);
    let totals = Mutex::new(layout.columns.iter().map(|_| Totals::default()).collect_vec());
    scanner.in_parallel(files().map(Ok), |file| {
        let open = layout.has_footers.then(|| OpenFile::new(file)).transpose()?;
        for (column, totals) in layout.columns.iter().zip(lock(&totals).iter_mut()) {
            totals.add_file(column, file, open.as_ref());
        }
        advance(file.rows.saturating_mul(layout.columns.len() as u64));
        Ok(())
    })?;
    let finish = |(column, totals): (&Column, &Totals)| {
        let mut summary = totals.finish(column);
        if let Some(level) = column.partition_level {
            let values = files().map(|file| &file.partition[level]).filter(|value| **value != Value::Null);
            summary.ndv = Some(values.unique().count() as u64);
        }
        summary
    };
    Ok(layout.columns.iter().zip(lock(&totals).iter()).map(finish).collect())
}

/// What the footers say of one column. The order in which files are added does not matter.
#[derive(Default)]
struct Totals {
    /// Stored values that are not NULL, and their bytes.
    values: u128,
    bytes: u128,
    nulls: u64,
    bounds: Option<[Value; 2]>,
    /// Of each column chunk; those of several cannot be combined.
    distinct: Option<u64>,
    chunks: u64,
    lacks_nulls: bool,
    lacks_bounds: bool,
}

impl Totals {
    fn add_file(&mut self, column: &Column, file: &DataFile, open: Option<&OpenFile>) {
        if let Some(level) = column.partition_level {
            return self.add_constant(&file.partition[level], file.rows);
        }
        let Some(open) = open else { return (self.lacks_nulls, self.lacks_bounds) = (true, true) };
        let Some(field) = open.field(column) else { return self.add_constant(&column.default, file.rows) };
        let has_deletes = file.rows < file.stored_rows;
        for group in open.footer.metadata.row_groups().iter().filter(|group| group.num_rows() > 0) {
            let (rows, chunks) = (group.num_rows().unsigned_abs(), &group.columns()[field.leaves.clone()]);
            self.bytes += chunks.iter().map(decoded_bytes).sum::<u128>();
            let statistics = field.stored.as_ref().ok().and(chunks[0].statistics());
            let nulls = statistics.and_then(Statistics::null_count_opt).filter(|&nulls| nulls <= rows);
            self.values += u128::from(rows - nulls.unwrap_or(0));
            // Nothing says whether it was the NULLs that were deleted.
            match nulls.filter(|&nulls| nulls == 0 || !has_deletes) {
                Some(nulls) => self.nulls += nulls,
                None => self.lacks_nulls = true,
            }
            let bounds =
                statistics.zip(field.stored.as_ref().ok()).and_then(|(it, stored)| bounds(it, stored));
            match bounds.and_then(|[min, max]| min.cast(column.data_type).zip(max.cast(column.data_type))) {
                Some((min, max)) => [min, max].iter().for_each(|bound| self.include(bound)),
                None => self.lacks_bounds |= nulls != Some(rows),
            }
            self.distinct = statistics.and_then(Statistics::distinct_count_opt).filter(|&it| it <= file.rows);
            self.chunks += 1 + u64::from(has_deletes);
        }
    }

    fn add_constant(&mut self, value: &Value, rows: u64) {
        self.chunks += 1;
        match Cell::from(value) {
            Cell::Null => return self.nulls += rows,
            Cell::Bytes(text) => self.bytes += text.len() as u128 * u128::from(rows),
            Cell::Number(_) => {}
        }
        self.values += u128::from(rows);
        self.include(value);
    }

    fn include(&mut self, value: &Value) {
        let [min, max] = self.bounds.get_or_insert_with(|| [value.clone(), value.clone()]);
        if Cell::from(value) < Cell::from(&*min) {
            *min = value.clone();
        } else if Cell::from(value) > Cell::from(&*max) {
            *max = value.clone();
        }
    }

    fn finish(&self, column: &Column) -> TableColumn {
        let mut summary = column.without_statistics();
        if column.data_type.is_variable_length() && self.values > 0 {
            summary.avg_size = Some((self.bytes as f64 / self.values as f64 * 1e4).round() / 1e4);
        }
        if column.data_type == DataType::Opaque {
            return summary;
        }
        summary.nulls = (!self.lacks_nulls).then_some(self.nulls);
        summary.ndv = self.distinct.filter(|_| self.chunks == 1);
        // Writers cut the bounds of strings short.
        if let Some([min, max]) =
            self.bounds.clone().filter(|_| !self.lacks_bounds && !column.data_type.is_text())
        {
            (summary.min, summary.max) = (Some(min), Some(max));
        }
        summary
    }
}

/// The size of a chunk's values in memory.
fn decoded_bytes(chunk: &ColumnChunkMetaData) -> u128 {
    let statistics = chunk.statistics();
    let nulls = statistics.and_then(Statistics::null_count_opt).unwrap_or(0);
    let values = u128::from(chunk.num_values().unsigned_abs().saturating_sub(nulls));
    let width = match chunk.column_type() {
        Physical::BOOLEAN => 1,
        Physical::INT32 | Physical::FLOAT => 4,
        Physical::INT64 | Physical::DOUBLE | Physical::INT96 => 8,
        Physical::FIXED_LEN_BYTE_ARRAY => chunk.column_descr().type_length().unsigned_abs(),
        Physical::BYTE_ARRAY => {
            if let Some(exact) = chunk.unencoded_byte_array_data_bytes() {
                return exact.unsigned_abs().into();
            }
            // Plain pages put 4 bytes before each string. A dictionary hides the lengths, so the bounds stand in.
            let plain = u128::from(chunk.uncompressed_size().unsigned_abs()).saturating_sub(4 * values);
            let bounds = statistics.iter().flat_map(|it| [it.min_bytes_opt(), it.max_bytes_opt()]).flatten();
            return plain.max(values * bounds.map(|bound| bound.len() as u128).sum::<u128>() / 2);
        }
    };
    values * u128::from(width)
}

fn bounds(statistics: &Statistics, stored: &Stored) -> Option<[Value; 2]> {
    fn both<'a, T>(
        statistics: &'a ValueStatistics<T>,
        cell: impl Fn(&'a T) -> Cell<&'a [u8]>,
    ) -> Option<[Cell<&'a [u8]>; 2]> {
        Some([cell(statistics.min_opt()?), cell(statistics.max_opt()?)])
    }
    // Old writers compared all values as signed bytes or numbers.
    let is_ordered = !statistics.is_min_max_deprecated();
    let is_decimal = matches!(stored.data_type, DataType::Decimal { .. });
    let [min, max] = match statistics {
        _ if stored.is_unsigned && !is_ordered => None,
        Statistics::Boolean(it) => both(it, |&b| Cell::Number(b.into())),
        Statistics::Int32(it) => both(it, |&n| stored.int32(n)),
        Statistics::Int64(it) => both(it, |&n| stored.int64(n)),
        Statistics::Float(it) => both(it, |&x| Cell::float(x.into())),
        Statistics::Double(it) => both(it, |&x| Cell::float(x)),
        Statistics::ByteArray(it) if is_ordered && is_decimal => both(it, |b| bytes(b.data(), true)),
        Statistics::FixedLenByteArray(it) if is_ordered && is_decimal => both(it, |b| bytes(b.data(), true)),
        _ => None,
    }?;
    Some([min.keep().value(stored.data_type)?, max.keep().value(stored.data_type)?]).filter(|_| min <= max)
}
