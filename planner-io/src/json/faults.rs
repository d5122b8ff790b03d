//! Rewords serde's errors for a person, and finds their place.

use std::ops::Range;

use planner_core::internal::nearest;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_path_to_error::Segment;

use super::span;
use crate::ReadError;

/// Says why `text` is no `T`. A fault of syntax comes first, since it may be the cause of the others.
pub(super) fn explain<'de, T: Deserialize<'de>>(text: &'de str, error: &serde_json::Error) -> ReadError {
    if text.trim().is_empty() {
        return ReadError::new("the file is empty");
    }
    let syntax = serde_json::from_str::<IgnoredAny>(text).err();
    match syntax {
        // Only the typed reading knows a trailing comma by name.
        Some(_) if !error.is_data() => malformed(text, error),
        Some(syntax) => malformed(text, &syntax),
        None => misshapen::<T>(text, error),
    }
}

fn malformed(text: &str, error: &serde_json::Error) -> ReadError {
    let place = character_at(text, error);
    let (before, rest) = text.split_at(place.start);
    let help = match rest.chars().next() {
        _ if error.is_eof() => Some("the file seems cut off, or a bracket or a quote is not closed"),
        Some(']' | '}') if before.trim_end().ends_with(',') => Some("remove the comma before this bracket"),
        Some('\'' | '“' | '”' | '‘' | '’') => Some("JSON needs straight double quotes"),
        Some('\u{a0}') => Some("replace this no-break space with a plain one"),
        Some('"' | '{' | '[') if cause(error).starts_with("expected `,`") => Some("is a comma missing?"),
        _ if ["None", "NaN", "NULL"].iter().any(|word| rest.starts_with(word)) => Some("write `null`"),
        _ => None,
    };
    ReadError::new(format!("malformed JSON: {}", cause(error))).at(place).with_help(help.map(str::to_owned))
}

fn misshapen<'de, T: Deserialize<'de>>(text: &'de str, error: &serde_json::Error) -> ReadError {
    let traced = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(text));
    misplaced(text, traced.err().iter().flat_map(|error| error.path()), error)
}

/// Rewords an error about the value of `text` at `path`.
pub(crate) fn misplaced<'a>(
    text: &str,
    path: impl IntoIterator<Item = &'a Segment>,
    error: &serde_json::Error,
) -> ReadError {
    let path = Vec::from_iter(path);
    let pointer: String = path
        .iter()
        .map(|segment| match segment {
            Segment::Seq { index } => format!("/{index}"),
            other => format!("/{other}"),
        })
        .collect();
    let value = span(text, &pointer);
    let cause = cause(error);
    if let Some(unknown) = unknown_name(text, &cause, value.clone()) {
        return unknown;
    }
    let cause = cause.replace("invalid type: ", "found ").replace("invalid value: ", "found ");
    let cause = cause.replace("a sequence", "a list").replace("found sequence", "found a list");
    let cause = cause.replace("found map", "found an object");
    let field = path.iter().rev().find(|segment| matches!(segment, Segment::Map { .. }));
    let message = field.map_or_else(|| cause.clone(), |field| format!("in `{field}`: {cause}"));
    ReadError::new(message).at(value.map(|value| first_line(text, value)))
}

/// Reads serde's "unknown field `x`, expected one of `a`, `b`", and its like for variants.
fn unknown_name(text: &str, cause: &str, value: Option<Range<usize>>) -> Option<ReadError> {
    let (kind, rest) = cause.strip_prefix("unknown ")?.split_once(" `")?;
    let (name, expected) = rest.rsplit_once("`, expected ")?;
    let known: Vec<&str> = expected.split('`').skip(1).step_by(2).collect();
    let help = match nearest(name, known.iter().copied()) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("expected {expected}"),
    };
    let quoted = format!("\"{name}\"");
    let place = value.map(|value| {
        // The path ends at the field itself, or, for a tagged enum, at the object that has it.
        let before = text[..value.start].trim_end().trim_end_matches(':').trim_end();
        let start = before.strip_suffix(&quoted).map(str::len);
        let start = start.or_else(|| Some(value.start + text[value.clone()].find(&quoted)?));
        start.map_or_else(|| first_line(text, value), |start| start..start + quoted.len())
    });
    let kind = if kind == "field" { kind } else { "value" };
    Some(ReadError::new(format!("unknown {kind} `{name}`")).at(place).with_help(help))
}

fn first_line(text: &str, span: Range<usize>) -> Range<usize> {
    span.start..text[span.clone()].find('\n').map_or(span.end, |length| span.start + length)
}

/// The message without serde's "at line 1 column 2".
fn cause(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause).to_owned()
}

fn character_at(text: &str, error: &serde_json::Error) -> Range<usize> {
    let line: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    let last = text.trim_end().len().saturating_sub(1);
    let start = text.floor_char_boundary((line + error.column()).saturating_sub(1).min(last));
    start..text.ceil_char_boundary(start + 1)
}
