//! The joins that an engine makes of an order and its hints.

use itertools::Itertools;
use planner_core::plan::{JoinKind, JoinMode};
use planner_sql::edit::TableSet;

use super::cost::{Pricer, Scenario, Step, Subplan};
use super::graph::is_subset;
use super::tree::JoinTree;

/// All that an edit can say about a block's joins.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Arrangement {
    /// The items of `FROM`, by their written positions.
    pub order: Vec<usize>,
    /// The hint on each input, subqueries included.
    pub hints: Vec<Option<JoinMode>>,
}

impl Pricer<'_, '_> {
    /// The joins of a plan that the engine's own search has made.
    pub fn planned_steps(&self, tree: &JoinTree) -> Option<Vec<Step>> {
        let mut sets: Vec<_> = tree.inputs.iter().zip(0..).map(|(&id, at)| (id, 1 << at)).collect();
        let steps = tree.joins.iter().map(|&id| {
            let set = |input| sets.iter().find(|known| known.0 == input).map(|known| known.1);
            let (probe, build) = self.index.inputs(id).filter_map(set).collect_tuple()?;
            sets.push((id, probe | build));
            // A query that runs on one host moves nothing, and so is priced as it would be with broadcasts.
            let join = self.index.plan()[id].op.as_join()?;
            let mode = join.mode.or(join.kind.only_mode(true)).unwrap_or(JoinMode::Broadcast);
            Some(Step { probe, build, mode, is_hinted: false })
        });
        steps.collect()
    }

    /// The joins that the engine makes of an arrangement.
    pub fn follow(&self, arrangement: &Arrangement, scenario: Scenario) -> Option<Subplan> {
        let (order, hints) = (self.order_taken(arrangement), &arrangement.hints);
        let (&first, rest) = order.split_first()?;
        let start = self.item(first, hints, scenario)?;
        let add = |joined: Subplan, &item: &usize| {
            let first_hint = hints[first].filter(|_| item == rest[0]);
            self.add(&joined, &self.item(item, hints, scenario)?, [first_hint, hints[item]], hints, scenario)
        };
        self.with_subqueries(rest.iter().try_fold(start, add)?, hints, scenario)
    }

    /// In a run of inner joins without hints, an engine that goes by rules takes the first table that has a
    /// condition with those so far. A hint switches that off: `a, b, c` with a hint on `b` joins `a` to `b`, even
    /// if that is a cross join.
    fn order_taken(&self, Arrangement { order, hints }: &Arrangement) -> Vec<usize> {
        let is_free = |position: usize| {
            let item = order[position];
            self.rules.is_some()
                && position > 0
                && self.graph.inputs[item].own_join.is_none()
                && hints[item].is_none()
                && (position > 1 || hints[order[0]].is_none())
        };
        let (mut taken, mut set) = (order.clone(), 0);
        for position in 0..order.len() {
            let mut run = (position..order.len()).take_while(|&at| is_free(at));
            if let Some(next) = run.find(|&at| self.is_linked(set, 1 << taken[at], false)) {
                taken[position..=next].rotate_right(1);
            }
            set |= 1 << taken[position];
        }
        taken
    }

    /// An item of `FROM`, with the subqueries that the engine joins to it first.
    pub fn item(&self, item: usize, hints: &[Option<JoinMode>], scenario: Scenario) -> Option<Subplan> {
        let leaf = self.leaf(item).clone();
        let takes_subqueries = self.rules.is_some() && self.graph.inputs[item].own_join.is_none();
        if takes_subqueries { self.with_subqueries(leaf, hints, scenario) } else { Some(leaf) }
    }

    /// Joins an item on the right. `on_sides` has the hints on the two inputs.
    pub fn add(
        &self,
        left: &Subplan,
        right: &Subplan,
        on_sides: [Option<JoinMode>; 2],
        hints: &[Option<JoinMode>],
        scenario: Scenario,
    ) -> Option<Subplan> {
        let joined = self.engines_join(left, right, on_sides, scenario)?;
        let takes_subqueries = self.rules.is_some() || is_subset(self.items(), joined.set);
        if takes_subqueries { self.with_subqueries(joined, hints, scenario) } else { Some(joined) }
    }

    /// Joins each subquery that has all its tables. One that reads none waits for the last.
    fn with_subqueries(
        &self,
        mut joined: Subplan,
        hints: &[Option<JoinMode>],
        scenario: Scenario,
    ) -> Option<Subplan> {
        for (subquery, &hint) in hints.iter().enumerate().skip(self.binding.item_columns.len()) {
            let requires: TableSet =
                Some(self.graph.requires(subquery)).filter(|&set| set != 0).unwrap_or(self.items());
            if joined.set & 1 << subquery == 0 && is_subset(requires, joined.set) {
                joined = self.engines_join(&joined, self.leaf(subquery), [None, hint], scenario)?;
            }
        }
        Some(joined)
    }

    fn engines_join(
        &self,
        left: &Subplan,
        right: &Subplan,
        hints: [Option<JoinMode>; 2],
        scenario: Scenario,
    ) -> Option<Subplan> {
        use JoinMode::{Broadcast, Partitioned};
        if self.rules.is_none() {
            let modes =
                [Broadcast, Partitioned].into_iter().filter(|&mode| hints[1].is_none_or(|hint| hint == mode));
            let joins = modes.filter_map(|mode| self.join(left, right, mode, hints[1].is_some(), scenario));
            return joins.min_by(|a, b| a.cost.work.total_cmp(&b.cost.work));
        }
        let threshold = self.engine().hinting.broadcast_threshold as f64;
        let (join, sides) = (self.join_of(left.set, right.set)?, [left, right]);
        let may_broadcast = |&side: &usize| {
            let kind = if side == 1 { Some(join.kind) } else { join.kind.inverted() };
            kind.is_some_and(|kind: JoinKind| kind.allows(Broadcast, true))
        };
        let smaller = |is_wanted: &dyn Fn(usize) -> bool, is_hinted| {
            let wanted = [1, 0].into_iter().filter(may_broadcast).filter(|&side| is_wanted(side));
            let build = wanted.min_by(|&a, &b| sides[a].assumed_bytes.total_cmp(&sides[b].assumed_bytes))?;
            self.join(sides[1 - build], sides[build], Broadcast, is_hinted, scenario)
        };
        let partitioned = |is_hinted| self.join(left, right, Partitioned, is_hinted, scenario);
        smaller(&|side| hints[side] == Some(Broadcast), true)
            .or_else(|| hints.contains(&Some(Partitioned)).then(|| partitioned(true))?)
            .or_else(|| smaller(&|side| sides[side].assumed_bytes <= threshold, false))
            .or_else(|| partitioned(false))
            .or_else(|| smaller(&|_| true, false))
    }
}
