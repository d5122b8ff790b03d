//! The tables of a workload that are worth bucketing.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use planner_core::plan::{DistributedPlan, Exchange, HashKey, JoinMode, NodeId, Operator};
use serde::Serialize;

/// A table that joins shuffle by the same columns, which buckets would spare them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct BucketingAdvice {
    /// Its name.
    pub table: String,
    /// The columns to bucket it by.
    pub columns: Vec<String>,
    /// The exchanges that would go.
    pub exchanges: usize,
    /// The bytes that they deliver. Other plans may then save more.
    pub saved_bytes: u64,
}

/// One piece of advice for each exchange of a partitioned join that is the first to move a table's rows.
pub(crate) fn for_plan(planned: &DistributedPlan) -> Vec<BucketingAdvice> {
    if planned.settings.engine().abilities.sends_to_buckets.is_empty() {
        return Vec::new();
    }
    let joins = planned.nodes().filter(|(_, node, _)| node.op.as_join().is_some());
    joins.flat_map(|(_, node, _)| &node.inputs).filter_map(|&input| for_exchange(planned, input)).collect()
}

fn for_exchange(planned: &DistributedPlan, id: NodeId) -> Option<BucketingAdvice> {
    let (plan, facts) = (&planned.plan, Some(&planned.facts[id]).filter(|facts| facts.reuses.is_none())?);
    let Operator::Exchange(Exchange::Hash(keys)) = &plan[id].op else { return None };
    let mut below = plan[id].inputs[0];
    while plan[below].op.as_join().is_some_and(|join| join.mode == Some(JoinMode::Broadcast)) {
        below = plan[below].inputs[0];
    }
    let scan = plan[below].op.as_scan().filter(|scan| scan.source.table.bucketing.is_none())?;
    let name = |key: &HashKey| {
        let column = key
            .expr
            .as_column()
            .filter(|own| scan.columns.contains(own) && own.data_type() == key.data_type)?;
        Some(plan.columns.stored(column)?.1.name.clone())
    };
    Some(BucketingAdvice {
        table: scan.source.table.name.clone(),
        columns: keys.iter().map(name).collect::<Option<_>>()?,
        exchanges: 1,
        saved_bytes: facts.network_bytes? as u64,
    })
}

/// The best columns for each table, by descending saving.
pub(crate) fn best<'a>(advice: impl Iterator<Item = &'a BucketingAdvice>) -> Vec<BucketingAdvice> {
    let mut sums = BTreeMap::new();
    for own in advice {
        let empty = || BucketingAdvice { exchanges: 0, saved_bytes: 0, ..own.clone() };
        let sum = sums.entry((&own.table, &own.columns)).or_insert_with(empty);
        sum.exchanges += own.exchanges;
        sum.saved_bytes = sum.saved_bytes.saturating_add(own.saved_bytes);
    }
    let ranked = sums.into_values().sorted_by_key(|sum| Reverse(sum.saved_bytes));
    ranked.unique_by(|sum| sum.table.clone()).collect()
}
