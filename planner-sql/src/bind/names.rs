//! Finds names in any letter case without copying them.

use std::hash::Hasher;

use rustc_hash::{FxHashMap, FxHasher};
use sqlparser::ast::Ident;

/// An index over a list of names that is kept elsewhere.
#[derive(Clone, Debug, Default)]
pub(super) struct NameIndex {
    latest: FxHashMap<u64, usize>,
    earlier: Vec<Option<usize>>,
}

impl NameIndex {
    /// Records the name of the next position.
    pub(super) fn push(&mut self, name: &str) {
        self.earlier.push(self.latest.insert(hash(name), self.earlier.len()));
    }

    pub(super) fn reserve(&mut self, more: usize) {
        self.latest.reserve(more);
        self.earlier.reserve(more);
    }

    /// The positions that may hold a name, the latest first. The caller compares the names.
    pub(super) fn candidates(&self, name: &str) -> impl Iterator<Item = usize> + use<'_> {
        std::iter::successors(self.latest.get(&hash(name)).copied(), |&position| self.earlier[position])
    }
}

impl<'a> FromIterator<&'a str> for NameIndex {
    fn from_iter<I: IntoIterator<Item = &'a str>>(names: I) -> Self {
        let mut index = Self::default();
        names.into_iter().for_each(|name| index.push(name));
        index
    }
}

/// A name as the plan shows it: in lower case, as in Impala, unless it is written as a string.
pub(super) fn shown(name: &Ident) -> String {
    if matches!(name.quote_style, Some('"' | '\'')) { name.value.clone() } else { name.value.to_lowercase() }
}

fn hash(name: &str) -> u64 {
    let mut hasher = FxHasher::default();
    let mut add = |name: &str| name.bytes().for_each(|byte| hasher.write_u8(byte.to_ascii_lowercase()));
    if name.is_ascii() {
        add(name)
    } else {
        add(&name.to_lowercase())
    }
    hasher.finish()
}
