//! What the rules tell the query planner around them. DataFusion hands a rule nothing but a plan, so this goes by task.

use std::cell::RefCell;

#[derive(Default)]
pub(crate) struct Report {
    /// Whether the rules are to leave the plan as DataFusion makes it.
    pub(crate) is_off: bool,
    /// For `EXPLAIN`; `None` if nobody will read them.
    pub(crate) notes: Option<Vec<String>>,
    pub(crate) is_changed: bool,
    /// What the verifier found in the finished plan.
    pub(crate) violation: Option<String>,
}

tokio::task_local! {
    static REPORT: RefCell<Report>;
}

impl Report {
    /// Lets the rules that run during some planning write in this report.
    pub(crate) async fn during<T>(self, planning: impl Future<Output = T>) -> (T, Self) {
        REPORT.scope(RefCell::new(self), async { (planning.await, REPORT.with(RefCell::take)) }).await
    }

    /// Uses the current report, or a blank one if the rules run under another query planner.
    pub(crate) fn with<T>(mut use_it: impl FnMut(&mut Self) -> T) -> T {
        REPORT
            .try_with(|report| use_it(&mut report.borrow_mut()))
            .unwrap_or_else(|_| use_it(&mut Self::default()))
    }

    /// Traces a note, and keeps it for `EXPLAIN`. It is only written if one of the two wants it.
    pub(crate) fn note(write: impl Fn() -> String) {
        tracing::debug!("{}", write());
        Self::with(|report| report.notes.iter_mut().for_each(|notes| notes.push(write())));
    }
}
