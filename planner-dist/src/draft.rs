//! A plan under construction, with the side tables that the passes fill in.

use planner_core::engine::Scheduling;
use planner_core::expr::Expr;
use planner_core::internal::logical::QueryTree;
use planner_core::plan::{Decision, Exchange, Node, NodeId, Operator, Parallelism, Plan, Scan, Warning};
use planner_core::{EstimatorKind, QueryOptions, Settings};
use planner_stats::internal::{Estimates, scan_ranges};
use slotmap::SecondaryMap;

use crate::Planner;
use crate::cost::CostModel;
use crate::distribute::Placements;

pub(crate) struct Draft<'a> {
    pub(crate) settings: &'a Settings,
    pub(crate) cost_model: Option<&'a dyn CostModel>,
    pub(crate) plan: Plan,
    pub(crate) estimates: Estimates<'a>,
    /// A copy, taken when the node was last estimated. Impala lets it go stale, and its plans depend on that.
    pub(crate) parallelism: SecondaryMap<NodeId, Parallelism>,
    /// What to partition an aggregate or an analytic's sort by, where that was settled with the analytics.
    pub(crate) partition_by: SecondaryMap<NodeId, Vec<Expr>>,
    pub(crate) placements: Placements,
    pub(crate) decisions: SecondaryMap<NodeId, Decision>,
    pub(crate) warnings: Vec<Warning>,
}

impl<'a> Draft<'a> {
    pub(crate) fn new(planner: &'a Planner, query: &'a QueryTree) -> Self {
        let mut plan = Plan::new();
        plan.columns = query.columns.clone();
        Self {
            settings: &planner.settings,
            cost_model: planner.cost_model.as_deref(),
            plan,
            estimates: Estimates::new(
                &query.columns,
                &planner.settings,
                &planner.estimators,
                &planner.tables,
            ),
            parallelism: SecondaryMap::new(),
            partition_by: SecondaryMap::new(),
            placements: Placements::new(query.columns.len()),
            decisions: SecondaryMap::new(),
            warnings: query.warnings.clone(),
        }
    }

    pub(crate) fn options(&self) -> &'a QueryOptions {
        &self.settings.options
    }

    /// Whether to leave estimates stale where Impala does.
    pub(crate) fn keeps_impala_quirks(&self) -> bool {
        self.settings.estimator_kind() == EstimatorKind::Impala
    }

    pub(crate) fn add(&mut self, node: Node) -> NodeId {
        let id = self.plan.add(node);
        self.refresh(id);
        id
    }

    /// Works a node's estimate, hosts and instances out from its inputs as they are now.
    pub(crate) fn refresh(&mut self, id: NodeId) {
        let node = &self.plan[id];
        let mut inputs = node.inputs.iter().map(|&input| self.parallelism[input]);
        let mut parallelism = match &node.op {
            Operator::Scan(scan) => self.scan_parallelism(scan),
            Operator::Union(_) => inputs.fold(Parallelism::default(), |a, b| Parallelism {
                hosts: a.hosts.max(b.hosts),
                instances: a.instances.max(b.instances),
            }),
            Operator::Exchange(Exchange::Hash(_))
                if self.settings.engine().parallelism == Scheduling::WholeCluster =>
            {
                self.whole_cluster()
            }
            _ => inputs.next().unwrap_or_default(),
        };
        self.estimates.record(&self.plan, id, parallelism.instances);
        if node.op.as_scan().is_some() && self.estimates[id].rows == Some(0.0) {
            parallelism = Parallelism::default();
        }
        self.parallelism.insert(id, parallelism);
    }

    pub(crate) fn whole_cluster(&self) -> Parallelism {
        let hosts = self.settings.hosts;
        Parallelism { hosts, instances: hosts.saturating_mul(self.options().mt_dop.max(1)) }
    }

    fn scan_parallelism(&self, scan: &Scan) -> Parallelism {
        // Spark cuts files into as many pieces as it has cores to read them.
        let ranges = scan_ranges(scan, self.options())
            .filter(|_| self.settings.engine().parallelism == Scheduling::ScanRanges)
            .map_or(u32::MAX, |ranges| ranges.try_into().unwrap_or(u32::MAX));
        let hosts = ranges.min(self.settings.hosts).min(scan.source.table.hosts.unwrap_or(u32::MAX)).max(1);
        Parallelism {
            hosts,
            instances: ranges.min(hosts.saturating_mul(self.options().mt_dop.max(1))).max(1),
        }
    }
}
