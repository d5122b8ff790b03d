//! Tells what a file is that was given in the wrong place, and where it belongs.

use planner_io::{PastedTables, PlanDocument, QueryGraph, is_json, read_catalog};
use planner_review::read_plans;

use crate::Source;

/// The help for a file that is no query.
pub fn for_query(source: &Source) -> Option<String> {
    let help = match kind(source.text())? {
        Kind::ImpalaPlan => "this looks like a plan, not a query: give it to `planner review`",
        Kind::StoredPlan => "this is a finished plan: give the query that it was made from",
        Kind::Catalog => "this is a catalog, not a query: give it with --catalog",
        // A script may well define tables before its queries.
        Kind::Graph | Kind::Statistics => return None,
    };
    Some(help.to_owned())
}

/// The help for a file that is no catalog.
pub fn for_catalog(source: &Source) -> Option<String> {
    let help = match kind(source.text())? {
        Kind::Statistics => return Some(make_catalog(source.name())),
        Kind::Graph => "this is a query graph, not a catalog: give it to `planner plan`",
        Kind::ImpalaPlan | Kind::StoredPlan => "this looks like a plan, not a catalog",
        Kind::Catalog => return None,
    };
    Some(help.to_owned())
}

/// The help for a file that has none of Impala's plans.
pub fn for_impala_plan(source: &Source) -> Option<String> {
    let help = match kind(source.text())? {
        Kind::Graph => "this is a query graph: give it to `planner plan --why`",
        Kind::StoredPlan => "this is a plan as JSON: give the text that `planner plan` prints",
        Kind::Catalog => "this is a catalog: give it with --catalog, beside a profile",
        Kind::ImpalaPlan | Kind::Statistics => return None,
    };
    Some(help.to_owned())
}

pub fn make_catalog(path: &str) -> String {
    format!("make a catalog from it first: `planner catalog {path} > catalog.json`")
}

pub enum Kind {
    Graph,
    Catalog,
    /// What `planner plan --format json` writes.
    StoredPlan,
    ImpalaPlan,
    /// Listings or `CREATE TABLE` statements.
    Statistics,
}

/// The kind whose reader takes the text.
pub fn kind(text: &str) -> Option<Kind> {
    if read_plans(text).is_ok() {
        Some(Kind::ImpalaPlan)
    } else if !is_json(text) {
        PastedTables::default().add(text, Some("table")).is_ok().then_some(Kind::Statistics)
    } else if read_catalog(text).is_ok() {
        Some(Kind::Catalog)
    } else if QueryGraph::parse(text).is_ok() {
        Some(Kind::Graph)
    } else {
        PlanDocument::parse(text).is_ok().then_some(Kind::StoredPlan)
    }
}
