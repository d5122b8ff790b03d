//! Where the columns of a relation come from, and what is left of each such source.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use planner_core::expr::WindowCall;
use planner_core::plan::Union;
use planner_core::query::Aggregation;
use planner_core::{Column, Named, TableColumn, Value};
use recursive::recursive;
use rustc_hash::FxHashMap;

use super::derived::made;
use super::relation::Relation;
use crate::refined::Context;
use crate::refined::shares::chance::ratio;
use crate::refined::shares::values::Values;
use crate::refined::table::listing::Listing;
use crate::refined::table::sample::Sample;
use crate::refined::table::selection::Selection;
use crate::refined::table::stored::Stored;

/// A scan, or an operator that makes columns of its own.
#[derive(Debug)]
pub(crate) struct Source {
    pub maker: Maker,
    pub inputs: Vec<Rc<Relation>>,
    /// Sets of column indexes that no two of its rows agree on.
    pub keys: Vec<Vec<usize>>,
    pub rows: f64,
}

#[derive(Debug)]
pub(crate) enum Maker {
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
pub(crate) struct Part {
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
                None => Snapshot { values: made(&self.source, column, context), alive: self.source.rows },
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
