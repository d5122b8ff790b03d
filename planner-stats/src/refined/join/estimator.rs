//! The cardinality of any subset of a multi-join's inputs, whatever the order in which they are joined.
//!
//! It is a product, kept as a sum of logarithms so that a thousand inputs do not overflow it. For
//! `a.k = b.k AND b.k = c.k AND a.x < c.y` the factors are:
//!
//! 1. the rows of `a`, `b` and `c`;
//! 2. two selectivities for the equivalence class `{a.k, b.k, c.k}`, even if the query also says `a.k = c.k`;
//! 3. the selectivity of `a.x < c.y`, in the subsets that have both `a` and `c`;
//! 4. the corrections of [`composite`](super::composite) and [`correlation`](super::correlation).

use std::cell::{Cell, OnceCell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use planner_core::Column;
use planner_core::expr::Expr;
use planner_core::plan::RowRange;
use rustc_hash::FxHashMap;

use super::composite::correlation_factor;
use super::correlation::{Correction, Correlations};
use super::multi_join::MultiJoin;
use crate::refined::connected::connected;
use crate::refined::histogram::overlap::{join, join_selectivity};
use crate::refined::histogram::values::ColumnValues;
use crate::refined::node_stats::MAX_LEAVES;
use crate::refined::predicate::conjuncts::Conjuncts;
use crate::refined::relation::scope::Scope;
use crate::refined::uncertainty::Uncertainty;
use crate::refined::{Context, round_rows};

/// How many other members of a class are tried for a composite key with each member.
const MAX_NEIGHBOURS: usize = 8;

/// Estimates any subset of the inputs of adjacent inner joins, with one figure for each subset, as dynamic
/// programming needs.
#[derive(Debug, Default)]
pub struct JoinEstimator {
    /// The leaves of each input, and the uncertainty of its rows; `None` if they are unknown.
    pub(crate) inputs: Vec<Option<(Range<usize>, Uncertainty)>>,
    /// The equivalence classes, each by descending self-join selectivity.
    pub(crate) classes: Vec<Vec<Member>>,
    pub(crate) conditions: Option<Conjuncts>,
    leaves: Vec<Leaf>,
    /// Pairs of leaves that share several classes, with the logarithm of their correlation factor, greatest first.
    composite_keys: Vec<(usize, usize, f64)>,
    predicate_groups: Vec<PredicateGroup>,
    correlations: Correlations,
    is_present: Vec<Cell<bool>>,
}

#[derive(Debug, Default)]
struct Leaf {
    log_rows: f64,
    /// Whether the NDV of one of its join columns is unknown.
    has_guessed_key: bool,
    /// The equivalence classes that it has a column in, and that column's position in each.
    memberships: Vec<(usize, usize)>,
    /// The classes of two columns in which its own is the second: the other leaf, the class, and the logarithm of its
    /// selectivity. Most classes are such, and are not among `memberships` once all are known.
    edges: Vec<(usize, usize, OnceCell<f64>)>,
    /// The groups that have a predicate on it. `a.x < b.y` is listed under both `a` and `b`.
    predicate_groups: Vec<usize>,
}

#[derive(Debug)]
pub(crate) struct Member {
    pub leaf: usize,
    pub column: Column,
    pub values: ColumnValues,
    log_not_null: f64,
    /// See [`ColumnValues::unseen_skew`]. None is assumed for a part of a composite key.
    unseen_skew: Cell<f64>,
    /// The logarithm of its selectivity against the join of the one or two members at these positions.
    selectivities: RefCell<FxHashMap<(usize, Option<usize>), f64>>,
}

/// Predicates that share a column, such as `a.x = 1 OR b.y = 1` and `a.x = 2 OR c.z = 2`. They are not independent,
/// so those that apply to a subset get one selectivity together.
#[derive(Debug)]
struct PredicateGroup {
    /// The leaves that they read; at most 64.
    leaves: Vec<usize>,
    /// Each predicate's position, and its leaves as bits.
    conditions: Vec<(usize, u64)>,
    is_guess: bool,
    /// The logarithm of the selectivity, by the leaves that are present.
    known: RefCell<FxHashMap<u64, f64>>,
}

impl JoinEstimator {
    pub(crate) fn new(context: Context<'_>, joins: &MultiJoin) -> Self {
        let scope = Scope::new(context, joins.leaves.iter().map(Rc::as_ref));
        let leaf = |rows: f64| Leaf { log_rows: rows.ln(), ..Leaf::default() };
        let mut estimator = Self {
            leaves: joins.leaves.iter().map(|relation| leaf(relation.rows)).collect(),
            is_present: vec![Cell::new(false); joins.leaves.len()],
            ..Self::default()
        };
        for group in connected(joins.classes.iter()) {
            let columns = group.iter().flat_map(|&class| &joins.classes[class]).copied();
            estimator.add_class(&scope, joins, columns.sorted_unstable().dedup());
        }
        estimator.find_composite_keys(context);
        for Leaf { memberships, edges, .. } in &mut estimator.leaves {
            let classes = &estimator.classes;
            let pairs = memberships.extract_if(.., |&mut (class, _)| classes[class].len() == 2);
            let seconds = pairs.filter(|&(_, place)| place == 1);
            edges.extend(seconds.map(|(class, _)| (classes[class][0].leaf, class, OnceCell::new())));
        }
        estimator.correlations = Correlations::new(&joins.leaves, &estimator.classes, context.sample_joins);
        estimator.add_conditions(&scope, joins);
        estimator
    }

    fn add_class(&mut self, scope: &Scope<'_>, joins: &MultiJoin, columns: impl Iterator<Item = Column>) {
        let mut members: Vec<(f64, Member)> = Vec::new();
        let owned = columns.map(|column| (column, scope.owner(column))).collect_vec();
        // A view's constant does not show its input, which is one that has no other member.
        let spare = || (0..self.leaves.len()).find(|&leaf| owned.iter().all(|member| member.1 != Some(leaf)));
        for &(column, owner) in &owned {
            let Some(leaf) = owner.or_else(spare) else { continue };
            let is_counted = |(_, old): &(f64, Member)| {
                old.leaf == leaf && joins.leaves[leaf].are_equal(old.column, column)
            };
            if !members.iter().any(is_counted) {
                let values = scope.values(&column.into());
                let log_not_null = (1.0 - values.histogram.nulls).max(1.0 / values.rows.max(1.0)).ln();
                let self_join_selectivity = values.histogram.self_join_selectivity();
                let (unseen_skew, selectivities) = (values.unseen_skew().into(), RefCell::default());
                members.push((
                    self_join_selectivity,
                    Member { leaf, column, values, log_not_null, unseen_skew, selectivities },
                ));
            }
        }
        members.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (place, (_, member)) in members.iter().enumerate() {
            let leaf = &mut self.leaves[member.leaf];
            leaf.memberships.push((self.classes.len(), place));
            leaf.has_guessed_key |= member.values.histogram.is_ndv_guess;
        }
        self.classes.push(members.into_iter().map(|(_, member)| member).collect());
    }

    fn find_composite_keys(&mut self, context: Context<'_>) {
        let mut shared = Vec::new();
        for class in &self.classes {
            let members = class.iter().filter(|member| self.leaves[member.leaf].memberships.len() > 1);
            let members = members.sorted_unstable_by_key(|member| member.column).collect_vec();
            for (place, &a) in members.iter().enumerate() {
                let others = members[place + 1..].iter().take(MAX_NEIGHBOURS).filter(|b| a.leaf != b.leaf);
                shared.extend(others.map(|&b| if a.leaf < b.leaf { (a, b) } else { (b, a) }));
            }
        }
        let leaves = |(a, b): &(&Member, &Member)| (a.leaf, b.leaf);
        shared.sort_by_key(leaves);
        for pairs in shared.chunk_by(|a, b| leaves(a) == leaves(b)).filter(|pairs| pairs.len() > 1) {
            let selectivity =
                |a: &Member, b: &Member| join_selectivity(&a.values.histogram, &b.values.histogram);
            let columns = pairs.iter().map(|(a, b)| (a.column, b.column, selectivity(a, b))).collect_vec();
            pairs.iter().flat_map(|&(a, b)| [a, b]).for_each(|member| member.unseen_skew.set(0.0));
            let (a, b) = leaves(&pairs[0]);
            self.composite_keys.push((a, b, correlation_factor(context, &columns).ln()));
        }
        self.composite_keys.retain(|&(.., log)| log > 0.0);
        self.composite_keys.sort_by(|a, b| b.2.total_cmp(&a.2));
    }

    fn add_conditions(&mut self, scope: &Scope<'_>, joins: &MultiJoin) {
        if joins.conditions.is_empty() {
            return;
        }
        let applied = joins.leaves.iter().flat_map(|leaf| &leaf.conditions);
        let conditions = Conjuncts::new(scope, &joins.conditions, applied);
        let leaves_of = |condition: &Expr| {
            let leaves = scope.underlying(condition).into_iter().map(|column| scope.owner(column));
            leaves
                .sorted_unstable()
                .dedup()
                .take(u64::BITS as usize)
                .collect::<Option<Vec<usize>>>()
                .unwrap_or_default()
        };
        let read = joins.conditions.iter().map(leaves_of).collect_vec();
        let all_of = |group: &[usize]| {
            group.iter().flat_map(|&i| &read[i]).copied().sorted_unstable().dedup().collect_vec()
        };
        for group in connected(conditions.new.iter().map(|formula| formula.variables())) {
            let size = if all_of(&group).len() <= u64::BITS as usize { group.len() } else { 1 };
            for group in group.chunks(size) {
                let leaves = all_of(group);
                let bits = |position: usize| {
                    leaves.iter().positions(|leaf| read[position].contains(leaf)).map(|bit| 1 << bit).sum()
                };
                let placed =
                    group.iter().map(|&position| (position, bits(position))).filter(|&(_, bits)| bits != 0);
                let is_guess = group.iter().any(|&position| conditions.is_guess(position));
                let conditions = placed.collect();
                leaves
                    .iter()
                    .for_each(|&leaf| self.leaves[leaf].predicate_groups.push(self.predicate_groups.len()));
                self.predicate_groups.push(PredicateGroup {
                    leaves,
                    conditions,
                    is_guess,
                    known: RefCell::default(),
                });
            }
        }
        self.conditions = Some(conditions);
    }

    /// The rows of the inputs at these positions, joined on every predicate among them.
    pub fn rows(&self, members: &[usize]) -> Option<f64> {
        let leaves = |&member: &usize| Some(self.inputs.get(member)?.as_ref()?.0.clone());
        let are_known = members.iter().all(|member| leaves(member).is_some());
        are_known.then(|| self.rows_of_leaves(members.iter().filter_map(leaves).flatten()))
    }

    /// Where the true rows of these inputs' join plausibly lie, if it is estimated at `rows`.
    pub fn range(&self, members: &[usize], rows: f64) -> RowRange {
        let input = |&member: &usize| Some(self.inputs.get(member)?.as_ref()?.1);
        let inputs = members.iter().map(|member| input(member).unwrap_or(Uncertainty::GUESS));
        let leaves = members.iter().filter_map(|&member| Some(self.inputs.get(member)?.as_ref()?.0.clone()));
        inputs.fold(self.uncertainty(leaves.flatten()), Uncertainty::and).around(rows)
    }

    /// The uncertainty of these leaves' join, beyond that of their own rows.
    pub(crate) fn uncertainty(&self, leaves: impl Iterator<Item = usize> + Clone) -> Uncertainty {
        let Correction { uncertainty, joins, .. } = self.correction(leaves.clone());
        let mut all = uncertainty.and(Uncertainty::FORMULA.times(leaves.clone().skip(1 + joins).count()));
        if leaves.clone().any(|leaf| self.leaves[leaf].has_guessed_key) {
            all = all.and(Uncertainty::GUESS);
        }
        leaves.clone().for_each(|leaf| self.is_present[leaf].set(true));
        for leaf in leaves.clone() {
            for group in self.leaves[leaf].predicate_groups.iter().map(|&it| &self.predicate_groups[it]) {
                if group.leaves[0] == leaf && group.leaves.iter().all(|&other| self.has(other)) {
                    all = all.and(Uncertainty::of_formula(group.is_guess));
                }
            }
        }
        leaves.for_each(|leaf| self.is_present[leaf].set(false));
        all
    }

    pub(crate) fn rows_of_leaves(&self, leaves: impl Iterator<Item = usize> + Clone) -> f64 {
        let log = self.log_formula(leaves.clone(), true) + self.correction(leaves).log;
        if log == f64::NEG_INFINITY { 0.0 } else { round_rows(log.exp().max(1.0)) }
    }

    fn correction(&self, leaves: impl Iterator<Item = usize>) -> Correction {
        self.correlations.of_leaves(leaves, &|leaves| self.log_formula(leaves.iter().copied(), false))
    }

    /// The logarithm of the rows if the tables are independent, with the equalities alone or with all predicates.
    fn log_formula(&self, leaves: impl Iterator<Item = usize> + Clone, with_predicates: bool) -> f64 {
        leaves.clone().for_each(|leaf| self.is_present[leaf].set(true));
        let mut log = self.log_composite_keys();
        for position in leaves.clone() {
            let leaf = &self.leaves[position];
            log += leaf.log_rows;
            for (_, class, known) in leaf.edges.iter().filter(|edge| self.has(edge.0)) {
                let class = &self.classes[*class];
                log += known.get_or_init(|| self.log_equality(class, 0) + self.log_equality(class, 1));
            }
            for &(class, place) in &leaf.memberships {
                log += self.log_equality(&self.classes[class], place);
            }
            for &group in leaf.predicate_groups.iter().filter(|_| with_predicates) {
                log += self.log_predicates(&self.predicate_groups[group], position);
            }
        }
        leaves.for_each(|leaf| self.is_present[leaf].set(false));
        log
    }

    /// Whether a default stands in for a statistic.
    pub(crate) fn is_guess(&self) -> bool {
        self.leaves.iter().any(|leaf| leaf.has_guessed_key)
            || self
                .conditions
                .iter()
                .any(|conditions| (0..conditions.new.len()).any(|i| conditions.is_guess(i)))
    }

    fn has(&self, leaf: usize) -> bool {
        self.is_present[leaf].get()
    }

    /// Each member is matched once, with the members before it, however many equalities spell the class.
    fn log_equality(&self, class: &[Member], place: usize) -> f64 {
        let member = &class[place];
        let mut earlier = (0..place).rev().filter(|&other| self.has(class[other].leaf));
        let Some(last) = earlier.next() else {
            let is_joined = class[place + 1..].iter().any(|other| self.has(other.leaf));
            return if is_joined { member.log_not_null } else { 0.0 };
        };
        // Where three meet, a value that is common in two is far more common in their join.
        let partners = (last, if class.len() <= MAX_LEAVES { earlier.next() } else { None });
        let log = *member.selectivities.borrow_mut().entry(partners).or_insert_with(|| {
            let [before, own] = [&class[last], member].map(|member| &member.values.histogram);
            let joined = partners.1.and_then(|first| join(&class[first].values.histogram, before).shared);
            match join_selectivity(joined.as_ref().unwrap_or(before), own) {
                // Statistics may be out of date, so two inputs are always granted one match.
                0.0 => -(self.leaves[class[last].leaf].log_rows + self.leaves[member.leaf].log_rows).max(0.0),
                selectivity => selectivity.ln(),
            }
        });
        member.log_not_null + log + self.log_unseen_skew(class, place)
    }

    /// A key that is busy in one table is taken to be busy in all. Two tables with many rows for each key then have
    /// twice the pairs that even keys would give, and three have 2 × 3 times the triples.
    fn log_unseen_skew(&self, class: &[Member], place: usize) -> f64 {
        let own = class[place].unseen_skew.get();
        let earlier = class[..place].iter().rev().take(MAX_NEIGHBOURS).filter(|other| self.has(other.leaf));
        if own == 0.0 { 0.0 } else { (own * earlier.map(|it| it.unseen_skew.get()).sum::<f64>()).ln_1p() }
    }

    /// Only the pairs of a spanning forest count: if `a` matches `b` on a composite key and `b` matches `c`, `a`
    /// matches `c`.
    fn log_composite_keys(&self) -> f64 {
        let mut forest = None;
        let present = self.composite_keys.iter().filter(|&&(a, b, _)| self.has(a) && self.has(b));
        let spanning = present.filter(|&&(a, b, _)| {
            forest.get_or_insert_with(|| UnionFind::new(self.leaves.len())).union(a, b)
        });
        spanning.map(|&(.., log)| log).sum()
    }

    /// The selectivity of the group's predicates whose leaves are all present. Only the first present leaf returns
    /// it, so that it counts once.
    fn log_predicates(&self, group: &PredicateGroup, leaf: usize) -> f64 {
        let Some(conditions) = self.conditions.as_ref() else { return 0.0 };
        if group.leaves.iter().find(|&&other| self.has(other)) != Some(&leaf) {
            return 0.0;
        }
        let present: u64 = group.leaves.iter().positions(|&other| self.has(other)).map(|bit| 1 << bit).sum();
        *group.known.borrow_mut().entry(present).or_insert_with(|| {
            let applied = group.conditions.iter().filter(|&&(_, bits)| bits & !present == 0);
            let leaves = group.leaves.iter().filter(|&&other| self.has(other));
            let one_row = -leaves.map(|&other| self.leaves[other].log_rows).sum::<f64>().max(0.0);
            conditions.selectivity(applied.map(|&(position, _)| position)).ln().max(one_row)
        })
    }
}
