//! Moves each predicate to the lowest operator that may evaluate it.
//!
//! The originals move only by the rules of relational algebra, so the result never depends on the copies
//! that the value-transfer graph adds to scans and aggregates.

use itertools::Itertools;
use recursive::recursive;
use rustc_hash::{FxHashMap, FxHashSet};

use super::classes::EqualColumns;
use super::placed::Placed;
use super::simplify::constant_truth;
use super::transfer::{Transfer, has_window, partitions_all};
use super::types::EngineTypes;
use crate::columns::{Column, Origin};
use crate::engine::PlannerRules;
use crate::expr::{Effect, Expr, Function, Predicate};
use crate::logical::{InnerJoin, Join, Layout, Logical, QueryTree, Rel, RelId};
use crate::plan::{JoinKey, JoinKind};

pub(super) fn place_predicates(query: &mut QueryTree, layout: &Layout, rules: &PlannerRules) {
    let types = &EngineTypes::new(&query.columns);
    let transfer = Transfer::new(query, layout, types, rules.moves_predicates_cautiously);
    let mut pushdown =
        Pushdown { query, layout, rules, types, transfer, placed: Placed::default(), sources: Vec::new() };
    pushdown.push(query.root, Vec::new());
    let Pushdown { transfer, mut placed, sources, .. } = pushdown;
    for (predicate, within) in sources.into_iter().unique() {
        for (target, copy) in transfer.copies(query, &predicate, within) {
            placed.above(target).push(Predicate { expr: copy, as_written: Some(predicate.clone()) });
        }
    }
    placed.apply(query, types);
}

/// A predicate on its way down.
#[derive(Clone)]
struct Moving {
    predicate: Predicate,
    /// An equality that follows from a join above, and that nobody wrote.
    is_implied: bool,
    /// Whether it is from a `WHERE` or a `HAVING`, rather than an `ON`.
    is_filter: bool,
}

impl From<Expr> for Moving {
    fn from(expr: Expr) -> Self {
        Self { predicate: expr.into(), is_implied: false, is_filter: false }
    }
}

struct Pushdown<'a> {
    query: &'a QueryTree,
    layout: &'a Layout,
    rules: &'a PlannerRules,
    types: &'a EngineTypes,
    transfer: Transfer<'a>,
    placed: Placed,
    /// Predicates to copy, each with the only subtree that may take copies, if there is such a bound.
    sources: Vec<(Expr, Option<RelId>)>,
}

impl Pushdown<'_> {
    #[recursive]
    fn push(&mut self, id: RelId, mut moving: Vec<Moving>) {
        let Rel { op, inputs } = &self.query[id];
        moving.retain(|m| constant_truth(&m.predicate.expr) != Some(true));
        if self.is_empty(id, &moving) {
            return self.placed.replace(id, Logical::Empty(self.query.columns_of(id)));
        }
        match op {
            Logical::Filter(_) => {
                // A chain of filters is taken at once, so that each does not copy those above it.
                let (mut chain, mut below) = (vec![moving], id);
                while let Rel { op: Logical::Filter(predicates), inputs } = &self.query[below] {
                    let own = self.conjuncts(below, predicates.iter().map(|predicate| &predicate.expr), None);
                    chain.push(own.into_iter().map(|moving| Moving { is_filter: true, ..moving }).collect());
                    below = inputs[0];
                }
                self.push(below, chain.into_iter().rev().flatten().collect());
            }
            Logical::InnerJoin(run) => self.inner_join(id, run, moving),
            Logical::Join(join) => self.join(id, join, moving),
            Logical::Project(items) if !moving.is_empty() && !has_limit(self.query, id) => {
                let definitions: FxHashMap<Column, &Expr> =
                    items.iter().map(|i| (i.column, &i.value)).collect();
                let inside = self.split(id, moving, |_, m| {
                    rewritten(m, |column| Some((*definitions.get(&column)?).clone()))
                });
                for moved in inside.iter().filter(|moved| moved.predicate.as_written.is_some()) {
                    self.offer(id, &moved.predicate.expr, None);
                }
                self.push(inputs[0], inside);
            }
            Logical::Aggregate(_) => {
                self.repeat_above(id, &moving);
                let below = self.split(id, moving, |this, m| {
                    let source = |column| match this.query.columns.origin(column) {
                        Origin::Key(source @ Expr::Column(_)) => Some(source.clone()),
                        _ => None,
                    };
                    rewritten(m, source).filter(|m| this.is_worth_moving(id, m))
                });
                self.push(inputs[0], below);
            }
            Logical::Window(calls) => {
                self.repeat_above(id, &moving);
                let below = self.split(id, moving, |this, m| {
                    let stays = m.is_implied && this.rules.moves_predicates_cautiously;
                    let on_partitions =
                        m.predicate.expr.columns().iter().all(|&column| partitions_all(calls, column));
                    (on_partitions && !stays && this.is_worth_moving(id, m)).then(|| m.clone())
                });
                self.push(inputs[0], below);
            }
            Logical::Union { columns, operands, .. }
                if !inputs.iter().any(|&input| has_window(self.query, input)) =>
            {
                self.union(id, columns, operands, moving)
            }
            Logical::Custom(operator, adds)
                if operator.as_clause().is_some_and(|clause| clause.passes_filters) =>
            {
                let below = self.split(id, moving, |_, m| {
                    let read = m.predicate.expr.columns();
                    let is_on_input = !read.is_empty() && !read.iter().any(|column| adds.contains(column));
                    (is_on_input && m.predicate.expr.effect() < Effect::Unknown).then(|| m.clone())
                });
                self.push(inputs[0], below);
            }
            Logical::Sort(_) | Logical::Exchange(_) => self.push(inputs[0], moving),
            _ => {
                self.split(id, moving, |_, _| None);
                inputs.iter().for_each(|&input| self.push(input, Vec::new()));
            }
        }
    }

    /// Whether conditions leave no row of `id`, and it can be replaced. Its columns must keep their types, which an
    /// engine can be told only if we know them.
    fn is_empty(&self, id: RelId, conditions: &[Moving]) -> bool {
        let is_stored = |&column: &Column| self.query.columns.stored(column).is_some();
        is_false(conditions) && (!self.types.are_guessed() || self.query.columns_of(id).iter().all(is_stored))
    }

    fn union(&mut self, id: RelId, columns: &[Column], operands: &[Vec<Column>], moving: Vec<Moving>) {
        let (types, inputs) = (self.types, &self.query[id].inputs);
        let moving = self.split(id, moving, |_, m| {
            // An operand's value is cast to the union's type, which we must know.
            let is_known = |column: &Column| {
                let position = columns.binary_search(column).unwrap_or(0);
                !types.are_guessed()
                    || operands.iter().all(|operand| types.are_same(operand[position], operands[0][position]))
            };
            let expr = &m.predicate.expr;
            (expr.is_deterministic() && expr.columns().iter().all(is_known)).then(|| m.clone())
        });
        let into = |operand: &Vec<Column>| {
            let source = |column: Column| {
                Some(converted(*operand.get(columns.binary_search(&column).ok()?)?, column, types))
            };
            moving
                .iter()
                .map(|m| Moving { is_implied: false, predicate: substitute(&m.predicate, source), ..*m })
                .collect_vec()
        };
        let below = operands.iter().map(into).collect_vec();
        let constant = |column| match self.query.columns.origin(column) {
            Origin::View(value) => value.as_exact_value().cloned(),
            _ => None,
        };
        let rules_out =
            |m: &Moving| m.predicate.expr.evaluate_exactly(&constant).is_some_and(|it| it != true.into());
        let is_dead =
            below.iter().map(|moving| types.are_guessed() && moving.iter().any(rules_out)).collect_vec();
        let live = is_dead.iter().position(|is_dead| !is_dead);
        for (position, moving) in below.into_iter().enumerate() {
            // Such an operand is dropped later, so its columns' types are never asked for.
            if is_dead[position]
                && live.is_some_and(|live| types.are_within(&operands[position], &operands[live]))
            {
                self.placed.replace(inputs[position], Logical::Empty(operands[position].clone()));
            } else {
                self.push(inputs[position], moving);
            }
        }
    }

    /// Returns what `pass` lets through, and leaves the rest above `id`.
    fn split(
        &mut self,
        id: RelId,
        moving: Vec<Moving>,
        pass: impl Fn(&Self, &Moving) -> Option<Moving>,
    ) -> Vec<Moving> {
        let (mut passed, mut guards) = (Vec::new(), Guards::default());
        for moving in moving {
            match pass(self, &moving).filter(|_| !guards.hold(&moving)) {
                Some(moving) if moving.is_implied && compares_with_itself(&moving.predicate.expr) => {}
                Some(moving) => passed.push(moving),
                None => self.placed.above(id).push(guards.add(moving).predicate),
            }
        }
        passed
    }

    /// Impala does not count a condition as done by a scan if it can reach the padded side of an outer join. In
    /// `(SELECT y … GROUP BY y) g LEFT JOIN b ON g.y = b.y WHERE g.y = 1`, the aggregate tests `y = 1` again.
    fn repeat_above(&mut self, id: RelId, moving: &[Moving]) {
        for Moving { predicate, is_filter, .. } in moving {
            let may_repeat = *is_filter && self.rules.repeats_predicates_near_outer_joins;
            if may_repeat
                && predicate.expr.is_deterministic()
                && self.transfer.reaches_outer_joined(&predicate.expr)
            {
                self.placed.above(id).push(predicate.clone());
            }
        }
    }

    /// Impala leaves a predicate at an aggregate or an analytic unless one scan or aggregate below takes it over.
    fn is_worth_moving(&self, id: RelId, moving: &Moving) -> bool {
        let expr = &moving.predicate.expr;
        moving.is_implied || expr.is_deterministic() && self.transfer.arrives_whole(self.query, id, expr)
    }

    fn conjuncts<'e>(
        &mut self,
        id: RelId,
        conditions: impl Iterator<Item = &'e Expr>,
        within: Option<RelId>,
    ) -> Vec<Moving> {
        let conjuncts = conditions.flat_map(Expr::conjuncts);
        conjuncts.inspect(|conjunct| self.offer(id, conjunct, within)).map(Moving::from).collect()
    }

    fn offer(&mut self, id: RelId, predicate: &Expr, within: Option<RelId>) {
        if self.transfer.is_copyable(self.query, id, predicate) {
            self.sources.push((predicate.clone(), within));
        }
    }

    fn inner_join(&mut self, id: RelId, run: &InnerJoin, moving: Vec<Moving>) {
        let mut all = self.conjuncts(id, run.on.iter(), None);
        if self.is_empty(id, &all) {
            return self.placed.replace(id, Logical::Empty(self.query.columns_of(id)));
        }
        all.extend(moving);
        let (mut on, classes) = self.share_out(id, all, vec![Vec::new(); run.links.len()]);
        // A condition on one input that waits for its guard belongs to none of the joins, so it follows them all.
        let (layout, inputs) = (self.layout, &self.query[id].inputs);
        let guarded = on.extract_if(.., |condition| layout.sole_input(inputs, condition).is_some());
        self.placed.above(id).extend(guarded.map(Predicate::from));
        let classes = classes.members(&self.query.columns);
        self.placed
            .replace(id, Logical::InnerJoin(InnerJoin { links: run.links.clone(), on, classes, ..*run }));
    }

    /// Sends each condition on one input down that input, with the equalities that the others imply there.
    /// Returns the conditions on several inputs.
    fn share_out(
        &mut self,
        id: RelId,
        conditions: Vec<Moving>,
        mut below: Vec<Vec<Moving>>,
    ) -> (Vec<Expr>, EqualColumns) {
        let inputs = &self.query[id].inputs;
        let (mut on, mut classes) = (Vec::new(), EqualColumns::default());
        let mut guards = Guards::default();
        for moving in conditions {
            let expr = &moving.predicate.expr;
            if let Some(input) = self.layout.sole_input(inputs, expr).or(expr.is_constant().then_some(0))
                && !guards.hold(&moving)
            {
                below[input].push(moving);
                continue;
            }
            let pair =
                expr.as_column_equality().filter(|&(a, b)| self.transfer.class(a) == self.transfer.class(b));
            if let Some((a, b)) = pair {
                classes.add(self.transfer.class(a), a, b);
            }
            if !moving.is_implied || pair.is_none() {
                on.push(guards.add(moving).predicate.expr);
            }
        }
        for (input, a, b) in classes.within_inputs(|column| self.layout.input_of(inputs, column)) {
            below[input].push(Moving { is_implied: true, ..JoinKey::new(a, b).condition().into() });
        }
        inputs.iter().zip(below).for_each(|(&input, moving)| self.push(input, moving));
        (on, classes)
    }

    fn join(&mut self, id: RelId, join: &Join, moving: Vec<Moving>) {
        let inputs = &self.query[id].inputs;
        let mut below = self.through_join(id, join.kind, moving);
        let on = if join.kind.needs_match() {
            let own = self.conjuncts(id, join.on.iter(), None);
            let (mut on, _) = self.share_out(id, own, below);
            // The inputs now enforce the rest of each class, so one equality for it is enough.
            let mut connected = FxHashSet::default();
            on.retain(|condition| match condition.as_column_equality() {
                Some((a, b)) if self.transfer.class(a) == self.transfer.class(b) => {
                    connected.insert(self.transfer.class(a))
                }
                _ => true,
            });
            on
        } else {
            // Only the side whose unmatched rows are dropped can be filtered by the ON clause.
            let other_side =
                (join.kind != JoinKind::FullOuter).then_some(usize::from(!join.kind.keeps_right()));
            let mut on = Vec::new();
            for (position, conjunct) in join.on.iter().flat_map(Expr::conjuncts).enumerate() {
                if matches!(join.kind, JoinKind::LeftOuter | JoinKind::RightOuter) {
                    self.offer(id, &conjunct, other_side.map(|side| inputs[side]));
                }
                let is_not_in = position == 0 && join.kind == JoinKind::NullAwareLeftAnti;
                match self.layout.sole_input(inputs, &conjunct).filter(|&side| Some(side) == other_side) {
                    Some(side) if !is_not_in => below[side].push(conjunct.into()),
                    _ if constant_truth(&conjunct) == Some(true) => {}
                    _ => on.push(conjunct),
                }
            }
            inputs.iter().zip(below).for_each(|(&input, moving)| self.push(input, moving));
            on
        };
        self.placed.replace(id, Logical::Join(Join { on, ..*join }));
    }

    /// Sorts the predicates from above by the input that takes them. One on a padded side stays above the join.
    fn through_join(&mut self, id: RelId, kind: JoinKind, moving: Vec<Moving>) -> Vec<Vec<Moving>> {
        let inputs = &self.query[id].inputs;
        let (mut below, mut guards) = (vec![Vec::new(), Vec::new()], Guards::default());
        for moving in moving {
            let expr = &moving.predicate.expr;
            match self.layout.sole_input(inputs, expr).filter(|_| !guards.hold(&moving)) {
                Some(side) if ![kind.pads_left(), kind.pads_right()][side] => {
                    below[side].push(moving);
                    continue;
                }
                Some(side) if expr.effect() == Effect::None && expr.rejects_nulls(&|_| true) => {
                    let is_one_table =
                        self.layout.sole_owner(expr).is_some_and(|owner| !has_limit(self.query, owner));
                    below[side].extend(is_one_table.then(|| moving.clone()));
                }
                _ => {}
            }
            self.placed.above(id).push(guards.add(moving).predicate);
        }
        below
    }
}

/// The columns of the conditions that have stayed behind. A later one that can fail on them stays too: in
/// `a.v <> b.zero AND 1 / a.v > 2` the first is there to guard the second.
#[derive(Default)]
struct Guards(FxHashSet<Column>);

impl Guards {
    fn add(&mut self, staying: Moving) -> Moving {
        if staying.predicate.expr.as_column_equality().is_none() {
            staying.predicate.expr.for_each_column(&mut |column| _ = self.0.insert(column));
        }
        staying
    }

    fn hold(&self, moving: &Moving) -> bool {
        let expr = &moving.predicate.expr;
        expr.effect() > Effect::None && expr.columns().iter().any(|column| self.0.contains(column))
    }
}

fn is_false(conditions: &[Moving]) -> bool {
    conditions.iter().any(|m| constant_truth(&m.predicate.expr) == Some(false))
}

/// The predicate with each column replaced; `None` if one has no replacement or the result is unfit to move.
fn rewritten(moving: &Moving, source: impl Fn(Column) -> Option<Expr>) -> Option<Moving> {
    let mut movable = true;
    moving
        .predicate
        .expr
        .for_each_column(&mut |column| movable &= source(column).is_some_and(|e| e.is_deterministic()));
    let predicate = movable.then(|| substitute(&moving.predicate, source))?;
    let is_implied = moving.is_implied && predicate.as_written.is_none();
    // Each view of a stack may double it.
    const LARGEST_GROWTH: u32 = 10_000;
    let fits = predicate.expr.size() <= moving.predicate.expr.size().saturating_mul(3) / 2 + LARGEST_GROWTH;
    predicate.expr.clone().within_limits().ok().filter(|_| fits).map(|_| Moving {
        predicate,
        is_implied,
        ..*moving
    })
}

fn substitute(predicate: &Predicate, source: impl Fn(Column) -> Option<Expr>) -> Predicate {
    let mut loses_column = false;
    let expr = predicate
        .expr
        .replace_columns(|column| source(column).inspect(|e| loses_column |= e.as_column().is_none()));
    let as_written = predicate.as_written.clone().or_else(|| loses_column.then(|| predicate.expr.clone()));
    Predicate { expr, as_written }
}

/// An operand's column as the union's.
fn converted(source: Column, target: Column, types: &EngineTypes) -> Expr {
    let cast = || Expr::call(Function::Cast(target.data_type()), vec![source.into()]).ok();
    (!types.are_guessed() && !types.are_same(source, target)).then(cast).flatten().unwrap_or(source.into())
}

fn compares_with_itself(expr: &Expr) -> bool {
    expr.as_comparison().is_some_and(|(a, _, b)| a == b)
}

/// Whether `id` is an inline view with a LIMIT or an OFFSET.
fn has_limit(query: &QueryTree, id: RelId) -> bool {
    let Rel { op: Logical::Project(_), inputs } = &query[id] else { return false };
    matches!(query[inputs[0]].op, Logical::Limit { .. })
}
