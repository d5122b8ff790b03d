//! Joins the tables' weighted samples, and counts the rows that the result stands for.
//!
//! The join is never built. One table is the root, and each branch of the others is reduced to a map from its join
//! key to its total weight (Yannakakis' algorithm), so time is linear in the samples however large the result.

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use itertools::Itertools;
use planner_core::Column;
use rustc_hash::FxHashMap;

use crate::refined::relation::Relation;
use crate::refined::relation::tuple::Source;
use crate::refined::table::hash::combined_hash;
use crate::refined::table::sample_estimate::{SampleEstimate, Weight};
use crate::refined::table::sample_scan::SampleScan;
use crate::refined::table::selection::FilteredSample;
use crate::refined::table::stats::TableStats;
use crate::refined::table::weighted::{Totals, WeightedSample, totals};

/// Bounds the memory that the reduced branches of one multi-join take.
const MAX_CACHED_BRANCHES: usize = 128;

/// A set of tables, or of equivalence classes, with one bit for each.
pub(super) type Bits = u64;

pub(super) fn ones(mut bits: Bits) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lowest = bits.trailing_zeros() as usize;
        bits &= bits.wrapping_sub(1);
        (lowest < Bits::BITS as usize).then_some(lowest)
    })
}

/// An input of a join that is one filtered table with samples.
#[derive(Debug)]
pub(super) struct SampledTable {
    pub leaf: usize,
    pub rows: f64,
    /// Its join columns, each with its equivalence class; ascending by class.
    pub columns: Vec<(usize, Column)>,
    pub classes: Bits,
    source: Rc<Source>,
    passed: Option<Rc<FilteredSample>>,
    /// For each sample, the rows that pass the table's predicates.
    passing: Vec<OnceCell<Option<Rc<[usize]>>>>,
}

impl SampledTable {
    pub fn new(leaf: usize, relation: &Relation, columns: Vec<(usize, Column)>) -> Option<Self> {
        let tuple = relation.tuples.iter().exactly_one().ok().filter(|tuple| tuple.null_extended == 0.0)?;
        let (samples, passed) = (tuple.source.with_samples()?.0.weighted(), tuple.selection.weighted.clone());
        let classes = columns.iter().fold(0, |classes: Bits, (class, _)| classes | 1 << class);
        let is_usable = !samples.is_empty()
            && classes.count_ones() as usize == columns.len()
            && columns.iter().all(|&(_, column)| tuple.source.has(column))
            && passed.as_ref().is_none_or(|passed| !passed.sampled.is_empty());
        let (source, passing) = (tuple.source.clone(), vec![OnceCell::new(); samples.len()]);
        is_usable.then_some(Self { leaf, rows: relation.rows, columns, classes, source, passed, passing })
    }

    pub fn stats(&self) -> Option<&TableStats> {
        Some(self.source.with_samples()?.0)
    }

    fn sample_scan(&self, sample: usize) -> Option<SampleScan<'_>> {
        self.source.sample_scan(|stats| stats.weighted().get(sample))
    }

    fn position(&self, column: Column) -> Option<usize> {
        Some(column.index() - self.source.with_samples()?.1.start)
    }

    /// Whether it is unfiltered, and joined on a unique key alone: it then adds columns to rows, but no rows.
    pub fn is_lookup(&self, joined: Bits) -> bool {
        let joined = self.columns.iter().filter(|(class, _)| joined >> class & 1 == 1).exactly_one().ok();
        let position = joined.and_then(|&(_, column)| self.position(column));
        self.passed.is_none()
            && self.stats().zip(position).is_some_and(|(it, position)| it.is_unique(position))
    }

    pub fn is_complete(&self) -> bool {
        self.sample_scan(0).is_some_and(|sample_scan| sample_scan.sample.is_complete())
    }

    /// The class of the column that a sample was drawn by, if it is `joined`, and the column's domain.
    fn sampled_class<'a>(&self, sample: &'a WeightedSample, joined: Bits) -> Option<(usize, &'a str)> {
        let key = sample.key.as_ref()?;
        let &(class, _) =
            self.columns.iter().find(|&&(_, column)| self.position(column) == Some(key.column))?;
        (joined >> class & 1 == 1).then_some((class, &key.domain))
    }

    fn passing(&self, sample: usize) -> Option<&[usize]> {
        let evaluate = || match (&self.passed, self.sample_scan(sample)?) {
            (None, sample_scan) => Some(sample_scan.rows(None).into()),
            (Some(passed), _) if sample == 0 => Some(passed.sampled.clone()),
            (Some(passed), sample_scan) => Some(passed.rows_of(sample_scan)?.into()),
        };
        self.passing.get(sample)?.get_or_init(evaluate).as_deref()
    }

    fn positions(&self, classes: Bits) -> impl Iterator<Item = Option<usize>> {
        let columns = self.columns.iter().filter(move |(class, _)| classes >> class & 1 == 1);
        columns.map(|&(_, column)| self.position(column))
    }

    /// For each row, the hash of its columns in these classes; NULL's if it has a NULL there.
    fn hashes(&self, sample: usize, classes: Bits) -> Option<Cow<'_, [u64]>> {
        let SampleScan { table, sample, .. } = self.sample_scan(sample)?;
        let mut columns = self.positions(classes).map(|position| sample.hashes(table, position?));
        let first = Cow::Borrowed(columns.next()??);
        let both = |(&a, &b): (&u64, &u64)| combined_hash(a, b);
        columns.try_fold(first, |all, next| Some(all.iter().zip(next?).map(both).collect()))
    }

    /// The totals of an unfiltered table by one column, which its sample keeps from query to query.
    fn kept_totals(&self, input: Input, key: Bits) -> Option<Arc<Totals>> {
        let SampleScan { table, sample, .. } =
            self.sample_scan(input.sample).filter(|_| self.passed.is_none())?;
        sample.totals(table, self.positions(key).exactly_one().ok()??, input.weighs_keys)
    }

    /// What the sample cannot show: predicates that it cannot evaluate, semi joins, and growth since it was drawn.
    fn scale(&self, sample: &WeightedSample) -> f64 {
        let evaluated = self.passed.as_ref().map_or(self.source.rows, |passed| passed.rows);
        self.rows / evaluated * self.source.rows / sample.table_rows
    }
}

/// A table, and how it takes part in one join.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Input {
    table: usize,
    sample: usize,
    /// Of coordinated samples, only the one with the fewest keys accounts for a key's chance of being sampled.
    weighs_keys: bool,
}

/// Some inputs, and the classes on which they join the others.
type Branch = (Vec<Input>, Bits);

/// The sampled tables of one multi-join.
#[derive(Debug, Default)]
pub(super) struct SampleJoin {
    pub tables: Vec<SampledTable>,
    branches: RefCell<FxHashMap<Branch, Arc<Totals>>>,
}

impl SampleJoin {
    /// The classes that several of these tables have a column in.
    pub fn joined_classes(&self, tables: impl Iterator<Item = usize>) -> Bits {
        let classes = tables.map(|table| self.tables[table].classes);
        classes.fold((0, 0), |(once, twice), own| (once | own, twice | once & own)).1
    }

    /// The rows of the join of these connected tables; `None` if it has a cycle, or their samples do not allow it.
    pub fn measure(&self, set: Bits) -> Option<SampleEstimate> {
        let inputs = self.choose_samples(set)?;
        let total = self.reduce(&inputs, 0)?.values().next().copied().unwrap_or_default();
        let (mut one_row, mut scale) = (1.0, 1.0);
        for input in &inputs {
            let (table, sample) = (&self.tables[input.table], self.sample(input)?);
            one_row *= sample.mean_weight;
            scale *= table.scale(sample);
        }
        Some(SampleEstimate::new(total, one_row).scaled(scale)).filter(|it| (it.rows + it.error).is_finite())
    }

    fn sample(&self, input: &Input) -> Option<&WeightedSample> {
        Some(self.tables[input.table].sample_scan(input.sample)?.sample)
    }

    /// Two independent samples of 10% share 1% of the keys, and two coordinated ones 10%. So a table takes a sample
    /// that is coordinated with a partner's; of several, the one whose keys are least likely to meet by chance.
    fn choose_samples(&self, set: Bits) -> Option<Vec<Input>> {
        let joined = self.joined_classes(ones(set));
        let keyed = |table: usize| {
            let own = &self.tables[table];
            let samples = own.stats().into_iter().flat_map(TableStats::weighted).enumerate();
            samples.filter_map(move |(index, it)| Some((index, it, own.sampled_class(it, joined)?)))
        };
        let choose = |table: usize| {
            let has_partner = |key| ones(set & !(1 << table)).flat_map(keyed).any(|other| other.2 == key);
            let rank = |(_, sample, key): &(_, &WeightedSample, _)| {
                if has_partner(*key) { sample.coverage } else { 1e9 - sample.coverage }
            };
            keyed(table).min_by(|a, b| rank(a).total_cmp(&rank(b)))
        };
        let chosen = ones(set).map(|table| (table, choose(table))).collect_vec();
        let input = |&(table, own): &(usize, Option<(usize, &WeightedSample, _)>)| {
            let Some((index, sample, key)) = own else {
                return Input { table, sample: 0, weighs_keys: true };
            };
            let rate = |sample: &WeightedSample| sample.key.as_ref().map(|key| key.rate);
            let has_fewer_keys = |&(other, its): &(usize, Option<(usize, &WeightedSample, _)>)| {
                its.is_some_and(|(_, its, its_key)| {
                    its_key == key && (rate(its), other) < (rate(sample), table)
                })
            };
            Input { table, sample: index, weighs_keys: !chosen.iter().any(has_fewer_keys) }
        };
        let inputs = chosen.iter().map(input).collect_vec();
        inputs.iter().tuple_combinations().all(|(a, b)| !self.meets_itself(a, b)).then_some(inputs)
    }

    /// In a self-join on one sample, a row that stands for 10 would meet itself and count for 100. That is right
    /// only where the key that it was drawn by is the whole condition, since those 10 do all meet each other.
    fn meets_itself(&self, a: &Input, b: &Input) -> bool {
        let same = self.sample(a).zip(self.sample(b)).filter(|&(a, b)| std::ptr::eq(a, b));
        let Some((sample, _)) = same.filter(|(sample, _)| !sample.is_complete()) else { return false };
        let [a, b] = [a, b].map(|input| (&self.tables[input.table], input.sample));
        let shared = a.0.classes & b.0.classes;
        let class = a.0.sampled_class(sample, shared);
        if shared.count_ones() == 1 && class.is_some() && class == b.0.sampled_class(sample, shared) {
            return false;
        }
        let [a, b] = [a, b].map(|(table, sample)| table.passing(sample).unwrap_or_default());
        let weights = sample.weights(true);
        a.iter()
            .merge_join_by(b, Ord::cmp)
            .filter_map(|it| it.both())
            .any(|(&row, _)| weights[row].rows() > 1.0)
    }

    /// The join of the inputs, grouped by the classes in `key`.
    fn reduce(&self, inputs: &[Input], key: Bits) -> Option<Totals> {
        let joined = self.joined_classes(inputs.iter().map(|input| input.table)) | key;
        let table = |input: &Input| &self.tables[input.table];
        let shared = inputs.iter().map(|input| table(input).classes & joined).all_equal_value();
        if let (Ok(shared), [_, _, ..]) = (shared, inputs)
            && [0, shared].contains(&key)
        {
            return self.reduce_star(inputs, shared, key == 0);
        }
        let root = inputs.iter().filter(|input| table(input).classes & key == key).min_by_key(|input| {
            let rows = table(input).passing(input.sample).map(<[usize]>::len);
            ((table(input).classes & joined).count_zeros(), Reverse(rows))
        })?;
        let (own, mut others) =
            (table(root), inputs.iter().filter(|&input| input != root).copied().collect_vec());
        let mut by_key = BTreeMap::<Bits, Vec<Input>>::new();
        while let Some(first) = others.pop() {
            // A branch has the tables that are connected without the root's classes.
            let (mut branch, mut classes) = (vec![first], table(&first).classes);
            while let Some(next) =
                others.iter().position(|it| table(it).classes & classes & !own.classes != 0)
            {
                classes |= table(&others[next]).classes;
                branch.push(others.remove(next));
            }
            by_key.entry(classes & own.classes).or_default().extend(branch);
        }
        let mut branches = Vec::new();
        for (shared, mut branch) in by_key {
            branch.sort_by_key(|input| input.table);
            branches.push((self.branch(branch, shared)?, own.hashes(root.sample, shared)?));
        }
        branches.sort_by_key(|(reduced, _)| reduced.len());

        let (weights, passing) = (self.sample(root)?.weights(root.weighs_keys), own.passing(root.sample)?);
        let Some(((fewest, its_key), others)) = branches.split_first() else {
            let hashes = own.hashes(root.sample, key)?;
            return Some(totals(passing.iter().map(|&row| (hashes[row], weights[row])), passing.len()));
        };
        let matches = passing.iter().filter_map(|&row| {
            let first = *fewest.get(&its_key[row])?;
            let mut partners = others.iter().map(|(totals, key)| totals.get(&key[row]));
            Some((row, partners.try_fold(weights[row] * first, |weight, partner| Some(weight * *partner?))?))
        });
        if key == 0 {
            return Some(grand_total(matches));
        }
        let hashes = own.hashes(root.sample, key)?;
        Some(totals(matches.map(|(row, weight)| (hashes[row], weight)), 0))
    }

    /// As [`Self::reduce`], for inputs that all join on the same key. It needs only their totals for each value.
    fn reduce_star(&self, inputs: &[Input], key: Bits, as_total: bool) -> Option<Totals> {
        let mut totals: Vec<_> =
            inputs.iter().map(|&input| self.branch(vec![input], key)).collect::<Option<_>>()?;
        totals.sort_by_key(|totals| totals.len());
        let (fewest, others) = totals.split_first()?;
        let matches = fewest.iter().filter_map(|(hash, &weight)| {
            Some((*hash, others.iter().try_fold(weight, |weight, other| Some(weight * *other.get(hash)?))?))
        });
        Some(if as_total { grand_total(matches) } else { matches.collect() })
    }

    fn branch(&self, inputs: Vec<Input>, key: Bits) -> Option<Arc<Totals>> {
        if let [only] = inputs[..]
            && let Some(totals) = self.tables[only.table].kept_totals(only, key)
        {
            return Some(totals);
        }
        let branch = (inputs, key);
        if let Some(known) = self.branches.borrow().get(&branch) {
            return Some(known.clone());
        }
        let reduced = Arc::new(self.reduce(&branch.0, key)?);
        let mut cache = self.branches.borrow_mut();
        if cache.len() == MAX_CACHED_BRANCHES {
            cache.clear();
        }
        cache.insert(branch, reduced.clone());
        Some(reduced)
    }
}

fn grand_total<T>(matches: impl Iterator<Item = (T, Weight)>) -> Totals {
    let mut total = Weight::default();
    matches.for_each(|(_, weight)| total += weight);
    Totals::from_iter([(0, total)])
}
