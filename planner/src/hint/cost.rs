//! What a way to join a block's inputs costs the busiest host, and what it puts at risk.

use std::cell::RefCell;
use std::ops::Add;
use std::rc::Rc;

use itertools::Itertools;
use planner_core::distribution::{Distribution, Repartitioning};
use planner_core::engine::{JoinRules, RowLayout, Scheduling};
use planner_core::plan::{Join, JoinKind, JoinMode, Node, NodeId, Operator, Part};
use planner_core::{Engine, Settings};
use planner_sql::edit::{Binding, TableSet};
use rustc_hash::FxHashMap;

use super::filters::{RuntimeFilter, runtime_filters};
use super::graph::{ClassId, JoinGraph, is_subset, members};
use super::sizes::Sizer;
use super::tree::PlanIndex;

/// The sizes at which a plan is priced.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scenario {
    /// The estimates, less the partitions that the engine prunes at run time.
    Expected,
    /// The same if every runtime filter also drops all the rows that it can.
    Filtered,
    /// The most rows that are plausible.
    High,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cost {
    /// Broadcasts at which the engine would fail.
    pub failures: u32,
    /// New broadcast hints that might be too large.
    pub risks: u32,
    /// Filters that prune partitions in the engine's own plan, and not in this one.
    pub lost_pruning: u32,
    /// Joins without a key that the engine is sure to find.
    pub nested_loops: u32,
    /// In the unit of the engine's weights.
    pub work: f64,
    /// The bytes that all hosts receive.
    pub network_bytes: f64,
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            failures: self.failures + other.failures,
            risks: self.risks + other.risks,
            lost_pruning: self.lost_pruning + other.lost_pruning,
            nested_loops: self.nested_loops + other.nested_loops,
            work: self.work + other.work,
            network_bytes: self.network_bytes + other.network_bytes,
        }
    }
}

/// One join of a plan.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Step {
    pub probe: TableSet,
    pub build: TableSet,
    pub mode: JoinMode,
    pub is_hinted: bool,
}

/// Some inputs, joined in one way.
#[derive(Clone)]
pub(super) struct Subplan {
    pub set: TableSet,
    pub steps: Vec<Step>,
    pub cost: Cost,
    pub distribution: Distribution<ClassId>,
    pub hosts: u32,
    /// Its size to an engine without row counts.
    pub assumed_bytes: f64,
    /// Whether a shuffle must end before its rows are made.
    pub has_shuffle: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    pub rows: f64,
    pub bytes: f64,
}

/// The estimate for a set of inputs, whichever order joins them.
#[derive(Clone, Copy)]
struct SetEstimate {
    node: NodeId,
    rows: f64,
    high_rows: f64,
    row_bytes: f64,
}

/// Prices the joins of one use of a block.
pub(super) struct Pricer<'a, 's> {
    pub graph: JoinGraph,
    pub binding: &'a Binding,
    pub index: &'a PlanIndex,
    pub settings: &'a Settings,
    pub rules: Option<&'a JoinRules>,
    /// The joins that the engine makes of the text as it is.
    pub own_steps: Vec<Step>,
    sizer: &'a RefCell<Sizer<'s>>,
    filters: Vec<RuntimeFilter>,
    leaves: Vec<Subplan>,
    sets: RefCell<FxHashMap<TableSet, SetEstimate>>,
    joins: RefCell<FxHashMap<[TableSet; 2], Option<Rc<Join>>>>,
}

impl<'a, 's> Pricer<'a, 's> {
    pub fn new(
        graph: JoinGraph,
        binding: &'a Binding,
        index: &'a PlanIndex,
        settings: &'a Settings,
        sizer: &'a RefCell<Sizer<'s>>,
    ) -> Self {
        let rules = settings.engine().hinting.rules.as_ref();
        let (own_steps, filters, leaves, sets, joins) = Default::default();
        let mut pricer =
            Self { graph, binding, index, settings, rules, own_steps, sizer, filters, leaves, sets, joins };
        for (at, input) in pricer.graph.inputs.iter().enumerate() {
            pricer.remember(1 << at, input.node);
            let below = index.plan().post_order(input.node);
            let shuffles =
                |&id: &NodeId| matches!(index.plan()[id].op, Operator::Aggregate(_) | Operator::Analytic(_));
            let hosts = match settings.engine().parallelism {
                Scheduling::ScanRanges if pricer.rules.is_none() => {
                    index.planned.facts[input.node].parallelism.hosts
                }
                _ => settings.hosts,
            };
            pricer.leaves.push(Subplan {
                set: 1 << at,
                steps: Vec::new(),
                cost: Cost::default(),
                distribution: input.distribution.clone(),
                hosts: hosts.max(1),
                assumed_bytes: sizer.borrow().assumed_bytes(input.node, input.columns.iter().map(|it| it.0)),
                has_shuffle: below.iter().any(shuffles),
            });
        }
        pricer
    }

    /// Records the engine's own plan, which says what pruning must be kept.
    pub fn with_own_steps(self, own_steps: Vec<Step>) -> Self {
        let filters = runtime_filters(&self, &own_steps);
        Self { own_steps, filters, ..self }
    }

    pub fn engine(&self) -> &Engine {
        self.settings.engine()
    }

    pub fn leaf(&self, input: usize) -> &Subplan {
        &self.leaves[input]
    }

    /// The inputs that are items of `FROM`.
    pub fn items(&self) -> TableSet {
        TableSet::MAX >> (TableSet::BITS as usize - self.binding.item_columns.len())
    }

    fn remember(&self, set: TableSet, node: NodeId) {
        let sizer = self.sizer.borrow();
        let estimate = sizer.estimate(node);
        let rows = estimate.rows.unwrap_or(i64::MAX as f64).max(1.0);
        let row_bytes = if self.engine().rows.layout == RowLayout::LiveColumns {
            let columns = members(set).flat_map(|input| &self.graph.inputs[input].columns);
            let live = columns.filter(|(_, until)| until.is_none_or(|until| !is_subset(until, set)));
            live.map(|&(column, _)| sizer.width(column)).sum::<f64>().max(1.0)
        } else {
            estimate.bytes().map_or(estimate.row_size, |bytes| bytes / rows)
        };
        let high_rows = estimate.range.map_or(rows, |range| range.high.max(rows));
        self.sets.borrow_mut().insert(set, SetEstimate { node, rows, high_rows, row_bytes });
    }

    /// The join of two sets that are estimated already. It estimates their union.
    pub fn join_of(&self, probe: TableSet, build: TableSet) -> Option<Rc<Join>> {
        let make = || {
            let (join, filter) = self.graph.join(probe, build)?;
            if !self.sets.borrow().contains_key(&(probe | build)) {
                let inputs = [probe, build].map(|set| self.sets.borrow()[&set].node);
                let mut node = Node::new(Operator::Join(join.clone()), inputs);
                node.filter = filter;
                let node = self.sizer.borrow_mut().add(node);
                self.remember(probe | build, node);
            }
            Some(Rc::new(join))
        };
        self.joins.borrow_mut().entry([probe, build]).or_insert_with(make).clone()
    }

    /// The size of a set that no runtime filter from the inputs `unfiltered_by` has reached.
    pub fn size(&self, set: TableSet, unfiltered_by: TableSet, scenario: Scenario) -> Size {
        let estimate = self.sets.borrow()[&set];
        let applies = |filter: &&RuntimeFilter| {
            (filter.prunes_own_plan || scenario == Scenario::Filtered && filter.drops_rows)
                && is_subset(filter.target, set)
                && filter.source & (set | unfiltered_by) == 0
        };
        let kept: f64 = self
            .filters
            .iter()
            .filter(applies)
            .dedup_by(|a, b| a.source == b.source)
            .map(|it| it.kept)
            .product();
        let rows =
            if scenario == Scenario::High { estimate.high_rows } else { (estimate.rows * kept).max(1.0) };
        Size { rows, bytes: rows * estimate.row_bytes }
    }

    /// The cost of a whole plan.
    pub fn price(&self, steps: &[Step], scenario: Scenario) -> Option<Cost> {
        let mut subplans: FxHashMap<_, _> = self.leaves.iter().map(|leaf| (leaf.set, leaf.clone())).collect();
        for step in steps {
            let (probe, build) = (subplans.remove(&step.probe)?, subplans.remove(&step.build)?);
            let joined = self.join(&probe, &build, step.mode, step.is_hinted, scenario)?;
            subplans.insert(joined.set, joined);
        }
        Some(self.finish(&subplans.into_values().exactly_one().ok()?, scenario))
    }

    /// Adds the shuffle for the aggregate or the window above, unless the rows lie as that needs them.
    pub fn finish(&self, all: &Subplan, scenario: Scenario) -> Cost {
        let partial = self.engine().abilities.groups_on_partial_keys;
        let unserved = self
            .graph
            .consumer
            .as_ref()
            .filter(|(_, keys)| !all.distribution.groups(keys, &PartialEq::eq, partial));
        let Some(&(consumer, _)) = unserved else { return all.cost };
        let is_whole = |&id: &NodeId| !matches!(&self.index.plan()[id].op, Operator::Aggregate(it) if it.part == Part::Partial);
        let groups =
            self.index.upwards(consumer).find(is_whole).and_then(|id| self.sizer.borrow().estimate(id).rows);
        let (size, hosts) = (self.size(all.set, 0, scenario), f64::from(all.hosts));
        let share = groups.map_or(1.0, |groups| (groups * hosts / size.rows).min(1.0));
        all.cost + self.shuffle(Size { rows: size.rows * share, bytes: size.bytes * share }, hosts)
    }

    /// Joins two subplans; `None` if the join cannot run so.
    pub fn join(
        &self,
        probe: &Subplan,
        build: &Subplan,
        mode: JoinMode,
        is_hinted: bool,
        scenario: Scenario,
    ) -> Option<Subplan> {
        let join = self
            .join_of(probe.set, build.set)
            .filter(|join| join.kind.allows(mode, !join.keys.is_empty()))?;
        let (set, step) =
            (probe.set | build.set, Step { probe: probe.set, build: build.set, mode, is_hinted });
        let sizes = [self.size(probe.set, 0, scenario), self.size(build.set, probe.set, scenario)];
        // An uncorrelated scalar subquery is no join to the engine. An `EXISTS` under `OR` is one like any other.
        let is_scalar = build.set & self.items() == 0 && join.keys.is_empty();
        let multiplies = !is_scalar && join.kind.outputs_right();
        let mut joined = Subplan {
            set,
            steps: probe.steps.iter().chain(&build.steps).copied().chain([step]).collect(),
            cost: probe.cost + build.cost + self.hazards(step, &join),
            distribution: probe.distribution.clone(),
            hosts: probe.hosts,
            assumed_bytes: probe.assumed_bytes * if multiplies { build.assumed_bytes } else { 1.0 },
            has_shuffle: probe.has_shuffle || build.has_shuffle || mode == JoinMode::Partitioned,
        };
        let output = self.size(set, 0, scenario);
        let cost = if mode == JoinMode::Broadcast {
            self.broadcast(&join, sizes, output, probe.hosts, self.readers_of_broadcast(build.set))
        } else if !is_hinted && self.turns_into_broadcast(&join, [probe, build], sizes[1]) {
            let shuffled = self.shuffle(sizes[1], probe.hosts.into());
            shuffled + self.broadcast(&join, sizes, output, probe.hosts, 1.0)
        } else {
            let cost;
            (cost, joined.distribution) = self.partitioned(&join, [probe, build], sizes, output);
            cost
        };
        joined.cost = joined.cost + cost;
        Some(joined)
    }

    /// An adaptive engine starts all shuffles that wait for no other. So a small input spares the other one its
    /// shuffle only if that has not begun.
    fn turns_into_broadcast(&self, join: &Join, [probe, build]: [&Subplan; 2], size: Size) -> bool {
        /// Shuffled rows have a header, and 8 bytes for even the narrowest column.
        const PADDING: f64 = 2.0;
        self.rules.is_some_and(|rules| rules.is_adaptive)
            && size.bytes * PADDING <= self.engine().hinting.broadcast_threshold as f64
            && join.kind.allows(JoinMode::Broadcast, true)
            && probe.has_shuffle
            && !build.has_shuffle
    }

    fn shuffle(&self, size: Size, hosts: f64) -> Cost {
        let work = self.engine().costs.shuffling_among(hosts, size.rows, size.bytes);
        Cost { work, network_bytes: size.bytes, ..Cost::default() }
    }

    /// How many joins share a broadcast that the engine's own plan has: it sends equal scans once.
    fn readers_of_broadcast(&self, build: TableSet) -> f64 {
        let is_own = |own: &Step| own.build == build && own.mode == JoinMode::Broadcast;
        match members(build).exactly_one() {
            Ok(input) if self.engine().abilities.reuses_exchanges && self.own_steps.iter().any(is_own) => {
                self.index.equal_scans(self.graph.inputs[input].node) as f64
            }
            _ => 1.0,
        }
    }

    fn broadcast(
        &self,
        join: &Join,
        [probe, build]: [Size; 2],
        output: Size,
        hosts: u32,
        readers: f64,
    ) -> Cost {
        let (weights, hosts) = (&self.engine().costs, f64::from(hosts));
        let probing = weights.probing(probe.rows, build.rows, !join.keys.is_empty());
        let on_each_host = weights.broadcasting(build.bytes) + weights.building(build.rows, build.bytes);
        let work = on_each_host / readers + (probing + output.rows * weights.output_row) / hosts;
        Cost { work, network_bytes: build.bytes * hosts / readers, ..Cost::default() }
    }

    fn partitioned(
        &self,
        join: &Join,
        inputs: [&Subplan; 2],
        sizes: [Size; 2],
        output: Size,
    ) -> (Cost, Distribution<ClassId>) {
        let class = |key| self.graph.class_of(key).unwrap_or(ClassId::MAX);
        let keys = join.keys.iter().map(|key| [class(&key.probe), class(&key.build)]).collect_vec();
        let reusable = [0, 1].map(|side| {
            inputs[side].distribution.alignment(
                keys.iter().map(|key| (&key[side], false)),
                &PartialEq::eq,
                false,
            )
        });
        let repartitioning = Repartitioning::new(reusable, keys.len());
        let moved = sizes.into_iter().zip(repartitioning.stays).filter(|(_, stays)| !stays);

        // Fewer distinct keys than hosts leave some hosts idle.
        let distinct = self.sizer.borrow().distinct_values(join.keys.iter().map(|key| &key.probe));
        let hosts = f64::from(inputs[0].hosts).min(distinct.unwrap_or(f64::INFINITY)).max(1.0);
        let (weights, [probe, build]) = (&self.engine().costs, sizes);
        let matching = match self.rules.and(weights.sorting(probe.rows + build.rows, 0.0)) {
            Some(sorting) => sorting + probe.rows * weights.probe_row,
            None => {
                weights.building(build.rows, build.bytes)
                    + weights.probing(probe.rows, build.rows / hosts, true)
            }
        };
        let work = (matching + output.rows * weights.output_row) / hosts;
        let cost =
            moved.fold(Cost { work, ..Cost::default() }, |cost, (size, _)| cost + self.shuffle(size, hosts));
        let distributions = inputs.map(|input| &input.distribution);
        (cost, repartitioning.output(join.kind, distributions, |side, position| keys[position][side]))
    }

    fn hazards(&self, step: Step, join: &Join) -> Cost {
        let (engine, options) = (self.engine(), &self.settings.options);
        let is_broadcast = step.mode == JoinMode::Broadcast;
        let hash_table = |size: Size| size.bytes + size.rows * f64::from(engine.limits.hash_entry_bytes);
        let is_over = |size: Size, limit: u64| limit > 0 && hash_table(size) > limit as f64;
        let expected = self.size(step.build, step.probe, Scenario::Expected);
        let has_wide_keys =
            join.keys.len() > 1 || join.keys.iter().any(|key| !key.build.data_type().is_integer());
        let fails = |size: Size| {
            engine.broken_broadcast_limit(size.rows, size.bytes, has_wide_keys).is_some()
                || is_over(size, options.mem_limit)
        };
        let high = self.size(step.build, step.probe, Scenario::High);
        let may_fail = fails(high)
            || is_over(high, options.broadcast_bytes_limit)
            || hash_table(high) > engine.hinting.max_broadcast_bytes as f64;
        let is_new = !self.own_steps.iter().any(|own| own.build == step.build && own.mode == step.mode);

        let joins_items = step.probe & self.items() != 0 && step.build & self.items() != 0;
        let has_sure_key = !join.keys.is_empty()
            && (self.rules.is_none()
                || join.kind != JoinKind::Inner
                || self.is_linked(step.probe, step.build, true));
        let loses =
            |filter: &&RuntimeFilter| filter.prunes_own_plan && filter.reaches(step, engine) == Some(false);
        Cost {
            failures: (is_broadcast && fails(expected)).into(),
            risks: (is_broadcast && step.is_hinted && is_new && may_fail).into(),
            lost_pruning: self.filters.iter().filter(loses).count() as u32,
            nested_loops: (joins_items && !has_sure_key).into(),
            ..Cost::default()
        }
    }

    /// Whether a written condition, or with `by_equality` a written equality, reads both sets and nothing else.
    pub fn is_linked(&self, a: TableSet, b: TableSet, by_equality: bool) -> bool {
        let links = |read: TableSet| is_subset(read, a | b) && read & a != 0 && read & b != 0;
        self.binding
            .conditions
            .iter()
            .any(|&(read, is_equality)| links(read) && (is_equality || !by_equality))
    }
}
