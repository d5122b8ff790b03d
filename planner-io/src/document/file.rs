//! The shape of a plan's file. The comments on the fields become the JSON Schema's descriptions.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::placement::{self, Placement};
use super::runtime_filters::RuntimeFilter;

/// The JSON Schema of a plan.
pub fn plan_schema() -> String {
    format!("{:#}\n", schemars::schema_for!(PlanFile).as_value())
}

/// The version of the format that this release writes.
pub(crate) const VERSION: u32 = 1;

/// A distributed plan with the figures behind it. A figure that is not known is `null`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename = "Plan")]
pub(crate) struct PlanFile {
    /// The version of this format: 1.
    pub version: u32,
    /// Which query it is the plan of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
    /// The id of the node that returns the result.
    pub root: usize,
    /// The nodes, each after its inputs.
    pub nodes: Vec<Node>,
    /// The sets of nodes between exchanges.
    pub fragments: Vec<Fragment>,
    pub totals: Totals,
    pub warnings: Vec<Warning>,
    /// What it was planned with, or what a reviewed plan was replayed with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub settings: Option<Settings>,
    /// In a review, the conclusion in a sentence.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verdict: Option<String>,
    /// In a review with a catalog, a plan of the same query that sends and builds fewer bytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub better_plan: Option<BetterPlan>,
    /// In a review, what went wrong, worst first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub findings: Option<Vec<Finding>>,
    /// In the review of a run, how long it took and where the time went.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<Run>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Run {
    /// From its start to its end; `null` if the input has only the operators' times.
    pub seconds: Option<f64>,
    /// `finished`, `unfinished` or `failed`.
    pub outcome: Option<String>,
    /// In an event log, the id of its SQL execution.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub execution: Option<u64>,
    /// In an event log, its first words, or the place in the program that ran it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// In an event log, its share of the time in which any query ran, from 0 to 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub share: Option<f64>,
    /// The parts of its time, longest first: one for each node on Impala, and for each stage on Spark.
    pub timings: Vec<Timing>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Timing {
    /// What the time went to, unless that is just one node.
    pub name: Option<String>,
    /// The ids of the nodes that ran in it.
    pub nodes: Vec<usize>,
    pub seconds: f64,
}

/// A query's place in its file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Source {
    /// The file as it was named, or `<stdin>`.
    pub file: String,
    /// Its position among the file's queries or recorded plans, from 1.
    pub statement: usize,
}

/// One step of a plan.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Node {
    /// Its number in the printed plan.
    pub id: usize,
    #[serde(flatten)]
    pub op: Op,
    /// The ids of the nodes that it reads. A join's are probe, then build. A node may have several readers.
    pub inputs: Vec<usize>,
    /// The id of the fragment that runs it. An exchange belongs to the fragment that receives from it.
    pub fragment: Option<usize>,
    /// The estimated rows of all instances together.
    #[serde(serialize_with = "figure")]
    pub rows: Option<f64>,
    /// The rows that runtime filters leave, if the engine estimates that and they are fewer.
    #[serde(default, skip_serializing_if = "Option::is_none", serialize_with = "figure")]
    pub filtered_rows: Option<f64>,
    /// For a scan whose partitions they skip, the scan ranges that it reads, and those that it has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub filtered_scan_ranges: Option<[u64; 2]>,
    /// The average bytes of a row, without the 4 for each tuple that an exchange adds.
    pub row_size: Option<f64>,
    /// The tuples in a row.
    pub tuples: Option<u32>,
    /// The hosts that it was planned for. An exchange has its senders'.
    pub hosts: Option<u32>,
    /// Its instances on all hosts together.
    pub instances: Option<u32>,
    /// In the review of a profile, the rows that it really returned.
    #[serde(default, skip_serializing_if = "Option::is_none", serialize_with = "figure")]
    pub actual_rows: Option<f64>,
    /// In the review of a Spark run, the bytes of those rows in memory; for a broadcast, of their hash table.
    #[serde(default, skip_serializing_if = "Option::is_none", serialize_with = "figure")]
    pub actual_bytes: Option<f64>,
    /// In the review of a Spark run, the bytes that it moved from memory to disk.
    #[serde(default, skip_serializing_if = "Option::is_none", serialize_with = "figure")]
    pub spilled_bytes: Option<f64>,
    /// Its line in an EXPLAIN, without the id.
    #[serde(default)]
    pub title: String,
    /// The lines below that one, for a person.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<String>,
    /// The conditions that its output rows meet.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub predicates: Vec<Predicate>,
    /// The runtime filters that a join makes, or that a scan applies.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub runtime_filters: Vec<RuntimeFilter>,
    /// The most rows that each instance returns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<u64>,
    /// Where `rows` comes from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub estimate: Option<Estimate>,
}

/// What a node does.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "op", rename_all = "snake_case")]
pub(crate) enum Op {
    Scan {
        table: String,
        alias: String,
    },
    HashJoin(Join),
    /// Only in a review of Spark. Its second input is the one that could be broadcast instead.
    MergeJoin(Join),
    NestedLoopJoin(Join),
    Exchange(Exchange),
    Aggregate,
    Sort,
    TopN,
    Analytic,
    Union,
    Filter,
    CardinalityCheck,
    Empty,
    /// Any other operator; `title` names it.
    #[default]
    #[serde(other)]
    Other,
}

impl Op {
    pub fn as_join(&self) -> Option<&Join> {
        match self {
            Self::HashJoin(join) | Self::MergeJoin(join) | Self::NestedLoopJoin(join) => Some(join),
            _ => None,
        }
    }

    pub fn as_exchange(&self) -> Option<&Exchange> {
        if let Self::Exchange(exchange) = self { Some(exchange) } else { None }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Join {
    /// `inner`, `cross`, `left_outer`, `right_outer`, `full_outer`, `left_semi`, `right_semi`, `left_anti`,
    /// `right_anti` or `null_aware_left_anti`.
    pub kind: String,
    /// The equalities that it hashes, each as probe side and build side.
    #[serde(default)]
    pub keys: Vec<[String; 2]>,
    /// `broadcast` or `partitioned`; `null` in a single-node plan.
    pub mode: Option<String>,
    pub decision: Option<Decision>,
    /// The memory that its build side takes on each host.
    #[serde(default, serialize_with = "figure")]
    pub build_bytes_per_host: Option<f64>,
}

/// Why a join has its mode. Left is the probe input and right is the build input.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Decision {
    /// `cheaper`, `tie`, `unknown_stats`, `hint`, `join_kind`, `broadcast_bytes_limit`, `mem_limit`,
    /// `engine_limit`, `search` or `cost_model`.
    pub reason: Option<String>,
    /// The probe input's bytes, as an exchange would send them.
    #[serde(serialize_with = "figure")]
    pub left_bytes: Option<f64>,
    /// The build input's bytes, as an exchange would send them.
    #[serde(serialize_with = "figure")]
    pub right_bytes: Option<f64>,
    /// The hosts of the probe input's fragment.
    pub left_hosts: Option<u32>,
    /// Whether the probe input is already partitioned by the keys.
    pub left_compatible: Option<bool>,
    /// Whether the build input is already partitioned by the keys.
    pub right_compatible: Option<bool>,
    /// The bytes that a broadcast sends and puts in hash tables.
    #[serde(serialize_with = "figure")]
    pub broadcast_cost: Option<f64>,
    /// The bytes that a partitioned join sends and puts in hash tables.
    #[serde(serialize_with = "figure")]
    pub partitioned_cost: Option<f64>,
    /// The size of the build input at which the costs are equal; `null` if they never are.
    #[serde(serialize_with = "figure")]
    pub break_even_right_bytes: Option<f64>,
    /// The most hosts on which a broadcast costs no more; `null` if there is no such number.
    #[serde(default)]
    pub most_broadcast_hosts: Option<u64>,
    /// How many times a broadcast's hash table counts on each host; other than 1 only with `mt_dop`.
    #[serde(default, serialize_with = "figure")]
    pub dop_factor: Option<f64>,
    /// In a review, whether the cost model yields the recorded mode; `null` if a figure is missing.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    pub agrees: Option<Option<bool>>,
    /// In a review, the join decided again on the best sizes at hand, if both are known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hindsight: Option<Hindsight>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Hindsight {
    /// `broadcast` or `partitioned`.
    pub mode: String,
    #[serde(serialize_with = "figure")]
    pub left_bytes: Option<f64>,
    #[serde(serialize_with = "figure")]
    pub right_bytes: Option<f64>,
    /// Where those two come from: `actual_bytes`, `actual_rows`, `estimate`, or one of the guesses `assumed_row_size`,
    /// `blind_estimate` and `file_size`.
    pub basis: [String; 2],
    /// The hosts that the costs are for; a guess if `left_hosts` is `null`.
    pub hosts: u32,
    #[serde(serialize_with = "figure")]
    pub broadcast_cost: Option<f64>,
    #[serde(serialize_with = "figure")]
    pub partitioned_cost: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct BetterPlan {
    /// Its bytes beside the recorded plan's.
    pub comparison: String,
    /// The query, hinted so that the engine follows the plan.
    pub sql: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Exchange {
    /// `broadcast`, `hash`, `gather` or `random`.
    pub distribution: String,
    /// The values that it hashes.
    #[serde(default)]
    pub keys: Vec<String>,
    /// The types that they are hashed as.
    #[serde(default)]
    pub key_types: Option<Vec<String>>,
    /// The bytes that it delivers to all receivers together.
    #[serde(default, serialize_with = "figure")]
    pub network_bytes: Option<f64>,
    /// In the review of a profile, the bytes that it really delivered, before compression.
    #[serde(default, skip_serializing_if = "Option::is_none", serialize_with = "figure")]
    pub actual_network_bytes: Option<f64>,
    /// In the review of an event log, the bytes that a shuffle wrote after compression.
    #[serde(default, skip_serializing_if = "Option::is_none", serialize_with = "figure")]
    pub actual_compressed_bytes: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Predicate {
    pub text: String,
    /// The share of rows that it keeps; `null` where a default stands in.
    pub selectivity: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Estimate {
    /// `observed`, `catalog`, `formula`, or `guess` if a default stands in for a figure here or below.
    pub basis: String,
    /// The rule that gave `unfiltered_rows`, for a person.
    pub rule: String,
    /// The rows before the node's predicates and limit.
    #[serde(serialize_with = "figure")]
    pub unfiltered_rows: Option<f64>,
    /// The fewest and the most `rows` that are plausible. Only the refined estimator gives them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub range: Option<[u64; 2]>,
}

/// The nodes between exchanges, which run together on each of a set of instances.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Fragment {
    pub id: usize,
    /// The id of its topmost node.
    pub root: usize,
    /// How its rows lie across its instances: `random`, `hash` or `single`.
    pub partition: Option<String>,
    /// For `hash`, the values that are hashed.
    #[serde(default)]
    pub keys: Vec<String>,
    pub hosts: Option<u32>,
    pub instances: Option<u32>,
    /// Where the scheduler puts its instances.
    #[schemars(with = "Option<Vec<placement::HostShare>>")]
    pub placement: Option<Placement>,
}

/// Sums over the whole plan.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Totals {
    /// The bytes that all exchanges deliver.
    #[serde(serialize_with = "figure")]
    pub network_bytes: Option<f64>,
    /// The bytes that all joins put in hash tables, on all hosts.
    #[serde(serialize_with = "figure")]
    pub build_bytes: Option<f64>,
    /// What all scans, exchanges, joins and aggregates cost their busiest hosts, in the unit of the engine's weights.
    #[serde(default, serialize_with = "figure", skip_serializing_if = "Option::is_none")]
    pub work: Option<f64>,
}

/// Something dangerous or surprising about a plan.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Warning {
    /// Its kind, such as `missing_stats`. Later releases may add kinds.
    pub code: String,
    pub node: Option<usize>,
    pub message: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Settings {
    pub hosts: u32,
    /// `impala` or `refined`.
    pub estimator: String,
    /// `greedy` or `global`.
    pub search: String,
    /// The engine without its version, such as `impala` or `spark`.
    pub target: String,
    /// The name of the engine's description, such as `impala-4.0`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub engine: Option<String>,
    /// The query options that are not at their defaults.
    pub options: BTreeMap<String, String>,
}

/// A fault in a reviewed plan.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Finding {
    /// Its kind, such as `wrong_mode`. Later releases may add kinds.
    pub code: String,
    pub node: Option<usize>,
    /// `problem` if it is worth acting on, or `note` if it does this query no harm.
    #[serde(default)]
    pub severity: String,
    pub message: String,
    /// What to do about it; any lines after the first are SQL to paste.
    pub advice: String,
    /// The time that is at stake, which is the most that a cure can save.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
    /// That time as a share of the run, from 0 to 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub share: Option<f64>,
}

/// Writes a whole number without `.0`, so that readers with integer types can take it.
pub(crate) fn figure<S: Serializer>(value: &Option<f64>, serializer: S) -> Result<S::Ok, S::Error> {
    match *value {
        Some(value) if value.fract() == 0.0 && value.abs() <= i64::MAX as f64 => {
            serializer.serialize_i64(value as i64)
        }
        _ => value.serialize(serializer),
    }
}

/// Tells a field that is `null` from one that is absent.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Option<bool>>, D::Error> {
    Option::deserialize(deserializer).map(Some)
}
