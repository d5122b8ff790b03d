//! What was measured when a plan ran.

/// What was measured of one node. An instance is one running copy of it: on Spark, a task.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Measured {
    /// The rows of all instances together; for a broadcast exchange, those of one copy.
    pub rows: Option<f64>,
    /// The bytes of those rows in memory; for a broadcast exchange, of their hash table.
    pub bytes: Option<f64>,
    /// The hosts that it ran on.
    pub hosts: Option<u32>,
    /// Its instances. Those of an exchange are its receivers.
    pub instances: Option<u32>,
    /// The rows of the instance that returned most.
    pub busiest_rows: Option<f64>,
    /// The mean rows of an instance.
    pub mean_rows: Option<f64>,
    /// The mean and the longest time of an instance, in seconds.
    pub seconds: Option<(f64, f64)>,
    /// The most memory that an instance took, with a join's build.
    pub peak_bytes: Option<f64>,
    /// For an exchange, the bytes sent to all receivers, before compression.
    pub sent_bytes: Option<f64>,
    /// For an exchange, the bytes that it wrote after compression.
    pub compressed_bytes: Option<f64>,
    /// Whether it wrote to disk for lack of memory, where the engine does not say how much.
    pub spilled: bool,
    /// The bytes that it moved from memory to disk.
    pub spilled_bytes: Option<f64>,
    /// For a broadcast exchange, the seconds until its rows had reached the driver.
    pub collect_seconds: Option<f64>,
    /// For a broadcast exchange, the seconds that the driver took to build and send it.
    pub build_seconds: Option<f64>,
    /// For a scan, the longest that an instance waited for its runtime filters, in seconds.
    pub filter_wait: Option<f64>,
    /// Whether its rows are known to be all, even if the query did not finish.
    pub is_complete: bool,
    /// For a join, how its build side ended the query.
    pub failure: Option<Failure>,
}

/// How a join's build side ended a query.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Failure {
    /// It was over one of the engine's limits.
    OverLimit,
    /// It was not ready in time.
    Timeout,
    /// It did not fit in memory.
    OutOfMemory,
}

/// What one runtime filter did in a scan.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct FilterRun {
    /// Its printed number.
    pub id: u32,
    /// Whether an instance of the scan started without it.
    pub is_late: bool,
    /// When it reached the last instance, in seconds from the start.
    pub arrival: Option<f64>,
    /// The rows that it was tried on.
    pub tried_rows: f64,
    /// The rows that it dropped.
    pub dropped_rows: f64,
    /// Whether it dropped whole files or parts of files.
    pub dropped_files: bool,
}

/// A part of a run's time, as finely as the engine tells it: one node's on Impala, one stage's on Spark.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Timing {
    /// What it went to, unless that is just one node.
    pub name: Option<String>,
    /// The positions of the nodes that ran in it.
    pub nodes: Vec<usize>,
    /// Its length.
    pub seconds: f64,
}

impl Timing {
    /// Time that no node accounts for, such as that of planning.
    pub(crate) fn of_phase(name: &str, seconds: f64) -> Self {
        Self { name: Some(name.to_owned()), nodes: Vec::new(), seconds }
    }
}

/// How a query ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// It ran to its end.
    Finished,
    /// It was still running, so its counts are lower bounds.
    Unfinished,
    /// It failed or was cancelled, with this status. Its counts are lower bounds.
    Failed(String),
}

/// One query of a log.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Execution {
    /// The engine's number for it.
    pub id: u64,
    /// Its first words, or the place in the program that ran it.
    pub description: String,
    /// From its start to its end, or to the log's.
    pub seconds: f64,
    /// Whether it ended with an error.
    pub has_failed: bool,
}

/// The run that a log tells of.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Application {
    /// The time in which any query was running.
    pub seconds: f64,
    /// The queries that get no review.
    pub without_joins: Vec<Execution>,
}
