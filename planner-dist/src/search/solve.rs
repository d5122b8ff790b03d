//! Searches exactly if that fits the budget. Otherwise it first fixes the joins that shrink their inputs most,
//! until the rest fits.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::memo::{Memo, SetId};
use super::pairs::{Bits, connected_pairs};

/// The pairs of sets that one exact search may try. It counts work, not time, so every machine gives the same plan.
pub(super) const BUDGET: usize = 30_000;

/// A search that cannot be exact anyway gets this much less.
const FALLBACK_DIVISOR: usize = 4;

pub(super) struct Solution {
    /// The set of all inputs.
    pub(super) set: SetId,
    /// The joins that were fixed greedily.
    pub(super) fixed_joins: usize,
}

pub(super) fn solve(memo: &mut Memo<'_>, budget: usize) -> Option<Solution> {
    let inputs = memo.problem.inputs.len();
    if memo.problem.straight {
        return Some(Solution {
            set: (1..inputs).fold(0, |set, input| merge(memo, set, input)),
            fixed_joins: 0,
        });
    }
    let mut groups = Groups {
        set_of: (0..inputs).collect(),
        queue: BinaryHeap::new(),
        waiting: (0..memo.problem.edges.len()).collect(),
    };
    for fixed_joins in 0..inputs {
        let budget = if fixed_joins == 0 { budget } else { budget / FALLBACK_DIVISOR };
        if inputs - fixed_joins <= Bits::BITS as usize
            && let Some(set) = search_exactly(memo, &groups.set_of, budget)
        {
            return Some(Solution { set, fixed_joins });
        }
        groups.fix_one_join(memo)?;
    }
    None
}

fn merge(memo: &mut Memo<'_>, a: SetId, b: SetId) -> SetId {
    let set = memo.unite(a, b);
    memo.combine(a, b, set);
    set
}

/// Joins the groups that `set_of` puts the inputs in; `None` if that would take more than `budget` pairs.
fn search_exactly(memo: &mut Memo<'_>, set_of: &[SetId], budget: usize) -> Option<SetId> {
    let vertices: Vec<SetId> = set_of.iter().copied().sorted().dedup().collect();
    let mut neighbours = vec![0; vertices.len()];
    for &(a, b) in &memo.problem.edges {
        let (a, b) = (vertices.binary_search(&set_of[a]).ok()?, vertices.binary_search(&set_of[b]).ok()?);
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

/// The inputs, grouped by the joins that are fixed so far.
struct Groups {
    set_of: Vec<SetId>,
    /// Edges by their rank when it was last worked out.
    queue: BinaryHeap<Reverse<(Rank, usize)>>,
    /// Edges without a rank: all at first, and later those that lack an input which they require.
    waiting: Vec<usize>,
}

/// How much a join grows its larger side, in steps of a few percent, then how many rows it returns.
type Rank = (i64, u64);

impl Groups {
    /// Ranking every edge again after each join would take cubic time, so only the best is checked before it is used.
    fn fix_one_join(&mut self, memo: &mut Memo<'_>) -> Option<()> {
        for edge in std::mem::take(&mut self.waiting) {
            if let Some(rank) = self.rank(memo, edge) {
                self.queue.push(Reverse((rank, edge)));
            }
        }
        loop {
            let Reverse((old, edge)) = self.queue.pop()?;
            match self.rank(memo, edge) {
                Some(rank) if rank.0 <= old.0 => {
                    let (a, b) = memo.problem.edges[edge];
                    let (a, b) = (self.set_of[a], self.set_of[b]);
                    let merged = merge(memo, a, b);
                    self.set_of.iter_mut().filter(|set| [a, b].contains(set)).for_each(|set| *set = merged);
                    return Some(());
                }
                rank => self.queue.extend(rank.map(|rank| Reverse((rank, edge)))),
            }
        }
    }

    fn rank(&mut self, memo: &Memo<'_>, edge: usize) -> Option<Rank> {
        const STEPS_PER_DOUBLING: f64 = 16.0;
        let (a, b) = memo.problem.edges[edge];
        let (a, b) = (self.set_of[a], self.set_of[b]);
        if a == b || !memo.may_join(a, b) {
            self.waiting.extend((a != b).then_some(edge));
            return None;
        }
        let (a, b) = (&memo.sets[a], &memo.sets[b]);
        let rows = (memo.sizer)(&a.members.ones().merge(b.members.ones()).collect::<Vec<_>>()).rows;
        let growth = rows.max(1.0) / a.size.rows.max(b.size.rows).max(1.0);
        Some(((growth.log2() * STEPS_PER_DOUBLING).round() as i64, rows as u64))
    }
}
