//! The hosts and instances that each node was planned for.
//!
//! Impala prints them for fragments, and only from level 2 on. Even then a join may have been priced on
//! others: a union's fragment shows its widest operand's, and a fragment's top node can keep those of a
//! join below from before that join was inverted. So each node gets a range, from the files that it scans.

use std::cmp::{max_by_key, min_by_key};

use planner_core::Limit;
use planner_core::distribution::Distribution;
use planner_core::engine::Scheduling;
use planner_core::plan::Parallelism;

use crate::model::{RecordedNode, RecordedOp, RecordedScan, Review};

const USUAL_BLOCK: f64 = (128 << 20) as f64;
const SMALLEST_USUAL_BLOCK: f64 = (32 << 20) as f64;

/// The least, the likeliest and the greatest parallelism that a node may have been planned for.
#[derive(Clone, Copy)]
pub(super) struct Spread {
    pub narrowest: Parallelism,
    pub likeliest: Parallelism,
    pub widest: Parallelism,
    /// Whether the cluster's size is known, or does not matter.
    pub is_known: bool,
    /// The scan ranges that its rows come from.
    pub scan_ranges: Option<u32>,
}

impl Spread {
    fn exact(only: Parallelism) -> Self {
        Self { narrowest: only, likeliest: only, widest: only, is_known: true, scan_ranges: None }
    }

    /// A scan on a cluster of so many hosts, if that is known.
    fn of_scan(scan: Option<&RecordedScan>, hosts: Option<u32>, review: &Review) -> Self {
        let scan = scan.filter(|_| review.engine.parallelism == Scheduling::ScanRanges);
        let ranges = |block: f64| {
            let files = scan?.files.unwrap_or(1).max(1) as f64;
            Some((files * (scan?.bytes? / files / block).ceil().max(1.0)) as u32)
        };
        let on = |hosts: u32, ranges: Option<u32>| of_ranges(ranges, hosts, review.options.mt_dop);
        // Without a count of its files, a scan of few bytes may still have many.
        let counts_files = scan.is_some_and(|scan| scan.files.is_some());
        let scan_ranges = ranges(USUAL_BLOCK).filter(|_| counts_files);
        let most = ranges(SMALLEST_USUAL_BLOCK).filter(|_| counts_files);
        Self {
            narrowest: on(hosts.unwrap_or(1), ranges(f64::INFINITY).or(Some(1))),
            likeliest: on(hosts.unwrap_or(review.plan.advice().assumed_hosts), scan_ranges),
            widest: on(hosts.unwrap_or(Limit::HOSTS.most as u32), most),
            is_known: hosts.is_some() || most == Some(1),
            scan_ranges,
        }
    }

    /// The spread of a node whose parallelism the text shows, but which may have been priced on `low` to `high`.
    fn pinned(self, shown: Parallelism, [low, high]: [Parallelism; 2]) -> Self {
        let size = |parallelism: &Parallelism| (parallelism.hosts, parallelism.instances);
        Self {
            narrowest: min_by_key(low, shown, size),
            widest: max_by_key(high, shown, size),
            scan_ranges: self.scan_ranges.map(|ranges| ranges.max(shown.instances)),
            ..Self::exact(shown)
        }
    }

    /// A union is as wide as its widest operand.
    fn max(self, other: Self) -> Self {
        let max = |a: Parallelism, b: Parallelism| Parallelism {
            hosts: a.hosts.max(b.hosts),
            instances: a.instances.max(b.instances),
        };
        Self {
            narrowest: max(self.narrowest, other.narrowest),
            likeliest: max(self.likeliest, other.likeliest),
            widest: max(self.widest, other.widest),
            is_known: self.is_known && other.is_known,
            scan_ranges: self.scan_ranges.zip(other.scan_ranges).map(|(a, b)| a.max(b)),
        }
    }
}

/// How so many scan ranges spread over a cluster; without a count, over all of it.
pub(super) fn of_ranges(ranges: Option<u32>, hosts: u32, mt_dop: u32) -> Parallelism {
    let ranges = ranges.unwrap_or(u32::MAX).max(1);
    let hosts = hosts.clamp(1, ranges);
    Parallelism { hosts, instances: hosts.saturating_mul(mt_dop.max(1)).min(ranges) }
}

/// For each fragment, whether its header may show the parallelism from before one of its joins was inverted. Only
/// hash joins, and a sort or an aggregate that is finished across an exchange, copy their input's again.
fn may_be_stale(review: &Review) -> Vec<bool> {
    let nodes = &review.plan.nodes;
    let (mut has_join, mut is_stale) =
        (vec![false; review.fragments.len()], vec![false; review.fragments.len()]);
    for (node, derived) in nodes.iter().zip(&review.nodes) {
        let exchange = derived.parent.filter(|&parent| nodes[parent].is_exchange());
        let receiver = exchange.and_then(|exchange| review.nodes[exchange].parent);
        let is_refreshed = match &node.op {
            RecordedOp::Join(join) => join.has_keys(),
            RecordedOp::Scan(_) | RecordedOp::Exchange(_) => true,
            RecordedOp::Sort | RecordedOp::TopN => exchange.is_some(),
            RecordedOp::Aggregate { .. } => {
                receiver.is_some_and(|merge| nodes[merge].title.contains("FINALIZE"))
            }
            _ => false,
        };
        is_stale[derived.fragment] |= has_join[derived.fragment] && !is_refreshed;
        has_join[derived.fragment] |= node.as_join().is_some();
    }
    is_stale
}

/// The spread of each node.
pub(super) struct Spreads {
    pub nodes: Vec<Spread>,
    /// Whether the text or the user gave any hosts.
    knows_cluster: bool,
}

impl Spreads {
    pub fn new(review: &Review, given_hosts: Option<u32>) -> Self {
        let plan = &review.plan;
        let shown = Self::shown(review);
        let headers =
            plan.nodes.iter().filter_map(|node| node.fragment.filter(|header| !header.is_single)?.hosts);
        let cluster = shown
            .iter()
            .flatten()
            .map(|shown| shown.hosts)
            .chain(headers)
            .max()
            .or(plan.hosts)
            .or(given_hosts);
        let may_be_stale = may_be_stale(review);
        let mut nodes: Vec<Spread> = Vec::with_capacity(plan.nodes.len());
        for (at, node) in plan.nodes.iter().enumerate() {
            let fragment = review.nodes[at].fragment;
            let inherited = match node.op {
                RecordedOp::Union => node.inputs().map(|input| nodes[input]).reduce(Spread::max),
                _ => node.first_input.map(|input| nodes[input]),
            };
            let implied = inherited.unwrap_or_else(|| match node.op {
                RecordedOp::Union | RecordedOp::Empty => Spread::exact(Parallelism::default()),
                _ => Spread::of_scan(node.as_scan(), cluster, review),
            });
            nodes.push(match (shown[at], inherited) {
                (None, _) => implied,
                (Some(shown), Some(input)) => implied.pinned(shown, [input.narrowest, input.widest]),
                (Some(shown), None) if may_be_stale[fragment] => {
                    implied.pinned(shown, [implied.likeliest; 2])
                }
                (Some(shown), None) => implied.pinned(shown, [shown; 2]),
            });
        }
        Self { nodes, knows_cluster: cluster.is_some() }
    }

    /// The parallelism that the text shows: a node's own, its fragment's, or else the one that it ran with.
    fn shown(review: &Review) -> Vec<Option<Parallelism>> {
        let nodes = &review.plan.nodes;
        let mut is_operand = vec![false; nodes.len()];
        for at in (0..nodes.len()).rev() {
            if let Some(parent) = review.nodes[at].parent.filter(|&parent| !nodes[parent].is_exchange()) {
                is_operand[at] = is_operand[parent] || nodes[parent].op == RecordedOp::Union;
            }
        }
        let given = |hosts: Option<u32>, instances: Option<u32>| {
            hosts.map(|hosts| Parallelism { hosts, instances: instances.unwrap_or(hosts).max(hosts) })
        };
        let shown = |(at, node): (usize, &RecordedNode)| {
            let fragment = &review.fragments[review.nodes[at].fragment];
            // A node keeps its input's parallelism above an exchange, and all through an unpartitioned fragment.
            let copies_input = node.is_exchange() || review.nodes[at].layout == Some(Distribution::Single);
            given(node.hosts, None).or_else(|| match fragment.hosts {
                _ if copies_input && node.first_input.is_some() => None,
                Some(_) if is_operand[at] => None,
                Some(_) => given(fragment.hosts, fragment.instances),
                None => given(node.actual.hosts, node.actual.instances),
            })
        };
        nodes.iter().enumerate().map(shown).collect()
    }

    /// Writes down the likeliest parallelism, unless it is a guess.
    pub fn record(&self, review: &mut Review) {
        let plans_instances = review.engine.parallelism == Scheduling::ScanRanges;
        for (node, spread) in review.nodes.iter_mut().zip(&self.nodes).filter(|_| self.knows_cluster) {
            (node.hosts, node.instances) =
                (Some(spread.likeliest.hosts), Some(spread.likeliest.instances).filter(|_| plans_instances));
        }
    }
}
