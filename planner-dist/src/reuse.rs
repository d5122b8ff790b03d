//! Finds the exchanges that deliver the same rows as an earlier one, for an engine that then runs only the first.
//!
//! A view that a query reads twice is the usual case. Each use has columns of its own, so the plan keeps both
//! subplans, and the later one's facts name the nodes that run in its place.

use std::hash::BuildHasher;
use std::mem::discriminant;

use itertools::Itertools;
use planner_core::expr::Expr;
use planner_core::plan::{DistributedPlan, Exchange, Node, NodeId, Operator};
use planner_core::{Column, Origin};
use rustc_hash::{FxBuildHasher, FxHashMap};
use slotmap::SecondaryMap;

use crate::fragments::add_up;

pub(crate) fn mark(planned: &mut DistributedPlan) {
    if !planned.settings.engine().abilities.reuses_exchanges {
        return;
    }
    let (settings, order) = (planned.settings.clone(), planned.plan.post_order(planned.plan.root));
    let (mut shapes, mut first_of_shape) = (SecondaryMap::<NodeId, u64>::new(), FxHashMap::default());
    for &id in &order {
        let (node, estimate) = (&planned.plan[id], &planned.facts[id].estimate);
        let table = node.op.as_scan().map(|scan| &scan.source.table.name);
        let inputs = node.inputs.iter().map(|&input| shapes[input]).collect_vec();
        let size = (estimate.rows.map(f64::to_bits), estimate.row_size.to_bits());
        let shape = FxBuildHasher.hash_one((node.op.name(), table, inputs, size));
        shapes.insert(id, shape);
        first_of_shape.entry(shape).or_insert(id);
    }
    for &id in order.iter().rev() {
        let first = first_of_shape[&shapes[id]];
        let is_exchange = matches!(planned.plan[id].op, Operator::Exchange(_));
        if is_exchange && first != id && planned.facts[id].reuses.is_none() {
            for (original, copy) in same_rows(planned, first, id).unwrap_or_default() {
                planned.facts[copy].reuses = Some(original);
            }
        }
    }
    for &id in &order {
        if let Some(original) = planned.facts[id].reuses {
            let (number, earlier) = (planned.facts[original].number, planned.facts[original].reuses);
            (planned.facts[id].number, planned.facts[id].reuses) = (number, earlier.or(Some(original)));
        }
    }
    add_up(&order, &settings, planned);
}

/// The nodes of two subplans, pair by pair, if they give the same rows.
fn same_rows(planned: &DistributedPlan, original: NodeId, copy: NodeId) -> Option<Vec<(NodeId, NodeId)>> {
    let plan = &planned.plan;
    let [originals, copies] = [original, copy].map(|root| plan.post_order(root));
    let is_filtered_from_outside = |nodes: &Vec<NodeId>| {
        let outside = planned.runtime_filters.iter().filter(|filter| !nodes.contains(&filter.join));
        outside.flat_map(|filter| &filter.targets).any(|target| nodes.contains(&target.scan))
    };
    if originals.len() != copies.len() || [&originals, &copies].into_iter().any(is_filtered_from_outside) {
        return None;
    }
    let position = |column: Column| match plan.columns.origin(column) {
        Origin::Stored(_, position) => Some(*position),
        _ => None,
    };
    let mut renamed = FxHashMap::<Column, Column>::default();
    for (&a, &b) in originals.iter().zip(&copies) {
        let (a, b) = (&plan[a], &plan[b]);
        let made = [a, b].map(columns_made);
        made[0].iter().copied().map(position).eq(made[1].iter().copied().map(position)).then_some(())?;
        renamed.extend(made[1].iter().copied().zip(made[0].iter().copied()));
        let rename = |expr: &Expr| expr.replace_columns(|column| Some((*renamed.get(&column)?).into()));
        let [ours, theirs] = [a, b].map(expressions);
        let is_same = ours.iter().all(Expr::is_deterministic) && theirs.iter().map(rename).eq(ours);
        (is_same && do_the_same(a, b)).then_some(())?;
    }
    Some(originals.into_iter().zip(copies).collect())
}

fn columns_made(node: &Node) -> Vec<Column> {
    let mut made = node.op.defines();
    match &node.op {
        Operator::Scan(scan) => made.extend(scan.partition_filter.iter().flat_map(Expr::columns)),
        Operator::Aggregate(aggregate) => made.extend(aggregate.aggregation.all_keys().map(|key| key.column)),
        _ => {}
    }
    made.extend(node.computed.iter().map(|computed| computed.column));
    made
}

fn expressions(node: &Node) -> Vec<Expr> {
    let mut all = node.op.operands();
    all.extend(node.op.as_scan().into_iter().flat_map(|scan| scan.partition_filter.clone()));
    all.extend(node.computed.iter().map(|computed| computed.value.clone()));
    all.extend(node.filter.iter().map(|predicate| predicate.expr.clone()));
    all
}

/// Whether two nodes differ in nothing but their expressions. What sorts or limits is never taken to be the same.
fn do_the_same(a: &Node, b: &Node) -> bool {
    let is_whole = |node: &Node| node.limit.is_none() && node.offset == 0;
    let is_same_operator = match (&a.op, &b.op) {
        (Operator::Scan(a), Operator::Scan(b)) => {
            // One table of the catalog may stand for several, such as `prod.orders` and `staging.orders`.
            let written = [a, b].map(|scan| scan.source.written.as_ref().map(|it| it.text.to_lowercase()));
            a.source.table.name == b.source.table.name && written[0] == written[1]
        }
        (Operator::Join(a), Operator::Join(b)) => {
            let null_safe = [a, b].map(|join| join.keys.iter().map(|key| key.null_safe).collect_vec());
            (a.kind, a.mode, a.residual.len()) == (b.kind, b.mode, b.residual.len())
                && null_safe[0] == null_safe[1]
        }
        (Operator::Exchange(Exchange::Hash(a)), Operator::Exchange(Exchange::Hash(b))) => a
            .iter()
            .map(|key| (key.data_type, &key.scheme))
            .eq(b.iter().map(|key| (key.data_type, &key.scheme))),
        (Operator::Exchange(a), Operator::Exchange(b)) => discriminant(a) == discriminant(b),
        (Operator::Aggregate(a), Operator::Aggregate(b)) => {
            let [ours, theirs] = [a, b].map(|own| {
                let calls = own.aggregation.calls.iter().map(|call| &call.value);
                let calls = calls
                    .map(|call| (&call.name, call.distinct, call.args.len(), &call.spelling))
                    .collect_vec();
                (own.stage, own.part, calls, &own.aggregation.grouping_sets)
            });
            ours == theirs
        }
        (Operator::Union(a), Operator::Union(b)) => a.constants == b.constants,
        (Operator::Filter, Operator::Filter) => true,
        _ => false,
    };
    is_same_operator && is_whole(a) && is_whole(b) && a.computed.len() == b.computed.len()
}
