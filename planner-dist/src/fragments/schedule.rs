//! Deals each fragment's instances and scan ranges to hosts.

use itertools::Itertools;
use planner_core::plan::{DistributedPlan, HostShare, NodeId, Parallelism};
use planner_stats::scan_ranges;

use crate::sized::SizedPlan;

pub(super) fn place(sized: &SizedPlan<'_>, order: &[NodeId], result: &mut DistributedPlan) {
    let mut scans = vec![Vec::new(); result.fragments.len()];
    for &id in order {
        let facts = &result.facts[id];
        let hosts = facts.parallelism.hosts.min(result.fragments[facts.fragment].parallelism.hosts);
        let ranges = sized.plan[id].op.as_scan().and_then(|scan| scan_ranges(scan, sized.options()));
        scans[facts.fragment].extend(ranges.map(|count| Deal { count, hosts }));
    }
    for (fragment, scans) in result.fragments.iter_mut().zip(scans) {
        fragment.placement = shares(fragment.parallelism, &scans);
    }
}

/// So many things, dealt round-robin to the first so many hosts.
#[derive(Clone, Copy)]
struct Deal {
    count: u64,
    hosts: u32,
}

impl Deal {
    /// The first host that the last round does not reach.
    fn first_short_host(self) -> u32 {
        self.count.checked_rem(self.hosts.into()).unwrap_or(0) as u32
    }

    fn share_of(self, host: u32) -> Option<u64> {
        (host < self.hosts)
            .then(|| self.count / u64::from(self.hosts) + u64::from(host < self.first_short_host()))
    }
}

/// One share for each run of hosts that are dealt alike, so that a plan's size does not grow with the cluster.
fn shares(Parallelism { hosts, instances }: Parallelism, scans: &[Deal]) -> Vec<HostShare> {
    let instances = Deal { count: instances.into(), hosts };
    let edges = scans.iter().chain([&instances]).flat_map(|deal| [0, deal.first_short_host(), deal.hosts]);
    let share = |(first, end)| {
        let mut share = HostShare::default();
        share.hosts = first..end;
        share.instances = instances.share_of(first).unwrap_or(0) as u32;
        share.scan_ranges = scans.iter().filter_map(|scan| scan.share_of(first)).reduce(u64::saturating_add);
        share
    };
    edges.sorted().dedup().tuple_windows().map(share).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_ends_wherever_a_deal_changes() {
        let scans = [Deal { count: 7, hosts: 3 }, Deal { count: 4, hosts: 4 }];
        let runs = shares(Parallelism { hosts: 6, instances: 8 }, &scans);
        assert_eq!(
            runs.into_iter().map(|run| (run.hosts, run.instances, run.scan_ranges)).collect_vec(),
            [(0..1, 2, Some(4)), (1..2, 2, Some(3)), (2..3, 1, Some(3)), (3..4, 1, Some(1)), (4..6, 1, None)]
        );
    }
}
