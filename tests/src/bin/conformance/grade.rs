//! Sets a plan beside a recorded one, node by node.

use planner_core::plan::{DistributedPlan, Exchange, JoinKind, JoinMode, NodeId, Operator};
use planner_review::{Figure, RecordedNode, RecordedOp, RecordedPlan};

/// How close a plan comes, with the lowest difference.
pub enum Grade {
    /// Every printed cardinality, row size, host count and instance count is equal too.
    Exact,
    /// It has the same tree of operators, tables, join kinds, join modes and exchanges.
    SameShape(String),
    Differs(String),
}

pub fn grade(recorded: &RecordedPlan, planned: &DistributedPlan) -> Grade {
    let (mut pending, mut lowest) = (vec![(recorded.nodes.len() - 1, planned.plan.root)], None);
    while let Some((at, id)) = pending.pop() {
        let (want, got) = (&recorded.nodes[at], &planned.plan[id]);
        let label = format!("{:02}:{}", want.id, want.title);
        if recorded_shape(want) != shape(&got.op) || want.inputs().count() != got.inputs.len() {
            return Grade::Differs(format!(
                "{label}: got {} with {} inputs",
                shape(&got.op),
                got.inputs.len()
            ));
        }
        lowest = figure_difference(want, planned, id)
            .map(|difference| format!("{label}: {difference}"))
            .or(lowest);
        pending.extend(want.inputs().zip(got.inputs.iter().copied()));
    }
    lowest.map_or(Grade::Exact, Grade::SameShape)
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
                if join.is_hash { "hash_join" } else { "nested_loop_join" },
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
        RecordedOp::Exchange(None) | RecordedOp::Subplan | RecordedOp::Other => &node.title,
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
