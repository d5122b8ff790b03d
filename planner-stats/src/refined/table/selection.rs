//! The sampled rows that pass a table's predicates, and the conditional histograms of its other columns.

use std::rc::Rc;

use planner_core::Column;
use planner_core::expr::Expr;

use super::rows_in::rows_in;
use super::sample_scan::SampleScan;
use super::stats::TableStats;
use super::uniform::UniformSample;
use crate::refined::histogram::Histogram;
use crate::refined::histogram::point::Point;
use crate::refined::histogram::set::ValueSet;
use crate::refined::histogram::values::ColumnValues;
use crate::refined::math::ratio;
use crate::refined::predicate::formula::{Formula, Variables};

/// A range is narrow if it holds at most this fraction of a table's rows.
pub(crate) const MAX_NARROW_FRACTION: f64 = 0.5;
/// What chance brings about less often than this is taken for a correlation.
const SIGNIFICANCE: f64 = 1e-6;

#[derive(Clone, Debug, Default)]
pub(crate) struct Selection {
    /// The rows of the uniform sample that pass; ascending.
    pub uniform_rows: Option<Rc<[usize]>>,
    pub weighted: Option<Rc<FilteredSample>>,
    /// Without a sample, the least fraction of rows that a predicate on one column keeps.
    pub filter_selectivity: Option<f64>,
}

/// The predicates that a table's weighted samples can evaluate, and what they keep.
#[derive(Clone, Debug, Default)]
pub(crate) struct FilteredSample {
    pub predicates: Vec<Expr>,
    /// The ranges to which joins have restricted columns.
    pub ranges: Vec<(Column, ValueSet)>,
    /// The rows of the first weighted sample that pass; ascending.
    pub sampled: Rc<[usize]>,
    /// The estimate of the table's rows that pass.
    pub rows: f64,
}

impl FilteredSample {
    /// The rows of another sample that pass.
    pub fn rows_of(&self, sample_scan: SampleScan<'_>) -> Option<Vec<usize>> {
        let mut variables = Variables::default();
        let formula = Formula::all(self.predicates.iter().map(|predicate| variables.formula(predicate)));
        let mut rows = sample_scan.passing(&formula, &variables, &sample_scan.rows(None))?;
        for (column, range) in &self.ranges {
            rows = rows_in(range, sample_scan.column(*column)?, &rows);
        }
        Some(rows)
    }

    /// With only the rows whose column is in a range; `None` if the sample has none.
    pub fn within(
        before: Option<&Self>,
        sample_scan: SampleScan<'_>,
        column: Column,
        range: ValueSet,
    ) -> Option<Self> {
        let kept = if let Some(before) = before { &*before.sampled } else { &sample_scan.rows(None) };
        let rows = rows_in(&range, sample_scan.column(column)?, kept);
        let mut passed = before.cloned().unwrap_or_default();
        passed.ranges.push((column, range));
        (passed.rows, passed.sampled) = (sample_scan.sample.total(&rows).rows(), rows.into());
        Some(passed).filter(|passed| passed.rows > 0.0)
    }

    /// The range of a column in the rows that pass, if chance does not explain how narrow it is. So `year = 2000`
    /// keeps a range of a calendar's days and of its weeks, wherever the three ascend together.
    fn range_of(&self, stats: &TableStats, position: usize, all: &Histogram) -> Option<ValueSet> {
        let sample = stats.weighted().first()?;
        let values = sample.column(&stats.table, position)?;
        let extent = |step| values.extent(self.sampled.iter().step_by(step).copied());
        let between = |low, high| ValueSet::range(Point::Number(low).before(), Point::Number(high).after());
        // A few rows show that most columns are not narrow.
        extent(1 + self.sampled.len() / 8)
            .filter(|&(low, high)| all.selectivity(&between(low, high)) <= MAX_NARROW_FRACTION)?;
        let (low, high) = extent(1)?;
        let count = self.sampled.len() as f64;
        let has_all = count >= self.rows.round();
        // The true ends lie beyond the sampled ones by about the gap between two sampled values.
        let gap = if has_all { 0.0 } else { (high - low) / (count - 1.0).max(1.0) };
        let gap = if all.is_discrete { gap.floor() } else { gap };
        let range = between(low - gap, high + gap);
        let fraction = all.selectivity(&range);
        (fraction <= MAX_NARROW_FRACTION && (has_all || fraction.powf(count - 1.0) < SIGNIFICANCE))
            .then_some(range)
    }
}

impl Selection {
    /// The values of a column in the kept rows of a table that has `rows` in all.
    pub fn values(&self, stats: &TableStats, position: usize, rows: f64) -> ColumnValues {
        let all = ColumnValues::new(stats.histogram(position), rows);
        let values = match (&stats.sample, self.filter_selectivity) {
            (Some(sample), _) if sample.is_complete => self.listed(sample, position, &all.histogram),
            (Some(sample), _) => self.sampled(stats, sample, position, &all),
            (None, filter_selectivity) => filter_selectivity
                .map(|_| all.with(Histogram { filter_selectivity, ..Histogram::clone(&all.histogram) })),
        };
        let values = values.unwrap_or_else(|| all.clone());
        self.with_certain_rows(stats, position, [&values.histogram, &all.histogram]).unwrap_or(values)
    }

    fn listed(&self, sample: &UniformSample, position: usize, base: &Histogram) -> Option<ColumnValues> {
        let (uniform_rows, values) = (
            self.uniform_rows.as_deref().filter(|uniform_rows| !uniform_rows.is_empty())?,
            sample.column(position)?,
        );
        let domain = base.common.iter().map(|(point, _)| (Some(point.clone()), 0.0));
        let listed = Histogram::of_values(
            domain.chain(uniform_rows.iter().map(|&row| (Point::of(&values[row]), 1.0))),
        );
        Some(ColumnValues::new(
            Histogram { is_discrete: base.is_discrete, ..listed },
            uniform_rows.len() as f64,
        ))
    }

    fn sampled(
        &self,
        stats: &TableStats,
        sample: &UniformSample,
        position: usize,
        all: &ColumnValues,
    ) -> Option<ColumnValues> {
        let base = &*all.histogram;
        if let Some(range) = self.weighted.as_ref().and_then(|passed| passed.range_of(stats, position, base))
        {
            return Some(all.within(&range)?.0);
        }
        let skewed = sample.conditional_histogram(self.uniform_rows.as_deref()?, position, base)?;
        // The values that the filter favours keep more of their rows than the average.
        let rows = all.rows * ratio(base.self_join_selectivity(), skewed.self_join_selectivity()).min(1.0);
        Some(ColumnValues::new(skewed, rows.max(self.weighted.as_ref().map_or(0.0, |passed| passed.rows))))
    }

    /// A unique column's values, exactly as far as the sample is certain to have their rows.
    fn with_certain_rows(
        &self,
        stats: &TableStats,
        position: usize,
        others: [&Histogram; 2],
    ) -> Option<ColumnValues> {
        let passed =
            self.weighted.as_deref().filter(|_| stats.is_unique(position) && others[1].is_discrete)?;
        let sample = stats.weighted().first().filter(|sample| !sample.is_complete())?;
        sample.certain_keys(&stats.table, position)?.values(&passed.sampled, passed.rows, others)
    }
}
