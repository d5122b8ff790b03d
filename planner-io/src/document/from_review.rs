//! Copies a reviewed plan into the file format.

use itertools::Itertools;
use planner_core::distribution::Distribution;
use planner_core::plan::Reason;
use planner_review::{
    JoinAlgorithm, NodeReview, Outcome, RecordedJoin, RecordedNode, RecordedOp, Review, Routing,
};

use super::PlanDocument;
use super::file::{
    BetterPlan, Decision, Exchange, Finding, Fragment, Hindsight, Join, Node, Op, PlanFile, Run, Settings,
    Timing, Totals, VERSION, Warning,
};

/// The document of a review, with the node and fragment ids of its input.
pub(super) fn review_document(review: &Review) -> PlanDocument {
    let id = |at: usize| review.plan.nodes[at].id;
    let warning = |code: &str, message: &str| Warning {
        code: code.to_owned(),
        node: None,
        message: message.to_owned(),
    };
    let cut_off = review
        .plan
        .is_cut_off
        .then(|| warning("cut_off", "The plan is cut off, and is reviewed as far as it goes."));
    PlanDocument(PlanFile {
        version: VERSION,
        root: review.plan.nodes.last().map_or(0, |root| root.id),
        nodes: (0..review.nodes.len()).map(|at| node(review, at)).collect(),
        fragments: review.fragments.iter().map(|it| fragment(review, it)).collect(),
        totals: Totals {
            network_bytes: review.totals.network_bytes,
            build_bytes: review.totals.build_bytes,
            work: None,
        },
        warnings: cut_off
            .into_iter()
            .chain(review.caveats.iter().map(|caveat| warning("caveat", caveat)))
            .collect(),
        verdict: Some(review.verdict.clone()),
        findings: Some(review.findings.iter().map(|it| finding(it, it.node.map(id))).collect()),
        better_plan: (review.better_plan.clone())
            .map(|plan| BetterPlan { comparison: plan.comparison, sql: plan.sql }),
        settings: Some(settings(review)),
        run: run(review),
        ..PlanFile::default()
    })
}

fn settings(review: &Review) -> Settings {
    let hosts =
        review.nodes.iter().filter_map(|node| node.hosts.or(node.replay.map(|it| it.hindsight.size.hosts)));
    let mut settings = planner_core::Settings::with_hosts(hosts.max().unwrap_or(1));
    (settings.engine, settings.options) = (Some(review.engine.clone()), review.options.clone());
    super::from_plan::settings(&settings)
}

fn run(review: &Review) -> Option<Run> {
    let plan = Some(&review.plan).filter(|plan| !plan.timings.is_empty())?;
    let timings =
        plan.timings.iter().sorted_by(|a, b| b.seconds.total_cmp(&a.seconds)).map(|timing| Timing {
            name: timing.name.clone(),
            nodes: timing.nodes.iter().map(|&at| plan.nodes[at].id).collect(),
            seconds: rounded(timing.seconds),
        });
    let outcome = plan.outcome.as_ref().map(|outcome| match outcome {
        Outcome::Finished => "finished",
        Outcome::Unfinished => "unfinished",
        Outcome::Failed(_) => "failed",
    });
    Some(Run {
        seconds: plan.seconds.map(rounded),
        outcome: outcome.map(str::to_owned),
        execution: plan.execution.as_ref().map(|execution| execution.id),
        description: plan.execution.as_ref().map(|execution| execution.description.clone()),
        share: plan.share_of_log().map(rounded),
        timings: timings.collect(),
    })
}

fn rounded(figure: f64) -> f64 {
    (figure * 1e6).round() / 1e6
}

fn node(review: &Review, at: usize) -> Node {
    let (node, derived) = (&review.plan.nodes[at], &review.nodes[at]);
    // The figures in these lines have fields of their own.
    let is_shown_elsewhere = |line: &str| line.contains("cardinality=") || line.starts_with("limit:");
    Node {
        id: node.id,
        op: op(node, derived),
        inputs: node.inputs().map(|input| review.plan.nodes[input].id).collect(),
        fragment: Some(review.fragments[derived.fragment].id),
        rows: derived.rows.map(|rows| rows.value),
        row_size: derived.row_size.map(|size| size.value),
        tuples: derived.tuples,
        hosts: derived.hosts,
        instances: derived.instances,
        actual_rows: node.actual.rows,
        actual_bytes: node.actual.bytes,
        spilled_bytes: node.actual.spilled_bytes,
        title: node.title.clone(),
        details: node.details.iter().filter(|line| !is_shown_elsewhere(line)).cloned().collect(),
        limit: node.limit,
        ..Node::default()
    }
}

fn op(node: &RecordedNode, derived: &NodeReview) -> Op {
    match &node.op {
        RecordedOp::Scan(scan) => {
            let table = scan.table.split_once('.').map_or(&*scan.table, |(_database, table)| table);
            Op::Scan { table: table.to_owned(), alias: scan.name().to_owned() }
        }
        RecordedOp::Join(recorded) => {
            let join = Join {
                kind: recorded.kind.map_or("unknown", |kind| kind.name()).to_owned(),
                keys: recorded.keys.clone(),
                mode: recorded.mode.map(|mode| mode.name().to_owned()),
                decision: decision(recorded, derived),
                build_bytes_per_host: derived.build_bytes_per_host,
            };
            match recorded.algorithm {
                JoinAlgorithm::Hash => Op::HashJoin(join),
                JoinAlgorithm::Merge => Op::MergeJoin(join),
                JoinAlgorithm::NestedLoop => Op::NestedLoopJoin(join),
            }
        }
        RecordedOp::Exchange(distribution) => Op::Exchange(Exchange {
            distribution: distribution.as_ref().map_or("unknown", Routing::name).to_owned(),
            keys: if let Some(Routing::Hash(keys)) = distribution { keys.clone() } else { Vec::new() },
            key_types: None,
            network_bytes: derived.network_bytes,
            actual_network_bytes: node.actual.sent_bytes,
            actual_compressed_bytes: node.actual.compressed_bytes,
        }),
        RecordedOp::Aggregate { .. } => Op::Aggregate,
        RecordedOp::Sort => Op::Sort,
        RecordedOp::TopN => Op::TopN,
        RecordedOp::Analytic => Op::Analytic,
        RecordedOp::Union => Op::Union,
        RecordedOp::Filter => Op::Filter,
        RecordedOp::CardinalityCheck => Op::CardinalityCheck,
        RecordedOp::Empty => Op::Empty,
        RecordedOp::Subplan | RecordedOp::Reused(_) | RecordedOp::Other => Op::Other,
    }
}

fn decision(join: &RecordedJoin, derived: &NodeReview) -> Option<Decision> {
    let Some(replay) = derived.replay else {
        return join.has_keys().then(|| Decision { agrees: Some(None), ..Decision::default() });
    };
    let model = Decision::from(&replay.decision);
    // What rests on a guess of the hosts is not a figure of the text.
    let shows_hosts = derived.hosts.is_some();
    let if_known = |figure: Option<f64>| figure.filter(|_| shows_hosts);
    let after = replay.hindsight;
    Some(Decision {
        reason: model.reason.clone().filter(|_| replay.agrees == Some(true)),
        left_hosts: model.left_hosts.filter(|_| shows_hosts),
        broadcast_cost: if_known(model.broadcast_cost),
        break_even_right_bytes: if_known(model.break_even_right_bytes),
        agrees: join.has_keys().then_some(replay.agrees),
        hindsight: (join.has_keys() && after.reason != Reason::UnknownStats).then(|| Hindsight {
            mode: after.mode.name().to_owned(),
            left_bytes: after.size.probe.bytes,
            right_bytes: after.size.build.bytes,
            basis: replay.evidence.map(|evidence| evidence.name().to_owned()),
            hosts: after.size.hosts,
            broadcast_cost: after.costs.broadcast,
            partitioned_cost: after.costs.partitioned,
        }),
        ..model
    })
}

fn fragment(review: &Review, fragment: &planner_review::ReviewedFragment) -> Fragment {
    let (partition, keys) = match &review.nodes[fragment.root].layout {
        Some(Distribution::Single) => (Some("single"), Vec::new()),
        Some(Distribution::Hash(hashing)) => (Some("hash"), hashing.keys().to_vec()),
        Some(_) => (Some("random"), Vec::new()),
        None => (None, Vec::new()),
    };
    Fragment {
        id: fragment.id,
        root: review.plan.nodes[fragment.root].id,
        partition: partition.map(str::to_owned),
        keys,
        hosts: fragment.hosts,
        instances: fragment.instances,
        placement: None,
    }
}

fn finding(finding: &planner_review::Finding, node: Option<usize>) -> Finding {
    let cause = finding.cause.as_ref().map(|cause| format!(" Cause: {cause}")).unwrap_or_default();
    Finding {
        code: finding.code.name().to_owned(),
        node,
        severity: finding.severity.name().to_owned(),
        message: format!("{}{cause}", finding.message),
        advice: [&finding.advice].into_iter().chain(&finding.paste).join("\n"),
        seconds: finding.seconds.map(rounded),
        share: finding.share.map(rounded),
    }
}
