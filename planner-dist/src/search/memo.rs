//! The best plans found for each set of inputs: one for each place where its rows may usefully end up.

use fixedbitset::FixedBitSet;
use planner_core::plan::{JoinKind, JoinMode};

use super::cost::{Cost, Engine, Pairing};
use super::problem::{Keys, Problem, Site, Size, Sizer, key_set};

/// A position in [`Memo::sets`]. The inputs come first, so an input's position is its set's.
pub(super) type SetId = usize;

pub(super) struct Set {
    pub(super) members: FixedBitSet,
    pub(super) size: Size,
    classes: FixedBitSet,
    /// The values that something outside the set could reuse a partitioning on.
    wanted: Keys,
    pub(super) plans: Vec<Candidate>,
}

#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub(super) cost: Cost,
    pub(super) site: Site,
    /// `None` for an input.
    pub(super) step: Option<Step>,
}

/// The last join of a plan. Each side is a set and one of its plans.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub(super) sides: [(SetId, usize); 2],
    pub(super) kind: JoinKind,
    pub(super) mode: JoinMode,
}

/// One join by itself, the better first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) struct Outcome {
    /// Whether it loses a hint or runs a risk, however it is done.
    pub(super) is_faulty: bool,
    pub(super) rows: f64,
}

pub(super) struct Memo<'a> {
    pub(super) problem: &'a Problem,
    pub(super) engine: &'a Engine<'a>,
    sizer: Sizer<'a>,
    pub(super) sets: Vec<Set>,
}

impl<'a> Memo<'a> {
    pub(super) fn new(problem: &'a Problem, engine: &'a Engine<'a>, sizer: Sizer<'a>) -> Self {
        let mut memo = Self { problem, engine, sizer, sets: Vec::new() };
        for (position, input) in problem.inputs.iter().enumerate() {
            let mut members = FixedBitSet::with_capacity(problem.inputs.len());
            let mut classes = FixedBitSet::with_capacity(problem.classes);
            members.insert(position);
            classes.extend(input.classes.iter().copied());
            memo.add(members, classes);
            memo.sets[position].plans.push(Candidate { cost: Cost::default(), site: input.site, step: None });
        }
        memo
    }

    fn add(&mut self, members: FixedBitSet, classes: FixedBitSet) -> SetId {
        let size = (self.sizer)(&members.ones().collect::<Vec<_>>());
        let above = self.problem.consumer.map_or(0, |consumer| consumer.keys);
        let wanted =
            members.zeroes().fold(above, |wanted, outside| wanted | self.problem.inputs[outside].wants);
        self.sets.push(Set { members, size, classes, wanted, plans: Vec::new() });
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

    /// What would come of joining two sets.
    pub(super) fn try_join(&mut self, a: SetId, b: SetId) -> Outcome {
        let set = self.join(a, b);
        let faults = |set: SetId| {
            let plans = self.sets[set].plans.iter();
            plans.map(|plan| plan.cost.lost_hints + plan.cost.risks).min().unwrap_or(u32::MAX)
        };
        let is_faulty = faults(set) > faults(a).saturating_add(faults(b));
        let rows = self.sets[set].size.rows.max(1.0);
        self.sets.truncate(set);
        Outcome { is_faulty, rows }
    }

    /// Whether a join of two sets returns the right rows.
    ///
    /// `(a JOIN b) LEFT JOIN c ON c.x = a.x` may become `(a LEFT JOIN c) JOIN b`, since the outer join reads
    /// only `a`. It may not become `a JOIN (b LEFT JOIN c)`: `c` would pad `b`'s rows before `a.x` is known.
    pub(super) fn may_join(&self, a: SetId, b: SetId) -> bool {
        let attachment =
            |set: SetId| self.problem.inputs.get(set).and_then(|input| input.attachment.as_ref());
        match (attachment(a), attachment(b)) {
            (None, None) => true,
            (Some(attachment), None) => {
                attachment.requires.iter().all(|&input| self.sets[b].members.contains(input))
            }
            (None, Some(_)) => self.may_join(b, a),
            (Some(_), Some(_)) => false,
        }
    }

    /// The ways to choose sides for a join of two sets, probe side first.
    pub(super) fn pairings(&self, a: SetId, b: SetId, output: Size) -> [Option<([SetId; 2], Pairing)>; 2] {
        let input = |set: SetId| self.problem.inputs.get(set);
        let (a, b) = if input(a).is_some_and(|input| input.attachment.is_some()) { (b, a) } else { (a, b) };
        let (kinds, keys, own_hint) = match input(b).and_then(|input| input.attachment.as_ref()) {
            Some(attachment) => ([attachment.as_build, attachment.as_probe], attachment.keys, None),
            None => {
                let inner = Some(JoinKind::Inner);
                (
                    [inner, inner.filter(|_| !self.problem.straight)],
                    self.inner_keys(a, b),
                    input(a).and_then(|input| input.hint),
                )
            }
        };
        let hints = [own_hint, input(b).and_then(|input| input.hint)];
        let sizes = [self.sets[a].size, self.sets[b].size];
        [[0, 1], [1, 0]].map(|[probe, build]| {
            let keys = keys.map(|keys| [keys[probe], keys[build]]);
            let hints = [hints[probe], hints[build]];
            let pairing = Pairing {
                kind: kinds[probe]?,
                probe: sizes[probe],
                build: sizes[build],
                output,
                keys,
                hints,
            };
            Some(([[a, b][probe], [a, b][build]], pairing))
        })
    }

    fn inner_keys(&self, a: SetId, b: SetId) -> Option<[Keys; 2]> {
        let sets = [&self.sets[a], &self.sets[b]];
        let lies_in =
            |inputs: &[usize], side: usize| inputs.iter().all(|&input| sets[side].members.contains(input));
        let of_expressions = self.problem.equalities.iter().flat_map(|[x, y]| [[x, y], [y, x]]);
        let of_expressions = of_expressions.filter(|[x, y]| lies_in(&x.inputs, 0) && lies_in(&y.inputs, 1));
        let values = |side: usize| {
            sets[0]
                .classes
                .intersection(&sets[1].classes)
                .chain(of_expressions.clone().map(move |pair| pair[side].value))
        };
        values(0).next()?;
        let own = key_set(values(0));
        Some([own, if self.problem.equalities.is_empty() { own } else { key_set(values(1)) }])
    }

    /// Tries every way to join `a` and `b`, and keeps in `target` those that beat what it has.
    pub(super) fn combine(&mut self, a: SetId, b: SetId, target: SetId) {
        let mut plans = std::mem::take(&mut self.sets[target].plans);
        let wanted = self.sets[target].wanted;
        for ([probe, build], pairing) in self.pairings(a, b, self.sets[target].size).into_iter().flatten() {
            let builds = &self.sets[build].plans;
            let cheapest = cheapest(builds, |plan| plan.cost);
            // A dearer plan for the build side can only pay off by staying where it is.
            let is_worth_trying = |&(position, plan): &(usize, &Candidate)| {
                Some(position) == cheapest
                    || pairing.keys.is_some_and(|keys| self.engine.serves(plan.site, keys[1]))
            };
            for (j, right) in builds.iter().enumerate().filter(is_worth_trying) {
                for (i, left) in self.sets[probe].plans.iter().enumerate() {
                    // Only a partitioned join cares where its build side lies.
                    let modes = [JoinMode::Broadcast, JoinMode::Partitioned]
                        .into_iter()
                        .skip((Some(j) != cheapest).into());
                    for mode in modes {
                        let Some((cost, mut site)) = self.engine.join(&pairing, mode, left.site, right.site)
                        else {
                            continue;
                        };
                        site.hashed = if site.hashed & !wanted == 0 { site.hashed } else { 0 };
                        let step = Some(Step { sides: [(probe, i), (build, j)], kind: pairing.kind, mode });
                        keep(&mut plans, Candidate { cost: left.cost + right.cost + cost, site, step });
                    }
                }
            }
        }
        self.sets[target].plans = plans;
    }

    /// The plan of a set that costs least together with the operator above it.
    pub(super) fn winner(&self, set: SetId) -> Option<(usize, Cost)> {
        let Set { plans, size, .. } = &self.sets[set];
        let total =
            |plan: &Candidate| plan.cost + self.engine.consume(self.problem.consumer, *size, plan.site);
        cheapest(plans, total).map(|position| (position, total(&plans[position])))
    }
}

/// Of equal plans the first stays, so that the result does not flicker.
fn keep(plans: &mut Vec<Candidate>, new: Candidate) {
    match plans.iter_mut().find(|old| old.site == new.site) {
        Some(old) if new.cost < old.cost => *old = new,
        Some(_) => {}
        None => plans.push(new),
    }
}

fn cheapest(plans: &[Candidate], cost: impl Fn(&Candidate) -> Cost) -> Option<usize> {
    (0..plans.len()).reduce(|best, next| if cost(&plans[next]) < cost(&plans[best]) { next } else { best })
}
