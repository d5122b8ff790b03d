//! Hash or merge: what each costs a partitioned join, once its rows have arrived.
//!
//! A hash table is cheaper while it stays in the processor's caches. `customers LEFT JOIN orders … GROUP BY customer`
//! misses them twice for each order, in the join and in the aggregate; merged rows reach both in order.

use planner_core::Settings;
use planner_core::engine::CostWeights;
use planner_core::expr::Expr;
use planner_core::plan::{Estimate, Join, Node, Operator};

/// A partitioned join, as far as it bears on how its rows are matched.
pub(crate) struct Matching<'a> {
    pub(crate) weights: &'a CostWeights,
    pub(crate) hosts: f64,
    /// The rows and bytes of the probe side and the build side.
    pub(crate) sides: [(f64, f64); 2],
    /// Whether it returns build rows by whether they were matched.
    pub(crate) keeps_build: bool,
    /// Whether its hash tables may not fit, so that it must merge and its sorts spill.
    pub(crate) spills: bool,
}

impl<'a> Matching<'a> {
    /// `None` if a size is unknown. The build side counts as large as it may plausibly be.
    pub(crate) fn of(settings: &'a Settings, join: &Join, sides: [&Estimate; 2], hosts: u32) -> Option<Self> {
        let [probe, build] = sides.map(|side| side.rows.zip(side.bytes()));
        Some(Self {
            weights: &settings.engine().costs,
            hosts: hosts.into(),
            sides: [probe?, build?],
            keeps_build: join.kind.keeps_right(),
            spills: must_merge(settings, sides[1]),
        })
    }

    /// The work for each side, on all hosts together.
    pub(crate) fn hashing(&self) -> [f64; 2] {
        let (weights, [(probe_rows, _), (rows, bytes)]) = (self.weights, self.sides);
        let marking = if self.keeps_build { weights.marking_row * probe_rows } else { 0.0 };
        [weights.probing(probe_rows, rows / self.hosts, true) + marking, weights.building(rows, bytes)]
    }

    /// The same; `None` if the engine cannot merge.
    pub(crate) fn merging(&self) -> Option<[f64; 2]> {
        // The search asks for every pair of plans, so an engine without merge joins is done with first.
        self.weights.sort_row?;
        let sorted = |(rows, bytes)| self.weights.sorting(rows, if self.spills { bytes } else { 0.0 });
        let [probe, build] = self.sides.map(sorted);
        Some([probe? + self.weights.probe_row * self.sides[0].0, build?])
    }

    /// The work of merging, if it must or that costs less. `regrouping` is what hashing adds above the join.
    pub(crate) fn merging_if_better(&self, regrouping: f64) -> Option<[f64; 2]> {
        let total = |work: [f64; 2]| work[0] + work[1];
        self.merging().filter(|&merging| self.spills || total(merging) < total(self.hashing()) + regrouping)
    }
}

/// Whether the hash tables of so many rows would not fit, on an engine that can merge.
pub(crate) fn overflows(settings: &Settings, rows: f64, row_bytes: f64) -> bool {
    let memory =
        Some(settings.options.mem_limit as f64 * f64::from(settings.hosts)).filter(|&bytes| bytes > 0.0);
    settings.engine().merges(rows, rows * row_bytes, memory)
}

pub(crate) fn must_merge(settings: &Settings, build: &Estimate) -> bool {
    let rows = build.range.map(|range| range.high).or(build.rows);
    rows.is_some_and(|rows| overflows(settings, rows, build.row_size))
}

/// Whether a join's reader groups by its keys, so that merging brings each group's rows together.
pub(crate) fn groups_by_keys(reader: &Node, join: &Join) -> bool {
    let Operator::Aggregate(aggregate) = &reader.op else { return false };
    let is_grouped = |expr: &Expr| aggregate.aggregation.keys.iter().any(|key| key.value == *expr);
    aggregate.is_first()
        && aggregate.aggregation.grouping_sets.is_empty()
        && join.keys.iter().all(|key| is_grouped(&key.probe) || is_grouped(&key.build))
}
