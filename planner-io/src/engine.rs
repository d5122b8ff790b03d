//! An engine's description as a file.

use planner_core::Engine;
use planner_core::internal::{nearest, parse_bytes};
use serde_json::{Map, Value, json};

use crate::{ReadError, json};

const MAX_BYTES: usize = 1 << 20;
const BASE: &str = "The built-in engine that gives the fields which the file leaves out. By default it is the \
                    one that `name` names, or else impala-4.0.";

/// The JSON Schema of an engine's description.
pub fn engine_schema() -> String {
    let mut schema = schemars::schema_for!(Engine).to_value();
    schema["properties"]["base"] = json!({"description": BASE, "enum": Engine::NAMES});
    schema["properties"]["$schema"] = json!({"type": "string"});
    format!("{schema:#}\n")
}

/// Writes every field of a description, as [`read_engine`] reads it.
pub fn write_engine(engine: &Engine) -> String {
    serde_json::to_string_pretty(engine).unwrap_or_default() + "\n"
}

/// Reads a description. It need give only the fields that differ from the built-in engine that `base` names.
///
/// ```
/// let engine = planner_io::read_engine(r#"{"base": "spark", "limits": {"broadcast_bytes": "1gb"}}"#)?;
/// assert_eq!(engine.limits.broadcast_bytes, Some(1 << 30));
/// assert_eq!(engine.limits.broadcast_rows, Some(512_000_000));
/// # Ok::<(), planner_io::ReadError>(())
/// ```
pub fn read_engine(text: &str) -> Result<Engine, ReadError> {
    let text = &*json::without_comments(text);
    let mut fields: Map<String, Value> = json::Document::new(text, MAX_BYTES)?.read()?;
    fields.remove("$schema");
    let base = match fields.remove("base") {
        Some(base) => built_in_engine(base.as_str().unwrap_or_default())
            .map_err(|error| error.at(json::span(text, "/base")))?,
        None => fields.get("name").and_then(Value::as_str).and_then(Engine::named).unwrap_or_default(),
    };
    let mut merged = json!(base);
    overlay(&mut merged, Value::Object(fields), "").map_err(|pointer| {
        ReadError::new("a size or a weight cannot be negative")
            .at(json::span(text, &pointer))
            .with_help("for no limit, write `null`".to_owned())
    })?;
    serde_path_to_error::deserialize(merged)
        .map_err(|error| json::misplaced(text, error.path(), error.inner()))
}

/// The built-in engine of this name.
pub fn built_in_engine(name: &str) -> Result<Engine, ReadError> {
    Engine::named(name.trim()).ok_or_else(|| {
        let help = match nearest(name, Engine::NAMES.iter().copied()) {
            Some(near) => format!("did you mean `{near}`?"),
            None => format!("the built-in engines are {}", Engine::NAMES.join(", ")),
        };
        ReadError::new(format!("unknown engine `{name}`")).with_help(help)
    })
}

/// Puts `new` over `old`, field by field. It fails with the pointer of a negative number.
fn overlay(old: &mut Value, new: Value, pointer: &str) -> Result<(), String> {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            for (name, value) in new {
                let pointer = format!("{pointer}/{name}");
                overlay(old.entry(name).or_insert(Value::Null), value, &pointer)?;
            }
        }
        (_, new) if new.as_f64().is_some_and(|number| number < 0.0) => return Err(pointer.to_owned()),
        (old, new) => *old = whole(&new, pointer).map_or(new, Value::from),
    }
    Ok(())
}

/// A whole number as people write it: `1e9`, or for bytes `"8gb"`.
fn whole(value: &Value, pointer: &str) -> Option<u64> {
    match value {
        Value::String(size) if pointer.ends_with("bytes") => parse_bytes(size),
        Value::Number(number) if number.is_f64() => number
            .as_f64()
            .filter(|number| number.fract() == 0.0 && *number < 2f64.powi(64))
            .map(|number| number as u64),
        _ => None,
    }
}
