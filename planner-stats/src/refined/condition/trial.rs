//! Tries conditions on a table's sample, and weighs the outcome against the statistics.

use itertools::Itertools;

use super::conditions::Conditions;
use super::formula::Formula;
use crate::refined::rows::part::Part;
use crate::refined::table::listing::Listing;

/// A sample overrules the statistics where they are so many standard deviations apart.
const DEVIATIONS: f64 = 2.5;
/// On one column the statistics assume no independence, so it takes more to overrule them.
const DEVIATIONS_ON_ONE_COLUMN: f64 = 4.0;

/// What the conditions make of a table's sample.
pub(crate) struct Trial {
    /// The conditions that could be evaluated, each with the share that it kept of the rows that reached it.
    pub shares: Vec<(usize, f64)>,
    tried: usize,
    pub passed: Vec<usize>,
    /// The hot rows that pass, if all conditions could be evaluated on them.
    pub hot: Option<Vec<usize>>,
    pub is_complete: bool,
}

impl Trial {
    pub fn run(part: &Part, conditions: &Conditions) -> Option<Self> {
        let is_complete = part.source.table().filter(|_| part.padded == 0.0)?.0.sample.as_ref()?.is_complete;
        let sample = part.source.listing(|column| &column.sample)?;
        let hot_rows = part.source.listing(|column| &column.hot_rows);
        let passed = sample.rows(part.selection.picked.as_deref());
        let hot = hot_rows.map(|hot_rows| hot_rows.rows(part.selection.hot.as_deref()));
        let mut trial = Self { shares: Vec::new(), tried: passed.len(), passed, hot, is_complete };
        // Expressions are slow to evaluate, so they see the fewest rows.
        let order =
            conditions.new.iter().enumerate().sorted_by_key(|(_, new)| !conditions.tests_only_columns(new));
        for (position, formula) in order {
            let passing =
                |(listing, rows): (Listing<'_>, _)| listing.passing(formula, &conditions.variables, rows);
            trial.hot = hot_rows.zip(trial.hot).and_then(passing);
            if let Some(passed) = passing((sample, trial.passed.clone())) {
                let share = (passed.len() as f64).max(0.5) / trial.passed.len().max(1) as f64;
                trial.shares.push((position, share));
                trial.passed = passed;
            }
        }
        Some(trial).filter(|trial| trial.tried > 0 && !trial.shares.is_empty())
    }

    /// Statistics count every row but miss how columns depend on each other; a sample does the reverse.
    pub fn share(&self, conditions: &Conditions) -> f64 {
        let (tried, passed) = (self.tried as f64, self.passed.len() as f64);
        if self.is_complete {
            return passed / tried;
        }
        let expected = conditions.selectivity(self.shares.iter().map(|&(position, _)| position));
        // The arcsine of the root of a share has the same deviation, whatever the share.
        let gap = (expected.sqrt().asin() - (passed / tried).sqrt().asin()).abs() * 2.0 * tried.sqrt();
        let formulas = || self.shares.iter().map(|&(position, _)| &conditions.new[position]);
        let are_reliable = formulas().all(|formula| conditions.tests_only_columns(formula))
            && !self.shares.iter().any(|&(position, _)| conditions.is_guess(position));
        let is_one_column = formulas().flat_map(Formula::variables).all_equal();
        let agree = gap <= if is_one_column { DEVIATIONS_ON_ONE_COLUMN } else { DEVIATIONS };
        match self.passed.len() {
            _ if agree && are_reliable => expected,
            0 => expected.min(0.5 / tried),
            // One row proves little: it was bound to turn up for some of all the filters that are tried.
            1 if expected > 0.0 && expected * tried < 1.0 && are_reliable => expected,
            _ => passed / tried,
        }
    }
}
