//! What is known about the rows of one node.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use itertools::Itertools;
use planner_core::expr::{Expr, WindowCall};
use planner_core::internal::unite_classes;
use planner_core::plan::Union;
use planner_core::query::Aggregation;
use planner_core::{Column, Named, TableColumn, Value};
use recursive::recursive;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Context;
use super::derived;
use super::distribution::{chance_to_stay, ratio};
use super::listing::Listing;
use super::sample::Sample;
use super::selection::Selection;
use super::stored::Stored;
use super::values::Values;

/// The rows of a node, each put together from one row of each part.
#[derive(Clone, Debug, Default)]
pub(super) struct Relation {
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

/// A scan, or an operator that makes columns of its own.
#[derive(Debug)]
pub(super) struct Source {
    pub maker: Maker,
    pub inputs: Vec<Rc<Relation>>,
    /// Sets of column indexes that no two of its rows agree on.
    pub keys: Vec<Vec<usize>>,
    pub rows: f64,
}

#[derive(Debug)]
pub(super) enum Maker {
    /// A table, and the indexes of its columns.
    Table(Arc<Stored>, Range<usize>),
    Groups(Arc<Aggregation>),
    Window(Vec<Named<WindowCall>>),
    Union(Union),
}

impl Source {
    pub fn table(&self) -> Option<(&Stored, &Range<usize>)> {
        if let Maker::Table(stored, span) = &self.maker { Some((stored, span)) } else { None }
    }

    /// The table's sample, and the position of one of its columns.
    pub fn sampled(&self, column: Column) -> Option<(&Sample, usize)> {
        let (stored, span) = self.table().filter(|(_, span)| span.contains(&column.index()))?;
        Some((stored.sample.as_ref()?, column.index() - span.start))
    }

    pub fn listing(&self, values: fn(&TableColumn) -> &[Value]) -> Option<Listing<'_>> {
        self.table().and_then(|(stored, span)| Listing::new(&stored.table, span.start, values))
    }

    pub fn has(&self, column: Column) -> bool {
        match &self.maker {
            Maker::Table(_, span) => span.contains(&column.index()),
            Maker::Groups(aggregation) => aggregation.outputs().any(|output| output == column),
            Maker::Window(calls) => calls.iter().any(|call| call.column == column),
            Maker::Union(union) => union.columns.contains(&column),
        }
    }
}

/// Sources nest as deeply as plans do.
impl Drop for Source {
    #[recursive]
    fn drop(&mut self) {
        self.inputs.clear();
    }
}

/// The rows of one source that occur in a relation.
#[derive(Clone, Debug)]
pub(super) struct Part {
    pub source: Rc<Source>,
    /// How many different rows of the source occur.
    pub alive: f64,
    /// The share of the relation's rows in which an outer join has put NULLs instead.
    pub padded: f64,
    pub selection: Selection,
    /// Columns that a condition has restricted, and columns that have been asked for.
    narrowed: Rc<FxHashMap<Column, Snapshot>>,
    untouched: Rc<RefCell<FxHashMap<Column, Snapshot>>>,
}

/// A column's values while so many rows of its part were alive.
#[derive(Clone, Debug)]
struct Snapshot {
    values: Values,
    alive: f64,
}

impl Part {
    pub fn new(source: Source, alive: f64) -> Self {
        let (selection, narrowed, untouched) = Default::default();
        Self { source: Rc::new(source), alive, padded: 0.0, selection, narrowed, untouched }
    }

    #[recursive]
    pub fn values(&self, column: Column, context: Context<'_>) -> Values {
        let known =
            self.narrowed.get(&column).cloned().or_else(|| self.untouched.borrow().get(&column).cloned());
        let snapshot = known.unwrap_or_else(|| {
            let snapshot = match self.source.table() {
                Some((stored, span)) => {
                    let values = self.selection.values(stored, column.index() - span.start, self.source.rows);
                    Snapshot { alive: values.rows, values }
                }
                None => {
                    Snapshot { values: derived::made(&self.source, column, context), alive: self.source.rows }
                }
            };
            self.untouched.borrow_mut().insert(column, snapshot.clone());
            snapshot
        });
        let values = snapshot.values.thinned(ratio(self.alive, snapshot.alive));
        if self.padded == 0.0 {
            return values;
        }
        let rows = ratio(values.rows, 1.0 - self.padded).max(values.rows);
        Values { rows, ..values.with(values.distribution.padded(self.padded)) }
    }

    /// The columns that a condition or a join has restricted, in no order.
    pub fn narrowed_columns(&self) -> impl Iterator<Item = Column> {
        self.narrowed.keys().copied()
    }

    pub fn select(&mut self, selection: Selection) {
        (self.selection, self.untouched) = (selection, Rc::default());
    }

    /// Records a column's values, which hold while `alive` rows are, and what follows for the other columns.
    pub fn narrow(&mut self, column: Column, values: Values, alive: f64) {
        if let Some((sample, position)) = self.source.sampled(column)
            && let Some(stretch) = sample.stretch(position, &values.distribution)
        {
            let old = self.selection.stretch.unwrap_or(sample.all());
            let new = old.intersection(stretch);
            if 0.0 < new.len() && new.len() < old.len() {
                self.select(Selection { stretch: Some(new), ..self.selection.clone() });
            }
        }
        self.padded = 0.0;
        Rc::make_mut(&mut self.narrowed).insert(column, Snapshot { values, alive });
    }
}
