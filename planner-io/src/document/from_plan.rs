//! Copies a planned query into the file format.

use planner_core::plan::{self, Basis, DistributedPlan, NodeId, Operator, Partitioning};
use planner_core::{Columns, EstimatorKind, Search};

use super::describe::line;
use super::file::{
    Decision, Estimate, Exchange, Fragment, Join, Node, Op, PlanFile, Predicate, Settings, Totals, VERSION,
    Warning,
};
use super::placement::Placement;
use super::{describe, runtime_filters};

pub(super) fn file(planned: &DistributedPlan) -> PlanFile {
    let DistributedPlan { plan, facts, totals, .. } = planned;
    let warning = |warning: &plan::Warning| Warning {
        code: warning.code.name().to_owned(),
        node: warning.node.and_then(|id| Some(facts.get(id)?.number)),
        message: warning.message.clone(),
    };
    let mut filters = runtime_filters::by_node(planned);
    let node = |id| Node { runtime_filters: filters.remove(&id).unwrap_or_default(), ..node(planned, id) };
    let runs = |id: &NodeId| facts[*id].reuses.is_none();
    let fragments = (0..).zip(&planned.fragments).filter(|(_, each)| runs(&each.root));
    let mut order = plan.post_order(plan.root);
    order.retain(runs);
    PlanFile {
        version: VERSION,
        root: facts[plan.root].number,
        nodes: order.into_iter().map(node).collect(),
        fragments: fragments.map(|(id, each)| fragment(planned, id, each)).collect(),
        totals: Totals {
            network_bytes: totals.network_bytes,
            build_bytes: totals.build_bytes,
            work: totals.work,
        },
        warnings: planned.warnings.iter().map(warning).collect(),
        settings: Some(settings(&planned.settings)),
        ..PlanFile::default()
    }
}

fn node(planned: &DistributedPlan, id: NodeId) -> Node {
    let (node, facts, columns) = (&planned.plan[id], &planned.facts[id], &planned.plan.columns);
    let estimate = &facts.estimate;
    let predicates = node.filter.iter().enumerate().map(|(position, predicate)| Predicate {
        text: line(columns.show(&predicate.expr)),
        selectivity: estimate.selectivities.get(position).copied().flatten(),
    });
    let basis = match estimate.basis {
        Basis::Observed => "observed",
        Basis::Catalog => "catalog",
        Basis::Guess => "guess",
        _ => "formula",
    };
    Node {
        id: facts.number,
        op: op(&node.op, facts, columns),
        inputs: node.inputs.iter().map(|&input| planned.facts[input].number).collect(),
        fragment: Some(facts.fragment),
        rows: estimate.rows,
        filtered_rows: facts.filtered.map(|filtered| filtered.rows),
        filtered_scan_ranges: facts.filtered.and_then(|filtered| filtered.scan_ranges).map(Into::into),
        row_size: Some(estimate.row_size),
        tuples: Some(estimate.tuples),
        hosts: Some(facts.parallelism.hosts),
        instances: Some(facts.parallelism.instances),
        actual_rows: None,
        actual_bytes: None,
        spilled_bytes: None,
        title: describe::title(node, columns, &planned.settings.options),
        details: describe::details(node, columns),
        predicates: predicates.collect(),
        runtime_filters: Vec::new(),
        limit: node.limit,
        estimate: Some(Estimate {
            basis: basis.to_owned(),
            rule: estimate.rule.to_owned(),
            unfiltered_rows: estimate.unfiltered_rows,
            range: estimate.range.map(|range| [range.low as u64, range.high as u64]),
        }),
    }
}

fn op(op: &Operator, facts: &plan::NodeFacts, columns: &Columns) -> Op {
    let show = |expr| line(columns.show_qualified(expr));
    match op {
        Operator::Scan(scan) => {
            Op::Scan { table: scan.source.table.name.clone(), alias: scan.source.alias.to_string() }
        }
        Operator::Join(join) => {
            let algorithm = match (join.keys.is_empty(), join.merges) {
                (true, _) => Op::NestedLoopJoin,
                (_, true) => Op::MergeJoin,
                _ => Op::HashJoin,
            };
            algorithm(Join {
                kind: join.kind.name().to_owned(),
                keys: join.keys.iter().map(|key| [show(&key.probe), show(&key.build)]).collect(),
                mode: join.mode.map(|mode| mode.name().to_owned()),
                decision: facts.decision.as_ref().map(Decision::from),
                build_bytes_per_host: facts.build_bytes_per_host,
            })
        }
        Operator::Exchange(exchange) => {
            let (distribution, keys) = match exchange {
                plan::Exchange::Broadcast => ("broadcast", &[][..]),
                plan::Exchange::Hash(keys) => ("hash", &keys[..]),
                plan::Exchange::Gather(_) => ("gather", &[][..]),
                _ => ("random", &[][..]),
            };
            Op::Exchange(Exchange {
                distribution: distribution.to_owned(),
                keys: keys.iter().map(|key| show(&key.expr)).collect(),
                key_types: Some(keys.iter().map(|key| key.data_type.to_string()).collect()),
                network_bytes: facts.network_bytes,
                actual_network_bytes: None,
                actual_compressed_bytes: None,
            })
        }
        Operator::Aggregate(_) => Op::Aggregate,
        Operator::Sort(sort) if sort.is_top_n => Op::TopN,
        Operator::Sort(_) => Op::Sort,
        Operator::Analytic(_) => Op::Analytic,
        Operator::Union(_) => Op::Union,
        Operator::Filter => Op::Filter,
        Operator::CardinalityCheck => Op::CardinalityCheck,
        Operator::Empty(_) => Op::Empty,
        _ => Op::Other,
    }
}

impl From<&plan::Decision> for Decision {
    fn from(plan::Decision { reason, size, costs, .. }: &plan::Decision) -> Self {
        Self {
            reason: Some(reason.name().to_owned()),
            left_bytes: size.probe.bytes,
            right_bytes: size.build.bytes,
            left_hosts: Some(size.hosts),
            left_compatible: Some(size.probe.compatible),
            right_compatible: Some(size.build.compatible),
            broadcast_cost: costs.broadcast,
            partitioned_cost: costs.partitioned,
            break_even_right_bytes: costs.break_even_build_bytes,
            most_broadcast_hosts: costs.most_broadcast_hosts,
            dop_factor: Some(costs.dop_factor),
            ..Self::default()
        }
    }
}

fn fragment(planned: &DistributedPlan, id: usize, fragment: &plan::Fragment) -> Fragment {
    let (partition, keys) = match &fragment.partitioning {
        Partitioning::Single => ("single", &[][..]),
        Partitioning::Hash(keys) => ("hash", &keys[..]),
        _ => ("random", &[][..]),
    };
    Fragment {
        id,
        root: planned.facts[fragment.root].number,
        partition: Some(partition.to_owned()),
        keys: keys.iter().map(|key| line(planned.plan.columns.show_qualified(key))).collect(),
        hosts: Some(fragment.parallelism.hosts),
        instances: Some(fragment.parallelism.instances),
        placement: Some(Placement::of(&fragment.placement)),
    }
}

pub(super) fn settings(settings: &planner_core::Settings) -> Settings {
    let is_refined = settings.estimator_kind() == EstimatorKind::Refined;
    Settings {
        hosts: settings.hosts,
        estimator: if is_refined { "refined" } else { "impala" }.to_owned(),
        search: if settings.search == Search::Global { "global" } else { "greedy" }.to_owned(),
        target: without_version(&settings.engine().name).to_owned(),
        engine: Some(settings.engine().name.clone()),
        options: settings
            .options
            .changed()
            .into_iter()
            .map(|(name, value)| (name.to_owned(), value))
            .collect(),
    }
}

fn without_version(engine: &str) -> &str {
    let versioned = engine.rsplit_once('-').filter(|(_, version)| version.starts_with(char::is_numeric));
    versioned.map_or(engine, |(name, _)| name)
}
