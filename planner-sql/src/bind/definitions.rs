//! Gives one column to each distinct key, aggregate or window function, however often it is written.

use std::hash::Hash;

use planner_core::{Column, Named};
use rustc_hash::FxHashMap;

/// Definitions in order of first use, each once.
pub(super) struct Definitions<T> {
    pub(super) list: Vec<Named<T>>,
    positions: FxHashMap<T, usize>,
}

impl<T> Default for Definitions<T> {
    fn default() -> Self {
        Self { list: Vec::new(), positions: FxHashMap::default() }
    }
}

impl<T: Clone + Eq + Hash> Definitions<T> {
    /// The position of a value in the list. `define` makes its column if it is new.
    pub(super) fn position(&mut self, value: T, define: impl FnOnce(T) -> Named<T>) -> usize {
        *self.positions.entry(value).or_insert_with_key(|value| {
            self.list.push(define(value.clone()));
            self.list.len() - 1
        })
    }

    /// The column of a value, which `define` makes if it is new.
    pub(super) fn column(&mut self, value: T, define: impl FnOnce(T) -> Named<T>) -> Column {
        let position = self.position(value, define);
        self.list[position].column
    }

    pub(super) fn get(&self, value: &T) -> Option<Column> {
        Some(self.list[*self.positions.get(value)?].column)
    }
}
