//! A fragment's placement. The file lists every host; memory holds runs of hosts, as the plan does.

use planner_core::plan;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct HostShare {
    /// The host, from 0. Host 0 is also the coordinator.
    host: u32,
    instances: u32,
    /// The scan ranges that they read, if the fragment scans known files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    scan_ranges: Option<u64>,
}

/// The first share of each run, and the run's last host.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Vec<HostShare>")]
pub(crate) struct Placement(Vec<(HostShare, u32)>);

impl Placement {
    pub(super) fn of(runs: &[plan::HostShare]) -> Self {
        let run = |run: &plan::HostShare| {
            let first =
                HostShare { host: run.hosts.start, instances: run.instances, scan_ranges: run.scan_ranges };
            Some((first, run.hosts.end.checked_sub(1)?))
        };
        Self(runs.iter().filter_map(run).collect())
    }

    fn shares(&self) -> impl Iterator<Item = HostShare> {
        self.0
            .iter()
            .flat_map(|&(first, last)| (first.host..=last).map(move |host| HostShare { host, ..first }))
    }
}

impl From<Vec<HostShare>> for Placement {
    fn from(shares: Vec<HostShare>) -> Self {
        Self(shares.into_iter().map(|share| (share, share.host)).collect())
    }
}

impl PartialEq for Placement {
    fn eq(&self, other: &Self) -> bool {
        self.shares().eq(other.shares())
    }
}

impl Serialize for Placement {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.shares())
    }
}
