//! The events of a log that a review needs, and only those of their fields.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

/// Milliseconds since 1970.
pub(super) type Time = u64;
pub(super) type Properties = BTreeMap<String, Option<String>>;

/// The name of a line's event, without its package and `SparkListener`. Most lines are never parsed further.
pub(super) fn name(line: &str) -> Option<&str> {
    let (_, rest) = line.split_once("\"Event\"")?;
    let (class, _) = rest.trim_start_matches([':', ' ']).strip_prefix('"')?.split_once('"')?;
    Some(class.rsplit('.').next()?.trim_start_matches("SparkListener"))
}

#[derive(Deserialize)]
pub(super) struct LogStart {
    #[serde(rename = "Spark Version")]
    pub version: String,
}

#[derive(Deserialize)]
pub(super) struct Environment {
    #[serde(rename = "Spark Properties")]
    pub properties: Properties,
}

#[derive(Deserialize)]
pub(super) struct Executor {
    #[serde(rename = "Executor ID")]
    pub id: String,
}

/// The start of an execution, a new plan for it, an update from the driver, or its end.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Sql<'a> {
    pub execution_id: u64,
    pub time: Option<Time>,
    pub description: Option<String>,
    #[serde(borrow)]
    pub spark_plan_info: Option<&'a RawValue>,
    pub modified_configs: Option<Properties>,
    #[serde(default)]
    pub accum_updates: Vec<(u64, f64)>,
    pub error_message: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct JobStart {
    #[serde(rename = "Job ID")]
    pub id: u64,
    #[serde(rename = "Stage Infos", default)]
    pub stages: Vec<StageInfo>,
    #[serde(rename = "Properties")]
    pub properties: Option<Properties>,
}

#[derive(Deserialize)]
pub(super) struct JobEnd {
    #[serde(rename = "Job ID")]
    pub id: u64,
    #[serde(rename = "Job Result")]
    pub result: JobResult,
}

#[derive(Deserialize)]
pub(super) struct JobResult {
    #[serde(rename = "Exception")]
    pub exception: Option<Exception>,
}

#[derive(Deserialize)]
pub(super) struct Exception {
    #[serde(rename = "Message")]
    pub message: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct StageCompleted {
    #[serde(rename = "Stage Info")]
    pub stage: StageInfo,
}

#[derive(Deserialize)]
pub(super) struct StageInfo {
    #[serde(rename = "Stage ID")]
    pub id: u64,
    #[serde(rename = "Number of Tasks")]
    pub tasks: Option<u32>,
    #[serde(rename = "Failure Reason")]
    pub failure: Option<IgnoredAny>,
}

#[derive(Deserialize)]
pub(super) struct TaskEnd<'a> {
    #[serde(rename = "Stage ID")]
    pub stage: u64,
    #[serde(rename = "Stage Attempt ID", default)]
    pub stage_attempt: u32,
    #[serde(rename = "Task End Reason", borrow)]
    pub reason: Reason<'a>,
    #[serde(rename = "Task Info", borrow)]
    pub info: TaskInfo<'a>,
}

#[derive(Deserialize)]
pub(super) struct Reason<'a> {
    #[serde(rename = "Reason", borrow)]
    pub name: Cow<'a, str>,
}

#[derive(Deserialize)]
pub(super) struct TaskInfo<'a> {
    /// Its position in this attempt of its stage.
    #[serde(rename = "Index")]
    pub index: u32,
    /// Only in later versions, and -1 where it is not known.
    #[serde(rename = "Partition ID")]
    pub partition: Option<i64>,
    #[serde(rename = "Launch Time", default)]
    pub launch: Time,
    #[serde(rename = "Finish Time", default)]
    pub finish: Time,
    #[serde(rename = "Accumulables", default, borrow)]
    pub accumulables: Vec<Accumulable<'a>>,
}

#[derive(Deserialize)]
pub(super) struct Accumulable<'a> {
    #[serde(rename = "ID")]
    pub id: u64,
    #[serde(rename = "Name", borrow)]
    name: Option<&'a RawValue>,
    /// This task's part. `Value` is a running total.
    #[serde(rename = "Update", borrow)]
    update: Option<&'a RawValue>,
}

impl Accumulable<'_> {
    pub fn name(&self) -> Option<&str> {
        Some(self.name?.get().trim_matches('"'))
    }

    /// `None` for the -1 of a figure that is not set.
    pub fn update(&self) -> Option<f64> {
        self.update?.get().trim_matches('"').parse::<u64>().ok().map(|update| update as f64)
    }
}

/// An operator of a `sparkPlanInfo`, in a list in which each stands before its children.
#[derive(Default)]
pub(super) struct PlanInfo {
    pub name: String,
    pub line: String,
    pub location: Option<String>,
    pub metrics: Vec<MetricInfo>,
    pub children: Vec<usize>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct MetricInfo {
    pub name: String,
    pub accumulator_id: u64,
}

#[derive(Deserialize)]
struct Metadata {
    #[serde(rename = "Location")]
    location: Option<String>,
}

/// Reads a tree of any depth into a list, so that nothing has to recurse to walk or to drop it.
pub(super) fn plan(json: &str) -> serde_json::Result<Vec<PlanInfo>> {
    let (mut operators, mut deserializer) = (Vec::new(), serde_json::Deserializer::from_str(json));
    deserializer.disable_recursion_limit();
    Trees(&mut operators).deserialize(&mut deserializer)?;
    Ok(operators)
}

/// Appends a tree or a list of trees, and gives the positions of their tops.
struct Trees<'a>(&'a mut Vec<PlanInfo>);

impl<'de> DeserializeSeed<'de> for Trees<'_> {
    type Value = Vec<usize>;

    #[recursive::recursive]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Vec<usize>, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Trees<'_> {
    type Value = Vec<usize>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a plan")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Vec<usize>, A::Error> {
        let mut tops = Vec::new();
        while let Some(more) = list.next_element_seed(Trees(self.0))? {
            tops.extend(more);
        }
        Ok(tops)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Vec<usize>, A::Error> {
        let (at, mut info) = (self.0.len(), PlanInfo::default());
        self.0.push(PlanInfo::default());
        while let Some(key) = fields.next_key::<&str>()? {
            match key {
                "nodeName" => info.name = fields.next_value()?,
                "simpleString" => info.line = fields.next_value()?,
                "metrics" => info.metrics = fields.next_value()?,
                "metadata" => {
                    info.location = fields.next_value::<Option<Metadata>>()?.and_then(|it| it.location)
                }
                "children" => info.children = fields.next_value_seed(Trees(self.0))?,
                _ => _ = fields.next_value::<IgnoredAny>()?,
            }
        }
        self.0[at] = info;
        Ok(vec![at])
    }
}
