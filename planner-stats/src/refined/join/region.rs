//! The rows of any set of a run of inner joins' inputs, whatever the order in which they are joined.
//!
//! The figure is a product, kept as a sum of logarithms so that a thousand inputs do not overflow it:
//! the inputs' rows, one factor for each further member of a class of equal columns, one for the other
//! conditions, and corrections where two classes are not independent.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use planner_core::Column;
use planner_core::expr::Expr;
use planner_core::plan::RowRange;
use rustc_hash::FxHashMap;

use super::composite::redundancy;
use super::inner::InnerJoins;
use crate::refined::condition::conditions::Conditions;
use crate::refined::connected::connected;
use crate::refined::profile::MOST_LEAVES;
use crate::refined::rows::scope::Scope;
use crate::refined::shares::overlap::{chance_to_match, join};
use crate::refined::shares::values::Values;
use crate::refined::table::sample::Stretch;
use crate::refined::uncertainty::Uncertainty;
use crate::refined::{Context, whole_rows};

/// How many other members of a class are tried for a composite key with each member.
const NEIGHBOURS: usize = 8;

/// Answers for the sets of one run of inner joins.
#[derive(Debug, Default)]
pub struct Region {
    /// The leaves of each input, and the uncertainty of its rows; `None` if they are unknown.
    pub(crate) inputs: Vec<Option<(Range<usize>, Uncertainty)>>,
    /// Each class from its most concentrated member to its least.
    pub(crate) classes: Vec<Vec<Member>>,
    pub(crate) conditions: Option<Conditions>,
    leaves: Vec<Leaf>,
    /// Pairs of leaves that share several classes, with the logarithm of their redundancy, greatest first.
    composites: Vec<(usize, usize, f64)>,
    tangles: Vec<Tangle>,
    bridges: Vec<Bridge>,
    is_present: Vec<Cell<bool>>,
}

#[derive(Debug)]
struct Leaf {
    log_rows: f64,
    /// Its classes, and its place in each.
    seats: Vec<(usize, usize)>,
    /// The tangles whose first leaf to be present it may be.
    tangles: Vec<usize>,
}

#[derive(Debug)]
pub(crate) struct Member {
    pub leaf: usize,
    pub column: Column,
    pub values: Values,
    log_not_null: f64,
    /// The logarithm of the chance that it matches the one or two members at these places.
    links: RefCell<FxHashMap<(usize, Option<usize>), f64>>,
}

/// Conditions that test the same variables, and so are estimated together.
#[derive(Debug)]
struct Tangle {
    /// At most 64.
    leaves: Vec<usize>,
    /// Each condition's position, and its leaves as bits.
    conditions: Vec<(usize, u64)>,
    known: RefCell<FxHashMap<u64, f64>>,
}

/// A table that joins on several columns which all rise with its key, such as a calendar's day and week.
/// Each join keeps a stretch of it, and stretches are not independent: they overlap or they do not.
#[derive(Debug)]
struct Bridge {
    leaf: usize,
    own: Stretch,
    /// For each class, the other members' leaves and stretches.
    arms: Vec<Vec<(usize, Stretch)>>,
}

impl Region {
    pub(crate) fn new(context: Context<'_>, joins: &InnerJoins) -> Self {
        let scope = Scope::new(context, joins.leaves.iter().map(Rc::as_ref));
        let leaf = |rows: f64| Leaf { log_rows: rows.ln(), seats: Vec::new(), tangles: Vec::new() };
        let mut region = Self {
            leaves: joins.leaves.iter().map(|relation| leaf(relation.rows)).collect(),
            is_present: vec![Cell::new(false); joins.leaves.len()],
            ..Self::default()
        };
        for group in connected(joins.classes.iter()) {
            let columns = group.iter().flat_map(|&class| &joins.classes[class]).copied();
            region.add_class(&scope, joins, columns.sorted_unstable().dedup());
        }
        region.find_composites(context);
        region.find_bridges(&scope);
        region.add_conditions(&scope, joins);
        region
    }

    fn add_class(&mut self, scope: &Scope<'_>, joins: &InnerJoins, columns: impl Iterator<Item = Column>) {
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
                let log_not_null = (1.0 - values.distribution.nulls).max(1.0 / values.rows.max(1.0)).ln();
                let concentration = values.distribution.concentration();
                members.push((
                    concentration,
                    Member { leaf, column, values, log_not_null, links: RefCell::default() },
                ));
            }
        }
        members.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (place, (_, member)) in members.iter().enumerate() {
            self.leaves[member.leaf].seats.push((self.classes.len(), place));
        }
        self.classes.push(members.into_iter().map(|(_, member)| member).collect());
    }

    fn find_composites(&mut self, context: Context<'_>) {
        let mut shared = Vec::new();
        for class in &self.classes {
            let members = class.iter().filter(|member| self.leaves[member.leaf].seats.len() > 1);
            let members = members.sorted_unstable_by_key(|member| member.column).collect_vec();
            for (place, &a) in members.iter().enumerate() {
                let others = members[place + 1..].iter().take(NEIGHBOURS).filter(|b| a.leaf != b.leaf);
                shared.extend(others.map(|&b| if a.leaf < b.leaf { (a, b) } else { (b, a) }));
            }
        }
        let leaves = |(a, b): &(&Member, &Member)| (a.leaf, b.leaf);
        shared.sort_by_key(leaves);
        for pairs in shared.chunk_by(|a, b| leaves(a) == leaves(b)).filter(|pairs| pairs.len() > 1) {
            let chance =
                |a: &Member, b: &Member| chance_to_match(&a.values.distribution, &b.values.distribution);
            let columns = pairs.iter().map(|(a, b)| (a.column, b.column, chance(a, b))).collect_vec();
            let (a, b) = leaves(&pairs[0]);
            self.composites.push((a, b, redundancy(context, &columns).ln()));
        }
        self.composites.retain(|&(.., log)| log > 0.0);
        self.composites.sort_by(|a, b| b.2.total_cmp(&a.2));
    }

    fn find_bridges(&mut self, scope: &Scope<'_>) {
        for (position, leaf) in self.leaves.iter().enumerate().filter(|(_, leaf)| leaf.seats.len() > 1) {
            let rising = leaf.seats.iter().filter_map(|&(class, place)| {
                let column = self.classes[class][place].column;
                let (_, part) = scope.locate(column)?;
                let (sample, position) = part.source.sampled(column)?;
                sample.rises(position).then_some((part, sample, position, class))
            });
            let rising = rising
                .sorted_by_key(|(part, ..)| part.source.table().map(|(_, span)| span.start))
                .collect_vec();
            for arms in rising.chunk_by(|a, b| std::ptr::eq(a.0, b.0)).filter(|arms| arms.len() > 1) {
                let own = arms[0].0.selection.stretch.unwrap_or(arms[0].1.all());
                let arms = arms.iter().map(|&(_, sample, column, class)| {
                    let others = self.classes[class].iter().filter(|other| other.leaf != position);
                    others
                        .filter_map(|other| {
                            Some((other.leaf, sample.stretch(column, &other.values.distribution)?))
                        })
                        .collect()
                });
                self.bridges.push(Bridge { leaf: position, own, arms: arms.collect() });
            }
        }
    }

    fn add_conditions(&mut self, scope: &Scope<'_>, joins: &InnerJoins) {
        if joins.conditions.is_empty() {
            return;
        }
        let met = joins.leaves.iter().flat_map(|leaf| &leaf.conditions);
        let conditions = Conditions::new(scope, &joins.conditions, met);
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
                let conditions = placed.collect();
                leaves.iter().for_each(|&leaf| self.leaves[leaf].tangles.push(self.tangles.len()));
                self.tangles.push(Tangle { leaves, conditions, known: RefCell::default() });
            }
        }
        self.conditions = Some(conditions);
    }

    /// The rows of the inputs at these positions, joined on every condition among them.
    pub fn rows(&self, members: &[usize]) -> Option<f64> {
        let leaves = |&member: &usize| Some(self.inputs.get(member)?.as_ref()?.0.clone());
        let are_known = members.iter().all(|member| leaves(member).is_some());
        are_known.then(|| self.rows_of_leaves(members.iter().filter_map(leaves).flatten()))
    }

    /// Where the true rows of these inputs' join plausibly lie, if it is estimated at `rows`.
    pub fn range(&self, members: &[usize], rows: f64) -> RowRange {
        let input = |&member: &usize| Some(self.inputs.get(member)?.as_ref()?.1);
        let inputs = members.iter().map(|member| input(member).unwrap_or(Uncertainty::GUESS));
        inputs.reduce(|a, b| a.and(b).and(Uncertainty::FORMULA)).unwrap_or_default().around(rows)
    }

    pub(crate) fn rows_of_leaves(&self, leaves: impl Iterator<Item = usize> + Clone) -> f64 {
        leaves.clone().for_each(|leaf| self.is_present[leaf].set(true));
        let mut log =
            self.log_composites() + self.bridges.iter().map(|bridge| self.log_overlap(bridge)).sum::<f64>();
        for position in leaves.clone() {
            let leaf = &self.leaves[position];
            log += leaf.log_rows;
            log += leaf
                .seats
                .iter()
                .map(|&(class, place)| self.log_link(&self.classes[class], place))
                .sum::<f64>();
            log += leaf
                .tangles
                .iter()
                .map(|&tangle| self.log_tangle(&self.tangles[tangle], position))
                .sum::<f64>();
        }
        leaves.for_each(|leaf| self.is_present[leaf].set(false));
        if log == f64::NEG_INFINITY { 0.0 } else { whole_rows(log.exp().max(1.0)) }
    }

    /// Whether a default stands in for a statistic.
    pub(crate) fn is_guess(&self) -> bool {
        self.classes.iter().flatten().any(|member| member.values.distribution.guessed)
            || self
                .conditions
                .iter()
                .any(|conditions| (0..conditions.new.len()).any(|i| conditions.is_guess(i)))
    }

    fn has(&self, leaf: usize) -> bool {
        self.is_present[leaf].get()
    }

    /// Each member is matched once, with the members before it, however many equalities spell the class.
    fn log_link(&self, class: &[Member], place: usize) -> f64 {
        let member = &class[place];
        let mut earlier = (0..place).rev().filter(|&other| self.has(class[other].leaf));
        let Some(last) = earlier.next() else {
            let is_joined = class[place + 1..].iter().any(|other| self.has(other.leaf));
            return if is_joined { member.log_not_null } else { 0.0 };
        };
        // Where three meet, a value that is common in two is far more common in their join.
        let partners = (last, if class.len() <= MOST_LEAVES { earlier.next() } else { None });
        let log = *member.links.borrow_mut().entry(partners).or_insert_with(|| {
            let [before, own] = [&class[last], member].map(|member| &member.values.distribution);
            let joined = partners.1.and_then(|first| join(&class[first].values.distribution, before).shared);
            match chance_to_match(joined.as_ref().unwrap_or(before), own) {
                // Statistics may be out of date, so two inputs are always granted one match.
                0.0 => -(self.leaves[class[last].leaf].log_rows + self.leaves[member.leaf].log_rows).max(0.0),
                chance => chance.ln(),
            }
        });
        member.log_not_null + log
    }

    /// Only the pairs of a spanning forest count, since the others follow from them.
    fn log_composites(&self) -> f64 {
        let mut forest = None;
        let present = self.composites.iter().filter(|&&(a, b, _)| self.has(a) && self.has(b));
        let spanning = present.filter(|&&(a, b, _)| {
            forest.get_or_insert_with(|| UnionFind::new(self.leaves.len())).union(a, b)
        });
        spanning.map(|&(.., log)| log).sum()
    }

    fn log_overlap(&self, bridge: &Bridge) -> f64 {
        if !self.has(bridge.leaf) {
            return 0.0;
        }
        let (mut all, mut independent) = (bridge.own, 1.0);
        for arm in &bridge.arms {
            let present = arm.iter().filter(|&&(leaf, _)| self.has(leaf));
            let kept = present.fold(bridge.own, |kept, &(_, stretch)| kept.intersection(stretch));
            all = all.intersection(kept);
            independent *= kept.len() / bridge.own.len();
        }
        Some((all.len() / bridge.own.len() / independent).ln()).filter(|log| log.is_finite()).unwrap_or(0.0)
    }

    /// Counts a tangle at the first of its leaves that is present.
    fn log_tangle(&self, tangle: &Tangle, leaf: usize) -> f64 {
        let Some(conditions) = self.conditions.as_ref() else { return 0.0 };
        if tangle.leaves.iter().find(|&&other| self.has(other)) != Some(&leaf) {
            return 0.0;
        }
        let present: u64 = tangle.leaves.iter().positions(|&other| self.has(other)).map(|bit| 1 << bit).sum();
        *tangle.known.borrow_mut().entry(present).or_insert_with(|| {
            let applied = tangle.conditions.iter().filter(|&&(_, bits)| bits & !present == 0);
            let leaves = tangle.leaves.iter().filter(|&&other| self.has(other));
            let one_row = -leaves.map(|&other| self.leaves[other].log_rows).sum::<f64>().max(0.0);
            conditions.selectivity(applied.map(|&(position, _)| position)).ln().max(one_row)
        })
    }
}
