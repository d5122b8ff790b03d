//! The tuples of a relation: where each comes from, and how many of its source's rows survive.

use std::cell::{OnceCell, RefCell};
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use planner_core::expr::WindowCall;
use planner_core::plan::Union;
use planner_core::query::Aggregation;
use planner_core::{Column, Named};
use recursive::recursive;
use rustc_hash::FxHashMap;

use super::Relation;
use super::derived::derived_values;
use crate::refined::Context;
use crate::refined::group::sampled::sampled_groups;
use crate::refined::histogram::Histogram;
use crate::refined::histogram::set::ValueSet;
use crate::refined::histogram::values::ColumnValues;
use crate::refined::math::ratio;
use crate::refined::table::sample_scan::SampleScan;
use crate::refined::table::selection::{FilteredSample, MAX_NARROW_FRACTION, Selection};
use crate::refined::table::stats::TableStats;
use crate::refined::table::uniform::UniformSample;
use crate::refined::table::weighted::WeightedSample;

/// A scan, or an operator that makes columns of its own.
#[derive(Debug)]
pub(crate) struct Source {
    pub kind: SourceKind,
    pub inputs: Vec<Rc<Relation>>,
    /// Sets of column indexes that no two of its rows agree on.
    pub keys: Vec<Vec<usize>>,
    pub rows: f64,
}

#[derive(Debug)]
pub(crate) enum SourceKind {
    /// A table, and the indexes of its columns.
    Table(Arc<TableStats>, Range<usize>),
    /// An aggregation, and the sample of its groups once that is asked for.
    Aggregate(Arc<Aggregation>, OnceCell<Option<(Arc<TableStats>, Range<usize>)>>),
    Window(Vec<Named<WindowCall>>),
    Union(Union),
}

impl Source {
    pub fn table(&self) -> Option<(&TableStats, &Range<usize>)> {
        if let SourceKind::Table(stats, span) = &self.kind { Some((stats, span)) } else { None }
    }

    /// The table's sample, and the position of one of its columns.
    pub fn sampled(&self, column: Column) -> Option<(&UniformSample, usize)> {
        let (stats, span) = self.table().filter(|(_, span)| span.contains(&column.index()))?;
        Some((stats.sample.as_ref()?, column.index() - span.start))
    }

    /// The table that has its rows' weighted samples, and the indexes of its columns.
    pub fn with_samples(&self) -> Option<(&TableStats, &Range<usize>)> {
        let SourceKind::Aggregate(aggregation, sample) = &self.kind else { return self.table() };
        let sample = sample.get_or_init(|| sampled_groups(aggregation, self.inputs.first()?, self.rows));
        sample.as_ref().map(|(stats, span)| (&**stats, span))
    }

    /// One of the table's samples, to evaluate the scan's expressions on.
    pub fn sample_scan<'a>(
        &'a self,
        sample: impl Fn(&'a TableStats) -> Option<&'a WeightedSample>,
    ) -> Option<SampleScan<'a>> {
        let (stats, span) = self.with_samples()?;
        Some(SampleScan { table: &stats.table, first: span.start, sample: sample(stats)? })
    }

    pub fn has(&self, column: Column) -> bool {
        match &self.kind {
            SourceKind::Table(_, span) => span.contains(&column.index()),
            SourceKind::Aggregate(aggregation, _) => aggregation.outputs().any(|output| output == column),
            SourceKind::Window(calls) => calls.iter().any(|call| call.column == column),
            SourceKind::Union(union) => union.columns.contains(&column),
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

/// One source's contribution to the rows of a relation.
#[derive(Clone, Debug)]
pub(crate) struct Tuple {
    pub source: Rc<Source>,
    /// How many different rows of the source occur.
    pub surviving: f64,
    /// The fraction of the relation's rows in which an outer join has put NULLs instead.
    pub null_extended: f64,
    pub selection: Selection,
    /// Columns that a predicate or a join has restricted.
    restricted: Option<Rc<Restriction>>,
    /// The other columns, once they have been asked for.
    cached: Rc<RefCell<FxHashMap<Column, Snapshot>>>,
}

/// A column's values when `surviving` rows of its source were left. Later filters thin them at random.
#[derive(Clone, Debug)]
struct Snapshot {
    values: ColumnValues,
    surviving: f64,
}

/// The latest restriction of a tuple's columns. Each join of a long chain shares the earlier ones with those below it.
#[derive(Debug)]
struct Restriction {
    column: Column,
    snapshot: Snapshot,
    earlier: Option<Rc<Restriction>>,
}

impl Drop for Restriction {
    #[recursive]
    fn drop(&mut self) {
        self.earlier = None;
    }
}

impl Tuple {
    pub fn new(source: Source, surviving: f64) -> Self {
        let (selection, restricted, cached) = Default::default();
        Self { source: Rc::new(source), surviving, null_extended: 0.0, selection, restricted, cached }
    }

    #[recursive]
    pub fn values(&self, column: Column, context: Context<'_>) -> ColumnValues {
        let restricted = self.restrictions().find(|it| it.column == column).map(|it| it.snapshot.clone());
        let known = restricted.or_else(|| self.cached.borrow().get(&column).cloned());
        let snapshot = known.unwrap_or_else(|| {
            let snapshot = match self.source.table() {
                Some((stats, span)) => {
                    let values = self.selection.values(stats, column.index() - span.start, self.source.rows);
                    Snapshot { surviving: values.rows, values }
                }
                None => Snapshot {
                    values: derived_values(&self.source, column, context),
                    surviving: self.source.rows,
                },
            };
            self.cached.borrow_mut().insert(column, snapshot.clone());
            snapshot
        });
        let values = snapshot.values.thinned(ratio(self.surviving, snapshot.surviving));
        if self.null_extended == 0.0 {
            return values;
        }
        let rows = ratio(values.rows, 1.0 - self.null_extended).max(values.rows);
        ColumnValues { rows, ..values.with(values.histogram.null_extended(self.null_extended)) }
    }

    fn restrictions(&self) -> impl Iterator<Item = &Restriction> {
        std::iter::successors(self.restricted.as_deref(), |it| it.earlier.as_deref())
    }

    /// The columns that a predicate or a join has restricted, once for each time.
    pub fn restricted_columns(&self) -> impl Iterator<Item = Column> {
        self.restrictions().map(|it| it.column)
    }

    pub fn select(&mut self, selection: Selection) {
        (self.selection, self.cached) = (selection, Rc::default());
    }

    /// Drops the sampled rows that a join leaves out, if it keeps a narrow range of a column. The other columns
    /// then follow: a calendar that is joined to five years of sales has five years of weeks.
    pub fn restrict_sample(&mut self, column: Column, joined: &Histogram) -> Option<()> {
        let (stats, span) = self.source.table()?;
        let range = joined.extent().map(|(low, high)| ValueSet::range(low, high))?;
        let is_narrow =
            stats.histogram(column.index() - span.start).selectivity(&range) <= MAX_NARROW_FRACTION;
        let sample_scan = self.source.sample_scan(|stats| stats.weighted().first().filter(|_| is_narrow))?;
        let passed = FilteredSample::within(self.selection.weighted.as_deref(), sample_scan, column, range)?;
        self.select(Selection { weighted: Some(Rc::new(passed)), ..self.selection.clone() });
        Some(())
    }

    /// Records a column's values, which hold while `surviving` rows are.
    pub fn restrict_values(&mut self, column: Column, values: ColumnValues, surviving: f64) {
        self.null_extended = 0.0;
        let (snapshot, earlier) = (Snapshot { values, surviving }, self.restricted.take());
        self.restricted = Some(Rc::new(Restriction { column, snapshot, earlier }));
    }
}
