//! The sets of columns that one join's equalities make equal.

use std::collections::hash_map::Entry;

use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::columns::{Column, Columns};

#[derive(Default)]
pub(super) struct EqualColumns {
    /// The columns of each class, in the order of their first mention.
    classes: Vec<Vec<Column>>,
    positions: FxHashMap<usize, usize>,
    neighbours: FxHashMap<Column, Vec<Column>>,
}

impl EqualColumns {
    /// Records `a = b`, both of the statement-wide class `class`.
    pub(super) fn add(&mut self, class: usize, a: Column, b: Column) {
        let position = *self.positions.entry(class).or_insert(self.classes.len());
        self.classes.resize_with(self.positions.len(), Vec::new);
        for (from, to) in [(a, b), (b, a)] {
            let neighbours = self.neighbours.entry(from).or_default();
            if neighbours.is_empty() {
                self.classes[position].push(from);
            }
            neighbours.push(to);
        }
    }

    /// The equalities between columns of one input that the classes imply, each with that input.
    pub(super) fn within_inputs(
        &self,
        input_of: impl Fn(Column) -> Option<usize>,
    ) -> Vec<(usize, Column, Column)> {
        let mut implied = Vec::new();
        for class in self.classes.iter().filter(|class| class.len() > 2) {
            let mut firsts = FxHashMap::default();
            for (input, column) in class.iter().filter_map(|&column| Some((input_of(column)?, column))) {
                match firsts.entry(input) {
                    Entry::Vacant(first) => _ = first.insert(column),
                    Entry::Occupied(first) => implied.push((input, *first.get(), column)),
                }
            }
        }
        implied
    }

    /// Each class in the order in which Impala lists it: depth first, from the slot that it created first.
    /// It creates a view's slots with the view, and a table's when they are mentioned.
    pub(super) fn members(mut self, columns: &Columns) -> Vec<Vec<Column>> {
        let mut seen = FxHashSet::default();
        for class in &mut self.classes {
            class.sort_by_key(|&column| columns.stored(column).map_or(column.index(), |_| usize::MAX));
            let mut pending: Vec<Column> = class.drain(..).rev().collect();
            while let Some(column) = pending.pop() {
                if seen.insert(column) {
                    class.push(column);
                    pending.extend(self.neighbours.get(&column).into_iter().flatten().rev());
                }
            }
        }
        self.classes
    }
}

/// Unites the sets of equal columns that share a column.
pub fn unite_classes(classes: Vec<Vec<Column>>) -> Vec<Vec<Column>> {
    let (mut sets, mut first_class) = (UnionFind::new(classes.len()), FxHashMap::default());
    for (class, columns) in classes.iter().enumerate() {
        columns.iter().for_each(|&column| _ = sets.union(class, *first_class.entry(column).or_insert(class)));
    }
    let mut merged = vec![Vec::new(); classes.len()];
    for (class, columns) in classes.into_iter().enumerate() {
        merged[sets.find(class)].extend(columns.into_iter().filter(|column| first_class[column] == class));
    }
    merged.retain(|class| !class.is_empty());
    merged
}
