//! How a plan changes as one quantity varies, as plain data and as text, JSON or HTML.

use planner_core::plan::JoinMode;

pub use crate::render::{
    write_sweep_html as write_html, write_sweep_json as write_json, write_sweep_text as write_text,
};

/// The result of a what-if.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Sweep {
    /// What was varied, such as `hosts` or `orders.rows`.
    pub name: String,
    /// Its least value.
    pub from: f64,
    /// Its greatest value.
    pub to: f64,
    /// Its value when nothing is varied, if that is known.
    pub today: Option<f64>,
    /// Whether it is a size in bytes.
    pub is_in_bytes: bool,
    /// The changes, by ascending value.
    pub flips: Vec<Flip>,
    /// Both costs of each hash join over the range, joins that change first.
    pub curves: Vec<Curve>,
    /// Whether every value of the range was planned.
    pub is_exhaustive: bool,
    /// Whether the plan changes so often that some changes are not listed.
    pub is_cut_short: bool,
    /// What limits the result, in sentences.
    pub notes: Vec<String>,
}

/// A change and where it happens.
#[derive(Clone, Debug, PartialEq)]
pub struct Flip {
    /// The first value that gives the new plan.
    pub at: f64,
    /// How that differs from the plan of the value before.
    pub change: Change,
}

/// One difference between two plans of a query.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// The aliases of the scans below the join, sorted.
    pub join: Vec<String>,
    /// Its number in a pasted plan. A planned join has none, as numbers change from plan to plan.
    pub number: Option<usize>,
    /// What differs.
    pub difference: Difference,
}

/// What differs about a join.
#[derive(Clone, Debug, PartialEq)]
pub enum Difference {
    /// Its mode, which is `None` in a single-node plan.
    Mode {
        /// The old mode.
        from: Option<JoinMode>,
        /// The new mode.
        to: Option<JoinMode>,
    },
    /// Its inputs changed places. A what-if reports that as another order.
    Sides {
        /// The old build input, written as an order is.
        from: String,
        /// The new build input.
        to: String,
    },
    /// The order or the sides of the joins at and below it, written as `((probe, build), build)`.
    Order {
        /// The old order.
        from: String,
        /// The new order.
        to: String,
    },
}

/// The costs of the join of one set of scans.
#[derive(Clone, Debug, PartialEq)]
pub struct Curve {
    /// The aliases of the scans, sorted.
    pub join: Vec<String>,
    /// Its costs by ascending value, in one run for each stretch of the range in which the plan has this join.
    pub runs: Vec<Vec<Point>>,
}

/// Both costs of a join at one value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    /// The value.
    pub at: f64,
    /// The cost of a broadcast.
    pub broadcast: f64,
    /// The cost of partitioning.
    pub partitioned: f64,
    /// The mode that the plan takes.
    pub mode: JoinMode,
}
