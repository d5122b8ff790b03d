//! Reads a catalog without its samples, which are most of a large file and which Impala's estimator never uses.

use planner_core::Catalog;
use planner_core::plan::Warning;

use super::read::read_catalog;
use crate::ReadError;

/// As [`read_catalog`], but it may leave out the columns' samples.
pub fn skim_catalog(text: &str) -> Result<(Catalog, Vec<Warning>), ReadError> {
    // Only the whole text gives an error its right place.
    read_catalog(&without_samples(text)).or_else(|_| read_catalog(text))
}

/// Empties the samples that are spelled as `planner catalog` writes them.
fn without_samples(mut text: &str) -> String {
    const OPENING: &str = r#""sample": ["#;
    let mut kept = String::new();
    while let Some(start) = memchr::memmem::find(text.as_bytes(), OPENING.as_bytes()) {
        let (before, values) = text.split_at(start + OPENING.len());
        kept.push_str(before);
        text = &values[closing_bracket(values.as_bytes()).unwrap_or(0)..];
    }
    kept + text
}

fn closing_bracket(values: &[u8]) -> Option<usize> {
    let mut at = 0;
    loop {
        at += memchr::memchr2(b'"', b']', values.get(at..)?)?;
        if values[at] == b']' {
            return Some(at);
        }
        at = crate::json::string_end(values, at);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_samples_go() {
        let text = r#"{"sample": [1, "]", "\"]"], "name": "\"sample\": [2]", "sample": [null]}"#;
        assert_eq!(without_samples(text), r#"{"sample": [], "name": "\"sample\": [2]", "sample": []}"#);
    }
}
