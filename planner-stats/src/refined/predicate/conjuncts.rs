//! The selectivity of conjuncts, conditional on those that have been applied below.
//!
//! From `(a.x = 1 AND b.y = 1) OR (a.x = 2 AND b.y = 2)` a scan applies `a.x IN (1, 2)`. The join must not count that
//! twice, so it takes P(new and applied) ÷ P(applied).

use std::sync::Arc;

use itertools::Itertools;
use planner_core::expr::Expr;

use super::formula::{Formula, Variables};
use super::probability::probability;
use crate::refined::connected::connected;
use crate::refined::histogram::Histogram;
use crate::refined::relation::scope::Scope;

/// Predicates to apply, and the ones that the rows are known to meet already.
#[derive(Debug)]
pub(crate) struct Conjuncts {
    pub variables: Variables,
    pub histograms: Vec<Arc<Histogram>>,
    pub new: Vec<Formula>,
    applied: Vec<Formula>,
}

impl Conjuncts {
    pub fn new<'a>(scope: &Scope<'_>, new: &[Expr], applied: impl IntoIterator<Item = &'a Expr>) -> Self {
        let mut variables = Variables::default();
        let formulas = new.iter().map(|condition| variables.formula(condition)).collect();
        let read: Vec<_> = new.iter().flat_map(Expr::columns).sorted_unstable().dedup().collect();
        let is_related = |old: &&Expr| old.columns().iter().any(|column| read.binary_search(column).is_ok());
        let applied = applied.into_iter().filter(is_related).map(|old| variables.formula(old)).collect();
        Self { histograms: scope.histograms(&variables), variables, new: formulas, applied }
    }

    /// The fraction of rows that meets the predicates at these positions.
    pub fn selectivity(&self, positions: impl IntoIterator<Item = usize>) -> f64 {
        let new = Formula::all(positions.into_iter().map(|position| self.new[position].clone()));
        let variables = if self.applied.is_empty() { Vec::new() } else { new.variables() };
        let is_related =
            |old: &&Formula| old.tests().iter().any(|(variable, _)| variables.contains(variable));
        let applied = Formula::all(self.applied.iter().filter(is_related).cloned());
        match probability(&applied, &self.histograms) {
            0.0 => probability(&new, &self.histograms),
            given => (probability(&Formula::all([new, applied]), &self.histograms) / given).min(1.0),
        }
    }

    /// Their combined selectivity with backoff, for a table without a sample to show which columns are independent. A
    /// city nearly implies its country, so the most selective column counts in full, and the one of rank r with the
    /// exponent 1 / √r. So 1% and 10% keep 0.2%, not 0.1%.
    pub fn damped_selectivity(&self) -> f64 {
        let columns = connected(self.new.iter().map(Formula::variables));
        let ascending =
            columns.into_iter().map(|positions| self.selectivity(positions)).sorted_by(f64::total_cmp);
        ascending.zip(1..).map(|(selectivity, rank)| selectivity.powf(1.0 / f64::from(rank).sqrt())).product()
    }

    pub fn probability(&self, formula: &Formula) -> f64 {
        probability(formula, &self.histograms)
    }

    pub fn is_guess(&self, position: usize) -> bool {
        self.new[position].tests().iter().any(|&(variable, set)| self.histograms[variable].guesses(set))
    }

    /// The selectivity of each predicate by itself, unless it is a guess.
    pub fn each(&self) -> Vec<Option<f64>> {
        let by_itself =
            |(position, formula)| (!self.is_guess(position)).then(|| probability(formula, &self.histograms));
        self.new.iter().enumerate().map(by_itself).collect()
    }

    pub fn tests_only_columns(&self, formula: &Formula) -> bool {
        formula.tests().iter().all(|&(variable, _)| self.variables.exprs[variable].as_column().is_some())
    }
}
