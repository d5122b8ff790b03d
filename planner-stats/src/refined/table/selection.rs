//! Which rows of a table its conditions have kept, and what follows for the columns that they do not test.

use std::rc::Rc;

use itertools::Itertools;

use super::sample::{Sample, Stretch};
use super::stored::{Run, Stored};
use crate::refined::shares::bucket::Bucket;
use crate::refined::shares::chance::ratio;
use crate::refined::shares::distribution::Distribution;
use crate::refined::shares::point::Point;
use crate::refined::shares::set::ValueSet;
use crate::refined::shares::values::Values;

#[derive(Clone, Debug, Default)]
pub(crate) struct Selection {
    /// How many rows are kept.
    pub rows: f64,
    /// The rows of the sample that pass, and the hot rows that do; ascending.
    pub picked: Option<Rc<[usize]>>,
    pub hot: Option<Rc<[usize]>>,
    pub stretch: Option<Stretch>,
    /// Without a sample, the least share of rows that a condition on one column keeps.
    pub focus: Option<f64>,
}

impl Selection {
    /// The values of a column in the kept rows of a table that has `rows` in all.
    pub fn values(&self, stored: &Stored, position: usize, rows: f64) -> Values {
        let all = Values::new(stored.distribution(position), rows);
        let values = match (&stored.sample, self.focus) {
            (Some(sample), _) if sample.is_complete => self.listed(sample, position, &all.distribution),
            (Some(sample), _) => self.sampled(sample, position, &all),
            (None, focus) => {
                focus.map(|_| all.with(Distribution { focus, ..Distribution::clone(&all.distribution) }))
            }
        };
        let values = values.unwrap_or_else(|| all.clone());
        self.with_hot_rows(stored, position, [&values.distribution, &all.distribution]).unwrap_or(values)
    }

    fn listed(&self, sample: &Sample, position: usize, base: &Distribution) -> Option<Values> {
        let (picked, values) =
            (self.picked.as_deref().filter(|picked| !picked.is_empty())?, sample.column(position)?);
        let domain = base.common.iter().map(|(point, _)| (Some(point.clone()), 0.0));
        let listed =
            Distribution::listed(domain.chain(picked.iter().map(|&row| (Point::of(&values[row]), 1.0))));
        Some(Values::new(Distribution { whole: base.whole, ..listed }, picked.len() as f64))
    }

    fn sampled(&self, sample: &Sample, position: usize, all: &Values) -> Option<Values> {
        let base = &*all.distribution;
        if let Some(range) = self.stretch.and_then(|stretch| sample.range(position, stretch, base.whole)) {
            return Some(all.within(&range)?.0);
        }
        let skewed = sample.skewed_by(self.picked.as_deref()?, position, base)?;
        // The values that the filter favours keep more of their rows than the average.
        let rows = all.rows * ratio(base.concentration(), skewed.concentration()).min(1.0);
        Some(Values::new(skewed, rows.max(self.rows)))
    }

    /// A unique column, with the hot rows' values exactly and the other rows' as the first of `others` that has any.
    fn with_hot_rows(&self, stored: &Stored, position: usize, others: [&Distribution; 2]) -> Option<Values> {
        let passed = self.hot.as_deref().filter(|_| stored.keys.iter().any(|key| key[..] == [position]))?;
        let runs = Some(stored.hot_runs(position)).filter(|runs| !runs.is_empty())?;
        let cuts = |(low, high)| (Point::Number(low).before(), Point::Number(high).after());
        let spans = runs.iter().map(|(rows, first)| cuts((*first, first + (rows.len() - 1) as f64)));
        let cold = ValueSet::ranges(spans).others();
        let rest = others.iter().map(|other| other.within(&cold)).find(|rest| rest.total() > 0.0);
        let rest_rows = (self.rows - passed.len() as f64).max(f64::from(passed.is_empty()));
        let mut all = rest?.normalized().scaled(rest_rows);
        all.common.retain(|(point, _)| cold.contains(point));
        for (low, high, passes) in outcomes(&runs, passed) {
            let (distinct, each) = (high - low + 1.0, f64::from(passes));
            if low == high {
                all.common.push((Point::Number(low), each));
            } else {
                let (low, high) = cuts((low, high));
                all.buckets.push(Bucket { low, high, share: distinct * each, distinct });
            }
        }
        all.common.sort_by(|a, b| a.0.cmp(&b.0));
        all.buckets.sort_by(|a, b| a.low.cmp(&b.low));
        Some(Values::new(all.normalized(), rest_rows + passed.len() as f64))
    }
}

/// The first and last value of each part of a run in which all rows pass or all fail.
fn outcomes(runs: &[Run], mut passed: &[usize]) -> Vec<(f64, f64, bool)> {
    let mut outcomes = Vec::new();
    for (rows, first) in runs {
        let inside;
        (inside, passed) = passed.split_at(passed.partition_point(|&row| row < rows.end));
        let streaks =
            inside.chunk_by(|a, b| a + 1 == *b).flat_map(|streak| [streak[0], streak[0] + streak.len()]);
        let edges = [rows.start].into_iter().chain(streaks).chain([rows.end]).tuple_windows();
        let value = |row: usize| first + (row - rows.start) as f64;
        let parts = edges.zip([false, true].into_iter().cycle()).filter(|((start, end), _)| start < end);
        outcomes.extend(parts.map(|((start, end), passes)| (value(start), value(end - 1), passes)));
    }
    outcomes
}
