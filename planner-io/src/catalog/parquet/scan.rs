//! Streams a table's row groups on several threads.

use std::num::NonZeroUsize;
use std::sync::{Mutex, MutexGuard, PoisonError};

use itertools::Itertools;
use parquet::errors::ParquetError;

use super::DataError;
use super::cell::{Cell, Kept};
use super::layout::{Column, Layout};
pub(super) use super::open::RowGroup;
use super::open::row_groups;
use super::sample::SampleRows;
use super::sketch::Sketch;

#[derive(Clone, Copy)]
pub(super) struct Scanner<'a> {
    pub layout: &'a Layout,
    pub threads: NonZeroUsize,
}

impl RowGroup<'_> {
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

    /// The values of the columns at these positions in these ascending rows.
    pub(super) fn copy(&self, positions: &[usize], rows: &[u64]) -> Result<Vec<Vec<Kept>>, DataError> {
        let copies: Vec<_> = positions.iter().map(|_| Mutex::new(vec![Cell::Null; rows.len()])).collect();
        let chunks = self.row_groups().map_ok(|group| (0..positions.len()).map(move |i| (group.clone(), i)));
        self.in_parallel(chunks.flatten_ok(), |(group, i)| {
            let [start, end] =
                [0, group.rows].map(|n| rows.partition_point(|&row| row < group.first_row + n));
            if start == end {
                return Ok(());
            }
            let (mut cells, mut next) = (Vec::new(), group.first_row);
            group.decoding(|| {
                let mut chunk = group.chunk(&self.layout.columns[positions[i]])?;
                rows[start..end].chunk_by(|a, b| a + 1 == *b).try_for_each(|run| {
                    chunk.skip(run[0] - next)?;
                    next = run[0] + run.len() as u64;
                    chunk.read(run.len() as u64, |cell| cells.push(cell.keep()))
                })
            })?;
            lock(&copies[i])[start..].iter_mut().zip(cells).for_each(|(copy, cell)| *copy = cell);
            Ok(())
        })?;
        Ok(copies.iter().map(|copy| std::mem::take(&mut *lock(copy))).collect())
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

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
