//! The sampled rows that pass a table's predicates, and the conditional histograms of its other columns.

use std::rc::Rc;

use itertools::Itertools;
use planner_core::Column;
use planner_core::expr::Expr;

use super::sample_scan::SampleScan;
use super::stats::TableStats;
use super::uniform::UniformSample;
use crate::refined::histogram::Histogram;
use crate::refined::histogram::bucket::Bucket;
use crate::refined::histogram::point::Point;
use crate::refined::histogram::set::ValueSet;
use crate::refined::histogram::values::ColumnValues;
use crate::refined::math::ratio;
use crate::refined::predicate::formula::{Formula, Variables};

/// Past so many ranges, a key's histogram does not list which of its values pass.
const MAX_KEY_RANGES: usize = 1024;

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
            rows = range.rows_in(sample_scan.column(*column)?, &rows);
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
        let rows = range.rows_in(sample_scan.column(column)?, kept);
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
        let widened =
            |(low, high): (f64, f64), &row: &usize| values[row].as_f64().map(|x| (low.min(x), high.max(x)));
        let extent = |step| self.sampled.iter().step_by(step).try_fold((f64::MAX, f64::MIN), widened);
        let between = |low, high| ValueSet::range(Point::Number(low).before(), Point::Number(high).after());
        // A few rows show that most columns are not narrow.
        extent(1 + self.sampled.len() / 8).filter(|&(low, high)| {
            low <= high && all.selectivity(&between(low, high)) <= MAX_NARROW_FRACTION
        })?;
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

    /// A unique column's values: exactly for the rows that the sample is certain to have, and for the other rows as
    /// the first of `others` that has any. So `month = 11` lists the very days that sales refer to.
    fn with_certain_rows(
        &self,
        stats: &TableStats,
        position: usize,
        others: [&Histogram; 2],
    ) -> Option<ColumnValues> {
        let passed =
            self.weighted.as_deref().filter(|_| stats.is_unique(position) && others[1].is_discrete)?;
        let sample = stats.weighted().first().filter(|sample| !sample.is_complete())?;
        let keys = sample.column(&stats.table, position)?;
        // The first and last key of each range in which all rows pass or all fail.
        let (mut ranges, mut passing) = (Vec::<(f64, f64, bool)>::new(), passed.sampled.iter().peekable());
        for &row in sample.certain_rows() {
            let key = keys[row].as_f64()?;
            while passing.next_if(|&&next| next < row).is_some() {}
            let passes = passing.peek() == Some(&&row);
            let has_room = ranges.len() < MAX_KEY_RANGES;
            match ranges.last_mut() {
                Some((_, last, _)) if key <= *last || !has_room => return None,
                Some((_, last, passed)) if key == *last + 1.0 && *passed == passes => *last = key,
                _ => ranges.push((key, key, passes)),
            }
        }
        let bounds = |(low, high)| (Point::Number(low).before(), Point::Number(high).after());
        let adjacent =
            |a: (f64, f64), b: (f64, f64)| if a.1 + 1.0 == b.0 { Ok((a.0, b.1)) } else { Err((a, b)) };
        let spans = ranges.iter().map(|&(low, high, _)| (low, high)).coalesce(adjacent);
        let uncertain = (!ranges.is_empty()).then(|| ValueSet::ranges(spans.map(bounds)).others())?;
        let certain: f64 = ranges.iter().filter(|range| range.2).map(|(low, high, _)| high - low + 1.0).sum();
        let rest = others.iter().map(|other| other.within(&uncertain)).find(|rest| rest.total() > 0.0);
        let rest_rows = (passed.rows - certain).max(f64::from(certain == 0.0));
        let mut all = rest?.normalized().scaled(rest_rows);
        all.common.retain(|(point, _)| uncertain.contains(point));
        for (low, high, passes) in ranges {
            let (distinct, each) = (high - low + 1.0, f64::from(passes));
            if low == high {
                all.common.push((Point::Number(low), each));
            } else {
                let (low, high) = bounds((low, high));
                all.buckets.push(Bucket { low, high, fraction: distinct * each, distinct });
            }
        }
        all.common.sort_by(|a, b| a.0.cmp(&b.0));
        all.buckets.sort_by(|a, b| a.low.cmp(&b.low));
        Some(ColumnValues::new(all.normalized(), rest_rows + certain))
    }
}
