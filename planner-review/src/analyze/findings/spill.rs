//! Finds the nodes that wrote to disk for lack of memory.

use super::{ALARM_BYTES, Weighed, problem};
use crate::analyze::phrases;
use crate::model::{Finding, FindingCode, RecordedNode, Review, Severity};

/// The least factor by which to cut the partitions.
const MIN_SPLIT: f64 = 4.0;

/// `found` has the faults whose cure would also end a spill at their node.
pub(super) fn find(review: &Review, found: &[Weighed]) -> Vec<Weighed> {
    let is_explained = |at| {
        found.iter().any(|it| {
            it.finding.node == Some(at)
                && it.finding.severity == Severity::Problem
                && !it.finding.paste.is_empty()
                && it.finding.code != FindingCode::ExplodingJoin
        })
    };
    (0..review.nodes.len()).filter(|&at| !is_explained(at)).filter_map(|at| spill(review, at)).collect()
}

fn spill(review: &Review, at: usize) -> Option<Weighed> {
    let (plan, node) = (&review.plan, &review.plan.nodes[at]);
    let bytes = node.actual.spilled_bytes?;
    let shuffles =
        Vec::from_iter(node.inputs().map(|input| &plan.nodes[input]).filter(|it| it.partitions.is_some()));
    let remedy = plan.advice().spill;
    let (cause, paste) = match resize(node, &shuffles, bytes) {
        Some([instances, partitions, size]) => (
            Some(format!(
                "its input is too much for {}.",
                phrases::count(instances as u64, plan.advice().instance)
            )),
            remedy
                .lines(&[("partitions", &format!("{partitions:.0}")), ("bytes", &phrases::megabytes(size))]),
        ),
        None => (None, Vec::new()),
    };
    let message =
        format!("{} spilled {} to disk (measured).", phrases::named_node(plan, at), phrases::bytes(bytes));
    let is_problem = node.as_join().is_some() && bytes >= ALARM_BYTES;
    let severity = if is_problem { Severity::Problem } else { Severity::Note };
    let finding =
        Finding { severity, cause, paste, ..problem(FindingCode::Spill, at, message, remedy.advice) };
    Some(Weighed::new(finding, bytes))
}

/// The instances that there were; and the number and the compressed size of partitions that fill half of one's memory.
fn resize(node: &RecordedNode, shuffles: &[&RecordedNode], spilled: f64) -> Option<[f64; 3]> {
    let instances = f64::from(shuffles.iter().filter_map(|shuffle| shuffle.actual.instances).max()?);
    let overflow = node.actual.peak_bytes.map_or(0.0, |peak| spilled / instances / peak.max(1.0));
    let wanted = instances * (2.0 * (1.0 + overflow.min(1e3))).ceil().max(MIN_SPLIT);
    let partitions = f64::from(shuffles.iter().filter_map(|shuffle| shuffle.partitions).max()?);
    let compressed: f64 = shuffles.iter().filter_map(|shuffle| shuffle.actual.compressed_bytes).sum();
    Some([instances, wanted.max(partitions), compressed / wanted])
}
