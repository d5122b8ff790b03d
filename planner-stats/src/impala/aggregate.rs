//! The groups of an aggregate: the product of its keys' distinct values, up to its input.

use planner_core::Column;
use planner_core::expr::Expr;
use planner_core::plan::{Aggregate, Class, Part, Stage};

use super::{ColumnStats, Rows, least};
use crate::Question;

pub(super) fn rows(aggregate: &Aggregate, question: &Question<'_>, stats: &ColumnStats<'_>) -> Rows {
    let aggregation = &aggregate.aggregation;
    let input =
        if aggregate.part == Part::Merge { input_of_partial(question) } else { question.input_rows(0) };
    let is_transposed = aggregate.stage == Stage::Transpose;
    let value = |column: Column| -> Expr {
        let key = aggregation.keys.iter().find(|key| key.column == column).filter(|_| !is_transposed);
        key.map_or(column.into(), |key| key.value.clone())
    };
    // Transposing grouping sets also groups by the set's id.
    let set_ids = Some(aggregation.grouping_sets.len())
        .filter(|&sets| is_transposed && sets > 0)
        .map(|sets| sets as f64 + 1.0);
    let groups = |class: &Class| {
        if class.keys.is_empty() && class.absent_keys.is_empty() && set_ids.is_none() {
            return Some(1.0);
        }
        let keys: Vec<Expr> = class.keys.iter().map(|&key| value(key)).collect();
        least(stats.combined_ndv(&keys).map(|ndv| ndv * set_ids.unwrap_or(1.0)), input)
    };
    Rows::by(
        "the product of the keys' distinct values, up to its input",
        aggregate.classes().iter().map(groups).sum(),
    )
}

/// A merge is capped by what its pre-aggregation read, two nodes below.
fn input_of_partial(question: &Question<'_>) -> Option<f64> {
    let exchange = *question.node.inputs.first()?;
    let partial = *question.plan.get(exchange)?.inputs.first()?;
    question.estimates.get(*question.plan.get(partial)?.inputs.first()?)?.rows
}
