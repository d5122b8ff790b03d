//! Query graphs: a query as a JSON list of operators.

mod bind;
mod fault;
mod file;
mod shape;

use std::path::PathBuf;

pub use file::graph_schema;
use planner_core::plan::Warning;
use planner_core::query::Query;
use planner_core::{Catalog, Limit, QueryOptions};

use crate::json::{self, Document};
use crate::{ReadError, read_catalog};
use fault::Fault;
use file::{GraphFile, Texts};
use shape::Shape;

/// A query graph whose shape is sound: one root, no cycle, and the right fields for each operator.
///
/// ```
/// use planner_io::{GraphCatalog, QueryGraph};
///
/// let graph = QueryGraph::parse(
///     r#"{"catalog": {"tables": [{"name": "t", "columns": [{"name": "k", "type": "INT"}]}]},
///         "nodes": [{"id": "a", "op": "scan", "table": "t", "filter": "k > 0"}]}"#,
/// )?;
/// let Some(GraphCatalog::Inline(catalog)) = graph.catalog() else { unreachable!() };
/// assert_eq!(graph.bind(catalog)?.output()[0].name, "k");
/// # Ok::<(), planner_io::ReadError>(())
/// ```
#[derive(Clone, Debug)]
pub struct QueryGraph {
    text: String,
    catalog: Option<GraphCatalog>,
    catalog_warnings: Vec<Warning>,
    hosts: Option<u32>,
    options: Vec<(String, String)>,
    shape: Shape,
    select: Option<Texts>,
}

/// The catalog that a query graph names.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum GraphCatalog {
    /// A file, relative to the graph's own.
    Path(PathBuf),
    /// A catalog that is written in the graph.
    Inline(Catalog),
}

impl QueryGraph {
    /// Reads a graph. Tables, columns and expressions are checked by [`Self::bind`].
    pub fn parse(text: &str) -> Result<Self, ReadError> {
        let text = &*json::without_comments(text);
        let file: GraphFile = Document::new(text, Limit::QUERY_BYTES.most)?.read()?;
        json::check_version(text, file.version)?;
        let hosts = file.cluster.and_then(|cluster| cluster.hosts).map(|hosts| read_hosts(text, hosts.0));
        let options =
            file.options.into_iter().flatten().map(|(name, value)| read_option(text, name, value.0));
        let (catalog, catalog_warnings) =
            file.catalog.map(|own| read_own_catalog(text, own.get())).transpose()?.unzip();
        Ok(Self {
            text: text.to_owned(),
            catalog,
            catalog_warnings: catalog_warnings.unwrap_or_default(),
            hosts: hosts.transpose()?,
            options: options.collect::<Result<_, _>>()?,
            shape: Shape::of(file.nodes).map_err(|fault| fault.placed(text))?,
            select: file.select,
        })
    }

    /// The catalog that the graph names or holds.
    pub fn catalog(&self) -> Option<&GraphCatalog> {
        self.catalog.as_ref()
    }

    /// The hosts of its cluster.
    pub fn hosts(&self) -> Option<u32> {
        self.hosts
    }

    /// Its query options, as names and values that [`QueryOptions::set`] accepts.
    pub fn options(&self) -> &[(String, String)] {
        &self.options
    }

    /// Resolves its names against a catalog. The query carries the warnings about an inline catalog.
    pub fn bind(&self, catalog: &Catalog) -> Result<Query, ReadError> {
        bind::bind(self, catalog).map_err(|fault| fault.placed(&self.text))
    }
}

fn read_hosts(text: &str, hosts: i64) -> Result<u32, ReadError> {
    let most = Limit::HOSTS.most;
    u32::try_from(hosts).ok().filter(|&hosts| (1..=most).contains(&(hosts as usize))).ok_or_else(|| {
        let error =
            ReadError::new(format!("`hosts` cannot be {hosts}: it takes a whole number from 1 to {most}"));
        Fault::in_field("cluster/hosts", error).placed(text)
    })
}

fn read_option(text: &str, name: String, value: String) -> Result<(String, String), ReadError> {
    QueryOptions::default().set(&name, &value).map_err(|error| {
        let error = ReadError::new(error.to_string()).with_help(error.help());
        Fault::in_field(&format!("options/{name}"), error).placed(text)
    })?;
    Ok((name, value))
}

fn read_own_catalog(text: &str, written: &str) -> Result<(GraphCatalog, Vec<Warning>), ReadError> {
    if let Ok(path) = serde_json::from_str::<PathBuf>(written) {
        return Ok((GraphCatalog::Path(path), Vec::new()));
    }
    let start = || json::span(text, "/catalog").unwrap_or_default().start;
    let (catalog, warnings) = read_catalog(written).map_err(|error| error.shifted(start()))?;
    Ok((GraphCatalog::Inline(catalog), warnings))
}
