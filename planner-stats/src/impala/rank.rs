//! Predicates that bound `rank()` or `row_number()`, which let the sort below keep only the first rows.

use planner_core::expr::{Comparison, Expr};
use planner_core::plan::{Node, Operator};
use planner_core::{Column, Columns, Origin, Value};

use crate::Question;

/// A predicate such as `rank() <= 10`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RankBound {
    /// The function's result.
    pub column: Column,
    /// The greatest rank that passes.
    pub most: u64,
    /// Whether only that rank passes.
    pub is_equality: bool,
    /// Whether equal rows share a rank.
    pub has_ties: bool,
}

impl RankBound {
    /// The bound that a predicate sets, if it is one.
    pub fn of(predicate: &Expr, columns: &Columns) -> Option<Self> {
        let (operand, op, bound) = predicate.as_comparison()?;
        let column = operand.as_column()?;
        let (Origin::Window(window), &Value::Integer(bound)) = (columns.origin(column), bound.as_value()?)
        else {
            return None;
        };
        let most = match op {
            Comparison::Eq | Comparison::LtEq => bound,
            Comparison::Lt => bound.saturating_sub(1),
            _ => return None,
        };
        let (is_equality, has_ties) = (op == Comparison::Eq, &*window.call.name == "rank");
        (has_ties || &*window.call.name == "row_number").then_some(Self {
            column,
            most: most.max(0) as u64,
            is_equality,
            has_ties,
        })
    }
}

/// The selectivity of a bound that the top-n below has applied already; `None` for any other predicate.
pub(super) fn selectivity(question: &Question<'_>, predicate: &Expr) -> Option<Option<f64>> {
    let below = |node: &Node| question.plan.get(*node.inputs.first()?);
    let analytic = below(question.node).filter(|_| matches!(question.node.op, Operator::Filter))?;
    let (Operator::Analytic(calls), Operator::Sort(sort)) = (&analytic.op, &below(analytic)?.op) else {
        return None;
    };
    let bound = RankBound::of(predicate, &question.plan.columns)
        .filter(|b| calls.iter().any(|call| call.column == b.column))?;
    let is_cut_by_limit =
        sort.partition_keys != Some(0) && sort.partition_limit.is_some_and(|limit| !limit.per_partition);
    match (sort.is_top_n, bound.is_equality) {
        (true, false) => Some(Some(1.0)),
        (true, true) if is_cut_by_limit => Some(None),
        _ => None,
    }
}
