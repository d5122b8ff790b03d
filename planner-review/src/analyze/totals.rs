//! The bytes that a recorded plan sends and builds, by the engine's estimates.

use planner_core::distribution::Distribution;
use planner_core::internal::tuples::TUPLE_OVERHEAD;
use planner_core::plan::JoinMode;

use super::structure::sides;
use crate::model::{Figure, JoinAlgorithm, NodeReview, RecordedOp, Review, Routing};

/// A node's bytes as an exchange would send them.
pub(super) fn estimated_bytes(node: &NodeReview) -> Option<Figure> {
    let overhead = TUPLE_OVERHEAD * f64::from(node.tuples?);
    Some(node.rows?.with(node.row_size?, |rows, size| (rows * (size + overhead)).round()))
}

/// Records the bytes of each exchange and hash table, and their sums.
pub(super) fn add_up(review: &mut Review) {
    let start = (!review.plan.is_cut_off).then_some(0.0);
    let (mut network, mut built) = (start, start);
    for at in 0..review.nodes.len() {
        let reader =
            if review.plan.nodes[at].is_exchange() { review.nodes[at].parent.unwrap_or(at) } else { at };
        let is_single = review.nodes[reader].layout == Some(Distribution::Single);
        let hosts = if is_single { Some(1.0) } else { review.nodes[reader].hosts.map(f64::from) };
        let bytes_of = |at: usize| {
            estimated_bytes(&review.nodes[at]).map(|bytes| bytes.value).or(review.plan.nodes[at].bytes)
        };
        match &review.plan.nodes[at].op {
            RecordedOp::Exchange(distribution) => {
                let copies = if *distribution == Some(Routing::Broadcast) { hosts } else { Some(1.0) };
                let sent = bytes_of(at).zip(copies).map(|(bytes, copies)| bytes * copies);
                network = network.zip(sent).map(|(sum, sent)| sum + sent);
                review.nodes[at].network_bytes = sent;
            }
            RecordedOp::Join(join) if join.algorithm != JoinAlgorithm::Merge => {
                let build = sides(&review.plan, at)[1].and_then(bytes_of);
                let over_hosts =
                    |share: fn(f64, f64) -> f64| build.zip(hosts).map(|(build, hosts)| share(build, hosts));
                let (per_host, in_all) = match join.mode {
                    Some(JoinMode::Partitioned) => {
                        (over_hosts(|build, hosts| (build / hosts).round()), build)
                    }
                    _ => (build, over_hosts(|build, hosts| build * hosts)),
                };
                built = built.zip(in_all).map(|(sum, bytes)| sum + bytes);
                review.nodes[at].build_bytes_per_host = per_host;
            }
            _ => {}
        }
    }
    (review.totals.network_bytes, review.totals.build_bytes) = (network, built);
}
