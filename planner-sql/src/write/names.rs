//! Hands out names that do not collide.

use rustc_hash::FxHashMap;

/// Whether a name needs no quotes, unless it is a keyword.
pub(super) fn is_plain(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// The names that are in use in one scope. Letter case does not tell two apart.
#[derive(Default)]
pub(super) struct Names {
    /// For each name, the last suffix that was tried on it.
    taken: FxHashMap<String, usize>,
}

impl Names {
    pub fn contains(&self, name: &str) -> bool {
        self.taken.contains_key(&name.to_lowercase())
    }

    /// Takes `wanted`, or else the first of `wanted_2`, `wanted_3`, … that is free.
    pub fn take(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while self.contains(&name) {
            let suffix = self.taken.entry(wanted.to_lowercase()).or_default();
            *suffix += 1;
            name = format!("{wanted}_{suffix}");
        }
        self.taken.insert(name.to_lowercase(), 1);
        name
    }
}
