//! The best plans found for each set of inputs: one for each placement of its rows that may be of use above.

use fixedbitset::FixedBitSet;
use planner_core::distribution::Distribution;
use planner_core::plan::{JoinKind, JoinMode};
use smallvec::SmallVec;

use super::columns::Value;
use super::cost::{Cost, Costing, Delivered, Pairing, joined_distribution};
use super::problem::{Dependent, Key, Keys, Placement, Problem, ValueFilter};
use super::sizes::{Size, Sizes};

/// The placements that a set keeps. Each broadcast hands on all those of its probe side, so a long chain would have
/// one for each of its joins.
const MAX_PLANS: usize = 12;

/// A position in [`Memo::sets`]. The inputs come first, so an input's position is its set's.
pub(super) type SetId = usize;

pub(super) struct Set {
    pub(super) members: FixedBitSet,
    pub(super) size: Size,
    /// The equivalence classes that it has a column of.
    classes: FixedBitSet,
    /// The values by which something outside the set could reuse a partitioning.
    interesting: ValueFilter,
    pub(super) plans: Vec<Candidate>,
}

pub(super) struct Candidate {
    pub(super) cost: Cost,
    pub(super) placement: Placement,
    /// The set and the plan of each side of its last join, and that join's mode; `None` for an input.
    pub(super) last_join: Option<([(SetId, usize); 2], JoinMode)>,
}

pub(super) struct Memo<'a> {
    pub(super) problem: &'a Problem<'a>,
    pub(super) costing: Costing<'a>,
    sizes: Sizes<'a>,
    pub(super) sets: Vec<Set>,
}

impl<'a> Memo<'a> {
    pub(super) fn new(problem: &'a Problem<'a>, costing: Costing<'a>, sizes: Sizes<'a>) -> Self {
        let mut memo = Self { problem, costing, sizes, sets: Vec::new() };
        for (position, input) in problem.inputs.iter().enumerate() {
            let mut members = FixedBitSet::with_capacity(problem.inputs.len());
            let mut classes = FixedBitSet::with_capacity(problem.columns.classes.len());
            members.insert(position);
            classes.extend(input.classes.iter().copied());
            memo.add(members, classes);
            let plan =
                Candidate { cost: Cost::default(), placement: input.placement.clone(), last_join: None };
            memo.sets[position].plans.push(plan);
        }
        memo
    }

    fn add(&mut self, members: FixedBitSet, classes: FixedBitSet) -> SetId {
        let size = self.sizes.of(&members, &classes);
        let above = ValueFilter::of(self.problem.grouped_by.iter().copied());
        let interesting =
            members.zeroes().fold(above, |all, outside| all.union(self.problem.inputs[outside].interesting));
        self.sets.push(Set { members, size, classes, interesting, plans: Vec::new() });
        self.sets.len() - 1
    }

    /// Adds the union of two sets, as yet without plans.
    pub(super) fn unite(&mut self, a: SetId, b: SetId) -> SetId {
        let (a, b) = (&self.sets[a], &self.sets[b]);
        self.add(&a.members | &b.members, &a.classes | &b.classes)
    }

    /// Adds the union of two sets, with the plans that join just these two.
    pub(super) fn join(&mut self, a: SetId, b: SetId) -> SetId {
        let set = self.unite(a, b);
        self.combine(a, b, set);
        set
    }

    /// The rows that a join of two sets would return.
    pub(super) fn joined_rows(&mut self, a: SetId, b: SetId) -> f64 {
        let set = self.unite(a, b);
        let rows = self.sets[set].size.rows;
        self.sets.truncate(set);
        rows
    }

    /// Whether a join of two sets would fail, lose a hint or run a risk, however it is done; and its rows.
    pub(super) fn try_join(&mut self, a: SetId, b: SetId) -> (bool, f64) {
        let set = self.join(a, b);
        let faults =
            |set: SetId| self.sets[set].plans.iter().map(|plan| plan.cost.faults()).min().unwrap_or(u32::MAX);
        let outcome = (faults(set) > faults(a).saturating_add(faults(b)), self.sets[set].size.rows);
        self.sets.truncate(set);
        outcome
    }

    /// The join of a set that is just the leaf of an outer, semi, anti or mark join.
    pub(super) fn dependent(&self, set: SetId) -> Option<&'a Dependent<'a>> {
        self.problem.inputs.get(set)?.dependent.as_ref()
    }

    /// Whether a join of two sets returns the right rows: a dependent leaf meets only a set with all that it requires.
    pub(super) fn may_join(&self, a: SetId, b: SetId) -> bool {
        match (self.dependent(a), self.dependent(b)) {
            (None, None) => true,
            (Some(dependent), None) => {
                dependent.requires.iter().all(|&input| self.sets[b].members.contains(input))
            }
            (None, Some(_)) => self.may_join(b, a),
            (Some(_), Some(_)) => false,
        }
    }

    /// The join in which one set probes and the other builds, if the sides may be so.
    pub(super) fn pairing(&self, probe: SetId, build: SetId, output: Size) -> Option<Pairing> {
        let hint = |set: SetId| self.problem.inputs.get(set)?.leaf.hint;
        let (kind, keys, hints) = match (self.dependent(probe), self.dependent(build)) {
            (_, Some(dependent)) => (dependent.kinds[0]?, dependent.keys.clone(), [None, hint(build)]),
            (Some(dependent), _) => (
                dependent.kinds[1]?,
                dependent.keys.iter().map(|key| key.swapped()).collect(),
                [hint(probe), None],
            ),
            _ => (JoinKind::Inner, self.inner_keys(probe, build), [hint(probe), hint(build)]),
        };
        let is_mark_join =
            self.dependent(probe).or(self.dependent(build)).is_some_and(|own| own.join.mark.is_some());
        let members = [probe, build].map(|set| &self.sets[set].members);
        let kept = [0, 1].map(|side| self.sizes.filters.kept_by(members[side], members[1 - side]));
        let hot_shares = [0, 1].map(|side| self.costing.hot_share(&keys, side, members[side]));
        let (probe, build) = (self.sets[probe].size, self.sets[build].size);
        Some(Pairing { kind, is_mark_join, probe, build, output, keys, hints, kept, hot_shares })
    }

    /// One key for each equivalence class that both sets have, and the other equalities between them.
    fn inner_keys(&self, probe: SetId, build: SetId) -> Keys {
        let sets = [&self.sets[probe], &self.sets[build]];
        let of_class = |class: usize| Key { values: [class as Value; 2], null_safe: false, condition: None };
        let mut keys: Keys = sets[0].classes.intersection(&sets[1].classes).map(of_class).collect();
        let lies_in =
            |inputs: &[usize], side: usize| inputs.iter().all(|&input| sets[side].members.contains(input));
        for equality in &self.problem.equalities {
            let [a, b] = &equality.inputs;
            if lies_in(a, 0) && lies_in(b, 1) {
                keys.push(equality.key);
            } else if lies_in(b, 0) && lies_in(a, 1) {
                keys.push(equality.key.swapped());
            }
        }
        keys
    }

    /// Tries every way to join `a` and `b`, and keeps in `target` those that beat what it has.
    pub(super) fn combine(&mut self, a: SetId, b: SetId, target: SetId) {
        let mut plans = Frontier {
            plans: std::mem::take(&mut self.sets[target].plans),
            interesting: self.sets[target].interesting,
        };
        let size = self.sets[target].size;
        let forward = self.pairing(a, b, size);
        forward.iter().for_each(|join| self.add_plans(join, [a, b], &mut plans));
        if !self.problem.graph.keeps_order {
            let inner = forward.filter(|join| join.kind == JoinKind::Inner);
            let backward = inner.map(Pairing::mirrored).or_else(|| self.pairing(b, a, size));
            backward.iter().for_each(|join| self.add_plans(join, [b, a], &mut plans));
        }
        if plans.plans.len() > MAX_PLANS {
            plans.plans.sort_by(|a, b| a.cost.order(&b.cost));
            plans.plans.truncate(MAX_PLANS);
        }
        self.sets[target].plans = plans.plans;
    }

    fn add_plans(&self, join: &Pairing, [probe, build]: [SetId; 2], frontier: &mut Frontier) {
        let (costing, probes, builds) = (&self.costing, &self.sets[probe].plans, &self.sets[build].plans);
        let probe_sides: SmallVec<[_; 4]> =
            probes.iter().map(|plan| costing.delivered(join, 0, &plan.placement)).collect();
        // Of the probe plans that must be shuffled from as many hosts, only the first of the cheapest can win.
        let is_outdone = |i: usize| {
            let moved_from = |i: usize| {
                let Delivered { placement, reusable } = &probe_sides[i];
                reusable.is_none().then(|| (placement.hosts, placement.distribution.is_single()))
            };
            let is_better =
                |k: usize| (probes[k].cost, k) < (probes[i].cost, i) && moved_from(k) == moved_from(i);
            moved_from(i).is_some() && (0..probes.len()).any(is_better)
        };
        let cheapest_build = cheapest(builds, |plan| plan.cost);
        let mut broadcast: Option<(f64, Cost)> = None;
        for (j, right) in builds.iter().enumerate() {
            let build_side = costing.delivered(join, 1, &right.placement);
            // A costlier plan for the build side can only pay off by staying where it is.
            let is_cheapest = Some(j) == cheapest_build;
            if !is_cheapest && build_side.reusable.is_none() {
                continue;
            }
            for (i, left) in probes.iter().enumerate() {
                let inputs = [&probe_sides[i], &build_side];
                let (below, sides) = (left.cost + right.cost, [(probe, i), (build, j)]);
                if is_cheapest && costing.allows(join, JoinMode::Broadcast, inputs) {
                    let hosts = left.placement.busy_hosts();
                    broadcast.take_if(|(priced_for, _)| *priced_for != hosts);
                    let (_, own) =
                        *broadcast.get_or_insert_with(|| (hosts, costing.broadcast(join, &left.placement)));
                    let cost = costing.with_lost_filters(below + own, join, JoinMode::Broadcast);
                    // The rows of a shared hash table are returned by whichever thread finishes last.
                    let distribution = if join.kind.keeps_right() {
                        &Distribution::Random
                    } else {
                        &left.placement.distribution
                    };
                    frontier.offer(cost, distribution, left.placement.hosts, (sides, JoinMode::Broadcast));
                }
                if !is_outdone(i) && costing.allows(join, JoinMode::Partitioned, inputs) {
                    let (cost, repartitioning, hosts) = costing.partitioned(join, inputs);
                    let distribution =
                        joined_distribution(join, &repartitioning, [&left.placement, &right.placement]);
                    let cost = costing.with_lost_filters(below + cost, join, JoinMode::Partitioned);
                    frontier.offer(cost, &distribution, hosts, (sides, JoinMode::Partitioned));
                }
            }
        }
    }

    /// The plan of a set that costs least together with the operator above it.
    pub(super) fn winner(&self, set: SetId) -> Option<(usize, Cost)> {
        let Set { plans, size, .. } = &self.sets[set];
        let total = |plan: &Candidate| plan.cost + self.costing.consuming(*size, &plan.placement);
        cheapest(plans, total).map(|position| (position, total(&plans[position])))
    }
}

/// The plans of one set while they are being found.
struct Frontier {
    plans: Vec<Candidate>,
    interesting: ValueFilter,
}

impl Frontier {
    /// Of equal plans the first stays, so that the result does not flicker.
    fn offer(
        &mut self,
        cost: Cost,
        distribution: &Distribution<Value>,
        hosts: u32,
        join: ([(SetId, usize); 2], JoinMode),
    ) {
        let is_of_use =
            distribution.as_hash().is_none_or(|hashing| self.interesting.contains_all(hashing.keys()));
        let distribution = if is_of_use { distribution } else { &Distribution::Random };
        let is_rival = |old: &&mut Candidate| {
            old.placement.hosts == hosts && old.placement.distribution == *distribution
        };
        match self.plans.iter_mut().find(is_rival) {
            Some(old) if cost < old.cost => (old.cost, old.last_join) = (cost, Some(join)),
            Some(_) => {}
            None => {
                let placement = Placement { distribution: distribution.clone(), hosts };
                self.plans.push(Candidate { cost, placement, last_join: Some(join) });
            }
        }
    }
}

fn cheapest(plans: &[Candidate], cost: impl Fn(&Candidate) -> Cost) -> Option<usize> {
    (0..plans.len()).reduce(|best, next| if cost(&plans[next]) < cost(&plans[best]) { next } else { best })
}
