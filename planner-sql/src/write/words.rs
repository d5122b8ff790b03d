//! How each engine spells names, literals and types.

use itertools::Itertools;
use planner_core::{DataType, Value};
use sqlparser::keywords::ALL_KEYWORDS;

use super::names::is_plain;
use crate::dialect::Rules;

/// Words that one of the engines reserves, in case `sqlparser` does not know them.
const MORE_KEYWORDS: &str = "aggregate analyse anti api_version avro block_size buckets cached change class \
    close_fn compute convert cube custom databases dbproperties delimited disable enable encoding escaped \
    fileformat files finalize_fn formatted functions glob hudiparquet iceberg incremental init_fn initially \
    inpath invalidate iregexp jsonfile kudu lambda lexical managedlocation merge_fn minus non norely \
    novalidate orc parquetfile pivot_longer pivot_wider placing positional prepare_fn produced rcfile \
    recover returning rwstorage selectivity semi serdeproperties serialize_fn shuffle spec stats \
    storagehandler_uri summarize symbol textfile uncached unpack unset update_fn upsert variadic zorder \
    analytic array_agg decfloat file_size_threshold_mb initial intermediate jdbc json_array json_arrayagg json_exists \
    json_object json_objectagg json_query json_table_primitive json_value listagg match_number paimon ptf rely running \
    seek subset system_version user_defined_fn variant";

/// Common names that `sqlparser` has as keywords, and that none of the engines reserves.
const FREE_WORDS: [&str; 9] =
    ["account", "event", "id", "level", "name", "region", "source", "status", "totals"];

fn is_keyword(word: &str) -> bool {
    let is_free = FREE_WORDS.iter().any(|free| free.eq_ignore_ascii_case(word));
    !is_free && ALL_KEYWORDS.binary_search(&&*word.to_ascii_uppercase()).is_ok()
        || MORE_KEYWORDS.split(' ').any(|keyword| keyword.eq_ignore_ascii_case(word))
}

impl Rules {
    pub(super) fn identifier(&self, name: &str) -> String {
        let keeps_case = !self.folds_names || !name.contains(char::is_uppercase);
        match self.double_quotes_are_names {
            _ if is_plain(name) && !is_keyword(name) && keeps_case => name.to_owned(),
            true => format!("\"{}\"", name.replace('"', "\"\"")),
            false => format!("`{}`", name.replace('`', "``")),
        }
    }

    /// A name of several parts.
    pub(super) fn path<'a>(&self, parts: impl IntoIterator<Item = &'a str>) -> String {
        parts.into_iter().map(|part| self.identifier(part)).join(".")
    }

    /// A built-in function may be named like a keyword, and quotes would hide it.
    pub(super) fn function_name(&self, name: &str) -> String {
        if is_plain(name) { name.to_owned() } else { self.path(name.split('.')) }
    }

    pub(super) fn data_type(&self, data_type: DataType) -> String {
        if data_type == DataType::String {
            self.writing.string_type.to_owned()
        } else {
            data_type.to_string()
        }
    }

    pub(super) fn literal(&self, value: &Value) -> String {
        match (value, self.writing.double) {
            (Value::Text(text), _) => self.text(text),
            (Value::Boolean(truth), _) => truth.to_string().to_uppercase(),
            (Value::Date(_), _) => format!("DATE '{value}'"),
            (Value::Timestamp(_), _) => self.writing.timestamp.replace("$1", &format!("'{value}'")),
            (Value::Float(number), _) if !number.is_finite() => format!("CAST('{number}' AS DOUBLE)"),
            (Value::Float(_), Some(template)) => template.replace("$1", &value.to_string()),
            (Value::Float(number), None) => format!("{number:e}"),
            _ => value.to_string(),
        }
    }

    fn text(&self, text: &str) -> String {
        if !self.backslash_escapes {
            // DuckDB's parser stops at a NUL.
            let quoted = format!("'{}'", text.replace('\'', "''"));
            return if text.contains('\0') {
                format!("({})", quoted.replace('\0', "' || chr(0) || '"))
            } else {
                quoted
            };
        }
        let mut quoted = String::from('\'');
        for character in text.chars() {
            match character {
                '\'' | '\\' => quoted.extend(['\\', character]),
                '\n' => quoted.push_str("\\n"),
                '\r' => quoted.push_str("\\r"),
                '\t' => quoted.push_str("\\t"),
                _ if character.is_ascii_control() => {
                    quoted.push_str(&format!("\\{:03o}", u32::from(character)))
                }
                _ => quoted.push(character),
            }
        }
        quoted + "'"
    }
}
