//! Impala's estimates, quirks included. Every figure is a whole number that saturates as an `i64` does.
//!
//! The formulas are 4.0's. Each change of a later release is one of the engine's `PlannerRules`.

mod aggregate;
mod between;
mod columns;
mod expr_cost;
mod groups;
mod join;
mod lineage;
mod rank;
mod scan;
mod selectivity;

use planner_core::QueryOptions;
use planner_core::expr::Predicate;
use planner_core::plan::{Basis, Estimate, Operator, Sort};

pub use aggregate::PreAggregation;
pub use columns::{BaseColumn, ColumnStats};
pub use rank::RankBound;
pub(crate) use scan::input_rows as scan_input_rows;
pub use scan::{RowCount, scan_ranges};

use crate::Question;

pub(crate) const MAX_ROWS: f64 = i64::MAX as f64;

/// The rows of an operator before its node's filter and limit, and the rule that gave them.
pub(crate) struct Rows {
    pub(crate) count: Option<f64>,
    pub(crate) basis: Basis,
    pub(crate) rule: &'static str,
}

impl Rows {
    fn by(rule: &'static str, count: Option<f64>) -> Self {
        Self { count: count.map(|count| count.min(MAX_ROWS)), basis: Basis::Formula, rule }
    }

    fn with_basis(self, basis: Basis) -> Self {
        Self { basis, ..self }
    }
}

pub(crate) fn round(value: f64) -> f64 {
    (value + 0.5).floor().min(MAX_ROWS)
}

/// The smaller of two counts, or whichever is known.
fn least(a: Option<f64>, b: Option<f64>) -> Option<f64> {
    a.into_iter().chain(b).reduce(f64::min)
}

/// Everything of a node's estimate but the size of its rows.
pub(crate) fn estimate(question: &Question<'_>, stats: &ColumnStats<'_>, options: &QueryOptions) -> Estimate {
    let node = question.node;
    let rows = operator_rows(question, stats, options);
    let mut estimate = Estimate::default();
    // A join's other predicates have no effect.
    if node.op.as_join().is_none() {
        let selectivity = |predicate: &Predicate| {
            rank::selectivity(question, &predicate.expr)
                .unwrap_or_else(|| stats.predicate_selectivity(predicate))
        };
        estimate.selectivities = node.filter.iter().map(selectivity).collect();
        stats.merge_betweens(&node.filter, &mut estimate.selectivities);
    }
    let filtered = rows.count.map(|count| selectivity::apply(count, &estimate.selectivities));
    let limit = node.limit.filter(|_| !aggregate::counts_each_instance(node, stats, options));
    estimate.rows = least(filtered, limit.map(|limit| (limit as f64).min(MAX_ROWS)));
    match &node.op {
        // Impala takes the offset from the limited count, which is too few.
        Operator::Exchange(_) => {
            estimate.rows = estimate.rows.map(|rows| (rows - node.offset as f64).max(0.0))
        }
        Operator::Scan(scan) if scan.reads_partition_keys => {
            estimate.rows = least(estimate.rows, scan_ranges(scan, options).map(|ranges| ranges as f64));
        }
        _ => {}
    }
    let is_guess_below =
        (0..node.inputs.len()).any(|i| question.input(i).is_some_and(|input| input.basis == Basis::Guess));
    estimate.basis = match &estimate.selectivities[..] {
        selectivities if is_guess_below || selectivities.contains(&None) || rows.count.is_none() => {
            Basis::Guess
        }
        [] => rows.basis,
        _ => rows.basis.max(Basis::Formula),
    };
    (estimate.unfiltered_rows, estimate.rule) = (rows.count, rows.rule);
    estimate
}

fn operator_rows(question: &Question<'_>, stats: &ColumnStats<'_>, options: &QueryOptions) -> Rows {
    let input = question.input_rows(0);
    match &question.node.op {
        Operator::Scan(scan) => match scan.extent.files.filter(|_| scan.reads_footers) {
            Some(files) => Rows::by("one count for each file", Some(files as f64)),
            None => scan::input_rows(scan, options),
        },
        Operator::Join(join) => join::rows(join, question, stats, options),
        Operator::Aggregate(aggregate) => aggregate::rows(aggregate, question, stats, options),
        Operator::Sort(Sort { keys, partition_keys, partition_limit: Some(limit), .. }) => {
            let partition_by = keys.iter().take(partition_keys.unwrap_or(0)).map(|key| &key.expr);
            let partitions = if limit.per_partition { stats.combined_ndv(partition_by) } else { Some(1.0) };
            Rows::by(
                "the first rows of each partition",
                least(input, partitions.map(|n| n * limit.rows as f64)),
            )
        }
        Operator::Union(union) => {
            let inputs = question.node.inputs.len();
            let known = (0..inputs).filter_map(|position| question.input_rows(position)).reduce(|a, b| a + b);
            let sum = if inputs == 0 { Some(0.0) } else { known };
            Rows::by("the sum of its inputs", sum.map(|sum| sum + union.constants.len() as f64))
        }
        Operator::CardinalityCheck => Rows::by("one row", Some(1.0)),
        Operator::Empty(_) => Rows::by("no row can meet the conditions", Some(0.0)),
        Operator::Custom(operator, _) => {
            Rows::by("the operator's own", operator.rows(input).filter(|rows| *rows >= 0.0).map(round))
        }
        _ => Rows::by("as many as its input", input),
    }
}
