//! The greedy choices of a search that is too large to be exact.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::memo::{Memo, SetId};
use super::problem::Problem;

/// The inputs, grouped by the joins that are fixed so far.
pub(super) struct Groups {
    pub(super) set_of: Vec<SetId>,
    /// One edge for each pair of groups that has any, as of the last [`Self::linked`].
    links: Vec<usize>,
    /// What is known of the join of two groups.
    rows: FxHashMap<(SetId, SetId), f64>,
    faults: FxHashMap<(SetId, SetId), bool>,
    /// Edges by their rank when it was last worked out.
    queue: BinaryHeap<Reverse<(Rank, usize)>>,
    /// Edges without a rank: all at first, and later those that lack an input which they require.
    waiting: Vec<usize>,
}

/// Whether a join is faulty and how much it grows its larger side, in steps of a few percent; then its rows.
type Rank = ((bool, i64), u64);

impl Groups {
    pub(super) fn new(problem: &Problem<'_>) -> Self {
        Self {
            set_of: (0..problem.inputs.len()).collect(),
            links: (0..problem.edges.len()).collect(),
            rows: FxHashMap::default(),
            faults: FxHashMap::default(),
            queue: BinaryHeap::new(),
            waiting: (0..problem.edges.len()).collect(),
        }
    }

    /// The pairs of groups that an edge links.
    pub(super) fn linked(&mut self, memo: &Memo<'_>) -> Vec<(SetId, SetId)> {
        let (mut links, mut seen) = (std::mem::take(&mut self.links), FxHashSet::default());
        links.retain(|&edge| {
            let (a, b) = self.ends(memo, edge);
            a != b && seen.insert((a, b))
        });
        self.links = links;
        self.links.iter().map(|&edge| self.ends(memo, edge)).collect()
    }

    /// Fixes the join of one of these pairs that returns the fewest rows, of those that are not faulty if there are any.
    pub(super) fn fix_fewest_rows(
        &mut self,
        memo: &mut Memo<'_>,
        mut pairs: Vec<(SetId, SetId)>,
    ) -> Option<()> {
        pairs.retain(|&(a, b)| memo.may_join(a, b));
        let mut sized = pairs.into_iter().map(|pair| (self.rows(memo, pair), pair)).collect_vec();
        sized.sort_by(|a, b| a.0.total_cmp(&b.0));
        let &(_, pair) = sized.iter().find(|&&(_, pair)| !self.is_faulty(memo, pair)).or(sized.first())?;
        self.fix(memo, pair);
        Some(())
    }

    /// Fixes the join that grows its larger side least. Among very many groups, sizing every pair again after each
    /// join would take cubic time. Growth seldom changes, so only the best edge is checked before it is used.
    pub(super) fn fix_least_growth(&mut self, memo: &mut Memo<'_>) -> Option<()> {
        for edge in std::mem::take(&mut self.waiting) {
            let rank = self.rank(memo, edge, false);
            self.queue.extend(rank.map(|rank| Reverse((rank, edge))));
        }
        loop {
            let Reverse((old, edge)) = self.queue.pop()?;
            match self.rank(memo, edge, true) {
                Some(rank) if rank.0 <= old.0 => {
                    self.fix(memo, self.ends(memo, edge));
                    return Some(());
                }
                rank => self.queue.extend(rank.map(|rank| Reverse((rank, edge)))),
            }
        }
    }

    /// Finding faults takes long, so an edge is taken to have none until it is the best.
    fn rank(&mut self, memo: &mut Memo<'_>, edge: usize, is_best: bool) -> Option<Rank> {
        const STEPS_PER_DOUBLING: f64 = 16.0;
        let (a, b) = self.ends(memo, edge);
        if a == b || !memo.may_join(a, b) {
            self.waiting.extend((a != b).then_some(edge));
            return None;
        }
        let (is_faulty, rows) = (is_best && self.is_faulty(memo, (a, b)), self.rows(memo, (a, b)));
        let growth = rows / memo.sets[a].size.rows.max(memo.sets[b].size.rows).max(1.0);
        Some(((is_faulty, (growth.log2() * STEPS_PER_DOUBLING).round() as i64), rows as u64))
    }

    fn ends(&self, memo: &Memo<'_>, edge: usize) -> (SetId, SetId) {
        let (a, b) = memo.problem.edges[edge];
        (self.set_of[a], self.set_of[b])
    }

    fn rows(&mut self, memo: &mut Memo<'_>, (a, b): (SetId, SetId)) -> f64 {
        *self.rows.entry((a.min(b), a.max(b))).or_insert_with(|| memo.joined_rows(a, b))
    }

    fn is_faulty(&mut self, memo: &mut Memo<'_>, (a, b): (SetId, SetId)) -> bool {
        let pair = (a.min(b), a.max(b));
        *self.faults.entry(pair).or_insert_with(|| {
            let (is_faulty, rows) = memo.try_join(a, b);
            self.rows.insert(pair, rows);
            is_faulty
        })
    }

    fn fix(&mut self, memo: &mut Memo<'_>, (a, b): (SetId, SetId)) {
        let joined = memo.join(a, b);
        self.set_of.iter_mut().filter(|set| [a, b].contains(set)).for_each(|set| *set = joined);
    }
}
