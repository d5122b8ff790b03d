//! A plan as Impala printed it, and what a review makes of it, as plain data.

mod figure;
mod review;

pub use figure::Figure;
pub use review::{
    BetterPlan, Evidence, Finding, FindingCode, Layout, NodeReview, Replay, Review, ReviewedFragment,
    Severity,
};

use planner_core::plan::{JoinKind, JoinMode};

/// One plan of an EXPLAIN, a profile or an execution summary. What the text does not show is `None`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RecordedPlan {
    /// The nodes, each after its inputs, so the last is the root. A cut-off text can leave several trees.
    pub nodes: Vec<RecordedNode>,
    /// The line of the input on which its first node stands, from 1; `None` in a JSON profile.
    pub line: Option<usize>,
    /// The tables that its header lists as lacking statistics, or as having corrupt ones.
    pub tables_without_stats: Vec<String>,
    /// Whether it shows `JOIN BUILD` sinks, as only a plan made with `mt_dop` does.
    pub has_join_builds: bool,
    /// Whether nodes are missing, from the plan or from its summary.
    pub is_cut_off: bool,
    /// Whether it is from a finished query's profile that ends before the counters of all instances.
    pub lacks_counters: bool,
    /// The query.
    pub sql: Option<String>,
    /// The query options that the text shows to be set, as name and value.
    pub options: Vec<(String, String)>,
    /// Impala's major and minor version.
    pub version: Option<(u32, u32)>,
    /// How the query ended, if it ran.
    pub outcome: Option<Outcome>,
}

impl RecordedPlan {
    /// The positions of the nodes at and below one, each after its inputs.
    pub fn subtree(&self, root: usize) -> std::ops::RangeInclusive<usize> {
        let descent = std::iter::successors(Some(root), |&at| self.nodes[at].inputs().next());
        descent.last().unwrap_or(root)..=root
    }

    /// The scans at and below a node, from the leftmost on.
    pub fn scans(&self, root: usize) -> impl Iterator<Item = &RecordedScan> {
        self.nodes[self.subtree(root)].iter().filter_map(RecordedNode::as_scan)
    }

    /// Whether any node has measured rows.
    pub fn has_actual_rows(&self) -> bool {
        self.nodes.iter().any(|node| node.actual.rows.is_some())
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

/// One numbered operator.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RecordedNode {
    /// Its printed number.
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
    /// Whether the text says that Impala had no estimate, as opposed to not showing one.
    pub rows_unavailable: bool,
    /// The average bytes of a row.
    pub row_size: Option<Figure>,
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
    /// A hash join or a nested-loop join.
    Join(RecordedJoin),
    /// Moves rows between fragments, in a way that the text may not show.
    Exchange(Option<Distribution>),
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
    /// Whether it is a hash join.
    pub is_hash: bool,
    /// Which rows it returns.
    pub kind: Option<JoinKind>,
    /// How its inputs meet; `None` in a single-node plan, or if it is a mode that the model lacks.
    pub mode: Option<JoinMode>,
    /// The hashed equalities, each as probe side and build side.
    pub keys: Vec<[String; 2]>,
}

/// How a recorded exchange sends each row.
#[derive(Clone, Debug, PartialEq)]
pub enum Distribution {
    /// To every instance.
    Broadcast,
    /// By the hash of these keys.
    Hash(Vec<String>),
    /// To the only instance.
    Gather,
    /// To any one instance, or by a rule of the storage engine.
    Random,
}

impl Distribution {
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
}

/// What a profile says of one node.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Measured {
    /// The rows of all instances together; for a broadcast exchange, those of one copy.
    pub rows: Option<f64>,
    /// The hosts that it ran on.
    pub hosts: Option<u32>,
    /// Its instances.
    pub instances: Option<u32>,
    /// The rows of the instance that returned most.
    pub busiest_rows: Option<f64>,
    /// The mean and the longest time of an instance, in seconds.
    pub seconds: Option<(f64, f64)>,
    /// The most memory that an instance took, with a join's build.
    pub peak_bytes: Option<f64>,
    /// For an exchange, the bytes sent to all receivers, before compression.
    pub sent_bytes: Option<f64>,
    /// Whether it wrote to disk for lack of memory.
    pub spilled: bool,
}
