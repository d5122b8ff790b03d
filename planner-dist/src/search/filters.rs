//! Runtime filters, as the search counts on them.
//!
//! In `sales JOIN items JOIN days`, a filter from `days` thins `sales` out at its scan, however late `days` is joined.
//! So every set with `sales` and without `days` is that much smaller. The join at which the two meet must then send
//! the filter; one that does not, because `sales` builds, pays for all the rows that were left out below it.

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::cardinality::Cardinalities;
use super::pairs::Bits;
use super::problem::Problem;

/// A filter that keeps more of the rows is not counted on.
const MAX_KEPT: f64 = 0.5;

#[derive(Clone, Copy)]
struct Filter {
    source: usize,
    target: usize,
    /// The share of the target's rows that pass.
    kept: f64,
}

/// The strongest filter on each key of each input.
pub(super) struct Filters(Vec<Filter>);

impl Filters {
    pub(super) fn new(problem: &Problem<'_>, cardinalities: &Cardinalities<'_>) -> Self {
        let rows = |inputs: &[usize]| {
            let mut members = FixedBitSet::with_capacity(problem.inputs.len());
            members.extend(inputs.iter().copied());
            Some(cardinalities.of(&members)?.0.rows.max(1.0))
        };
        let filter = |source: usize, target: usize| {
            let leaf = problem.inputs[source].leaf;
            let is_selective = leaf.rows?.rows < leaf.unfiltered_rows?.min(rows(&[target])?);
            let kept = is_selective.then(|| Some(rows(&[source, target])? / rows(&[target])?))??;
            (kept <= MAX_KEPT).then_some(Filter { source, target, kept })
        };
        let classes = problem.columns.classes.iter().filter(|class| class.len() <= Bits::BITS as usize);
        let strongest = classes.flat_map(|class| {
            let targets = class.iter().filter(|member| problem.columns[member.1].given.takes_filters);
            targets.filter_map(|&(target, _)| {
                class
                    .iter()
                    .filter_map(|&(source, _)| filter(source, target))
                    .min_by(|a, b| a.kept.total_cmp(&b.kept))
            })
        });
        Self(strongest.unique_by(|filter| (filter.source, filter.target)).collect())
    }

    /// The share of a set's rows that the filters from outside it leave.
    pub(super) fn kept(&self, members: &FixedBitSet) -> f64 {
        self.kept_where(|filter| members.contains(filter.target) && !members.contains(filter.source))
    }

    /// The share of one set's rows that the filters from another leave.
    pub(super) fn kept_by(&self, targets: &FixedBitSet, sources: &FixedBitSet) -> f64 {
        self.kept_where(|filter| targets.contains(filter.target) && sources.contains(filter.source))
    }

    fn kept_where(&self, applies: impl Fn(&&Filter) -> bool) -> f64 {
        self.0.iter().filter(applies).map(|filter| filter.kept).product::<f64>().max(f64::EPSILON)
    }
}
