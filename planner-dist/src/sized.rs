//! A plan with the size of each node, which the passes hand from one to the next.

use planner_core::distribution::Alignment;
use planner_core::engine::{RowLayout, Scheduling};
use planner_core::expr::Expr;
use planner_core::plan::{Exchange, Node, NodeId, Operator, Parallelism, Plan, Scan, Warning};
use planner_core::{Engine, QueryOptions, Settings};
use planner_stats::{Estimates, PreAggregation, scan_ranges};
use slotmap::SecondaryMap;

pub(crate) struct SizedPlan<'a> {
    pub(crate) settings: &'a Settings,
    pub(crate) plan: Plan,
    pub(crate) estimates: Estimates<'a>,
    /// A copy, taken when the node was last estimated. Impala lets it go stale, and its plans depend on that.
    pub(crate) parallelism: SecondaryMap<NodeId, Parallelism>,
    /// What to partition an aggregate or an analytic's sort by, where that was settled with the analytics.
    pub(crate) partition_by: SecondaryMap<NodeId, Vec<Expr>>,
    /// How to hash the inputs of a partitioned join, where the global search priced that.
    pub(crate) alignments: SecondaryMap<NodeId, Alignment>,
    pub(crate) warnings: Vec<Warning>,
    /// The bytes of each node's live columns, once the order is settled, for an engine that drops the others.
    live_bytes: SecondaryMap<NodeId, f64>,
}

impl<'a> SizedPlan<'a> {
    /// The nodes that `plan` has are not estimated yet.
    pub(crate) fn new(settings: &'a Settings, estimates: Estimates<'a>, plan: Plan) -> Self {
        Self {
            settings,
            plan,
            estimates,
            parallelism: SecondaryMap::new(),
            partition_by: SecondaryMap::new(),
            alignments: SecondaryMap::new(),
            warnings: Vec::new(),
            live_bytes: SecondaryMap::new(),
        }
    }

    pub(crate) fn options(&self) -> &'a QueryOptions {
        &self.settings.options
    }

    pub(crate) fn engine(&self) -> &'a Engine {
        self.settings.engine()
    }

    pub(crate) fn add(&mut self, node: Node) -> NodeId {
        let id = self.plan.add(node);
        self.refresh(id);
        id
    }

    /// Works a node's estimate, hosts and instances out from its inputs as they are now.
    pub(crate) fn refresh(&mut self, id: NodeId) {
        self.refresh_partial(id, PreAggregation::default());
    }

    /// The same for a pre-aggregation, whose rows depend on more than its node shows.
    pub(crate) fn refresh_partial(&mut self, id: NodeId, context: PreAggregation<'_>) {
        let node = &self.plan[id];
        let mut inputs = node.inputs.iter().map(|&input| self.parallelism[input]);
        let mut parallelism = match &node.op {
            Operator::Scan(scan) => self.scan_parallelism(scan),
            Operator::Union(_) => inputs.fold(Parallelism::default(), |a, b| Parallelism {
                hosts: a.hosts.max(b.hosts),
                instances: a.instances.max(b.instances),
            }),
            Operator::Exchange(Exchange::Hash(_))
                if self.engine().parallelism == Scheduling::WholeCluster =>
            {
                self.whole_cluster()
            }
            _ => inputs.next().unwrap_or_default(),
        };
        self.estimates.record(&self.plan, id, parallelism.instances, context);
        if node.op.as_scan().is_some() && self.estimates[id].rows == Some(0.0) {
            parallelism = Parallelism::default();
        }
        self.parallelism.insert(id, parallelism);
        self.narrow(id);
    }

    /// From now on, sizes rows by their live columns, if the engine does. That takes the whole plan, as the
    /// operators above a node say which of its columns are live.
    pub(crate) fn drop_dead_columns(&mut self) {
        if self.engine().rows.layout == RowLayout::LiveColumns {
            let stats = self.estimates.stats();
            self.live_bytes = self.plan.live_bytes(|column| stats.tuple_size(&[column.into()]).into());
            self.plan.post_order(self.plan.root).into_iter().for_each(|id| self.narrow(id));
        }
    }

    fn narrow(&mut self, id: NodeId) {
        let node = &self.plan[id];
        // A node that is added later, such as an exchange, passes its input's columns on.
        let mut own_or_input = [id].into_iter().chain(node.inputs.first().copied());
        let Some(bytes) = own_or_input.find_map(|id| self.live_bytes.get(id).copied()) else { return };
        self.live_bytes.insert(id, bytes);
        let row_size = match &node.op {
            Operator::Exchange(_) => self.estimates[node.inputs[0]].row_size,
            // Its rows hold states, of which no column is live yet.
            Operator::Aggregate(aggregate) if !aggregate.is_last() => self.estimates[id].row_size,
            _ => bytes,
        };
        let estimate = &mut self.estimates[id];
        (estimate.row_size, estimate.tuples) = (row_size, 0);
    }

    fn whole_cluster(&self) -> Parallelism {
        let hosts = self.settings.hosts;
        Parallelism { hosts, instances: hosts.saturating_mul(self.options().mt_dop.max(1)) }
    }

    fn scan_parallelism(&self, scan: &Scan) -> Parallelism {
        let ranges = scan_ranges(scan, self.options())
            .filter(|_| self.engine().parallelism == Scheduling::ScanRanges)
            .map_or(u32::MAX, |ranges| ranges.try_into().unwrap_or(u32::MAX));
        let hosts = ranges.min(self.settings.hosts).min(scan.source.table.hosts.unwrap_or(u32::MAX)).max(1);
        Parallelism {
            hosts,
            instances: ranges.min(hosts.saturating_mul(self.options().mt_dop.max(1))).max(1),
        }
    }
}
