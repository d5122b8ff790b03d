//! The values of a unique key whose rows a sample is certain to have, so that a filter's outcome on them is exact.

use std::ops::Range;

use itertools::Itertools;
use planner_core::internal::Coded;

use crate::refined::histogram::Histogram;
use crate::refined::histogram::bucket::Bucket;
use crate::refined::histogram::point::{Bound, Point};
use crate::refined::histogram::set::ValueSet;
use crate::refined::histogram::values::ColumnValues;

/// Past so many ranges, a key's histogram does not list which of its values pass.
const MAX_RANGES: usize = 1024;

#[derive(Debug)]
pub(crate) struct CertainKeys {
    /// Rows of the sample whose keys count up by one, each with its first key.
    runs: Vec<(Range<usize>, f64)>,
    /// All other values.
    uncertain: ValueSet,
}

impl CertainKeys {
    /// `None` unless the keys of these rows ascend, in few enough runs.
    pub fn new(keys: &Coded, rows: impl Iterator<Item = usize>) -> Option<Self> {
        let mut runs = Vec::<(Range<usize>, f64)>::new();
        for row in rows {
            let (key, has_room) = (keys.value(row).as_f64()?, runs.len() < MAX_RANGES);
            match runs.last_mut().map(|(rows, first)| (*first + rows.len() as f64, rows)) {
                Some((next, _)) if key < next || !has_room => return None,
                Some((next, rows)) if key == next && row == rows.end => rows.end += 1,
                _ => runs.push((row..row + 1, key)),
            }
        }
        let spans = runs.iter().map(|(rows, first)| (*first, first + rows.len() as f64 - 1.0));
        let spans = spans.coalesce(|a, b| if a.1 + 1.0 == b.0 { Ok((a.0, b.1)) } else { Err((a, b)) });
        let uncertain = ValueSet::ranges(spans.map(bounds)).others();
        (!runs.is_empty()).then_some(Self { runs, uncertain })
    }

    /// The key's values among `rows` rows, of which the sample has the ascending `passing`. The uncertain ones are
    /// spread as in the first of `others` that has any. So `month = 11` lists the very days that sales refer to.
    pub fn values(&self, passing: &[usize], rows: f64, others: [&Histogram; 2]) -> Option<ColumnValues> {
        let ranges = self.ranges(passing)?;
        let certain: f64 = ranges.iter().filter(|range| range.2).map(|(low, high, _)| high - low + 1.0).sum();
        let rest = others.iter().map(|other| other.within(&self.uncertain)).find(|rest| rest.total() > 0.0);
        let rest_rows = (rows - certain).max(f64::from(certain == 0.0));
        let mut all = rest?.normalized().scaled(rest_rows);
        all.common.retain(|(point, _)| self.uncertain.contains(point));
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

    /// The first and last key of each range in which all rows pass or all fail.
    fn ranges(&self, passing: &[usize]) -> Option<Vec<(f64, f64, bool)>> {
        let mut ranges = Vec::<(f64, f64, bool)>::new();
        for (rows, first) in &self.runs {
            let mut add = |part: Range<usize>, passes: bool| {
                let [low, high] = [part.start, part.end].map(|row| first + (row - rows.start) as f64);
                match ranges.last_mut() {
                    _ if part.is_empty() => {}
                    Some((_, last, passed)) if low == *last + 1.0 && *passed == passes => *last = high - 1.0,
                    _ => ranges.push((low, high - 1.0, passes)),
                }
            };
            let [start, end] =
                [rows.start, rows.end].map(|bound| passing.partition_point(|&row| row < bound));
            let mut next = rows.start;
            for passed in passing[start..end].chunk_by(|a, b| a + 1 == *b) {
                add(next..passed[0], false);
                next = passed[0] + passed.len();
                add(passed[0]..next, true);
            }
            add(next..rows.end, false);
        }
        (ranges.len() <= MAX_RANGES).then_some(ranges)
    }
}

fn bounds((low, high): (f64, f64)) -> (Bound, Bound) {
    (Point::Number(low).before(), Point::Number(high).after())
}
