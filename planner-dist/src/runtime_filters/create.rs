//! Makes a filter of each enabled kind from each condition of a join that drops the probe rows without a match.

use planner_core::engine::FilterKind;
use planner_core::expr::{Comparison, Expr};
use planner_core::plan::{Join, JoinKind, NodeId, Operator, RuntimeFilter};
use planner_core::{Column, DataType};
use rustc_hash::FxHashMap;

use super::transfer::Transfer;
use super::{Context, targets};

/// A join's condition `target comparison source`, with the target on its probe side and the source on its build side.
pub(super) struct Candidate {
    pub(super) join: NodeId,
    pub(super) target: Expr,
    pub(super) comparison: Comparison,
    pub(super) source: Expr,
}

impl Candidate {
    /// The type in which the two sides are compared.
    pub(super) fn data_type(&self) -> DataType {
        self.target.data_type().common(self.source.data_type()).unwrap_or(DataType::Unknown)
    }
}

/// The filters that have targets, by number. Those without one use up their numbers, as in Impala.
pub(super) fn filters(context: &Context<'_>) -> Vec<RuntimeFilter> {
    let Context { planned, rules, options, .. } = context;
    let is_made = |kind: &FilterKind| {
        rules.kinds.contains(kind)
            && (!rules.makes_only_enabled_kinds || options.enabled_runtime_filter_types.contains(kind))
    };
    let (transfer, definitions) = (Transfer::new(context), definitions(context));
    let (mut filters, mut next_id, mut pending) = (Vec::new(), 0, vec![planned.plan.root]);
    while let Some(id) = pending.pop() {
        let node = &planned.plan[id];
        pending.extend(node.inputs.iter().rev().filter(|&&input| context.tree.parent(input) == Some(id)));
        let Operator::Join(join) = &node.op else { continue };
        let with_scans = |mut candidate: Candidate| {
            candidate.target = expanded(&candidate.target, &definitions);
            let varies = |expr: &Expr| !expr.is_constant() && expr.is_deterministic();
            let is_usable = varies(&candidate.target) && varies(&expanded(&candidate.source, &definitions));
            Some((is_usable.then(|| targets::reached(&candidate, &transfer, context))??, candidate))
        };
        let candidates: Vec<_> = candidates(id, join, context).into_iter().filter_map(with_scans).collect();
        for kind in FilterKind::ALL.into_iter().filter(is_made) {
            for (reached, candidate) in candidates.iter().filter(|(_, it)| can_make(kind, join, it, context))
            {
                let mut filter = RuntimeFilter::new(next_id, kind, id, candidate.source.clone());
                filter.comparison = candidate.comparison;
                let takers = reached.iter().filter(|target| targets::takes(target, kind, candidate, context));
                filter.targets = takers.cloned().collect();
                if !filter.targets.is_empty() && !options.runtime_filter_ids_to_skip.contains(&next_id) {
                    filters.push(filter);
                }
                // A bloom filter on timestamps has a twin for Kudu.
                let has_twin = kind == FilterKind::Bloom && candidate.data_type() == DataType::Timestamp;
                next_id += 1 + u32::from(has_twin);
            }
        }
    }
    filters
}

/// The hashed equalities, unless unmatched probe rows are part of the result, then the conditions on the joined rows.
fn candidates(id: NodeId, join: &Join, context: &Context<'_>) -> Vec<Candidate> {
    let drops_unmatched = join.kind.needs_match() || join.kind == JoinKind::RightOuter;
    let keys = join.keys.iter().filter(|_| drops_unmatched).map(|key| Candidate {
        join: id,
        target: key.probe.clone(),
        comparison: if key.null_safe { Comparison::NotDistinct } else { Comparison::Eq },
        source: key.build.clone(),
    });
    let lies_below = |input: NodeId, expr: &Expr| {
        let creators = expr.columns().into_iter().map(|column| context.tree.creator(column));
        !expr.is_constant()
            && creators.into_iter().all(|at| at.is_some_and(|at| context.tree.contains(input, at)))
    };
    let candidate = |condition: &Expr| {
        let (a, op, b) = condition.as_comparison()?;
        let fits = |(target, _, source): &(&Expr, Comparison, &Expr)| {
            lies_below(context.probe_of(id), target) && lies_below(context.build_of(id), source)
        };
        let (target, comparison, source) = [(a, op, b), (b, op.mirrored(), a)].into_iter().find(fits)?;
        // The condition must drop the rows in which the join has padded the source.
        let is_strict = !comparison.is_null_safe() && source.is_null_when(&|_| true);
        (is_strict || !join.kind.pads_right()).then(|| Candidate {
            join: id,
            target: target.clone(),
            comparison,
            source: source.clone(),
        })
    };
    let residual = join.residual.iter().filter(|_| join.kind == JoinKind::Inner);
    let others = residual.chain(context.planned.plan[id].filter.iter().map(|predicate| &predicate.expr));
    keys.chain(others.filter_map(candidate)).collect()
}

fn can_make(kind: FilterKind, join: &Join, candidate: &Candidate, context: &Context<'_>) -> bool {
    use Comparison::{Distinct, Eq, NotDistinct, NotEq};
    let data_type = candidate.data_type();
    match (kind, candidate.comparison) {
        (FilterKind::MinMax, op) if join.keys.is_empty() => {
            let is_wide_decimal = matches!(data_type, DataType::Decimal { precision: 19.., .. });
            context.rules.from_scalar_subqueries
                && !matches!(op, NotEq | Distinct | NotDistinct)
                && !is_wide_decimal
                && join.kind.outputs_left()
                && join.kind.outputs_right()
                && join.kind.needs_match()
                && is_scalar_aggregate(context.build_of(candidate.join), context)
        }
        _ if join.keys.is_empty() => false,
        (FilterKind::Bloom, Eq | NotDistinct) | (FilterKind::MinMax, Eq) => true,
        (FilterKind::InList, Eq | NotDistinct) => {
            data_type.is_integer() || data_type.is_text() || data_type == DataType::Date
        }
        _ => false,
    }
}

fn is_scalar_aggregate(mut id: NodeId, context: &Context<'_>) -> bool {
    let plan = &context.planned.plan;
    if let Operator::Exchange(_) = plan[id].op {
        id = plan[id].inputs[0];
    }
    matches!(&plan[id].op, Operator::Aggregate(aggregate) if aggregate.aggregation.keys.is_empty())
}

/// What each computed column of a view is, in terms of columns that are not computed.
fn definitions(context: &Context<'_>) -> FxHashMap<Column, Expr> {
    let mut definitions = FxHashMap::default();
    for computed in context.tree.post_order.iter().flat_map(|&id| &context.planned.plan[id].computed) {
        definitions.insert(computed.column, expanded(&computed.value, &definitions));
    }
    definitions
}

fn expanded(expr: &Expr, definitions: &FxHashMap<Column, Expr>) -> Expr {
    expr.replace_columns(|column| definitions.get(&column).cloned())
        .within_limits()
        .unwrap_or_else(|_| expr.clone())
}
