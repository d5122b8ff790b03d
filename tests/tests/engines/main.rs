//! What an engine's description changes in a plan.

mod buckets;
mod limits;
mod search;
mod shared_nodes;

use planner::{Engine, PlannedQuery, Search, Session, Source};
use planner_core::Table;
use planner_core::plan::{DistributedPlan, Join};

const SEARCHES: [Search; 2] = [Search::Greedy, Search::Global];

/// Plans for ten hosts, with options such as `mem_limit=1gb`.
fn plan(engine: Engine, search: Search, options: &[&str], tables: &[Table], sql: &str) -> PlannedQuery {
    let session = Session::new().with_catalog(tables.iter().cloned().collect()).with_engine(engine);
    let options = options.iter().map(|option| option.split_once('=').unwrap());
    let session = options.fold(session, |session, (name, value)| session.with_setting(name, value));
    session.with_hosts(10).with_search(search).plan(&Source::new("query.sql", sql)).unwrap().remove(0)
}

/// From the leaves up.
fn joins(planned: &DistributedPlan) -> Vec<&Join> {
    planned.nodes().filter_map(|(_, node, _)| node.op.as_join()).collect()
}
