//! Turns Iceberg's three kinds of deletes into positions in the data files.
//!
//! A deletion vector or a file of positions names its data file. A file of equality deletes has values of some
//! columns, and deletes the rows that have them from the older files of its partition: after `INSERT 1; DELETE
//! WHERE id = 1; INSERT 1`, one row is left.

use std::collections::BTreeMap;

use itertools::Itertools;
use roaring::RoaringTreemap;
use rustc_hash::FxHashMap;

use super::super::{DataError, bitmap, damaged, unsupported};
use super::manifest::ContentFile;
use crate::catalog::parquet::cell::Cell;
use crate::catalog::parquet::chunk::BATCH_ROWS;
use crate::catalog::parquet::layout::{Column, DataFile};
use crate::catalog::parquet::open::{OpenFile, row_groups};
use planner_core::DataType;

type Row = Vec<Cell<Vec<u8>>>;

/// Marks the deleted rows in `files`, which are those of `data`. `column` finds a column by its id.
pub(super) fn apply(
    deletes: &[ContentFile],
    data: &[ContentFile],
    files: &mut [DataFile],
    column: impl Fn(i32) -> Option<Column>,
) -> Result<(), DataError> {
    let by_uri: FxHashMap<&[u8], usize> =
        data.iter().enumerate().map(|(i, it)| (it.uri.as_bytes(), i)).collect();
    let mut deleted = vec![RoaringTreemap::new(); data.len()];
    let mut by_equality: BTreeMap<&[i32], Vec<&ContentFile>> = BTreeMap::new();
    for delete in deletes {
        let target = |uri: &[u8]| by_uri.get(uri).copied().filter(|&i| data[i].sequence <= delete.sequence);
        match (delete.content, &*delete.format.to_uppercase(), delete) {
            (1, "PUFFIN", ContentFile { referenced_uri: Some(uri), offset: Some(offset), .. }) => {
                if let Some(i) = target(uri.as_bytes()) {
                    deleted[i] |= bitmap::read(&delete.path, *offset)?;
                }
            }
            (1, "PARQUET", _) => {
                let reserved =
                    |name, id, data_type| Column { field_id: Some(id), ..Column::new(name, data_type) };
                let columns = [
                    reserved("file_path", i32::MAX - 101, DataType::String),
                    reserved("pos", i32::MAX - 102, DataType::BigInt),
                ];
                for_each_delete(delete, &columns, |row| {
                    if let [Cell::Bytes(uri), Cell::Number(position)] = &row[..]
                        && let Some(i) = target(uri)
                    {
                        deleted[i].insert(*position as u64);
                    }
                })?;
            }
            (2, "PARQUET", ContentFile { equality_ids: Some(ids), .. }) if !ids.is_empty() => {
                by_equality.entry(ids).or_default().push(delete);
            }
            (kind, format, _) => {
                return Err(unsupported(
                    &delete.path,
                    format!("an Iceberg delete file of kind {kind} in {format}"),
                ));
            }
        }
    }
    for (ids, deletes) in by_equality {
        let columns = ids.iter().map(|&id| column(id).filter(|it| it.data_type != DataType::Opaque));
        let nested = || unsupported(&deletes[0].path, "an equality delete on a nested or opaque column");
        let columns: Vec<Column> = columns.collect::<Option<_>>().ok_or_else(nested)?;
        delete_equal_rows(&deletes, &columns, data.iter().zip(&*files).zip(&mut deleted))?;
    }
    files.iter_mut().zip(deleted).try_for_each(|(file, positions)| file.delete(positions))
}

fn delete_equal_rows<'a>(
    deletes: &[&ContentFile],
    columns: &[Column],
    files: impl Iterator<Item = ((&'a ContentFile, &'a DataFile), &'a mut RoaringTreemap)>,
) -> Result<(), DataError> {
    // Deletes without a partition apply to all.
    let partition = |file: &ContentFile| {
        (!file.partition.is_empty()).then(|| (file.spec, file.partition.values().join(",")))
    };
    // In each partition, the last commit that deleted each row.
    let mut partitions: FxHashMap<_, BTreeMap<Row, i64>> = FxHashMap::default();
    for delete in deletes {
        let rows = partitions.entry(partition(delete)).or_default();
        for_each_delete(delete, columns, |row| {
            let last = rows.entry(row).or_insert(delete.sequence);
            *last = delete.sequence.max(*last);
        })?;
    }
    let newest = deletes.iter().map(|delete| delete.sequence).max();
    for ((entry, file), deleted) in files.filter(|((entry, _), _)| Some(entry.sequence) < newest) {
        let applicable =
            [None, partition(entry)].iter().dedup().filter_map(|it| partitions.get(it)).collect_vec();
        let mut position = 0;
        if !applicable.is_empty() {
            for_each_row(file, columns, |row| {
                if applicable.iter().any(|rows| rows.get(&row).is_some_and(|&last| last > entry.sequence)) {
                    deleted.insert(position);
                }
                position += 1;
            })?;
        }
    }
    Ok(())
}

fn for_each_delete(
    delete: &ContentFile,
    columns: &[Column],
    visit: impl FnMut(Row),
) -> Result<(), DataError> {
    let file = DataFile::new(delete.path.clone(), delete.bytes, delete.rows);
    let open = OpenFile::new(&file)?;
    match columns.iter().find(|column| open.field(column).is_none()) {
        Some(lacking) => {
            Err(damaged(&file.path, format!("the delete file has no column `{}`", lacking.name)))
        }
        None => for_each_row(&file, columns, visit),
    }
}

fn for_each_row(file: &DataFile, columns: &[Column], mut visit: impl FnMut(Row)) -> Result<(), DataError> {
    for group in row_groups(file)? {
        group.decoding(|| {
            let mut chunks: Vec<_> = columns.iter().map(|column| group.chunk(column)).try_collect()?;
            for first in (0..group.rows).step_by(BATCH_ROWS) {
                let mut rows = vec![Row::new(); (group.rows - first).min(BATCH_ROWS as u64) as usize];
                for chunk in &mut chunks {
                    let (count, mut rows) = (rows.len() as u64, rows.iter_mut());
                    chunk
                        .read(count, |cell| rows.next().into_iter().for_each(|row| row.push(whole(cell))))?;
                }
                rows.into_iter().for_each(&mut visit);
            }
            Ok(())
        })?;
    }
    Ok(())
}

/// Unlike [`Cell::keep`], it does not cut a long string.
fn whole(cell: Cell<&[u8]>) -> Cell<Vec<u8>> {
    match cell {
        Cell::Null => Cell::Null,
        Cell::Number(number) => Cell::Number(number),
        Cell::Bytes(bytes) => Cell::Bytes(bytes.to_vec()),
    }
}
