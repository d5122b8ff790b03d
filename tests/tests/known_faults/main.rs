//! Faults that other planners shipped, retold with invented tables. Each test names the reports that it is from,
//! and runs under both searches.

mod no_answer;
mod wrong_rows;
mod wrong_sizes;

use planner_core::plan::{DistributedPlan, Exchange, HashKey, Join, NodeId, Operator, Warning, WarningCode};
use planner_core::{Catalog, Search, Settings};
use planner_dist::Planner;
use planner_tests::fixtures::bind;

/// The plans of both searches on ten hosts, or as `options` say.
fn plans(sql: &str, catalog: &Catalog, options: &[(&str, &str)]) -> [Planned; 2] {
    [Search::Greedy, Search::Global].map(|search| {
        let mut settings = Settings::with_hosts(10);
        settings.search = search;
        for &(name, value) in options {
            match name {
                "hosts" => settings.hosts = value.parse().unwrap(),
                _ => settings.options.set(name, value).unwrap(),
            }
        }
        Planned(
            Planner::new(settings).plan(&bind(sql, catalog)).unwrap_or_else(|error| panic!("{error}: {sql}")),
        )
    })
}

struct Planned(DistributedPlan);

impl Planned {
    fn nodes(&self) -> Vec<NodeId> {
        self.0.plan.post_order(self.0.plan.root)
    }

    /// From the leaves up.
    fn joins(&self) -> Vec<(NodeId, &Join)> {
        self.nodes().into_iter().filter_map(|id| Some((id, self.0.plan[id].op.as_join()?))).collect()
    }

    fn scan(&self, alias: &str) -> NodeId {
        let is_it =
            |&id: &NodeId| self.0.plan[id].op.as_scan().is_some_and(|scan| &*scan.source.alias == alias);
        self.nodes().into_iter().find(is_it).unwrap()
    }

    /// The aliases on a join's build side.
    fn build_side(&self, join: NodeId) -> Vec<&str> {
        self.0.plan.aliases(self.0.plan[join].inputs[1])
    }

    /// Each hash exchange, from the leaves up, with the aliases below it.
    fn hashes(&self) -> Vec<(Vec<&str>, &[HashKey])> {
        let hash = |id| match &self.0.plan[id].op {
            Operator::Exchange(Exchange::Hash(keys)) => Some((self.0.plan.aliases(id), &keys[..])),
            _ => None,
        };
        self.nodes().into_iter().filter_map(hash).collect()
    }

    /// The bare column names of the keys of each hash exchange that has exactly these aliases below it.
    fn hashes_over(&self, aliases: &[&str]) -> Vec<String> {
        let name = |key: &HashKey| self.stored_name(key.expr.as_column().unwrap());
        let over = self.hashes().into_iter().filter(|hash| hash.0 == aliases);
        over.map(|(_, keys)| keys.iter().map(name).collect::<Vec<_>>().join(", ")).collect()
    }

    /// The stored column that a grouping key or a view's column stands for, or else the column's own name.
    fn stored_name(&self, column: planner_core::Column) -> String {
        use planner_core::Origin::{Key, View};
        let columns = &self.0.plan.columns;
        match columns.origin(column) {
            Key(expr) | View(expr) if expr.as_column().is_some() => self.stored_name(expr.columns()[0]),
            _ => columns.show_qualified(&column.into()).to_string(),
        }
    }

    fn rows(&self, id: NodeId) -> Option<f64> {
        self.0.facts[id].estimate.rows
    }

    fn warnings(&self, code: WarningCode) -> Vec<&Warning> {
        self.0.warnings.iter().filter(|warning| warning.code == code).collect()
    }

    #[track_caller]
    fn assert_warns(&self, code: WarningCode, phrases: &[&str]) {
        let says_all = |warning: &&Warning| phrases.iter().all(|phrase| warning.message.contains(phrase));
        assert!(
            self.warnings(code).iter().any(says_all),
            "no {code:?} with {phrases:?} in {:#?}",
            self.0.warnings
        );
    }
}
