//! Opens files and works on their jobs in parallel, one batch at a time, so that memory stays bounded.

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::Workload;
use crate::{Result, Session};

/// Files, or jobs, in a batch. It does not depend on the cores, so that warnings come at the same place everywhere.
const BATCH: usize = 256;
/// As much as a main thread has.
const STACK_BYTES: usize = 8 << 20;

/// The results of a [`Workload`], in the order of its inputs. They are worked out as they are asked for.
pub struct Results<'a, T> {
    ready: VecDeque<Result<T>>,
    /// Gives the next batch, and whether more may follow.
    next_batch: Box<dyn FnMut() -> (Vec<Result<T>>, bool) + 'a>,
    has_more: bool,
    keep_going: bool,
}

impl<'a, T: Send + 'a> Results<'a, T> {
    /// `open` turns a file into jobs, such as its queries, and `work` turns a job into a result.
    pub(super) fn new<J: Send + 'a>(
        workload: Workload,
        session: &'a Session,
        mut files: VecDeque<Result<PathBuf>>,
        open: impl Fn(&Path) -> Result<Vec<Result<J>>> + Sync + 'a,
        work: impl Fn(J) -> Result<T> + Sync + 'a,
    ) -> Self {
        let keep_going = workload.keep_going;
        // Each file is taken to hold one job, until it is opened.
        let total = AtomicU64::new(2 * files.len() as u64);
        let workers = Workers { workload, pool: OnceLock::new(), done: AtomicU64::new(0), total };
        let mut jobs = VecDeque::new();
        let next_batch = move || {
            if jobs.is_empty() {
                let opened = workers.map(&mut files, BATCH, |file| {
                    let jobs = file.and_then(|path| open(&path)).unwrap_or_else(|error| vec![Err(error)]);
                    workers.total.fetch_add(jobs.len().saturating_sub(1) as u64, Relaxed);
                    match jobs.iter().find_map(|job| job.as_ref().err()) {
                        Some(first) if !keep_going => vec![Err(first.clone())],
                        _ => jobs,
                    }
                });
                if opened.len() > 1 {
                    session.sort_warnings();
                }
                jobs.extend(opened.into_iter().flatten());
            }
            // A lone thread gains nothing from holding results back.
            let batch = if matches!(workers.pool.get(), Some(None)) { 1 } else { BATCH };
            (workers.map(&mut jobs, batch, |job| job.and_then(&work)), !jobs.is_empty() || !files.is_empty())
        };
        Self { ready: VecDeque::new(), next_batch: Box::new(next_batch), has_more: true, keep_going }
    }
}

impl<T> Results<'_, T> {
    /// Whether it is known that no result follows.
    pub fn is_finished(&self) -> bool {
        self.ready.is_empty() && !self.has_more
    }
}

impl<T> Iterator for Results<'_, T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        while self.ready.is_empty() && self.has_more {
            let (batch, has_more) = (self.next_batch)();
            (self.ready, self.has_more) = (batch.into(), has_more);
        }
        let result = self.ready.pop_front()?;
        if result.is_err() && !self.keep_going {
            (self.ready, self.has_more) = (VecDeque::new(), false);
        }
        Some(result)
    }
}

impl<T> std::fmt::Debug for Results<'_, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Results").finish_non_exhaustive()
    }
}

struct Workers {
    workload: Workload,
    /// Started by the first batch of several items; `None` for one thread, or if the system has none to give.
    pool: OnceLock<Option<ThreadPool>>,
    done: AtomicU64,
    total: AtomicU64,
}

impl Workers {
    /// Takes a batch off the queue, and applies `step` to each of its items.
    fn map<I: Send, O: Send>(
        &self,
        queue: &mut VecDeque<I>,
        most: usize,
        step: impl Fn(I) -> O + Sync,
    ) -> Vec<O> {
        let batch = Vec::from_iter(queue.drain(..queue.len().min(most)));
        let step = |item| {
            let output = step(item);
            (self.workload.progress)(self.done.fetch_add(1, Relaxed) + 1, self.total.load(Relaxed));
            output
        };
        let start = || {
            let threads = self.workload.threads.or_else(|| std::thread::available_parallelism().ok());
            let threads = threads.map(NonZeroUsize::get).filter(|&threads| threads > 1)?;
            ThreadPoolBuilder::new().num_threads(threads.min(BATCH)).stack_size(STACK_BYTES).build().ok()
        };
        match (batch.len() > 1).then(|| self.pool.get_or_init(start)) {
            Some(Some(pool)) => pool.install(|| batch.into_par_iter().with_max_len(1).map(step).collect()),
            _ => batch.into_iter().map(step).collect(),
        }
    }
}
