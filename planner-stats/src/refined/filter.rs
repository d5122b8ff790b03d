//! The rows of a relation that meet some conditions.

use std::rc::Rc;
use std::sync::Arc;

use itertools::Itertools;
use planner_core::expr::Expr;

use super::Context;
use super::distribution::{Distribution, ratio};
use super::formula::{Formula, Variables};
use super::listing::Listing;
use super::probability::probability;
use super::relation::{Part, Relation};
use super::scope::Scope;
use super::selection::Selection;
use super::set::ValueSet;

/// A sample overrules the statistics where they are so many standard deviations apart.
const DEVIATIONS: f64 = 2.5;
/// On one column the statistics assume no independence, so it takes more to overrule them.
const DEVIATIONS_ON_ONE_COLUMN: f64 = 4.0;

pub(super) struct Filtered {
    pub relation: Relation,
    /// For each condition by itself; `None` where a default stands in.
    pub selectivities: Vec<Option<f64>>,
}

/// Conditions to apply, and the ones that the rows are known to meet already.
#[derive(Debug)]
pub(super) struct Conditions {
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

    fn tests_only_columns(&self, formula: &Formula) -> bool {
        formula.tests().iter().all(|&(variable, _)| self.variables.exprs[variable].as_column().is_some())
    }
}

pub(super) fn filtered(context: Context<'_>, input: &Relation, exprs: &[Expr]) -> Filtered {
    let scope = Scope::new(context, [input]);
    let conditions = Conditions::new(&scope, exprs, &input.conditions);
    let mut selectivities = conditions.each();
    let mut relation = input.clone();

    let trial = input.parts.iter().exactly_one().ok().and_then(|part| Trial::run(part, &conditions));
    let share = match &trial {
        Some(trial) => {
            for &(position, share) in &trial.shares {
                selectivities[position] = selectivities[position].or(Some(share));
            }
            let untried =
                (0..exprs.len()).filter(|&position| trial.shares.iter().all(|(tried, _)| *tried != position));
            trial.share(&conditions) * conditions.selectivity(untried)
        }
        None => conditions.selectivity(0..exprs.len()),
    };
    let seen = trial.as_ref().and_then(|trial| trial.hot.as_ref()).map_or(1, |hot| hot.len().max(1));
    let share = share
        .max(ratio(seen as f64, input.parts.first().map_or(0.0, |part| part.source.rows).max(input.rows)))
        .max(ratio(1.0, input.rows))
        .min(1.0);

    let is_exact = trial.as_ref().is_some_and(|trial| trial.is_complete && !trial.passed.is_empty());
    if let Some((trial, part)) = trial.zip(relation.parts.first_mut()) {
        let (picked, hot) = (Some(trial.passed.into()), trial.hot.map(Rc::from));
        part.select(Selection { rows: part.alive * share, picked, hot, ..part.selection.clone() });
    }
    let mut own = if is_exact { vec![share] } else { narrow(&mut relation, &scope, &conditions) };
    let parts_read = exprs.iter().flat_map(|expr| scope.underlying(expr)).map(|column| input.part_of(column));
    if let Ok(Some(only)) = parts_read.dedup().exactly_one()
        && input.parts[only].padded == 0.0
    {
        own[only] = share;
    }
    relation.keep(share, |part| own[part]);

    for (expr, formula) in exprs.iter().zip(&conditions.new) {
        if let Some((a, b)) = expr.as_column_equality() {
            relation.equate([vec![a, b]]);
        }
        if !matches!(formula, Formula::Test(..)) || !conditions.tests_only_columns(formula) {
            relation.conditions.extend(expr.is_deterministic().then(|| expr.clone()));
        }
    }
    Filtered { relation, selectivities }
}

/// Restricts each column to the values that the conditions allow; returns the share that this keeps of each part.
fn narrow(relation: &mut Relation, scope: &Scope<'_>, conditions: &Conditions) -> Vec<f64> {
    let all = Formula::all(conditions.new.iter().cloned());
    let mut own = vec![1.0; relation.parts.len()];
    for variable in all.variables() {
        let expr = &conditions.variables.exprs[variable];
        let Some((column, set)) = expr.as_column().zip(all.allows(variable)) else { continue };
        let Some(position) = relation.part_of(column) else { continue };
        let part = &mut relation.parts[position];
        if part.padded > 0.0 && set.null {
            part.padded = if set == ValueSet::only_null() { 1.0 } else { part.padded };
        } else if let Some((values, share)) = scope.values(expr).within(&set) {
            let share = ratio(share, 1.0 - part.padded).min(1.0);
            own[position] *= share;
            if part.source.table().is_some_and(|(stored, _)| stored.sample.is_none()) {
                let focus = Some(part.selection.focus.map_or(share, |focus| focus.min(share)));
                part.select(Selection { focus, ..part.selection.clone() });
            }
            part.narrow(column, values, part.alive * share);
        }
    }
    own
}

/// What the conditions make of a table's sample.
struct Trial {
    /// The conditions that could be evaluated, each with the share that it kept of the rows that reached it.
    shares: Vec<(usize, f64)>,
    tried: usize,
    passed: Vec<usize>,
    /// The hot rows that pass, if all conditions could be evaluated on them.
    hot: Option<Vec<usize>>,
    is_complete: bool,
}

impl Trial {
    fn run(part: &Part, conditions: &Conditions) -> Option<Self> {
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
    fn share(&self, conditions: &Conditions) -> f64 {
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
