//! What a profile says of the runtime filters of each scan.

use std::collections::{BTreeMap, BTreeSet};

use super::line::after;
use super::numbers::seconds;
use crate::model::{FilterRun, RecordedNode};

#[derive(Default)]
pub(super) struct Filters {
    scans: BTreeMap<usize, Scan>,
    arrivals: BTreeMap<u32, f64>,
    /// The filter whose counters these lines are.
    section: Option<u32>,
}

#[derive(Default)]
struct Scan {
    waited: Option<f64>,
    /// For each instance that started without some of its filters, those that it had.
    arrived: BTreeSet<Vec<u32>>,
    runs: BTreeMap<u32, FilterRun>,
}

impl Filters {
    /// Reads a line such as `Filter 4 (64.00 KB):` or `Filter 4 arrival: 711ms`; `None` for any other.
    pub fn read_heading(&mut self, text: &str) -> Option<()> {
        let (id, rest) = text.strip_prefix("Filter ")?.split_once([' ', ':'])?;
        let id = id.parse().ok()?;
        match after(rest, "arrival:").and_then(seconds) {
            Some(arrival) => {
                _ = self.arrivals.entry(id).and_modify(|it| *it = it.max(arrival)).or_insert(arrival)
            }
            None => self.section = Some(id),
        }
        Some(())
    }

    /// Reads `All filters arrived. Waited 418ms. …`, or `Not all filters arrived (arrived: [0], missing [2]), waited
    /// for 1s. …`, which Impala 2 words `Only following filters arrived: 0, waited 1s`.
    pub fn read_wait(&mut self, node: usize, text: &str) -> Option<()> {
        let (before, rest) = text.split_once("aited ")?;
        let wait = rest.trim_start_matches("for ").split(' ').next()?.trim_end_matches(['.', ',']);
        let scan = self.scans.entry(node).or_default();
        scan.waited = Some(scan.waited.unwrap_or(0.0).max(seconds(wait).unwrap_or(0.0)));
        if !text.starts_with("All") {
            let arrived = before.split("missing").next()?.split(|c: char| !c.is_ascii_digit());
            scan.arrived.insert(arrived.filter_map(|id| id.parse().ok()).collect());
        }
        Some(())
    }

    /// Adds a counter of the filter whose section this is.
    pub fn add_counter(&mut self, node: usize, name: &str, total: f64) -> Option<()> {
        let run = self.scans.entry(node).or_default().runs.entry(self.section?).or_default();
        match name {
            "Rows processed" => run.tried_rows += total,
            "Rows rejected" => run.dropped_rows += total,
            _ => run.dropped_files |= total > 0.0,
        }
        Some(())
    }

    pub fn apply(&self, node: &mut RecordedNode) {
        let Some(scan) = self.scans.get(&node.id).filter(|_| node.as_scan().is_some()) else { return };
        node.actual.filter_wait = scan.waited;
        let run = |id: u32| FilterRun {
            id,
            is_late: scan.arrived.iter().any(|arrived| !arrived.contains(&id)),
            arrival: self.arrivals.get(&id).copied(),
            ..scan.runs.get(&id).copied().unwrap_or_default()
        };
        node.filter_runs =
            BTreeSet::from_iter(node.runtime_filters.iter().copied()).into_iter().map(run).collect();
    }
}
