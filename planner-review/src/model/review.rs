//! What a review makes of a recorded plan.

use std::sync::Arc;

use planner_core::distribution::Distribution;
use planner_core::plan::{Decision, Totals};
use planner_core::{Engine, QueryOptions};

use super::{Figure, RecordedPlan};
use crate::advice::Pricing;

/// A recorded plan, replayed through the cost model and judged.
#[derive(Clone, Debug, Default)]
pub struct Review {
    /// The plan as it was read.
    pub plan: RecordedPlan,
    /// The description of the engine, in the version that recorded it.
    pub engine: Arc<Engine>,
    /// The options that it was replayed with.
    pub options: QueryOptions,
    /// How that version priced a join.
    pub(crate) pricing: Pricing,
    /// What follows for each of the plan's nodes, at the same positions.
    pub nodes: Vec<NodeReview>,
    /// The fragments, senders before their receivers.
    pub fragments: Vec<ReviewedFragment>,
    /// Sums over the plan, by its estimates.
    pub totals: Totals,
    /// What went wrong, worst first.
    pub findings: Vec<Finding>,
    /// The conclusion, in a sentence.
    pub verdict: String,
    /// What limits the conclusion, such as a cut-off text or a figure that had to be guessed.
    pub caveats: Vec<String>,
    /// A plan for the same query that moves fewer bytes.
    pub better_plan: Option<BetterPlan>,
}

impl Review {
    /// Whether the engine chooses a join's mode by cost, so that its choice can be checked against its estimates.
    pub fn is_replayed(&self) -> bool {
        self.plan.advice().threshold.is_none()
    }

    /// Whether the run was timed, and long enough for the shares of its time to mean something.
    pub fn is_timed(&self) -> bool {
        crate::analyze::time::longest(&self.plan).is_some()
    }

    /// The worst finding, if it is worth acting on.
    pub fn worst_problem(&self) -> Option<&Finding> {
        self.findings.first().filter(|finding| finding.severity == Severity::Problem)
    }
}

/// What follows for one node from the plan around it.
#[derive(Clone, Debug, Default)]
pub struct NodeReview {
    /// The position of the node that reads it.
    pub parent: Option<usize>,
    /// The position of its fragment.
    pub fragment: usize,
    /// Its estimated rows; an exchange that prints none has its input's.
    pub rows: Option<Figure>,
    /// Its row size, likewise.
    pub row_size: Option<Figure>,
    /// Its tuples, as printed or as counted from the tree.
    pub tuples: Option<u32>,
    /// The hosts that it was planned for. An exchange has its senders'.
    pub hosts: Option<u32>,
    /// Its instances on all hosts together.
    pub instances: Option<u32>,
    /// How its rows lie across its instances.
    pub layout: Option<Distribution<String>>,
    /// For a join of a distributed plan, what the cost model makes of it.
    pub replay: Option<Replay>,
    /// For a join, the estimated bytes of its build input on each host.
    pub build_bytes_per_host: Option<f64>,
    /// For an exchange, the estimated bytes that it delivers to all receivers together.
    pub network_bytes: Option<f64>,
}

/// The nodes between exchanges.
#[derive(Clone, Debug, Default)]
pub struct ReviewedFragment {
    /// Its printed number, or an unused one if the text has none.
    pub id: usize,
    /// The position of its topmost node.
    pub root: usize,
    /// The hosts that it was planned for.
    pub hosts: Option<u32>,
    /// Its instances on all hosts together.
    pub instances: Option<u32>,
}

/// A recorded join, decided again by the cost model.
#[derive(Clone, Copy, Debug)]
pub struct Replay {
    /// The model's decision on the estimates as printed. Its mode need not be the recorded one.
    pub decision: Decision,
    /// Whether the model yields the recorded mode within the rounding; `None` if a figure is missing.
    pub agrees: Option<bool>,
    /// Whether the text or the user gave the hosts. If not, those of `decision` are a guess.
    pub knows_hosts: bool,
    /// How many scan ranges feed the probe input, which bounds its hosts and instances on any cluster.
    pub scan_ranges: Option<u32>,
    /// Whether the probe input's fragment is unpartitioned, and so has one host on any cluster.
    pub is_single: bool,
    /// The decision on the best sizes at hand: actual rows, else estimates, else file sizes.
    pub hindsight: Decision,
    /// Where the probe and the build size of `hindsight` come from.
    pub evidence: [Evidence; 2],
}

/// Where a size comes from, from the most trustworthy to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    /// The engine measured it.
    ActualBytes,
    /// Measured rows times the plan's row size.
    ActualRows,
    /// The engine's estimate.
    Estimate,
    /// Measured rows times a row size that had to be assumed.
    AssumedRowSize,
    /// The engine's estimate over a table without statistics.
    BlindEstimate,
    /// The size of the files that are scanned.
    FileSize,
}

impl Evidence {
    /// The name in JSON files.
    pub fn name(self) -> &'static str {
        match self {
            Self::ActualBytes => "actual_bytes",
            Self::ActualRows => "actual_rows",
            Self::Estimate => "estimate",
            Self::AssumedRowSize => "assumed_row_size",
            Self::BlindEstimate => "blind_estimate",
            Self::FileSize => "file_size",
        }
    }

    /// Whether the size is a guess, rather than derived from what the engine measured or estimated.
    pub fn is_guess(self) -> bool {
        self > Self::Estimate
    }
}

/// A fault in a plan.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    /// Its kind.
    pub code: FindingCode,
    /// The position of the node at fault; `None` for a table whose scan the text does not show.
    pub node: Option<usize>,
    /// Whether it is worth acting on.
    pub severity: Severity,
    /// What is wrong, with the figures.
    pub message: String,
    /// Why it happened, if the text shows that.
    pub cause: Option<String>,
    /// What to do, in a sentence.
    pub advice: String,
    /// Statements or parts of statements to paste.
    pub paste: Vec<String>,
    /// The time that is at stake: that of its nodes, and at most what a cure can save.
    pub seconds: Option<f64>,
    /// That time as a share of the run, from 0 to 1.
    pub share: Option<f64>,
}

/// The kinds of [`Finding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FindingCode {
    /// An error in the estimates starts at this node.
    Misestimate,
    /// The other join mode is the better one.
    WrongMode,
    /// The larger input builds.
    WrongSide,
    /// A join returns far more rows than it reads.
    ExplodingJoin,
    /// A table lacks statistics.
    MissingStats,
    /// One instance does far more than the others.
    Skew,
    /// A build side is too large, and the join's mode cannot help it.
    LargeBuild,
    /// A join without an equality tries every pair of rows of two large inputs.
    NestedLoop,
    /// A costly join comes before a selective one.
    JoinOrder,
    /// A node writes to disk for lack of memory.
    Spill,
    /// A scan starts without a runtime filter.
    LateFilter,
    /// A scan waits for a runtime filter that drops nothing.
    UselessFilter,
}

impl FindingCode {
    /// Every code.
    pub const ALL: &[Self] = &[
        Self::Misestimate,
        Self::WrongMode,
        Self::WrongSide,
        Self::ExplodingJoin,
        Self::MissingStats,
        Self::Skew,
        Self::LargeBuild,
        Self::NestedLoop,
        Self::JoinOrder,
        Self::Spill,
        Self::LateFilter,
        Self::UselessFilter,
    ];

    /// The name in JSON files, such as `wrong_mode`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Misestimate => "misestimate",
            Self::WrongMode => "wrong_mode",
            Self::WrongSide => "wrong_side",
            Self::ExplodingJoin => "exploding_join",
            Self::MissingStats => "missing_stats",
            Self::Skew => "skew",
            Self::LargeBuild => "large_build",
            Self::NestedLoop => "nested_loop",
            Self::JoinOrder => "join_order",
            Self::Spill => "spill",
            Self::LateFilter => "late_filter",
            Self::UselessFilter => "useless_filter",
        }
    }
}

/// Whether a finding is worth acting on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// It harms this query, or may.
    Problem,
    /// It is true, but does this query no harm.
    Note,
}

impl Severity {
    /// The name in JSON files.
    pub fn name(self) -> &'static str {
        match self {
            Self::Problem => "problem",
            Self::Note => "note",
        }
    }
}

/// A plan that the global search prefers to the recorded one.
#[derive(Clone, Debug, PartialEq)]
pub struct BetterPlan {
    /// How the two compare, in a sentence.
    pub comparison: String,
    /// The query, hinted so that the engine follows it.
    pub sql: String,
}
