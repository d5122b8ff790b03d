//! What is known about the rows of one node.
//!
//! A row is made of *tuples*, one from each table or aggregate below. `orders JOIN customers` may have a million rows
//! with two tuples each, of which only 80,000 customer tuples differ. That bounds the groups of any customer columns.

pub(super) mod derived;
pub(super) mod functions;
pub(super) mod scope;
pub(super) mod tuple;

use std::rc::Rc;

use itertools::Itertools;
use planner_core::Column;
use planner_core::expr::Expr;
use planner_core::internal::unite_classes;
use rustc_hash::FxHashSet;

use self::tuple::{Source, Tuple};
use crate::refined::math::{ratio, survival_probability};

/// The estimated rows of a node, and their logical properties.
#[derive(Clone, Debug, Default)]
pub(crate) struct Relation {
    pub rows: f64,
    /// Tables first, by their first column.
    pub tuples: Vec<Tuple>,
    /// Equivalence classes: disjoint sets of columns that are equal in every row.
    pub equal: Vec<Rc<[Column]>>,
    /// Predicates that every row meets and that no single column's values express.
    pub conditions: Vec<Expr>,
}

impl Relation {
    /// The rows of a source, all of them.
    pub fn of(source: Source, rows: f64) -> Self {
        Self { rows, tuples: vec![Tuple::new(source, rows)], ..Self::default() }
    }

    /// So many rows that combine those of the sides.
    pub fn concatenated(sides: impl IntoIterator<Item = Self>, rows: f64) -> Self {
        let mut all = Self { rows, ..Self::default() };
        for side in sides {
            // Every join of a large multi-join keeps such a list, so spare room adds up.
            all.tuples.reserve_exact(side.tuples.len());
            all.equal.reserve_exact(side.equal.len());
            all.tuples.extend(side.tuples);
            all.equal.extend(side.equal);
            all.conditions.extend(side.conditions);
        }
        all.tuples.sort_by_key(|tuple| tuple.source.table().map_or(usize::MAX, |(_, span)| span.start));
        all
    }

    /// The position of the tuple that a column comes from.
    pub fn tuple_of(&self, column: Column) -> Option<usize> {
        let is_before =
            |tuple: &Tuple| tuple.source.table().is_some_and(|(_, span)| span.end <= column.index());
        let next = self.tuples.partition_point(is_before);
        let derived = self.tuples.partition_point(|tuple| tuple.source.table().is_some())..self.tuples.len();
        let has_it = |&tuple: &usize| self.tuples.get(tuple).is_some_and(|tuple| tuple.source.has(column));
        [next].into_iter().chain(derived).find(has_it)
    }

    /// Its tuple, if it has one, and that has lost only the rows that its sample shows to fail.
    pub fn only_sampled_tuple(&self) -> Option<&Tuple> {
        let tuple = self.tuples.iter().exactly_one().ok().filter(|tuple| tuple.null_extended == 0.0)?;
        let evaluated = tuple.selection.weighted.as_ref().map_or(tuple.source.rows, |passed| passed.rows);
        ((self.rows - evaluated).abs() <= 1.0).then_some(tuple)
    }

    pub fn are_equal(&self, a: Column, b: Column) -> bool {
        a == b || self.equal.iter().any(|class| class.contains(&a) && class.contains(&b))
    }

    /// Records that the columns of each set are equal.
    pub fn equate(&mut self, classes: impl IntoIterator<Item = Vec<Column>>) {
        let mut classes: Vec<Vec<Column>> = classes.into_iter().collect();
        let mentioned: FxHashSet<Column> = classes.iter().flatten().copied().collect();
        let touched = self.equal.extract_if(.., |old| old.iter().any(|column| mentioned.contains(column)));
        classes.extend(touched.map(|old| old.to_vec()));
        self.equal.reserve_exact(classes.len());
        self.equal.extend(
            unite_classes(classes).into_iter().map(|class| class.into_iter().sorted_unstable().collect()),
        );
    }

    /// Applies a selectivity, of which `own` gives the part that comes from predicates on each tuple itself.
    ///
    /// If customers have 10 orders each, a predicate on customers that keeps 10% of the rows keeps 10% of the
    /// customers. One on orders keeps 1 − 0.9¹⁰ = 65% of them.
    pub fn keep(&mut self, fraction: f64, own: impl Fn(usize) -> f64) {
        let fraction = fraction.clamp(0.0, 1.0);
        for (position, tuple) in self.tuples.iter_mut().enumerate() {
            let own = own(position).clamp(fraction, 1.0);
            let repeats = ratio(self.rows * (1.0 - tuple.null_extended), tuple.surviving).max(1.0);
            tuple.surviving *= own * survival_probability(repeats, ratio(fraction, own));
        }
        self.rows *= fraction;
    }

    /// With so many rows, of which the missing ones were dropped at random.
    pub fn resized(mut self, rows: f64) -> Self {
        self.keep(ratio(rows, self.rows), |_| 1.0);
        Self { rows, ..self }
    }
}
