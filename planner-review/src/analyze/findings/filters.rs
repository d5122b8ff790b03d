//! Finds the runtime filters that came too late or dropped nothing, where that cost time.

use super::{Weighed, problem};
use crate::advice::fill;
use crate::analyze::structure::upward;
use crate::analyze::{phrases, time};
use crate::model::{FilterRun, Finding, FindingCode, Review};

/// A filter cost time if this share of the run is at stake, and at least so many seconds.
const MIN_SHARE: f64 = 0.1;
const MIN_SECONDS: f64 = 1.0;
/// A filter dropped nothing if it dropped less than this share of the rows that it was tried on.
const NOTHING: f64 = 0.01;
/// A filter would help if its join keeps at most this share of its probe rows.
const SELECTIVE: f64 = 0.5;

pub(super) fn find(review: &Review) -> Vec<Weighed> {
    let scans = review.plan.nodes.iter().enumerate();
    let findings = scans.filter_map(|(at, node)| {
        let filters = Vec::from_iter(node.filter_runs.iter().filter_map(|&run| Filter::new(review, at, run)));
        let missed = filters.iter().filter_map(|filter| filter.missed(review, at)).next();
        missed.or_else(|| filters.iter().find_map(|filter| filter.waited_in_vain(review, at, &filters)))
    });
    findings.map(|finding| Weighed::new(finding, 0.0)).collect()
}

/// A filter of one scan.
struct Filter {
    run: FilterRun,
    /// The join that makes it.
    join: usize,
    /// The share of its probe rows that the join keeps.
    kept: Option<f64>,
}

impl Filter {
    fn new(review: &Review, scan: usize, run: FilterRun) -> Option<Self> {
        let nodes = &review.plan.nodes;
        let makes_it =
            |&at: &usize| nodes[at].as_join().is_some() && nodes[at].runtime_filters.contains(&run.id);
        let join = upward(review, scan).find(makes_it)?;
        let rows =
            nodes[join].actual.rows.zip(nodes[join].first_input.and_then(|probe| nodes[probe].actual.rows));
        Some(Self { run, join, kept: rows.map(|(kept, probed)| kept / probed.max(1.0)) })
    }

    fn name(&self, review: &Review) -> String {
        format!("runtime filter RF{:03}, from {},", self.run.id, phrases::node(&review.plan, self.join))
    }

    fn would_help(&self) -> bool {
        self.kept.is_some_and(|kept| kept <= SELECTIVE)
    }

    /// Whether it is known to have spared the scan nothing.
    fn is_useless(&self) -> bool {
        let FilterRun { is_late, tried_rows, dropped_rows, dropped_files, .. } = self.run;
        (is_late || tried_rows > 0.0) && dropped_rows <= NOTHING * tried_rows && !dropped_files
    }

    /// The scan started without it, and returned rows that it would have dropped.
    fn missed(&self, review: &Review, scan: usize) -> Option<Finding> {
        let kept = self.kept.filter(|_| self.run.is_late && self.would_help())?;
        let path = Vec::from_iter(upward(review, scan).take_while(|&at| at != self.join).chain([self.join]));
        let seconds = costly(review, time::of_nodes(&review.plan, &path))?;
        let waited = review.plan.nodes[scan].actual.filter_wait.unwrap_or(0.0);
        let message = format!(
            "{} arrived late at {}, and the join then kept only {} of the rows that reached it (measured).",
            self.name(review),
            phrases::node(&review.plan, scan),
            phrases::percent(kept),
        );
        let came = self
            .run
            .arrival
            .map_or("was not ready".to_owned(), |at| format!("came after {}", phrases::seconds(at)));
        // Half as long again as it took, or else as long as the whole run.
        let needed =
            self.run.arrival.map(|arrival| 1.5 * arrival).or(time::total(&review.plan))?.max(2.0 * waited);
        Some(Finding {
            cause: Some(format!("the scan waited {}, and the filter {came}.", phrases::seconds(waited))),
            paste: wait_option(review, needed.ceil()),
            seconds: Some(seconds),
            ..problem(FindingCode::LateFilter, scan, message, "let the scan wait for it.")
        })
    }

    /// The scan waited for it, and for no filter that came later and was of use.
    fn waited_in_vain(&self, review: &Review, scan: usize, all: &[Self]) -> Option<Finding> {
        let useful = all.iter().filter(|filter| !filter.is_useless());
        let needed = useful
            .map(|filter| filter.run.arrival)
            .try_fold(0.0, |latest, it| Some(f64::max(latest, it?)))?;
        let waited = review.plan.nodes[scan].actual.filter_wait.filter(|_| self.is_useless())?;
        let seconds = costly(review, Some(waited - needed))?;
        let (code, outcome) = match self.run.is_late {
            true => (FindingCode::LateFilter, "did not come in time".to_owned()),
            false => (
                FindingCode::UselessFilter,
                format!(
                    "dropped {} of {} rows",
                    phrases::rows(self.run.dropped_rows),
                    phrases::rows(self.run.tried_rows)
                ),
            ),
        };
        let (node, filter) = (phrases::node(&review.plan, scan), self.name(review));
        let message =
            format!("{node} waited {} for {filter} which {outcome} (measured).", phrases::seconds(waited));
        let (cause, advice, paste) = if self.would_help() {
            let paste = Vec::from_iter(review.plan.advice().filter_size.map(str::to_owned));
            (
                "the join drops most rows, so the filter is probably too small for its keys.",
                "make it larger.",
                paste,
            )
        } else {
            (
                "nearly every row finds a match in that join.",
                "do not wait for it.",
                wait_option(review, needed),
            )
        };
        Some(Finding {
            cause: Some(cause.to_owned()),
            paste,
            seconds: Some(seconds),
            ..problem(code, scan, message, advice)
        })
    }
}

fn costly(review: &Review, seconds: Option<f64>) -> Option<f64> {
    let total = time::total(&review.plan)?;
    seconds.filter(|&seconds| seconds >= MIN_SECONDS.max(MIN_SHARE * total))
}

/// A wait of 0 would mean the default.
fn wait_option(review: &Review, seconds: f64) -> Vec<String> {
    let millis = format!("{:.0}", (seconds * 1e3).max(1.0));
    Vec::from_iter(review.plan.advice().filter_wait.map(|option| fill(option, &[("millis", &millis)])))
}
