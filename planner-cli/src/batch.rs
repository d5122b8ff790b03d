//! The flags of every command that takes many inputs, and the loop over their results.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use clap::builder::PossibleValuesParser;
use indicatif::ProgressBar;
use planner::planner_core::plan::WarningCode;
use planner::planner_review::FindingCode;
use planner::{Diagnostic, Error, Results, Session, Workload};

use crate::output::Output;
use crate::report::{self, Failure, Gate};

#[derive(Args)]
#[command(next_help_heading = "Workloads")]
pub struct BatchFlags {
    /// Report each input or statement that fails, go on with the rest, and exit 1 at the end
    #[arg(long)]
    keep_going: bool,
    /// Exit 3 on a warning or a finding of one of these codes; `problem` is any problem of a review, `edit` any
    /// edit by `hint`, and `warning` any warning
    #[arg(long, value_name = "WHAT,...", value_delimiter = ',', ignore_case = true, value_parser = codes())]
    fail_on: Vec<String>,
    /// Threads that work [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

fn codes() -> PossibleValuesParser {
    let warnings = WarningCode::ALL.iter().map(|code| code.name());
    let findings = FindingCode::ALL.iter().map(|code| code.name());
    BTreeSet::from_iter(warnings.chain(findings).chain(["edit", "problem", "warning"]))
        .into_iter()
        .collect::<Vec<_>>()
        .into()
}

/// One run over a workload.
pub struct Batch {
    pub gate: Gate,
    keep_going: bool,
    bar: ProgressBar,
    /// Each is printed once: a bad catalog fails every input alike.
    errors: BTreeSet<String>,
    failed: usize,
    done: usize,
}

impl BatchFlags {
    pub fn start(self, paths: Vec<PathBuf>) -> (Batch, Workload) {
        report::prompt(&paths);
        let bar = if paths == ["-"].map(PathBuf::from) {
            ProgressBar::hidden()
        } else {
            report::progress_bar("working")
        };
        let progress = bar.clone();
        let workload = Workload::new(paths).keep_going(self.keep_going).with_threads(self.threads);
        let workload = workload.with_progress(move |done, total| {
            // One query is two steps, and needs no bar.
            if total > 2 {
                progress.set_length(total);
                progress.set_position(done);
            }
        });
        let (gate, keep_going) = (Gate::new(self.fail_on), self.keep_going);
        (Batch { gate, keep_going, bar, errors: BTreeSet::new(), failed: 0, done: 0 }, workload)
    }
}

impl Batch {
    /// Reports the errors among `results`, and gives each other result to `each`, with its position if it is one of
    /// several.
    pub fn for_each<T>(
        &mut self,
        session: &Session,
        mut results: Results<'_, T>,
        out: &mut Output,
        mut each: impl FnMut(&mut Self, &mut Output, T, Option<usize>) -> io::Result<()>,
    ) -> Result<(), Failure> {
        while let Some(result) = results.next() {
            let is_alone = self.done + self.failed == 0 && results.is_finished();
            let bar = self.bar.clone();
            let is_drawn = !bar.is_hidden() && bar.length().is_some();
            let step = || {
                self.warn(session.take_warnings());
                match result {
                    Ok(value) => {
                        each(self, out, value, (!is_alone).then_some(self.done))?;
                        self.done += 1;
                    }
                    Err(error) => self.fail(error, out)?,
                }
                if is_drawn {
                    out.flush()?;
                }
                Ok::<_, Failure>(())
            };
            if is_drawn { bar.suspend(step) } else { step() }?;
        }
        self.bar.finish_and_clear();
        Ok(())
    }

    /// Under `--keep-going`, reports an error and counts it. Otherwise the error ends the run.
    pub fn fail(&mut self, error: Error, out: &mut Output) -> Result<(), Failure> {
        if !self.keep_going {
            return Err(Failure::Input(error));
        }
        self.failed += 1;
        if self.errors.insert(error.to_string()) {
            out.flush()?;
            report::print(&error.styled());
        }
        Ok(())
    }

    /// Prints warnings, and counts them for `--fail-on`.
    pub fn warn(&mut self, warnings: impl IntoIterator<Item = Diagnostic>) {
        report::warn(warnings.into_iter().inspect(|warning| self.gate.see_warning(warning)));
    }

    /// Fails if an input did, or else if `--fail-on` says so.
    pub fn finish(self) -> Result<(), Failure> {
        match self.failed {
            0 => self.gate.check(),
            failed => Err(Failure::Some { failed, total: failed + self.done }),
        }
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
