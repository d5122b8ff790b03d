//! The probability that a formula is true, if its variables are independent of each other.
//!
//! Terms that share a variable are not independent: `(a OR b) AND (a OR c)` keeps more than the product says.
//! So the tests cut each such variable into cells, and the formula is evaluated on every combination of cells.

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use recursive::recursive;
use rustc_hash::FxHashMap;

use super::formula::Formula;
use crate::refined::connected::connected;
use crate::refined::histogram::Histogram;
use crate::refined::histogram::set::ValueSet;
use crate::refined::math::ratio;

/// Past so many combinations of cells, or so many tests, terms are taken as independent.
const MAX_COMBINATIONS: usize = 1 << 14;
const MAX_TESTS: usize = 2000;
const MAX_CELLS: usize = 64;

/// The probability for a formula, given the histogram of each variable.
#[recursive]
pub(crate) fn probability(formula: &Formula, variables: &[Arc<Histogram>]) -> f64 {
    match formula {
        Formula::Test(variable, set) => variables[*variable].selectivity(set),
        Formula::And(terms) => of_terms(terms, true, variables),
        Formula::Or(terms) => of_terms(terms, false, variables),
    }
}

/// The probability that all terms hold, or that any does.
fn of_terms(terms: &[Formula], is_all: bool, variables: &[Arc<Histogram>]) -> f64 {
    // Any term holds unless all fail.
    let flip = |selectivity: f64| if is_all { selectivity } else { 1.0 - selectivity };
    let mut product = 1.0;
    for group in connected(terms.iter().map(Formula::variables)) {
        let terms: Vec<&Formula> = group.iter().map(|&term| &terms[term]).collect();
        let combinations = (terms.len() > 1).then(|| TruthTable::new(&terms, variables)).flatten();
        product *= match combinations {
            Some(combinations) => {
                flip(combinations.selectivity(&combinations.where_terms_hold(&mut terms.into_iter(), is_all)))
            }
            None => terms.iter().map(|term| flip(probability(term, variables))).product(),
        };
    }
    flip(product).clamp(0.0, 1.0)
}

/// Every combination of one cell for each variable.
struct TruthTable<'a> {
    selectivities: Vec<f64>,
    /// For each variable, its different tests with the combinations in which they hold.
    tests: FxHashMap<usize, Vec<(&'a ValueSet, FixedBitSet)>>,
}

impl<'a> TruthTable<'a> {
    fn new(terms: &[&'a Formula], variables: &[Arc<Histogram>]) -> Option<Self> {
        let mut tests: Vec<(usize, &ValueSet)> = terms.iter().flat_map(|term| term.tests()).collect();
        if tests.len() > MAX_TESTS {
            return None;
        }
        tests.sort_by_key(|&(variable, _)| variable);
        let (mut selectivities, mut layout) = (vec![1.0], Vec::new());
        for tests in tests.chunk_by(|a, b| a.0 == b.0) {
            let (variable, mut sets) = (tests[0].0, Vec::new());
            for &(_, set) in tests {
                if !sets.contains(&set) {
                    sets.push(set);
                }
            }
            let cells = cells(&sets, &variables[variable])?;
            let stride = selectivities.len();
            if stride * cells.len() > MAX_COMBINATIONS {
                return None;
            }
            selectivities = cells
                .iter()
                .flat_map(|cell| selectivities.iter().map(|selectivity| selectivity * cell.fraction))
                .collect();
            layout.push((variable, sets, cells, stride));
        }
        let tests = layout.into_iter().map(|(variable, sets, cells, stride)| {
            let where_it_holds = |(test, set)| {
                let mut combinations = FixedBitSet::with_capacity(selectivities.len());
                let runs = (0..selectivities.len()).step_by(stride).zip(cells.iter().cycle());
                for (start, _) in runs.filter(|(_, cell)| cell.passes[test]) {
                    combinations.insert_range(start..start + stride);
                }
                (set, combinations)
            };
            (variable, sets.into_iter().enumerate().map(where_it_holds).collect())
        });
        Some(Self { tests: tests.collect(), selectivities })
    }

    #[recursive]
    fn where_terms_hold(&self, terms: &mut dyn Iterator<Item = &Formula>, is_all: bool) -> FixedBitSet {
        let mut result = FixedBitSet::with_capacity(self.selectivities.len());
        result.set_range(.., is_all);
        let mut add =
            |combinations: &FixedBitSet| if is_all { result &= combinations } else { result |= combinations };
        for term in terms {
            match term {
                Formula::Test(variable, set) => {
                    let tests = self.tests.get(variable).into_iter().flatten();
                    tests.filter(|(own, _)| *own == set).for_each(|(_, combinations)| add(combinations));
                }
                Formula::And(inner) => add(&self.where_terms_hold(&mut inner.iter(), true)),
                Formula::Or(inner) => add(&self.where_terms_hold(&mut inner.iter(), false)),
            }
        }
        result
    }

    fn selectivity(&self, combinations: &FixedBitSet) -> f64 {
        combinations.ones().map(|combination| self.selectivities[combination]).sum()
    }
}

/// Values of one variable that all its tests treat alike.
struct Cell {
    passes: Vec<bool>,
    fraction: f64,
}

fn cells(sets: &[&ValueSet], histogram: &Histogram) -> Option<Vec<Cell>> {
    let mut cells = vec![(ValueSet::everything(), Vec::new())];
    for &set in sets {
        let sides = [(set, true), (&set.complement(), false)];
        let split = cells.iter().cartesian_product(sides).map(|((cell, passes), (side, is_inside))| {
            (cell.intersection(side), [&passes[..], &[is_inside]].concat())
        });
        cells = split.filter(|(cell, _)| !cell.is_empty()).collect();
        if cells.len() > MAX_CELLS {
            return None;
        }
    }
    let cells = cells.into_iter().map(|(mut set, passes)| {
        // NULLs that were not counted are guessed at only if a test asks for them.
        set.null &= histogram.nulls > 0.0 || passes.contains(&true);
        Cell { passes, fraction: histogram.selectivity(&set) }
    });
    let mut cells: Vec<Cell> = cells.filter(|cell| cell.fraction > 0.0).collect();
    // Guessed fractions need not add up.
    let total: f64 = cells.iter().map(|cell| cell.fraction).sum();
    cells.iter_mut().for_each(|cell| cell.fraction = ratio(cell.fraction, total));
    Some(cells).filter(|cells| !cells.is_empty())
}
