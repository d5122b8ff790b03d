//! Hash exchanges that send far more rows to one instance than to the others.

use itertools::Itertools;
use planner_core::expr::{Comparison, Expr, Function};
use planner_core::internal::format_rows;
use planner_core::plan::{
    DistributedPlan, Exchange, HashKey, Node, NodeId, Operator, Scan, Warning, WarningCode,
};
use planner_core::{Column, Columns, Origin, Value};
use rustc_hash::FxHashMap;

/// Fewer rows than this take no time, even on one instance.
const FEWEST_ROWS: f64 = 100_000.0;
/// How many times the mean a heavy value must put on one instance.
const SKEWED: f64 = 2.0;

/// One warning for each skewed exchange.
pub(super) fn check(plan: &DistributedPlan) -> Vec<Warning> {
    let mut known = Frequencies::default();
    let mut warnings = Vec::new();
    for id in plan.plan.post_order(plan.plan.root) {
        if let Operator::Exchange(Exchange::Hash(keys)) = &plan.plan[id].op {
            warnings.extend(skew(plan, id, keys, &known));
        }
        known.pass(&plan.plan[id], &plan.plan.columns);
    }
    warnings
}

/// How a column's rows are shared among its values, as far as the catalog tells.
#[derive(Clone, Copy, Default)]
struct Frequency<'a> {
    /// The table's column that the figures are of.
    source: Option<Column>,
    /// The distinct values, without NULL.
    values: Option<f64>,
    /// The share of the rows that are NULL.
    nulls: f64,
    /// The most common value, and its share of the rows.
    commonest: Option<(&'a Value, f64)>,
}

impl<'a> Frequency<'a> {
    /// What most rows hold, and their share.
    fn heaviest(&self) -> (&'a Value, f64) {
        self.commonest.filter(|&(_, share)| share > self.nulls).unwrap_or((&Value::Null, self.nulls))
    }

    fn drop_nulls(&mut self) {
        let rest = 1.0 - std::mem::take(&mut self.nulls);
        self.commonest =
            self.commonest.filter(|_| rest > 0.0).map(|(value, share)| (value, (share / rest).min(1.0)));
    }
}

/// The frequencies of the columns above the nodes that were passed so far, from the leaves up.
#[derive(Default)]
struct Frequencies<'a>(FxHashMap<Column, Frequency<'a>>);

impl<'a> Frequencies<'a> {
    /// A function of one column sends equal values to one place, so it is no less skewed than the column.
    fn of(&self, expr: &Expr) -> Frequency<'a> {
        match expr.columns()[..] {
            _ if expr.is_constant() => Frequency { values: Some(1.0), ..Frequency::default() },
            [column] if expr.is_deterministic() => self.0.get(&column).copied().unwrap_or_default(),
            _ => Frequency::default(),
        }
    }

    fn pass(&mut self, node: &'a Node, columns: &Columns) {
        match &node.op {
            Operator::Scan(scan) => self.scan(scan, columns),
            Operator::Join(join) => {
                for key in join.keys.iter().filter(|key| join.kind.needs_match() && !key.null_safe) {
                    self.filter(&key.condition(), false);
                }
            }
            // A group is one row however many went into it, so only the number of values carries over.
            Operator::Aggregate(aggregate) if aggregate.is_first() => {
                let aggregation = &aggregate.aggregation;
                for key in aggregation.keys.iter().chain(aggregation.distinct_args.iter().flatten()) {
                    let Frequency { source, values, .. } = self.of(&key.value);
                    self.0.insert(key.column, Frequency { source, values, ..Frequency::default() });
                }
            }
            _ => {}
        }
        for computed in &node.computed {
            self.0.insert(computed.column, self.of(&computed.value));
        }
        node.filter.iter().for_each(|predicate| self.filter(&predicate.expr, true));
    }

    fn scan(&mut self, scan: &'a Scan, columns: &Columns) {
        let table = &scan.source.table;
        let share = |count: u64| {
            table.rows.filter(|&rows| rows >= count.max(1)).map(|rows| count as f64 / rows as f64)
        };
        for &column in &scan.columns {
            let Origin::Stored(_, position) = columns.origin(column) else { continue };
            let Some(stored) = table.columns.get(*position) else { continue };
            let frequency = Frequency {
                source: Some(column),
                values: stored.ndv.filter(|&ndv| ndv > 0).map(|ndv| ndv as f64),
                nulls: stored.nulls.and_then(share).unwrap_or(0.0),
                commonest: stored.most_common.first().and_then(|(value, rows)| Some((value, share(*rows)?))),
            };
            self.0.insert(column, frequency);
        }
        scan.partition_filter.iter().for_each(|condition| self.filter(condition, true));
    }

    /// With `picks_values`, the condition may well drop the commonest value, which is then forgotten.
    fn filter(&mut self, condition: &Expr, picks_values: bool) {
        let listed = match condition.as_call() {
            Some((
                Function::Compare(Comparison::Eq) | Function::In { negated: false },
                [Expr::Column(_), list @ ..],
            )) => list.iter().all(Expr::is_constant).then_some(list.len() as f64),
            _ => None,
        };
        for column in condition.columns() {
            let Some(frequency) = self.0.get_mut(&column) else { continue };
            if frequency.nulls > 0.0 && condition.rejects_nulls(&|null| null == column) {
                frequency.drop_nulls();
            }
            let keeps = |value: &Value| {
                condition.evaluate(&|read| (read == column).then(|| value.clone())) == Some(true.into())
            };
            frequency.commonest.take_if(|(value, _)| picks_values && !keeps(value));
            frequency.values = frequency.values.into_iter().chain(listed).reduce(f64::min);
        }
    }
}

fn skew(plan: &DistributedPlan, id: NodeId, keys: &[HashKey], known: &Frequencies<'_>) -> Option<Warning> {
    let facts = &plan.facts[id];
    let rows = facts.estimate.rows.filter(|&rows| rows >= FEWEST_ROWS)?;
    let instances = f64::from(plan.fragments[facts.fragment].parallelism.instances);
    let keys = keys.iter().map(|key| &key.expr).unique().map(|key| (key, known.of(key))).collect_vec();
    let name = |(key, frequency): &(&Expr, Frequency<'_>)| {
        plan.plan.columns.show_qualified(&frequency.source.map_or((*key).clone(), Expr::from)).to_string()
    };
    let names = || keys.iter().map(name).join(", ");

    // Keys count as independent. The rows of the heaviest value go to one instance, and the others to all alike.
    let heavy: f64 = keys.iter().map(|(_, key)| key.heaviest().1).product();
    let busiest = heavy + (1.0 - heavy) / instances;
    let values: Option<f64> =
        keys.iter().map(|(_, key)| Some(key.values? + f64::from(key.nulls > 0.0))).product();
    let (cause, busiest, advice) = match values.filter(|&values| values < instances) {
        Some(values) if heavy <= 1.0 / values || busiest * instances < SKEWED => {
            let plural = if values == 1.0 { "" } else { "s" };
            let cause = format!("which has {values} distinct value{plural} for {instances} instances");
            (
                cause,
                busiest.max(1.0 / values),
                "add a key with more values, or for a join broadcast the other side",
            )
        }
        _ if busiest * instances >= SKEWED => {
            let heaviest = || keys.iter().map(|(_, key)| key.heaviest().0);
            let advice = if heaviest().all(Value::is_null) {
                "filter the NULLs out first, and add those rows back with UNION ALL if they are needed"
            } else {
                "handle that value in a query of its own, or for a join broadcast the other side"
            };
            (
                format!("which is {} in {:.0}% of the rows", heaviest().join(", "), heavy * 100.0),
                busiest,
                advice,
            )
        }
        _ => return None,
    };
    let message = format!(
        "exchange {} hashes on {}, {cause}: the busiest instance gets about {} rows against a mean of {}; {advice}",
        facts.number,
        names(),
        format_rows(Some(rows * busiest)),
        format_rows(Some(rows / instances)),
    );
    Some(Warning::new(WarningCode::Skew, message).at(id))
}
