//! The share of rows that meets some conditions, given those that it is known to meet already.

use std::sync::Arc;

use itertools::Itertools;
use planner_core::expr::Expr;

use super::formula::{Formula, Variables};
use super::probability::probability;
use crate::refined::rows::scope::Scope;
use crate::refined::shares::distribution::Distribution;

/// Conditions to apply, and the ones that the rows are known to meet already.
#[derive(Debug)]
pub(crate) struct Conditions {
    pub variables: Variables,
    pub distributions: Vec<Arc<Distribution>>,
    pub new: Vec<Formula>,
    met: Vec<Formula>,
}

impl Conditions {
    pub fn new<'a>(scope: &Scope<'_>, new: &[Expr], met: impl IntoIterator<Item = &'a Expr>) -> Self {
        let mut variables = Variables::default();
        let formulas = new.iter().map(|condition| variables.formula(condition)).collect();
        let read: Vec<_> = new.iter().flat_map(Expr::columns).sorted_unstable().dedup().collect();
        let is_related = |old: &&Expr| old.columns().iter().any(|column| read.binary_search(column).is_ok());
        let met = met.into_iter().filter(is_related).map(|old| variables.formula(old)).collect();
        Self { distributions: scope.distributions(&variables), variables, new: formulas, met }
    }

    /// The share of rows that meets the conditions at these positions.
    pub fn selectivity(&self, positions: impl IntoIterator<Item = usize>) -> f64 {
        let new = Formula::all(positions.into_iter().map(|position| self.new[position].clone()));
        let variables = if self.met.is_empty() { Vec::new() } else { new.variables() };
        let is_related =
            |old: &&Formula| old.tests().iter().any(|(variable, _)| variables.contains(variable));
        let met = Formula::all(self.met.iter().filter(is_related).cloned());
        match probability(&met, &self.distributions) {
            0.0 => probability(&new, &self.distributions),
            given => (probability(&Formula::all([new, met]), &self.distributions) / given).min(1.0),
        }
    }

    pub fn is_guess(&self, position: usize) -> bool {
        self.new[position].tests().iter().any(|&(variable, set)| self.distributions[variable].guesses(set))
    }

    /// The selectivity of each condition by itself, unless it is a guess.
    pub fn each(&self) -> Vec<Option<f64>> {
        let by_itself = |(position, formula)| {
            (!self.is_guess(position)).then(|| probability(formula, &self.distributions))
        };
        self.new.iter().enumerate().map(by_itself).collect()
    }

    pub fn tests_only_columns(&self, formula: &Formula) -> bool {
        formula.tests().iter().all(|&(variable, _)| self.variables.exprs[variable].as_column().is_some())
    }
}
