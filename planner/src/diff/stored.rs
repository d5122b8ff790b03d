//! Reads the output of `plan --format json`, and keeps what a diff compares.

use std::collections::BTreeMap;

use itertools::Itertools;
use planner_core::plan::JoinMode;
use planner_io::PlanDocument;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::outline::{Choice, Outline, Step};
use crate::{Error, ErrorKind, Footprint, Position, Result, Source};

/// One plan of a file.
pub(super) struct StoredPlan {
    /// A plan that was stored without it has no file, and its position among the plans.
    pub source: Position,
    pub outline: Outline,
    pub footprint: Footprint,
    pub settings: BTreeMap<String, Value>,
    /// The tables that it scans, sorted.
    pub tables: Vec<String>,
    /// Its scans with their conditions, sorted. They tell the queries of a file apart.
    pub scans: Vec<String>,
}

#[derive(Deserialize)]
struct PlanFields {
    source: Option<Position>,
    nodes: Vec<NodeFields>,
    totals: TotalsFields,
    settings: Option<BTreeMap<String, Value>>,
}

#[derive(Deserialize)]
struct NodeFields {
    id: usize,
    op: String,
    inputs: Vec<usize>,
    table: Option<String>,
    alias: Option<String>,
    mode: Option<String>,
    build_bytes_per_host: Option<f64>,
    #[serde(default)]
    predicates: Vec<PredicateFields>,
}

#[derive(Deserialize)]
struct PredicateFields {
    text: String,
}

#[derive(Deserialize)]
struct TotalsFields {
    network_bytes: Option<f64>,
    build_bytes: Option<f64>,
}

/// The plans of a text: one on each line, or indented or in a list, as `jq` leaves them.
pub(super) fn read(source: &Source) -> Result<Vec<StoredPlan>> {
    const HELP: &str = "give a file that `planner plan QUERY… --format json` wrote";
    let (text, mut documents) = (source.text(), Vec::new());
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    while let Some(value) = values.next() {
        let rest = text[values.byte_offset()..].trim_start();
        let value = value.map_err(|error| {
            let start = text.len() - rest.len();
            let message = if error.is_eof() { "this plan is cut off" } else { "this is no plan as JSON" };
            Error::new(ErrorKind::StoredPlan, message)
                .at(source, Some(start..start + 1))
                .with_help(Some(HELP))
        })?;
        documents.extend(serde_json::from_str::<Vec<&RawValue>>(value.get()).unwrap_or_else(|_| vec![value]));
    }
    if documents.is_empty() {
        return Err(Error::new(ErrorKind::StoredPlan, "the file has no plan")
            .at(source, None)
            .with_help(Some(HELP)));
    }
    let plans = (1..).zip(documents).map(|(position, document)| {
        let start = document.get().as_ptr().addr() - text.as_ptr().addr();
        PlanDocument::parse(document.get()).map_err(|mut error| {
            error.span = error.span.map(|span| start + span.start..start + span.end);
            error.help.get_or_insert(HELP.to_owned());
            source.error(ErrorKind::StoredPlan, error)
        })?;
        let fields = serde_json::from_str(document.get())
            .map_err(|error| Error::new(ErrorKind::StoredPlan, error).at(source, Some(start..start + 1)))?;
        Ok(StoredPlan::new(fields, position))
    });
    plans.collect()
}

impl StoredPlan {
    fn new(PlanFields { source, nodes, totals, settings }: PlanFields, position: usize) -> Self {
        let scans = nodes.iter().filter(|node| node.op == "scan");
        let scans = scans.sorted_by_cached_key(|scan| scan.description()).collect_vec();
        let memory = nodes.iter().filter(|node| node.is_join()).map(|join| join.build_bytes_per_host).sum();
        Self {
            source: source.unwrap_or(Position { file: String::new(), statement: position }),
            outline: outline(&nodes, &scans),
            footprint: Footprint::new(totals.network_bytes, totals.build_bytes, memory),
            settings: settings.unwrap_or_default(),
            tables: scans.iter().filter_map(|scan| scan.table.clone()).sorted().collect(),
            scans: scans.iter().map(|scan| scan.description()).collect(),
        }
    }
}

impl NodeFields {
    fn is_join(&self) -> bool {
        self.op.ends_with("_join")
    }

    fn description(&self) -> String {
        let names = self.alias.iter().chain(&self.table);
        names.chain(self.predicates.iter().map(|predicate| &predicate.text).sorted()).join("\n")
    }
}

/// Scans of one alias are numbered in the order of `scans`, which does not depend on the join order.
fn outline(nodes: &[NodeFields], scans: &[&NodeFields]) -> Outline {
    let numbers: BTreeMap<usize, usize> = scans
        .chunk_by(|a, b| a.alias == b.alias)
        .flat_map(|same| same.iter().enumerate().map(|(number, scan)| (scan.id, number)))
        .collect();
    let (mut outline, mut positions) = (Outline::default(), BTreeMap::new());
    for node in nodes {
        let modes = [JoinMode::Broadcast, JoinMode::Partitioned];
        let mode = modes.into_iter().find(|mode| node.mode.as_deref() == Some(mode.name()));
        let step = Step {
            inputs: node.inputs.iter().filter_map(|input| positions.get(input).copied()).collect(),
            scan: node
                .alias
                .as_deref()
                .zip(numbers.get(&node.id))
                .map(|(alias, &number)| (alias.into(), number)),
            join: node.is_join().then_some(Choice { mode, decision: None, number: None }),
            ..Step::default()
        };
        positions.insert(node.id, outline.add(step));
    }
    outline
}
