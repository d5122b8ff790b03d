//! Hash exchanges that send far more rows to one instance than to the others.

use itertools::Itertools;
use planner_core::Value;
use planner_core::expr::Expr;
use planner_core::internal::format_rows;
use planner_core::plan::{DistributedPlan, Exchange, HashKey, NodeId, Operator, Warning, WarningCode};

use crate::frequencies::{Frequencies, Frequency};

/// Fewer rows than this take no time, even on one instance.
const FEWEST_ROWS: f64 = 100_000.0;
/// How many times the mean a heavy value must put on one instance.
const SKEWED: f64 = 2.0;

/// One warning for each skewed exchange among the nodes, which are in post-order.
pub(super) fn check(plan: &DistributedPlan, nodes: &[NodeId]) -> Vec<Warning> {
    let last = nodes.iter().rposition(|&id| large_shuffle(plan, id).is_some());
    let mut known = Frequencies::default();
    let mut warnings = Vec::new();
    for &id in &nodes[..last.map_or(0, |last| last + 1)] {
        warnings.extend(skew(plan, id, &known));
        known.pass(&plan.plan[id], &plan.plan.columns);
    }
    warnings
}

/// The keys and the rows of a hash exchange that is large enough for skew to matter.
fn large_shuffle(plan: &DistributedPlan, id: NodeId) -> Option<(&[HashKey], f64)> {
    let Operator::Exchange(Exchange::Hash(keys)) = &plan.plan[id].op else { return None };
    Some((keys, plan.facts[id].estimate.rows.filter(|&rows| rows >= FEWEST_ROWS)?))
}

fn skew(plan: &DistributedPlan, id: NodeId, known: &Frequencies<'_>) -> Option<Warning> {
    let (keys, rows) = large_shuffle(plan, id)?;
    let facts = &plan.facts[id];
    let instances = f64::from(plan.fragments[facts.fragment].parallelism.instances);
    let keys = keys.iter().map(|key| &key.expr).unique().collect_vec();
    let frequencies = keys.iter().map(|key| known.of(key)).collect_vec();
    let Imbalance { busiest, cause, advice } = imbalance(&frequencies, instances)?;
    let name = |(key, frequency): (&Expr, &Frequency<'_>)| {
        plan.plan.columns.show_qualified(&frequency.source.map_or(key.clone(), Expr::from)).to_string()
    };
    let message = format!(
        "exchange {} hashes on {}, which {cause}: the busiest instance gets about {} rows against a mean of {}; {advice}",
        facts.number,
        keys.into_iter().zip(&frequencies).map(name).join(", "),
        format_rows(Some(rows * busiest)),
        format_rows(Some(rows / instances)),
    );
    Some(Warning::new(WarningCode::Skew, message).at(id))
}

struct Imbalance {
    /// The share of the rows that the busiest instance gets.
    busiest: f64,
    cause: String,
    advice: &'static str,
}

fn imbalance(keys: &[Frequency<'_>], instances: f64) -> Option<Imbalance> {
    // Keys count as independent. The rows of the heaviest value go to one instance, and the others to all alike.
    let heavy: f64 = keys.iter().map(|key| key.heaviest().1).product();
    let busiest = heavy + (1.0 - heavy) / instances;
    let is_skewed = busiest * instances >= SKEWED;
    let values: Option<f64> = keys.iter().map(|key| Some(key.values? + f64::from(key.nulls > 0.0))).product();
    if let Some(values) = values.filter(|&values| values < instances && (heavy <= 1.0 / values || !is_skewed))
    {
        let plural = if values == 1.0 { "" } else { "s" };
        return Some(Imbalance {
            busiest: busiest.max(1.0 / values),
            cause: format!("has {values} distinct value{plural} for {instances} instances"),
            advice: "add a key with more values, or for a join broadcast the other side",
        });
    }
    let heaviest = || keys.iter().map(|key| key.heaviest().0);
    is_skewed.then(|| Imbalance {
        busiest,
        cause: format!("is {} in {:.0}% of the rows", heaviest().join(", "), heavy * 100.0),
        advice: if heaviest().all(Value::is_null) {
            "filter the NULLs out first, and add those rows back with UNION ALL if they are needed"
        } else {
            "handle that value in a query of its own, or for a join broadcast the other side"
        },
    })
}
