//! What is known about the values in a row: which are the same, and which are the same unless NULL.
//!
//! After `a JOIN b ON a.k = b.k` the two keys are *the same*. After `a LEFT JOIN b ON a.k = b.k`, `b.k` only
//! *follows* `a.k`: it is equal to it or NULL. That is enough for a further join on `b.k`, in which NULL matches
//! nothing, but not for `GROUP BY b.k`, which must bring the NULLs together.
//!
//! A fact never has to be taken back. It relates values of one subtree, and an outer join above pads all of
//! those at once. A value outlives its column: an aggregate's row stands for any one row of its group, and a
//! semi join's for any one match.

use recursive::recursive;
use rustc_hash::{FxHashMap, FxHashSet};

/// A value that each row of some stream has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct ValueId(usize);

/// Disjoint sets of values that are the same, and the values that each set follows.
#[derive(Default)]
pub(super) struct Values {
    representatives: Vec<ValueId>,
    leaders: Vec<Vec<ValueId>>,
}

impl Values {
    /// A value of which nothing is known.
    pub fn fresh(&mut self) -> ValueId {
        let value = ValueId(self.representatives.len());
        self.representatives.push(value);
        self.leaders.push(Vec::new());
        value
    }

    /// A new value that relates to the other `copies` as this one does to their originals.
    #[recursive]
    pub fn copy(&mut self, value: ValueId, copies: &mut FxHashMap<ValueId, ValueId>) -> ValueId {
        let class = self.class(value);
        if let Some(&copy) = copies.get(&class) {
            return copy;
        }
        let copy = self.fresh();
        copies.insert(class, copy);
        for leader in self.leaders[class.0].clone() {
            let leader = self.copy(leader, copies);
            self.follow(copy, leader);
        }
        copy
    }

    /// The representative of the values that are the same as this one.
    pub fn class(&mut self, mut value: ValueId) -> ValueId {
        while self.representatives[value.0] != value {
            let grandparent = self.representatives[self.representatives[value.0].0];
            self.representatives[value.0] = grandparent;
            value = grandparent;
        }
        value
    }

    /// Records that two values are equal, or both NULL.
    pub fn unite(&mut self, a: ValueId, b: ValueId) {
        let (a, b) = (self.class(a), self.class(b));
        if a != b {
            let (kept, merged) =
                if self.leaders[a.0].len() >= self.leaders[b.0].len() { (a, b) } else { (b, a) };
            self.representatives[merged.0] = kept;
            let leaders = std::mem::take(&mut self.leaders[merged.0]);
            self.leaders[kept.0].extend(leaders);
        }
    }

    /// Records that `a = b` holds, or `a <=> b` if it is null-safe.
    pub fn match_up(&mut self, a: ValueId, b: ValueId, null_safe: bool) {
        self.unite(a, b);
        if !null_safe {
            // A value that is not NULL is the same as all that it follows.
            while let Some(leader) = self.pop_leader(a) {
                self.unite(a, leader);
            }
        }
    }

    fn pop_leader(&mut self, value: ValueId) -> Option<ValueId> {
        let class = self.class(value);
        self.leaders[class.0].pop()
    }

    /// Records that `follower` is equal to `leader`, or NULL.
    pub fn follow(&mut self, follower: ValueId, leader: ValueId) {
        let class = self.class(follower);
        self.leaders[class.0].push(leader);
    }

    /// Whether `follower` is equal to `leader`, or NULL.
    pub fn follows(&mut self, follower: ValueId, leader: ValueId) -> bool {
        let (start, goal) = (self.class(follower), self.class(leader));
        if start == goal || self.leaders[start.0].is_empty() {
            return start == goal;
        }
        // Breadth first, since in a long chain of outer joins the nearest leader is the one that is asked for.
        let (mut seen, mut queue) = (FxHashSet::default(), std::collections::VecDeque::from([start]));
        while let Some(class) = queue.pop_front() {
            for position in 0..self.leaders[class.0].len() {
                let next = self.class(self.leaders[class.0][position]);
                if next == goal {
                    return true;
                }
                if seen.insert(next) {
                    queue.push_back(next);
                }
            }
        }
        false
    }

    /// Whether two values are equal, or both NULL.
    pub fn same(&mut self, a: ValueId, b: ValueId) -> bool {
        self.follows(a, b) && self.follows(b, a)
    }
}
