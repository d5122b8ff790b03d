//! Searches exactly if that fits the budget. Otherwise it fixes joins greedily until the rest fits.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::greedy::Groups;
use super::memo::{Memo, SetId};
use super::pairs::{Bits, connected_pairs};

/// The pairs of sets that one exact search may try. It counts work, not time, so every machine gives the same plan.
pub(crate) const BUDGET: usize = 30_000;

/// A search that cannot be exact anyway gets this much less.
const FALLBACK_DIVISOR: usize = 10;

pub(super) struct Solution {
    /// The set of all inputs.
    pub(super) set: SetId,
    /// The joins that were fixed greedily.
    pub(super) greedy_joins: usize,
}

pub(super) fn solve(memo: &mut Memo<'_>, budget: usize) -> Option<Solution> {
    let inputs = memo.problem.inputs.len();
    if memo.problem.graph.keeps_order {
        let set =
            (1..inputs).try_fold(0, |set, input| memo.may_join(set, input).then(|| memo.join(set, input)))?;
        return Some(Solution { set, greedy_joins: 0 });
    }
    let mut groups = Groups::new(memo.problem);
    for greedy_joins in 0..inputs {
        let budget = if greedy_joins == 0 { budget } else { budget / FALLBACK_DIVISOR };
        if inputs - greedy_joins > Bits::BITS as usize {
            groups.fix_least_growth(memo)?;
            continue;
        }
        let linked = groups.linked(memo);
        if let Some(set) = search_exactly(memo, &groups.set_of, &linked, budget) {
            return Some(Solution { set, greedy_joins });
        }
        groups.fix_fewest_rows(memo, linked)?;
    }
    None
}

/// Joins the groups that `set_of` puts the inputs in; `None` if that would take more than `budget` pairs.
fn search_exactly(
    memo: &mut Memo<'_>,
    set_of: &[SetId],
    linked: &[(SetId, SetId)],
    budget: usize,
) -> Option<SetId> {
    let vertices: Vec<SetId> = set_of.iter().copied().sorted().dedup().collect();
    let mut neighbours = vec![0; vertices.len()];
    for (a, b) in linked {
        let (a, b) = (vertices.binary_search(a).ok()?, vertices.binary_search(b).ok()?);
        neighbours[a] |= 1 << b;
        neighbours[b] |= 1 << a;
    }
    let pairs = connected_pairs(&neighbours, budget)?;
    let mut sets: FxHashMap<Bits, SetId> =
        vertices.iter().enumerate().map(|(vertex, &set)| (1 << vertex, set)).collect();
    for (first, second) in pairs {
        if let (Some(&a), Some(&b)) = (sets.get(&first), sets.get(&second))
            && memo.may_join(a, b)
        {
            let target = *sets.entry(first | second).or_insert_with(|| memo.unite(a, b));
            memo.combine(a, b, target);
        }
    }
    sets.get(&(Bits::MAX >> (Bits::BITS as usize - vertices.len()))).copied()
}
