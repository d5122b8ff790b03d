//! The lines that open a node, a fragment or a sink.

use itertools::Itertools;
use planner_core::plan::{JoinKind, JoinMode};

use super::line::{after, field, items};
use super::numbers::positive;
use crate::model::{
    FragmentHeader, JoinAlgorithm, RecordedJoin, RecordedNode, RecordedOp, RecordedScan, Routing,
};

/// A line that is part of the tree's structure.
pub(super) enum Heading {
    Node(Box<RecordedNode>),
    Fragment(FragmentHeader),
    /// The sink that returns or writes the result.
    RootSink,
    JoinBuild,
    /// At level 3, the sink that feeds the exchange with this id.
    Sender(usize),
}

impl Heading {
    pub fn read(text: &str) -> Option<Self> {
        if let Some((id, title)) = numbered(text) {
            let (name, bracket) = title.split_once('[').unwrap_or((title, ""));
            let bracket = bracket.rsplit_once(']').map_or(bracket, |(inside, _)| inside);
            return node(id, name, bracket).map(|node| Self::Node(Box::new(node)));
        }
        if let Some((id, title)) = after(text, "F").and_then(numbered) {
            let partition = after(title, "PLAN FRAGMENT")?;
            return Some(Self::Fragment(FragmentHeader {
                id,
                is_single: partition.contains("UNPARTITIONED"),
                hosts: field(partition, "hosts").and_then(positive),
                instances: field(partition, "instances").and_then(positive),
                is_adjusted: partition.contains("adjusted from"),
            }));
        }
        if let Some(target) = after(text, "DATASTREAM SINK") {
            return field(target, "EXCHANGE")?.parse().ok().map(Self::Sender);
        }
        if text.eq_ignore_ascii_case("JOIN BUILD") {
            return Some(Self::JoinBuild);
        }
        // Such as `INSERT INTO KUDU [t]` and `BUFFERED DELETE FROM ICEBERG [t]`.
        let name = text.split(" [").next()?;
        let writes = [" KUDU", " ICEBERG"].iter().any(|store| name.ends_with(store))
            && !name.contains(char::is_lowercase);
        (text.ends_with(" SINK") || name.starts_with("WRITE TO ") || writes).then_some(Self::RootSink)
    }
}

/// Splits `02:HASH JOIN` into its number and the rest.
pub(super) fn numbered(text: &str) -> Option<(usize, &str)> {
    let (number, rest) = text.split_once(':')?;
    Some((number.trim_end().parse::<u32>().ok()? as usize, rest.trim()))
}

/// The node with this name and text in brackets; `None` if the name cannot be an operator's.
pub(super) fn node(id: usize, name: &str, bracket: &str) -> Option<RecordedNode> {
    let (bracket, upper) = (bracket.trim(), name.split_whitespace().join(" ").to_uppercase());
    if !upper.chars().all(|c| c.is_ascii_uppercase() || " -_".contains(c) || upper.starts_with("SCAN S3")) {
        return None;
    }
    let op = match &*upper {
        "EXCHANGE" => RecordedOp::Exchange(distribution(bracket)),
        "MERGING-EXCHANGE" | "MERGING EXCHANGE" => RecordedOp::Exchange(Some(Routing::Gather)),
        "NESTED LOOP JOIN" => join(JoinAlgorithm::NestedLoop, &upper, bracket),
        // Before 2.3 it was an operator of its own.
        "CROSS JOIN" => join(JoinAlgorithm::NestedLoop, &upper, &format!("{upper} {bracket}")),
        "AGGREGATE" => RecordedOp::Aggregate { keys: Vec::new(), classes: 0 },
        "SORT" | "PARTIAL SORT" => RecordedOp::Sort,
        "TOP-N" | "TOP N" => RecordedOp::TopN,
        "ANALYTIC" => RecordedOp::Analytic,
        "UNION" => RecordedOp::Union,
        "SELECT" => RecordedOp::Filter,
        "CARDINALITY CHECK" => RecordedOp::CardinalityCheck,
        "EMPTYSET" => RecordedOp::Empty,
        "SUBPLAN" => RecordedOp::Subplan,
        _ if upper.ends_with("HASH JOIN") => join(JoinAlgorithm::Hash, &upper, bracket),
        _ if upper.starts_with("SCAN ") => scan(bracket),
        // Numbered prose is no operator.
        _ if upper.len() > 3 && !name.contains(char::is_lowercase) => RecordedOp::Other,
        _ => return None,
    };
    let is_sort = matches!(op, RecordedOp::Sort | RecordedOp::TopN);
    Some(RecordedNode {
        id,
        limit: field(bracket, "LIMIT").filter(|_| is_sort).and_then(|limit| limit.parse().ok()),
        title: if bracket.is_empty() { upper } else { format!("{upper} [{bracket}]") },
        op,
        ..RecordedNode::default()
    })
}

fn scan(bracket: &str) -> RecordedOp {
    let mut words = bracket.split(',').next().unwrap_or_default().split_whitespace().map(str::to_owned);
    let table = words.next().unwrap_or_default();
    let is_derived = table.contains("-POSITION-DELETE") || table.contains("-EQUALITY-DELETE");
    RecordedOp::Scan(RecordedScan { table, is_derived, alias: words.next(), ..RecordedScan::default() })
}

fn join(algorithm: JoinAlgorithm, name: &str, bracket: &str) -> RecordedOp {
    let words = bracket.split([' ', ',', '-', '_']).filter(|word| !word.is_empty()).join(" ").to_uppercase();
    let kind = JoinKind::ALL.into_iter().find(|kind| words.starts_with(&kind.to_string()));
    let modes = [JoinMode::Broadcast, JoinMode::Partitioned];
    let mode =
        modes.into_iter().find(|mode| words.split(' ').any(|word| word.eq_ignore_ascii_case(mode.name())));
    let is_internal = name.contains("DELETE");
    RecordedOp::Join(RecordedJoin { algorithm, kind, mode, is_internal, ..RecordedJoin::default() })
}

fn distribution(bracket: &str) -> Option<Routing> {
    let label = after(bracket, "PARTITION=").unwrap_or(bracket);
    let in_parentheses = || {
        let keys = after(label, "HASH")?.strip_prefix('(')?;
        Some(keys.strip_suffix(')').unwrap_or(keys))
    };
    if let Some(keys) = after(label, "HASH_PARTITIONED:").or_else(in_parentheses) {
        return Some(Routing::Hash(items(keys).into_iter().map(str::to_owned).collect()));
    }
    match &*label.split('(').next()?.to_uppercase() {
        "BROADCAST" => Some(Routing::Broadcast),
        "UNPARTITIONED" => Some(Routing::Gather),
        "RANDOM" | "KUDU" | "DIRECTED" => Some(Routing::Random),
        _ => None,
    }
}
