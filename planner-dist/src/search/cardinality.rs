//! The rows of a set of inputs, from nothing but their rows and distinct values: one figure, whichever order joins them.

use std::cell::RefCell;

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use planner_core::plan::JoinKind;

use super::graph::{Cardinality, ColumnId, Leaf, LeafId, Predicate, PredicateKind};
use super::problem::{Dependent, Problem};
use super::{SearchError, SetEstimator};

/// An anti join keeps at least this share, since rows that fail to match are what such a query looks for.
const MIN_UNMATCHED_SHARE: f64 = 0.1;

pub(super) struct Cardinalities<'a> {
    problem: &'a Problem<'a>,
    estimator: Option<SetEstimator<'a>>,
    /// How each input's dependent join multiplies the rows, if that is known; 1 without one.
    growths: Vec<Option<f64>>,
    /// The observed sets, largest first, each with its rows.
    observed: Vec<(FixedBitSet, f64)>,
    leaf_ids: RefCell<Vec<LeafId>>,
}

impl<'a> Cardinalities<'a> {
    pub(super) fn new(
        problem: &'a Problem<'a>,
        estimator: Option<SetEstimator<'a>>,
    ) -> Result<Self, SearchError> {
        let mut observed = Vec::new();
        for (leaves, rows) in &problem.graph.observed {
            let mut members = FixedBitSet::with_capacity(problem.inputs.len());
            for &leaf in leaves {
                members.insert(problem.position_of(leaf)?);
            }
            observed.push((members, *rows));
        }
        observed.sort_by_key(|(members, _)| std::cmp::Reverse(members.count_ones(..)));
        let mut this =
            Self { problem, estimator, growths: Vec::new(), observed, leaf_ids: RefCell::default() };
        let growth = |input: &super::problem::Input<'_>| match &input.dependent {
            Some(dependent) => dependent.join.growth.or_else(|| this.growth(input.leaf, dependent)),
            None => Some(1.0),
        };
        this.growths = problem.inputs.iter().map(growth).collect();
        Ok(this)
    }

    /// The rows of a set, if they can be told, and whether they rest on known sizes alone.
    pub(super) fn of(&self, members: &FixedBitSet) -> Option<(Cardinality, bool)> {
        if let Some(&(_, rows)) = self.observed.iter().find(|(observed, _)| observed == members) {
            return Some((Cardinality::new(rows), true));
        }
        let (mut estimate, is_known) = self.estimate(members)?;
        let mut corrected = FixedBitSet::new();
        for (observed, rows) in &self.observed {
            if observed.is_subset(members) && observed.is_disjoint(&corrected) {
                let expected = self.estimate(observed).map_or(*rows, |(expected, _)| expected.rows);
                estimate = estimate.times(rows.max(1.0) / expected.max(1.0));
                corrected.union_with(observed);
            }
        }
        Some((estimate, is_known))
    }

    fn estimate(&self, members: &FixedBitSet) -> Option<(Cardinality, bool)> {
        let problem = self.problem;
        if let Some(given) = self.given(members.ones()) {
            return Some((given, true));
        }
        let inner = || members.ones().filter(|&input| problem.is_inner(input));
        let has_dependents = members.ones().any(|input| !problem.is_inner(input));
        let joined = match has_dependents.then(|| self.given(inner())).flatten() {
            Some(given) => given,
            None => self.inner_joins(inner().collect())?.times(self.selectivity(members, false)),
        };
        let growths = || members.ones().map(|input| self.growths[input]);
        let growth = growths().map(|growth| growth.unwrap_or(1.0)).product::<f64>().min(f64::MAX);
        let later = if has_dependents { self.selectivity(members, true) } else { 1.0 };
        Some((joined.times(growth * later), growths().all(|growth| growth.is_some())))
    }

    /// A leaf's own rows, or what the caller's estimator says of several.
    fn given(&self, members: impl Iterator<Item = usize>) -> Option<Cardinality> {
        let mut ids = self.leaf_ids.borrow_mut();
        ids.clear();
        let mut last = None;
        ids.extend(members.map(|input| last.insert(self.problem.inputs[input].leaf).id));
        if ids.len() == 1 { last?.rows } else { self.estimator?(&ids) }
    }

    /// The product of the rows, divided for each input by the distinct values of the keys on which it meets a smaller
    /// table. Several keys to one table have together no more values than that table has rows: `lineitem` meets
    /// `partsupp` on 800,000 pairs, not on 200,000 parts times 10,000 suppliers.
    fn inner_joins(&self, mut inputs: Vec<usize>) -> Option<Cardinality> {
        let problem = self.problem;
        inputs.sort_by(|&a, &b| self.table_rows(a).total_cmp(&self.table_rows(b)));
        let mut joined = FixedBitSet::with_capacity(problem.inputs.len());
        let (mut log_rows, mut log_error) = (0.0, 0.0);
        for input in inputs {
            let own = problem.inputs[input].leaf.rows?;
            log_rows += own.rows.max(1.0).ln();
            log_error += (own.at_most.max(1.0) / own.rows.max(1.0)).ln();
            let partner = |&class: &usize| {
                let members = &problem.columns.classes[class];
                let &(_, column) = members.iter().find(|member| member.0 == input)?;
                let earlier = members.iter().filter(|member| joined.contains(member.0));
                let domains = earlier.map(|&(other, theirs)| (other, self.domain([column, theirs])));
                domains.min_by(|a, b| a.1.total_cmp(&b.1))
            };
            let partners =
                problem.inputs[input].classes.iter().filter_map(partner).sorted_by_key(|partner| partner.0);
            for (other, domains) in &partners.chunk_by(|partner| partner.0) {
                log_rows -= combined(domains.map(|(_, domain)| domain), self.table_rows(other)).ln();
            }
            joined.insert(input);
        }
        Some(Cardinality::new(log_rows.exp()).up_to((log_rows + log_error).exp()))
    }

    /// The share that the set's conditions keep: those that read a dependent leaf, or the others.
    fn selectivity(&self, members: &FixedBitSet, reads_dependent: bool) -> f64 {
        let conditions = self.problem.conditions.iter().filter(|condition| {
            condition.inputs.iter().all(|&input| members.contains(input))
                && condition.inputs.iter().any(|&input| !self.problem.is_inner(input)) == reads_dependent
        });
        conditions.map(|condition| self.selectivity_of(condition.predicate)).product()
    }

    fn selectivity_of(&self, predicate: &Predicate) -> f64 {
        match (predicate.kind, predicate.operands()) {
            (PredicateKind::Opaque(selectivity), _) => selectivity.clamp(0.0, 1.0),
            (_, operands) => operands.map_or(1.0, |operands| 1.0 / self.domain(operands)),
        }
    }

    /// The values from which both operands of an equality are drawn. Without a count, the smaller table is taken to
    /// have one row for each, as a primary key does.
    fn domain(&self, operands: [ColumnId; 2]) -> f64 {
        let columns = operands.map(|operand| &self.problem.columns[operand]);
        let inputs = columns.iter().flat_map(|column| &column.inputs);
        let smaller_table = inputs.map(|&input| self.table_rows(input)).fold(f64::MAX, f64::min);
        columns.map(|column| column.given.distinct.unwrap_or(smaller_table)).into_iter().fold(1.0, f64::max)
    }

    fn table_rows(&self, input: usize) -> f64 {
        let leaf = self.problem.inputs[input].leaf;
        leaf.unfiltered_rows.or(leaf.rows.map(|count| count.rows)).unwrap_or(f64::MAX)
    }

    fn growth(&self, leaf: &Leaf, Dependent { join, keys, .. }: &Dependent<'_>) -> Option<f64> {
        if join.mark.is_some() {
            return Some(1.0);
        }
        let rows = leaf.rows?.rows;
        let is_key = |position: usize| keys.iter().any(|key| key.condition == Some(position as u32));
        let (mut domains, mut own_values, mut residual) = (Vec::new(), 1.0, 1.0);
        for (position, predicate) in join.on.iter().enumerate() {
            let Some(operands) = predicate.operands().filter(|_| is_key(position)) else {
                residual *= self.selectivity_of(predicate);
                continue;
            };
            domains.push(self.domain(operands));
            let own = leaf.columns.iter().find(|column| operands.contains(&column.id));
            own_values *= own.and_then(|column| column.filtered_distinct.or(column.distinct)).unwrap_or(rows);
        }
        let domain = combined(domains.into_iter(), leaf.unfiltered_rows.unwrap_or(rows));
        let matches = rows / domain * residual;
        let matched = (own_values.min(rows) / domain).min(matches).min(1.0);
        Some(match join.kind {
            JoinKind::LeftSemi => matched,
            kind if kind.outputs_right() => matches + 1.0 - matched,
            _ => (1.0 - matched).max(MIN_UNMATCHED_SHARE),
        })
    }
}

/// The distinct values of several keys together, in a table of so many rows.
fn combined(domains: impl Iterator<Item = f64>, rows: f64) -> f64 {
    let (product, largest) =
        domains.fold((1.0, 1.0), |(product, largest), domain| (product * domain, domain.max(largest)));
    rows.max(largest).min(product)
}
