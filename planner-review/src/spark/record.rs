//! The node for one of Spark's operators, as far as the operator alone tells.

use itertools::Itertools;
use planner_core::plan::JoinKind;

use super::operator::{Operator, Role, leading_number, without_ids};
use crate::model::{Figure, JoinAlgorithm, RecordedJoin, RecordedNode, RecordedOp, RecordedScan, Routing};
use crate::paste::clipped;

/// The characters of an operator's arguments that are kept for display.
const MAX_DETAIL: usize = 200;

/// `is_mirrored` says that the operator is a join whose right input probes.
pub(super) fn record(operator: &Operator, role: Role, is_mirrored: bool) -> RecordedNode {
    let (mut columns, mut partitions) = (operator.columns, None);
    let op = match role {
        Role::Scan => {
            columns = columns.or(operator.output().map(|output| output.len() as u32));
            RecordedOp::Scan(scan(operator))
        }
        Role::Join(algorithm, mode) => {
            let [left, right] = operator.join_keys();
            let keys = left
                .into_iter()
                .zip(right)
                .map(|(left, right)| if is_mirrored { [right, left] } else { [left, right] });
            // Spark keeps the name of a cross join for which it has found keys.
            let is_inner = |kind| kind == JoinKind::Cross && algorithm != JoinAlgorithm::NestedLoop;
            let kind = operator.join_kind().map(|kind| if is_inner(kind) { JoinKind::Inner } else { kind });
            RecordedOp::Join(RecordedJoin {
                algorithm,
                kind: if is_mirrored { kind.and_then(JoinKind::inverted) } else { kind },
                mode: Some(mode),
                keys: keys
                    .filter(|_| algorithm != JoinAlgorithm::NestedLoop)
                    .map(|pair| pair.map(without_ids))
                    .collect(),
                splits_skew: operator.first_line().starts_with("(skew=true)"),
                ..RecordedJoin::default()
            })
        }
        Role::Shuffle => {
            let routing;
            (routing, partitions) = operator.routing();
            RecordedOp::Exchange(routing)
        }
        Role::Broadcast => RecordedOp::Exchange(Some(Routing::Broadcast)),
        Role::Aggregate => {
            let keys = Vec::from_iter(operator.grouping_keys().into_iter().map(without_ids));
            columns = columns.or(Some(keys.len() as u32 + 1));
            RecordedOp::Aggregate { keys, classes: 0 }
        }
        Role::Reuse => RecordedOp::Reused(Vec::new()),
        Role::TopN => RecordedOp::TopN,
        Role::Sort => RecordedOp::Sort,
        Role::Window => RecordedOp::Analytic,
        Role::Union => RecordedOp::Union,
        Role::Filter => RecordedOp::Filter,
        Role::Wrapper | Role::Subplan | Role::Limit | Role::Other => RecordedOp::Other,
    };
    let limit = operator.arguments().trim_start_matches("(limit=");
    RecordedNode {
        title: title(operator, &op),
        details: details(operator, &op),
        op,
        // Spark prints three digits.
        rows: operator.estimate.rows.map(|rows| Figure::exact(rows).widened((rows * 0.005).floor())),
        bytes: operator.estimate.bytes,
        columns,
        partitions,
        limit: leading_number(limit).filter(|_| matches!(role, Role::Limit | Role::TopN)),
        has_predicates: operator.has_predicates(),
        actual: operator.actual,
        ..RecordedNode::default()
    }
}

fn scan(operator: &Operator) -> RecordedScan {
    // The session catalog is the default one.
    let table = operator.table().map(|table| table.trim_start_matches("spark_catalog.").to_owned());
    let is_table =
        operator.first_line().split('[').next().is_some_and(|head| head.contains('.') && !head.contains('/'));
    let described = || match operator.output().unwrap_or_default().first() {
        Some(column) => format!("<{} of {}>", operator.name, without_ids(column)),
        None => format!("<{}>", operator.name),
    };
    RecordedScan {
        is_derived: !is_table && !operator.name.contains("HiveTable"),
        table: table.unwrap_or_else(described),
        bytes: operator.file_bytes,
        ..RecordedScan::default()
    }
}

fn title(operator: &Operator, op: &RecordedOp) -> String {
    let bracket = match op {
        RecordedOp::Scan(scan) if !scan.table.starts_with('<') => scan.table.clone(),
        RecordedOp::Join(join) => {
            let build = operator.builds_left().then_some("BuildLeft");
            let kind = operator.join_kind().map(|kind| kind.to_string());
            kind.as_deref().into_iter().chain(build).chain(join.splits_skew.then_some("skew=true")).join(", ")
        }
        RecordedOp::Exchange(Some(Routing::Hash(keys))) => format!("hash({})", keys.join(", ")),
        _ => String::new(),
    };
    let name = &operator.name;
    if bracket.is_empty() { name.clone() } else { format!("{name} [{}]", clipped(&bracket, MAX_DETAIL)) }
}

fn details(operator: &Operator, op: &RecordedOp) -> Vec<String> {
    let line = match op {
        RecordedOp::Join(join) if !join.keys.is_empty() => {
            format!(
                "keys: {}",
                join.keys.iter().map(|[probe, build]| format!("{probe} = {build}")).join(", ")
            )
        }
        RecordedOp::Join(_) => operator.labelled("Join condition").unwrap_or(operator.arguments()).to_owned(),
        RecordedOp::Aggregate { keys, .. } if !keys.is_empty() => format!("group by: {}", keys.join(", ")),
        RecordedOp::Scan(_) | RecordedOp::Aggregate { .. } | RecordedOp::Reused(_) => String::new(),
        RecordedOp::Exchange(Some(Routing::Broadcast | Routing::Hash(_))) => String::new(),
        _ => operator.arguments().to_owned(),
    };
    Vec::from_iter(Some(clipped(&without_ids(&line), MAX_DETAIL)).filter(|line| !line.is_empty()))
}
