//! Groups items that share a label, directly or through other items.

use std::hash::Hash;

use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

/// The positions of the items in each group; both are in the order of the items.
pub(super) fn connected<L: Hash + Eq>(
    items: impl ExactSizeIterator<Item = impl IntoIterator<Item = L>>,
) -> Vec<Vec<usize>> {
    let count = items.len();
    if count <= 1 {
        return vec![vec![0]; count];
    }
    let (mut sets, mut first_with) = (UnionFind::new(count), FxHashMap::default());
    for (item, labels) in items.enumerate() {
        for label in labels {
            sets.union(item, *first_with.entry(label).or_insert(item));
        }
    }
    let (mut groups, mut group_of) = (Vec::<Vec<usize>>::new(), vec![None; count]);
    for item in 0..count {
        let group = *group_of[sets.find_mut(item)].get_or_insert_with(|| {
            groups.push(Vec::new());
            groups.len() - 1
        });
        groups[group].push(item);
    }
    groups
}
