//! Query graphs, through planning.
#![no_main]

use planner_fuzz::{CATALOG, accepted, plan};
use planner_io::{GraphCatalog, QueryGraph};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(text) = planner_io::decode(bytes) else { return };
    let Some(graph) = accepted(&text, QueryGraph::parse(&text)) else { return };
    let catalog = if let Some(GraphCatalog::Inline(own)) = graph.catalog() { own } else { &CATALOG };
    if let Some(query) = accepted(&text, graph.bind(catalog)) {
        plan(&query, graph.hosts().unwrap_or(3), graph.options());
    }
});
