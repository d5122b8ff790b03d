//! Finds the text of a value, for an error to point at. This reads the text again, so call it on failure only.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::value::RawValue;

use super::without_mark;

/// The bytes of the value at a pointer such as `/nodes/3/filter`, whose names match in any letter case.
/// If the pointer leads nowhere, the bytes of the last value on its way.
pub(crate) fn span(text: &str, pointer: &str) -> Option<Range<usize>> {
    let mut value: &RawValue = serde_json::from_str(without_mark(text)).ok()?;
    for step in pointer.split('/').skip(1) {
        let Some(inner) = child(value, step) else { break };
        value = inner;
    }
    let start = value.get().as_ptr().addr() - text.as_ptr().addr();
    Some(start..start + value.get().len())
}

fn child<'a>(parent: &'a RawValue, step: &str) -> Option<&'a RawValue> {
    if let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(parent.get()) {
        return items.get(step.parse::<usize>().ok()?).copied();
    }
    let fields: BTreeMap<String, &RawValue> = serde_json::from_str(parent.get()).ok()?;
    fields.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(step)).map(|(_, value)| value)
}

/// Where the bytes `part` of the string at `pointer` are written. With escapes in it, the whole string.
pub(crate) fn span_in_string(text: &str, pointer: &str, part: Range<usize>) -> Option<Range<usize>> {
    let whole = span(text, pointer)?;
    let written = text.get(whole.clone())?;
    let is_verbatim = written.starts_with('"') && !written.contains('\\') && part.end < written.len();
    Some(if is_verbatim { whole.start + 1 + part.start..whole.start + 1 + part.end } else { whole })
}
