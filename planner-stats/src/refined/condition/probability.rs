//! The chance that a formula is true, if its variables are independent of each other.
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
use crate::refined::shares::chance::ratio;
use crate::refined::shares::distribution::Distribution;
use crate::refined::shares::set::ValueSet;

/// Past so many combinations of cells, or so many tests, terms are taken as independent.
const MOST_WORLDS: usize = 1 << 14;
const MOST_TESTS: usize = 2000;
const MOST_CELLS: usize = 64;

/// The chance for a formula, given the distribution of each variable.
#[recursive]
pub(crate) fn probability(formula: &Formula, variables: &[Arc<Distribution>]) -> f64 {
    match formula {
        Formula::Test(variable, set) => variables[*variable].share(set),
        Formula::All(terms) => of_terms(terms, true, variables),
        Formula::Any(terms) => of_terms(terms, false, variables),
    }
}

/// The chance that all terms hold, or that any does.
fn of_terms(terms: &[Formula], is_all: bool, variables: &[Arc<Distribution>]) -> f64 {
    // Any term holds unless all fail.
    let flip = |chance: f64| if is_all { chance } else { 1.0 - chance };
    let mut product = 1.0;
    for group in connected(terms.iter().map(Formula::variables)) {
        let terms: Vec<&Formula> = group.iter().map(|&term| &terms[term]).collect();
        let worlds = (terms.len() > 1).then(|| Worlds::new(&terms, variables)).flatten();
        product *= match worlds {
            Some(worlds) => flip(worlds.chance(&worlds.where_terms_hold(&mut terms.into_iter(), is_all))),
            None => terms.iter().map(|term| flip(probability(term, variables))).product(),
        };
    }
    flip(product).clamp(0.0, 1.0)
}

/// Every combination of one cell for each variable.
struct Worlds<'a> {
    chances: Vec<f64>,
    /// For each variable, its different tests with the worlds in which they hold.
    tests: FxHashMap<usize, Vec<(&'a ValueSet, FixedBitSet)>>,
}

impl<'a> Worlds<'a> {
    fn new(terms: &[&'a Formula], variables: &[Arc<Distribution>]) -> Option<Self> {
        let mut tests: Vec<(usize, &ValueSet)> = terms.iter().flat_map(|term| term.tests()).collect();
        if tests.len() > MOST_TESTS {
            return None;
        }
        tests.sort_by_key(|&(variable, _)| variable);
        let (mut chances, mut layout) = (vec![1.0], Vec::new());
        for tests in tests.chunk_by(|a, b| a.0 == b.0) {
            let (variable, mut sets) = (tests[0].0, Vec::new());
            for &(_, set) in tests {
                if !sets.contains(&set) {
                    sets.push(set);
                }
            }
            let cells = cells(&sets, &variables[variable])?;
            let stride = chances.len();
            if stride * cells.len() > MOST_WORLDS {
                return None;
            }
            chances =
                cells.iter().flat_map(|cell| chances.iter().map(|chance| chance * cell.share)).collect();
            layout.push((variable, sets, cells, stride));
        }
        let tests = layout.into_iter().map(|(variable, sets, cells, stride)| {
            let where_it_holds = |(test, set)| {
                let mut worlds = FixedBitSet::with_capacity(chances.len());
                let runs = (0..chances.len()).step_by(stride).zip(cells.iter().cycle());
                for (start, _) in runs.filter(|(_, cell)| cell.passes[test]) {
                    worlds.insert_range(start..start + stride);
                }
                (set, worlds)
            };
            (variable, sets.into_iter().enumerate().map(where_it_holds).collect())
        });
        Some(Self { tests: tests.collect(), chances })
    }

    #[recursive]
    fn where_terms_hold(&self, terms: &mut dyn Iterator<Item = &Formula>, is_all: bool) -> FixedBitSet {
        let mut result = FixedBitSet::with_capacity(self.chances.len());
        result.set_range(.., is_all);
        let mut add = |worlds: &FixedBitSet| if is_all { result &= worlds } else { result |= worlds };
        for term in terms {
            match term {
                Formula::Test(variable, set) => {
                    let tests = self.tests.get(variable).into_iter().flatten();
                    tests.filter(|(own, _)| *own == set).for_each(|(_, worlds)| add(worlds));
                }
                Formula::All(inner) => add(&self.where_terms_hold(&mut inner.iter(), true)),
                Formula::Any(inner) => add(&self.where_terms_hold(&mut inner.iter(), false)),
            }
        }
        result
    }

    fn chance(&self, worlds: &FixedBitSet) -> f64 {
        worlds.ones().map(|world| self.chances[world]).sum()
    }
}

/// Values of one variable that all its tests treat alike.
struct Cell {
    passes: Vec<bool>,
    share: f64,
}

fn cells(sets: &[&ValueSet], distribution: &Distribution) -> Option<Vec<Cell>> {
    let mut cells = vec![(ValueSet::everything(), Vec::new())];
    for &set in sets {
        let sides = [(set, true), (&set.complement(), false)];
        let split = cells.iter().cartesian_product(sides).map(|((cell, passes), (side, is_inside))| {
            (cell.intersection(side), [&passes[..], &[is_inside]].concat())
        });
        cells = split.filter(|(cell, _)| !cell.is_empty()).collect();
        if cells.len() > MOST_CELLS {
            return None;
        }
    }
    let cells = cells.into_iter().map(|(mut set, passes)| {
        // NULLs that were not counted are guessed at only if a test asks for them.
        set.null &= distribution.nulls > 0.0 || passes.contains(&true);
        Cell { passes, share: distribution.share(&set) }
    });
    let mut cells: Vec<Cell> = cells.filter(|cell| cell.share > 0.0).collect();
    // Guessed shares need not add up.
    let total: f64 = cells.iter().map(|cell| cell.share).sum();
    cells.iter_mut().for_each(|cell| cell.share = ratio(cell.share, total));
    Some(cells).filter(|cells| !cells.is_empty())
}
