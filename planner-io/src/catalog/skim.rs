//! Reads a catalog without the values that only the refined estimator uses, which are most of a large file.

use planner_core::Catalog;
use planner_core::plan::Warning;

use super::read::read_catalog;
use crate::ReadError;

/// As [`read_catalog`], but it may leave out samples, hot rows and histograms.
pub fn skim_catalog(text: &str) -> Result<(Catalog, Vec<Warning>), ReadError> {
    // A small file is quick to read, and may have been typed, so all of it is checked.
    const LARGEST_CHECKED: usize = 256 << 10;
    if text.len() <= LARGEST_CHECKED {
        return read_catalog(text);
    }
    // Only the whole text gives an error its right place.
    read_catalog(&without_samples(text)).or_else(|_| read_catalog(text))
}

/// Empties the lists of values that are spelled as `planner catalog` writes them.
fn without_samples(text: &str) -> String {
    let (mut kept, mut copied) = (String::new(), 0);
    for opening in memchr::memmem::find_iter(text.as_bytes(), br#"": ["#) {
        let start = opening + 4;
        if start > copied
            && [r#""sample"#, r#""hot_rows"#, r#""histogram"#]
                .iter()
                .any(|name| text[..opening].ends_with(name))
        {
            kept.push_str(&text[copied..start]);
            copied = start + closing_bracket(&text.as_bytes()[start..]).unwrap_or(0);
        }
    }
    kept + &text[copied..]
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
