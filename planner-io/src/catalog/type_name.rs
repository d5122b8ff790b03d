//! SQL names for the types that Delta, Iceberg and Spark's `DESCRIBE … AS JSON` spell in JSON.

use itertools::Itertools;
use serde_json::Value as Json;

/// `{"type": "list", "element": "long"}` is `ARRAY<BIGINT>`.
pub(super) fn type_name(json: &Json) -> Option<String> {
    if let Some(name) = json.as_str() {
        return Some(primitive(name));
    }
    let field = |keys: &[&str]| keys.iter().find_map(|&key| json.get(key));
    let inner = |keys: &[&str]| type_name(field(keys)?);
    Some(match field(&["type", "name"])?.as_str()? {
        "array" | "list" => format!("ARRAY<{}>", inner(&["element", "elementType", "element_type"])?),
        "map" => {
            let key = inner(&["key", "keyType", "key_type"])?;
            format!("MAP<{key},{}>", inner(&["value", "valueType", "value_type"])?)
        }
        "struct" => {
            let member = |it: &Json| Some(format!("{}:{}", it["name"].as_str()?, type_name(&it["type"])?));
            let members: Option<Vec<_>> = json["fields"].as_array()?.iter().map(member).collect();
            format!("STRUCT<{}>", members?.join(","))
        }
        "udt" => inner(&["sqlType", "sql_type"])?,
        name => match ["precision", "scale", "length"].iter().filter_map(|&key| json.get(key)).join(",") {
            sizes if sizes.is_empty() => primitive(name),
            sizes => primitive(&format!("{name}({sizes})")),
        },
    })
}

fn primitive(name: &str) -> String {
    match name {
        "timestamp_ns" | "timestamptz_ns" => "TIMESTAMP".to_owned(),
        // As in a Parquet file, where both are bytes.
        _ if name == "uuid" || name.starts_with("fixed[") => "STRING".to_owned(),
        _ => name
            .parse()
            .map_or_else(|_| name.to_uppercase(), |known: planner_core::DataType| known.to_string()),
    }
}
