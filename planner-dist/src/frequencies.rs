//! Follows each column's NULLs and commonest value up a plan, whichever estimator made it.

use planner_core::expr::{Comparison, Expr, Function};
use planner_core::plan::{Node, Operator, Scan};
use planner_core::{Column, Columns, Origin, Value};
use rustc_hash::FxHashMap;

/// How a column's rows are shared among its values, as far as the catalog tells.
#[derive(Clone, Copy, Default)]
pub(crate) struct Frequency<'a> {
    /// The table's column that the figures are of.
    pub(crate) source: Option<Column>,
    /// The distinct values, without NULL.
    pub(crate) values: Option<f64>,
    /// The share of the rows that are NULL.
    pub(crate) nulls: f64,
    /// The most common value, and its share of the rows.
    commonest: Option<(&'a Value, f64)>,
}

impl<'a> Frequency<'a> {
    /// What most rows hold, and their share.
    pub(crate) fn heaviest(&self) -> (&'a Value, f64) {
        self.commonest.filter(|&(_, share)| share > self.nulls).unwrap_or((&Value::Null, self.nulls))
    }

    pub(crate) fn drop_nulls(&mut self) {
        let rest = 1.0 - std::mem::take(&mut self.nulls);
        self.commonest =
            self.commonest.filter(|_| rest > 0.0).map(|(value, share)| (value, (share / rest).min(1.0)));
    }
}

/// The frequencies of the columns above the nodes that were passed so far, from the leaves up.
#[derive(Default)]
pub(crate) struct Frequencies<'a>(FxHashMap<Column, Frequency<'a>>);

impl<'a> Frequencies<'a> {
    /// A function of one column sends equal values to one place, so it is no less skewed than the column.
    pub(crate) fn of(&self, expr: &Expr) -> Frequency<'a> {
        match expr.columns()[..] {
            _ if expr.is_constant() => Frequency { values: Some(1.0), ..Frequency::default() },
            [column] if expr.is_deterministic() => self.0.get(&column).copied().unwrap_or_default(),
            _ => Frequency::default(),
        }
    }

    /// The frequency of one column of a scan, after the scan's filter.
    pub(crate) fn at_scan(node: &'a Node, column: Column, columns: &Columns) -> Frequency<'a> {
        let mut known = Self::default();
        node.op.as_scan().into_iter().for_each(|scan| known.scan(scan, &[column], columns));
        node.filter.iter().for_each(|predicate| known.filter(&predicate.expr, true));
        known.of(&column.into())
    }

    pub(crate) fn pass(&mut self, node: &'a Node, columns: &Columns) {
        match &node.op {
            Operator::Scan(scan) => self.scan(scan, &scan.columns, columns),
            Operator::Join(join) => {
                for key in join.keys.iter().filter(|key| join.kind.needs_match() && !key.null_safe) {
                    self.filter(&key.condition(), false);
                }
            }
            // A group is one row however many went into it, so only the number of values carries over.
            Operator::Aggregate(aggregate) if aggregate.is_first() => {
                let aggregation = &aggregate.aggregation;
                for key in aggregation.all_keys() {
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

    fn scan(&mut self, scan: &'a Scan, wanted: &[Column], columns: &Columns) {
        let table = &scan.source.table;
        let share = |count: u64| {
            table.rows.filter(|&rows| rows >= count.max(1)).map(|rows| count as f64 / rows as f64)
        };
        for &column in wanted {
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
