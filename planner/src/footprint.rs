//! The few figures by which a summary and a diff compare queries, and their words for them.

use planner_core::internal::format_bytes;
use planner_core::plan::DistributedPlan;
use serde::{Deserialize, Serialize};

/// What a plan is estimated to move and to hold, in bytes; `None` if a part is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Footprint {
    /// `network_bytes` and `build_bytes` together.
    pub bytes: Option<u64>,
    /// What all exchanges deliver.
    pub network_bytes: Option<u64>,
    /// What all joins put in hash tables, on all hosts.
    pub build_bytes: Option<u64>,
    /// The hash tables of all joins on one host, if all were held at once.
    pub memory_per_host: Option<u64>,
}

/// Which query of a workload is meant.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Position {
    /// Its file, as that was named.
    pub file: String,
    /// Its position among the file's queries, from 1.
    pub statement: usize,
}

impl Footprint {
    pub(crate) fn of(planned: &DistributedPlan) -> Self {
        let joins = planned.nodes().filter(|(_, node, _)| node.op.as_join().is_some());
        let memory = joins.map(|(.., facts)| facts.build_bytes_per_host).sum();
        Self::new(planned.totals.network_bytes, planned.totals.build_bytes, memory)
    }

    pub(crate) fn new(network: Option<f64>, build: Option<f64>, memory_per_host: Option<f64>) -> Self {
        let [network_bytes, build_bytes, memory_per_host] =
            [network, build, memory_per_host].map(|bytes| bytes.map(|bytes| bytes.round() as u64));
        let bytes = network_bytes.zip(build_bytes).map(|(network, build)| network.saturating_add(build));
        Self { bytes, network_bytes, build_bytes, memory_per_host }
    }
}

pub(crate) fn size(bytes: Option<u64>) -> String {
    bytes.map_or_else(|| "unknown".to_owned(), |bytes| format_bytes(Some(bytes as f64)))
}

/// Such as `1 query` or `3 queries`.
pub(crate) fn queries(count: usize) -> String {
    format!("{count} {}", if count == 1 { "query" } else { "queries" })
}

/// A user's text, which can then neither break a line nor steer a terminal.
pub(crate) fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}
