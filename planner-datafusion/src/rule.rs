//! The rule that plans each region of joins in a physical plan.

use std::fmt;
use std::sync::Arc;

use datafusion::common::tree_node::TreeNode;
use datafusion::common::{DataFusionError, Result};
use datafusion::config::ConfigOptions;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::{ChildrenPropertiesMode, ExecutionPlanProperties, ReplaceChildrenOptions};
use itertools::Itertools;
use planner_core::plan::Plan;
use planner_core::{Catalog, Engine, EstimatorKind, Settings};
use planner_dist::search::{JoinTree, SearchError, plan_joins_with};
use planner_stats::TableCache;
use recursive::recursive;

use crate::build::build;
use crate::estimates::PlanEstimates;
use crate::join::AnyJoin;
use crate::names::ambiguous_name;
use crate::region::{self, Region};
use crate::report::Report;
use crate::translate::{Stage, Translated, translate};
use crate::{Exec, explain};

/// What a byte costs to repartition among threads, and to collect on one, in nanoseconds like the engine's weights.
const LOCAL_SHUFFLED_BYTE: f64 = 1.4;
const LOCAL_COLLECTED_BYTE: f64 = 0.0;

/// Chooses the order, sides and modes of joins. [`with_join_planner`](crate::JoinPlannerExt::with_join_planner) adds it
/// to a session. Its clones share what it has worked out from the catalog.
#[derive(Clone)]
#[must_use]
pub struct JoinPlanner {
    pub(crate) catalog: Arc<Catalog>,
    /// Counts the workers, which may come and go.
    pub(crate) workers: Option<Arc<dyn Fn() -> usize + Send + Sync>>,
    settings: Settings,
    tables: Arc<TableCache>,
}

impl JoinPlanner {
    pub(crate) const NAME: &str = "join_planner";

    /// A planner that works from DataFusion's statistics.
    pub fn new() -> Self {
        let mut settings = Settings::default().with_engine(Engine::datafusion());
        settings.estimator = Some(EstimatorKind::Refined);
        Self { catalog: Arc::default(), workers: None, settings, tables: Arc::default() }
    }

    /// Adds the statistics and samples of a catalog. A scan is of the table that one of its file's folders, or the file
    /// itself, is named after. Without files, it is of the only table that has its columns.
    pub fn with_catalog(self, catalog: impl Into<Arc<Catalog>>) -> Self {
        Self { catalog: catalog.into(), ..self }
    }

    /// Plans for so many machines, where an exchange crosses the network and each gets a copy of a broadcast.
    pub fn with_workers(self, workers: usize) -> Self {
        Self { workers: Some(Arc::new(move || workers)), ..self }
    }

    pub(crate) fn estimates<'a>(&'a self, plan: &'a Plan, partitions: usize) -> PlanEstimates<'a> {
        PlanEstimates::new(plan, &self.settings, &self.tables, partitions)
    }

    /// On one machine, the search's hosts are threads.
    fn cluster(&self, config: &ConfigOptions) -> Cluster {
        let partitions = config.execution.target_partitions;
        let can_partition = config.optimizer.repartition_joins && partitions > 1;
        let workers = self.workers.as_ref().map(|count| count()).filter(|&workers| workers > 1);
        let mut engine = self.settings.engine().clone();
        engine.abilities.groups_on_partial_keys = partitions >= config.optimizer.subset_repartition_threshold;
        if workers.is_none() {
            (engine.costs.shuffled_byte, engine.costs.broadcast_byte) =
                (LOCAL_SHUFFLED_BYTE, LOCAL_COLLECTED_BYTE);
        }
        let settings = Settings::with_hosts(workers.unwrap_or(partitions) as u32).with_engine(engine);
        Cluster { settings, shares_memory: workers.is_none() || !can_partition, can_partition }
    }

    fn plan(&self, exec: &Exec, config: &ConfigOptions) -> Result<Exec, LeftAlone> {
        if !config.optimizer.join_reordering {
            return Err(LeftAlone::Disabled);
        }
        let translation = translate(exec, Stage::Unfinished, Some(&self.catalog));
        let estimates = self.estimates(&translation.plan, config.execution.target_partitions);
        let mut pass = Pass { cluster: self.cluster(config), plan: &translation.plan, estimates };
        let planned = pass.rewrite(&translation.root, None)?;
        ambiguous_name(&planned).map_or(Ok(planned), |name| Err(LeftAlone::AmbiguousName(name)))
    }
}

impl PhysicalOptimizerRule for JoinPlanner {
    fn optimize(&self, plan: Exec, config: &ConfigOptions) -> Result<Exec> {
        if Report::with(|report| report.is_off) || !plan.exists(|exec| Ok(AnyJoin::of(exec).is_some()))? {
            return Ok(plan);
        }
        let _span = tracing::debug_span!("join_planner").entered();
        match self.plan(&plan, config) {
            Ok(planned) => {
                Report::with(|report| report.is_changed |= !Arc::ptr_eq(&planned, &plan));
                Ok(planned)
            }
            Err(why) => {
                Report::with(|report| report.notes.iter_mut().for_each(Vec::clear));
                Report::note(|| format!("All joins are left alone, as {why}."));
                Ok(plan)
            }
        }
    }

    fn name(&self) -> &str {
        Self::NAME
    }

    fn schema_check(&self) -> bool {
        true
    }
}

impl Default for JoinPlanner {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for JoinPlanner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinPlanner").field("tables", &self.catalog.tables().len()).finish_non_exhaustive()
    }
}

/// Why joins stay as DataFusion planned them.
#[derive(Debug, thiserror::Error)]
pub(crate) enum LeftAlone {
    #[error("`datafusion.optimizer.join_reordering` is off")]
    Disabled,
    #[error(
        "two columns are named `{0}`, and DataFusion could push a filter onto the wrong one; give one an alias"
    )]
    AmbiguousName(String),
    #[error("an input has no end")]
    Unbounded,
    #[error("the rows of {0} are unknown; collect statistics, or give a catalog")]
    UnknownRows(String),
    #[error("DataFusion runs a NOT IN in one way only")]
    NullAware,
    #[error("it has a limit")]
    Limit,
    #[error("its condition has a volatile function or a lambda")]
    Immovable,
    #[error("the schema would change")]
    Schema,
    #[error(transparent)]
    Search(#[from] SearchError),
    #[error("DataFusion refuses the new plan: {}", .0.strip_backtrace())]
    Refused(#[from] DataFusionError),
}

struct Cluster {
    settings: Settings,
    shares_memory: bool,
    can_partition: bool,
}

/// One walk over a plan.
struct Pass<'a> {
    cluster: Cluster,
    plan: &'a Plan,
    estimates: PlanEstimates<'a>,
}

impl Pass<'_> {
    #[recursive]
    fn rewrite(&mut self, node: &Translated, parent: Option<&Translated>) -> Result<Exec, LeftAlone> {
        if let Some(mut region) = Region::at(node, parent, &mut self.estimates)? {
            region.graph.shares_memory = self.cluster.shares_memory;
            return match self.search(&region) {
                Ok(tree) => {
                    Report::note(|| explain::tree(&region, &tree, self.plan));
                    let leaves: Vec<_> =
                        region.leaves.iter().map(|leaf| self.rewrite(leaf, None)).try_collect()?;
                    build(&region, &tree, &leaves, &node.exec.schema(), self.cluster.can_partition)
                }
                Err(why) => {
                    Report::note(|| {
                        format!("The joins of {} are left alone, as {why}.", node.tables(self.plan))
                    });
                    self.rewrite_leaves(node, &region)
                }
            };
        }
        if let Some(why) = region::obstacle(&node.exec) {
            Report::note(|| format!("The join of {} is left alone, as {why}.", node.tables(self.plan)));
        }
        with_inputs(node, node.inputs.iter().map(|input| self.rewrite(input, Some(node))).try_collect()?)
    }

    fn search(&mut self, region: &Region<'_>) -> Result<JoinTree, LeftAlone> {
        let Region { graph, leaves, .. } = region;
        if leaves.iter().any(|leaf| leaf.exec.boundedness().is_unbounded()) {
            return Err(LeftAlone::Unbounded);
        }
        if let Some(leaf) = graph.leaves.iter().find(|leaf| leaf.rows.is_none()) {
            return Err(LeftAlone::UnknownRows(leaves[leaf.id].tables(self.plan)));
        }
        let nodes = leaves.iter().map(|leaf| leaf.node).collect_vec();
        let inner_joins = self.estimates.joins(&nodes, &region.inner_conditions());
        let is_inner = |&leaf: &usize| graph.leaves[leaf].join.is_none();
        let estimator = |set: &[usize]| set.iter().all(is_inner).then(|| inner_joins(set)).flatten();
        Ok(plan_joins_with(graph, &self.cluster.settings, Some(&estimator), None)?)
    }

    /// Keeps a region's joins, and plans those below its leaves.
    #[recursive]
    fn rewrite_leaves(&mut self, node: &Translated, region: &Region<'_>) -> Result<Exec, LeftAlone> {
        if region.leaves.iter().any(|&leaf| std::ptr::eq(leaf, node)) {
            return self.rewrite(node, None);
        }
        with_inputs(node, node.inputs.iter().map(|input| self.rewrite_leaves(input, region)).try_collect()?)
    }
}

fn with_inputs(node: &Translated, inputs: Vec<Exec>) -> Result<Exec, LeftAlone> {
    if inputs.iter().zip(&node.inputs).all(|(new, old)| Arc::ptr_eq(new, &old.exec)) {
        return Ok(node.exec.clone());
    }
    let options = ReplaceChildrenOptions::new(ChildrenPropertiesMode::Recompute);
    Ok(node.exec.clone().replace_children(inputs, options)?)
}
