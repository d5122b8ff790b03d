//! What the tree implies where the text is silent: fragments, layouts, tuples and exchanges' figures.

use planner_core::distribution::Distribution;
use planner_core::engine::RowLayout;
use planner_core::plan::{JoinKind, JoinMode};

use crate::model::{
    NodeReview, RecordedJoin, RecordedNode, RecordedOp, RecordedPlan, RecordedScan, Review, ReviewedFragment,
    Routing,
};

pub(super) fn derive(review: &mut Review) {
    let (plan, nodes) = (&review.plan, &mut review.nodes);
    let has_tuples = review.engine.rows.layout == RowLayout::WholeTuples;
    let is_distributed = plan
        .nodes
        .iter()
        .any(|node| node.is_exchange() || node.as_join().is_some_and(|join| join.mode.is_some()));
    for (at, node) in plan.nodes.iter().enumerate() {
        node.inputs().for_each(|input| nodes[input].parent = Some(at));
        let source = node.first_input.filter(|_| node.is_exchange()).map(|input| &nodes[input]);
        let derived = NodeReview {
            rows: node.rows.or_else(|| source?.rows),
            row_size: node.row_size.or_else(|| source?.row_size),
            tuples: node.tuples.or_else(|| tuples(node, nodes)).filter(|_| has_tuples),
            layout: if is_distributed { layout(plan, node, nodes) } else { Some(Distribution::Single) },
            ..NodeReview::default()
        };
        nodes.push(derived);
    }
    cut_fragments(review);
}

fn tuples(node: &RecordedNode, nodes: &[NodeReview]) -> Option<u32> {
    let (first, second) = (|| nodes[node.first_input?].tuples, || nodes[*node.other_inputs.first()?].tuples);
    match &node.op {
        RecordedOp::Scan(_) | RecordedOp::Sort | RecordedOp::TopN | RecordedOp::Union | RecordedOp::Empty => {
            Some(1)
        }
        RecordedOp::Aggregate { classes, .. } => Some((*classes).max(1)),
        RecordedOp::Analytic => first()?.checked_add(1),
        RecordedOp::Join(RecordedJoin { kind: Some(kind), .. }) if !kind.outputs_right() => first(),
        RecordedOp::Join(RecordedJoin { kind: Some(kind), .. }) if !kind.outputs_left() => second(),
        RecordedOp::Join(_) => first()?.checked_add(second()?),
        RecordedOp::Subplan => second(),
        RecordedOp::Other if node.first_input.is_none() => Some(1),
        _ => first(),
    }
}

fn layout(plan: &RecordedPlan, node: &RecordedNode, nodes: &[NodeReview]) -> Option<Distribution<String>> {
    let of = |input: Option<usize>| nodes[input?].layout.clone();
    match &node.op {
        RecordedOp::Scan(_) => Some(Distribution::Random),
        RecordedOp::Empty => Some(Distribution::Single),
        RecordedOp::Exchange(distribution) => Some(match distribution.as_ref()? {
            Routing::Gather => Distribution::Single,
            Routing::Hash(keys) => Distribution::hashed(keys.clone()),
            Routing::Broadcast | Routing::Random => Distribution::Random,
        }),
        RecordedOp::Union => {
            let is_single = node.inputs().all(|input| nodes[input].layout == Some(Distribution::Single));
            Some(if is_single { Distribution::Single } else { Distribution::Random })
        }
        RecordedOp::Join(join) if join.mode == Some(JoinMode::Partitioned) => {
            // A side that stays in place lends its partition; otherwise the side whose rows are all kept does.
            let (probe, build) = (node.first_input, node.other_inputs.first().copied());
            let moves = |input: Option<usize>| input.is_none_or(|input| plan.nodes[input].is_exchange());
            match (moves(probe), moves(build), join.kind) {
                (true, false, _) => of(build),
                (true, true, Some(JoinKind::FullOuter)) => Some(Distribution::Random),
                (true, true, Some(kind)) if kind.keeps_right() => of(build),
                _ => of(probe),
            }
        }
        _ => of(node.first_input),
    }
}

fn cut_fragments(review: &mut Review) {
    let (plan, nodes) = (&review.plan, &mut review.nodes);
    let starts_fragment =
        |parent: Option<usize>| parent.is_none_or(|parent| plan.nodes[parent].is_exchange());
    let printed = plan.nodes.iter().filter_map(|node| node.fragment);
    let mut unused = printed.map(|header| header.id + 1).max().unwrap_or(0)..;
    for (root, node) in plan.nodes.iter().enumerate() {
        if starts_fragment(nodes[root].parent) {
            let id = node.fragment.map(|header| header.id).or_else(|| unused.next()).unwrap_or_default();
            let hosts = node.fragment.and_then(|header| header.hosts).or(node.hosts);
            let instances = node.fragment.and_then(|header| header.instances);
            nodes[root].fragment = review.fragments.len();
            review.fragments.push(ReviewedFragment { id, root, hosts, instances });
        }
    }
    for at in (0..nodes.len()).rev() {
        if let Some(parent) = nodes[at].parent.filter(|&parent| !starts_fragment(Some(parent))) {
            nodes[at].fragment = nodes[parent].fragment;
        }
    }
}

/// A join's probe and build inputs as its cost saw them: below the exchanges that its mode then added.
pub(super) fn sides(plan: &RecordedPlan, join: usize) -> [Option<usize>; 2] {
    let node = &plan.nodes[join];
    let mode = node.as_join().and_then(RecordedJoin::planned_mode);
    let is_switched = node.as_join().is_some_and(|join| join.switched_to_broadcast);
    let below = |input: usize| {
        if is_switched {
            return plan.below_exchanges(input);
        }
        plan.nodes[input].first_input.filter(|_| plan.nodes[input].is_exchange()).unwrap_or(input)
    };
    let probe =
        node.first_input.map(|input| if mode == Some(JoinMode::Partitioned) { below(input) } else { input });
    [probe, node.other_inputs.first().copied().map(below)]
}

/// The scan that a node is, but for exchanges, filters and the joins that apply its deletes.
pub(super) fn lone_scan(plan: &RecordedPlan, at: usize) -> Option<&RecordedScan> {
    let mut descent =
        std::iter::successors(Some(&plan.nodes[at]), |node| Some(&plan.nodes[node.first_input?]));
    let passes_on = |node: &RecordedNode| {
        node.is_exchange()
            || node.op == RecordedOp::Filter
            || node.as_join().is_some_and(|join| join.is_internal)
    };
    match &descent.find(|node| !passes_on(node))?.op {
        RecordedOp::Scan(scan) => Some(scan),
        RecordedOp::Reused(scans) if scans.len() == 1 => scans.first(),
        _ => None,
    }
}

/// A node, the node that reads it, and so on up to the root.
pub(super) fn upward(review: &Review, at: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(at), |&at| review.nodes[at].parent)
}

/// Whether two printed names may be one. An engine prints a name as the query spelled it, with or without qualifiers.
pub(super) fn names_match(a: &str, b: &str) -> bool {
    a.rsplit('.').zip(b.rsplit('.')).all(|(a, b)| a.eq_ignore_ascii_case(b))
}
