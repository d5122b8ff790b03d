//! Turns the web UI's JSON profile into the lines of a text profile.
//!
//! It is scanned by hand because a profile may be cut off, and nests as deeply as its plan.

use std::fmt::Write;

/// A JSON object, flattened to its strings and numbers and the objects in its arrays and fields.
#[derive(Default)]
struct Object {
    fields: Vec<(String, String)>,
    children: Vec<usize>,
}

impl Object {
    fn get(&self, name: &str) -> Option<&str> {
        self.fields.iter().find(|(key, _)| key == name).map(|(_, value)| &**value)
    }
}

/// The text form of the JSON profiles in `text`; `None` if it holds none.
pub(super) fn to_text(text: &str) -> Option<String> {
    let key = text.find("\"profile_name\"").or_else(|| text.find("\"info_strings\""))?;
    let start = text[..key].find('{')?;
    let objects = scan(&text[start..]);
    let (mut out, mut pending) = (String::new(), vec![0]);
    while let Some(at) = pending.pop() {
        let object = objects.get(at)?;
        write_line(object, &mut out).ok()?;
        // A section's own lines come before its subsections, whatever the order of its keys.
        let is_section = |&&child: &&usize| objects[child].get("profile_name").is_some();
        let (sections, lines): (Vec<usize>, Vec<usize>) = object.children.iter().rev().partition(is_section);
        pending.extend(sections.into_iter().chain(lines));
    }
    Some(out)
}

fn write_line(object: &Object, out: &mut String) -> std::fmt::Result {
    let get = |name| object.get(name);
    if let Some(name) = get("profile_name") {
        writeln!(out, "{name}:")
    } else if let (Some(key), Some(value)) = (get("key"), get("value")) {
        writeln!(out, "    {key}: {value}")
    } else if let (Some(name), Some(mean), Some(max)) =
        (get("counter_name"), get("avg").or(get("mean")), get("max"))
    {
        writeln!(out, "    - {name}: mean={mean} max={max}")
    } else if let (Some(name), Some(value)) = (get("counter_name"), get("value")) {
        writeln!(out, "    - {name}: {value}")
    } else if let (Some(event), Some(nanoseconds)) = (get("label"), get("timestamp")) {
        writeln!(out, "    - {event}: {nanoseconds}ns")
    } else {
        Ok(())
    }
}

/// The objects of a JSON text as far as it goes. The first is a holder for those at the top level.
fn scan(mut rest: &str) -> Vec<Object> {
    let (mut objects, mut open) = (vec![Object::default()], Vec::new());
    let (mut current, mut key) = (0, None);
    while let Some(c) = rest.chars().next() {
        let (value, length) = match c {
            '"' => string(rest),
            '-' | '0'..='9' => {
                let end = rest.find([',', '}', ']', '\n']);
                (end.map(|end| rest[..end].trim().to_owned()), end.unwrap_or(rest.len()))
            }
            _ => (None, c.len_utf8()),
        };
        rest = &rest[length..];
        match (c, value) {
            ('{', _) => {
                let child = objects.len();
                objects.push(Object::default());
                objects[current].children.push(child);
                open.push(std::mem::replace(&mut current, child));
            }
            ('}', _) => current = open.pop().unwrap_or(0),
            (_, Some(name)) if rest.trim_start().starts_with(':') => key = Some(name),
            (_, Some(value)) => objects[current].fields.extend(key.take().map(|key| (key, value))),
            _ => {}
        }
    }
    objects
}

/// The string at the start of `text`, and its length there. One that is cut off keeps its whole lines.
fn string(text: &str) -> (Option<String>, usize) {
    let mut is_escaped = false;
    let end = text.bytes().skip(1).position(|byte| {
        let was_escaped = std::mem::take(&mut is_escaped);
        is_escaped = byte == b'\\' && !was_escaped;
        byte == b'"' && !was_escaped
    });
    match end {
        Some(end) => (serde_json::from_str(&text[..end + 2]).ok(), end + 2),
        None => {
            let lines = text.rsplit_once("\\n").map(|(lines, _)| format!("{lines}\""));
            (lines.and_then(|lines| serde_json::from_str(&lines).ok()), text.len())
        }
    }
}
