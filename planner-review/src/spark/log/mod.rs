//! Reads Spark's event log, one line at a time.
//!
//! An execution is reduced to its plan as soon as it ends, so memory does not grow with the log's tasks.

#[cfg(feature = "files")]
mod codec;
mod events;
mod execution;
#[cfg(feature = "files")]
mod files;
mod metrics;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use planner_core::internal::parse_bytes;
use serde_json::from_str;

use self::events::{
    Environment, Executor, JobEnd, JobStart, LogStart, Properties, Sql, StageCompleted, TaskEnd, Time,
};
use self::execution::{Ending, Running};
#[cfg(feature = "files")]
pub use self::files::EventLog;
use crate::ReadError;
use crate::model::{Application, Execution, RecordedPlan};
use crate::paste::clipped;

/// The characters of an execution's description that name it.
const MAX_DESCRIPTION: usize = 60;
/// Spark's default for the driver and for an executor.
const DEFAULT_MEMORY: &str = "1g";

/// Whether a text opens like an event log.
pub(crate) fn is_log(text: &str) -> bool {
    let first = text.trim_start_matches(['\u{feff}', ' ', '\r', '\n']).lines().next().unwrap_or_default();
    first.starts_with('{') && events::name(first).is_some()
}

/// The executions that have a join, in a log that is held as text.
pub(crate) fn read_plans(text: &str) -> Result<Vec<RecordedPlan>, ReadError> {
    let mut reader = Reader::default();
    (1..).zip(text.lines()).for_each(|(number, line)| reader.read(line, "the log", number));
    reader.finish()
}

#[derive(Default)]
struct Reader {
    version: Option<(u32, u32)>,
    options: BTreeMap<String, String>,
    executors: BTreeSet<String>,
    running: BTreeMap<u64, Running>,
    /// The execution of each job and of each stage that is part of a running one.
    jobs: BTreeMap<u64, u64>,
    stages: BTreeMap<u64, u64>,
    /// The latest time that any event has shown.
    now: Time,
    /// When each execution started and ended.
    spans: Vec<(Time, Time)>,
    plans: Vec<RecordedPlan>,
    without_joins: Vec<Execution>,
    /// The first part that could not be read, and how many there were.
    damage: Option<(ReadError, usize)>,
}

impl Reader {
    fn read(&mut self, line: &str, file: &str, number: usize) {
        let line = line.trim_matches(['\u{feff}', ' ', '\r', '\n']);
        let cause = match events::name(line) {
            _ if line.is_empty() => return,
            _ if line.starts_with('{') && !line.ends_with('}') => "ends in the middle of an event".to_owned(),
            Some(name) => match self.read_event(name, line) {
                Ok(()) => return,
                Err(error) => format!("is a damaged event ({error})"),
            },
            None => "is no event".to_owned(),
        };
        self.note_damage(file, format!("line {number} {cause}"));
    }

    fn note_damage(&mut self, file: &str, cause: String) {
        self.damage.get_or_insert_with(|| (ReadError::DamagedLog { file: file.to_owned(), cause }, 0)).1 += 1;
    }

    fn read_event(&mut self, name: &str, line: &str) -> serde_json::Result<()> {
        match name {
            "TaskEnd" => {
                let task: TaskEnd = from_str(line)?;
                self.now = self.now.max(task.info.finish);
                if let Some(running) = self.stages.get(&task.stage).and_then(|id| self.running.get_mut(id)) {
                    running.executors = running.executors.max(self.executors.len());
                    running.metrics.add_task(&task);
                }
            }
            "LogStart" | "DBCEventLoggingListenerMetadata" => {
                let version = from_str::<LogStart>(line)?.version;
                let mut parts = version.split('.').map(|part| part.parse().ok());
                self.version = parts.next().flatten().zip(parts.next().flatten());
            }
            "EnvironmentUpdate" => self.options.extend(relevant(from_str::<Environment>(line)?.properties)),
            "ExecutorAdded" => _ = self.executors.insert(from_str::<Executor>(line)?.id),
            "ExecutorRemoved" => _ = self.executors.remove(&from_str::<Executor>(line)?.id),
            "JobStart" => self.start_job(from_str(line)?),
            "JobEnd" => {
                let JobEnd { id, result } = from_str(line)?;
                if let Some(running) = self.jobs.remove(&id).and_then(|id| self.running.get_mut(&id)) {
                    running.job_error =
                        running.job_error.take().or(result.exception.and_then(|it| it.message));
                }
            }
            "StageCompleted" => {
                let stage = from_str::<StageCompleted>(line)?.stage;
                if let Some(running) = self.stages.get(&stage.id).and_then(|id| self.running.get_mut(id)) {
                    running.metrics.stages.entry(stage.id).or_default().succeeded =
                        Some(stage.failure.is_none());
                }
            }
            "SQLExecutionStart" | "SQLAdaptiveExecutionUpdate" | "DriverAccumUpdates" => {
                self.update(from_str(line)?)
            }
            "SQLExecutionEnd" => {
                let event: Sql = from_str(line)?;
                self.now = self.now.max(event.time.unwrap_or(0));
                if let Some(running) = self.running.remove(&event.execution_id) {
                    // Before 3.4, only its jobs tell that an execution failed.
                    let error = event.error_message.as_deref().or(running.job_error.as_deref());
                    let ending =
                        error.filter(|error| !error.is_empty()).map_or(Ending::Finished, Ending::Failed);
                    self.end(event.execution_id, &running, event.time.unwrap_or(self.now), ending)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn update(&mut self, event: Sql) {
        self.now = self.now.max(event.time.unwrap_or(0));
        if event.spark_plan_info.is_some() {
            // A part of a rolling log may begin in the middle of an execution.
            self.running.entry(event.execution_id).or_insert_with(|| Running {
                description: event.description.unwrap_or_default(),
                start: event.time.unwrap_or(self.now),
                options: self.options.clone(),
                executors: self.executors.len(),
                ..Running::default()
            });
        }
        let Some(running) = self.running.get_mut(&event.execution_id) else { return };
        event.spark_plan_info.iter().for_each(|plan| plan.get().clone_into(&mut running.plan));
        running.options.extend(relevant(event.modified_configs.unwrap_or_default()));
        running.metrics.add_from_driver(&event.accum_updates);
    }

    fn start_job(&mut self, job: JobStart) {
        let properties = job.properties.unwrap_or_default();
        let id = properties.get("spark.sql.execution.id").and_then(|id| id.as_ref()?.parse().ok());
        let Some((id, running)) = id.and_then(|id| Some((id, self.running.get_mut(&id)?))) else { return };
        running.options.extend(relevant(properties));
        self.jobs.insert(job.id, id);
        for stage in job.stages {
            self.stages.insert(stage.id, id);
            let known = &mut running.metrics.stages.entry(stage.id).or_default().tasks;
            *known = (*known).max(stage.tasks);
        }
    }

    fn end(&mut self, id: u64, running: &Running, end: Time, ending: Ending) -> serde_json::Result<()> {
        running.metrics.stages.keys().for_each(|stage| _ = self.stages.remove(stage));
        let start = if running.start == 0 { end } else { running.start.min(end) };
        self.spans.push((start, end));
        let words = Vec::from_iter(running.description.split_whitespace().take(MAX_DESCRIPTION));
        let execution = Execution {
            id,
            description: clipped(&words.join(" "), MAX_DESCRIPTION),
            seconds: (end - start) as f64 / 1e3,
            has_failed: matches!(ending, Ending::Failed(_)),
        };
        let Some(mut plan) = running.plan(start, end, ending)? else {
            self.without_joins.push(execution);
            return Ok(());
        };
        let memory = ["spark.driver.memory", "spark.executor.memory"]
            .map(|name| parse_bytes(running.options.get(name).map_or(DEFAULT_MEMORY, String::as_str)));
        plan.memory_bytes = memory.into_iter().min().flatten().map(|bytes| bytes as f64);
        self.plans.push(RecordedPlan { version: self.version, execution: Some(execution), ..plan });
        Ok(())
    }

    /// Damage is an error only if it leaves nothing to review.
    fn finish(mut self) -> Result<Vec<RecordedPlan>, ReadError> {
        for (id, running) in std::mem::take(&mut self.running) {
            let ending = running.job_error.as_deref().map_or(Ending::Unknown, Ending::Failed);
            if let Err(error) = self.end(id, &running, self.now, ending) {
                self.note_damage("the log", format!("the plan of execution {id} is damaged ({error})"));
            }
        }
        let caveat = match self.damage {
            Some((error, _)) if self.plans.is_empty() => return Err(error),
            Some((error, 1)) => Some(format!("The log is reviewed as far as it can be read: {error}.")),
            Some((error, count)) => {
                Some(format!("Counts may be too low, as {count} parts cannot be read. The first: {error}."))
            }
            None => None,
        };
        self.spans.sort_unstable();
        let (millis, _) = self.spans.iter().fold((0, 0), |(sum, until): (Time, Time), &(start, end)| {
            (sum + end.saturating_sub(start.max(until)), until.max(end))
        });
        let application =
            Arc::new(Application { seconds: millis as f64 / 1e3, without_joins: self.without_joins });
        for plan in &mut self.plans {
            plan.application = Some(application.clone());
            plan.caveats.extend(caveat.clone());
        }
        self.plans.sort_by_key(|plan| plan.execution.as_ref().map(|execution| execution.id));
        Ok(self.plans)
    }
}

/// The settings that bear on a join.
fn relevant(properties: Properties) -> impl Iterator<Item = (String, String)> {
    const NAMES: [&str; 6] = [
        "spark.driver.memory",
        "spark.executor.memory",
        "spark.sql.adaptive.enabled",
        "spark.sql.adaptive.skewJoin.enabled",
        "spark.sql.autoBroadcastJoinThreshold",
        "spark.sql.broadcastTimeout",
    ];
    properties
        .into_iter()
        .filter(|(name, _)| NAMES.contains(&&**name))
        .filter_map(|(name, value)| Some((name, value?)))
}
