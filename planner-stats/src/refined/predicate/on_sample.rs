//! Evaluates predicates on a sample, and weighs the outcome against the statistics.

use itertools::Itertools;

use super::conjuncts::Conjuncts;
use super::formula::Formula;
use crate::refined::table::sample_estimate::SampleEstimate;
use crate::refined::table::sample_scan::SampleScan;

/// On one column the statistics assume no independence, so a sample must differ so many times more to overrule them.
const ONE_COLUMN_TOLERANCE: f64 = 3.0;

/// What some predicates keep of a sample.
pub(crate) struct SampleOutcome {
    /// The predicates that could be evaluated, each with the fraction that it kept of the rows that reached it.
    pub evaluated: Vec<(usize, f64)>,
    pub passed: Vec<usize>,
    /// Their selectivity together, as the sample alone has it.
    pub measured: SampleEstimate,
    pub is_complete: bool,
}

impl SampleOutcome {
    /// On the rows that earlier predicates have `kept`; `None` if there are none, or nothing can be evaluated.
    pub fn run(sample_scan: SampleScan<'_>, kept: Option<&[usize]>, conditions: &Conjuncts) -> Option<Self> {
        let sample = sample_scan.sample;
        let (mut passed, mut evaluated) = (sample_scan.rows(kept), Vec::new());
        // Expressions are slow to evaluate, so they see the fewest rows.
        let order =
            conditions.new.iter().enumerate().sorted_by_key(|(_, new)| !conditions.tests_only_columns(new));
        for (position, formula) in order {
            if let Some(left) = sample_scan.passing(formula, &conditions.variables, &passed) {
                evaluated.push((position, (left.len() as f64).max(0.5) / passed.len().max(1) as f64));
                passed = left;
            }
        }
        let before = kept.map_or(sample.table_rows, |kept| sample.total(kept).rows());
        (before > 0.0 && !evaluated.is_empty()).then(|| {
            let mut measured = SampleEstimate::new(sample.total(&passed), sample.mean_weight);
            // Rows that are unlikely to be sampled may pass, though only certain ones were seen to.
            measured.error = measured.error.max(sample.mean_weight - 1.0);
            let measured = measured.scaled(1.0 / before);
            Self { evaluated, passed, measured, is_complete: sample.is_complete() }
        })
    }

    pub fn positions(&self) -> impl Iterator<Item = usize> + Clone {
        self.evaluated.iter().map(|&(position, _)| position)
    }

    /// The selectivity of the evaluated predicates. Only a stored table has statistics to weigh the sample against.
    pub fn selectivity(&self, conditions: &Conjuncts, is_stored: bool) -> f64 {
        let formulas = || self.positions().map(|position| &conditions.new[position]);
        let are_guesses = !is_stored
            || !formulas().all(|formula| conditions.tests_only_columns(formula))
            || self.positions().any(|position| conditions.is_guess(position));
        let mut measured = self.measured;
        if measured.rows > 0.0 && (self.is_complete || are_guesses) {
            return measured.rows.min(1.0);
        }
        if !self.is_complete && formulas().flat_map(Formula::variables).all_equal() {
            measured.error *= ONE_COLUMN_TOLERANCE;
        }
        measured.weighed_against(conditions.selectivity(self.positions())).min(1.0)
    }
}
