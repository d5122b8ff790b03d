//! The rows of a description in JSON: `DESCRIBE EXTENDED … AS JSON`, or an object for each row.

use itertools::Itertools;
use serde_json::Value as Json;

use super::rows::{Event, Row, TITLES};
use crate::ReadError;
use crate::catalog::pasted::line::{BARS, Line};
use crate::catalog::type_name::type_name;

/// Whether `text` has a key that Spark's JSON has and a catalog file has not.
pub(in crate::catalog::pasted) fn is_json_description(text: &str) -> bool {
    let is_key = |key: &str| text.split(key).skip(1).any(|rest| rest.trim_start().starts_with(':'));
    ["\"table_name\"", "\"col_name\"", "\"info_name\"", "\"json_metadata\"", "\"createtab_stmt\""]
        .into_iter()
        .any(is_key)
}

/// If JSON starts on `line`, adds its rows to `events` and returns where it ends in `text`.
pub(super) fn read(text: &str, line: &Line, events: &mut Vec<Event>) -> Result<Option<usize>, ReadError> {
    let indented = &text[line.span.start..];
    let rest =
        indented.trim_start_matches([' ', '\t', '>', '\u{feff}']).trim_start_matches(BARS).trim_start();
    if !rest.strip_prefix('[').unwrap_or(rest).trim_start().starts_with('{') {
        return Ok(None);
    }
    let mut stream = serde_json::Deserializer::from_str(rest).into_iter::<Json>();
    let json = stream.next().transpose().map_err(|error| {
        let help = format!("paste all of it; print it with {}", super::rows::SHOW_ALL);
        let fault = if error.is_eof() { "is cut off" } else { "is cut short or malformed" };
        ReadError::new(format!("this JSON {fault}")).at(line.span.clone()).with_help(help)
    })?;
    let row = |(key, value), is_pair| {
        Event::Row(Row { span: line.span.clone(), key, value, is_boxed: false, is_pair })
    };
    let json = json.unwrap_or_default();
    for object in json.as_array().map_or(std::slice::from_ref(&json), Vec::as_slice) {
        let wrapped = object["json_metadata"].as_str().and_then(|text| serde_json::from_str(text).ok());
        let object = wrapped.as_ref().unwrap_or(object);
        if object.get("table_name").is_some() {
            events.push(Event::Titles { has_box: false });
            events.extend(table_rows(object).into_iter().map(|cells| row(cells, false)).chain([Event::End]));
        } else if let Some([key, value]) = TITLES.iter().find(|[key, _]| object.get(key).is_some()) {
            events.push(row((cell(&object[key]), cell(&object[value])), *key == "info_name"));
        }
    }
    Ok(Some(text.len() - rest.len() + stream.byte_offset()))
}

/// What the same command prints without `AS JSON`.
fn table_rows(table: &Json) -> Vec<(String, String)> {
    let list = |key: &str| table[key].as_array().into_iter().flatten();
    let pair = |key: &str, value: String| (key.to_owned(), value);
    let mut rows = list("columns")
        .map(|it| (cell(&it["name"]), type_name(&it["type"]).unwrap_or_default()))
        .collect_vec();
    rows.push(pair("# Partition Information", String::new()));
    rows.extend(list("partition_columns").map(|name| (cell(name), String::new())));
    let subject = if table.get("partition_values").is_some() { "Partition" } else { "Table" };
    rows.push((format!("# Detailed {subject} Information"), String::new()));
    let parts = table.get("catalog_name").into_iter().chain(list("namespace")).chain([&table["table_name"]]);
    let statistics = match &table["statistics"] {
        Json::Object(sizes) => [("size_in_bytes", "bytes"), ("num_rows", "rows")]
            .iter()
            .filter_map(|(key, unit)| {
                Some(format!("{} {unit}", cell(sizes.get(*key).filter(|it| !it.is_null())?)))
            })
            .join(", "),
        text => cell(text),
    };
    rows.extend([
        pair("Name", parts.map(cell).join(".")),
        pair("Statistics", statistics),
        pair("Provider", cell(&table["provider"])),
        pair("InputFormat", cell(&table["inputformat"])),
        pair("Num Buckets", cell(&table["num_buckets"])),
        pair("Bucket Columns", list("bucket_columns").map(|name| format!("`{}`", cell(name))).join(", ")),
    ]);
    rows
}

fn cell(json: &Json) -> String {
    match json {
        Json::Null => String::new(),
        Json::String(text) => text.clone(),
        other => other.to_string(),
    }
}
