//! What a join costs the busiest host, by the engine's weights.
//!
//! Impala's own costs cannot rank join orders: a broadcast join pays nothing for probing or for its output, so
//! an exploding join is free and a probe side on one host looks ideal. These add both terms, for each host.

use std::ops::Add;

use fixedbitset::FixedBitSet;
use planner_core::distribution::{Alignment, Distribution, Repartitioning, Scheme};
use planner_core::engine::Scheduling;
use planner_core::plan::{JoinInput, JoinKind, JoinMode, JoinSize};
use planner_core::{Engine, Settings};

use super::columns::Value;
use super::problem::{Key, Keys, Placement, Problem};
use super::sizes::Size;
use crate::cost::{CostModel, broken_limit, index_bytes};
use crate::matching::{Matching, overflows};

/// A part of a join's keys spreads the rows evenly if it has this many distinct values for each instance.
const KEYS_PER_INSTANCE: f64 = 100.0;

/// A key is hot if it adds this much to one host's share of the rows.
const MIN_EXCESS: f64 = 0.25;

/// How likely a build side is to be as large as it plausibly can. A broadcast pays for that, since every host would.
const CHANCE_OF_MOST: f64 = 0.02;

/// Ordered by its faults first, so that no saving outweighs one.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub(super) struct Cost {
    /// Broadcasts that the engine would refuse.
    pub(super) failures: u32,
    /// Hints that are not followed.
    pub(super) lost_hints: u32,
    /// Build sides that may be over a limit, or are broadcast without a known size.
    pub(super) risks: u32,
    pub(super) work: f64,
}

impl Cost {
    pub(super) fn order(&self, other: &Self) -> std::cmp::Ordering {
        let faults = |cost: &Self| (cost.failures, cost.lost_hints, cost.risks);
        faults(self).cmp(&faults(other)).then(self.work.total_cmp(&other.work))
    }

    pub(super) fn faults(self) -> u32 {
        self.failures + self.lost_hints + self.risks
    }
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            failures: self.failures + other.failures,
            lost_hints: self.lost_hints + other.lost_hints,
            risks: self.risks + other.risks,
            work: self.work + other.work,
        }
    }
}

/// A join of two sets with its sides chosen.
pub(super) struct Pairing {
    pub(super) kind: JoinKind,
    pub(super) is_mark_join: bool,
    pub(super) probe: Size,
    pub(super) build: Size,
    pub(super) output: Size,
    /// Empty for a nested loop.
    pub(super) keys: Keys,
    /// The hints of the probe side and the build side, if they are single inputs.
    pub(super) hints: [Option<JoinMode>; 2],
    /// The share of each side that runtime filters from the other side leave. Its size counts on them.
    pub(super) kept: [f64; 2],
    /// The share of each side's rows that have its commonest keys.
    pub(super) hot_shares: [f64; 2],
}

impl Pairing {
    /// An inner join with its sides exchanged.
    pub(super) fn mirrored(mut self) -> Self {
        self.keys.iter_mut().for_each(|key| *key = key.swapped());
        self.hints.reverse();
        self.kept.reverse();
        self.hot_shares.reverse();
        Self { probe: self.build, build: self.probe, ..self }
    }
}

/// An input of a join as one of its plans delivers it.
pub(super) struct Delivered<'a> {
    pub(super) placement: &'a Placement,
    /// How the other input must be hashed for this one to stay, if it can.
    pub(super) reusable: Option<Alignment>,
}

pub(super) struct Costing<'a> {
    problem: &'a Problem<'a>,
    settings: &'a Settings,
    engine: &'a Engine,
    cost_model: Option<&'a dyn CostModel>,
    /// For each value, its distinct values, and its bytes if it is an integer. Each is infinite otherwise.
    values: Vec<(f64, f64)>,
    /// For each value, its columns that have a hot key: each one's input, and that key's share.
    hot_keys: Vec<Vec<(usize, f64)>>,
}

impl<'a> Costing<'a> {
    pub(super) fn new(
        problem: &'a Problem<'a>,
        settings: &'a Settings,
        cost_model: Option<&'a dyn CostModel>,
    ) -> Self {
        let mut values: Vec<(Option<f64>, f64)> = Vec::new();
        for column in problem.columns.iter() {
            let (value, given) = (column.value as usize, column.given);
            values.resize(values.len().max(value + 1), (None, 0.0));
            let (distinct, bytes) = &mut values[value];
            *distinct =
                distinct.iter().copied().chain(given.filtered_distinct.or(given.distinct)).reduce(f64::max);
            *bytes = bytes.max(if given.is_integer { given.width } else { f64::INFINITY });
        }
        let values: Vec<_> =
            values.into_iter().map(|(distinct, bytes)| (distinct.unwrap_or(f64::INFINITY), bytes)).collect();
        let (engine, mut hot_keys) = (settings.engine(), vec![Vec::new(); values.len()]);
        for column in problem.columns.iter() {
            let share = (column.given.hot_share * engine.costs.hot_key_share).min(1.0);
            let felt = column.inputs.first().filter(|_| share * f64::from(settings.hosts) >= MIN_EXCESS);
            hot_keys[column.value as usize].extend(felt.map(|&input| (input, share)));
        }
        Self { problem, settings, engine, cost_model, values, hot_keys }
    }

    /// The share of one side's rows that have the commonest value of each key. Keys count as independent.
    pub(super) fn hot_share(&self, keys: &Keys, side: usize, members: &FixedBitSet) -> f64 {
        let of_key = |value: Value| {
            let own = self.hot_keys[value as usize].iter().filter(|&&(input, _)| members.contains(input));
            own.map(|&(_, share)| share).fold(0.0, f64::max)
        };
        let times =
            |share: f64, key: &Key| Some(share * of_key(key.values[side])).filter(|&share| share > 0.0);
        keys.iter().try_fold(1.0, times).unwrap_or(0.0)
    }

    /// The cost of a plan with its last join, if that join fails to send a filter that the sizes below counted on.
    pub(super) fn with_lost_filters(&self, cost: Cost, join: &Pairing, mode: JoinMode) -> Cost {
        let [of_probe, of_build] = join.kept;
        let sends = mode == JoinMode::Broadcast || !self.engine.runtime_filters.prunes_only_from_broadcasts;
        Cost { work: cost.work / of_build / if sends { 1.0 } else { of_probe }, ..cost }
    }

    /// One side of a join, lying as `placement` says.
    pub(super) fn delivered<'p>(
        &self,
        join: &Pairing,
        side: usize,
        placement: &'p Placement,
    ) -> Delivered<'p> {
        let reusable = placement.distribution.as_hash().and_then(|hashing| {
            let instances = f64::from(self.settings.hosts) * f64::from(self.settings.options.mt_dop.max(1));
            let or_fewer = self.engine.abilities.joins_on_partial_keys && {
                let distinct = self.distinct(hashing.keys().iter().copied());
                distinct.is_finite() && distinct >= KEYS_PER_INSTANCE * instances
            };
            let keys = join.keys.iter().map(|key| (&key.values[side], key.null_safe));
            placement.distribution.alignment(keys, &Value::eq, or_fewer)
        });
        Delivered { placement, reusable }
    }

    /// Whether a join may run in a mode.
    pub(super) fn allows(&self, join: &Pairing, mode: JoinMode, inputs: [&Delivered<'_>; 2]) -> bool {
        let has_keys = !join.keys.is_empty();
        let users_choice = || {
            let has_choice = join.hints == [None; 2] && join.kind.only_mode(has_keys).is_none();
            let cost_model = self.cost_model.filter(|_| has_choice)?;
            let input = |size: Size, side: usize| {
                JoinInput::from_bytes(size.is_known.then(|| size.bytes()))
                    .compatible(inputs[side].reusable.is_some())
            };
            let hosts = inputs[0].placement.busy_hosts() as u32;
            let mut size = JoinSize::new(input(join.probe, 0), input(join.build, 1), hosts);
            size.kind = join.kind;
            cost_model.choose(&size)
        };
        self.problem.is_legal(join.kind, mode, has_keys) && users_choice().is_none_or(|chosen| chosen == mode)
    }

    /// The rows of a broadcast join lie as those of its probe side.
    pub(super) fn broadcast(&self, join: &Pairing, probe: &Placement) -> Cost {
        let (weights, build) = (&self.engine.costs, join.build);
        let probing = weights.probing(join.probe.rows, build.rows, !join.keys.is_empty());
        let shared = (probing + weights.output_row * join.output.rows) / probe.busy_hosts();
        let copied = Size { rows: build.rows + CHANCE_OF_MOST * (build.max_rows - build.rows), ..build };
        let work =
            weights.broadcasting(copied.bytes()) + weights.building(copied.rows, copied.bytes()) + shared;
        let key_bytes = || join.keys.iter().map(|key| self.values[key.values[1] as usize].1).sum::<f64>();
        let is_refused = |rows: f64| {
            self.engine.broken_broadcast_limit(rows, rows * build.row_bytes, key_bytes() > 8.0).is_some()
        };
        let at_most = Size { rows: build.max_rows, ..build };
        let may_be_refused = is_refused(at_most.rows);
        let is_risky = !build.is_known
            || may_be_refused
            || broken_limit(at_most.bytes(), &self.settings.options).is_some()
            || self.is_over_mem_limit(join, at_most, 1.0);
        let failures = u32::from(may_be_refused && build.is_known && is_refused(build.rows));
        Cost { failures, lost_hints: lost_hints(join, JoinMode::Broadcast), risks: is_risky.into(), work }
    }

    pub(super) fn partitioned(
        &self,
        join: &Pairing,
        inputs: [&Delivered<'_>; 2],
    ) -> (Cost, Repartitioning, u32) {
        let reusable = self.engine.can_stay(inputs.map(|input| input.reusable.clone()));
        let repartitioning = Repartitioning::new(reusable, join.keys.len());
        let Repartitioning { alignment, stays, .. } = &repartitioning;
        let hosts = if self.engine.parallelism == Scheduling::WholeCluster {
            self.settings.hosts
        } else {
            inputs[0].placement.hosts
        };
        // Fewer distinct keys or buckets than hosts leave some hosts idle.
        let distinct =
            |side: usize| self.distinct(alignment.keys().iter().map(|&key| join.keys[key].values[side]));
        let buckets = if let Scheme::Buckets { count, .. } = alignment.scheme() { *count } else { u32::MAX };
        let busy = f64::from(hosts.min(buckets).max(1)).min(distinct(0).max(distinct(1)));

        let (weights, Pairing { probe, build, output, .. }) = (&self.engine.costs, join);
        let matching = Matching {
            weights,
            hosts: busy,
            sides: [probe, build].map(|size| (size.rows, size.bytes())),
            keeps_build: join.kind.keeps_right(),
            spills: weights.sort_row.is_some() && overflows(self.settings, build.max_rows, build.row_bytes),
        };
        let merging = matching.merging_if_better(0.0);
        let matched = merging.unwrap_or_else(|| matching.hashing());
        let of_side = |side: usize| {
            let (rows, bytes) = matching.sides[side];
            matched[side] + if stays[side] { 0.0 } else { weights.shuffling(rows, bytes) }
        };
        // The rows of a hot key go to one host, and the others to all alike.
        let [of_probe, of_build] = join.hot_shares.map(|hot| hot + (1.0 - hot) / busy);
        let work = weights.shuffle_setup * stays.iter().filter(|stays| !**stays).count() as f64
            + of_probe * of_side(0)
            + of_build * of_side(1)
            + of_probe.max(of_build) * weights.output_row * output.rows;
        let risks = (merging.is_none() && self.is_over_mem_limit(join, *build, 1.0 / of_build)).into();
        let lost_hints = lost_hints(join, JoinMode::Partitioned);
        (Cost { failures: 0, lost_hints, risks, work }, repartitioning, hosts)
    }

    /// Whether a build side needs too much memory on each of so many hosts that share it.
    fn is_over_mem_limit(&self, join: &Pairing, build: Size, hosts: f64) -> bool {
        let distinct = || self.distinct(join.keys.iter().map(|key| key.values[1]));
        let index = || {
            if join.keys.is_empty() {
                0.0
            } else {
                index_bytes(build.rows, distinct(), self.settings.engine())
            }
        };
        let limit = self.settings.options.mem_limit as f64;
        limit > 0.0 && (build.bytes() + index()) / hosts > limit
    }

    fn distinct(&self, values: impl Iterator<Item = Value>) -> f64 {
        values.map(|value| self.values[value as usize].0.max(1.0)).product()
    }

    /// What the operators above pay for the joined rows lying so.
    pub(super) fn consuming(&self, size: Size, placement: &Placement) -> Cost {
        let (weights, distribution) = (&self.engine.costs, &placement.distribution);
        let or_fewer = self.engine.abilities.groups_on_partial_keys;
        let shuffle = self.problem.graph.grouping.as_ref().map_or(0.0, |grouping| {
            let is_grouped = (or_fewer || !grouping.has_other_keys)
                && distribution.groups(&self.problem.grouped_by, &Value::eq, or_fewer);
            let rows =
                grouping.groups.map_or(size.rows, |groups| size.rows.min(groups * placement.busy_hosts()));
            if is_grouped || distribution.is_single() {
                0.0
            } else {
                let bytes = rows * grouping.row_size.unwrap_or(size.row_bytes);
                weights.shuffling_among(placement.busy_hosts(), rows, bytes)
            }
        });
        let work = shuffle + weights.probe_row * size.rows / placement.busy_hosts();
        Cost { work, ..Cost::default() }
    }
}

/// A table that probes cannot be broadcast.
fn lost_hints(join: &Pairing, mode: JoinMode) -> u32 {
    let [on_probe, on_build] = join.hints;
    u32::from(on_probe.is_some_and(|hint| hint != mode || hint == JoinMode::Broadcast))
        + u32::from(on_build.is_some_and(|hint| hint != mode))
}

/// How the rows of a partitioned join lie.
pub(super) fn joined_distribution(
    join: &Pairing,
    repartitioning: &Repartitioning,
    inputs: [&Placement; 2],
) -> Distribution<Value> {
    let key = |side: usize, position: usize| join.keys[position].values[side];
    // The side that a semi join drops may be the one that stayed, so its rows are named by the side that it keeps.
    if join.is_mark_join || matches!(join.kind, JoinKind::LeftSemi | JoinKind::RightSemi) {
        let (alignment, side) = (&repartitioning.alignment, usize::from(join.kind.keeps_right()));
        return Distribution::hashed_by(
            alignment.scheme().clone(),
            alignment.keys().iter().map(|&position| key(side, position)),
        );
    }
    repartitioning.output(join.kind, inputs.map(|input| &input.distribution), key)
}
