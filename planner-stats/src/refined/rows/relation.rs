//! What is known about the rows of one node.

use std::rc::Rc;

use itertools::Itertools;
use planner_core::Column;
use planner_core::expr::Expr;
use planner_core::internal::unite_classes;
use rustc_hash::FxHashSet;

use super::part::{Part, Source};
use crate::refined::shares::chance::{chance_to_stay, ratio};

/// The rows of a node, each put together from one row of each part.
#[derive(Clone, Debug, Default)]
pub(crate) struct Relation {
    pub rows: f64,
    /// Tables first, by their first column.
    pub parts: Vec<Part>,
    /// Disjoint sets of columns that are equal in every row.
    pub equal: Vec<Rc<[Column]>>,
    /// Conditions that every row meets and that no single column's values express.
    pub conditions: Vec<Expr>,
}

impl Relation {
    /// The rows of a source, all of them.
    pub fn of(source: Source, rows: f64) -> Self {
        Self { rows, parts: vec![Part::new(source, rows)], ..Self::default() }
    }

    /// So many rows that combine those of the sides.
    pub fn side_by_side(sides: impl IntoIterator<Item = Self>, rows: f64) -> Self {
        let mut all = Self { rows, ..Self::default() };
        for side in sides {
            // Every join of a long run keeps such a list, so spare room adds up.
            all.parts.reserve_exact(side.parts.len());
            all.equal.reserve_exact(side.equal.len());
            all.parts.extend(side.parts);
            all.equal.extend(side.equal);
            all.conditions.extend(side.conditions);
        }
        all.parts.sort_by_key(|part| part.source.table().map_or(usize::MAX, |(_, span)| span.start));
        all
    }

    /// The position of the part that a column comes from.
    pub fn part_of(&self, column: Column) -> Option<usize> {
        let is_before = |part: &Part| part.source.table().is_some_and(|(_, span)| span.end <= column.index());
        let next = self.parts.partition_point(is_before);
        let derived = self.parts.partition_point(|part| part.source.table().is_some())..self.parts.len();
        let has_it = |&part: &usize| self.parts.get(part).is_some_and(|part| part.source.has(column));
        [next].into_iter().chain(derived).find(has_it)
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

    /// Keeps a share of the rows. `own` gives the share that conditions on a part itself keep, which drop
    /// its rows outright; otherwise a part's row goes only with the last row that it occurs in.
    pub fn keep(&mut self, share: f64, own: impl Fn(usize) -> f64) {
        let share = share.clamp(0.0, 1.0);
        for (position, part) in self.parts.iter_mut().enumerate() {
            let own = own(position).clamp(share, 1.0);
            let repeats = ratio(self.rows * (1.0 - part.padded), part.alive).max(1.0);
            part.alive *= own * chance_to_stay(repeats, ratio(share, own));
        }
        self.rows *= share;
    }

    /// With so many rows, of which the missing ones were dropped at random.
    pub fn resized(mut self, rows: f64) -> Self {
        self.keep(ratio(rows, self.rows), |_| 1.0);
        Self { rows, ..self }
    }
}
