//! Plans the runtime filters of a finished plan. They change none of its nodes, join modes or ordinary estimates.
//!
//! | Step | Decides |
//! |---|---|
//! | [`create`] | the conditions of each join that make a filter, and the filters' numbers |
//! | [`transfer`] | the scans that a filter may reach without changing the result |
//! | [`targets`] | which of those take it |
//! | [`size`] | its bytes, and its rate of false positives |
//! | [`prune`] | the filters that are worth keeping |
//! | [`filtered_rows`] | the rows that they leave |

mod create;
mod filtered_rows;
mod prune;
mod size;
mod targets;
mod transfer;
mod tree;

use planner_core::engine::RuntimeFilterRules;
use planner_core::plan::{DistributedPlan, NodeId, RuntimeFilter};
use planner_core::{QueryOptions, RuntimeFilterMode};
use planner_stats::ColumnStats;

use self::tree::Tree;

pub(crate) fn add(planned: &mut DistributedPlan) {
    let (engine, options) = (planned.settings.engine(), &planned.settings.options);
    let is_small_query = planned.plan.single_node && options.num_nodes != 1;
    if engine.runtime_filters.kinds.is_empty()
        || options.runtime_filter_mode == RuntimeFilterMode::Off
        || is_small_query
    {
        return;
    }
    if planned.nodes().all(|(_, node, _)| node.op.as_join().is_none()) {
        return;
    }
    let (tree, stats) = (Tree::new(planned), ColumnStats::new(&planned.plan.columns, &engine.rules));
    let context = Context { planned, rules: &engine.runtime_filters, options, tree, stats };
    let mut filters: Vec<_> =
        create::filters(&context).into_iter().map(|filter| size::sized(filter, &context)).collect();
    prune::prune(&mut filters, &context);
    for (id, filtered) in filtered_rows::estimate(&filters, &context) {
        planned.facts[id].filtered = Some(filtered);
    }
    planned.runtime_filters = filters.into_iter().map(|sized| sized.filter).collect();
}

/// What every step may look up.
struct Context<'a> {
    planned: &'a DistributedPlan,
    rules: &'a RuntimeFilterRules,
    options: &'a QueryOptions,
    tree: Tree,
    stats: ColumnStats<'a>,
}

impl Context<'_> {
    fn rows(&self, id: NodeId) -> Option<f64> {
        self.planned.facts[id].estimate.rows
    }

    fn probe_of(&self, join: NodeId) -> NodeId {
        self.planned.plan[join].inputs[0]
    }

    fn build_of(&self, join: NodeId) -> NodeId {
        self.planned.plan[join].inputs[1]
    }

    fn error_rate(&self) -> f64 {
        Some(self.options.runtime_filter_error_rate)
            .filter(|&rate| rate > 0.0)
            .unwrap_or(self.rules.error_rate)
    }
}

/// A filter with the figures that its size came from.
struct SizedFilter {
    filter: RuntimeFilter,
    /// The keys that it is expected to hold.
    keys: Option<f64>,
    false_positive_rate: f64,
}
