//! What tasks and the driver report, summed as it arrives. Memory grows with the stages, not with the tasks.

use std::collections::{BTreeMap, BTreeSet};

use super::events::{TaskEnd, Time};

/// The metrics that a review reads.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Metric {
    Rows,
    RowsWritten,
    RowsRead,
    Bytes,
    CompressedBytes,
    FileBytes,
    SpilledBytes,
    PeakBytes,
    CollectMillis,
    /// The driver's time to build a broadcast's hash table, and to send it.
    BuildMillis,
}

impl Metric {
    pub fn named(name: &str) -> Option<Self> {
        // Spark 2 appends ` (bytes)`, ` (ms)` or ` total (min, med, max)`.
        let name =
            if name.ends_with(')') { name.split(" (").next()?.trim_end_matches(" total") } else { name };
        Some(match name {
            "number of output rows" | "output rows" | "number of hash probe output rows" => Self::Rows,
            "shuffle records written" => Self::RowsWritten,
            "records read" => Self::RowsRead,
            "data size" | "num uncompressed bytes written" => Self::Bytes,
            "shuffle bytes written" | "num bytes written" => Self::CompressedBytes,
            "size of files read" => Self::FileBytes,
            "spill size" | "num bytes spilled from left side" | "num bytes spilled from right side" => {
                Self::SpilledBytes
            }
            "peak memory" | "data size of build side" | "hashed relation size" => Self::PeakBytes,
            "time to collect" => Self::CollectMillis,
            "time to build" | "time to broadcast" => Self::BuildMillis,
            _ => return None,
        })
    }
}

/// The sum and the greatest of some tasks' figures.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub sum: f64,
    pub most: f64,
}

impl Tally {
    fn add(&mut self, value: f64) {
        (self.sum, self.most) = (self.sum + value, self.most.max(value));
    }
}

#[derive(Default)]
pub(super) struct Stage {
    /// The tasks that it has in all.
    pub tasks: Option<u32>,
    /// The partitions whose task has succeeded.
    pub done: BTreeSet<(u32, u32)>,
    /// The seconds of those tasks.
    pub seconds: Tally,
    /// The seconds of all attempts.
    busy_seconds: f64,
    /// From the launch of its first task to the end of its last.
    span: Option<(Time, Time)>,
    /// Whether it succeeded, once it has ended.
    pub succeeded: Option<bool>,
}

/// The figures of one execution.
#[derive(Default)]
pub(super) struct Metrics {
    pub stages: BTreeMap<u64, Stage>,
    /// By accumulator and stage.
    from_tasks: BTreeMap<(u64, u64), Tally>,
    from_driver: BTreeMap<u64, f64>,
}

impl Metrics {
    /// Counts only the first success of each partition, so that retries and speculation add nothing but time.
    pub fn add_task(&mut self, task: &TaskEnd) {
        let (stage, info) = (self.stages.entry(task.stage).or_default(), &task.info);
        let (launch, finish) = (info.launch, info.finish.max(info.launch));
        let seconds = (finish - launch) as f64 / 1e3;
        stage.busy_seconds += seconds;
        stage.span =
            Some(stage.span.map_or((launch, finish), |(from, to)| (from.min(launch), to.max(finish))));
        // A retried stage numbers its tasks afresh. Without partitions to go by, it can only make up the number.
        let partition = info.partition.and_then(|partition| u32::try_from(partition).ok());
        let key = partition.map_or((task.stage_attempt, info.index), |partition| (0, partition));
        let is_full = stage.tasks.is_some_and(|tasks| stage.done.len() >= tasks as usize);
        if task.reason.name != "Success" || (is_full && task.stage_attempt > 0) || !stage.done.insert(key) {
            return;
        }
        stage.seconds.add(seconds);
        for accumulable in info.accumulables.iter().filter(|it| it.name().and_then(Metric::named).is_some()) {
            if let Some(update) = accumulable.update() {
                self.from_tasks.entry((accumulable.id, task.stage)).or_default().add(update);
            }
        }
    }

    /// The driver sends whole values, so a later one replaces an earlier one.
    pub fn add_from_driver(&mut self, updates: &[(u64, f64)]) {
        self.from_driver.extend(updates.iter().filter(|(_, value)| (0.0..1e19).contains(value)).copied());
    }

    /// An accumulator's tally in each stage that updated it.
    pub fn by_stage(&self, accumulator: u64) -> impl Iterator<Item = (u64, Tally)> {
        self.from_tasks
            .range((accumulator, 0)..=(accumulator, u64::MAX))
            .map(|(&(_, stage), &tally)| (stage, tally))
    }

    /// An accumulator's value, as Spark's UI shows it.
    pub fn total(&self, accumulator: u64) -> Option<f64> {
        let from_driver = self.from_driver.get(&accumulator).copied();
        self.by_stage(accumulator).map(|(_, tally)| tally.sum).chain(from_driver).reduce(|a, b| a + b)
    }

    /// Divides the time among the stages, as they ran up to `end`. Stages that run at once share each moment by how
    /// many tasks they keep busy, so the parts add up to no more than the whole.
    pub fn elapsed(&self, end: Time) -> BTreeMap<u64, f64> {
        let spans = self.stages.iter().filter_map(|(&id, stage)| {
            let (from, to) = stage.span?;
            let slots = (stage.busy_seconds * 1e3 + 1.0) / ((to - from) as f64 + 1.0);
            Some((id, from, if stage.succeeded.is_some() { to } else { to.max(end) }, slots.max(1e-3)))
        });
        let (spans, mut changes) = (Vec::from_iter(spans), BTreeMap::<Time, f64>::new());
        for &(_, from, to, slots) in &spans {
            *changes.entry(from).or_default() += slots;
            *changes.entry(to).or_default() -= slots;
        }
        // At each change, the seconds that a stage with one busy slot would have been given so far.
        let (mut per_slot, mut sum, mut busy, mut before) = (BTreeMap::new(), 0.0, 0.0, 0);
        for (time, change) in changes {
            if busy > 1e-6 {
                sum += (time - before) as f64 / 1e3 / busy;
            }
            per_slot.insert(time, sum);
            (busy, before) = (busy + change, time);
        }
        spans
            .into_iter()
            .map(|(id, from, to, slots)| (id, slots * (per_slot[&to] - per_slot[&from])))
            .collect()
    }
}
