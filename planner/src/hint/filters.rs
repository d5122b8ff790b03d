//! Runtime filters: the keys of a join's build side, which skip partitions or rows of a scan on its probe side.

use itertools::Itertools;
use planner_core::Engine;
use planner_core::plan::{JoinMode, Operator};
use planner_sql::edit::TableSet;

use super::cost::{Pricer, Scenario, Step};
use super::graph::{is_subset, reads_partition_column};

/// A Bloom filter of more keys lets most rows through.
const MAX_KEYS: f64 = 1e7;
const MAX_ASSUMED_BYTES: f64 = (10 << 20) as f64;

/// A filter that one input can put on another.
pub(super) struct RuntimeFilter {
    pub source: TableSet,
    pub target: TableSet,
    /// The share of the target's rows that pass.
    pub kept: f64,
    /// Whether it prunes partitions in the engine's own plan. No edit may switch it off.
    pub prunes_own_plan: bool,
    pub drops_rows: bool,
}

impl RuntimeFilter {
    /// Whether it reaches its target; `None` if this is not the join at which the two meet.
    pub fn reaches(&self, step: Step, engine: &Engine) -> Option<bool> {
        let lie_in = |probe, build| is_subset(self.target, probe) && is_subset(self.source, build);
        let is_sent = step.mode == JoinMode::Broadcast || !engine.runtime_filters.prunes_only_from_broadcasts;
        (lie_in(step.probe, step.build) || lie_in(step.build, step.probe))
            .then(|| lie_in(step.probe, step.build) && is_sent)
    }
}

/// The filters that some plan for a block could have. Those of one source are together, the strongest first.
pub(super) fn runtime_filters(pricer: &Pricer, own_steps: &[Step]) -> Vec<RuntimeFilter> {
    let (graph, plan, engine) = (&pricer.graph, pricer.index.plan(), pricer.engine());
    let inner = graph.classes.iter().flat_map(|class| class.iter().cartesian_product(class));
    let inner = inner.map(|((key, target), (_, source))| (key, *target, *source));
    let semi_joins =
        graph.inputs.iter().zip(0..).filter_map(|(input, at)| Some((input.own_join.as_ref()?, 1 << at)));
    let semi = (semi_joins.filter(|(own, _)| own.join.kind.needs_match()))
        .flat_map(|(own, source)| own.join.keys.iter().map(move |key| (&key.probe, own.requires, source)));

    let has_predicate = |source: TableSet| {
        plan.post_order(graph.inputs[source.trailing_zeros() as usize].node).into_iter().any(|id| {
            let prunes = matches!(&plan[id].op, Operator::Scan(scan) if !scan.partition_filter.is_empty());
            prunes || !plan[id].filter.is_empty()
        })
    };
    let is_large = |target: TableSet| {
        let below = plan.post_order(graph.inputs[target.trailing_zeros() as usize].node);
        let scans = below.into_iter().filter_map(|id| plan[id].op.as_scan());
        scans.map(|scan| scan.extent.bytes.unwrap_or(u64::MAX)).max()
            >= Some(engine.hinting.min_filtered_scan_bytes)
    };
    // An engine without row counts trusts only a source whose files are small.
    let is_small = |source: TableSet| {
        let bytes = pricer.leaf(source.trailing_zeros() as usize).assumed_bytes;
        pricer.rules.is_none() || bytes <= MAX_ASSUMED_BYTES
    };
    let filter = |(key, target, source): (_, TableSet, TableSet)| {
        let is_pair = target != source && target.is_power_of_two() && source.is_power_of_two();
        let mut filter =
            RuntimeFilter { source, target, kept: 1.0, prunes_own_plan: false, drops_rows: false };
        if !is_pair || !has_predicate(source) {
            return None;
        }
        let rows = |set| pricer.size(set, 0, Scenario::Expected).rows;
        filter.drops_rows = is_large(target) && is_small(source) && rows(source) <= MAX_KEYS;
        filter.prunes_own_plan = reads_partition_column(key, &plan.columns)
            && own_steps.iter().any(|&step| filter.reaches(step, engine) == Some(true));
        (filter.drops_rows || filter.prunes_own_plan).then(|| pricer.join_of(target, source))??;
        Some(RuntimeFilter { kept: (rows(source | target) / rows(target)).min(1.0), ..filter })
    };
    let filters = inner.chain(semi).filter_map(filter);
    filters.sorted_by(|a, b| a.source.cmp(&b.source).then(a.kept.total_cmp(&b.kept))).collect()
}
