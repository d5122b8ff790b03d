//! The shape of a query graph's file. The comments on the fields become the JSON Schema's descriptions.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::catalog::CatalogFile;
use crate::json::Whole;

/// The JSON Schema of a query graph.
pub fn graph_schema() -> String {
    format!("{:#}\n", schemars::schema_for!(GraphFile).as_value())
}

/// A query as a graph of operators. Expressions are SQL; a column is `id.name`, or `name` if that is unambiguous.
#[derive(Deserialize, JsonSchema)]
#[serde(rename = "QueryGraph", deny_unknown_fields, expecting = "a query graph: an object with `nodes`")]
pub(super) struct GraphFile {
    /// Where an editor finds this schema.
    #[serde(rename = "$schema")]
    _schema: Option<String>,
    /// The version of the file format: 1.
    pub version: Option<Whole>,
    /// What the graph is about. It changes nothing.
    #[serde(rename = "description")]
    _description: Option<String>,
    /// The path of a catalog, relative to this file, or the catalog itself.
    #[schemars(with = "Option<CatalogField>")]
    pub catalog: Option<Box<RawValue>>,
    /// The cluster to plan for.
    pub cluster: Option<Cluster>,
    /// Impala's query options, such as `mt_dop`.
    pub options: Option<BTreeMap<String, Text>>,
    /// The operators, in any order. The root is the one that no other reads.
    pub nodes: Vec<NodeEntry>,
    /// The result, as `expr` or `expr as name`; by default every column of the root.
    pub select: Option<Texts>,
}

/// A path or a catalog.
#[derive(JsonSchema)]
#[schemars(untagged, inline)]
#[expect(dead_code, reason = "only the schema uses it; the catalog's own reader reads the field")]
enum CatalogField<'a> {
    Path(String),
    Inline(CatalogFile<'a>),
}

/// A cluster.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object such as {\"hosts\": 3}")]
pub(super) struct Cluster {
    /// The number of executor hosts; 3 by default.
    pub hosts: Option<Whole>,
}

/// An operator. Its `op` decides which of the other fields it takes.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "Node", deny_unknown_fields, expecting = "a node: an object with `id` and `op`")]
pub(super) struct NodeEntry {
    /// The name by which other nodes and expressions refer to it.
    pub id: Text,
    /// scan, hash_join, join, exchange, filter, project, aggregate, sort or union.
    pub op: String,
    /// scan: the table.
    pub table: Option<String>,
    /// scan, filter: a condition on the rows.
    pub filter: Option<Texts>,
    /// exchange, filter, project, aggregate, sort: the node that it reads.
    pub input: Option<Text>,
    /// join, union: the nodes that it reads.
    pub inputs: Option<Texts>,
    /// hash_join: the node that probes.
    pub left: Option<Text>,
    /// hash_join: the node that builds.
    pub right: Option<Text>,
    /// hash_join, join: the condition.
    pub on: Option<Texts>,
    /// hash_join, join: inner (the default), cross, left_outer, right_outer, full_outer, left_semi,
    /// right_semi, left_anti, right_anti or null_aware_left_anti.
    pub kind: Option<String>,
    /// hash_join, join: broadcast or shuffle.
    pub hint: Option<String>,
    /// exchange: the expressions to hash.
    pub keys: Option<Texts>,
    /// project: the columns, each as `expr` or `expr as name`.
    pub columns: Option<Texts>,
    /// aggregate: the keys, each as `expr` or `expr as name`.
    pub group_by: Option<Texts>,
    /// aggregate: the results, such as `sum(price) as total`.
    pub aggregates: Option<Texts>,
    /// sort: the keys, such as `total desc`.
    pub order_by: Option<Texts>,
    /// sort: the most rows to keep.
    pub limit: Option<Whole>,
}

impl NodeEntry {
    /// The names of the fields that it has, besides `id` and `op`.
    pub(super) fn fields(&self) -> Vec<&'static str> {
        macro_rules! present {
            ($($field:ident),*) => { [$(self.$field.as_ref().map(|_| stringify!($field))),*] };
        }
        let fields = present![
            table, filter, input, inputs, left, right, on, kind, hint, keys, columns, group_by, aggregates,
            order_by, limit
        ];
        fields.into_iter().flatten().collect()
    }
}

/// A string, or a number or a boolean taken as one.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(inline, description = "", extend("type" = ["string", "number", "boolean"]))]
pub(super) struct Text(pub String);

/// A list of strings, or one by itself.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(inline, description = "", extend("type" = ["array", "string"]))]
pub(super) struct Texts(#[schemars(with = "Vec<Text>")] pub Vec<String>);

/// The strings of a field that may be absent.
pub(super) fn texts(field: &Option<Texts>) -> &[String] {
    field.as_ref().map_or(&[], |texts| &texts.0)
}

struct TextVisitor;

impl Visitor<'_> for TextVisitor {
    type Value = Text;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Text, E> {
        Ok(Text(text.to_owned()))
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<Text, E> {
        Ok(Text(value.to_string()))
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Text, E> {
        Ok(Text(number.to_string()))
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Text, E> {
        Ok(Text(number.to_string()))
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Text, E> {
        Ok(Text(number.to_string()))
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TextVisitor)
    }
}

struct TextsVisitor;

impl<'de> Visitor<'de> for TextsVisitor {
    type Value = Texts;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string or a list of strings")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Texts, E> {
        Ok(Texts(vec![text.to_owned()]))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Texts, A::Error> {
        let texts = std::iter::from_fn(|| list.next_element::<Text>().transpose());
        texts.map(|text| Ok(text?.0)).collect::<Result<_, _>>().map(Texts)
    }
}

impl<'de> Deserialize<'de> for Texts {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TextsVisitor)
    }
}
