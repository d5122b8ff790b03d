//! How each engine spells names, literals and types.

use itertools::Itertools;
use planner_core::{DataType, Value};
use sqlparser::keywords::ALL_KEYWORDS;

use super::names::is_plain;

/// The engine whose SQL is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Dialect {
    /// Apache Impala, with `STRAIGHT_JOIN` and a hint on each hash join.
    Impala,
    /// Apache Spark 3.5 or later, with a hint on each join.
    Spark,
    /// DuckDB, which has no hints.
    DuckDb,
}

/// Words that one of the engines reserves, in case `sqlparser` does not know them.
const MORE_KEYWORDS: &str = "aggregate analyse anti api_version avro block_size buckets cached change class \
    close_fn compute convert cube custom databases dbproperties delimited disable enable encoding escaped \
    fileformat files finalize_fn formatted functions glob hudiparquet iceberg incremental init_fn initially \
    inpath invalidate iregexp jsonfile kudu lambda lexical managedlocation merge_fn minus non norely \
    novalidate orc parquetfile pivot_longer pivot_wider placing positional prepare_fn produced rcfile \
    recover returning rwstorage selectivity semi serdeproperties serialize_fn shuffle spec stats \
    storagehandler_uri summarize symbol textfile uncached unpack unset update_fn upsert variadic zorder";

fn is_keyword(word: &str) -> bool {
    ALL_KEYWORDS.binary_search(&&*word.to_ascii_uppercase()).is_ok()
        || MORE_KEYWORDS.split(' ').any(|keyword| keyword.eq_ignore_ascii_case(word))
}

impl Dialect {
    pub(super) fn of(dialect: planner_core::Dialect) -> Self {
        match dialect {
            planner_core::Dialect::Impala => Self::Impala,
            planner_core::Dialect::Spark => Self::Spark,
            _ => Self::DuckDb,
        }
    }

    pub(super) fn engine(self) -> &'static str {
        match self {
            Self::Impala => "Impala",
            Self::Spark => "Spark",
            Self::DuckDb => "DuckDB",
        }
    }

    pub(super) fn identifier(self, name: &str) -> String {
        match self {
            _ if is_plain(name) && !is_keyword(name) => name.to_owned(),
            Self::DuckDb => format!("\"{}\"", name.replace('"', "\"\"")),
            Self::Impala | Self::Spark => format!("`{}`", name.replace('`', "``")),
        }
    }

    /// A name that may start with a database.
    pub(super) fn path(self, name: &str) -> String {
        name.split('.').map(|part| self.identifier(part)).join(".")
    }

    /// A built-in function may be named like a keyword, and quotes would hide it.
    pub(super) fn function_name(self, name: &str) -> String {
        if is_plain(name) { name.to_owned() } else { self.path(name) }
    }

    pub(super) fn data_type(self, data_type: DataType) -> String {
        match (self, data_type) {
            (Self::DuckDb, DataType::String) => "VARCHAR".to_owned(),
            _ => data_type.to_string(),
        }
    }

    pub(super) fn literal(self, value: &Value) -> String {
        match (self, value) {
            (_, Value::Text(text)) => self.text(text),
            (_, Value::Boolean(truth)) => truth.to_string().to_uppercase(),
            (_, Value::Date(_)) => format!("DATE '{value}'"),
            (Self::Impala, Value::Timestamp(_)) => format!("CAST('{value}' AS TIMESTAMP)"),
            (_, Value::Timestamp(_)) => format!("TIMESTAMP '{value}'"),
            (_, Value::Float(number)) if !number.is_finite() => format!("CAST('{number}' AS DOUBLE)"),
            // Impala reads a number with an exponent as a decimal if it fits one.
            (Self::Impala, Value::Float(_)) => format!("CAST({value} AS DOUBLE)"),
            (_, Value::Float(number)) => format!("{number:e}"),
            _ => value.to_string(),
        }
    }

    fn text(self, text: &str) -> String {
        if self == Self::DuckDb {
            // DuckDB's strings have no escapes, and its parser stops at a NUL.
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
