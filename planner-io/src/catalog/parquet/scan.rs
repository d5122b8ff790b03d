//! Streams a table's row groups on several threads.

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use itertools::Itertools;
use parquet::errors::ParquetError;
use parquet::file::metadata::ParquetMetaData;
use planner_core::{DataType, Value};
use rustc_hash::FxHashMap;

use super::DataError;
use super::chunk::{Chunk, decoding, footer};
use super::layout::{Column, DataFile, Layout};
use super::sample::SampleRows;
use super::sketch::Sketch;
use super::types::{Stored, fields};

pub(super) struct Scanner<'a> {
    pub layout: &'a Layout,
    pub threads: NonZeroUsize,
}

struct OpenFile<'a> {
    file: &'a DataFile,
    footer: ParquetMetaData,
    /// By name in lower case.
    leaves: FxHashMap<String, (usize, Stored)>,
}

#[derive(Clone)]
pub(super) struct RowGroup<'a> {
    open: Arc<OpenFile<'a>>,
    index: usize,
    first_row: u64,
    pub rows: u64,
}

impl<'a> RowGroup<'a> {
    pub(super) fn chunk(&self, column: &Column) -> Result<Chunk<'a>, ParquetError> {
        let OpenFile { file, footer, leaves } = &*self.open;
        match (column.partition_level, leaves.get(&column.name.to_lowercase())) {
            (Some(level), _) => Ok(Chunk::Constant(&file.partition[level])),
            (None, Some(&(leaf, stored))) if stored.data_type != DataType::Null => {
                Chunk::open(&file.path, footer.row_group(self.index), leaf, stored)
            }
            (None, _) => Ok(Chunk::Constant(&Value::Null)),
        }
    }

    pub(super) fn decoding<T>(
        &self,
        decode: impl FnOnce() -> Result<T, ParquetError>,
    ) -> Result<T, DataError> {
        decoding(&self.open.file.path, decode)
    }

    fn sketch(&self, column: &Column, sample: &SampleRows) -> Result<Sketch, ParquetError> {
        let mut sketch = Sketch::default();
        let mut sampled = sample.starting_at(self.first_row);
        let (mut row, mut next_sampled) = (self.first_row, sampled.next());
        self.chunk(column)?.read(
            self.rows,
            #[inline(always)]
            |cell| {
                sketch.add(cell);
                if Some(row) == next_sampled {
                    sketch.sample.push((row, cell.keep()));
                    next_sampled = sampled.next();
                }
                row += 1;
            },
        )?;
        Ok(sketch)
    }
}

impl<'a> Scanner<'a> {
    /// A sketch of each of `columns`, with its sample in the order of the rows.
    pub(super) fn sketch(
        &self,
        columns: &[Column],
        sample: &SampleRows,
        advance: &(dyn Fn(u64) + Sync),
    ) -> Result<Vec<Sketch>, DataError> {
        let sketches: Vec<Mutex<Sketch>> = columns.iter().map(|_| Mutex::default()).collect();
        let chunks = self.row_groups().map_ok(|group| (0..columns.len()).map(move |i| (group.clone(), i)));
        self.in_parallel(chunks.flatten_ok(), |(group, i)| {
            let sketch = group.decoding(|| group.sketch(&columns[i], sample))?;
            lock(&sketches[i]).merge(sketch);
            advance(group.rows);
            Ok(())
        })?;
        let sketches = sketches.iter().map(|sketch| std::mem::take(&mut *lock(sketch)));
        Ok(sketches.update(|sketch| sketch.sample.sort_unstable_by_key(|&(row, _)| row)).collect())
    }

    /// Footers are read again as their turn comes: those of a large table do not fit in memory together.
    pub(super) fn row_groups(&self) -> impl Iterator<Item = Result<RowGroup<'a>, DataError>> + Send {
        self.layout.files.iter().filter(|file| file.rows > 0).map(row_groups).flatten_ok()
    }

    /// Runs `work` on every task. Of several errors it returns that of the earliest task.
    pub(super) fn in_parallel<T>(
        &self,
        tasks: impl Iterator<Item = Result<T, DataError>> + Send,
        work: impl Fn(T) -> Result<(), DataError> + Sync,
    ) -> Result<(), DataError> {
        let (tasks, errors) = (Mutex::new(tasks.fuse().enumerate()), Mutex::new(Vec::new()));
        let next = || {
            let has_failed = !lock(&errors).is_empty();
            if has_failed { None } else { lock(&tasks).next() }
        };
        let worker = || {
            while let Some((position, task)) = next() {
                if let Err(error) = task.and_then(&work) {
                    lock(&errors).push((position, error));
                }
            }
        };
        std::thread::scope(|scope| {
            // If the system has no more threads to give, fewer do the work.
            (1..self.threads.get())
                .map_while(|_| std::thread::Builder::new().spawn_scoped(scope, worker).ok())
                .count();
            worker();
        });
        let earliest = lock(&errors).drain(..).min_by_key(|&(position, _)| position);
        earliest.map_or(Ok(()), |(_, error)| Err(error))
    }
}

fn row_groups(file: &DataFile) -> Result<Vec<RowGroup<'_>>, DataError> {
    let footer = footer(&file.path)?;
    if super::layout::rows(&footer) != Some(file.rows) {
        return Err(DataError::new(&file.path, "the file changed while it was being read"));
    }
    let readable = fields(footer.file_metadata().schema_descr());
    let leaves = readable.filter_map(|(name, leaf)| Some((name.trim().to_lowercase(), leaf.ok()?))).collect();
    let open = Arc::new(OpenFile { file, footer, leaves });
    let mut next_row = file.first_row;
    let groups = open.footer.row_groups().iter().enumerate().map(|(index, group)| {
        let (first_row, rows) = (next_row, group.num_rows().unsigned_abs());
        next_row += rows;
        RowGroup { open: Arc::clone(&open), index, first_row, rows }
    });
    Ok(groups.filter(|group| group.rows > 0).collect())
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
