//! The cheapest arrangement of a block: dynamic programming over the left-deep orders that its text allows.

use itertools::Itertools;
use planner_core::plan::{JoinKind, JoinMode};

use super::cost::{Cost, Pricer, Scenario, Subplan};
use super::follow::Arrangement;
use super::graph::members;

/// The joins that are tried for one block, roughly. Past it, each step keeps only its most promising subplans.
const BUDGET: usize = 4096;
const MIN_BEAM: usize = 4;
const HINTS: [Option<JoinMode>; 3] = [None, Some(JoinMode::Broadcast), Some(JoinMode::Partitioned)];

#[derive(Clone, Copy)]
pub(super) struct Search<'a, 'p, 's> {
    pub pricer: &'a Pricer<'p, 's>,
    pub written: &'a Arrangement,
    /// The inputs whose hint can be changed.
    pub is_hintable: &'a [bool],
    pub scenario: Scenario,
    pub may_reorder: bool,
    /// Whether a risky broadcast or lost pruning counts against a plan. It does not when we ask what they cost us.
    pub is_guarded: bool,
    /// The work that a hint or a move must save.
    pub price_of_change: f64,
}

/// The first items of an arrangement.
#[derive(Clone)]
struct Prefix {
    arrangement: Arrangement,
    subplan: Subplan,
    changes: u32,
}

/// Lower is better: hazards first, and then work.
type Rank = ([u32; 3], f64);

fn better(a: &Rank, b: &Rank) -> std::cmp::Ordering {
    a.0.cmp(&b.0).then(a.1.total_cmp(&b.1))
}

impl Search<'_, '_, '_> {
    /// The best arrangement, with its work.
    pub fn run(&self) -> Option<(Arrangement, f64)> {
        let mut best = self.with_subquery_hints(self.written.hints.clone())?;
        let items = self.written.order.len();
        let subqueries = (items..self.written.hints.len()).filter(|&at| self.is_hintable[at]);
        for (subquery, hint) in
            subqueries.cartesian_product(HINTS).filter(|&(at, hint)| hint != self.written.hints[at])
        {
            let mut hints = [&self.written.hints[..items], &best.0.arrangement.hints[items..]].concat();
            hints[subquery] = hint;
            let other = self.with_subquery_hints(hints).filter(|other| better(&other.1, &best.1).is_lt());
            best = other.unwrap_or(best);
        }
        Some((best.0.arrangement, best.0.subplan.cost.work))
    }

    fn with_subquery_hints(&self, hints: Vec<Option<JoinMode>>) -> Option<(Prefix, Rank)> {
        let count = self.written.order.len();
        let changes = hints.iter().zip(&self.written.hints).filter(|(a, b)| a != b).count() as u32;
        if count == 1 {
            let arrangement = Arrangement { order: vec![0], hints };
            let subplan = self.pricer.follow(&arrangement, self.scenario)?;
            let rank = self.rank(self.pricer.finish(&subplan, self.scenario), changes);
            return Some((Prefix { arrangement, subplan, changes }, rank));
        }
        let items: Vec<Subplan> =
            (0..count).map(|item| self.pricer.item(item, &hints, self.scenario)).collect::<Option<_>>()?;
        let mut prefixes = Vec::new();
        for item in (0..count).filter(|&item| self.may_follow(0, item)) {
            for hint in self.hints_for(item, true) {
                let mut arrangement = Arrangement { order: vec![item], hints: hints.clone() };
                arrangement.hints[item] = hint;
                let changes = changes + u32::from(item != 0) + u32::from(hint != self.written.hints[item]);
                prefixes.push(Prefix { arrangement, subplan: items[item].clone(), changes });
            }
        }
        for _ in 1..count {
            let longer = prefixes.iter().flat_map(|prefix| self.extensions(prefix, &items));
            let ranked =
                longer.map(|prefix| (self.outlook(&prefix), prefix)).sorted_by(|a, b| better(&a.0, &b.0));
            prefixes = Vec::new();
            for (_, prefix) in ranked {
                let is_alike = |kept: &Prefix| {
                    let (a, b) = (&kept.subplan, &prefix.subplan);
                    (a.set, a.hosts, a.has_shuffle, &a.distribution)
                        == (b.set, b.hosts, b.has_shuffle, &b.distribution)
                };
                if prefixes.len() < (BUDGET / (count * count)).max(MIN_BEAM) && !prefixes.iter().any(is_alike)
                {
                    prefixes.push(prefix);
                }
            }
        }
        let rank =
            |prefix: &Prefix| self.rank(self.pricer.finish(&prefix.subplan, self.scenario), prefix.changes);
        prefixes
            .into_iter()
            .map(|prefix| (rank(&prefix), prefix))
            .min_by(|a, b| better(&a.0, &b.0))
            .map(|(a, b)| (b, a))
    }

    fn extensions(&self, prefix: &Prefix, items: &[Subplan]) -> Vec<Prefix> {
        let pricer = self.pricer;
        let placed = prefix.subplan.set & pricer.items();
        let allowed =
            members(pricer.items() & !placed).filter(|&item| self.may_follow(placed, item)).collect_vec();
        // Of the cross joins, only the one that comes next in the text is tried.
        let is_linked = |&item: &usize| {
            item == allowed[0]
                || pricer.graph.join(placed, 1 << item).is_some_and(|(join, _)| !join.keys.is_empty())
        };
        let choices = allowed.iter().copied().filter(is_linked);
        let choices =
            choices.flat_map(|item| self.hints_for(item, false).into_iter().map(move |hint| (item, hint)));
        choices.filter_map(|(item, hint)| self.extend(prefix, item, &items[item], hint)).collect()
    }

    /// The prefix with one more item; `None` if the engine would pass over a hint.
    fn extend(
        &self,
        prefix: &Prefix,
        item: usize,
        right: &Subplan,
        mut hint: Option<JoinMode>,
    ) -> Option<Prefix> {
        let (pricer, left, Arrangement { order, hints }) =
            (self.pricer, &prefix.subplan, &prefix.arrangement);
        let first_hint = hints[order[0]].filter(|_| order.len() == 1);
        let subplan = pricer.add(left, right, [first_hint, hint], hints, self.scenario)?;
        let step = subplan.steps.iter().find(|step| step.probe | step.build == left.set | right.set)?;
        let is_obeyed = |hint: Option<JoinMode>, side: &Subplan| {
            hint.is_none_or(|mode| {
                step.is_hinted && mode == step.mode && (mode != JoinMode::Broadcast || step.build == side.set)
            })
        };
        if !is_obeyed(first_hint, left) || !is_obeyed(hint, right) {
            return None;
        }
        let join = pricer.join_of(step.probe, step.build)?;
        if pricer.rules.is_none() && join.kind.only_mode(!join.keys.is_empty()).is_some() {
            hint = None;
        }
        let mut arrangement = prefix.arrangement.clone();
        arrangement.order.push(item);
        arrangement.hints[item] = hint;
        let is_moved = item.checked_sub(1) != order.last().copied();
        let changes = prefix.changes + u32::from(is_moved) + u32::from(hint != self.written.hints[item]);
        Some(Prefix { arrangement, subplan, changes })
    }

    fn may_follow(&self, placed: u64, item: usize) -> bool {
        let own_join = self.pricer.graph.inputs[item].own_join.as_ref();
        let has_its_tables = own_join.is_none_or(|own| placed != 0 && own.requires & !placed == 0);
        let is_written = item == placed.count_ones() as usize && placed == (1 << item) - 1;
        is_written || self.may_reorder && has_its_tables && self.pricer.binding.may_follow(placed, item)
    }

    /// An engine that goes by rules needs a hint only where they choose badly. Any other is told each mode, as it
    /// would choose by its own estimates.
    fn hints_for(&self, item: usize, is_first: bool) -> Vec<Option<JoinMode>> {
        let written = self.written.hints[item];
        match (&self.pricer.rules, is_first) {
            _ if !self.is_hintable[item] => vec![written],
            (Some(_), _) => [written].into_iter().chain(HINTS).unique().collect(),
            (None, true) => vec![None],
            (None, false) => vec![Some(JoinMode::Partitioned), Some(JoinMode::Broadcast)],
        }
    }

    fn rank(&self, cost: Cost, changes: u32) -> Rank {
        let guarded = if self.is_guarded { cost.risks + cost.lost_pruning } else { 0 };
        ([cost.failures, guarded, cost.nested_loops], cost.work + f64::from(changes) * self.price_of_change)
    }

    /// Prefixes of different tables are compared as if all that is still to be joined were then shuffled.
    fn outlook(&self, prefix: &Prefix) -> Rank {
        let pricer = self.pricer;
        let waiting = members(pricer.items() & !prefix.subplan.set).map(|item| 1 << item).collect_vec();
        let own = (!waiting.is_empty()).then_some(prefix.subplan.set);
        let bytes: f64 =
            waiting.into_iter().chain(own).map(|set| pricer.size(set, 0, self.scenario).bytes).sum();
        let (hazards, work) = self.rank(prefix.subplan.cost, prefix.changes);
        (hazards, work + bytes * pricer.engine().costs.shuffled_byte / f64::from(pricer.settings.hosts))
    }
}

/// Whether the join of a subquery is one that an engine runs as planned, and so one that a hint in it can steer.
pub(super) fn takes_hint(kind: JoinKind) -> bool {
    matches!(kind, JoinKind::LeftSemi | JoinKind::LeftAnti)
}
