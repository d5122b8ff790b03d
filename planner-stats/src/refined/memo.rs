//! Remembers the results of pure functions, across threads.

use std::hash::Hash;
use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;

#[derive(Debug)]
pub(crate) struct Memo<K, V>(Mutex<FxHashMap<K, V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

/// A copy, which is made to be changed, forgets.
impl<K, V> Clone for Memo<K, V> {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl<K: Hash + Eq, V: Clone> Memo<K, V> {
    pub fn get_or(&self, key: K, compute: impl FnOnce() -> V) -> V {
        self.get_or_prune(key, compute, |_| true)
    }

    /// As [`Self::get_or`], but it makes room by dropping the results that nobody can ask for any more.
    pub fn get_or_prune(&self, key: K, compute: impl FnOnce() -> V, is_alive: impl Fn(&V) -> bool) -> V {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if known.len() == known.capacity() {
            known.retain(|_, value| is_alive(value));
            let room = known.len().max(1);
            known.reserve(room);
        }
        known.entry(key).or_insert_with(compute).clone()
    }
}
