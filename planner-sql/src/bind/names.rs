//! Names as they are written and shown, and an index that finds them in any letter case without copying them.

use std::hash::Hasher;

use rustc_hash::{FxHashMap, FxHasher};
use sqlparser::ast::{Ident, ObjectName};

use crate::dialect::Rules;
use crate::error::{Result, SqlError};
use crate::parse::around_variables;

/// The last two parts of the name of a table or a view.
#[derive(Clone, Copy)]
pub(super) struct TableName<'a> {
    pub(super) database: Option<&'a str>,
    pub(super) table: &'a Ident,
}

impl<'a> TableName<'a> {
    pub(super) fn of(path: &'a ObjectName) -> Result<Self> {
        let mut parts = path.0.iter().rev().filter_map(|part| part.as_ident());
        let table = parts.next().ok_or_else(|| SqlError::new("expected the name of a table", path))?;
        let database = parts.next().map(|database| &*database.value);
        Ok(Self { database: database.filter(|name| around_variables(name).is_none()), table })
    }

    /// The name with the database of `USE`, unless it has its own.
    pub(super) fn or_in(self, used_database: Option<&'a str>) -> Self {
        Self { database: self.database.or(used_database), ..self }
    }
}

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

/// A name as the plan shows it. Impala's plans have it in lower case, unless it is written as a string.
pub(super) fn shown(name: &Ident, rules: &Rules) -> String {
    let keeps_case = matches!(name.quote_style, Some('"' | '\'')) || !rules.is_modelled && !rules.folds_names;
    if keeps_case { name.value.clone() } else { name.value.to_lowercase() }
}

fn hash(name: &str) -> u64 {
    // One bit tells a capital letter from a small one.
    const SMALL_LETTERS: u64 = 0x2020_2020_2020_2020;
    let mut hasher = FxHasher::default();
    let mut add = |name: &str| {
        let (words, rest) = name.as_bytes().as_chunks();
        words.iter().for_each(|&word| hasher.write_u64(u64::from_le_bytes(word) | SMALL_LETTERS));
        let short = || rest.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
        let last = name.as_bytes().last_chunk().map_or_else(short, |&word| u64::from_le_bytes(word));
        hasher.write_u64(last | SMALL_LETTERS);
    };
    if name.is_ascii() {
        add(name)
    } else {
        add(&name.to_lowercase())
    }
    hasher.finish()
}
