//! What is particular to datafusion-distributed: its workers, and the bytes that they send each other.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::metrics::MetricValue;
use datafusion::prelude::SessionConfig;
use datafusion_distributed::{
    BroadcastExec, DistributedMetricsFormat, NetworkBoundaryExt, get_distributed_worker_resolver,
    rewrite_distributed_plan_with_metrics,
};

use crate::translate::{Stage, Translated, translate};
use crate::{Exec, JoinPlanner};

/// Has a planner ask the session's resolver for its workers, unless it was told their number.
pub(crate) fn for_workers_of(mut planner: JoinPlanner, config: Option<&SessionConfig>) -> JoinPlanner {
    if let Some(resolver) = config.and_then(|config| get_distributed_worker_resolver(config).ok()) {
        planner.workers.get_or_insert(Arc::new(move || resolver.get_urls().map_or(0, |urls| urls.len())));
    }
    planner
}

/// What a distributed plan sent from one stage to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Traffic {
    /// The rows, with each copy of a broadcast, and those that a worker sends to itself.
    pub rows: usize,
    /// The planner's estimate of `rows`.
    pub estimated_rows: Option<f64>,
    /// The planner's estimate of their bytes, before compression.
    pub estimated_bytes: Option<f64>,
    /// The bytes that left a worker, after compression.
    pub wire_bytes: usize,
}

impl JoinPlanner {
    /// Measures a plan that has run to its end, and estimates it, whichever planner made it.
    ///
    /// # Errors
    ///
    /// If it is distributed and has not run.
    pub async fn traffic(&self, plan: Exec) -> Result<Traffic> {
        let plan = rewrite_distributed_plan_with_metrics(plan, DistributedMetricsFormat::Aggregated).await?;
        let translation = translate(&plan, Stage::Finished, Some(&self.catalog));
        let mut boundaries = Vec::new();
        let mut pending = vec![&translation.root];
        while let Some(node) = pending.pop() {
            pending.extend(&node.inputs);
            boundaries.extend(
                node.inputs.first().filter(|_| node.exec.is_network_boundary()).map(|sent| (node, sent)),
            );
        }
        let partitions = |sent: &Translated| sent.exec.output_partitioning().partition_count();
        let partitions = boundaries.iter().map(|(_, sent)| partitions(sent)).max().unwrap_or(1);
        let mut estimates = self.estimates(&translation.plan, partitions);

        let mut traffic =
            Traffic { estimated_rows: Some(0.0), estimated_bytes: Some(0.0), ..Traffic::default() };
        for (boundary, sent) in boundaries {
            let metrics = boundary.exec.metrics().unwrap_or_default();
            traffic.rows += metrics.output_rows().unwrap_or(0);
            traffic.wire_bytes += (metrics.iter().map(|metric| metric.value()))
                .filter(|value| value.name() == "bytes_transferred")
                .map(MetricValue::as_usize)
                .sum::<usize>();

            let copies =
                sent.exec.downcast_ref::<BroadcastExec>().map_or(1, BroadcastExec::consumer_task_count);
            let rows = estimates.rows(sent.node).map(|count| count.rows * copies as f64);
            let schema = sent.exec.schema();
            let widths = schema.fields().iter().zip(&sent.columns);
            let row_bytes: f64 = widths
                .map(|(field, &column)| estimates.column(0, &column.into(), field.data_type()).width)
                .sum();
            traffic.estimated_rows = traffic.estimated_rows.zip(rows).map(|(sum, rows)| sum + rows);
            traffic.estimated_bytes =
                traffic.estimated_bytes.zip(rows).map(|(sum, rows)| sum + rows * row_bytes);
        }
        Ok(traffic)
    }
}
