//! Runtime filters in a plan's file. Each is listed at its join, and again at each of its scans.

use std::collections::BTreeMap;

use planner_core::FileFormat;
use planner_core::engine::FilterKind;
use planner_core::plan::{DistributedPlan, NodeId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A summary of a join's build keys, by which scans drop rows that cannot match.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct RuntimeFilter {
    /// Its number, as in `RF002`.
    pub id: u32,
    /// `bloom`, `min_max` or `in_list`.
    pub kind: String,
    /// The id of the join that makes it.
    pub join: usize,
    /// The key, on the join's build input.
    pub source: String,
    /// The memory that it takes.
    pub bytes: u64,
    /// At a join, all scans that apply it. At a scan, that scan alone.
    pub targets: Vec<FilterTarget>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct FilterTarget {
    /// The id of the scan.
    pub scan: usize,
    /// What it tests.
    pub expr: String,
    /// Whether that reads only partition columns, so that whole files are skipped.
    pub on_partitions: bool,
    /// Whether the scan is in the join's fragment.
    pub local: bool,
}

/// The filters of each node that has any, in Impala's order.
pub(super) fn by_node(planned: &DistributedPlan) -> BTreeMap<NodeId, Vec<RuntimeFilter>> {
    let DistributedPlan { plan, facts, .. } = planned;
    let mut found = BTreeMap::<NodeId, Vec<RuntimeFilter>>::new();
    for filter in &planned.runtime_filters {
        let mut listed = RuntimeFilter {
            id: filter.id,
            kind: filter.kind.name().to_owned(),
            join: facts[filter.join].number,
            source: plan.columns.show(&filter.source).to_string(),
            bytes: filter.bytes,
            targets: Vec::new(),
        };
        let mut targets = Vec::new();
        for target in &filter.targets {
            targets.push(FilterTarget {
                scan: facts[target.scan].number,
                expr: plan.columns.show(&target.expr).to_string(),
                on_partitions: target.on_partitions,
                local: facts[target.scan].fragment == facts[filter.join].fragment,
            });
            let own = RuntimeFilter { targets: targets[targets.len() - 1..].to_vec(), ..listed.clone() };
            found.entry(target.scan).or_default().push(own);
        }
        listed.targets = targets;
        found.entry(filter.join).or_default().push(listed);
    }
    // A Parquet scan tries its min-max filters first, as they skip whole pages.
    for (&id, filters) in &mut found {
        if plan[id].op.as_scan().is_some_and(|scan| scan.source.table.format == FileFormat::Parquet) {
            filters.sort_by_key(|filter| filter.kind != FilterKind::MinMax.name());
        }
    }
    found
}
