//! A plan as an engine recorded it, and what a review makes of it, as plain data.

mod figure;
mod measured;
mod review;

use std::sync::Arc;

use planner_core::Engine;
use planner_core::plan::{JoinKind, JoinMode};

pub use self::figure::Figure;
pub use self::measured::{Application, Execution, Failure, FilterRun, Measured, Outcome, Timing};
pub use self::review::{
    BetterPlan, Evidence, Finding, FindingCode, NodeReview, Replay, Review, ReviewedFragment, Severity,
};

/// The engine that recorded a plan.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Recorder {
    /// Apache Impala.
    #[default]
    Impala,
    /// Apache Spark, with or without an accelerator such as Photon.
    Spark,
}

/// One plan of an EXPLAIN, a profile, a summary or an event log. What the input does not show is `None`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RecordedPlan {
    /// The engine that recorded it.
    pub recorder: Recorder,
    /// The nodes, each after its inputs, so the last is the root. Subqueries that run on their own, and a cut-off
    /// text, make several trees.
    pub nodes: Vec<RecordedNode>,
    /// The line of the input on which its first node stands, from 1; `None` in a JSON profile or a log.
    pub line: Option<usize>,
    /// The tables that it lists as lacking statistics, or as having corrupt ones.
    pub tables_without_stats: Vec<String>,
    /// Whether nodes are missing, from the plan or from its summary.
    pub is_cut_off: bool,
    /// What its reader could not make out, in sentences.
    pub caveats: Vec<String>,
    /// The query.
    pub sql: Option<String>,
    /// The options that the input shows to be set, as name and value. A later one overrides an earlier one.
    pub options: Vec<(String, String)>,
    /// The engine's major and minor version.
    pub version: Option<(u32, u32)>,
    /// A description to replay it by, in place of the one for that version. One of another dialect is ignored.
    pub engine: Option<Arc<Engine>>,
    /// The hosts of the cluster, where the nodes do not show their own.
    pub hosts: Option<u32>,
    /// The least memory of a process that holds a broadcast.
    pub memory_bytes: Option<f64>,
    /// How the query ended, if it ran.
    pub outcome: Option<Outcome>,
    /// How long it ran.
    pub seconds: Option<f64>,
    /// Where that time went.
    pub timings: Vec<Timing>,
    /// In a log, which query it is.
    pub execution: Option<Execution>,
    /// In a log, the run that it is part of.
    pub application: Option<Arc<Application>>,
}

impl RecordedPlan {
    /// The positions of the nodes at and below one, each after its inputs.
    pub fn subtree(&self, root: usize) -> std::ops::RangeInclusive<usize> {
        let descent = std::iter::successors(Some(root), |&at| self.nodes[at].inputs().next());
        descent.last().unwrap_or(root)..=root
    }

    /// The scans at and below a node, from the leftmost on, with those of the subplans that it reuses.
    pub fn scans(&self, root: usize) -> impl Iterator<Item = &RecordedScan> {
        self.nodes[self.subtree(root)].iter().flat_map(|node| match &node.op {
            RecordedOp::Scan(scan) => std::slice::from_ref(scan),
            RecordedOp::Reused(scans) => scans,
            _ => &[],
        })
    }

    /// The first node at or below one that is no exchange.
    pub(crate) fn below_exchanges(&self, at: usize) -> usize {
        let sender = |&at: &usize| self.nodes[at].first_input.filter(|_| self.nodes[at].is_exchange());
        std::iter::successors(Some(at), sender).last().unwrap_or(at)
    }

    /// The value of an option that the input shows to be set.
    pub fn option(&self, name: &str) -> Option<&str> {
        let (_, value) = self.options.iter().rfind(|(known, _)| known == name)?;
        Some(&**value).filter(|value| !value.is_empty())
    }

    /// For a query of a log, its share of the time in which any query ran.
    pub fn share_of_log(&self) -> Option<f64> {
        let all = Some(self.application.as_ref()?.seconds).filter(|&all| all > 0.0)?;
        Some(self.execution.as_ref()?.seconds / all)
    }

    /// Whether any node has measured rows.
    pub fn has_actual_rows(&self) -> bool {
        self.nodes.iter().any(|node| node.actual.rows.is_some())
    }
}

/// One numbered operator.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RecordedNode {
    /// Its printed number, or else one that its reader gave it.
    pub id: usize,
    /// Its line without the number, such as `HASH JOIN [INNER JOIN, BROADCAST]`.
    pub title: String,
    /// What it does.
    pub op: RecordedOp,
    /// The position of its first input, which for a join is the probe input.
    pub first_input: Option<usize>,
    /// The positions of its other inputs: a join's build input, or a union's later operands.
    pub other_inputs: Vec<usize>,
    /// The lines below its title.
    pub details: Vec<String>,
    /// The estimate that joins were planned with, before any allowance for runtime filters.
    pub rows: Option<Figure>,
    /// Whether the text says that the engine had no estimate, as opposed to not showing one.
    pub rows_unavailable: bool,
    /// The average bytes of a row.
    pub row_size: Option<Figure>,
    /// The estimated bytes of all rows, where the engine gives them in place of a row size.
    pub bytes: Option<f64>,
    /// The columns of a row, where the engine gives no size for one.
    pub columns: Option<u32>,
    /// For an exchange, the partitions that it makes.
    pub partitions: Option<u32>,
    /// The tuples in a row.
    pub tuples: Option<u32>,
    /// Its hosts, which only Impala 2.8 and earlier print for each node.
    pub hosts: Option<u32>,
    /// The most rows that it returns.
    pub limit: Option<u64>,
    /// Whether it filters rows by conditions of its own.
    pub has_predicates: bool,
    /// The numbers of the runtime filters that it makes, if it is a join, or applies, if it is a scan.
    pub runtime_filters: Vec<u32>,
    /// For a scan, what each of those did.
    pub filter_runs: Vec<FilterRun>,
    /// The header of the fragment whose top node it is.
    pub fragment: Option<FragmentHeader>,
    /// What was measured.
    pub actual: Measured,
}

impl RecordedNode {
    /// Its title without the brackets, such as `HASH JOIN`.
    pub fn name(&self) -> &str {
        self.title.split_once(" [").map_or(&self.title, |(name, _)| name)
    }

    /// The positions of its inputs, in order.
    pub fn inputs(&self) -> impl Iterator<Item = usize> + '_ {
        self.first_input.into_iter().chain(self.other_inputs.iter().copied())
    }

    /// The scan, if this is one.
    pub fn as_scan(&self) -> Option<&RecordedScan> {
        if let RecordedOp::Scan(scan) = &self.op { Some(scan) } else { None }
    }

    /// The join, if this is one.
    pub fn as_join(&self) -> Option<&RecordedJoin> {
        if let RecordedOp::Join(join) = &self.op { Some(join) } else { None }
    }

    /// Whether it is an exchange.
    pub fn is_exchange(&self) -> bool {
        matches!(self.op, RecordedOp::Exchange(_))
    }
}

/// What a recorded node does.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum RecordedOp {
    /// Reads a table.
    Scan(RecordedScan),
    /// Joins two inputs.
    Join(RecordedJoin),
    /// Moves rows between fragments, in a way that the text may not show.
    Exchange(Option<Routing>),
    /// One step of an aggregation.
    Aggregate {
        /// The grouping keys.
        keys: Vec<String>,
        /// How many `Class` blocks it prints.
        classes: u32,
    },
    /// A full or partial sort.
    Sort,
    /// A sort that holds only the rows that it returns.
    TopN,
    /// Window functions.
    Analytic,
    /// A `UNION ALL`.
    Union,
    /// A `SELECT` node.
    Filter,
    /// Fails on a second row.
    CardinalityCheck,
    /// No rows.
    Empty,
    /// Runs its second input once for each row of its first.
    Subplan,
    /// Reads the rows of a subplan that is listed elsewhere, and has these scans.
    Reused(Vec<RecordedScan>),
    /// Any other operator.
    #[default]
    Other,
}

/// A recorded scan.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RecordedScan {
    /// The table, with its database if that is printed.
    pub table: String,
    /// The alias.
    pub alias: Option<String>,
    /// The files left after partition pruning.
    pub files: Option<u64>,
    /// Their bytes.
    pub bytes: Option<f64>,
    /// The bytes of the whole table when its statistics were computed.
    pub bytes_in_stats: Option<f64>,
    /// Whether its own lines show that a row count or a column's statistics are missing.
    pub lacks_stats: bool,
    /// Whether it reads something other than a table of the catalog, such as a path, a cache or a delete file.
    pub is_derived: bool,
}

impl RecordedScan {
    /// What the query calls it: the alias, or else the table without its database.
    pub fn name(&self) -> &str {
        self.alias.as_deref().or(self.table.rsplit('.').next()).unwrap_or_default()
    }
}

/// A recorded join.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RecordedJoin {
    /// How it finds the matches.
    pub algorithm: JoinAlgorithm,
    /// Which rows it returns.
    pub kind: Option<JoinKind>,
    /// How its inputs meet; `None` in a single-node plan, or if it is a mode that the model lacks.
    pub mode: Option<JoinMode>,
    /// The equalities that it hashes or merges by, each as probe side and build side.
    pub keys: Vec<[String; 2]>,
    /// For each side, the positions of the scans that its keys come from; empty if that is not known of all.
    pub key_scans: [Vec<usize>; 2],
    /// Whether it was planned as partitioned, and became a broadcast only after its inputs were shuffled.
    pub switched_to_broadcast: bool,
    /// Whether the engine split its skewed partitions.
    pub splits_skew: bool,
    /// Whether the engine added it to apply a table's deletes, so that no hint reaches it.
    pub is_internal: bool,
}

impl RecordedJoin {
    /// Whether it finds its matches by equal keys, even if the text does not show them.
    pub fn has_keys(&self) -> bool {
        self.algorithm != JoinAlgorithm::NestedLoop
    }

    /// The mode for which its inputs were moved.
    pub fn planned_mode(&self) -> Option<JoinMode> {
        if self.switched_to_broadcast { Some(JoinMode::Partitioned) } else { self.mode }
    }
}

/// How a join finds the matches of a row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum JoinAlgorithm {
    /// In a hash table of its build input.
    #[default]
    Hash,
    /// By sorting both inputs. Its second input counts as the build side: the one that could be broadcast instead.
    Merge,
    /// By trying every row of its build input.
    NestedLoop,
}

/// How a recorded exchange sends each row.
#[derive(Clone, Debug, PartialEq)]
pub enum Routing {
    /// To every instance.
    Broadcast,
    /// By the hash of these keys.
    Hash(Vec<String>),
    /// To the only instance.
    Gather,
    /// To any one instance, or by a rule of the storage engine.
    Random,
}

impl Routing {
    /// The name in JSON files.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Broadcast => "broadcast",
            Self::Hash(_) => "hash",
            Self::Gather => "gather",
            Self::Random => "random",
        }
    }
}

/// A `PLAN FRAGMENT` line.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FragmentHeader {
    /// Its printed number.
    pub id: usize,
    /// Whether it says `UNPARTITIONED`.
    pub is_single: bool,
    /// The hosts that it was planned for.
    pub hosts: Option<u32>,
    /// Its instances on all hosts together.
    pub instances: Option<u32>,
    /// Whether they were adjusted to its processing cost.
    pub is_adjusted: bool,
}
