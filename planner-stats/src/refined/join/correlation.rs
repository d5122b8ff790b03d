//! Corrects the join formula for correlation across tables, by joining their samples.
//!
//! The formula takes a filter on one table to be independent of how many partners a row has in another. But if the
//! 1% of users with `reputation > 1000` wrote half of all posts, it expects 1% of the posts and is off by 50×. The
//! samples' join finds half, and the ratio of the two is the *correction* of that set of tables.
//!
//! Samples thin out with each filter. A set that they say too little about takes the correction of the set with
//! one table less, times that of the join which adds that table.

use std::cell::RefCell;
use std::rc::Rc;

use itertools::Itertools;
use planner_core::Column;
use rustc_hash::FxHashMap;

use super::estimator::Member;
use super::sample_join::{Bits, SampleJoin, SampledTable, ones};
use crate::refined::node_stats::MAX_LEAVES;
use crate::refined::relation::Relation;
use crate::refined::table::sample_estimate::SampleEstimate;
use crate::refined::uncertainty::Uncertainty;

/// A set's samples are not joined if those of the set with one table less have a greater relative error.
const MAX_RELATIVE_ERROR: f64 = 0.5;
/// About the most sets of one multi-join whose samples are joined. It decides how many tables such a set may have.
const MAX_SETS: f64 = 1000.0;

/// A join of filtered tables: each one's rows as bits, and its join columns with the least column equal to each.
type JoinSignature = Vec<(u64, Column, Column)>;

/// The joins that have been measured for one plan. Its nodes ask again for those that the search asked for.
pub(crate) type SampleJoinCache = Rc<RefCell<FxHashMap<JoinSignature, Option<SampleEstimate>>>>;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Correction {
    /// The logarithm of the factor.
    pub log: f64,
    /// The uncertainty of the corrected rows, beyond that of the inputs'.
    pub uncertainty: Uncertainty,
    /// How many joins it covers.
    pub joins: usize,
    is_too_sparse: bool,
}

impl Correction {
    fn and(self, other: Self) -> Self {
        Self {
            log: self.log + other.log,
            uncertainty: self.uncertainty.and(other.uncertainty),
            joins: self.joins + other.joins,
            is_too_sparse: self.is_too_sparse || other.is_too_sparse,
        }
    }
}

/// The logarithm of the rows that the formula gives for some leaves.
type Formula<'a> = &'a dyn Fn(&[usize]) -> f64;

#[derive(Debug, Default)]
pub(super) struct Correlations {
    join: SampleJoin,
    /// For each leaf of the multi-join, its bit among the sampled tables, or none.
    bits: Vec<Bits>,
    /// For each sampled table, those that it shares a class with.
    neighbours: Vec<Bits>,
    max_tables: u32,
    sample_joins: SampleJoinCache,
    known: RefCell<FxHashMap<Bits, Correction>>,
}

impl Correlations {
    pub fn new(leaves: &[Rc<Relation>], classes: &[Vec<Member>], sample_joins: &SampleJoinCache) -> Self {
        if leaves.len() > MAX_LEAVES || classes.len() > Bits::BITS as usize {
            return Self::default();
        }
        let mut columns = vec![Some(Vec::new()); leaves.len()];
        for (class, members) in classes.iter().enumerate() {
            // A string that is compared with a number or a date is cast first, so its hash would match nothing.
            let are_comparable = members.iter().map(|it| it.column.data_type().is_text()).all_equal();
            for member in members {
                columns[member.leaf].take_if(|_| !are_comparable);
                columns[member.leaf].iter_mut().for_each(|own| own.push((class, member.column)));
            }
        }
        let tables = columns
            .into_iter()
            .enumerate()
            .filter_map(|(leaf, own)| SampledTable::new(leaf, &leaves[leaf], own?));
        let mut join = SampleJoin::default();
        // The order decides which table is the one less, so it must not follow the query's text.
        join.tables = tables.sorted_by(|a, b| b.rows.total_cmp(&a.rows)).collect();
        let mut bits = vec![0; leaves.len()];
        join.tables.iter().enumerate().for_each(|(bit, table)| bits[table.leaf] = 1 << bit);
        let adjacent = |own: &SampledTable| {
            join.tables.iter().positions(|other| other.classes & own.classes != 0).map(|bit| 1 << bit).sum()
        };
        let neighbours = join.tables.iter().map(adjacent).collect();
        let count = join.tables.iter().filter(|table| !table.is_lookup(table.classes)).count() as f64;
        let mut sets = count;
        let is_affordable = |&size: &u32| {
            sets *= (count + 1.0 - f64::from(size)) / f64::from(size);
            sets <= MAX_SETS
        };
        let max_tables = (2..=MAX_LEAVES as u32).take_while(is_affordable).last().unwrap_or(2);
        let sample_joins = sample_joins.clone();
        Self { join, bits, neighbours, max_tables, sample_joins, known: RefCell::default() }
    }

    /// The correction of these leaves' join: that of each connected group of sampled tables among them.
    pub fn of_leaves(&self, leaves: impl Iterator<Item = usize>, formula: Formula<'_>) -> Correction {
        let mut left: Bits = leaves.filter_map(|leaf| self.bits.get(leaf)).sum();
        let mut all = Correction::default();
        while left != 0 {
            let set = self.component(left);
            all = all.and(self.of_connected(set, formula));
            left &= !set;
        }
        all
    }

    /// The tables of a set that are connected to its first.
    fn component(&self, set: Bits) -> Bits {
        let (mut reached, mut new) = (0, set & set.wrapping_neg());
        while new != 0 {
            reached |= new;
            new = ones(new).fold(0, |all, table| all | self.neighbours[table]) & set & !reached;
        }
        reached
    }

    fn of_connected(&self, set: Bits, formula: Formula<'_>) -> Correction {
        if set.is_power_of_two() {
            return Correction::default();
        }
        let known = self.known.borrow().get(&set).copied();
        known.unwrap_or_else(|| {
            let correction = self.compute(set, formula);
            self.known.borrow_mut().insert(set, correction);
            correction
        })
    }

    fn compute(&self, set: Bits, formula: Formula<'_>) -> Correction {
        let tables = &self.join.tables;
        let mut expected =
            Correction { uncertainty: Uncertainty::FORMULA, joins: 1, ..Correction::default() };
        let joined = self.join.joined_classes(ones(set));
        if set.count_ones() == 2 {
            // The formula's only error here is from foreign keys without a match, which takes all keys to show.
            if ones(set).any(|table| tables[table].is_lookup(joined) && !tables[table].is_complete()) {
                return Correction { uncertainty: Uncertainty::LOOKUP, ..expected };
            }
        } else {
            let without = |table: usize| set & !(1 << table);
            let lookup = ones(set).filter(|&table| tables[table].is_lookup(joined)).last();
            let last = || ones(set).filter(|&table| self.component(without(table)) == without(table)).last();
            let Some(table) = lookup.or_else(last) else { return expected };
            let shared = |&other: &usize| (tables[other].classes & tables[table].classes).count_zeros();
            let partner = ones(without(table)).min_by_key(shared).unwrap_or(table);
            let rest = self.of_connected(without(table), formula);
            expected = rest.and(self.of_connected(1 << table | 1 << partner, formula));
            if lookup.is_some() {
                return Correction { is_too_sparse: rest.is_too_sparse, ..expected };
            } else if rest.is_too_sparse || set.count_ones() > self.max_tables {
                return expected;
            }
        }
        let Some(measured) = self.measure(set) else { return expected };
        let by_formula = formula(&ones(set).map(|table| tables[table].leaf).collect_vec());
        let rows = measured.weighed_against((by_formula + expected.log).exp());
        let is_too_sparse = measured.relative_error() > MAX_RELATIVE_ERROR;
        Correction {
            log: Some(rows.ln() - by_formula).filter(|log| log.is_finite()).unwrap_or(0.0),
            uncertainty: if is_too_sparse {
                expected.uncertainty
            } else {
                Uncertainty::of_sample(measured, rows)
            },
            is_too_sparse,
            ..expected
        }
    }

    fn measure(&self, set: Bits) -> Option<SampleEstimate> {
        let joined = self.join.joined_classes(ones(set));
        let tables = ones(set).map(|table| &self.join.tables[table]);
        let columns =
            tables.flat_map(|table| table.columns.iter().map(|&(class, column)| (class, column, table.rows)));
        let columns = columns.filter(|(class, ..)| joined >> class & 1 == 1).sorted_by_key(|it| (it.0, it.1));
        let classes = columns.as_slice().chunk_by(|a, b| a.0 == b.0);
        let signature = classes.flat_map(|class| class.iter().map(|it| (it.2.to_bits(), it.1, class[0].1)));
        let signature = signature.sorted_unstable().collect();
        *self.sample_joins.borrow_mut().entry(signature).or_insert_with(|| self.join.measure(set))
    }
}
