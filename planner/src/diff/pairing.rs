//! Says which old plan and which new one are of the same query.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::stored::StoredPlan;

/// For each new plan, the position of its old one.
///
/// Plans pair only within a file. A query that is put in the middle of a file moves those after it, so their scans
/// count before their positions: old `[a, b]` and new `[c, a, b]` give one added query, not two changed ones.
pub(super) fn pair(old: &[StoredPlan], new: &[StoredPlan]) -> Vec<Option<usize>> {
    let (old_files, new_files) = comparable_files(old, new);
    let keys: [fn(&StoredPlan) -> Likeness<'_>; 5] = [
        |plan| (Some(plan.source.statement), &plan.scans),
        |plan| (None, &plan.scans),
        |plan| (Some(plan.source.statement), &plan.tables),
        |plan| (None, &plan.tables),
        |plan| (Some(plan.source.statement), &[]),
    ];
    let (mut partners, mut unpaired) = (vec![None; new.len()], BTreeSet::from_iter(0..old.len()));
    for key in keys {
        let mut candidates = BTreeMap::<_, VecDeque<usize>>::new();
        for &at in &unpaired {
            candidates.entry((&old_files[at], key(&old[at]))).or_default().push_back(at);
        }
        for (at, partner) in partners.iter_mut().enumerate().filter(|(_, partner)| partner.is_none()) {
            *partner = candidates.get_mut(&(&new_files[at], key(&new[at]))).and_then(VecDeque::pop_front);
            partner.inspect(|old| _ = unpaired.remove(old));
        }
    }
    partners
}

/// What two plans must share: perhaps their position, and a list of scans or tables.
type Likeness<'a> = (Option<usize>, &'a [String]);

/// A file as its folders and its name.
type Parts<'a> = Vec<&'a str>;

/// The file of each plan, in a form in which those of two checkouts are equal.
fn comparable_files<'a>(old: &'a [StoredPlan], new: &'a [StoredPlan]) -> (Vec<Parts<'a>>, Vec<Parts<'a>>) {
    let split = |plans: &'a [StoredPlan]| -> Vec<Parts<'a>> {
        let parts =
            |file: &'a str| file.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
        plans.iter().map(|plan| parts(&plan.source.file)).collect()
    };
    let (mut old, mut new) = (split(old), split(new));
    let (old_names, new_names) = (BTreeSet::from_iter(old.clone()), BTreeSet::from_iter(new.clone()));
    if !old_names.is_disjoint(&new_names) {
        return (old, new);
    }
    let is_unnamed = |names: &BTreeSet<Parts<'_>>| names.contains(&Vec::new());
    if is_unnamed(&old_names) || is_unnamed(&new_names) || (old_names.len(), new_names.len()) == (1, 1) {
        old.iter_mut().chain(&mut new).for_each(Vec::clear);
        return (old, new);
    }
    // Each side loses as few of its common folders as give the most files in common.
    let without = |names: &BTreeSet<Parts<'a>>, folders: usize| -> BTreeSet<Parts<'a>> {
        names.iter().map(|name| name[folders..].to_vec()).collect()
    };
    let cuts = itertools::iproduct!(0..=common_folders(&old_names), 0..=common_folders(&new_names));
    let shared = |&(from_old, from_new): &(usize, usize)| {
        without(&old_names, from_old).intersection(&without(&new_names, from_new)).count()
    };
    let (from_old, from_new) = cuts.min_by_key(|cut| std::cmp::Reverse(shared(cut))).unwrap_or_default();
    old.iter_mut().for_each(|name| drop(name.drain(..from_old)));
    new.iter_mut().for_each(|name| drop(name.drain(..from_new)));
    (old, new)
}

/// How many folders all these files have in common, up to a depth that no checkout has.
fn common_folders(names: &BTreeSet<Parts<'_>>) -> usize {
    const MAX_DEPTH: usize = 32;
    let (Some(first), Some(last)) = (names.first(), names.last()) else { return 0 };
    let shortest = names.iter().map(Vec::len).min().unwrap_or(0);
    first.iter().zip(last).take_while(|(a, b)| a == b).count().min(shortest.saturating_sub(1)).min(MAX_DEPTH)
}
