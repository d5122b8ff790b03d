//! JSON as people write it: field names in any letter case, numbers in any notation, and errors with a place.
//!
//! [`Document::read`] fills serde structs, whose fields are in lower case and deny unknown ones. A fault that
//! shows later is placed by a JSON pointer such as `/tables/3/name`, so the structs need not carry spans.

mod comments;
mod faults;
mod locate;
mod number;

use std::borrow::Cow;

pub use comments::is_json;
pub(crate) use comments::without_comments;
pub(crate) use faults::misplaced;
pub(crate) use locate::{span, span_in_string};
pub(crate) use number::{Real, Size, Whole};
use serde::Deserialize;

use crate::ReadError;

/// Levels of arrays and objects inside each other. No format of ours has more than ten.
const MAX_DEPTH: usize = 100;

/// The bytes that open a string, end a name, or open or close a level.
static IS_STRUCTURE: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < table.len() {
        table[byte] = matches!(byte as u8, b'"' | b':' | b'[' | b']' | b'{' | b'}');
        byte += 1;
    }
    table
};

/// A JSON text whose field names are in lower case. Every byte keeps its place, so spans fit the original.
pub(crate) struct Document<'a>(Cow<'a, str>);

impl<'a> Document<'a> {
    /// Checks the size and the nesting of `text`.
    pub(crate) fn new(text: &'a str, max_bytes: usize) -> Result<Self, ReadError> {
        if text.len() > max_bytes {
            return Err(ReadError::new(format!("the file is past the limit of {max_bytes} bytes")));
        }
        let mut folded = Cow::Borrowed(text);
        let bytes = text.as_bytes();
        let (mut at, mut depth, mut last_string) = (0, 0, 0..0);
        while let Some(skipped) = bytes[at..].iter().position(|&byte| IS_STRUCTURE[usize::from(byte)]) {
            at += skipped;
            match bytes[at] {
                b'"' => {
                    last_string = at..string_end(bytes, at);
                    at = last_string.end - 1;
                }
                b':' => {
                    let name = std::mem::take(&mut last_string);
                    if bytes[name.clone()].iter().any(u8::is_ascii_uppercase) {
                        folded.to_mut()[name].make_ascii_lowercase();
                    }
                }
                b'[' | b'{' if depth == MAX_DEPTH => {
                    let message = format!("the JSON is past the limit of {MAX_DEPTH} levels of nesting");
                    return Err(ReadError::new(message).at(at..at + 1));
                }
                b'[' | b'{' => depth += 1,
                b']' | b'}' => depth = depth.saturating_sub(1),
                _ => {}
            }
            at += 1;
        }
        Ok(Self(folded))
    }

    /// The document as a `T`.
    pub(crate) fn read<'de, T: Deserialize<'de>>(&'de self) -> Result<T, ReadError> {
        let text = without_mark(&self.0);
        // Serde would take a list's items for the fields, in order.
        if let Some(rest) = text.trim_start().strip_prefix('[') {
            let bracket = self.0.len() - rest.len() - 1;
            let help = r#"a query graph is {"nodes": […]}, and a catalog {"tables": […]}"#.to_owned();
            return Err(ReadError::new("found a list, expected an object")
                .at(bracket..bracket + 1)
                .with_help(help));
        }
        serde_json::from_str(text)
            .map_err(|error| faults::explain::<T>(text, &error).shifted(self.0.len() - text.len()))
    }
}

/// A library user may pass what `fs::read_to_string` gave, byte-order mark and all.
fn without_mark(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

/// The position after the string that opens at `start`; the end of the text if it never closes.
pub(crate) fn string_end(bytes: &[u8], start: usize) -> usize {
    let mut at = start + 1;
    while let Some(skipped) = bytes.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        at += skipped;
        if bytes[at] == b'"' {
            return at + 1;
        }
        at += 2;
    }
    bytes.len()
}

/// Fails unless the `version` field of the document in `text` is absent or 1.
pub(crate) fn check_version(text: &str, version: Option<Whole>) -> Result<(), ReadError> {
    match version {
        None | Some(Whole(1)) => Ok(()),
        Some(Whole(other)) => Err(ReadError::new(format!("unknown version {other} of the file format"))
            .at(span(text, "/version"))
            .with_help("this planner reads version 1".to_owned())),
    }
}
