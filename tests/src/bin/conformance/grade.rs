//! Sets a plan beside a recorded one, node by node.

use planner_core::internal::format_rows;
use planner_core::plan::{DistributedPlan, Exchange, JoinKind, JoinMode, NodeId, Operator};
use planner_review::{Figure, RecordedNode, RecordedOp, RecordedPlan};

/// Each recorded node with ours, from the top down; or the first difference in shape: the tree of operators, tables,
/// join kinds, join modes and exchanges.
pub fn pair_up<'a>(
    recorded: &'a RecordedPlan,
    planned: &DistributedPlan,
) -> Result<Vec<(&'a RecordedNode, NodeId)>, String> {
    let (mut pending, mut pairs) = (vec![(recorded.nodes.len() - 1, planned.plan.root)], Vec::new());
    while let Some((at, id)) = pending.pop() {
        let (want, got) = (&recorded.nodes[at], &planned.plan[id]);
        if recorded_shape(want) != shape(&got.op) || want.inputs().count() != got.inputs.len() {
            return Err(format!("{}: got {} with {} inputs", label(want), shape(&got.op), got.inputs.len()));
        }
        pairs.push((want, id));
        pending.extend(want.inputs().zip(got.inputs.iter().copied()));
    }
    Ok(pairs)
}

/// The lowest difference in a printed cardinality, row size, host count, instance count or count of scan ranges.
pub fn lowest_difference(pairs: &[(&RecordedNode, NodeId)], planned: &DistributedPlan) -> Option<String> {
    let lowest = |difference: fn(&RecordedNode, &DistributedPlan, NodeId) -> Option<String>| {
        let labelled =
            |&(want, id)| difference(want, planned, id).map(|why| format!("{}: {why}", label(want)));
        pairs.iter().rev().find_map(labelled)
    };
    // A filtered figure depends on the nodes above too.
    lowest(figure_difference).or_else(|| lowest(filtered_difference))
}

fn label(node: &RecordedNode) -> String {
    format!("{:02}:{}", node.id, node.title)
}

/// Compares the `X` of `cardinality=X(filtered from Y)` and `est-scan-range=X(filtered from Y)`, as printed.
fn filtered_difference(want: &RecordedNode, planned: &DistributedPlan, id: NodeId) -> Option<String> {
    let filtered = planned.facts[id].filtered;
    let rows = filtered.map(|filtered| format_rows(Some(filtered.rows)));
    let ranges = filtered.and_then(|filtered| filtered.scan_ranges).map(|(read, _)| read.to_string());
    [("cardinality=", rows), ("est-scan-range=", ranges)].into_iter().find_map(|(name, ours)| {
        let printed =
            want.details.iter().find_map(|line| Some(line.split_once(name)?.1.split_once("(filtered")?.0));
        (printed != ours.as_deref()).then(|| format!("filtered {name}{ours:?}, recorded {printed:?}"))
    })
}

fn join_shape(name: &str, kind: Option<JoinKind>, mode: Option<JoinMode>) -> String {
    format!("{name} {} {}", kind.map_or("", JoinKind::name), mode.map_or("", JoinMode::name))
}

fn scan_shape(table: &str) -> String {
    format!("scan {}", table.rsplit('.').next().unwrap_or(table).to_lowercase())
}

fn shape(op: &Operator) -> String {
    match op {
        Operator::Scan(scan) => scan_shape(&scan.source.table.name),
        Operator::Join(join) => join_shape(op.name(), Some(join.kind), join.mode),
        Operator::Exchange(Exchange::Broadcast) => "broadcast exchange".to_owned(),
        Operator::Exchange(Exchange::Hash(_)) => "hash exchange".to_owned(),
        Operator::Exchange(Exchange::Gather(_)) => "gather exchange".to_owned(),
        Operator::Exchange(Exchange::Random) => "random exchange".to_owned(),
        _ => op.name().to_owned(),
    }
}

fn recorded_shape(node: &RecordedNode) -> String {
    let name = match &node.op {
        RecordedOp::Scan(scan) => return scan_shape(&scan.table),
        RecordedOp::Join(join) => {
            return join_shape(
                if join.has_keys() { "hash_join" } else { "nested_loop_join" },
                join.kind,
                join.mode,
            );
        }
        RecordedOp::Exchange(Some(distribution)) => return format!("{} exchange", distribution.name()),
        RecordedOp::Aggregate { .. } => "aggregate",
        RecordedOp::Sort => "sort",
        RecordedOp::TopN => "top_n",
        RecordedOp::Analytic => "analytic",
        RecordedOp::Union => "union",
        RecordedOp::Filter => "filter",
        RecordedOp::CardinalityCheck => "cardinality_check",
        RecordedOp::Empty => "empty",
        RecordedOp::Exchange(None) | RecordedOp::Subplan | RecordedOp::Reused(_) | RecordedOp::Other => {
            &node.title
        }
    };
    name.to_owned()
}

fn figure_difference(want: &RecordedNode, planned: &DistributedPlan, id: NodeId) -> Option<String> {
    let facts = &planned.facts[id];
    let fragment = planned.fragments[facts.fragment].parallelism;
    let count = |count: Option<u32>| count.map(|count| Figure::exact(count.into()));
    if let (true, Some(rows)) = (want.rows_unavailable, facts.estimate.rows) {
        return Some(format!("rows {rows}, recorded unavailable"));
    }
    // Impala rounds a count to a whole number before it prints it; a row size's range allows for that already.
    let figures = [
        ("rows", want.rows.map(|rows| rows.widened(0.5)), facts.estimate.rows),
        ("row size", want.row_size, Some(facts.estimate.row_size)),
        (
            "its fragment's hosts",
            count(want.fragment.and_then(|header| header.hosts)),
            Some(fragment.hosts.into()),
        ),
        (
            "its fragment's instances",
            count(want.fragment.and_then(|header| header.instances)),
            Some(fragment.instances.into()),
        ),
    ];
    figures.into_iter().find_map(|(name, printed, ours)| {
        let printed =
            printed.filter(|printed| !ours.is_some_and(|ours| printed.widened(1e-4).admits(ours)))?;
        let ours = ours.map_or_else(|| "unknown".to_owned(), |ours| ours.to_string());
        Some(format!("{name} {ours}, recorded {}", printed.value))
    })
}
