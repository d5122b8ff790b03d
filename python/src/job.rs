//! Runs work without the GIL, and lets Ctrl-C end the wait for it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::raise;

const PATIENCE: Duration = Duration::from_millis(50);
/// As much as a main thread has.
const STACK_BYTES: usize = 8 << 20;

/// Tells work that nobody waits for it any more.
#[derive(Clone, Default)]
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// A progress callback that unwinds the work once it is interrupted. Work without one runs to its end.
    pub fn progress(self) -> impl Fn(u64, u64) + Send + Sync + 'static {
        move |_, _| {
            if self.0.load(Relaxed) {
                std::panic::resume_unwind(Box::new("interrupted"));
            }
        }
    }
}

/// Python handles signals only on its main thread, so that one waits while another works.
pub fn run<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce(Interrupt) -> planner::Result<T> + Send + 'static,
) -> PyResult<T> {
    let (interrupt, (sender, mut receiver)) = (Interrupt::default(), mpsc::channel());
    let shared = interrupt.clone();
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || _ = sender.send(work(shared)))?;
    loop {
        let waiting = &mut receiver;
        match py.detach(move || waiting.recv_timeout(PATIENCE)) {
            Ok(result) => return result.map_err(raise),
            Err(RecvTimeoutError::Timeout) => {
                py.check_signals().inspect_err(|_| interrupt.0.store(true, Relaxed))?
            }
            Err(RecvTimeoutError::Disconnected) => {
                return Err(PyRuntimeError::new_err("the planner failed; please report it with the input"));
            }
        }
    }
}
